"""What every reader gives."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

MAX_FILE = 500_000_000  # Bytes, and characters once it is decompressed.
LIST_MARK = re.compile(r"\s*(?:[-*•–▪◦\uf0b7]|\d{1,3}[.)])\s")


class Unreadable(Exception):
    """Says why a file gives no text, as in "it is encrypted"."""


class Merged(str):
    """A cell's text, repeated in a further column that the cell spans."""


class Role(Enum):
    PROSE = auto()
    ITEM = auto()  # Of a list.
    ROW = auto()  # Of a table. Like code, it is one statement whatever its punctuation.
    CODE = auto()
    LABEL = auto()  # It stands out as a heading does, by bold or large letters, but is not marked as one.


@dataclass(frozen=True)
class Block:
    """A paragraph, a list item, a table's row or a page."""

    start: int  # In the document's text.
    text: str  # As long as the stretch of the document that it stands for, so that offsets hold.
    headings: tuple[str, ...] = ()
    page: int | None = None
    plain: Callable[[str], str] = str  # Takes the markup out of a piece of `text`.
    role: Role = Role.PROSE


@dataclass
class Document:
    title: str = ""
    blocks: list[Block] = field(default_factory=list)
    _open_headings: dict[int, str] = field(default_factory=dict)  # By level.
    _length: int = 0

    @property
    def headings(self) -> tuple[str, ...]:
        """The headings that a block added now would stand under."""
        return tuple(self._open_headings.values())

    def add_heading(self, level: int, text: str) -> None:
        """The first heading is the title, if it is of the top level and opens a document that has no title yet."""
        self._open_headings = {above: heading for above, heading in self._open_headings.items() if above < level}
        text = " ".join(text.split())
        if level <= 1 and not (self.title or self.blocks):
            self.title = text
        if text and text != self.title:
            self._open_headings[level] = text

    def append(self, text: str, page: int | None = None, role: Role = Role.PROSE) -> None:
        """Add a block of a format that is not plain text. Its offsets count a blank line between blocks."""
        if text := text.strip():
            self.blocks.append(Block(self._length, text, self.headings, page, role=role))
            self._length += len(text) + 2

    def append_table(self, rows: list[list[str]], header: list[str]) -> None:
        """With no `header`, the first row is one, if it seems to be and there are three columns or more.

        Two columns are as often names with their values, and read well without a header.
        """
        if not header and len(rows) > 1 and len(rows[0]) > 2 and _opens_with_header(rows):
            header, *rows = rows
        for row in rows:
            self.append(row_text(header, row), role=Role.ROW)


def _opens_with_header(rows: list[list[str]]) -> bool:
    """Whether the first row holds no values, and one of its cells stands above nothing but values or years."""

    def heads(name: str, *below: str) -> bool:
        cells = [cell for cell in below if any(map(str.isalnum, cell))]
        if any(map(str.isdigit, name)):
            return bool(cells) and all(has_values([cell]) for cell in cells)
        return bool(cells) and all(any(map(str.isdigit, cell)) for cell in cells)

    whole = [row for row in rows if len(row) == len(rows[0])]
    return not has_values(rows[0]) and any(heads(*column) for column in zip(*whole, strict=True))


def has_values(row: list[str]) -> bool:
    """Whether a cell starts with a number other than a year, as "12 kg" or "£5" does."""
    return any(re.match(r"\W?(?!(?:19|20)\d\d\b)\d", cell) for cell in row)


def row_text(header: list[str], cells: list[str]) -> str:
    """A table's row, worded so that it can be read alone."""
    if len(cells) == 2 and not any(header) and cells[0] != cells[1] and all(cells):
        return f"{cells[0].rstrip(':')}: {cells[1]}"
    names = header if len(header) == len(cells) else [""] * len(cells)
    return "; ".join(
        f"{name}: {cell}" if name else cell
        for at, (name, cell) in enumerate(zip(names, cells, strict=True))
        if cell and not (isinstance(cell, Merged) and name == names[at - 1])
    )
