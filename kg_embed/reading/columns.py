"""Which columns a kind of table has, and how a header names them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kg_embed.reading.formats.grid import Grid


@dataclass(frozen=True)
class Column:
    role: str
    names: str  # A pattern for the header cell, in lower case and without spaces or accents. Best alternative first.
    required: bool = True  # The table must have it.
    may_be_empty: bool = False
    may_be_list: bool = False
    telltales: Sequence[
        str
    ] = ()  # Names that make a row a header, in their place, even if its other cells are unknown.


@dataclass(frozen=True)
class Layout:
    """`positions` places the roles in a table with no header, given its first rows. None: they cannot be told."""

    what: str  # For messages: "a graph needs ...".
    columns: Sequence[Column]
    positions: Callable[[Grid], Sequence[str | None] | None]
    hint: str = "Add a header row that names them."
    recurring: str | None = None  # A role whose values are expected to come again.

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


def plain(name: str) -> str:
    """A column name without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name[:100]).casefold())
