"""Files that commands write beside their printed results."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

from kgqa.api import TABLE_FORMATS, KnowledgeBase, Output, Ranker, write_table
from kgqa.interfaces.sentences import place
from kgqa.interfaces.web.page import render_page
from kgqa.results import Result

_WHOLE_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def table_file(path: Path, overwrite: bool, inputs: Sequence[Path | None] = ()) -> Output:
    """Whatever is wrong with the name, its extension included, is refused now and not after the work."""
    output = Output(path, overwrite, inputs)
    output.format(TABLE_FORMATS)
    return output


def with_every_row(result: Result, opened: KnowledgeBase | Ranker) -> Result:
    """A file should hold the whole table, though a result lists only its first rows."""
    if result.cut and result.query is not None and isinstance(opened, KnowledgeBase):
        return replace(result, rows=opened.rows(result.query), cut=False)
    return result


def write_result(result: Result, output: Output) -> None:
    """One result as its own table. A guess is written as `write_results` does, so that its status goes with it."""
    ranks_sentences = any(answer.kind == "sentence" and not answer.source for answer in result.answers)
    if result.columns and result.rows is not None and result.status != "unsure" and not ranks_sentences:
        write_table(output, result.headings, _with_dates(result))
    else:
        write_results([result], output)


def write_results(results: list[Result], output: Output) -> None:
    """A line for each row, or each answer where there are no rows. A question with neither keeps one line."""
    width = max((len(result.columns or ()) for result in results), default=1)
    lines: list[list[object]] = []
    places: dict[int, str] = {}  # For the line of each sentence of the documents.
    headings: dict[int, str] = {}  # For each line that has a value with a unit.
    for result in results:
        found, answers, rows = [], result.answers, _with_dates(result)
        if rows and (best := next((one for one in answers if one.kind != "sentence"), None)):
            if any(result.units or ()):
                headings |= dict.fromkeys(range(len(lines), len(lines) + len(rows)), "; ".join(result.headings))
            found = [[row[0], best.score, True, best.predicted, result.understood, *row[1:]] for row in rows]
            answers = [one for one in answers if one.kind == "sentence"]
        places |= {at: place(one.source) for at, one in enumerate(answers, len(lines) + len(found)) if one.source}
        found += [[one.text, one.score, one.selected, one.predicted, None] for one in answers]
        lines += [[result.question, result.status, *row] for row in found or [[None] * 4 + [result.understood]]]
    columns = ["question", "status", "answer", "score", "selected", "predicted", "understood"]
    columns += [f"column {number}" for number in range(2, width + 1)]
    lines = [line + [None] * (len(columns) - len(line)) for line in lines]
    for name, cells in (("source", places), ("units", headings)):
        if cells:
            columns, lines = [*columns, name], [[*line, cells.get(at)] for at, line in enumerate(lines)]
    write_table(output, columns, lines)


def _with_dates(result: Result) -> list[list[Any]]:
    """The rows, with the days and times of date columns as such. A bare year or month, or "unknown", stays text."""
    rows = result.rows or []
    if "date" not in (types := result.types or []):
        return rows
    return [[_as_date(cell) if type == "date" else cell for cell, type in zip(row, types, strict=True)] for row in rows]


def _as_date(cell: Any) -> Any:
    if not (isinstance(cell, str) and _WHOLE_DAY.match(cell)):
        return cell
    try:
        return (datetime if "T" in cell else date).fromisoformat(cell)
    except ValueError:  # Such as a day in the year 0.
        return cell


def write_html(results: list[Result], output: Output) -> None:
    with output.writing() as path:
        path.write_text(render_page(results), encoding="utf-8")
