"""A table in any format, as its wanted columns. Graphs, names and question files all come through here."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from string import digits
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.reading.columns import Layout, plain
from kg_embed.reading.formats import records
from kg_embed.reading.formats.delimited import read_delimited
from kg_embed.reading.formats.grid import Grid, is_nested
from kg_embed.reading.options import DELIMITED
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count

_HEADER_ROWS = 20  # How far down a header may be.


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


@dataclass(frozen=True)
class _Plan:
    positions: dict[str, int]
    first_line: int  # Where the data starts.
    width: int  # A cell beyond this many is a mistake.
    header: list[str] | None


def read_rows(source: Source, layout: Layout) -> Iterator[Row]:
    """A small table, row by row."""
    for rows in read_table(source, layout):
        for line, cells in zip(rows.lines, pa.table(rows.cells).to_pylist(), strict=True):
            yield Row(cells, f"{rows.place} {line}")


def read_table(source: Source, layout: Layout, chosen: Sequence[str] = ()) -> Iterator[Rows]:
    """`chosen` picks the required columns by name, or by position from 1."""
    if names := [name for name in chosen if not name.isdecimal()]:
        wanted = [replace(layout.columns[0], role=name, names=plain(name)) for name in names]
        finder = replace(layout, columns=wanted)
    else:
        finder = layout
    width = len(layout.required)
    tables: list[Iterable[Grid]]
    if source.format in DELIMITED:
        tables = [read_delimited(source, width, finder.is_header)]
    elif source.format == "xlsx":
        tables = [[grid] for grid in _data_sheets(source, finder, width)]
    elif source.format in ("parquet", "jsonl"):
        tables = [(records.read_parquet if source.format == "parquet" else records.read_json)(source)]
    else:
        raise source.error(f"this looks like {source.format}, but {layout.what} must be a table.")
    found = False
    for grids in tables:
        for rows in select_columns(source.name, source.notes, grids, layout, chosen):
            found = True
            yield rows
    if not found:
        raise source.error("it is empty: there are no rows of data.")


def _data_sheets(source: Source, layout: Layout, width: int) -> list[Grid]:
    """The sheets with a header that we know, or else all that are wide enough."""
    sheets = records.read_sheets(source)
    names = (
        [name for name, grid in sheets.items() if any(map(layout.is_header, grid.rows(_HEADER_ROWS)))]
        or [name for name, grid in sheets.items() if grid.filled().any(axis=1).sum() >= width]
        or list(sheets)[:1]
    )
    source.notes += [f"left out sheet {name!r}, which lacks the columns" for name in sheets if name not in names]
    return [sheets[name] for name in names]


def select_columns(
    name: str, notes: list[str], grids: Iterable[Grid], layout: Layout, chosen: Sequence[str] = ()
) -> Iterator[Rows]:
    """Find one table's header, and check each row. What is not data goes in `notes`."""
    comments: list[int] = []
    remaining = (grid for grid in (_without_blanks(grid, comments) for grid in grids) if len(grid.lines))
    if (first := next(remaining, None)) is None:
        return
    place = f"{name}, {first.unit}"
    plan = _plan(first, layout, chosen, place, notes)
    for grid in chain([first], remaining):
        grid = grid.filter(grid.lines >= plan.first_line)
        if len(grid.lines) and len((rows := _checked(grid, plan, layout, place)).lines):
            yield rows
    if comments:
        notes.append(f"left out {count(len(comments), 'comment')}, from {first.unit} {comments[0]}")


def _without_blanks(grid: Grid, comments: list[int]) -> Grid:
    """Drop empty rows, and rows whose only cell starts with `# ` or is a Markdown fence."""
    filled = grid.filled()
    cells = filled.sum(axis=0)
    keep = cells > 0
    if grid.header is None and (cells == 1).any() and not is_nested(grid.columns[0]):
        comment = (cells == 1) & np.asarray(pc.match_substring_regex(grid.columns[0], r"^(#+(\s|$)|```\w*$)"))
        comments += grid.lines[comment].tolist()
        keep &= ~comment
    return grid.filter(keep)


