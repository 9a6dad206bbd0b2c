"""Scores for rankings, answer sets and probabilities."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class RankingMetrics:
    n: int
    map: float
    mrr: float
    p_at_1: float


def ranking_metrics(scores: Sequence[ArrayLike], labels: Sequence[ArrayLike]) -> RankingMetrics:
    """Means over all the questions, each given as its candidates' scores and labels.

    A question with no correct candidate counts 0. Among equal scores the wrong candidates rank first, so a tie never
    helps. A correct candidate that scores NaN ranks last.
    """
    values = np.zeros((len(scores), 3))
    for row, score, label in zip(values, scores, labels, strict=True):
        correct = np.asarray(label, bool)
        ranks = 1 + np.flatnonzero(correct[np.lexsort((correct, -np.asarray(score, float)))])
        if len(ranks):
            row[:] = np.mean(np.arange(1, len(ranks) + 1) / ranks), 1 / ranks[0], ranks[0] == 1
    return RankingMetrics(len(values), *(values.sum(axis=0) / max(len(values), 1)).tolist())


def f1(selected: Set[object], gold: Set[object]) -> float:
    """Selecting nothing where there is no answer scores 1."""
    return 2 * len(selected & gold) / (len(selected) + len(gold)) if selected or gold else 1.0


def calibration_error(probabilities: ArrayLike, correct: ArrayLike, bins: int = 10) -> float:
    """Expected calibration error: the gap between confidence and accuracy in bins of equal width, weighted by size."""
    confidence = np.asarray(probabilities, float)
    which = np.clip((confidence * bins).astype(int), 0, bins - 1)
    gaps = np.bincount(which, weights=confidence - np.asarray(correct, bool))
    return float(np.abs(gaps).sum() / max(len(confidence), 1))
