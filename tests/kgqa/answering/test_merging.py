from dataclasses import replace

from kgqa.answering.merging import merge
from kgqa.results import Answer, Result, Source


def graph(status, score=None):
    answers = [Answer("fact", "oslo", "Oslo", score, True)] if score else []
    return Result("Where?", status, None if status == "answered" else "Why.", answers, rows=[["Oslo"]] if score else [])


def documents(status, score, text="She lives in Bergen.", title="Ann"):
    answer = Answer("sentence", "0.0", text, score, True, source=Source("a.txt", title, None, 0, len(text), []))
    return Result("Where?", status, None if status == "answered" else "Unclear.", [answer])


def shown(result):
    return result.status, result.rows, [(answer.kind, answer.score, answer.selected) for answer in result.answers]


def test_the_surer_side_leads():
    assert shown(merge(graph("answered", 0.9), documents("answered", 0.8))) == (
        "answered", [["Oslo"]], [("fact", 0.9, True), ("sentence", 0.8, False)]
    )  # fmt: skip
    assert shown(merge(graph("answered", 0.7), documents("answered", 0.8))) == (
        "answered", None, [("sentence", 0.8, True), ("fact", 0.7, False)]
    )  # fmt: skip


def test_a_sentence_that_agrees_leaves_the_rows_in_place():
    agreeing = merge(graph("answered", 0.7), documents("answered", 0.9, "She lives in Oslo."))
    assert shown(agreeing) == ("answered", [["Oslo"]], [("fact", 0.9, True), ("sentence", 0.9, False)])
    about = documents("answered", 0.9, "It is the capital.", "Oslo")
    assert merge(graph("answered", 0.7), about).rows == [["Oslo"]]
    assert merge(replace(graph("answered", 0.7), unused=["size"]), about).rows is None


def test_what_neither_answers_is_not_answered():
    assert merge(graph("unsure", 0.5), documents("unsure", 0.6)).status == "unsure"
    assert merge(graph("no_entity"), documents("unsure", 0.1)).reason == "Unclear. Why."
    assert shown(merge(graph("no_answer"), documents("unsure", 0.1))) == ("no_answer", [], [("sentence", 0.1, False)])


def test_top_cuts_the_one_list():
    assert len(merge(graph("answered", 0.9), documents("answered", 0.8), top=1).answers) == 1
