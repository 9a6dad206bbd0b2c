"""A table in any format, opened: what is not data is passed over, and its first rows can be looked at."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.reading.formats import records
from kg_embed.reading.formats.delimited import read_delimited
from kg_embed.reading.formats.grid import Grid, is_nested
from kg_embed.reading.formats.sheets import read_sheets
from kg_embed.reading.options import TABULAR
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count, quoted

HeaderTest = Callable[[list[str]], bool]
_HEADER_ROWS = 20  # How far down a header may be.


@dataclass(frozen=True)
class OpenTable:
    """`first` and `rest` hold the rows under the header. `rest` can be read only once."""

    place: str  # With a line's number after it, it says where a row is.
    notes: list[str]  # What the summary should say about the table's file.
    first: Grid
    rest: Iterator[Grid]
    header: list[str] | None
    line: int  # Of the header, or else of the first row.
    sheet: str = ""

    def error(self, cause: str) -> KgqaError:
        return KgqaError(f"{self.place} {self.line}: {cause}")

    def top(self, limit: int = _HEADER_ROWS) -> list[list[str]]:
        return _text_rows(self.first, limit)

    def headed(self) -> "OpenTable":
        """The table with its first row as the header, unless it has one."""
        if self.header is not None:
            return self
        return replace(self, header=self.top(1)[0], first=self.first.filter(self.first.lines > self.line))

    def briefly(self) -> "OpenTable":
        """Only the first rows, which are enough to tell what kind of table it is."""
        return replace(self, first=self.first.filter(np.arange(len(self.first.lines)) < 1000), rest=iter(()))

    @cached_property
    def width(self) -> int:
        """As wide as the header, or as most rows. A cell beyond that is a mistake."""
        if self.header is not None:
            return max((at + 1 for at, cell in enumerate(self.header) if cell), default=0)
        filled = self.first.filled()
        ends = len(filled) - filled[::-1].argmax(axis=0)
        usual = len(filled) - int(np.bincount(ends, minlength=len(filled) + 1)[::-1].argmax())
        return min(usual, self.first.narrowest or usual)

    def label(self, column: int) -> str:
        """A column's name, or else its position from 1."""
        return (self.header[column] if self.header and column < len(self.header) else "") or str(column + 1)

    def grids(self, width: int) -> Iterator[Grid]:
        """All rows, padded to `width` columns. Files that were joined end to end repeat their header, which goes."""
        for grid in chain([self.first], self.rest):
            padding = [pa.repeat("", len(grid.lines)) for _ in range(width - len(grid.columns))]
            grid = replace(grid, columns=grid.columns + padding)
            if self.header and grid.header is None and not any(map(is_nested, grid.columns)):
                same = [np.asarray(pc.equal(*pair)) for pair in zip(grid.columns, self.header, strict=False)]
                if (repeated := np.all(same, axis=0)).any():
                    self.notes.append(f"left out the header again at {grid.unit} {grid.lines[repeated.argmax()]}")
                    grid = grid.filter(~repeated)
            if len(grid.lines):
                yield grid


def open_tables(source: Source, is_header: HeaderTest, width: int, of_rows: bool = False) -> list[OpenTable]:
    """A file's one table, or a workbook's sheets. `width` is the number of columns that is expected.

    `of_rows` says that each row is an entity, so that there is surely a header and amounts are wanted as numbers.
    """
    tables: dict[str, Iterable[Grid]]
    is_json_rows = of_rows and source.format in ("jsonl", "nodelink")
    if source.format not in TABULAR and not is_json_rows:
        raise source.error(f"this looks like {source.format}, but it must be a table.")
    if source.format == "xlsx":
        tables = {name: [grid] for name, grid in read_sheets(source, plain_amounts=of_rows).items()}
    elif is_json_rows:
        tables = dict(records.json_tables(source))
    elif source.format in ("parquet", "jsonl"):
        tables = {"": (records.read_parquet if source.format == "parquet" else records.read_json)(source)}
    else:
        tables = {"": read_delimited(source, width, is_header, mend=of_rows)}
    opened = {
        sheet: open_grids(source.name, source.notes, grids, is_header, width, of_rows)
        for sheet, grids in tables.items()
    }
    if not any(opened.values()):
        raise source.error("it is empty: there are no rows of data.")
    return [replace(table, sheet=sheet) for sheet, table in opened.items() if table]


def headed_tables(source: Source) -> dict[str, Iterator[Grid]]:
    """Each table's rows, with their `Grid.header`. The keys are the sheets' names, or else ""."""

    def grids(table: OpenTable) -> Iterator[Grid]:
        short: list[int] = []
        for grid in chain(table.grids(table.width), [] if len(table.first.lines) else [table.first]):
            if grid.sizes is not None:
                short += grid.lines[grid.sizes < table.width].tolist()
            yield replace(grid, header=grid.header or table.header)
        if short:
            source.notes.append(f"{count(len(short), 'row')} with fewer cells than the header, as in line {short[0]}")

    def headed(table: OpenTable) -> OpenTable:
        if table.header is None and _starts_with_row_names(table):
            source.notes.append("the header is one cell short, so the first column is taken to name the rows")
            return replace(table.headed(), header=["", *table.top(1)[0][:-1]])
        if table.header is not None or not _starts_with_data(table.top(1000)):
            return table.headed()
        source.notes.append(f"{table.first.unit} {table.line} is no header, so the columns are called by their numbers")
        return replace(table, header=[f"column {at + 1}" for at in range(table.width)])

    return {table.sheet: grids(headed(table)) for table in open_tables(source, lambda _: False, 2, of_rows=True)}


