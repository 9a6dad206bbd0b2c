"""Text tables. Arrow parses regular runs of lines, and Python's csv those with quotes or ragged rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kg_embed.errors import KgqaError
from kg_embed.reading.formats.grid import MAX_COLUMNS, Grid, check_area
from kg_embed.reading.source import MAX_LINE, Source
from kg_embed.reading.summary import count

_NAMES = {"\t": "tab", "|": "bar", ";": "semicolon", ",": "comma", " ": "space"}
_BY_FORMAT = {"tsv": "\t", "psv": "|", "csv": ","}
_SAMPLE_LINES = 200
_ASCII_SPACES = " \t\v\f\x1c\x1d\x1e\x1f"


def find_delimiter(source: Source, text: str, width: int, is_header: Callable[[list[str]], bool]) -> str:
    """The delimiter that reveals a header, or else the one that most evenly gives rows of at least `width` cells."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]
    csv.field_size_limit(MAX_LINE)
    lines = list(
        islice((line for line in io.StringIO(text[: 1 << 20]) if line.strip() and line[:2] != "# "), _SAMPLE_LINES)
    )

    def fit(delimiter: str) -> tuple[bool, float, bool, bool]:
        quoting: Literal[0, 3] = csv.QUOTE_NONE if delimiter in "\t|" else csv.QUOTE_MINIMAL
        rows = list(csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) >= max(width, 2))
        usual, times = max(widths.items(), key=lambda item: item[1], default=(0, 0))
        evenness = times / max(len(rows), 1)
        if delimiter == " ":  # Prose has spaces too, so nothing less than a perfect fit counts.
            return False, 0.01 if evenness == 1 and usual in (width, 3) and width > 1 else -1, False, False
        if delimiter == "\t" and widths.total() > len(rows) / 2:  # Tabs are hardly ever part of the text.
            evenness = 2
        elif width == 1 and any(cell.startswith(" ") for row in csv.reader(lines, delimiter=delimiter) for cell in row):
            evenness = 0  # One column of prose.
        headed = any(len(row) > 1 and is_header(row) for row in rows[:20])
        return headed, evenness, usual == width, delimiter == _BY_FORMAT.get(source.format)

    best = max(_NAMES, key=fit)
    headed, evenness, *_ = fit(best)
    if headed or evenness > (0.5 if width == 1 else 0):
        return best
    if width == 1:
        return "\t"
    return max("\t|;,", key=lambda delimiter: sum(delimiter in line for line in lines))


def is_text_table(source: Source) -> bool:
    """Whether the text is a table rather than prose: nearly all its first lines have as many cells as the first."""
    try:
        with source.open_text() as text:
            lines = [line for line in text.read(1 << 16).splitlines()[:_SAMPLE_LINES] if line.strip()]
    except KgqaError:
        return False
    for delimiter in "\t|;,":
        sizes = [len(row) for row in csv.reader(lines, delimiter=delimiter)]
        is_even = len(sizes) > 1 and sizes[0] > 1 and sizes.count(sizes[0]) >= 0.9 * len(sizes)
        if is_even and f"{delimiter} " not in lines[0]:
            return True
    return False


def read_delimited(
    source: Source, width: int, is_header: Callable[[list[str]], bool], mend: bool = False
) -> Iterator[Grid]:
    """With `mend`, a row that is too long is put right where an unquoted comma plainly made it so."""
    blocks = _read_ahead(source.blocks())
    delimiter, quoted = "", None
    mended: list[int] = []
    for line, text in blocks:
        if not delimiter:
            delimiter = find_delimiter(source, text, width, is_header)
            source.notes.append(f"{_NAMES.get(delimiter, delimiter)}-separated")
        has_quotes = '"' in text
        if has_quotes and quoted is None:
            quoted = _uses_quoting(text, delimiter)
        if has_quotes and quoted:
            rows, lines = _parse_quoted(source, line, text, blocks, delimiter)
        elif grid := _parse_regular(line, text, delimiter):
            yield grid
            continue
        else:
            rows = list(
                csv.reader(io.StringIO(text), delimiter=delimiter, quoting=csv.QUOTE_NONE, skipinitialspace=True)
            )
            lines = list(range(line, line + len(rows)))
        if mend and delimiter == ",":
            mended += _mend_commas(rows, lines, line, text)
        yield from _grids(source, rows, lines, delimiter)
    if mended:
        amount = f"{count(len(mended), 'row')} with more cells than the header, as in line {mended[0]}"
        source.notes.append(f"{amount}, fitted once a comma before a space was read as text")


