"""For each step, the patterns that tend to join the same nodes as it does, and how often each one holds."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from kg_embed.graph.arrays import Lists, Readable, Writable, starts_of
from kg_embed.graph.steps import forward, opposite
from kg_embed.graph.typed import TypedGraph
from kg_embed.machine import cores
from kg_embed.prediction.walks import MAX_LENGTH, NO_STEP, Edges, Trail, connecting_patterns, count_cases, read_only

_SAMPLED_FACTS = 150_000  # In all, shared out among the relations.
_WALKED_CHAINS = 500_000_000  # Likewise.
_MOST_SAMPLED, _MOST_STARTS = 3000, 3000  # For one relation.
_TRIED, _KEPT = 400, 160  # Patterns for one step.
_NEARBY, _CHAINS_A_FACT = 512, 96
_DOUBT = 3  # Cases against a pattern that are assumed, so that 2 of 2 counts for less than 90 of 100.
_LEAST_CONFIDENCE = 0.004
_SPARSE = 5  # Facts a node. Up to this, patterns may have four steps.
_RELATIONS_A_TASK = 64


@dataclass(frozen=True)
class Patterns:
    """Each step's patterns are sorted, so that neighbours share their first steps."""

    steps: Lists  # For each step, (patterns, MAX_LENGTH).
    counts: Lists  # (patterns, 2): the sampled pairs that a pattern joins, and how many of them the step joins too.

    @classmethod
    def load(cls, part: Readable) -> "Patterns":
        steps = Lists.load(part, "patterns")
        return cls(steps, Lists(steps.starts, part.array("pattern_counts")))

    def save(self, part: Writable) -> None:
        self.steps.save(part, "patterns")
        part.put_array("pattern_counts", self.counts.items)


def confidence(counts: np.ndarray) -> np.ndarray:
    return (counts[:, 1] / (counts[:, 0] + _DOUBT)).astype(np.float32)


def mine_patterns(typed: TypedGraph) -> Patterns:
    """Patterns are found between the ends of sampled facts, and then counted from nodes that have the step."""
    facts = typed.by_step.fact_counts[::2]
    shares = np.sqrt(facts) / np.sqrt(facts).sum()

    def mine(first: int) -> list[tuple[np.ndarray, np.ndarray]]:
        miner = _Miner(typed)
        relations = range(first, min(first + size, len(facts)))
        return [found for relation in relations for found in miner.both_ways(relation, shares[relation])]

    size = min(_RELATIONS_A_TASK, max(1, len(facts) // (4 * cores())))
    with ThreadPoolExecutor(cores()) as pool:
        steps, counts = zip(
            *(found for task in pool.map(mine, range(0, len(facts), size)) for found in task), strict=True
        )
    starts = starts_of([len(rows) for rows in steps])
    return Patterns(Lists(starts, read_only(np.concatenate(steps))), Lists(starts, np.concatenate(counts)))


class _Miner:
    def __init__(self, typed: TypedGraph) -> None:
        self.typed, self.edges, self.trail = typed, Edges.of(typed.graph), Trail.empty()
        self.marks = np.zeros(len(typed.graph.nodes), np.int32)
        self.longest = MAX_LENGTH if typed.graph.num_facts <= _SPARSE * len(typed.graph.nodes) else MAX_LENGTH - 1

    def both_ways(self, relation: int, share: float) -> list[tuple[np.ndarray, np.ndarray]]:
        step, rng = forward(relation), np.random.default_rng(relation)
        patterns = self._commonest(step, int(np.clip(share * _SAMPLED_FACTS, 8, _MOST_SAMPLED)), rng)
        budget = int(share * _WALKED_CHAINS / 2)
        return [self._count(step, patterns, budget, rng), self._count(opposite(step), _reversed(patterns), budget, rng)]

    def _commonest(self, step: int, sample: int, rng: np.random.Generator) -> np.ndarray:
        """The patterns that join the ends of the most sampled facts. Of two that join as many, the shorter wins."""
        heads, tails = self.typed.pairs(step)
        rows = rng.choice(len(heads), min(sample, len(heads)), replace=False)
        found = np.empty((len(rows) * _CHAINS_A_FACT, 1 + MAX_LENGTH), np.int32)
        sides, earlier = np.empty((2, _NEARBY, 4), np.int32), np.empty(_NEARBY, np.int32)
        size = connecting_patterns(
            self.edges, heads[rows], tails[rows], self.longest, sides, self.marks, earlier, found
        )
        found = found[:size]
        found = found[(found[:, 1] != step) | (found[:, 2] != NO_STEP)]
        found = found[np.lexsort(found.T)]
        differs = np.diff(found, axis=0, prepend=-2) != 0
        is_new = differs[:, 1:].any(axis=1)
        patterns = found[is_new, 1:]
        support = np.bincount(is_new.cumsum() - 1, differs.any(axis=1))
        for ends in (heads[rows[found[:, 0]]], tails[rows[found[:, 0]]]):  # What holds for one node only is chance.
            firsts = np.flatnonzero(is_new)
            support[np.minimum.reduceat(ends, firsts) == np.maximum.reduceat(ends, firsts)] = 0
        lengths = (patterns != NO_STEP).sum(axis=1)
        best = np.argsort(-support / 2.0**lengths, kind="stable")
        return patterns[best[support[best] >= 2][:_TRIED]]

    def _count(
        self, step: int, patterns: np.ndarray, budget: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        patterns = read_only(patterns[np.lexsort(patterns.T[::-1])])
        sources, counts = self.typed.sources(step), np.zeros((len(patterns), 2), np.int32)
        starts = sources[rng.choice(len(sources), min(_MOST_STARTS, len(sources)), replace=False)]
        count_cases(self.edges, starts, step, patterns, budget, self.trail, self.marks, counts)
        confidences = confidence(counts)
        best = np.argsort(-confidences, kind="stable")[:_KEPT]
        kept = np.sort(best[confidences[best] >= _LEAST_CONFIDENCE])
        return patterns[kept], counts[kept]


def _reversed(patterns: np.ndarray) -> np.ndarray:
    """The same patterns, walked from their other ends."""
    positions = (patterns != NO_STEP).sum(axis=1, keepdims=True) - 1 - np.arange(MAX_LENGTH)
    return np.where(positions >= 0, opposite(np.take_along_axis(patterns, positions, axis=1)), NO_STEP)
