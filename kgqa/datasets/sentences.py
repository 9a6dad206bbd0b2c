"""Questions with labelled candidate sentences, and pairs of questions that mean the same."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kg_embed.reading.columns import Column, Layout, Row, plain, read_rows
from kg_embed.reading.source import Source
from kgqa.datasets.unlabelled import QUESTION

_LABELS = {
    True: r"\+?1([.,]0*)?(e\+?0+)?|true|t|yes|y|correct|relevant",
    False: r"(0|-1)([.,]0*)?(e\+?0+)?|false|f|no|n|incorrect|wrong|irrelevant",
}
_LABEL = Column("label", "label (is)?(correct|relevant|duplicate|paraphrase) relevance gold")


@dataclass(frozen=True, eq=False)
class SentenceQuestion:
    text: str
    answers: list[str]
    labels: list[bool]
    features: np.ndarray  # (answers, features) float32


def _sentence_positions(rows: list[list[str]]) -> list[str] | None:
    return ["id", "question", "answer", "label"][-len(rows[0]) :] if len(rows[0]) <= 4 else None


_SENTENCES = Layout(
    "a file of labelled sentences",
    [
        QUESTION,
        Column(
            "answer", "answers? (candidate|answer)?(sentence|text) candidate(answer)? atext passage", may_be_empty=True
        ),
        _LABEL,
        Column("id", "(q|question|query)id", required=False),
    ],
    _sentence_positions,
)
_PARAPHRASES = Layout(
    "a file of paraphrases",
    [
        Column("question", f"(question|sentence|text|q)[1a] {QUESTION.names} original"),
        Column("paraphrase", "(question|sentence|text|q)[2b] paraphrase"),
        replace(_LABEL, required=False),
    ],
    lambda rows: ["question", "paraphrase", "label"][: len(rows[0])] if len(rows[0]) <= 3 else None,
)


def read_sentence_questions(
    path: Path | str, features: Sequence[str] = (), encoding: str | None = None
) -> list[SentenceQuestion]:
    """A table of question, answer and label, grouped by its question ids if it has them, else by the question's text.

    `features` names further columns, of numbers.
    """
    extra = [Column(f"feature {name!r}", plain(name)) for name in features]
    layout = (
        replace(_SENTENCES, columns=[*_SENTENCES.columns, *extra], positions=lambda _: None) if extra else _SENTENCES
    )
    groups: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in read_rows(Source(path, encoding), layout):
        groups[row.cells.get("id", ""), row.cells["question"]].append(row)
    return [
        SentenceQuestion(
            text,
            [row.cells["answer"] for row in rows],
            [_label(row) for row in rows],
            np.array([[_number(row, column.role) for column in extra] for row in rows], np.float32),
        )
        for (_, text), rows in groups.items()
    ]


def read_paraphrases(path: Path | str, encoding: str | None = None) -> list[tuple[str, str]]:
    """A table of two questions a row. If it has a label column, only the pairs labelled true are paraphrases."""
    rows = read_rows(Source(path, encoding), _PARAPHRASES)
    return [(row.cells["question"], row.cells["paraphrase"]) for row in rows if "label" not in row.cells or _label(row)]


def _label(row: Row) -> bool:
    for label, spellings in _LABELS.items():
        if re.fullmatch(spellings, row.cells["label"].casefold()):
            return label
    raise row.error(f"the label {row.cells['label'][:40]!r} is none of 1, 0, true, false, yes and no.")


def _number(row: Row, role: str) -> float:
    text = row.cells[role].replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise row.error(f"the comma in {text!r}, the {role}, may mark decimals or thousands. Use a point, or nothing.")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) <= float(np.finfo(np.float32).max):
        raise row.error(f"the {role} is {text[:40]!r}, which is not a finite number.")
    return value
