"""Tables for people and their spreadsheets. Text stays text: no cell becomes a formula."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from kg_embed.errors import KgqaError
from kg_embed.storage.output import Output

TABLE_FORMATS = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".parquet": "parquet"}
Rows = Iterable[Sequence[Any]]  # Cells are texts, numbers, booleans, dates, times or None.
_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"-\d+(\.\d+)?")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_EXACT_IN_A_SHEET = 10**15  # Spreadsheets keep 15 digits.
_FIRST_YEAR_IN_A_SHEET = 1901  # Spreadsheets have no earlier days than 1900's, and disagree about those.
_DATE_PATTERNS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}


def write_table(output: Output, columns: Sequence[str], rows: Rows, format: str | None = None) -> None:
    """`format` is one of TABLE_FORMATS' values. Without it, the output's extension decides."""
    format = format or output.format(TABLE_FORMATS)
    with output.writing() as path:
        if format == "parquet":
            _write_parquet(path, columns, list(rows))
        elif format == "xlsx":
            _write_xlsx(path, chain([columns], rows))
        else:
            _write_delimited(path, chain([columns], rows), "," if format == "csv" else "\t")


def _write_delimited(path: Path, rows: Rows, delimiter: str) -> None:
    """Every text is quoted, since a spreadsheet may be set to split at semicolons too."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel reads UTF-8 only after that mark.
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_defused, row) for row in rows)


def _defused(cell: Any) -> Any:
    """A leading apostrophe tells a spreadsheet that a cell is text."""
    if isinstance(cell, date):
        return _as_text(cell)
    is_formula = isinstance(cell, str) and _FORMULA_START.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _write_xlsx(path: Path, rows: Rows) -> None:
    from xlsxwriter import Workbook

    with path.open("wb") as file, Workbook(file, {"in_memory": True, "remove_timezone": True}) as workbook:
        sheet = workbook.add_worksheet()
        looks = {kind: workbook.add_format({"num_format": pattern}) for kind, pattern in _DATE_PATTERNS.items()}
        for line, row in enumerate(rows):
            if line >= _SHEET_ROWS or len(row) > _SHEET_COLUMNS:
                raise KgqaError(
                    f"A sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} cells. Use .csv or .parquet."
                )
            for column, cell in enumerate(row):
                if isinstance(cell, bool):
                    sheet.write_boolean(line, column, cell)
                elif _fits_a_sheet(cell):
                    sheet.write_number(line, column, cell)
                elif isinstance(cell, date) and cell.year >= _FIRST_YEAR_IN_A_SHEET:
                    sheet.write_datetime(line, column, cell, looks[type(cell)])
                    sheet.set_column(column, column, len(_DATE_PATTERNS[datetime]))  # Or it would show as ####.
                elif cell is not None:
                    if len(str(cell)) > _CELL_CHARACTERS:
                        raise KgqaError(f"A sheet's cell holds {_CELL_CHARACTERS:,} characters. Use .csv or .parquet.")
                    sheet.write_string(line, column, _as_text(cell))


def _fits_a_sheet(cell: Any) -> bool:
    return math.isfinite(cell) if isinstance(cell, float) else isinstance(cell, int) and abs(cell) < _EXACT_IN_A_SHEET


def _write_parquet(path: Path, columns: Sequence[str], rows: list[Sequence[Any]]) -> None:
    from pyarrow.parquet import write_table

    names: list[str] = []
    for name in columns:  # Parquet's readers refuse a repeated name.
        while name in names:
            name += "_"
        names.append(name)
    with path.open("wb") as file:
        write_table(pa.table([_column([row[at] for row in rows]) for at in range(len(names))], names), file)


def _column(cells: list[Any]) -> pa.Array:
    """A column has one type, so one that mixes them is written as text."""
    kinds = {(type(cell), getattr(cell, "tzinfo", None)) for cell in cells if cell is not None}
    if len(kinds) == 1 or not any(issubclass(kind, date) for kind, _ in kinds):  # Arrow would cut times down to days.
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(cells)
    return pa.array([None if cell is None else _as_text(cell) for cell in cells])


def _as_text(cell: Any) -> str:
    return cell.isoformat().replace("+00:00", "Z") if isinstance(cell, date) else str(cell)
