"""Facts that update a graph of tables may call its rows and columns by name, since their ids are kgqa's own making."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.graph.steps import backward
from kg_embed.reading.account import Account
from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.summary import count
from kg_embed.reading.tables.words import words

_LISTED = 5  # The ids in a message.


def replace_names(account: Account, graph: Graph) -> None:
    """Put ids in place of names, unless the source has ids of its own, as tables, RDF and lists of nodes do."""
    if any(batch.names is not None or batch.literals is not None for batch in account.batches):
        return
    if not (ends := [column for batch in account.batches for column in (batch.heads, batch.tails)]):
        return
    finder = _Finder(graph, pa.chunked_array(ends, pa.string()).unique())
    for at, batch in enumerate(account.batches):
        facts = zip(*(column.to_pylist() for column in (batch.heads, batch.relations, batch.tails)), strict=True)
        heads, relations, tails = FactBatch.columns([finder.fact(*fact) for fact in facts])
        account.batches[at] = replace(batch, heads=heads, relations=relations, tails=tails)
    if finder.replaced:
        name, id = next(iter(finder.replaced.items()))
        account.notes.append(f"Found {count(len(finder.replaced), 'name')} in the graph, such as {name!r} for {id}.")


class _Finder:
    def __init__(self, graph: Graph, texts: pa.Array) -> None:
        self.graph, self.find = graph, cache(graph.find)
        self.replaced: dict[str, str] = {}
        self.nodes_called: dict[str, list[int]] = defaultdict(list)
        names = graph.nodes["name"]
        for node in pc.indices_nonzero(pc.is_in(names, texts.cast(names.type))).to_pylist():
            if graph.offsets[node] < graph.offsets[node + 1]:
                self.nodes_called[graph.text(node)].append(node)
        self.relation_numbers = {id: number for number, id in enumerate(graph.relations["id"].to_pylist())}
        self.relations_called: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for id, name in zip(self.relation_numbers, graph.relations["name"].to_pylist(), strict=True):
            self.relations_called[words(name or id)].append(id)

    def fact(self, head: str, relation: str, tail: str) -> tuple[str, str, str]:
        head = self._node(head, None)
        relation = self._relation(relation, head)
        return head, relation, self._node(tail, self.relation_numbers.get(relation))

    def _node(self, text: str, tail_of: int | None) -> str:
        """A value that the relation leads to already, or else an entity."""
        if text not in self.nodes_called or self.find(text) is not None:
            return text
        nodes = self.nodes_called[text]
        values = [node for node in nodes if self.graph.nodes["literal"][node].as_py()]
        reached = [node for node in values if tail_of is not None and len(self.graph.follow(node, backward(tail_of)))]
        chosen = reached or [node for node in nodes if node not in values]
        return self._only(text, [self.graph.id(node) for node in chosen], "things")

    def _relation(self, text: str, head: str) -> str:
        """A column of the head's own table comes first."""
        if text in self.relation_numbers:
            return text
        ids = self.relations_called.get(words(text), [])
        own = [id for id in ids if id.startswith(f"{head.partition('/')[0]}.")]
        return self._only(text, own or ids, "relations")

    def _only(self, name: str, ids: list[str], what: str) -> str:
        if len(ids) > 1:
            listed = ", ".join(map(repr, ids[:_LISTED]))
            raise KgqaError(f"Several {what} of the graph are called {name[:100]!r}. Give the id of one: {listed}.")
        if not ids:
            return name
        self.replaced[name] = ids[0]
        return ids[0]
