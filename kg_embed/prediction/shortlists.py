"""For an anchor and a step: a shortlist of the nodes that might be missing answers, each described by numbers."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from kg_embed.graph.arrays import ranges
from kg_embed.graph.steps import opposite
from kg_embed.graph.typed import TypedGraph
from kg_embed.machine import cores
from kg_embed.prediction import support
from kg_embed.prediction.patterns import Patterns, confidence
from kg_embed.prediction.space import Space
from kg_embed.prediction.support import LIKE_ANCHOR, LIKE_ANSWERS, NO_NODE, PATTERNS, Tally
from kg_embed.prediction.walks import Edges, Trail

WIDTH = 96
FEATURES = 55
STORED_ANSWERS, ARRIVALS = 0, 7  # Two features: log(1 + n) of the anchor's answers, and of the node's own sources.
BEST_PATTERN, VECTOR_RANK = 13, 47  # Two more: the log of the best confidence, and minus the log of the rank.
_COMMONEST, _RIVALS = 8, 8
_SAMPLED_ANSWERS, _SAMPLED_TARGETS, _SAMPLED_FACTS = 32, 256, 2048
_MANY_ANSWERS = 16
_REMEMBERED_STEPS = 512
_SUMS = [sort + support.SUM for sort in (PATTERNS, LIKE_ANCHOR, LIKE_ANSWERS)]
_MAIN = [PATTERNS, LIKE_ANCHOR, LIKE_ANSWERS, *_SUMS, support.CHAINS, support.SHARE]
_STRENGTH = np.zeros(support.COLUMNS, np.float32)  # The weights by which support gets a node on the shortlist.
_STRENGTH[[PATTERNS, PATTERNS + 1, LIKE_ANCHOR, LIKE_ANSWERS]] = 1
_STRENGTH[[support.SHARE, LIKE_ANCHOR + support.SUM]] = 0.05
_TINY = 1e-12


class Gap(NamedTuple):
    """A place where a fact may be missing."""

    anchor: int
    step: int
    asked: int = NO_NODE  # A node that must be on the shortlist. If the graph has that fact, it is set aside.


@dataclass(frozen=True)
class Shortlist:
    gap: Gap
    nodes: np.ndarray  # Neither the anchor nor its stored answers.
    features: np.ndarray  # (nodes, features)
    shared: np.ndarray  # (nodes, 2, 4), as in `Tally`.
    supported: np.ndarray  # (nodes, 2): whether each row of `shared` is in use.


class Shortlister:
    def __init__(self, typed: TypedGraph, space: Space, patterns: Patterns) -> None:
        self.typed, self.space, self.patterns = typed, space, patterns
        self._edges = Edges.of(typed.graph)
        self._usual = lru_cache(_REMEMBERED_STEPS)(self._describe_step)

    def lists(self, gaps: Sequence[Gap], width: int = WIDTH, widest: int = WIDTH) -> Iterator[Shortlist]:
        """In the order of the gaps, using every core. An anchor with many answers may lack many, and gets `widest`."""
        widths = width, max(width, widest)
        size = self.space.batch
        if len(gaps) <= size:
            yield from self._batch(gaps, widths)
            return
        with ThreadPoolExecutor(cores()) as pool:
            for start in range(0, len(gaps), 16 * size):
                batches = [gaps[at : at + size] for at in range(start, min(start + 16 * size, len(gaps)), size)]
                yield from chain.from_iterable(pool.map(lambda batch: self._batch(batch, widths), batches))

    def _batch(self, gaps: Sequence[Gap], widths: tuple[int, int]) -> list[Shortlist]:
        anchors, steps, _ = np.array(gaps, np.int64).reshape(-1, 3).T
        points, trail, tally = self.space.points(anchors, steps), Trail.empty(), Tally.empty()
        rows = zip(gaps, points, self.space.closeness(points), strict=True)
        return [self._one(gap, point, closeness, widths, trail, tally) for gap, point, closeness in rows]

    def _one(
        self, gap: Gap, point: np.ndarray, closeness: np.ndarray, widths: tuple[int, int], trail: Trail, tally: Tally
    ) -> Shortlist:
        anchor, step, asked = gap
        graph, usual = self.typed.graph, self._usual(step)
        stored = graph.follow(anchor, step)
        known = stored[stored != asked]
        width = widths[len(known) >= _MANY_ANSWERS]
        skip = np.insert(known, known.searchsorted(anchor), anchor)
        near = self.space.nearest(point, closeness, width // 2, skip) if point.any() else usual.commonest[:0]
        wanted = np.unique(np.concatenate([near, usual.commonest, [asked]]).astype(np.int64))
        wanted = wanted[wanted != NO_NODE]
        size = support.gather(self._edges, anchor, step, asked, wanted, usual.patterns, usual.confidences, trail, tally)

        nodes, strength = tally.nodes[:size], tally.values[:size] @ _STRENGTH
        strength[: len(wanted)] = np.inf
        is_skipped = skip[skip.searchsorted(nodes).clip(max=len(skip) - 1)] == nodes
        rows = np.flatnonzero(~is_skipped & (graph.offsets[nodes + 1] > graph.offsets[nodes]))
        if len(rows) > width:
            rows = rows[np.argpartition(strength[rows], -width)[-width:]]
        nodes, values = nodes[rows], tally.values[rows]

        own, rivals = np.empty((len(nodes), 6), np.float32), np.empty((len(nodes), _RIVALS), np.int32)
        support.describe_nodes(self._edges, anchor, step, nodes, usual.expectations, own, rivals)
        degree = graph.offsets[anchor + 1] - graph.offsets[anchor] - (len(stored) - len(known))
        about_gap = np.array([math.log1p(len(known)), math.log1p(degree), not len(known), *usual.about], np.float32)
        main = values[:, _MAIN]
        columns = [
            np.broadcast_to(about_gap, (len(nodes), len(about_gap))),
            np.log1p(own),
            own[:, 1:2] == 0,
            np.log(values + 0.01),
            main / (main.max(axis=0, initial=0) + 0.01),
            main[:, :2],
            self._from_vectors(anchor, point, usual.centre, nodes, known, rivals),
        ]
        features = np.concatenate(columns, axis=1, dtype=np.float32)
        return Shortlist(gap, nodes, features, tally.shared[rows], values[:, [LIKE_ANCHOR, LIKE_ANSWERS]] > 0)

    def _from_vectors(
        self,
        anchor: int,
        point: np.ndarray,
        centre: np.ndarray,
        nodes: np.ndarray,
        known: np.ndarray,
        rivals: np.ndarray,
    ) -> np.ndarray:
        """The model's score, alone and against the shortlist's others, and how alike the nodes involved are."""
        found = np.zeros((len(nodes), 11), np.float32)
        rows = self.space.of(nodes)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        has_vector = lengths > 0
        answers = known[:: 1 + len(known) // _SAMPLED_ANSWERS]
        others = np.concatenate([centre[None], self.space.of(np.append(anchor, answers))])
        others /= np.sqrt(np.einsum("ij,ij->i", others, others))[:, None] + _TINY
        cosines = rows @ others.T / (lengths[:, None] + _TINY)
        if point.any() and has_vector.any():
            scores = self.space.scores(point, rows)
            scores[~has_vector] = scores[has_vector].min()
            found[:, 0], found[:, 1], found[:, 2] = scores - scores.max(), scores, has_vector
            found[np.argsort(-scores), 3] = -np.log(np.arange(1, len(nodes) + 1))
        found[:, 4:6], found[:, 6] = cosines[:, :2], lengths
        if len(known):
            found[:, 7], found[:, 8] = cosines[:, 2:].max(axis=1), cosines[:, 2:].mean(axis=1)
        found[:, 9:] = self.space.cosines(others[1], rivals)
        return found

    def _describe_step(self, step: int) -> "_Usual":
        graph, by_step = self.typed.graph, self.typed.by_step
        targets, distinct = by_step.pairs(step)[1], by_step.distinct[opposite(step)]
        sampled, counts = np.unique(targets[:: 1 + len(targets) // _SAMPLED_FACTS], return_counts=True)
        sample = distinct[:: 1 + len(distinct) // _SAMPLED_TARGETS]
        starts = graph.offsets[sample]
        ends = np.minimum(graph.offsets[sample + 1], starts + _SAMPLED_FACTS)
        steps, owners = graph.steps[ranges(starts, ends)], sample.repeat(ends - starts)
        is_first = (np.diff(steps, prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
        with_both = (
            np.bincount(steps[is_first], minlength=len(by_step.fact_counts)) * len(distinct) / max(len(sample), 1)
        )
        sizes = np.log1p([len(targets), by_step.source_counts[step], len(distinct)]).tolist()
        return _Usual(
            self.patterns.steps[step],
            confidence(self.patterns.counts[step]),
            sampled[np.argsort(-counts, kind="stable")[:_COMMONEST]],
            self.space.of(by_step.examples[opposite(step)]).mean(axis=0),
            (with_both / (by_step.source_counts + 2)).clip(max=1).astype(np.float32),
            (sizes[0], sizes[0] - sizes[1], sizes[0] - sizes[2]),
        )


class _Usual(NamedTuple):
    """What is known of a step, whatever the anchor."""

    patterns: np.ndarray
    confidences: np.ndarray
    commonest: np.ndarray  # Targets.
    centre: np.ndarray  # The mean vector of some targets.
    expectations: np.ndarray  # For every step, the share of the nodes with it that are targets of this one.
    about: tuple[float, float, float]  # Logarithms of its facts, of its facts a source, and of its facts a target.
