"""What keeps a result from being `answered`. Programs are given, so that these hold for any weights."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from candidates.proposing.actions import Op, pointer
from candidates.proposing.grammar import Grammar
from kgqa import KnowledgeBase
from kgqa.answering.judge import result_groups
from kgqa.answering.readings import Reading, Trial
from kgqa.ranker.parser.runtime import Parse, Parses

CUSTOMERS = """id,name,city,monthly_fee
1,Ana Roth,Leeds,$12
2,Ana Roth,York,$15
3,Ben Lind,Leeds,$18
4,Cara Shah,Hull,$21
"""
ORDERS = """id,customer_id,amount,date
101,1,40,03/04/2020
102,2,25,01/05/2020
103,3,70,07/02/2020
104,3,15,11/01/2021
"""


@pytest.fixture(scope="module")
def answerer(tmp_path_factory):
    tables = tmp_path_factory.mktemp("tables")
    (tables / "customers.csv").write_text(CUSTOMERS)
    (tables / "orders.csv").write_text(ORDERS)
    return KnowledgeBase.build(tables, tmp_path_factory.mktemp("doubts") / "kb").answerer


def action(context, part):
    """An operation, or a pointer to the link, quantity, kind, relation or word that is so called."""
    if isinstance(part, Op):
        return part
    texts = [*map(context.words.wording, context.spans), *(name.text.rpartition(": ")[2] for name in context.names)]
    return pointer(max(at for at, text in enumerate(texts) if text == part))


@pytest.fixture
def ask(answerer, monkeypatch):
    """Answers as if the parser wrote these programs, its checker saw no fault, and the judge was sure of the first."""

    def ask(question, *programs):
        def parse(context, *_, **__):
            found, zeros = [], np.zeros(len(context.words))
            for parts in programs:
                program = tuple(action(context, part) for part in parts)
                meaning = Grammar(context).read(program).meaning
                found.append(Parse(program, meaning, -len(found), zeros + 9, np.ones(len(program)), 0, False, False))
            return Parses(found, -12.0, zeros - 9)

        monkeypatch.setattr(answerer.reader.parser, "parse", parse)
        monkeypatch.setattr(answerer.judge, "scores", lambda signs: -20.0 * np.arange(len(signs)))
        return answerer.answer(question)

    return ask


@pytest.mark.parametrize(
    ("question", "unused"),
    [
        ("Which city does Ben Lind live in?", []),
        ("Which city does Ben Lind not live in?", ["not"]),
        ("Which city doesn't Ben Lind live in?", ["doesn't"]),
        ("Which city doesnt Ben Lind live in?", ["doesnt"]),
        ("Which city cannot Ben Lind live in?", ["cannot"]),
        ("Which city did Ben Lind live in in 1999?", ["1999"]),
        ("Which city does Ben Lind live in, happily or not?", []),
        ("Which city is on the T-shirt of Ben Lind?", []),
    ],
)
def test_a_negation_or_number_that_is_ignored_is_unused(ask, question, unused):
    result = ask(question, ["Ben Lind", "city", Op.END])
    assert (result.status, result.unused) == ("unsure" if unused else "answered", unused)


@pytest.mark.parametrize(
    ("question", "program", "unused"),
    [
        ("What is Ben Lind's monthly fee?", ["Ben Lind", "monthly fee", Op.END], []),
        ("What is Ben Lind's weekly fee?", ["Ben Lind", "monthly fee", Op.END], ["weekly"]),
        ("Show only Ben Lind's city", ["Ben Lind", "city", Op.END], []),
        ("Which city has only Ben Lind?", ["Ben Lind", "city", Op.END], ["only"]),
        ("The city of Ben Lind or better", ["Ben Lind", "city", Op.END], ["better"]),
        ("Ben Lind, if over 14 dollars?", ["Ben Lind", Op.WHERE, "monthly fee", Op.ABOVE, "14", Op.END], []),
        ("Ben Lind, if over €14?", ["Ben Lind", Op.WHERE, "monthly fee", Op.ABOVE, "14", Op.END], ["14"]),
        ("Ben Lind, if over $14?", ["Ben Lind", Op.WHERE, "monthly fee", Op.ABOVE, "14", Op.END], []),
        ("Ben Lind, if over 14 euros?", ["Ben Lind", Op.WHERE, "monthly fee", Op.ABOVE, "14", Op.END], ["euros"]),
    ],
)
def test_a_word_that_would_change_the_answer_is_unused(ask, question, program, unused):
    result = ask(question, program)
    assert (result.status, result.unused) == ("unsure" if unused else "answered", unused)


def test_a_question_of_function_words_is_not_answered(ask):
    assert ask("Which are they?", ["order", Op.END]).status == "unsure"
    assert ask("Which are the orders?", ["order", Op.END]).status == "answered"


def test_a_question_for_a_date_is_not_answered_with_a_person(ask):
    program = ["order", Op.HIGHEST, "amount", Op.END, "customer", Op.END]
    assert ask("Who made the largest of the orders?", program).status == "answered"
    assert "asks for a date" in ask("When was the largest of the orders?", program).reason


def test_a_comparison_accounts_only_for_the_negation_that_turns_it_round(ask):
    program = ["order", Op.WHERE, "amount", Op.AT_MOST, "30", Op.END]
    assert ask("Which orders have an amount of no more than 30?", program).status == "answered"
    assert ask("Which orders of at most 30 were not paid?", program).unused == ["not"]


def test_a_text_is_taken_from_its_own_place_in_the_question(ask):
    program = ["order", Op.WHERE, "customer", "city", Op.CONTAINS, "no", Op.END]
    assert ask('Which orders are not from a city with "no" in it?', program).unused == ["not"]


def test_the_refusal_of_the_likeliest_reading_is_passed_on(ask):
    by_date, by_amount = (["order", Op.HIGHEST, measure, Op.END, Op.END] for measure in ("date", "amount"))
    for programs in ([by_date], [by_date, by_amount]):
        result = ask("Which is the latest of the orders?", *programs)
        assert result.status == "unsure" and "whether the day or the month comes first" in result.reason
    assert ask("Which is the largest of the orders?", by_amount, by_date).status == "answered"


def test_namesakes_are_neither_merged_nor_picked_in_silence(ask):
    merged = ask("Where does Ana Roth live?", ["Ana Roth", "city", Op.END])
    assert sorted(merged.rows) == [["Leeds"], ["York"]] and "taken together" in merged.reason
    picked = ask("Tell me about Ana Roth", [Op.ABOUT, "Ana Roth"])
    assert picked.status == "unsure" and "customers/1" in picked.reason and "customers/2" in picked.reason
    alone = ask("Tell me about Ben Lind", [Op.ABOUT, "Ben Lind"])
    assert (alone.status, alone.reason) == ("answered", None)


def test_a_name_that_the_graph_has_is_not_said_to_be_missing(ask):
    assert ask("Tell me about Dev Moss", [Op.ABOUT, "Dev"]).status == "no_entity"
    assert ask("Tell me about Ben Lind", [Op.ABOUT, "Ben"]).status == "unsure"


def test_readings_do_not_agree_by_counting_nothing_or_saying_no():
    blank = Reading(SimpleNamespace(meaning=None), [], None, (), None, 0.0, Trial())
    cells = [0, 0, False, False, None, None, True, 1, True, 1.0]
    found = [replace(blank, trial=Trial(1, frozenset([(cell,)]))) for cell in cells]
    assert result_groups(found) == [0, 1, 2, 3, 4, 5, 6, 7, 6, 7]
