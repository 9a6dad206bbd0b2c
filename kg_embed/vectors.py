"""A knowledge base's vectors at query time. Opening them maps files and reads nothing."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from kg_embed.errors import DamagedError
from kg_embed.graph import Graph
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.removals import Removals
from kg_embed.scoring import match, query
from kg_embed.storage.parts import OWN, Part
from kg_embed.storage.store import Snapshot

Found = tuple[np.ndarray, np.ndarray]  # Row numbers and their scores, best first.
_SLAB = 1 << 14
APPENDED = f"entities{OWN}"  # The vectors of the nodes in a layer of changes.


class Stacked:
    """A large table and the few rows that were appended to it, read as one without copying it."""

    def __init__(self, base: np.ndarray, appended: np.ndarray) -> None:
        self.base, self.appended = base, appended
        self.shape, self.dtype = (len(base) + len(appended), base.shape[1]), base.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> np.ndarray:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        found, is_appended = self.base.take(rows, axis=0, mode="clip"), rows >= len(self.base)
        found[is_appended] = self.appended[rows[is_appended] - len(self.base)]
        return found

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate([self.base, self.appended], dtype=dtype)


class Vectors:
    """A row of zeros means no vector: a literal, or a relation that leads only to literals. Searches skip those rows,
    and searches from them find nothing. Scores are the model's own (for TransE, minus the L1 distance).

    Given the `graph` part, searches also skip what has been removed from it.
    """

    def __init__(self, part: Part, graph: Part | None = None) -> None:
        self.model: str = part.info["recipe"]["model"]
        self._indexed = part.array("entities")  # The rows that the FAISS index has.
        self.entities: Any = self._indexed  # (nodes, dim) float32
        if f"{APPENDED}.npy" in part.files:
            self.entities = Stacked(self._indexed, part.array(APPENDED))
        self.relations = part.array("relations")  # (relations, dim) float32
        self.part, self.removals = part, graph and Removals(graph)
        self._indexes: dict[str, Any] = {}

    @classmethod
    def load(cls, part: Part, graph: Part | None = None) -> "Vectors":
        return cls(part, graph)

    def are_present(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Which of these rows of "entities" or "relations" have not been removed."""
        return self.removals.has_facts(name, rows) if self.removals else np.ones(len(rows), bool)

    @property
    def validation_facts(self) -> np.ndarray:
        """(n, 3): the facts of `--valid`, on which the vectors were not trained."""
        return self.part.array("valid") if "valid.npy" in self.part.files else np.empty((0, 3), np.int32)

    def have_fact(self, node: int, step: int, target: int) -> bool:
        """Whether both ends and the relation have vectors."""
        return bool(
            self.entities[node].any() and self.entities[target].any() and self.relations[relation_of(step)].any()
        )

    def score(self, node: int, step: int, targets: np.ndarray) -> np.ndarray:
        """(targets,) scores of the facts that lead from a node by a step to each target."""
        point = query(self.model, self.entities[node], self.relations[relation_of(step)], is_backward(step))
        return match(self.model, point, self.entities[targets])

    def near_entities(self, node: int, k: int) -> Found:
        return self.search("entities", self.entities[node], k if self.entities[node].any() else 0, node)

    def near_relations(self, relation: int, k: int) -> Found:
        return self.search("relations", self.relations[relation], k if self.relations[relation].any() else 0, relation)

    def search(self, name: str, point: np.ndarray, k: int, skip: int) -> Found:
        """The k rows of "entities" or "relations" that best match a point, other than the row `skip`.

        FAISS has no fast L1 search, so it fetches a shortlist, which the model's own score then orders.
        """
        table, rows, size = getattr(self, name), np.empty(0, np.int64), 4 * k + 160
        while len(rows) < k:  # A second round is needed only where most of the shortlist has been removed.
            found = self.shortlist(name, point, min(size, len(table)))
            rows = np.sort(found[self.are_present(name, found) & (found != skip)])
            if len(found) < size:
                break
            size *= 4
        scores = match(self.model, point, table[rows])
        best = np.argsort(-scores, kind="stable")[:k]
        return rows[best], scores[best]

    def shortlist(self, name: str, point: np.ndarray, size: int) -> np.ndarray:
        # On macOS the OpenMP runtimes of FAISS and PyTorch crash together, and a process may import PyTorch later.
        if sys.platform == "darwin":
            return scan(self.model, point, getattr(self, name), size)
        rows = self._index(name).search(point[None], size)[1][0]
        if name == "entities" and self.entities is not self._indexed:
            rows = np.r_[rows, len(self._indexed) + scan(self.model, point, self.entities.appended, size)]
        return rows[rows >= 0]

    def _index(self, name: str) -> Any:
        if name not in self._indexes:
            import faiss

            data = np.frombuffer(self.part.files[f"{name}.faiss"], np.uint8)
            reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size)  # type: ignore[attr-defined]
            try:
                self._indexes[name] = faiss.read_index(reader)
            except RuntimeError as error:
                raise DamagedError(f"{name}.faiss is damaged. Run `kgqa embed-kb --retrain`.") from error
        return self._indexes[name]


def scan(model: str, point: np.ndarray, table: np.ndarray, k: int) -> np.ndarray:
    """The k best rows by exact search."""
    slabs = (table[start : start + _SLAB] for start in range(0, len(table), _SLAB))
    scores = np.concatenate([np.where(slab.any(axis=1), match(model, point, slab), -np.inf) for slab in slabs])
    best = np.argsort(-scores, kind="stable")[:k]
    return best[scores[best] > -np.inf]


def open_vectors(kb: Path | Snapshot) -> tuple[Graph, Vectors]:
    snapshot = kb if isinstance(kb, Snapshot) else Snapshot.open(kb)
    snapshot.require_graph()
    return Graph.load(snapshot.parts["graph"]), Vectors.load(snapshot.parts["vectors"], snapshot.parts["graph"])
