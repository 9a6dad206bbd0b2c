"""Ranking the ends of held-out facts among all entities, for early stopping and for evaluation."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from kg_embed.graph import Graph
from kg_embed.graph.steps import backward, forward, is_backward, relation_of
from kg_embed.machine import cores
from kg_embed.scoring import METRICS, query
from kg_embed.simd import kernel, l1_four

_SCORES = 1 << 26  # The most scores that a thread holds, whatever the number of test facts.


class LinkTest:
    """(n, 3) facts to rank, and arrays of facts that are true although the graph lacks them."""

    def __init__(self, graph: Graph, facts: np.ndarray, known: Sequence[np.ndarray]) -> None:
        self.graph, self.edges = graph, _edges(facts)
        removed = graph.offsets[1:] == graph.offsets[:-1]
        self.never_answers = np.flatnonzero(graph.nodes["literal"].to_numpy() | removed)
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
            points = query(model, entities[anchors], relations[relation_of(steps)], is_backward(steps))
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
        for others in (self.graph.follow(anchor, step), self.known[anchor, step], self.never_answers):
            scores[others] = -np.inf
        return 1 + (np.count_nonzero(scores > own) + np.count_nonzero(scores >= own)) / 2


def _edges(facts: np.ndarray) -> np.ndarray:
    heads, relations, tails = facts.T
    return np.r_[np.c_[heads, forward(relations), tails], np.c_[tails, backward(relations), heads]]


@kernel
def _l1_scores(points: np.ndarray, entities: np.ndarray, scores: np.ndarray) -> None:
    for e in range(len(entities)):
        for i in range(0, len(points), 4):
            a, b, c, d = l1_four(entities[e], points[i], points[i + 1], points[i + 2], points[i + 3])
            scores[i, e], scores[i + 1, e], scores[i + 2, e], scores[i + 3, e] = -a, -b, -c, -d
