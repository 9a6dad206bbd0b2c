"""Where derived arrays are kept, on disk or in memory, and a few operations on sorted arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa


class Writable(Protocol):
    @property
    def info(self) -> dict[str, Any]: ...

    def put_array(self, name: str, array: np.ndarray) -> None: ...

    def put_table(self, name: str, table: pa.Table) -> None: ...


class Readable(Protocol):
    @property
    def info(self) -> dict[str, Any]: ...

    def array(self, name: str) -> np.ndarray: ...

    def table(self, name: str) -> pa.Table: ...


# Given a part's name and the function that builds it, returns the part. It may return a stored one instead of building.
Derive = Callable[[str, Callable[[Writable], None]], Readable]


@dataclass
class MemoryPart:
    """A part that is never stored."""

    info: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    tables: dict[str, pa.Table] = field(default_factory=dict)

    def put_array(self, name: str, array: np.ndarray) -> None:
        self.arrays[name] = array
        array.flags.writeable = False  # As a stored array is.

    def put_table(self, name: str, table: pa.Table) -> None:
        self.tables[name] = table

    def array(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def table(self, name: str) -> pa.Table:
        return self.tables[name]


def derive_in_memory(name: str, build: Callable[[Writable], None]) -> Readable:
    part = MemoryPart()
    build(part)
    return part


@dataclass(frozen=True)
class Lists:
    """A list of numbers for each row, all in one array."""

    starts: np.ndarray  # (rows + 1,)
    items: np.ndarray

    @classmethod
    def load(cls, part: Readable, name: str) -> "Lists":
        return cls(part.array(f"{name}_starts"), part.array(name))

    def save(self, part: Writable, name: str) -> None:
        part.put_array(f"{name}_starts", self.starts)
        part.put_array(name, self.items)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.items[self.starts[row] : self.starts[row + 1]]

    def counts(self, flags: np.ndarray) -> np.ndarray:
        """For each row, how many of its items are flagged. `flags` has a bool for every number that may be an item."""
        return np.diff(np.flatnonzero(flags[self.items]).searchsorted(self.starts))


def starts_of(lengths: np.ndarray | list[int]) -> np.ndarray:
    """Where each of some consecutive runs starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """`np.arange(start, end)` for every pair, joined."""
    lengths = ends - starts
    return np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)


def evenly_spread(starts: np.ndarray, count: int) -> np.ndarray:
    """(runs, count) positions spread over each run. Those of an empty run are valid positions of another."""
    picks = starts[:-1, None] + (np.arange(count) + 0.5) / count * np.diff(starts)[:, None]
    return picks.astype(np.int64).clip(max=starts[-1] - 1)
