"""Measuring a ranker on labelled files, through the same inference that answers questions."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from candidates.paths.search import SHORTLIST
from kg_embed.reading import find_node
from kgqa import datasets as files
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.index import Index
from kgqa.answering.sentences import SentenceRanker
from kgqa.answering.service import Service
from kgqa.datasets import FactQuestion, RelationPool, SentenceQuestion
from kgqa.evaluation import metrics
from kgqa.evaluation.rows import row_set
from kgqa.ranker.path_scorer import FactScorer
from kgqa.ranker.runtime import in_parallel
from kgqa.results import Result
from kgqa.training.data import pool_set
from kgqa.training.examples import FactExample

_ALL_ROWS = 100_000


class _Report:
    def to_dict(self) -> dict[str, float]:
        return {key.replace("_at_", "@"): value for key, value in asdict(self).items()}  # type: ignore[call-overload]


@dataclass(frozen=True)
class FactReport(_Report):
    n: int
    hits_at_1: float
    f1: float
    calibration_error: float  # Of each question's first answer.
    answered: float  # The share with that status.


@dataclass(frozen=True)
class SentenceReport(_Report):
    """A question with no correct candidate counts as 0, as in trec_eval. The `answerable` figures leave those out."""

    n: int
    map: float
    mrr: float
    p_at_1: float
    answerable_n: int
    answerable_map: float
    answerable_mrr: float
    answerable_p_at_1: float
    calibration_error: float  # Over all pairs.


@dataclass(frozen=True)
class RowsReport(_Report):
    """A question whose rows are null has no answer in the graph, and is exact unless it is `answered`."""

    n: int
    exact: float
    f1: float  # Over the sets of cells.
    answered: float
    exact_when_answered: float


def judge(index: Index, question: FactQuestion, result: Result) -> tuple[bool, float]:
    """Whether the first answer is right, and the F1 of the selected ones. Gold answers are ids or names."""
    nodes = [find_node(index.graph, answer) for answer in question.answers]
    gold = {
        answer if node is None else index.graph.id(node) for answer, node in zip(question.answers, nodes, strict=True)
    }
    given = [answer.id if answer.id in gold or answer.text not in gold else answer.text for answer in result.answers]
    selected = {key for key, answer in zip(given, result.answers, strict=True) if answer.selected}
    return bool(given) and given[0] in gold, metrics.f1(selected, gold)


def evaluate_facts(answerer: FactAnswerer, questions: list[FactQuestion]) -> FactReport:
    def outcome(question: FactQuestion) -> tuple[bool, float, float, bool]:
        result = answerer.answer(question.text, top=_ALL_ROWS if len(question.answers) > 100 else None)
        confidence = result.answers[0].score if result.answers else 0.0
        return *judge(answerer.index, question, result), confidence, result.status == "answered"

    return _fact_report(in_parallel(outcome, questions))


def evaluate_rows(answerer: FactAnswerer, questions: list[FactQuestion]) -> RowsReport:
    def outcome(question: FactQuestion) -> tuple[bool, float, bool]:
        result = answerer.answer(question.text, top=_ALL_ROWS if len(question.rows or ()) > 100 else None)
        is_answered = result.status == "answered"
        if question.rows is None:
            return not is_answered, not is_answered, is_answered
        given, gold = row_set(result.rows or ()), row_set(question.rows)
        cells = [{cell for row in rows for cell in row} for rows in (given, gold)]
        return given == gold, metrics.f1(*cells) if any(cells) else 1.0, is_answered

    exact, f1, answered = np.array(in_parallel(outcome, questions), float).T
    when_answered = exact @ answered / max(1, answered.sum())
    return RowsReport(len(questions), *map(float, (exact.mean(), f1.mean(), answered.mean(), when_answered)))


def evaluate_pools(scorer: FactScorer, pools: list[RelationPool]) -> FactReport:
    """Relation detection: the topic is masked and unknown, and the pool stands for its paths."""
    data = pool_set(pools)
    blank = np.zeros((len(data.steps), 3, scorer.knowledge_width), np.float16)
    steps, no_topic = scorer.encode_steps(data.steps, blank), (blank[0, :1], np.zeros(1, np.float32))

    def outcome(example: FactExample) -> tuple[bool, float, float, bool]:
        fits = scorer.fits(example.question, example.paths, steps)
        order = sorted(range(len(fits)), key=lambda at: (-fits[at], -at))  # The gold paths come first, and lose ties.
        order = order[:SHORTLIST] if scorer.config.preset.shortlists_paths else order
        pairs = [(example.question, 0, example.paths[at], fits[at]) for at in order]
        logits = np.array([pair.logit for pair in scorer.score(pairs, steps, blank, no_topic)])
        right = max(zip(logits, order, strict=True))[1] < example.gold
        confidence = np.exp(logits.max() - np.logaddexp.reduce([*logits, 0]))
        return right, right, confidence, confidence >= 0.5

    return _fact_report(in_parallel(outcome, data.examples))


def evaluate_sentences(ranker: SentenceRanker, questions: list[SentenceQuestion]) -> SentenceReport:
    scored = in_parallel(lambda q: ranker.score(q.text, q.answers, q.features), questions)
    logits, labels = [np.array([pair.logit for pair in row]) for row in scored], [np.array(q.labels) for q in questions]
    kept = [at for at, row in enumerate(labels) if row.any()]
    everything = metrics.ranking_metrics(logits, labels)
    answerable = metrics.ranking_metrics([logits[at] for at in kept], [labels[at] for at in kept])
    error = metrics.calibration_error(1 / (1 + np.exp(-np.concatenate(logits))), np.concatenate(labels))
    return SentenceReport(
        **asdict(everything), **{f"answerable_{k}": v for k, v in asdict(answerable).items()}, calibration_error=error
    )


def _fact_report(outcomes: list[tuple[bool, float, float, bool]]) -> FactReport:
    right, f1, confidence, answered = np.array(outcomes, float).T
    error = metrics.calibration_error(confidence, right)
    return FactReport(len(outcomes), float(right.mean()), float(f1.mean()), error, float(answered.mean()))


def evaluate(
    ranker: Service, facts: Path | None, relations: Path | None, sentences: Path | None, encoding: str | None = None
) -> FactReport | RowsReport | SentenceReport:
    """A file of fact questions, of relation pools, or of labelled sentences."""
    if facts and relations:
        return evaluate_pools(FactScorer(ranker.stored), files.read_relation_pools(facts, relations))
    if facts:
        questions = files.read_fact_questions(facts, encoding)
        if any(question.rows is not None for question in questions):
            return evaluate_rows(ranker.answerer, questions)
        return evaluate_facts(ranker.answerer, questions)
    rows = files.read_sentence_questions(str(sentences), list(ranker.stored.config.features), encoding)
    ranker.prepare(facts=False)
    return evaluate_sentences(ranker.sentence_ranker, rows)
