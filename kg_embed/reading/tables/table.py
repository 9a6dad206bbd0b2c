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

    @property
    def num_rows(self) -> int:
        return next((len(cells.codes) for cells in self.columns.values()), 0)

    def groups(self, columns: Sequence[str]) -> np.ndarray:
        """A number for each row, equal where the rows agree in all the columns, and EMPTY where one is empty."""
        return _combined([self.columns[column].codes for column in columns])

    def is_key(self, columns: Sequence[str]) -> bool:
        """Whether every row has the columns filled, and no two rows agree in them all."""
        groups = self.groups(columns)
        return bool((groups != EMPTY).all() and (np.bincount(groups) <= 1).all())


class Matches:
    """Which rows of a link's target each row of its table points at. The target's columns need not be unique."""

    def __init__(self, table: Table, link: Link, target: Table) -> None:
        codes = []
        for column, target_column in zip(link.columns, link.target_columns, strict=True):
            own, theirs = table.columns[column], target.columns[target_column]
            codes.append(np.r_[positions_in(own, theirs)[own.codes], theirs.codes])
        groups, target_groups = np.split(_combined(codes), [table.num_rows])
        sizes = np.bincount(target_groups + 1, minlength=groups.max(initial=0) + 2)
        self._sorted_targets = np.argsort(target_groups, kind="stable")
        self._starts = (sizes.cumsum() - sizes)[groups + 1]
        self.counts = np.where(groups == EMPTY, 0, sizes[groups + 1])
        self.dangling = np.flatnonzero((self.counts == 0) & (table.groups(link.columns) != EMPTY))

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows, and the target's rows that they point at."""
        rows = np.repeat(np.arange(len(self.counts)), self.counts)
        nth = np.arange(len(rows)) - (self.counts.cumsum() - self.counts)[rows]
        return rows, self._sorted_targets[self._starts[rows] + nth]


def positions_in(cells: Cells, other: Cells) -> np.ndarray:
    """Each distinct text's code in `other`, or EMPTY. One more EMPTY follows, so that EMPTY can index the result."""
    return np.append(pc.index_in(cells.texts, other.texts).fill_null(EMPTY).to_numpy(), np.int32(EMPTY))


def _combined(columns: Sequence[np.ndarray]) -> np.ndarray:
    groups = columns[0]
    for codes in columns[1:]:
        pairs = groups.astype(np.int64) << 32 | codes
        groups = np.where((groups == EMPTY) | (codes == EMPTY), EMPTY, np.unique(pairs, return_inverse=True)[1])
    return groups
