"""A sentence of the documents, with what speaks for it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from candidates.passages.search import Hop
from candidates.passages.sentences import Candidate, Features
from kgqa.ranker.runtime import Scored
from kgqa.results import Answer


@dataclass(eq=False)
class Weighed:
    candidate: Candidate
    features: Features
    logit: float
    scored: Scored | None = None  # If the ranker has read it.
    hop: Hop | None = None
    fact: Answer | None = None  # The graph's answer that it states, or that its hop starts from.
    source: "Weighed | None" = None  # Where its hop starts.


def one_a_passage(ranked: list[Weighed]) -> list[Weighed]:
    best: dict[int, Weighed] = {}
    for item in ranked:
        best.setdefault(item.candidate.row, item)
    return list(best.values())


def sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


def softmax(logits: Iterable[float]) -> np.ndarray:
    values = np.fromiter(logits, float)
    return np.exp(values - np.logaddexp.reduce(values))
