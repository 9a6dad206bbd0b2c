"""A small graph that is put together fact by fact, in memory."""

import numpy as np
import pyarrow as pa

from kg_embed.graph.build import build_graph
from kg_embed.graph.typed import TypedGraph

_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"


class Sketch:
    """A node with no entry in `names` has no name, and a relation with none in `words` is worded by its id."""

    def __init__(self) -> None:
        self.facts: list[tuple[str, str, str]] = []
        self.names: dict[str, str] = {}
        self.aliases: dict[str, str] = {}
        self.literals: set[str] = set()
        self.words: dict[str, str] = {}

    def add(self, head: str, relation: str, tail: str, is_reversed: bool = False) -> None:
        self.facts.append((tail, relation, head) if is_reversed else (head, relation, tail))

    def declare(self, node: str, kind: str, name: str) -> None:
        self.names[kind] = name
        self.add(node, _TYPE, kind)

    def typed(self) -> TypedGraph:
        ids = list(dict.fromkeys(id for head, _, tail in self.facts for id in (head, tail)))
        relations = list(dict.fromkeys(relation for _, relation, _ in self.facts))
        node, relation = ({id: at for at, id in enumerate(listed)} for listed in (ids, relations))
        aliases = {node[id]: alias for id, alias in self.aliases.items() if id in node}
        nodes = {
            "id": ids,
            "name": pa.array(map(self.names.get, ids), pa.string()),
            "description": pa.nulls(len(ids), pa.string()),
            "literal": [id in self.literals for id in ids],
        }
        graph = build_graph(
            np.array([(node[head], relation[r], node[tail]) for head, r, tail in self.facts], np.int32),
            pa.table(nodes),
            pa.table({"node": pa.array(list(aliases), pa.int32()), "alias": pa.array(aliases.values(), pa.string())}),
            pa.table({"id": relations, "name": pa.array(map(self.words.get, relations), pa.string())}),
        )
        return TypedGraph.of(graph)
