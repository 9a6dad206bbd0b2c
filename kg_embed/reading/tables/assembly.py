"""Gather nodes and facts in any order, then number them into a Graph."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph import Graph
from kg_embed.graph.build import build_graph
from kg_embed.reading.tables.cells import TEXT


class Assembly:
    """Nodes are added in runs and get provisional numbers. Nodes with one id are merged, and the first is kept."""

    def __init__(self) -> None:
        self._nodes: list[pa.Table] = []
        self._size = 0
        self._aliases: list[tuple[np.ndarray, pa.Array]] = []
        self._wordings: dict[str, str | None] = {}
        self._facts: list[tuple[np.ndarray, str, np.ndarray]] = []

    def add_nodes(
        self, ids: pa.Array, names: pa.Array, literal: np.ndarray | bool = False, descriptions: pa.Array | None = None
    ) -> np.ndarray:
        """Returns the nodes' provisional numbers."""
        columns = {
            "id": ids,
            "name": names,
            "description": pa.nulls(len(ids), TEXT) if descriptions is None else descriptions,
            "literal": np.full(len(ids), literal),
        }
        self._nodes.append(pa.table(columns))
        self._size += len(ids)
        return np.arange(self._size - len(ids), self._size, dtype=np.int32)

    def add_aliases(self, nodes: np.ndarray, aliases: pa.Array) -> None:
        """A null alias is passed over."""
        self._aliases.append((nodes[np.asarray(aliases.is_valid())], aliases.drop_null()))

    def add_facts(self, heads: np.ndarray, relation: str, wording: str | None, tails: np.ndarray) -> None:
        if len(heads):
            self._wordings[relation] = wording
            self._facts.append((heads, relation, tails))

    @property
    def is_empty(self) -> bool:
        return not self._facts

    def graph(self) -> Graph:
        """Nodes and relations are numbered in the order of their ids. This empties the assembly, to free its memory."""
        nodes, numbers = self._merged_nodes()
        relations = {id: at for at, id in enumerate(sorted(self._wordings))}
        facts = np.empty((sum(len(heads) for heads, _, _ in self._facts), 3), np.int32)
        end = len(facts)
        while self._facts:
            heads, relation, tails = self._facts.pop()
            run, end = facts[end - len(heads) : end], end - len(heads)
            run[:, 0], run[:, 1], run[:, 2] = numbers[heads], relations[relation], numbers[tails]
        wordings = pa.array([self._wordings[id] for id in relations], TEXT)
        relation_table = pa.table({"id": pa.array(list(relations), TEXT), "name": wordings})
        aliases = self._alias_table(nodes, numbers)
        pa.default_memory_pool().release_unused()
        return build_graph(facts, nodes, aliases, relation_table, id_order=np.arange(len(nodes), dtype=np.int32))

    def _merged_nodes(self) -> tuple[pa.Table, np.ndarray]:
        """The distinct nodes in order, and the number that each provisional number becomes."""
        nodes = pa.concat_tables(self._nodes)
        self._nodes.clear()
        nodes = nodes.combine_chunks()
        order = pc.sort_indices(nodes["id"]).to_numpy()
        ids = nodes["id"].take(order)
        is_first = np.r_[True, np.asarray(pc.not_equal(ids[:-1], ids[1:]))]
        del ids
        numbers = np.empty(len(order), np.int32)
        numbers[order] = is_first.cumsum() - 1
        return nodes.take(order[is_first]), numbers

    def _alias_table(self, nodes: pa.Table, numbers: np.ndarray) -> pa.Table:
        owners = pa.chunked_array([numbers[owners] for owners, _ in self._aliases], pa.int32())
        texts = pa.chunked_array([texts for _, texts in self._aliases], TEXT)
        aliases = pa.table({"node": owners, "alias": texts}).filter(pc.not_equal(texts, nodes["name"].take(owners)))
        aliases = aliases.sort_by([("node", "ascending"), ("alias", "ascending")]).combine_chunks()
        if len(aliases) < 2:
            return aliases
        differs = [np.asarray(pc.not_equal(column[:-1], column[1:])) for column in aliases.columns]
        return aliases.filter(np.r_[True, differs[0] | differs[1]])
