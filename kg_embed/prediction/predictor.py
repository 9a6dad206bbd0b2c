"""The likeliest missing answers of an anchor and a step, with their probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kg_embed.graph.arrays import Readable
from kg_embed.graph.splicing import edges_of
from kg_embed.graph.steps import opposite, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.prediction.calibration import calibrated
from kg_embed.prediction.network import Network
from kg_embed.prediction.patterns import Patterns
from kg_embed.prediction.shortlists import ARRIVALS, WIDTH, Gap, Shortlist, Shortlister
from kg_embed.prediction.space import Space
from kg_embed.prediction.walks import Edges, Trail, count_cases, read_only
from kg_embed.vectors import Vectors

_WIDEST = 256
_SAMPLED_SOURCES = 512
_TRIAL_STARTS, _TRIAL_CHAINS = 64, 20_000


@dataclass(frozen=True)
class Ranking:
    """The nodes that may be offered, the likeliest first."""

    shortlist: Shortlist
    rows: np.ndarray  # Their positions in the shortlist.
    probabilities: np.ndarray  # That each is an answer, given that the graph lacks one.

    @property
    def nodes(self) -> np.ndarray:
        return self.shortlist.nodes[self.rows]

    @property
    def probability_of_asked(self) -> float:
        return float(self.probabilities[self.nodes == self.shortlist.gap.asked].sum())


class Predictor:
    def __init__(self, typed: TypedGraph, vectors: Vectors, part: Readable) -> None:
        self.typed, self.graph, self.vectors = typed, typed.graph, vectors
        self.patterns, self.edges = Patterns.load(part), Edges.of(typed.graph)
        self._shortlister = Shortlister(typed, Space(vectors), self.patterns)
        self._network, self._calibration = Network.load(part), part.array("calibration")
        self._fan_outs: dict[int, np.ndarray] = {}
        self._reliabilities: dict[tuple[int, int], float] = {}
        self._limits: dict[int, tuple[bool, np.ndarray]] = {}

    def rank(self, gaps: Sequence[Gap], width: int = WIDTH) -> Iterator[Ranking]:
        for shortlist in self._shortlister.lists(gaps, width, _WIDEST):
            logits = self._network.logits(shortlist.features[None], np.array([shortlist.gap.step]))[0]
            rows = np.argsort(-logits, kind="stable")
            rows = rows[self._may_offer(shortlist)[rows]]
            yield Ranking(shortlist, rows, calibrated(self._calibration, logits, shortlist.features)[rows])

    def from_both_ends(self, facts: np.ndarray) -> Iterator[tuple[Ranking, Ranking]]:
        """For each of (n, 3) facts, the rankings from its head and from its tail, in which the other end is asked."""
        edges = edges_of(facts).reshape(2, -1, 3).swapaxes(0, 1).reshape(-1, 3)
        rankings = self.rank([Gap(*edge) for edge in edges.tolist()])
        return zip(rankings, rankings, strict=True)

    def stored(self, anchor: int, step: int) -> np.ndarray:
        """The sorted answers that the graph holds, with those that its declared inverses and the like imply."""
        found = [self.graph.follow(anchor, other) for other in self.typed.equivalents(step)]
        return found[0] if len(found) == 1 else np.unique(np.concatenate(found))

    def removed(self, anchor: int, step: int) -> np.ndarray:
        """The answers that `update` took away, with those that they implied."""
        if not (removals := self.vectors.removals):
            return np.empty(0, np.int32)
        return np.concatenate([removals.targets(anchor, other) for other in self.typed.equivalents(step)])

    def obstacle(self, anchor: int, step: int) -> str | None:
        """Why the step can lead from the anchor to nothing more, in words that follow the anchor's name."""
        is_single, kinds = self._limits_of(step)
        if len(self.stored(anchor, step)):
            return "has its one value of this relation already" if is_single else None
        if self.typed.schema.have_kind(np.array([anchor]), kinds)[0]:
            return None
        return "is not of a kind that stands at this end of the relation"

    def chance_of_gap(self, anchor: int, step: int) -> float:
        """A rough chance that an answer is missing at all: the share of like nodes that have more answers than this."""
        if count := len(self.stored(anchor, step)):
            fan_outs = self._sampled_fan_outs(step)
            return float(((fan_outs > count).sum() + 0.2) / ((fan_outs >= count).sum() + 1))
        schema = self.typed.schema
        counts = schema.source_kind_counts(step)
        return next((counts[kind] / schema.kinds[kind].count for kind in schema.kinds_of(anchor) if kind in counts), 0)

    def reliability(self, step: int, pattern: int) -> float:
        """How often the step joins the ends of a pattern, also counting the nodes that lack the step altogether."""
        if (step, pattern) not in self._reliabilities:
            row, counts = self.patterns.steps[step][pattern : pattern + 1], np.zeros((1, 2), np.int32)
            sources = self.typed.sources(int(row[0, 0]))
            starts = sources[np.random.default_rng(0).choice(len(sources), min(len(sources), _TRIAL_STARTS), False)]
            seen = np.zeros(len(self.graph.nodes), np.int32)
            count_cases(self.edges, starts, step, read_only(row), _TRIAL_CHAINS, Trail.empty(), seen, counts)
            self._reliabilities[step, pattern] = float(counts[0, 1] / (counts[0, 0] + 1))
        return self._reliabilities[step, pattern]

    def _may_offer(self, shortlist: Shortlist) -> np.ndarray:
        (anchor, step, asked), nodes = shortlist.gap, shortlist.nodes
        stored = self.stored(anchor, step)
        if asked in stored:  # That fact is set aside, so it takes up no place.
            is_open = len(stored) == 1 or not self._limits_of(step)[0]
        else:
            is_open = self.obstacle(anchor, step) is None
        if not is_open or self.typed.schema.role(relation_of(step)) == "name":
            return np.zeros(len(nodes), bool)
        is_single, kinds = self._limits_of(opposite(step))
        is_target = shortlist.features[:, ARRIVALS] > 0
        allowed = np.where(is_target, not is_single, self.typed.schema.have_kind(nodes, kinds))
        if len(self.typed.equivalents(step)) > 1:
            allowed &= ~np.isin(nodes, stored)
        if len(removed := self.removed(anchor, step)):
            allowed &= ~np.isin(nodes, removed)
        return allowed | ((nodes == asked) & (asked in stored))

    def _limits_of(self, step: int) -> tuple[bool, np.ndarray]:
        """Whether the step is single-valued, and a flag for each kind that has it."""
        if step not in self._limits:
            schema = self.typed.schema
            kinds = np.zeros(len(schema.kinds), bool)
            kinds[list(schema.source_kinds(step))] = True
            self._limits[step] = schema.is_single_valued(step), kinds
        return self._limits[step]

    def _sampled_fan_outs(self, step: int) -> np.ndarray:
        if step not in self._fan_outs:
            sources, distinct = self.typed.pairs(step)[0], self.typed.sources(step)
            sample = distinct[:: max(1, len(distinct) // _SAMPLED_SOURCES)]
            self._fan_outs[step] = sources.searchsorted(sample, "right") - sources.searchsorted(sample)
        return self._fan_outs[step]
