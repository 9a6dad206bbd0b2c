"""Which paths explain a question's known answers."""

import numpy as np

from candidates.linking.mentions import Mention
from candidates.paths.search import HopScores, search_paths
from candidates.paths.walker import Path, Walker, shared
from kg_embed.graph.steps import opposite

_TOPICS, _PATHS, _BEAM, _WALKS, _RIGHT, _WRONG = 8, 300, 14, 30, 3, 40
_LEAST_F1 = 0.25


def label_paths(
    walker: Walker, topics: list[Mention], hop_scores: HopScores, answers: np.ndarray
) -> tuple[Mention, list[Path], list[Path]] | None:
    """The topic and the paths whose answers best match the sorted `answers`, and the wrong paths that score highest.

    Several paths may match by chance. Training sums over them, and the one that recurs across questions wins.
    """
    if not len(answers):
        return None
    arrivals = set(opposite(walker.steps_of(answers[:64])).tolist())
    best, found = _LEAST_F1, None
    for topic in topics[:_TOPICS]:
        paths = [path for _, path in search_paths(walker, topic.node, hop_scores(topic), _PATHS, _BEAM, np.inf)]
        possible = [path for path in paths if path[-1] in arrivals]
        f1 = {}
        for path in dict.fromkeys([*possible[:_WALKS], *(path for path in possible if len(path) == 1)]):
            reached = walker.walk(topic.node, path)
            f1[path] = 2 * len(shared(reached, answers)) / (len(reached) + len(answers))
        if (top := max(f1.values(), default=0)) > best:
            right = [path for path in f1 if f1[path] >= 0.95 * top]
            wrong = [path for path in paths if f1.get(path, float(path[-1] in arrivals)) < 0.85 * top]
            found = topic, list(dict.fromkeys([*right[:_RIGHT], min(right, key=len)])), wrong[:_WRONG]
            best = top + 0.3  # A less likely topic has to do much better.
        if best >= 1:
            break
    return found
