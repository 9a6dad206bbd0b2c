import numpy as np
import pytest

from candidates.linking.question import QuestionLinker
from candidates.linking.spans import Words
from candidates.proposing import beam
from candidates.proposing.actions import pointer
from candidates.proposing.context import choose_context
from candidates.proposing.grammar import Grammar, State
from candidates.proposing.mending import mended
from candidates.proposing.outline import Outline
from candidates.proposing.writing import write_program
from candidates.query.run import run
from candidates.query.tree import Entity, Follow

FILMS = {"Dust": "western", "Gulch": "western", "Mesa": "western", "Pratfall": "comedy"}
FACTS = [
    *((film, "genre", genre) for film, genre in FILMS.items()),
    *((film, "actor", "Ida Moss") for film in ("Dust", "Pratfall")),
    *((film, "director", "Lev Orr") for film in ("Gulch", "Pratfall")),
]


@pytest.fixture(scope="module")
def grammar_of(indexed):
    typed = indexed(FACTS)

    def grammar(text, title=""):
        words = Words(text)
        links = QuestionLinker(typed, ()).link(words)
        return Grammar(choose_context(Outline(typed, title), words, links, [], "2024-06-15"))

    return grammar


def mended_rows(grammar, name, relation):
    programs = mended(grammar, write_program(Follow(Entity(name), relation, inverse=True), grammar.context))
    return [sorted(run(grammar.read(each).meaning, grammar.outline.typed).rows) for each in programs]


def test_a_name_that_was_left_out_becomes_a_constraint(grammar_of):
    assert mended_rows(grammar_of("Which westerns was Ida Moss in?"), "Ida Moss", "actor") == [[["Dust"]]]


def test_a_step_that_a_name_lacks_is_swapped_for_one_that_it_has(grammar_of):
    assert mended_rows(grammar_of("Lev Orr films"), "Lev Orr", "actor") == [[["Gulch"], ["Pratfall"]]]


def test_a_program_that_suits_the_graph_is_left_alone(grammar_of):
    assert mended_rows(grammar_of("Lev Orr films"), "Lev Orr", "director") == []


def test_followed_programs_get_the_sum_of_their_actions_scores(grammar_of):
    grammar = grammar_of("Which westerns was Ida Moss in?")
    first = write_program(Follow(Entity("Ida Moss"), "actor", inverse=True), grammar.context)
    programs, scores = [first, *mended(grammar, first)], -np.random.default_rng(0).random(grammar.size)
    followed = beam.follow(grammar, lambda live: np.tile(scores, (len(live), 1)), programs)
    assert {each.program: each.log_probability for each in followed} == pytest.approx(
        {program: scores[list(program)].sum() for program in programs}
    )


def test_the_graphs_own_title_is_no_name_that_it_lacks(grammar_of):
    text, place = "Which westerns are in the Cinedex Archive?", 5
    assert grammar_of(text).options(State())[pointer(1 + place)]
    titled = grammar_of(text, "cinedex_2024")
    assert titled.context.title_places == {place, place + 1}
    assert not titled.options(State())[pointer(1 + place)]
