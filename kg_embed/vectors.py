"""A knowledge base's vectors at query time. Opening them maps files and reads nothing."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.scoring import match, query
from kg_embed.storage.parts import Part
from kg_embed.storage.store import Snapshot

Found = tuple[np.ndarray, np.ndarray]  # Row numbers and their scores, best first.
_SLAB = 1 << 14


class Vectors:
    """A row of zeros means no vector: a literal, or a relation that leads only to literals. Searches skip those rows,
    and searches from them find nothing. Scores are the model's own (for TransE, minus the L1 distance).
    """

    def __init__(self, part: Part) -> None:
        self.model: str = part.info["recipe"]["model"]
        self.entities = part.array("entities")  # (nodes, dim) float32
        self.relations = part.array("relations")  # (relations, dim) float32
        self.part = part
        self._indexes: dict[str, Any] = {}

    @classmethod
    def load(cls, part: Part) -> "Vectors":
        return cls(part)

    def score(self, node: int, step: int, targets: np.ndarray) -> np.ndarray:
        """(targets,) scores of the facts that lead from a node by a step to each target."""
        return match(self.model, self._query(node, step), self.entities[targets])

    def predict(self, node: int, step: int, k: int) -> Found:
        """The k likeliest other entities that a step leads to, whether or not the graph has those facts."""
        has_vectors = self.entities[node].any() and self.relations[step >> 1].any()
        return self._search("entities", self._query(node, step), k if has_vectors else 0, node)

    def near_entities(self, node: int, k: int) -> Found:
        return self._search("entities", self.entities[node], k if self.entities[node].any() else 0, node)

    def near_relations(self, relation: int, k: int) -> Found:
        return self._search("relations", self.relations[relation], k if self.relations[relation].any() else 0, relation)

    def _query(self, node: int, step: int) -> np.ndarray:
        return query(self.model, self.entities[node], self.relations[step >> 1], step & 1)

    def _search(self, name: str, point: np.ndarray, k: int, skip: int) -> Found:
        """FAISS has no fast L1 search, so it fetches a shortlist, which the model's own score then orders."""
        table = getattr(self, name)
        if k <= 0:
            rows = np.empty(0, np.int64)
        elif sys.platform == "darwin" and "torch" in sys.modules:  # Their OpenMP runtimes crash together.
            rows = scan(self.model, point, table, k + 1)
        else:
            rows = self._index(name).search(point[None], min(len(table), 4 * k + 160))[1][0]
        rows = np.sort(rows[(rows >= 0) & (rows != skip)])
        scores = match(self.model, point, table[rows])
        best = np.argsort(-scores, kind="stable")[:k]
        return rows[best], scores[best]

    def _index(self, name: str) -> Any:
        if name not in self._indexes:
            import faiss

            data = np.frombuffer(self.part.files[f"{name}.faiss"], np.uint8)
            reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size)  # type: ignore[attr-defined]
            try:
                self._indexes[name] = faiss.read_index(reader)
            except RuntimeError as error:
                raise KgqaError(f"The knowledge base's {name}.faiss is damaged. Run `kgqa embed-kb` again.") from error
        return self._indexes[name]


def scan(model: str, point: np.ndarray, table: np.ndarray, k: int) -> np.ndarray:
    """The k best rows by exact search."""
    slabs = (table[start : start + _SLAB] for start in range(0, len(table), _SLAB))
    scores = np.concatenate([np.where(slab.any(axis=1), match(model, point, slab), -np.inf) for slab in slabs])
    best = np.argsort(-scores, kind="stable")[:k]
    return best[scores[best] > -np.inf]


def open_vectors(kb: Path) -> tuple[Graph, Vectors]:
    parts = Snapshot.with_graph(kb).parts
    return Graph.load(parts["graph"]), Vectors.load(parts["vectors"])
