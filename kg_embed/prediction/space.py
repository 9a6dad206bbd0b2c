"""What the vectors say for the nodes that a step might lead to."""

from functools import cached_property

import numpy as np

from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.prediction.support import NO_NODE, best_cosines
from kg_embed.prediction.walks import read_only
from kg_embed.scoring import METRICS, match, query
from kg_embed.vectors import Vectors

_MOST_SCANNED = 50_000  # Rows. A larger table is searched through FAISS.
_SCORES = 1 << 22  # Held at once.


class Space:
    """The stored vectors, or those with some rows and the relations replaced."""

    def __init__(
        self,
        vectors: Vectors,
        rows: np.ndarray | None = None,
        entities: np.ndarray | None = None,
        relations: np.ndarray | None = None,
    ) -> None:
        """`entities` holds the new vectors of the sorted `rows`."""
        self.vectors, self.model = vectors, vectors.model
        self.relations = vectors.relations if relations is None else relations
        self._rows = np.empty(0, np.int64) if rows is None else rows
        self._entities = vectors.entities[:0] if entities is None else entities
        self._is_small = len(vectors.entities) <= _MOST_SCANNED or len(self._rows) == len(vectors.entities)

    def of(self, nodes: np.ndarray) -> np.ndarray:
        """(nodes, dim)."""
        if self._is_small:
            return self._scanned[1][nodes]
        found = self.vectors.entities[nodes]
        if len(self._rows):
            at = self._rows.searchsorted(nodes).clip(max=len(self._rows) - 1)
            replaced = self._rows[at] == nodes
            found[replaced] = self._entities[at[replaced]]
        return found

    def points(self, anchors: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(anchors, dim): where each step should lead. Zero if the anchor or the relation has no vector."""
        starts, relations = self.of(anchors), self.relations[relation_of(steps)]
        has_vectors = starts.any(axis=1) & relations.any(axis=1)
        return query(self.model, starts, relations, is_backward(steps)) * has_vectors[:, None]

    def scores(self, point: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return match(self.model, point, rows)

    def cosines(self, direction: np.ndarray, lists: np.ndarray) -> np.ndarray:
        """(lists, 2): the best and the mean cosine of a unit vector with the nodes of each padded list."""
        found, table = np.empty((len(lists), 2), np.float32), self._scanned[1]
        if not self._is_small:
            used = lists != NO_NODE
            table, lists = self.of(lists[used]), np.where(used, used.cumsum().reshape(used.shape) - 1, NO_NODE)
        best_cosines(read_only(table), direction, lists.astype(np.int32), found)
        return found

    def nearest(self, point: np.ndarray, closeness: np.ndarray, k: int, skip: np.ndarray) -> np.ndarray:
        """About k nodes near a point, other than `skip`. `closeness` is the point's row of what that method gives."""
        rows = self._scanned[0]
        found = []
        if len(rows):
            at = rows.searchsorted(skip).clip(max=len(rows) - 1)
            closeness[at[rows[at] == skip]] = -np.inf
            best = np.argpartition(closeness, -k)[-k:] if k < len(rows) else np.arange(len(rows))
            found.append(rows[best[closeness[best] > -np.inf]])
        if not self._is_small:
            near = self.vectors.shortlist("entities", point, k + min(len(skip), 4 * k))
            found.append(near[~np.isin(near, skip) & ~np.isin(near, rows)])
        nodes = np.concatenate(found)
        return nodes if len(nodes) <= k else nodes[np.argsort(-self.scores(point, self.of(nodes)))[:k]]

    def closeness(self, points: np.ndarray) -> np.ndarray:
        """For each point, a quick stand-in for its scores against all rows that FAISS does not search."""
        _, table, offsets = self._scanned
        scores = points @ table.T
        scores -= offsets
        return scores

    @property
    def batch(self) -> int:
        """How many points to give `closeness` at once. With nothing to scan it is one, so a few gaps use all cores."""
        rows = len(self._scanned[0])
        return int(np.clip(_SCORES // rows, 1, 64)) if rows else 1

    @cached_property
    def _scanned(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, table = self._rows, self._entities
        if self._is_small and len(rows) < len(self.vectors.entities):
            rows, table = np.arange(len(self.vectors.entities)), self.vectors.entities[:]
            if len(self._rows):
                table = table.copy()
                table[self._rows] = self._entities
        squares = np.einsum("ij,ij->i", table, table)
        offsets = np.where(squares > 0, 0 if METRICS[self.model] == "dot" else squares / 2, np.inf)
        return rows, table, offsets.astype(np.float32)
