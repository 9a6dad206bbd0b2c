"""The probability of each reading. A small network weighs their signs, and "none of these" is in the same softmax."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from candidates.query.tree import Table
from kgqa.answering.readings import Reading, Readings
from kgqa.answering.signs import Signs, is_chain, signs_of

_TAUGHT_RANGE = (-8.0, 6.0)


@dataclass(frozen=True, eq=False)
class Ranked:
    reading: Reading
    probability: float  # Of its result, which other readings may give too.


class Judge:
    """score = x · direct + tanh(x · hidden + bias) · output, where x is a reading's signs.

    A ranker that `is_taught` has learned from its user's labels, so its verdict on a chain counts in full on top.
    """

    def __init__(self, weights: dict, is_taught: bool = False) -> None:
        self.signs: list[str] = weights["signs"]
        self.sure: float = weights["sure"]  # A result is `answered` from this probability on.
        self._direct, self._hidden, self._bias, self._output = (
            np.array(weights[name]) for name in ("direct", "hidden", "bias", "output")
        )
        self._is_taught = is_taught

    def scores(self, signs: list[Signs]) -> np.ndarray:
        x = np.array([[row[name] for name in self.signs] for row in signs], float)
        return x @ self._direct + np.tanh(x @ self._hidden + self._bias) @ self._output

    def rank(self, readings: Readings) -> list[Ranked]:
        """One reading for each distinct result, the likeliest first."""
        if not readings.found:
            return []
        scores = self.scores(signs_of(readings))
        for at, reading in enumerate(readings.found if self._is_taught else ()):
            if reading.scored and is_chain(readings, reading):
                scores[at] += np.clip(reading.scored.logit, *_TAUGHT_RANGE)
        chances = by_result(result_groups(readings.found), scores)
        return [Ranked(readings.found[at], probability) for at, probability in chances]


def result_groups(found: list[Reading]) -> list[int]:
    """For each reading, the first one with the same rows, sorted by the same things. Columns may be in any order."""
    first: dict[object, int] = {}
    return [first.setdefault(_findings(reading) or _shown(reading) or at, at) for at, reading in enumerate(found)]


def _findings(reading: Reading) -> tuple | None:
    """Most misreadings find nothing, count 0 or say no, so such a result is no sign that two readings agree."""
    rows = reading.trial.rows or ()
    if not any(cell for row in rows for cell in row):
        return None
    order = reading.meaning.order if isinstance(reading.meaning, Table) and len(rows) > 1 else ()
    # Python takes True for 1, so each cell is kept with a flag.
    return frozenset(frozenset(Counter((cell, cell is True) for cell in row).items()) for row in rows), order


def _shown(reading: Reading) -> tuple | None:
    table = reading.meaning
    return (table.of, frozenset(table.columns), table.order) if isinstance(table, Table) else None


def by_result(groups: list[int], scores: np.ndarray) -> list[tuple[int, float]]:
    """Each group's best member and the group's probability, the likeliest first. The last score is that of none."""
    probabilities = np.exp(scores - np.logaddexp.reduce(scores))[:-1]
    totals, best = np.bincount(groups, probabilities), dict[int, int]()
    for at in (-probabilities).argsort(kind="stable").tolist():
        best.setdefault(groups[at], at)
    return sorted(((at, min(float(totals[group]), 1.0)) for group, at in best.items()), key=lambda pair: -pair[1])
