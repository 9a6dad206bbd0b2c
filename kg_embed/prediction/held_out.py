"""Which facts a rehearsal holds out.

A fact's companions are the other facts between the same two nodes, such as its inverse. They give it away, so a
rehearsal of facts drawn at random would teach the network to look for companions, and little else.
"""

from collections.abc import Iterator

import numpy as np

from kg_embed.graph import Graph
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.typed import TypedGraph

MOST, ENOUGH = 20_000, 500  # Facts. A small graph is rehearsed several times, with different ones, to have enough.
_SHARE = 0.07
_LARGE, _MOST_OF_LARGE = 1_000_000, 4000  # Facts. In a larger graph each shortlist costs several times more.
_ALONE_EVERY = 4  # Of the drawn facts that have companions, one in this many is held out while they stay.
_ALWAYS = 0.98  # If this share of a relation's facts have companions, they are written together and missing together.

Fact = tuple[int, int, int]


def draw_rounds(typed: TypedGraph, most_rounds: int) -> Iterator[np.ndarray]:
    """The distinct (n, 3) facts to hold out in each round."""
    counts = _predictable_counts(typed)
    total = int(counts.sum())
    size = min(MOST if total <= _LARGE else _MOST_OF_LARGE, int(_SHARE * total))
    if not size:
        return
    rounds = min(most_rounds, -(-ENOUGH // size))
    groups = _groups(typed.graph, _sample(typed, counts, min(total, _ALONE_EVERY * rounds * size)))
    for _ in range(rounds):
        held_out: set[Fact] = set()
        while len(held_out) < size and (group := next(groups, None)):
            held_out.update(group)
        if held_out:
            yield np.array(sorted(held_out), np.int32)


def _predictable_counts(typed: TypedGraph) -> np.ndarray:
    """For each step, the facts that may be drawn. Names are never predicted, and a backward step repeats a fact."""
    steps = np.arange(len(typed.by_step.fact_counts))
    is_name = np.array([typed.schema.role(relation) == "name" for relation in range(len(steps) // 2)])
    return np.where((is_backward(steps) == 1) | is_name[relation_of(steps)], 0, typed.by_step.fact_counts)


def _sample(typed: TypedGraph, counts: np.ndarray, size: int) -> np.ndarray:
    by_step, ends = typed.by_step, counts.cumsum()
    drawn = np.random.default_rng(0).choice(ends[-1], size, replace=False)
    steps = ends.searchsorted(drawn, "right")
    rows = by_step.starts[steps + 1] - (ends[steps] - drawn)
    return np.c_[by_step.sources[rows], relation_of(steps), by_step.targets[rows]]


def _groups(graph: Graph, facts: np.ndarray) -> Iterator[list[Fact]]:
    """Each fact alone, or with its companions, or not at all."""
    between = [_facts_between(graph, head, tail) for head, _, tail in facts.tolist()]
    accompanied = np.bincount(facts[:, 1], [len(group) > 1 for group in between])
    go_together = accompanied >= _ALWAYS * np.bincount(facts[:, 1])
    for number, ((head, relation, tail), group) in enumerate(zip(facts.tolist(), between, strict=True)):
        if len(group) == 1 or number % _ALONE_EVERY == 0:
            yield [(head, relation, tail)]
        elif go_together[relation]:
            yield group


def _facts_between(graph: Graph, *ends: int) -> list[Fact]:
    near, far = sorted(ends, key=lambda node: graph.offsets[node + 1] - graph.offsets[node])
    edges = slice(graph.offsets[near], graph.offsets[near + 1])
    steps = graph.steps[edges][graph.targets[edges] == far].tolist()
    return list({(far, relation_of(s), near) if is_backward(s) else (near, relation_of(s), far) for s in steps})
