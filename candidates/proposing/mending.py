"""Neighbours of the parser's best program that suit the graph better.

The parser writes from left to right, and cannot go back for a name that it passed over or a step that turned out wrong.
These programs only join the shortlist. The parser scores them, and the judge decides.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice

from candidates.linking.question import Link
from candidates.linking.variations import Variation
from candidates.proposing.actions import OPS, Op, Program, pointed, pointed_items, pointer
from candidates.proposing.grammar import Fit, Grammar, State
from candidates.proposing.pointers import Inexpressible, Pointers
from candidates.proposing.writing import write_program
from candidates.query import tree
from kg_embed.graph.steps import relation_of
from kg_embed.graph.words import STOP_WORDS

_MOST_OF_A_KIND, _STEPS_OF_A_NAME = 4, 2


def mended(grammar: Grammar, program: Program) -> list[Program]:
    """Each is written as training would write it, which is the form that the parser knows."""
    mender = _Mender(grammar, program)
    found = []
    for way in (mender.with_another_step, mender.with_an_unused_name):
        for state in islice(filter(None, map(grammar.read, way())), _MOST_OF_A_KIND):
            with suppress(Inexpressible):
                found.append(write_program(state.meaning, grammar.context))
    return [other for other in dict.fromkeys(found) if grammar.read(other)]


class _Mender:
    """`states[i]` is the state before the program's action `i`."""

    def __init__(self, grammar: Grammar, program: Program) -> None:
        self.grammar, self.program, self.context, self.outline = grammar, program, grammar.context, grammar.outline
        self.states = list(accumulate(program[:-1], grammar.advance, initial=State()))

    def with_another_step(self) -> Iterator[Program]:
        """Where a named thing lacks the step that is taken from it: one that it or a namesake has instead.

        Whatever the question says of the step's name, the other step's name must have too. Or a missing fact would be
        replaced by a neighbouring one.
        """
        for at, state in enumerate(self.states):
            link, action = state.open[-1].link, self.program[at]
            if link is None or not self._is_step(action) or self.grammar.options(state)[action] == Fit.PRESENT:
                continue
            span, reached = self.context.links[link].span, self.grammar.advance(state, action).open[-1].sort
            for other in (other for other in self.context.links if other.span == span):
                for start in self._starts(other, reached.bits):
                    if self._stems(action) & self.context.stems <= self._stems(start[-1]):
                        yield (*self.program[: at - 1], *start, *self.program[at + 1 :])

    def with_an_unused_name(self) -> Iterator[Program]:
        """A name that the program leaves out, as a constraint on one of the sets that it passes through."""
        items = pointed_items(self.program)
        used = [self.context.spans[item] for item in items if item < self.context.kind_items.start]
        sets = [(at, state.open[-1]) for at, state in enumerate(self.states) if state.open[-1].link is None]
        for link in self.context.links:
            if self._stands_out(link) and not any(map(link.span.overlaps, used)):
                for at, operand in sets:
                    if isinstance(operand.node, tree.Follow | tree.All) and not operand.sort.value:
                        for start in self._starts(link, operand.sort.bits):
                            yield (*self.program[:at], Op.AND, *start, Op.END, *self.program[at:])

    def _stands_out(self, link: Link) -> bool:
        """Whether it is a capitalised name, or the whole name of something that several facts point at."""
        words = self.context.words
        if STOP_WORDS.issuperset(words.keys[link.span.first : link.span.end]):
            return False
        is_a_category = link.is_whole and link.variation <= Variation.DERIVED and link.facts > 2 * len(link.steps)
        return is_a_category or words.is_capitalised(link.span.first)

    def _starts(self, link: Link, kinds: int) -> list[Program]:
        """The link with each of its commonest steps that lead to one of these kinds."""
        context, graph, node = self.context, self.outline.typed.graph, link.nodes[0]
        fitting = [s for s in link.steps if relation_of(s) in context.relations and self.outline.target(s).bits & kinds]
        fitting.sort(key=lambda step: (-len(graph.follow(node, step)), step))
        name = pointer(context.link_items[context.links.index(link)])
        return [(name, Pointers(context).step_pointer(step)) for step in fitting[:_STEPS_OF_A_NAME]]

    def _stems(self, step: int) -> frozenset[str]:
        return self.context.names[pointed(step)[0] - self.context.kind_items.start].stems

    def _is_step(self, action: int) -> bool:
        return action >= OPS and pointed(action)[0] in self.context.relation_items
