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

    def grammar(text):
        words = Words(text)
        links = QuestionLinker(typed, ()).link(words)
        return Grammar(choose_context(Outline(typed), words, links, [], "2024-06-15"))

    return grammar


def mended_rows(grammar, name, relation):
    programs = mended(grammar, write_program(Follow(Entity(name), relation, inverse=True), grammar.context))
    return [sorted(run(grammar.read(each).meaning, grammar.outline.typed).rows) for each in programs]


def test_a_name_that_was_left_out_becomes_a_constraint(grammar_of):
    assert mended_rows(grammar_of("Which westerns was Ida Moss in?"), "Ida Moss", "actor") == [[["Dust"]]]


def test_a_step_that_a_name_lacks_is_swapped_for_one_that_it_has(grammar_of):
    assert mended_rows(grammar_of("Lev Orr films"), "Lev Orr", "actor") == [[["Gulch"], ["Pratfall"]]]


def test_a_step_that_the_question_says_is_never_swapped(grammar_of):
    assert mended_rows(grammar_of("Films with Lev Orr as an actor"), "Lev Orr", "actor") == []


def test_a_subclass_that_only_adds_unsaid_words_to_its_parent_is_not_offered(indexed):
    typed = indexed([
        *((kind, "subclass of", "boat") for kind in ("sailing boat", "ferry")),
        *(("Gull", "instance of", "sailing boat"), ("Tern", "instance of", "ferry"), ("Tern", "tows", "Gull")),
    ])  # fmt: skip

    def kinds_offered(text):
        context = choose_context(Outline(typed), Words(text), [], [], "2024-06-15")
        options = Grammar(context).options(State())
        return {
            name.text for item, name in zip(context.kind_items, context.names, strict=False) if options[pointer(item)]
        }

    assert kinds_offered("List the vessels") >= {"boat", "ferry"}
    assert kinds_offered("Which boats sail?") - kinds_offered("List the vessels") == {"sailing boat"}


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


def test_an_alias_that_some_namesakes_have_means_only_those(indexed, tmp_path):
    (tmp_path / "places.ttl").write_text("""@prefix : <http://example.org/> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        :a a :Place; rdfs:label "Austria"; skos:altLabel "Vienna"; :code 1 .
        :b a :Place; rdfs:label "Austria"; skos:altLabel "Vienna"; :code 2 .
        :c a :Place; rdfs:label "Austria"; skos:altLabel "Graz"; :code 3 .""")
    typed, words = indexed(tmp_path / "places.ttl"), Words("Vienna")
    context = choose_context(Outline(typed), words, QuestionLinker(typed, ()).link(words), [], "2024-06-15")
    places = context.named([len(link.nodes) for link in context.links].index(2))
    assert sorted(run(Follow(places, "http://example.org/code"), typed).rows) == [[1], [2]]
