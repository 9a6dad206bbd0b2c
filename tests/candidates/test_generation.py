import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from candidates.generation.english import English
from candidates.generation.generator import Generator
from candidates.generation.phrases import X, relation_phrases
from candidates.paths.walker import Walker
from kg_embed.graph.words import relation_words
from kgqa.api import EXAMPLE_GRAPH

ENGLISH = English({"direct", "directed", "director", "flow", "flowed", "publish", "published", "write", "writer"})


@pytest.mark.parametrize(
    ("relation", "forwards", "backwards"),
    [
        ("directed by", "<wh> directed <x>", "which <kinds> did <x> direct"),
        ("written by", "<wh> is the writer of <x>", "<x> wrote which <kinds>"),
        ("publisher", "<wh> published <x>", "<x> is the publisher of which <kinds>"),
        ("has capital", "<wh> is <x>'s capital", "<wh> is <x> the capital of"),
        ("capital of", "<wh> is <x> the capital of", "<wh> is the capital of <x>"),
        ("flows into", "what does <x> flow into", "<wh> flowed into <x>"),
        ("located in", "<wh> was <x> located in", "which <kinds> are located in <x>"),
    ],
)
def test_phrases_follow_the_form_of_the_name(relation, forwards, backwards):
    tails, heads = relation_phrases(relation, ENGLISH)
    assert forwards in tails.questions
    assert backwards in heads.questions


@settings(max_examples=200, derandomize=True)
@given(
    st.lists(
        st.sampled_from(
            ["has", "of", "by", "in", "s", "ed", "er", "directed", "flows", "flows by", "x", "é", ":", "{}"]
        ),
        max_size=4,
    )
)
def test_any_relation_name_gives_phrases_both_ways(words):
    for phrases in relation_phrases(relation_words(" ".join(words)), ENGLISH):
        assert phrases.questions and phrases.references
        assert all(pattern.count(X) == 1 for pattern in phrases.questions + phrases.references + phrases.filters)


def test_generated_questions_are_answerable_and_repeatable(indexed):
    walker = Walker(indexed(EXAMPLE_GRAPH))
    relations = [relation_phrases(relation_words(id), ENGLISH) for id in walker.graph.relations["id"].to_pylist()]

    def generate():
        return list(
            Generator(walker, lambda step: relations[step >> 1][step & 1], lambda _: ["thing"], 0).questions(300)
        )

    questions = generate()
    assert questions == generate()
    assert {len(question.path) for question in questions} == {1, 2, 3}
    assert {len(question.mentions) for question in questions} == {1, 2}
    for question in questions:
        assert question.text[slice(*question.mentions[0])] == walker.graph.name(question.topic)
        assert len(walker.walk(question.topic, question.path))
        assert question.wrong_paths and question.path not in question.wrong_paths
