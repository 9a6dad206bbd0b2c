"""Beam search for the paths from a topic that fit a question."""

from collections.abc import Callable

import numpy as np

from candidates.linking.mentions import Mention
from candidates.paths.walker import MAX_HOPS, Path, Walker
from kg_embed.graph.steps import opposite

# A question has a query for each hop of each path length: row SLOTS[length - 1][hop] of a (6, steps) table of scores.
SLOTS = ((0,), (1, 2), (3, 4, 5))
HopScores = Callable[[Mention | None], np.ndarray]  # That table, for the question with a mention masked.
SHORTLIST = 8  # How many of the first stage's best paths the whole network scores.
MEDIATOR_ANSWER = -8.0  # A path should end beyond a mediator node, not on it.
_FRONTIER = 256


def path_score(scores: np.ndarray, path: Path) -> float:
    return float(scores[SLOTS[len(path) - 1], path].sum())


def search_paths(
    walker: Walker,
    topic: int,
    scores: np.ndarray,
    keep: int,
    beam: int,
    margin: float,
    floor: float = -np.inf,
    via: int | None = None,
) -> list[tuple[float, Path]]:
    """The `keep` best paths with their scores, a path's score being the sum of its hops'.

    A prefix is extended only if it is among the `beam` most promising of its length, and could still come within
    `margin` of the best path so far, or of `floor`. With `via`, paths start one unscored step from the topic.
    """
    ceilings = scores.max(axis=1).tolist()
    found: list[tuple[float, Path]] = []
    level: list[tuple[Path, np.ndarray]] = [((), np.array([topic]))]
    if via is not None:
        level = [((), walker.follow(level[0][1], via, _FRONTIER))]
    longest = MAX_HOPS - (via is not None)
    for hop in range(longest):
        promising = []
        for prefix, nodes in level:
            steps = walker.steps_of(nodes)
            if via is not None and not hop:
                steps = steps[steps != opposite(via)]
            totals = [
                scores[slots[hop], steps]
                + sum(scores[slot, step] for slot, step in zip(slots, prefix, strict=False))
                + sum(ceilings[slot] for slot in slots[hop + 1 :])
                for slots in SLOTS[hop:longest]
            ]
            found += [(score, (*prefix, step)) for score, step in _best(totals[0], steps, keep, walker.to_mediator)]
            if totals[1:]:
                hopes = np.max(totals[1:], axis=0)
                promising += [(hope, (*prefix, step), nodes) for hope, step in _best(hopes, steps, beam)]
        floor = max([floor, *(score for score, _ in found)])
        level = []
        for hope, prefix, nodes in sorted(promising, key=lambda item: -item[0])[:beam]:
            if hope >= floor - margin:
                reached = walker.follow(nodes, prefix[-1], _FRONTIER)
                level.append((prefix, reached[reached != topic]))
    return sorted((item for item in found if item[0] >= floor - margin), reverse=True)[:keep]


def _best(scores: np.ndarray, steps: np.ndarray, count: int, to_mediator: np.ndarray | None = None) -> list:
    if to_mediator is not None:
        scores = scores + MEDIATOR_ANSWER * to_mediator[steps]
    order = (-scores).argsort(kind="stable")[:count]
    return list(zip(scores[order].tolist(), steps[order].tolist(), strict=True))
