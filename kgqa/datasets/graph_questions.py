"""Questions labelled with what a graph should answer."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kg_embed.reading.columns import Column, Layout, Row, read_rows
from kg_embed.reading.formats.grid import as_text
from kg_embed.reading.formats.records import json_records
from kg_embed.reading.source import Source
from kgqa.datasets.unlabelled import QUESTION, read_lines


@dataclass(frozen=True)
class FactQuestion:
    text: str
    answers: tuple[str, ...]  # Ids or names, as written.
    topic: str | None = None
    relations: tuple[str, ...] = ()  # The chain from the topic to the answers.
    mention: str | None = None  # The words that name the topic.
    # The whole result, where the file gives one. With neither rows nor answers, the graph does not hold the answer.
    rows: tuple[tuple[Any, ...], ...] | None = None


@dataclass(frozen=True)
class RelationPool:
    """A question with `[MASK]` for its topic, and the relations to choose from."""

    text: str
    gold: tuple[str, ...]
    others: tuple[str, ...]


def _fact_positions(rows: list[list[str]]) -> list[str | None] | None:
    """Question and answers, or SimpleQuestions' four columns, whose question comes last."""
    columns = list(zip(*rows, strict=True))
    wordy = [any(" " in cell for cell in cells) for cells in columns]
    if len(wordy) == 2:
        first, second = (sum(cell[-1:] == "?" for cell in cells) for cells in columns)
        return ["answer", "question"] if second > max(first, len(columns[1]) / 2) else ["question", "answer"]
    return ["topic", "relation", "answer", "question"] if len(wordy) == 4 and wordy[3] and not wordy[1] else None


_FACTS = Layout(
    "a file of labelled questions",
    [
        QUESTION,
        Column("answer", "(gold|correct|expected)?answers?(ids?)? gold object tail", may_be_list=True),
        Column("topic", "topic(entity)?(id)? subject head", required=False, may_be_empty=True),
        Column("relation", "relations? predicate", required=False, may_be_empty=True, may_be_list=True),
        Column("mention", "mention", required=False, may_be_empty=True),
    ],
    _fact_positions,
)
_POOLS = Layout(
    "a file of relation pools",
    [Column("gold", "gold(ids|relations)?"), Column("others", "others? pool", may_be_empty=True), QUESTION],
    lambda _: ["gold", "others", "question"],
)


def read_fact_questions(path: Path | str, encoding: str | None = None) -> list[FactQuestion]:
    """A table of question and `answer|answer`, SimpleQuestions' four columns, WebQSP's JSON, or JSON Lines of
    `question` and `rows`.
    """
    source = Source(path, encoding)
    if source.format == "jsonl":
        _, first = next(json_records(source), (0, None))
        if isinstance(first, dict) and isinstance(first.get("Questions"), list):
            return [_from_webqsp(source, number, entry) for number, entry in enumerate(first["Questions"], 1)]
        if isinstance(first, dict) and "rows" in first:
            return [_with_rows(source, *numbered) for numbered in json_records(source, numbers_as_text=False)]
    return [
        FactQuestion(
            row.cells["question"],
            tuple(dict.fromkeys(_items(row.cells["answer"]))),
            row.cells.get("topic") or None,
            _items(row.cells.get("relation", "")),
            row.cells.get("mention") or None,
        )
        for row in read_rows(source, _FACTS)
    ]


def _items(cell: str | list[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, cell.split("|") if isinstance(cell, str) else cell)))


def _with_rows(source: Source, line: int, record: Any) -> FactQuestion:
    """The answers are the first column."""
    text = record.get("question") if isinstance(record, dict) else None
    if not isinstance(text, str) or not text.strip() or "rows" not in record:
        raise source.error('expected an object with "question", which is text, and "rows".', line)
    if (rows := record["rows"]) is None:
        return FactQuestion(as_text(text), ())
    if not isinstance(rows, list) or not all(map(_is_row, rows)):
        raise source.error('"rows" must be null or a list of lists of plain values, such as [["Oslo", 3]].', line)
    answers = dict.fromkeys(filter(None, (as_text(row[0]) for row in rows)))
    return FactQuestion(as_text(text), tuple(answers), rows=tuple(map(tuple, rows)))


def _is_row(row: Any) -> bool:
    return isinstance(row, list) and bool(row) and not any(isinstance(cell, list | dict) for cell in row)


def _from_webqsp(source: Source, number: int, entry: Any) -> FactQuestion:
    """The first parse that has answers. A question with none keeps its place, with no answers."""
    try:
        question = FactQuestion(entry["RawQuestion"].strip(), ())
        if parse := next((parse for parse in entry["Parses"] if parse["Answers"]), None):
            question = replace(
                question,
                answers=tuple(dict.fromkeys(answer["AnswerArgument"] for answer in parse["Answers"])),
                topic=parse.get("TopicEntityMid"),
                relations=tuple(parse.get("InferentialChain") or ()),
                mention=parse.get("PotentialTopicEntityMention"),
            )
    except (KeyError, TypeError, AttributeError) as error:
        raise source.error(f"question {number} is not in WebQSP's layout ({error!r}).") from error
    return question


def read_relation_pools(path: Path | str, relations_path: Path | str) -> list[RelationPool]:
    """Yu et al.'s `gold numbers<TAB>other numbers<TAB>question`. The numbers are lines of `relations_path`."""
    names = {str(line): name for line, name in enumerate(read_lines(relations_path), 1)}

    def relations(row: Row, role: str) -> dict[str, None]:
        numbers = row.cells[role].replace("noNegativeAnswer", "").split()  # The format's word for an empty pool.
        try:
            return dict.fromkeys(names[number] for number in numbers)
        except KeyError as error:
            raise row.error(f"{error} is not the number of a line in {relations_path}.") from error

    pools = []
    for row in read_rows(Source(path), _POOLS):
        text = re.sub(r"<e>|#head_entity#", "[MASK]", re.sub(r"\$ARG[12]", "", row.cells["question"])).strip()
        gold = relations(row, "gold")
        pools.append(RelationPool(text, tuple(gold), tuple(r for r in relations(row, "others") if r not in gold)))
    return pools