def _read_ahead(blocks: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Decode the next block while Arrow parses this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while block := coming.result():
            coming = pool.submit(next, blocks, None)
            yield block


def _uses_quoting(text: str, delimiter: str) -> bool | None:
    """Whether a quote that opens a cell is markup, as in CSV, or text, as in `"Weird Al" Yankovic`. None: no sign.

    Files with tabs or bars come both ways. A program that quotes does so correctly, and either where needed or always.
    """
    if delimiter not in "\t|":
        return True
    mark = re.escape(delimiter)
    cells = re.findall(rf'(?m)(?:^|(?<={mark})) *"(?:((?:[^"]|"")*+)" *(?={mark}|$)|(.?))', text)
    if not cells:
        return None
    lines = [line for line in text.split("\n") if line.strip()]
    even = len({line.count(delimiter) for line in lines}) == 1
    if any(stray for _, stray in cells) or (even and any("\n" in inside for inside, _ in cells)):
        return False
    needed = any(re.search(rf'[",\n{mark}]', inside) for inside, _ in cells)
    return needed or sum('"' in line for line in lines) > 0.9 * len(lines)


def _parse_regular(line: int, text: str, delimiter: str) -> Grid | None:
    """None if the lines differ in their numbers of cells."""
    data = text.encode()
    names = [str(n) for n in range(min(text.count(delimiter, 0, text.find("\n")) + 1, MAX_COLUMNS))]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=False, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    if not text.isascii() or any(space in text for space in _ASCII_SPACES.replace(delimiter, "")):
        columns = list(map(pc.utf8_trim_whitespace, columns))
    return Grid(columns, np.arange(line, line + len(table)))


def _parse_quoted(
    source: Source, first: int, text: str, blocks: Iterator[tuple[int, str]], delimiter: str
) -> tuple[list[list[str]], list[int]]:
    """The rows of `text` and their lines. Further blocks are parsed for as long as a quoted cell runs on into them."""
    available = 0
    mark = re.escape(delimiter)
    # A whole quoted cell, with the spaces after it that a strict parser would refuse.
    padded = re.compile(rf'(?m)((?:^|(?<={mark})) *"(?:[^"]|"")*+") *(?={mark}|$)')

    def lines() -> Iterator[str]:
        nonlocal available
        for block in chain([text], (block for _, block in blocks)):
            available += block.count("\n") + (not block.endswith("\n"))
            yield from io.StringIO(padded.sub(r"\1", block) if '" ' in block else block)

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, numbers, line = [], [], first
    try:
        for row in reader:
            rows.append(row)
            numbers.append(line)
            line = first + reader.line_num
            if reader.line_num == available:
                break
    except csv.Error as error:
        cause = (
            "a cell opens with a quote, but does not end with one. Quote the whole cell and double the quotes in it."
        )
        raise source.error(cause, line) from error
    return rows, numbers


def _mend_commas(rows: list[list[str]], lines: list[int], first: int, text: str) -> list[int]:
    """Rejoin `24, place Kléber` in the rows where that gives the usual number of cells. Returns their lines."""
    sizes = Counter(len(row) for row in rows if len(row) > 1)
    if len(sizes) < 2:
        return []
    usual, written, mended = max(sorted(sizes), key=sizes.__getitem__), text.split("\n"), []
    for row, line in zip(rows, lines, strict=True):
        if len(row) <= usual or line - first >= len(written):
            continue
        parts, cells = next(csv.reader([written[line - first]])), list[str]()
        for part in parts:
            cells.append(f"{cells.pop()},{part}" if cells and re.match(r' +[^ "]', part) else part)
        if len(parts) == len(row) and len(cells) == usual:
            row[:] = cells
            mended.append(line)
    return mended


def _grids(source: Source, rows: list[list[str]], lines: list[int], delimiter: str) -> Iterator[Grid]:
    for row, line in zip(rows, lines, strict=True):
        if len(row) > MAX_COLUMNS:
            if "".join(row[MAX_COLUMNS:]).strip():
                raise source.error(f"the row has more than the limit of {MAX_COLUMNS:,} columns.", line)
            del row[MAX_COLUMNS:]
    check_area(source.name, len(rows), max(map(len, rows[:20]), default=0), sum(len(row) or 1 for row in rows))
    narrowest = None if delimiter == "\t" else min((len(row) for row in rows if len(row) > 1), default=None)
    for start in range(0, len(rows), 50_000):  # Rows are padded to the widest, so one wide row must not pad them all.
        part = rows[start : start + 50_000]
        grid = Grid.of_rows(part, lines[start : start + 50_000])
        yield replace(grid, narrowest=narrowest, sizes=np.array(list(map(len, part))))
