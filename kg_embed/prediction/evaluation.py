"""Filtered link prediction: how high a held-out fact's missing end ranks among all entities."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kg_embed import reading
from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.machine import cores
from kg_embed.scoring import METRICS, query
from kg_embed.simd import kernel, l1_four
from kg_embed.training.step import entity_facts
from kg_embed.vectors import open_vectors

_SCORES = 1 << 26  # The most scores that a thread holds, whatever the number of test facts.


@dataclass(frozen=True)
class LinkMetrics:
    n: int
    mrr: float
    hits_at_1: float
    hits_at_10: float
    unseen: int  # Facts left out because an end or the relation is unknown, or an end is a literal.

    def as_json(self) -> dict[str, float]:
        return {name.replace("_at_", "@"): value for name, value in vars(self).items()}


def evaluate_links(kb: Path, links: Any, filters: Sequence[Any] = (), read: Any = None) -> LinkMetrics:
    """Rank both ends of each fact in `links`. Answers known from the graph, `links` or `filters` are not rivals."""
    graph, vectors = open_vectors(kb)
    read = read or reading.ReadOptions()
    facts, unseen = read_held_out(graph, links, read)
    known = [facts, *(reading.read_facts(graph, source, read)[0] for source in filters)]
    ranks = LinkTest(graph, facts, known).ranks(vectors.model, vectors.entities, vectors.relations)
    mrr, first, top_ten = (float(np.mean(values)) for values in (1 / ranks, ranks <= 1, ranks <= 10))
    return LinkMetrics(len(facts), mrr, first, top_ten, unseen)


def read_held_out(graph: Graph, source: Any, read: Any) -> tuple[np.ndarray, int]:
    """The facts that can be ranked, and how many cannot."""
    facts, unseen = reading.read_facts(graph, source, read)
    usable = entity_facts(facts, graph.nodes["literal"].to_numpy())
    if not len(usable):
        raise KgqaError(f"No fact in {source} joins two entities of the graph by one of its relations.")
    return usable, unseen + len(facts) - len(usable)


class LinkTest:
    """(n, 3) facts to rank, and arrays of facts that are true although the graph lacks them."""

    def __init__(self, graph: Graph, facts: np.ndarray, known: Sequence[np.ndarray]) -> None:
        self.graph, self.edges = graph, _edges(facts)
        self.literals = np.flatnonzero(graph.nodes["literal"].to_numpy())
        self.known = defaultdict(list)
        edges = _edges(np.concatenate([facts, *known]))
        for anchor, step, target in edges[np.isin(edges[:, 0], self.edges[:, 0])].tolist():
            self.known[anchor, step].append(target)

    def mrr(self, model: str, entities: np.ndarray, relations: np.ndarray) -> float:
        return float(np.mean(1 / self.ranks(model, entities, relations)))

    def ranks(self, model: str, entities: np.ndarray, relations: np.ndarray) -> np.ndarray:
        """(2 * n,): the tails' ranks, then the heads'. Ties take their mean rank, PyKEEN's "realistic" one."""
        entities, metric = np.asarray(entities), METRICS[model]
        batch = int(np.clip(_SCORES // len(entities) // 4 * 4, 4, 16))
        offset = np.einsum("ij,ij->i", entities, entities) / 2 if metric == "l2" else 0

        def rank(start: int) -> list[float]:
            edges = self.edges[start : start + batch]
            anchors, steps, _ = np.resize(edges, (batch, 3)).T
            points = query(model, entities[anchors], relations[steps >> 1], steps & 1)
            if metric == "l1":
                scores = np.empty((batch, len(entities)), np.float32)
                _l1_scores(points, entities, scores)
            else:
                scores = points @ entities.T - offset
            return [self._rank(row, *edge) for row, edge in zip(scores, edges.tolist(), strict=False)]

        with ThreadPoolExecutor(cores() if metric == "l1" else 1) as pool:  # BLAS has its own threads.
            return np.concatenate(list(pool.map(rank, range(0, len(self.edges), batch))))

    def _rank(self, scores: np.ndarray, anchor: int, step: int, target: int) -> float:
        own = scores[target]
        for others in (self.graph.follow(anchor, step), self.known[anchor, step], self.literals):
            scores[others] = -np.inf
        return 1 + (np.count_nonzero(scores > own) + np.count_nonzero(scores >= own)) / 2


def _edges(facts: np.ndarray) -> np.ndarray:
    return np.r_[facts * [1, 2, 1], facts[:, ::-1] * [1, 2, 1] + [0, 1, 0]]


@kernel
def _l1_scores(points: np.ndarray, entities: np.ndarray, scores: np.ndarray) -> None:
    for e in range(len(entities)):
        for i in range(0, len(points), 4):
            a, b, c, d = l1_four(entities[e], points[i], points[i + 1], points[i + 2], points[i + 3])
            scores[i, e], scores[i + 1, e], scores[i + 2, e], scores[i + 3, e] = -a, -b, -c, -d
