"""Questions to answer, and sentences to choose from."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kg_embed.reading.columns import Column, Layout, read_rows
from kg_embed.reading.formats.grid import as_text
from kg_embed.reading.formats.records import json_records
from kg_embed.reading.source import Source

QUESTION = Column("question", "questions? (raw)?question(text|body|string) qtext query frage pregunta")


@dataclass(frozen=True)
class Question:
    text: str
    answers: list[str] | None = None  # Sentences to rank. Without them, the graph answers.
    candidates: list[dict[str, Any]] | None = None  # As `build-candidates` wrote them.


def read_lines(path: Path | str, encoding: str | None = None) -> list[str]:
    """The trimmed lines. A blank one before the last stays, as "", so that item `n` is line `n + 1`."""
    return _lines(Source(path, encoding))


def read_questions(path: Path | str, encoding: str | None = None) -> list[Question]:
    """Lines of text, a table with a question column, or JSON Lines."""
    source = Source(path, encoding)
    if source.format == "jsonl":
        records = list(json_records(source, numbers_as_text=False))
        if len(records) == 1 and isinstance(records[0][1], list):  # One array of strings.
            records = [(records[0][0], text) for text in records[0][1]]
        questions = [_from_json(source, line, record) for line, record in records]
    elif source.format == "delimited" and not _is_table(lines := list(filter(None, _lines(source)))):
        questions = list(map(Question, lines))
    else:
        questions = [Question(row.cells["question"]) for row in read_rows(source, _TABLE)]
    if not questions:
        raise source.error("it is empty: there are no questions.")
    return questions


def gather_questions(
    text: str | None, questions: Path | None, answers: Path | None, encoding: str | None
) -> list[Question]:
    """One question or a file of them. Those that bring no sentences of their own get the lines of `answers`."""
    asked = read_questions(questions, encoding) if questions else [Question(text or "")]
    sentences = read_lines(answers, encoding) if answers else None
    return [replace(question, answers=sentences) if question.answers is None else question for question in asked]


def _lines(source: Source) -> list[str]:
    if source.format in ("xlsx", "parquet"):
        raise source.error(f"this is {source.format}, but it must be text, with one item a line.")
    if not (text := source.text().rstrip()):
        raise source.error("it is empty.")
    return [line.strip() for line in text.split("\n")]


def _is_table(lines: list[str]) -> bool:
    """Commas alone make no table, since questions have them too."""
    headed = any(_TABLE.is_header(re.split("[\t,;|]", line[:1000])) for line in lines[:5])
    return headed or sum("\t" in line for line in lines) > len(lines) / 2


def _question_position(rows: list[list[str]]) -> list[str | None] | None:
    """The one column that asks, or else the first with several words that is no numbering such as "Question 1"."""
    columns = list(zip(*rows, strict=True))
    asking = [at for at, cells in enumerate(columns) if sum(cell.endswith("?") for cell in cells) > len(cells) / 2]
    wordy = [at for at, cells in enumerate(columns) if any(" " in cell for cell in cells)]
    unnumbered = [at for at in wordy if not all(re.fullmatch(r"(\D+ ){1,2}#?\d+[.:]?", cell) for cell in columns[at])]
    return None if len(asking) > 1 else [*[None] * (asking or unnumbered or wordy or [0])[0], "question"]


_TABLE = Layout("a file of questions", [Column("question", f"{QUESTION.names} text")], _question_position)
_JSON = replace(_TABLE, columns=[*_TABLE.columns, Column("answers", "answers"), Column("candidates", "candidates")])


def _from_json(source: Source, line: int, record: Any) -> Question:
    record = record if isinstance(record, dict) else {"question": record}
    values = list(record.values())
    fields = {role: values[at] for role, at in _JSON.named(list(record)).items()}
    text, answers, candidates = map(fields.get, ("question", "answers", "candidates"))
    if not isinstance(text, str) or not text.strip():
        raise source.error('expected an object whose "question" is text.', line)
    if answers is not None and not _is_list_of(answers, str | int | float):
        raise source.error('"answers" must be a list of sentences.', line)
    if candidates is not None and not _is_list_of(candidates, dict):
        raise source.error('"candidates" must be a list of objects, as build-candidates writes it.', line)
    return Question(as_text(text), None if answers is None else list(map(as_text, answers)), candidates)


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)
