"""Programs that are nearly right, from which the parser's checker learns what a wrong one looks like."""

import random
from collections.abc import Callable

import numpy as np

from candidates.proposing import actions
from candidates.proposing.actions import OPS, Op, Program, pointed
from candidates.proposing.grammar import Fit, Grammar, State

_TRIES = 6  # For each program that is wanted.
_ALIKE_OPS = (
    tuple(actions.COMPARISONS),
    (*actions.AGGREGATES, Op.COUNT),
    (Op.AND, Op.OR, Op.EXCEPT),
    (Op.HIGHEST, Op.LOWEST),
    (Op.ASCENDING, Op.DESCENDING),
    (Op.HAS, Op.LACKS),
    (Op.TRUE, Op.FALSE),
    (Op.END, Op.EXISTS),
)


def corrupt(grammar: Grammar, program: Program, count: int, rng: random.Random) -> list[Program]:
    """Up to `count` allowed programs that mean something else: with a part left out, swapped or added."""
    states = [State()]
    for action in program:
        states.append(grammar.advance(states[-1], action))
    right = states.pop().meaning
    corrupter = _Corrupter(grammar, program, states, rng)
    ways: list[Callable[[], Program]] = [corrupter.leave_out, corrupter.swap, corrupter.add]
    found: dict[Program, None] = {}
    for way in rng.choices(ways, (5, 4, 1.5), k=count * _TRIES):
        wrong = way()
        if wrong not in found and (state := grammar.read(wrong)) and state.meaning not in (right, None):
            found[wrong] = None
            if len(found) == count:
                break
    return list(found)


class _Corrupter:
    """`states[i]` is the state before the program's action `i`."""

    def __init__(self, grammar: Grammar, program: Program, states: list[State], rng: random.Random) -> None:
        self.grammar, self.program, self.states, self.rng = grammar, program, states, rng

    def leave_out(self) -> Program:
        """A hop, a clause or a column. What is cut from the start is replaced by a kind."""
        depths = [len(state.open) for state in self.states]
        start = self.rng.randrange(len(self.program))
        ends = [end for end in range(start + 1, len(depths)) if depths[end] == depths[start]][:3]
        end = self.rng.choice(ends) if ends else start + 1
        instead = () if start else (self._choose(self.states[0], self.grammar.context.kind_items),)
        return self.program[:start] + instead + self.program[end:]

    def swap(self) -> Program:
        at, context = self.rng.randrange(len(self.program)), self.grammar.context
        action = self.program[at]
        if action < OPS:
            other = self.rng.choice(next((group for group in _ALIKE_OPS if action in group), (action,)))
        else:
            groups = (context.link_items, context.quantity_items, context.kind_items, context.relation_items)
            other = self._choose(self.states[at], next((g for g in groups if pointed(action)[0] in g), groups[0]))
        return (*self.program[:at], other, *self.program[at + 1 :])

    def add(self) -> Program:
        at = self.rng.choice((len(self.program) - 1, self.rng.randrange(len(self.program))))
        added = self._choose(self.states[at], self.grammar.context.relation_items)
        return (*self.program[:at], Op.COUNT if self.rng.random() < 0.2 else added, *self.program[at:])

    def _choose(self, state: State, items: range) -> int:
        first = actions.pointer(items.start)
        fits = self.grammar.options(state)[first : actions.pointer(items.stop)]
        weights = np.where(fits == Fit.UNLIKELY, 0.1, fits)
        return first + self.rng.choices(range(len(fits)), weights.tolist())[0] if fits.any() else Op.NONE
