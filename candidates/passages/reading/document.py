"""What every reader gives."""

from collections.abc import Callable
from dataclasses import dataclass, field

MAX_FILE = 500_000_000  # Bytes, and characters once it is decompressed.


class Unreadable(Exception):
    """Says why a file gives no text, as in "it is encrypted"."""


@dataclass(frozen=True)
class Block:
    """A paragraph, a list item, a table's row or a page."""

    start: int  # In the document's text.
    text: str  # As long as the stretch of the document that it stands for, so that offsets hold.
    headings: tuple[str, ...] = ()
    page: int | None = None
    plain: Callable[[str], str] = str  # Takes the markup out of a piece of `text`.
    whole: bool = False  # Whether it is one statement whatever its punctuation, as a table's row is.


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

    def append(self, text: str, page: int | None = None, whole: bool = False) -> None:
        """Add a block of a format that is not plain text. Its offsets count a blank line between blocks."""
        if text := text.strip():
            self.blocks.append(Block(self._length, text, self.headings, page, whole=whole))
            self._length += len(text) + 2


def row_text(header: list[str], cells: list[str]) -> str:
    """A table's row, worded so that it can be read alone."""
    names = header if len(header) == len(cells) else [""] * len(cells)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=True) if cell)
