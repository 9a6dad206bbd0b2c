from dataclasses import replace

import pytest

from kgqa.answering.merging import merge
from kgqa.results import Answer, Result, Source


def graph(status, score=None):
    answers = [Answer("fact", "oslo", "Oslo", score, True)] if score else []
    return Result("Where?", status, None if status == "answered" else "Why.", answers, rows=[["Oslo"]] if score else [])


def documents(status, score, text="She is in Oslo."):
    answer = Answer("sentence", "0.0", text, score, True, source=Source("a.txt", "Ann", None, 0, 17, []))
    return Result("Where?", status, None if status == "answered" else "Unclear.", [answer])


def shown(result):
    return result.status, result.rows, [(answer.kind, answer.score, answer.selected) for answer in result.answers]


def test_no_sentence_that_agrees_displaces_the_graphs_answer():
    assert shown(merge(graph("answered", 0.7), documents("answered", 0.99))) == (
        "answered", [["Oslo"]], [("fact", 0.7, True), ("sentence", 0.99, False)]
    )  # fmt: skip


@pytest.mark.parametrize("status", ["unsure", "no_answer", "no_entity", "unsupported"])
def test_a_clear_sentence_answers_what_the_graph_cannot(status):
    assert shown(merge(graph(status), documents("answered", 0.8))) == ("answered", None, [("sentence", 0.8, True)])


@pytest.mark.parametrize(("score", "first"), [(0.8, "fact"), (0.95, "sentence")])
def test_answers_that_differ_are_unsure_and_the_likelier_leads(score, first):
    result = merge(graph("answered", 0.9), documents("answered", score, "She is in Bergen."))
    assert (result.status, result.answers[0].kind) == ("unsure", first)
    assert result.reason == "The graph and the documents give different answers."


def test_no_sentence_contradicts_a_list_that_was_cut():
    first_of_many = replace(graph("answered", 0.9), cut=True)
    assert merge(first_of_many, documents("answered", 0.95, "She is in Bergen."), top=1).status == "answered"


def test_no_sentence_contradicts_a_count():
    counted = replace(graph("answered"), answers=[Answer("count", "3", "3", 0.9, True)])
    assert merge(counted, documents("answered", 0.95)).status == "answered"


@pytest.mark.parametrize(
    ("status", "merged"), [("no_answer", "no_answer"), ("no_entity", "unsure"), ("unsupported", "unsure")]
)
def test_a_doubtful_sentence_leads_only_where_the_graph_did_not_understand(status, merged):
    result = merge(graph(status), documents("unsure", 0.7))
    assert (result.status, result.answers[0].selected) == (merged, merged == "unsure")


def test_of_two_guesses_the_likelier_leads():
    sentence = documents("unsure", 0.6)
    assert shown(merge(graph("unsure", 0.7), sentence))[1:] == (
        [["Oslo"]],
        [("fact", 0.7, True), ("sentence", 0.6, False)],
    )
    result = merge(graph("unsure", 0.5), sentence)
    assert shown(result) == ("unsure", None, [("sentence", 0.6, True), ("fact", 0.5, False)])
    assert result.reason == "Unclear. Why."


def test_top_cuts_the_one_list():
    assert len(merge(graph("answered", 0.9), documents("answered", 0.8), top=1).answers) == 1
