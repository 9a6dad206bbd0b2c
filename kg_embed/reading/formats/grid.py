"""Rows of text cells: what every tabular format is read into."""

import datetime
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.reading.source import tidy

MAX_COLUMNS = 1000
# Each row has a place for every column, whether or not its source wrote one. Past this many, enough must be written.
MAX_SPARSE_AREA = 5_000_000
_LEAST_WRITTEN = 1 / 20
_MAX_RAGGED_AREA = 20_000_000


@dataclass(frozen=True)
class Grid:
    """A run of rows, column by column. Cells are trimmed, and an empty one is "". A column may hold lists of text."""

    columns: list[pa.Array]
    lines: np.ndarray  # Each row's number in its file.
    header: list[str] | None = None  # The column names, in formats that keep them apart from the rows.
    unit: str = "line"  # What `lines` counts.
    narrowest: int | None = None  # The fewest cells in a row, where more may come from an unquoted separator.
    sizes: np.ndarray | None = None  # How many cells each row was written with, where that can differ.

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]], lines: Sequence[int], unit: str = "line") -> "Grid":
        columns = [pa.array(column, pa.string()) for column in zip_longest(*rows, fillvalue="")]
        return cls([pc.utf8_trim_whitespace(column) for column in columns], np.asarray(lines), unit=unit)

    def rows(self, limit: int) -> list[list[Any]]:
        return [list(row) for row in zip(*(column[:limit].to_pylist() for column in self.columns), strict=True)]

    def filter(self, keep: np.ndarray) -> "Grid":
        if keep.all():
            return self
        columns = [column.filter(keep) for column in self.columns]
        sizes = None if self.sizes is None else self.sizes[keep]
        return replace(self, columns=columns, lines=self.lines[keep], sizes=sizes)

    def filled(self) -> np.ndarray:
        """(columns, rows) bool: which cells hold something."""
        sizes = [(pc.list_value_length if is_nested(c) else pc.binary_length)(c).to_numpy() for c in self.columns]
        return np.array(sizes, bool).reshape(len(self.columns), len(self.lines))


def is_too_sparse(area: int, written: int, limit: int = MAX_SPARSE_AREA) -> bool:
    return area > max(limit, written / _LEAST_WRITTEN)


def check_area(name: str, rows: int, columns: int, written: int) -> None:
    """Refuse rows that lack nearly all of their table's columns, before they are padded."""
    if is_too_sparse(rows * columns, written, _MAX_RAGGED_AREA):
        raise KgqaError(
            f"{name}: {rows:,} rows have only {written:,} cells among {columns:,} columns, past the limit of "
            f"{_MAX_RAGGED_AREA:,} cells for so sparse a table. Put each kind of row in a file of its own."
        )


def is_nested(column: pa.Array) -> bool:
    return bool(pa.types.is_list(column.type))


def as_column(values: Sequence[Any]) -> pa.Array:
    """Typed cells as text, or as lists of text if any of them is a list or a mapping."""
    if any(isinstance(value, list | dict | np.ndarray) for value in values):
        lists = [value if isinstance(value, list | np.ndarray) else [value] for value in values]
        return pa.array([[text for text in map(as_text, items) if text] for items in lists], pa.list_(pa.string()))
    return pa.array(map(as_text, values), pa.string())


def as_text(value: Any) -> str:
    """A typed cell as a person would write it: 1994, not 1994.0, and a date without a time of midnight."""
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is no character: keep it as it was spelled.
        return (value if value.isascii() else tidy(value.encode(errors="backslashreplace").decode())).strip()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool | dict):
        return as_text(json.dumps(value, default=str, ensure_ascii=False))
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return as_text(value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value))