def _plan(grid: Grid, layout: Layout, chosen: Sequence[str], place: str, notes: list[str]) -> _Plan:
    rows = [[cell if isinstance(cell, str) else "[]" for cell in row] for row in grid.rows(_HEADER_ROWS)]
    sizes = [sum(map(bool, row)) for row in rows]
    names = {plain(name) for name in chosen if not name.isdecimal()}
    header, start = grid.header, 0
    if header is None:
        headed = (names <= set(map(plain, row)) if names else _is_header(row, rows, layout) for row in rows)
        if (at := next((at for at, found in enumerate(headed) if found), None)) is not None:
            if at and min(sizes[:at]) >= sizes[at] and grid.lines[at] == grid.lines[0] + at:
                raise KgqaError(f"{place} {grid.lines[at]}: this looks like a header, but there is data above it.")
        elif len(layout.required) > 1:
            at = _after_title(rows, grid.lines, layout)
        start = at or 0
        notes += [f"left out the title {' '.join(filter(None, row))[:60]!r}" for row in rows[:start]]
        known = names or _is_header(rows[start], rows, layout)
        if known or _half_named(grid, rows, start, layout) or _counts_columns(rows[start:]):
            header, start = rows[start], start + 1
    first_line = int(grid.lines[start - 1]) + 1 if start else 0
    where = f"{place} {grid.lines[start - 1 if start and header else start]}"
    data = grid.filter(grid.lines >= first_line)
    width = _width(header, data, len(layout.required))
    if chosen:
        positions = dict(zip(layout.required, (_position(name, header, width, where) for name in chosen), strict=True))
    elif header and (named := layout.named(header)):
        positions = _complete(named, header, layout, where)
    else:
        positions = _by_position(replace(data, columns=data.columns[:width]), layout, where)
        if not header and layout.recurring and _stands_alone(data, positions, layout.recurring):
            raise KgqaError(
                f"{where}: {_show(data.rows(1)[0])} may be a header, since nothing in it comes again. If it is, give "
                "those names to --columns. If it is a fact, give the columns' numbers: --columns 1,2,3."
            )
    labels = [header[at] if header and at < len(header) else str(at + 1) for at in sorted(positions.values())]
    unused = data.filled()[:width].any(axis=1).sum() - len(positions)
    others = f" ({count(unused, 'other')} not used)" if unused > 0 else ""
    notes.append(f"{'' if header else 'no header, '}columns {', '.join(labels)}{others}")
    return _Plan(positions, first_line, width, header if grid.header is None else None)


