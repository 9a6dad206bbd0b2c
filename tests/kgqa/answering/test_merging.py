from dataclasses import replace

import pytest

from kgqa.answering.merging import merge
from kgqa.results import Answer, Result, Source


def graph(status, score=None):
    answers = [Answer("fact", "oslo", "Oslo", score, True)] if score else []
    return Result("Where?", status, None if status == "answered" else "Why.", answers, rows=[["Oslo"]] if score else [])


def documents(status, score):
    answer = Answer("sentence", "0.0", "She is in Bergen.", score, True, source=Source("a.txt", "Ann", None, 0, 17, []))
    return Result("Where?", status, None if status == "answered" else "Unclear.", [answer])


def shown(result):
    return result.status, result.rows, [(answer.kind, answer.score, answer.selected) for answer in result.answers]


def test_no_sentence_displaces_the_graphs_answer():
    assert shown(merge(graph("answered", 0.7), documents("answered", 0.99))) == (
        "answered", [["Oslo"]], [("fact", 0.7, True), ("sentence", 0.99, False)]
    )  # fmt: skip


@pytest.mark.parametrize("status", ["unsure", "no_answer", "no_entity", "unsupported"])
def test_a_clear_sentence_answers_what_the_graph_cannot(status):
    assert shown(merge(graph(status), documents("answered", 0.8))) == ("answered", None, [("sentence", 0.8, True)])


@pytest.mark.parametrize("status", ["no_answer", "no_entity", "unsupported"])
def test_a_doubtful_sentence_leaves_the_graphs_status(status):
    assert shown(merge(graph(status), documents("unsure", 0.7))) == (status, [], [("sentence", 0.7, False)])


def test_of_two_guesses_the_likelier_leads_only_if_the_graph_left_words_unused():
    guess, sentence = graph("unsure", 0.5), documents("unsure", 0.6)
    assert shown(merge(guess, sentence)) == ("unsure", [["Oslo"]], [("fact", 0.5, True), ("sentence", 0.6, False)])
    result = merge(replace(guess, unused=["size"]), sentence)
    assert shown(result) == ("unsure", None, [("sentence", 0.6, True), ("fact", 0.5, False)])
    assert result.reason == "Unclear. Why."


def test_a_leading_prediction_stays_first():
    predicted = replace(graph("unsure"), answers=[Answer("fact", "oslo", "Oslo", 0.2, False, predicted=True)])
    assert merge(predicted, documents("unsure", 0.6)).answers[0].predicted


def test_top_cuts_the_one_list():
    assert len(merge(graph("answered", 0.9), documents("answered", 0.8), top=1).answers) == 1
