"""Files that commands write beside their printed results."""

from collections.abc import Sequence
from pathlib import Path

from kgqa.api import TABLE_FORMATS, Output, write_table
from kgqa.interfaces.web.page import render_page
from kgqa.results import Result


def table_file(path: Path, overwrite: bool, inputs: Sequence[Path | None] = ()) -> Output:
    """Whatever is wrong with the name, its extension included, is refused now and not after the work."""
    output = Output(path, overwrite, inputs)
    output.format(TABLE_FORMATS)
    return output


def write_results(results: list[Result], output: Output) -> None:
    """A row for each answer. A question with no answer keeps one row, so that none goes missing."""
    rows: list[list[object]] = []
    for result in results:
        cells = [[answer.text, answer.score, answer.selected, answer.predicted] for answer in result.answers]
        rows += [[result.question, result.status, *row] for row in cells or [[None] * 4]]
    write_table(output, ["question", "status", "answer", "score", "selected", "predicted"], rows)


def write_html(results: list[Result], output: Output) -> None:
    with output.writing() as path:
        path.write_text(render_page(results), encoding="utf-8")
