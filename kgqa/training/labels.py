"""Labelled questions about the graph, from files and from lessons: their queries, and how many a ranker gets right."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from candidates.generation.random_queries import RandomQueries
from candidates.linking.spans import Words
from candidates.query.english import to_english
from candidates.query.json_form import from_json
from candidates.query.limits import BadQuery, Budget, OverBudget
from candidates.query.run import run
from candidates.query.tree import Query
from kg_embed.errors import KgqaError
from kg_embed.graph.typed import TypedGraph
from kg_embed.progress import Progress
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.lessons.query_search import BREADTHS, find_query
from kgqa.answering.lessons.stored import Lesson
from kgqa.answering.lessons.wanted import Wanted
from kgqa.datasets import FactQuestion
from kgqa.evaluation.reports import judge
from kgqa.ranker.parallel import in_parallel

LEAST_TO_TRAIN = 100  # With fewer, the held-out part is too small to show that training did no harm.
_ALL_ROWS, _BATCH = 100_000, 64
_SMALL = Budget(seconds=1.0, size=100_000)
_LONGEST_REHEARSED = 24  # Words.


@dataclass(frozen=True)
class Label:
    question: FactQuestion
    query: Query | None = None  # Once it is known.


def of_lessons(lessons: Sequence[Lesson], typed: TypedGraph) -> list[Label]:
    """The taught questions whose queries still fit the graph."""
    labels = []
    for lesson in lessons:
        with suppress(BadQuery, OverBudget):
            labels += (
                [_with_rows(lesson.text, from_json(lesson.query, typed), typed)] if lesson.kind == "question" else []
            )
    return labels


def rehearsals(typed: TypedGraph, count: int, seed: int) -> list[Label]:
    """Random queries of every form, worded by `to_english`. They stand for the questions that the labels leave out."""
    labels = {}
    with suppress(KgqaError):
        for query in RandomQueries(typed, seed).queries(count, depth=1):
            if len(Words(text := to_english(query, typed))) <= _LONGEST_REHEARSED:
                with suppress(OverBudget):
                    labels[text] = _with_rows(text, query, typed)
    return list(labels.values())


def with_queries(
    answerer: FactAnswerer, labels: Sequence[Label], progress: Progress, breadths: Sequence[int] = BREADTHS
) -> list[Label]:
    """Those for which a query is known, or can be found from their answers."""

    def searched(label: Label) -> Label:
        question = label.question
        if label.query or not question.answers:
            return label
        wanted = Wanted(answerer.index, question.answers, question.rows)
        return replace(label, query=find_query(answerer.reader, answerer.judge, question.text, wanted, None, breadths))

    found: list[Label] = []
    for start in range(0, len(labels), _BATCH):
        found += in_parallel(searched, labels[start : start + _BATCH])
        progress("Finding the labels' queries", len(found), len(labels))
    return [label for label in found if label.query]


def is_right(answerer: FactAnswerer, label: Label, surely: bool = False) -> bool:
    """Whether the whole result is the label's. A question that the graph cannot answer must not be `answered`."""
    question = label.question
    result = answerer.answer(question.text, _ALL_ROWS if len(question.rows or question.answers) > 100 else None)
    if question.rows is None and not question.answers:
        return result.status != "answered"
    if surely and result.status == "unsure":
        return False
    if question.rows is None and judge(answerer.index, question, result)[1] == 1:
        return True
    return result.rows is not None and Wanted(answerer.index, question.answers, question.rows).is_just(result.rows)


def share_right(answerer: FactAnswerer, labels: Sequence[Label]) -> float:
    return sum(in_parallel(lambda label: is_right(answerer, label), labels)) / max(1, len(labels))


def _with_rows(text: str, query: Query, typed: TypedGraph) -> Label:
    rows = tuple(map(tuple, run(query, typed, budget=_SMALL).rows))
    return Label(FactQuestion(text, tuple(dict.fromkeys(str(row[0]) for row in rows)), rows=rows), query)
