"""Labelled questions as the arrays that the parser learns from."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np

from candidates.linking.quantities import find_quantities
from candidates.linking.question import QuestionLinker
from candidates.linking.spans import Words
from candidates.proposing.actions import Program
from candidates.proposing.context import MAX_RELATIONS, Context, choose_context
from candidates.proposing.corruption import corrupt
from candidates.proposing.grammar import MAX_ACTIONS, Grammar
from candidates.proposing.meanings import Meaning, nodes_of
from candidates.proposing.outline import Outline
from candidates.proposing.writing import Inexpressible, write_program
from candidates.query import tree
from kg_embed.graph.steps import backward, forward
from kg_embed.graph.typed import TypedGraph
from kgqa.ranker.parser.inputs import StepArrays, program_arrays, question_arrays
from kgqa.ranker.tokens import Tokens

WRONG_PROGRAMS, _END_EXAMPLES = 4, 3


@dataclass(frozen=True)
class Labelled:
    """A question and what it means. With no meaning, the schema cannot express it."""

    text: str
    meaning: Meaning | None
    lacking: tuple[tuple[int, int], ...] = ()  # The characters that the schema has nothing for, where that is known.
    hidden: tuple[str, ...] = ()  # Relations that are kept out of view, as if the graph lacked them.


class ParseExample(NamedTuple):
    """Most pairs of items have no tie, so only those that have one are kept."""

    question: str
    ids: np.ndarray
    piece_words: np.ndarray
    spans: np.ndarray
    traits: np.ndarray
    tied_cells: np.ndarray
    ties: np.ndarray
    names: np.ndarray  # (schema items,) rows of the set's `names`
    words: int
    lacking: np.ndarray  # (words,) 1, 0, or -1 where it is not known
    program: Program
    steps: StepArrays
    wrong: list[Program]


@dataclass
class ParseSet:
    """The examples about one graph. Its kinds and then its relations each have a row in `names` and in `ends`."""

    names: list[str]
    ends: list[tuple[list[str], list[str]]]  # The names of some of a relation's heads, and of some of its tails.
    examples: list[ParseExample] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # By cause.


def parse_set(typed: TypedGraph, questions: Iterable[Labelled], tokens: Tokens, today: str, seed: int = 0) -> ParseSet:
    outline, linker, rng = Outline(typed), QuestionLinker(typed, tokens), random.Random(seed)
    kinds, relations = range(outline.kind_count), range(outline.relation_count)

    def some_names(nodes: np.ndarray) -> list[str]:
        picked = rng.sample(range(len(nodes)), min(len(nodes), _END_EXAMPLES))
        return [typed.graph.text(int(nodes[at]))[:80] for at in picked]

    ends = [(some_names(typed.sources(forward(r))), some_names(typed.sources(backward(r)))) for r in relations]
    found = ParseSet(outline.terms(), [([], [])] * len(kinds) + ends)
    for question in questions:
        try:
            context = labelled_context(outline, linker, question, today)
            found.examples.append(_example(context, question, tokens, rng))
        except Inexpressible as cause:
            found.left_out[str(cause)] += 1
    return found


def labelled_context(outline: Outline, linker: QuestionLinker, question: Labelled, today: str) -> Context:
    """Of a large schema, a part that holds what the answer needs."""
    words, typed, nodes = Words(question.text), outline.typed, list(nodes_of(question.meaning))
    relations = {typed.relation_number(node.relation) for node in nodes if isinstance(node, tree.Follow)}
    kinds = {typed.kind_number(node.kind) for node in nodes if isinstance(node, tree.All)}
    quantities = find_quantities(words, date.fromisoformat(today))
    wanted, wanted_kinds = ([number for number in numbers if number is not None] for numbers in (relations, kinds))
    relevance = _alike_in_words(outline, wanted) if outline.relation_count > MAX_RELATIONS else None
    context = choose_context(outline, words, linker.link(words), quantities, today, relevance, wanted, wanted_kinds)
    context.relations[:] = [r for r in context.relations if outline.relation_id(r) not in question.hidden]
    return context


def _alike_in_words(outline: Outline, wanted: list[int]) -> np.ndarray:
    """When a question is answered, the relations in view are those nearest in meaning. These stand in for them."""
    names = list(map(outline.relation_name, range(outline.relation_count)))
    stems = {stem for relation in wanted for stem in names[relation].stems | names[relation].hints}
    return np.array([min(1.0, 0.5 * len(name.stems & stems) + 0.2 * len(name.hints & stems)) for name in names])


def _example(context: Context, question: Labelled, tokens: Tokens, rng: random.Random) -> ParseExample:
    grammar, program = Grammar(context), write_program(question.meaning, context)
    if len(program) > MAX_ACTIONS or not grammar.read(program):
        raise Inexpressible("a program that the grammar forbids")
    arrays, words = question_arrays(context, tokens), len(context.word_items)
    lacking = np.full(words, -1 if question.meaning is None and not question.lacking else 0, np.int8)
    for span in filter(None, (context.words.within(*place) for place in question.lacking)):
        lacking[span.first : span.end] = 1
    cells = np.flatnonzero(arrays.ties)
    names = np.array([*context.kinds, *(context.outline.kind_count + r for r in context.relations)], np.int32)
    wrong = [] if question.meaning is None else corrupt(grammar, program, WRONG_PROGRAMS, rng)
    return ParseExample(
        question.text,
        *arrays[:4],
        cells.astype(np.uint16),
        arrays.ties.ravel()[cells],
        names,
        words,
        lacking,
        tuple(map(int, program)),
        program_arrays(grammar, program),
        [tuple(map(int, other)) for other in wrong],
    )
