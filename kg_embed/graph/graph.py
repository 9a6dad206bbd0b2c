"""The stored graph: numbered nodes and relations, and every fact as an edge from both of its ends."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from kg_embed.graph.arrow import from_arrow, to_arrow
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.storage.parts import NewPart, Part

_TABLES = ("nodes", "aliases", "relations")
_ARRAYS = ("id_order", "offsets", "steps", "targets")


@dataclass(frozen=True, eq=False)
class Graph:
    """A node is an entity or a literal. A step is a relation with a direction: `2 * r` from head to tail, `2 * r + 1`
    from tail to head. Node `n`'s edges are `offsets[n]:offsets[n + 1]`, sorted by step and then by target.
    """

    nodes: pa.Table  # id, name (null for a node with nothing to call it by), description (or null), literal
    aliases: pa.Table  # node, alias
    relations: pa.Table  # id, name (null unless one was given)
    id_order: np.ndarray  # (nodes,) int32: the nodes sorted by id
    offsets: np.ndarray  # (nodes + 1,) int64
    steps: np.ndarray  # (2 * facts,) int32
    targets: np.ndarray  # (2 * facts,) int32

    @classmethod
    def load(cls, part: Part) -> "Graph":
        return cls(*map(part.table, _TABLES), *map(part.array, _ARRAYS))

    def save(self, part: NewPart) -> None:
        for name in _TABLES:
            part.put_table(name, getattr(self, name))
        for name in _ARRAYS:
            part.put_array(name, getattr(self, name))

    @property
    def num_facts(self) -> int:
        return len(self.steps) // 2

    @cached_property
    def _ids(self) -> pa.ChunkedArray:
        """Finding a table's column takes longer than reading one cell of it."""
        return self.nodes["id"]

    @cached_property
    def _names(self) -> pa.ChunkedArray:
        return self.nodes["name"]

    def id(self, node: int) -> str:
        return self._ids[node].as_py()

    def name(self, node: int) -> str | None:
        return self._names[node].as_py()

    def text(self, node: int) -> str:
        """What to show for a node."""
        return self.name(node) or self.id(node)

    def is_literal(self) -> np.ndarray:
        """(nodes,) bool."""
        return from_arrow(self.nodes["literal"], bool)

    def aliases_of(self, nodes: np.ndarray) -> pa.Table:
        """The rows of `aliases` that belong to these nodes."""
        return self.aliases.take(to_arrow(np.flatnonzero(np.isin(from_arrow(self.aliases["node"], np.int32), nodes))))

    def find(self, id: str) -> int | None:
        """The node with this id."""
        at = bisect_left(self.id_order, id, key=self.id)
        return int(self.id_order[at]) if at < len(self.id_order) and self.id(self.id_order[at]) == id else None

    def follow(self, node: int, step: int) -> np.ndarray:
        """The sorted nodes that one step leads to."""
        start = self.offsets[node]
        low, high = self.steps[start : self.offsets[node + 1]].searchsorted(np.array([step, step + 1], np.int32))
        return self.targets[start + low : start + high]

    def steps_at(self, node: int) -> np.ndarray:
        """The step of each of a node's edges, sorted."""
        return self.steps[self.offsets[node] : self.offsets[node + 1]]

    def has_own_facts(self, node: int) -> bool:
        """Whether it is the head of some fact. A category or a value is only ever a tail."""
        return not is_backward(self.steps_at(node)).all()

    def facts(self) -> np.ndarray:
        """(facts, 3) int32 rows of head, relation, tail, sorted."""
        forward = is_backward(self.steps) == 0
        heads = np.repeat(np.arange(len(self.nodes), dtype=np.int32), np.diff(self.offsets))
        return np.stack([heads[forward], relation_of(self.steps[forward]), self.targets[forward]], axis=1)