def _starts_with_row_names(table: OpenTable) -> bool:
    """R writes no header cell above the rows' names, so every row has one cell more than the header."""
    sizes, columns = table.first.sizes, table.first.columns
    if sizes is None or len(sizes) < 2 or sizes[0] != len(columns) - 1 or (sizes[1:] != len(columns)).any():
        return False
    return bool(table.first.filled()[-1].any()) and len(columns[0].unique()) == len(sizes)


def _starts_with_data(rows: list[list[str]]) -> bool:
    """Whether the first row begins with a number, or has several cells that come again under it.

    A header may count up, from 0 as programs do or from a year.
    """
    first, below = rows[0], [row for row in rows[1:] if row != rows[0]]
    counts_up = re.fullmatch(r"0|(19|20)\d\d", first[0]) and first[1:2] == [str(int(first[0]) + 1)]
    is_numbered = bool(re.fullmatch(r"-?\d[\d.:/ -]*", first[0])) and not counts_up
    return is_numbered or sum(bool(cell) and any(row[at] == cell for row in below) for at, cell in enumerate(first)) > 1


def open_grids(
    name: str, notes: list[str], grids: Iterable[Grid], is_header: HeaderTest, width: int, of_rows: bool = False
) -> OpenTable | None:
    """Pass over the titles, and take a header that `is_header` knows or that Markdown underlines. None: no rows."""
    rest = _without_blanks(grids, notes)
    if (first := next(rest, None)) is None:
        return None
    place = f"{name}, {first.unit}"
    if first.header is not None:
        return OpenTable(place, notes, first, rest, first.header, int(first.lines[0]))
    rows, lines = _text_rows(first, _HEADER_ROWS), first.lines
    underlined = [_is_underline(row) for row in rows[1:]] + [False]
    # `e1, r, e2` is no header above `e2, r, e3`.
    continued = [row != after and row[1:2] == after[1:2] and any(row[1:2]) for row, after in pairwise(rows)] + [False]
    at = next((at for at, row in enumerate(rows) if underlined[at] or (is_header(row) and not continued[at])), None)
    if at and lines[at] == lines[0] + at and min(map(_size, rows[:at])) >= _size(rows[at]):
        raise KgqaError(f"{place} {lines[at]}: this looks like a header, but there is data above it.")
    start = _after_title(rows, lines, width, of_rows) if at is None else at
    notes += [f"left out the title {quoted([' '.join(filter(None, row))])}" for row in rows[:start]]
    data = first.filter(lines >= lines[start] if at is None else lines > lines[at + underlined[at]])
    return OpenTable(place, notes, data, rest, None if at is None else rows[at], int(lines[start]))


def _text_rows(grid: Grid, limit: int) -> list[list[str]]:
    return [[cell if isinstance(cell, str) else ", ".join(cell) for cell in row] for row in grid.rows(limit)]


def _size(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_underline(row: list[str]) -> bool:
    return _size(row) > 1 and all(re.fullmatch(":?-{3,}:?|:-+:?|-+:", cell) for cell in row if cell)


def _after_title(rows: list[list[str]], lines: np.ndarray, width: int, of_rows: bool) -> int:
    """The first row under a title: rows of one cell, or narrow rows that an empty one sets apart.

    A row that was typed without its separators is no title. Where two cells make a row, the two cannot be told apart.
    """
    usual = max(map(_size, rows[-3:]))
    at = next(at for at, row in enumerate(rows) if _size(row) >= usual)
    if at == 1 and _heads_groups(rows[0], rows[1]):
        return at
    while at and lines[at] == lines[at - 1] + 1 and (_size(rows[at - 1]) > 1 or (rows[at][0] and not rows[at - 1][0])):
        at -= 1  # This is a row with empty cells, or a header with no name for the column of row numbers.
    title = re.sub("^sep=.?", "", " ".join(filter(None, chain(*rows[:at]))))
    if not title or of_rows:
        return at
    like_data = re.search(r"[,;|]\S", title) or any(f" {row[1]} " in f" {title} " for row in rows[at + 1 :])
    return 0 if like_data or max(usual, width) < 3 else at


def _heads_groups(row: list[str], below: list[str]) -> bool:
    """Whether a row has words that each span several columns of the header under it."""
    is_spaced = _size(row) > 1 and not any(left and right for left, right in pairwise(row))
    is_header = len(below) > 3 and len(set(below) - {""}) == len(below)
    return is_spaced and is_header and not re.search(r"\d", " ".join(below))


def _without_blanks(grids: Iterable[Grid], notes: list[str]) -> Iterator[Grid]:
    """Drop empty rows, and rows whose only cell starts with `# ` or is a Markdown fence."""
    comments: list[int] = []
    for grid in grids:
        cells = grid.filled().sum(axis=0)
        keep = cells > 0
        if grid.header is None and (cells == 1).any() and not is_nested(grid.columns[0]):
            comment = (cells == 1) & np.asarray(pc.match_substring_regex(grid.columns[0], r"^(#+(\s|$)|```\w*$)"))
            comments += grid.lines[comment].tolist()
            keep &= ~comment
        if keep.any():
            yield grid.filter(keep)
    if comments:
        notes.append(f"left out {count(len(comments), 'comment')}, from {grid.unit} {comments[0]}")
