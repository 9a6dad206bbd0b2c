"""Beam search for the likeliest programs."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from candidates.proposing.actions import Op, Program
from candidates.proposing.grammar import MAX_ACTIONS, Grammar, State

WIDTH, MARGIN = 6, 7.0  # A program is dropped when it falls this far, in log-probability, behind the best.
_GRACE = 5.0  # One that goes on from a given start may fall this much further.


class Partial(NamedTuple):
    program: Program
    state: State
    log_probability: float
    parent: int  # Its row in the last call of the scorer.
    protected: bool = False


# (programs, actions) log-probabilities of what comes next. A forbidden action has minus infinity.
Scorer = Callable[[list[Partial]], np.ndarray]


def search(grammar: Grammar, score: Scorer, starts: Iterable[Program] = (), breadth: int = 1) -> list[Partial]:
    """Whole programs, the likeliest first. "None of these" is always among them.

    Each of `starts` is followed however unlikely it is, and then both ended at once and continued in the likeliest way,
    for as long as that has a chance. `breadth` widens the beam so many times.
    """
    starts, width, margin = list(starts), WIDTH * breadth, MARGIN + 3 * np.log(breadth)
    live, finished = [Partial((), State(), 0.0, 0, protected=True)], list[Partial]()
    while live and len(live[0].program) < MAX_ACTIONS:
        totals = score(live) + np.array([[partial.log_probability] for partial in live])
        floor = max([float(totals.max()), *(partial.log_probability for partial in finished)]) - margin
        best = np.argpartition(-totals, min(width, totals.size - 1), axis=None)[:width].tolist()
        chosen = {divmod(cell, totals.shape[1]): False for cell in best if totals.item(cell) > floor}
        for row, partial in enumerate(live):
            if partial.protected and (
                partial.log_probability > floor - _GRACE or not _goes_on(partial.program, starts)
            ):
                chosen |= {(row, action): True for action in _protected_actions(partial.program, starts, totals[row])}
        grown = [
            _grown(grammar, live, row, action, totals, kept)
            for (row, action), kept in chosen.items()
            if totals.item(row, action) > -np.inf
        ]
        finished += [partial for partial in grown if not partial.state.open]
        live = [partial for partial in grown if partial.state.open]
    return sorted(finished, key=lambda partial: -partial.log_probability)


def follow(grammar: Grammar, score: Scorer, programs: list[Program]) -> list[Partial]:
    """These whole programs, each with its log-probability."""
    live, finished = [Partial((), State(), 0.0, 0, protected=True)], list[Partial]()
    while live and programs:
        totals = score(live) + np.array([[partial.log_probability] for partial in live])
        steps = {(row, action) for row, each in enumerate(live) for action in _onward(each.program, programs)}
        grown = [_grown(grammar, live, row, action, totals, protected=True) for row, action in sorted(steps)]
        finished += [partial for partial in grown if not partial.state.open]
        live = [partial for partial in grown if partial.state.open]
    return finished


def _grown(
    grammar: Grammar, live: list[Partial], row: int, action: int, totals: np.ndarray, protected: bool
) -> Partial:
    program, state = (*live[row].program, action), grammar.advance(live[row].state, action)
    return Partial(program, state, totals.item(row, action), row, protected)


def _onward(program: Program, others: list[Program]) -> list[int]:
    """The next action of each of the others that begins with this program."""
    return [other[len(program)] for other in others if len(other) > len(program) and other[: len(program)] == program]


def _goes_on(program: Program, starts: list[Program]) -> bool:
    """Whether it has gone beyond one of the starts, and is not on its way along another."""
    is_on_its_way = any(start[: len(program)] == program for start in starts)
    return not is_on_its_way and any(program[: len(start)] == start for start in starts)


def _protected_actions(program: Program, starts: list[Program], totals: np.ndarray) -> list[int]:
    """The likeliest real program is protected too, so that there is always a best guess."""
    onward = _onward(program, starts)
    if not program:
        return [*onward, Op.NONE, Op.NONE + 1 + int(totals[Op.NONE + 1 :].argmax())]
    if program in starts:
        return [*onward, Op.END, int(totals.argmax())]
    return onward or [int(totals.argmax())]
