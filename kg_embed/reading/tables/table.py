"""What every source of tables is read into, and how its rows are matched by their keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from kg_embed.reading.tables.cells import EMPTY, Cells


@dataclass(frozen=True)
class Link:
    """A foreign key: `columns` hold the values of `target_columns` in the table `target`."""

    columns: tuple[str, ...]
    target: str
    target_columns: tuple[str, ...]
    inferred: bool = False


@dataclass
class Table:
    """`key` and `links` are what the source declares. `notes` gathers what the summary should say."""

    name: str
    columns: dict[str, Cells]
    key: tuple[str, ...] = ()
    links: list[Link] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    declares_links: bool = False
    # For each column of lists: its separator, the row that each item comes from, and the items.
    lists: dict[str, tuple[str, np.ndarray, Cells]] = field(default_factory=dict)

    @property
    def num_rows(self) -> int:
        return next((len(cells.codes) for cells in self.columns.values()), 0)

    def values(self, column: str) -> tuple[np.ndarray, Cells]:
        """A column's cells, or the items of its lists, after the row that each comes from."""
        if column in self.lists:
            return self.lists[column][1:]
        return np.arange(self.num_rows), self.columns[column]

    def split_label(self, label: str) -> tuple[str, ...]:
        """The columns that "a+b" stands for."""
        return (label,) if label in self.columns else tuple(label.split("+"))

    def groups(self, columns: Sequence[str]) -> np.ndarray:
        """A number for each row, equal where the rows agree in all the columns, and EMPTY where one is empty."""
        return _combined([self.columns[column].codes for column in columns])

    def is_key(self, columns: Sequence[str]) -> bool:
        """Whether every row has the columns filled, and no two rows agree in them all."""
        groups = self.groups(columns)
        return bool((groups != EMPTY).all() and (np.bincount(groups) <= 1).all())


def column_names(header: Sequence[str]) -> list[str]:
    """A name of its own for each column: "column 3" if it has none, and "price 2" for the second "price"."""
    names: dict[str, None] = {}
    for at, cell in enumerate(header, 1):
        first = name = " ".join(cell.split()) or f"column {at}"
        for number in range(2, len(header) + 2):
            if name not in names:
                break
            name = f"{first} {number}"
        names[name] = None
    return list(names)


class Matches:
    """Which rows of a link's target each row of its table points at. The target's columns need not be unique.

    For a column of lists, read "item" for "row of its table".
    """

    def __init__(self, table: Table, link: Link, target: Table) -> None:
        alone = len(link.columns) == 1
        self.cells = [table.values(column)[1] if alone else table.columns[column] for column in link.columns]
        codes = []
        for own, target_column in zip(self.cells, link.target_columns, strict=True):
            theirs = target.columns[target_column]
            codes.append(np.r_[positions_in(own, theirs)[own.codes], theirs.codes])
        groups, target_groups = np.split(_combined(codes), [len(self.cells[0].codes)])
        sizes = np.bincount(target_groups + 1, minlength=groups.max(initial=0) + 2)
        self._sorted_targets = np.argsort(target_groups, kind="stable")
        self._starts = (sizes.cumsum() - sizes)[groups + 1]
        self.counts = np.where(groups == EMPTY, 0, sizes[groups + 1])
        self.dangling = np.flatnonzero((self.counts == 0) & np.all([c.codes != EMPTY for c in self.cells], axis=0))

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows, and the target's rows that they point at."""
        rows, positions = expand(self._starts, self.counts)
        return rows, self._sorted_targets[positions]


def expand(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every position in these ranges: which range it is in, and the position."""
    ranges = np.repeat(np.arange(len(sizes)), sizes)
    return ranges, np.arange(len(ranges)) + (starts - (sizes.cumsum() - sizes))[ranges]


def positions_in(cells: Cells, other: Cells) -> np.ndarray:
    """Each distinct text's code in `other`, or EMPTY. One more EMPTY follows, so that EMPTY can index the result."""
    return np.append(pc.index_in(cells.texts, other.texts).fill_null(EMPTY).to_numpy(), np.int32(EMPTY))


def _combined(columns: Sequence[np.ndarray]) -> np.ndarray:
    groups = columns[0]
    for codes in columns[1:]:
        pairs = groups.astype(np.int64) << 32 | codes
        groups = np.where((groups == EMPTY) | (codes == EMPTY), EMPTY, np.unique(pairs, return_inverse=True)[1])
    return groups
