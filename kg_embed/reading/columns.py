"""Which columns a kind of table has, how a header names them, and their cells row by row."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.reading.formats.grid import Grid, is_nested
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count, quoted
from kg_embed.reading.table import OpenTable, open_tables


@dataclass(frozen=True)
class Column:
    role: str
    names: str = ""  # Patterns for the header cell, as `plain` spells it, with spaces between them. The best is first.
    required: bool = True  # The table must have it.
    may_be_empty: bool = False
    may_be_list: bool = False


@dataclass(frozen=True)
class Layout:
    """`positions` places the roles in a table with no header, given its first rows. None: they cannot be told."""

    what: str  # For messages: "a file of names needs ...".
    columns: Sequence[Column]
    positions: Callable[[list[list[str]]], Sequence[str | None] | None]

    @property
    def required(self) -> list[str]:
        return [column.role for column in self.columns if column.required]

    def named(self, row: Sequence[str]) -> dict[str, int]:
        """The position of each role that the row names."""
        cells = [plain(cell) for cell in row]
        found: dict[str, int] = {}
        for column in self.columns:
            for name in column.names.split():
                free = (at for at, cell in enumerate(cells) if at not in found.values() and re.fullmatch(name, cell))
                if (at := next(free, None)) is not None:
                    found[column.role] = at
                    break
        return found

    def is_header(self, row: Sequence[str]) -> bool:
        return self.named(row).keys() >= set(self.required)


@dataclass(frozen=True)
class Rows:
    """A run of data rows."""

    cells: dict[str, pa.Array]  # By role.
    lines: np.ndarray
    place: str  # With a line's number after it, it says where a row is.


@dataclass(frozen=True)
class Row:
    cells: dict[str, Any]
    place: str

    def error(self, cause: str) -> KgqaError:
        return KgqaError(f"{self.place}: {cause}")


def plain(name: str) -> str:
    """A column name without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name[:100]).casefold())


def read_rows(source: Source, layout: Layout) -> Iterator[Row]:
    """A small table, row by row. What is left out is logged."""
    for rows in read_columns(source, layout):
        for line, cells in zip(rows.lines, pa.table(rows.cells).to_pylist(), strict=True):
            yield Row(cells, f"{rows.place} {line}")
    source.log_losses()


def read_columns(source: Source, layout: Layout) -> Iterator[Rows]:
    """The layout's columns: by their names in a header, or else by their positions."""
    width = len(layout.required)
    tables = open_tables(source, layout.is_header, width)
    found = False
    for table in data_sheets(tables, lambda table: layout.is_header(table.header or []), width):
        if table.header is None and _names_a_role(table.top(), layout):
            table = table.headed()
        positions = _by_name(table, layout) if layout.named(table.header or []) else _by_position(table, layout)
        for rows in select(table, layout.columns, positions):
            found = True
            yield rows
    if not found:
        raise source.error("it is empty: there are no rows of data.")


def data_sheets(tables: list[OpenTable], is_known: Callable[[OpenTable], bool], width: int) -> list[OpenTable]:
    """The sheets with a header that we know, or else all that are wide enough."""
    kept = list(filter(is_known, tables)) or [table for table in tables if table.width >= width] or tables[:1]
    for table in tables:
        if not any(table is other for other in kept):
            table.notes.append(f"left out sheet {table.sheet!r}, which lacks the columns")
    return kept


def select(
    table: OpenTable, columns: Sequence[Column], positions: dict[str, int], are_listed: bool = True
) -> Iterator[Rows]:
    """Check each row, and take the cells at `positions`. Other columns that hold something are named in the notes.

    With `are_listed`, the columns that are taken are named too.
    """
    header = table.header or []
    for role, at in positions.items():
        if any(name == table.label(at) and twin not in positions.values() for twin, name in enumerate(header)):
            raise table.error(f"two columns are called {header[at]!r}, so either could be the {role}.")
    if are_listed:
        table.notes.append(
            f"{'' if header else 'no header, '}columns {', '.join(map(table.label, positions.values()))}"
        )
    width = max(table.width, max(positions.values()) + 1)
    others: dict[int, str] = {}
    for grid in table.grids(width):
        filled = grid.filled()
        _check(grid, filled, columns, positions, width, table.place)
        for at in set(np.flatnonzero(filled.any(axis=1)).tolist()) - set(positions.values()):
            others[at] = grid.header[at] if grid.header else table.label(at)
        yield Rows({role: grid.columns[at] for role, at in positions.items()}, grid.lines, table.place)
    if others:
        table.notes.append(f"left out column{'s' * (len(others) > 1)} {', '.join(others[at] for at in sorted(others))}")


def _names_a_role(rows: list[list[str]], layout: Layout) -> bool:
    """Whether a cell of the first row is a role's own word, such as "question", and is not repeated under it."""
    return any(plain(cells[0]) in layout.required and cells[0] not in cells[1:] for cells in zip(*rows, strict=True))


def _by_name(table: OpenTable, layout: Layout) -> dict[str, int]:
    """A header may name just some of the roles, if it has no spare column and each of those is in its usual place."""
    header = table.header or []
    named = layout.named(header)
    if not (missing := [role for role in layout.required if role not in named]):
        return named
    usual = list(layout.positions(table.top(100)) or []) if len(table.first.lines) else []
    if len(usual) != table.width or any(usual[at] != role for role, at in named.items()):
        raise table.error(f"no column of {quoted(header)} is the {' or the '.join(missing)}. Rename one.")
    return {role: at for at, role in enumerate(usual) if role}


def _by_position(table: OpenTable, layout: Layout) -> dict[str, int]:
    roles, rows = ", ".join(layout.required), table.top(100)
    if not rows:
        raise table.error("it is empty: there are no rows of data.")
    if len(rows[0]) < len(layout.required):
        found = f"{count(len(rows[0]), 'column')}: {quoted(rows[0])}"
        raise table.error(f"{layout.what} needs the columns {roles}, but this has {found}.")
    if (order := layout.positions([row[: max(table.width, len(layout.required))] for row in rows])) is None:
        raise table.error(f"it is unclear which of {quoted(rows[0])} are the {roles}. Name them in a header row.")
    return {role: at for at, role in enumerate(order) if role}


def _check(
    grid: Grid, filled: np.ndarray, columns: Sequence[Column], positions: dict[str, int], width: int, place: str
) -> None:
    faults = {}
    if grid.header is None:
        cause = f"the row has more than the table's {count(width, 'column')}. Quote a cell that holds a separator"
        faults[cause] = filled[width:].any(axis=0)
    for column in columns:
        if (at := positions.get(column.role)) is None:
            continue
        if not column.may_be_empty:
            faults[f"the {column.role} is missing"] = ~filled[at]
        if is_nested(cells := grid.columns[at]) and not column.may_be_list:
            several = pc.list_value_length(cells).to_numpy() > 1
            faults[f"the {column.role} is a list or an object, not one value"] = (
                several if several.any() else filled[at]
            )
    if failed := [(int(rows.argmax()), cause) for cause, rows in faults.items() if rows.any()]:
        at, cause = min(failed, key=lambda fault: fault[0])
        raise KgqaError(f"{place} {grid.lines[at]}: {cause}. It reads {quoted([c[at].as_py() for c in grid.columns])}.")