def _after_title(rows: list[list[str]], lines: np.ndarray, layout: Layout) -> int:
    """The first row under a title: rows of one cell that are set apart, or that cannot be rows typed without tabs."""
    at = next((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    if at == 0 or lines[at] > lines[at - 1] + 1:
        return at
    title = re.sub("^sep=.?$", "", " ".join(filter(None, chain(*rows[:at]))))
    like_data = re.search(r"[,;|]\S", title) or any(row[1] and f" {row[1]} " in title for row in rows)
    return 0 if title and (like_data or len(layout.required) < 3) else at


def _is_header(row: list[str], rows: list[list[str]], layout: Layout) -> bool:
    """`e1, r, e2` names the columns, unless it is the first of many rows about `e3`, `e4` and so on."""
    if not layout.is_header(row):
        return False
    stems = {stem for cell in row if (stem := cell.rstrip(digits)) != cell}
    return not any(cell.rstrip(digits) in stems for other in rows if other != row for cell in other)


def _half_named(grid: Grid, rows: list[list[str]], at: int, layout: Layout) -> bool:
    """Whether a row that names only some roles is a header. A header's words do not come again in their columns."""
    telltale = any(plain(cell) in column.telltales for cell, column in zip(rows[at], layout.columns, strict=False))
    if len(layout.named(rows[at])) < 2 and not telltale:
        return False
    if any(character in digits for cell in rows[at] for character in cell):
        return False
    columns = [(column, cell) for column, cell in zip(grid.columns, rows[at], strict=True) if not is_nested(column)]
    return all(pc.sum(pc.equal(column, cell)).as_py() == 1 for column, cell in columns if cell)


def _stands_alone(data: Grid, positions: dict[str, int], recurring: str) -> bool:
    """Whether the first row is the only one whose relation never comes again, and its other cells do not either."""
    columns = {role: data.columns[at] for role, at in positions.items()}
    first = [column[0].as_py() for column in columns.values()]
    if len(data.lines) < 6 or any(map(is_nested, columns.values())) or re.search(r"\d|://", "".join(first)):
        return False
    uses = sum(pc.sum(pc.is_in(column, pa.array(first))).as_py() for column in columns.values())
    return uses == len(first) and pc.value_counts(columns[recurring]).field("counts").to_pylist().count(1) == 1


def _counts_columns(rows: list[list[str]]) -> bool:
    """Whether the first row is what programs write for columns with no names: `0, 1, 2` or `V1, V2, V3`."""
    cells = list(filter(None, rows[0]))
    stem = cells[0].rstrip(digits)
    counts = any(cells == [f"{stem}{first + n}" for n in range(len(cells))] for first in (0, 1))
    return counts and len(cells) > 2 and any(cell.rstrip(digits) != stem for row in rows[1:] for cell in row if cell)


def _width(header: list[str] | None, data: Grid, required: int) -> int:
    """As wide as the header, or as most rows."""
    filled = data.filled()
    ends = len(filled) - filled[::-1].argmax(axis=0)
    usual = int(max(np.bincount(ends).argmax(), min(required, ends.max()))) if len(ends) else 0
    if header:
        return max([at + 1 for at, cell in enumerate(header) if cell], default=usual)
    return min(usual, max(data.narrowest or usual, required))


def _position(name: str, header: list[str] | None, width: int, where: str) -> int:
    if name.isdecimal():
        if not 1 <= int(name) <= width:
            raise KgqaError(f"{where}: there is no column {name}. The columns count from 1 to {width}.")
        return int(name) - 1
    cells = list(map(plain, header or []))
    if header is None or plain(name) not in cells:
        raise KgqaError(f"{where}: there is no column {name!r} among {_show(header or [])}.")
    return header.index(name) if name in header else cells.index(plain(name))


def _complete(named: dict[str, int], header: list[str], layout: Layout, where: str) -> dict[str, int]:
    """Give the roles that the header does not name to the columns that are left, if these are in their places."""
    missing = [role for role in layout.required if role not in named]
    free = [at for at, cell in enumerate(header) if cell and at not in named.values()]
    used = sorted([*free, *(named[role] for role in layout.required if role in named)])
    in_place = [used.index(at) for at in free] == [layout.required.index(role) for role in missing]
    if missing and not (in_place and set(missing) <= set(layout.required[:3])):
        raise KgqaError(f"{where}: no column of {_show(header)} is the {' or the '.join(missing)}. {layout.hint}")
    for role, at in named.items():
        if [plain(cell) for cell in header].count(plain(header[at])) > 1:
            raise KgqaError(f"{where}: two columns are called {header[at]!r}, so either could be the {role}.")
    return named | dict(zip(missing, free, strict=False))


def _by_position(data: Grid, layout: Layout, where: str) -> dict[str, int]:
    roles = ", ".join(layout.required)
    if len(data.columns) < len(layout.required):
        found = f"{count(len(data.columns), 'column')}: {_show(data.rows(1)[0])}"
        raise KgqaError(f"{where}: {layout.what} needs the columns {roles}, but this has {found}.")
    if (order := layout.positions(data)) is None:
        raise KgqaError(f"{where}: it is unclear which of {_show(data.rows(1)[0])} are the {roles}. {layout.hint}")
    return {role: at for at, role in enumerate(order) if role}


def _checked(grid: Grid, plan: _Plan, layout: Layout, place: str) -> Rows:
    missing = max(plan.positions.values()) + 1 - len(grid.columns)
    grid = replace(grid, columns=grid.columns + [pa.repeat("", len(grid.lines)) for _ in range(missing)])
    if plan.header:  # Files that were joined end to end repeat it.
        same = [np.asarray(pc.equal(grid.columns[at], plan.header[at])) for at in plan.positions.values()]
        grid = grid.filter(~np.all(same, axis=0))
    filled = grid.filled()
    faults = {}
    if grid.header is None:
        cause = f"the row has more than the table's {count(plan.width, 'column')}. Quote a cell that holds a separator"
        faults[cause] = filled[plan.width :].any(axis=0)
    for column in layout.columns:
        if (at := plan.positions.get(column.role)) is None:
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
        raise KgqaError(f"{place} {grid.lines[at]}: {cause}. It reads {_show([c[at].as_py() for c in grid.columns])}.")
    return Rows({role: grid.columns[at] for role, at in plan.positions.items()}, grid.lines, place)


def _show(row: Sequence[Any]) -> str:
    cells = [str(cell) for cell in row if cell]
    return ", ".join(repr(cell if len(cell) <= 40 else cell[:40] + "...") for cell in cells[:8])
