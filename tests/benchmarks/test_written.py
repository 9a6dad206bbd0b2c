"""The ways in which a written domain is varied for training."""

import random

import pytest
from written.disguises import with_false_friends
from written.domains import read_domain
from written.graphs import Rendering
from written.nesting import nested

from candidates.query.run import run

MILLS = """table mill
name; opening_year; manager -> person
Oak Mill; 1890; Ana Roth
Elm Mill; 1950; Ben Lind

table person
name; city
Ana Roth; Leeds
Ben Lind; York

questions
Who runs Elm Mill? => "Elm Mill".manager
Which mill is the oldest? => mill.bottom(opening_year)
"""


@pytest.fixture
def domain(tmp_path):
    (tmp_path / "mills.txt").write_text(MILLS)
    return read_domain(tmp_path / "mills.txt")


def answers(rendering):
    return {question.text: run(question.meaning, rendering.typed).rows for question in rendering.questions()}


def test_a_nested_question_is_about_the_inner_ones_answer(domain):
    rendering = Rendering(nested(domain, 5, random.Random(0)), "tables", seed=0)
    assert answers(rendering) == {"Who runs the mill that is the oldest?": [["Ana Roth"]]}


def test_terse_names_change_no_answer(domain):
    plain, terse = (Rendering(domain, "tables", seed=0, terse=share) for share in (0, 1))
    assert answers(plain) == answers(terse)
    assert "opening year" in set(plain.typed.relation_words.all()) - set(terse.typed.relation_words.all())


def test_false_friends_are_named_after_the_questions_words(domain):
    crowded = with_false_friends(domain, random.Random(0))
    assert "Oldest" in [key for table in crowded.tables.values() for key in table.keys]
    assert answers(Rendering(crowded, "tables", seed=0))["Who runs Elm Mill?"] == [["Ben Lind"]]
