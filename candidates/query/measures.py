"""Comparing, combining and ranking numbers that have owners. Owners are always sorted, and no number is NaN."""

import operator
from typing import NamedTuple

import numpy as np

from candidates.query.arrays import among, numbered, pack, place_in_run, run_starts
from candidates.query.cells import Cells
from candidates.query.limits import Meter

COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_DIGITS = 14  # A float has almost 16, and the last of them hold rounding errors.


class Measures(NamedTuple):
    owners: np.ndarray
    numbers: np.ndarray


def reduce(function: str, values: Measures) -> Measures:
    """The sum, mean, min or max for each owner that has a value."""
    if not len(values.owners):
        return values
    starts = run_starts(values.owners).nonzero()[0]
    if len(starts) == len(values.owners):
        return values
    if function in ("min", "max"):
        numbers = (np.minimum if function == "min" else np.maximum).reduceat(values.numbers, starts)
    else:
        numbers = np.add.reduceat(values.numbers, starts)
        if function == "mean":
            numbers /= np.diff(starts, append=len(values.owners))
        numbers = tidy(numbers)
    return Measures(values.owners[starts], numbers)


def extreme_positions(function: str, values: Measures) -> np.ndarray:
    """For each owner, the position of its first lowest ("min") or highest ("max") value."""
    best = reduce(function, values)
    positions = (values.numbers == best.numbers[run_starts(values.owners).cumsum() - 1]).nonzero()[0]
    return positions[run_starts(values.owners[positions])]


def tidy(numbers: np.ndarray) -> np.ndarray:
    """Round away the error of binary arithmetic, so that 0.1 + 0.2 is shown as 0.3 and equals it."""
    inexact = (numbers != np.rint(numbers)).nonzero()[0]
    if len(inexact):
        scales = 10.0 ** np.minimum(np.maximum(_DIGITS - np.ceil(np.log10(np.abs(numbers[inexact]))), 0), 300)
        numbers[inexact] = np.rint(numbers[inexact] * scales) / scales
    return numbers


def matching(left: Measures, comparison: str, right: Measures, shared: bool) -> np.ndarray:
    """Which values on the left compare so with some value of the same owner on the right, or with any if `shared`."""
    compare = COMPARISONS[comparison]
    if not len(right.owners) or not len(left.owners):
        return np.zeros(len(left.owners), bool)
    if shared and len(right.owners) == 1:
        return compare(left.numbers, right.numbers[0])
    if shared:
        left, right = (Measures(np.zeros(len(side.owners), np.intp), side.numbers) for side in (left, right))
    if comparison == "=":
        _, codes = numbered(np.concatenate([left.numbers, right.numbers]) + 0)  # Adding 0 turns -0.0 into 0.0.
        size = len(left.owners)
        return among(pack(left.owners, codes[:size]), np.sort(pack(right.owners, codes[size:])))
    found = np.zeros(len(left.owners), bool)
    for function in {"<": ["max"], ">": ["min"], "!": ["min", "max"]}[comparison[0]]:
        bounds = reduce(function, right)
        at = np.minimum(bounds.owners.searchsorted(left.owners), len(bounds.owners) - 1)
        found |= (bounds.owners[at] == left.owners) & compare(left.numbers, bounds.numbers[at])
    return found


def combine(left: Measures, sign: str, right: Measures, shared: tuple[bool, bool], meter: Meter) -> Measures:
    """Every value on the left with every value of the same owner on the right. A shared side goes with every owner."""
    first, second = (right, left) if shared[0] else (left, right)
    wanted = np.zeros(len(first.owners), np.intp) if any(shared) else first.owners
    ones, others = Cells(second.owners).owned_by(wanted, meter)
    sides = first.numbers[ones], second.numbers[others]
    with np.errstate(all="ignore"):
        numbers = _ARITHMETIC[sign](*(sides[::-1] if shared[0] else sides))
    finite = np.isfinite(numbers)
    return without_repeats(Measures(first.owners[ones][finite], tidy(numbers[finite])))


def without_repeats(values: Measures) -> Measures:
    """Each owner's distinct values, in order."""
    if run_starts(values.owners).all():
        return values
    order = np.lexsort((values.numbers, values.owners))
    owners, numbers = values.owners[order], values.numbers[order]
    first = run_starts(owners) | run_starts(numbers)
    return Measures(owners[first], numbers[first])


def lowest(values: Measures, n: int) -> np.ndarray:
    """Which values are among the `n` lowest of their owner, or tie with the last of those."""
    owners, numbers = values
    if len(owners) <= n:
        return np.ones(len(owners), bool)
    if owners[0] == owners[-1]:
        return numbers <= (numbers.min() if n == 1 else np.partition(numbers, n - 1)[n - 1])
    ordered = numbers[np.lexsort((numbers, owners))]
    last = np.minimum(np.arange(len(owners)) - place_in_run(owners) + n, owners.searchsorted(owners, "right")) - 1
    return numbers <= ordered[last]
