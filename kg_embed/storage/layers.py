"""A small layer of edits over a large array or table, so that a change need not write it all again.

The edited rows are a list of pieces. A piece is a run of rows, of the large base or of the layer's own few rows, and a
number to add to each of them, which keeps an array of positions right when rows are put in before them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.lib.mixins import NDArrayOperatorsMixin

Rows: TypeAlias = np.ndarray | pa.Table
_IS_OWN, _START, _LENGTH, _SHIFT = range(4)  # The columns of an array of pieces.
_COST_OF_A_CALL, _COST_OF_A_ROW = 3000, 10  # Of looking rows up, in rows that could be copied in the same time.


@dataclass(frozen=True)
class Edit:
    """Ranges of rows, in order and apart, each of which gives way to `lengths` new rows."""

    starts: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray
    rows: Rows  # The new rows of all the ranges.
    shifts: np.ndarray | int = 0  # What each range adds to the values of all old rows after it.

    @classmethod
    def of_rows(cls, deleted: np.ndarray, before: np.ndarray, rows: Rows) -> "Edit":
        """Delete some rows, and put each new one before the old row at its place in `before`, which is sorted."""
        starts = np.r_[before, deleted].astype(np.int64)
        order = np.argsort(starts, kind="stable")
        is_new = order < len(before)
        return cls(starts[order], starts[order] + ~is_new, is_new.astype(np.int64), rows)

    @classmethod
    def of_starts(cls, starts: np.ndarray, lists: np.ndarray, growth: np.ndarray, count: int) -> "Edit":
        """For the array of where each list starts: some sorted `lists` grow or shrink, and there are `count` in all."""
        known = len(starts) - 1
        is_old, sizes = lists < known, np.zeros(count - known, np.int64)
        sizes[lists[~is_old] - known] = growth[~is_old]
        places, appended = np.r_[lists[is_old] + 1, known + 1], starts[-1] + growth[is_old].sum() + sizes.cumsum()
        return cls(places, places, np.r_[np.zeros(is_old.sum(), int), len(sizes)], appended, np.r_[growth[is_old], 0])


def whole(length: int) -> np.ndarray:
    """The pieces of rows that have not been edited."""
    return np.array([[0, 0, length, 0]], np.int64)


def edited(pieces: np.ndarray, own_rows: int, edit: Edit) -> np.ndarray:
    """The pieces after an edit whose rows are appended to the layer's `own_rows` earlier ones."""
    bounds = np.r_[0, pieces[:, _LENGTH].cumsum()]
    cuts = np.unique(np.r_[bounds, edit.starts, edit.ends])
    places, source = cuts[:-1], bounds.searchsorted(cuts[:-1], "right") - 1
    ranges_before = edit.starts.searchsorted(places, "right")
    kept = pieces[source]
    kept[:, _START] += places - bounds[source]
    kept[:, _LENGTH] = np.diff(cuts) * (places >= np.r_[0, edit.ends][ranges_before])
    kept[:, _SHIFT] += np.r_[0, np.broadcast_to(edit.shifts, len(edit.starts)).cumsum()][ranges_before]
    new = np.zeros((len(edit.starts), 4), np.int64)
    new[:, _IS_OWN], new[:, _START], new[:, _LENGTH] = 1, own_rows + edit.lengths.cumsum() - edit.lengths, edit.lengths
    pieces = np.r_[new, kept][np.argsort(np.r_[edit.starts, places], kind="stable")]
    return _joined(pieces[pieces[:, _LENGTH] > 0])


def _joined(pieces: np.ndarray) -> np.ndarray:
    """The same rows, with pieces that continue one another made one."""
    expected = pieces[:-1].copy()
    expected[:, _START] += expected[:, _LENGTH]
    firsts = np.flatnonzero(
        np.r_[True, (pieces[1:] != expected)[:, [_IS_OWN, _START, _SHIFT]].any(axis=1)][: len(pieces)]
    )
    joined = pieces[firsts]
    joined[:, _LENGTH] = np.add.reduceat(pieces[:, _LENGTH], firsts)
    return joined


class LayeredArray(NDArrayOperatorsMixin):
    """A read-only array of one dimension that looks a few rows up in its pieces.

    It is put together in memory only when all of it is wanted, or once it has been read so often that this pays.
    """

    def __init__(self, base: np.ndarray, own: np.ndarray, pieces: np.ndarray) -> None:
        self._base, self._own, self._pieces = base, own, pieces
        self._bounds = np.r_[0, pieces[:, _LENGTH].cumsum()]
        self.shape, self.dtype = (int(self._bounds[-1]),), base.dtype
        self._whole: np.ndarray | None = None
        self._credit = len(self)  # Rows that could be copied in the time that looking up may take.

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Any:
        if self._whole is not None:
            return self._whole[rows]
        if isinstance(rows, slice):
            start, stop, stride = rows.indices(len(self))
            if stride == 1 and self._affords(max(stop - start, 0)):
                return self._run(start, max(start, stop))
        elif (numbers := np.asarray(rows)).dtype.kind == "i" and self._affords(_COST_OF_A_ROW * numbers.size):
            return self._take(numbers.ravel()).reshape(numbers.shape)[()]
        return self.__array__()[rows]

    def searchsorted(self, values: Any, side: Literal["left", "right"] = "left") -> Any:
        """Piece by piece: first among the pieces' last rows, then among the rows that the piece is cut from."""
        if self._whole is not None or not len(self) or not self._affords(_COST_OF_A_ROW * np.size(values)):
            return self.__array__().searchsorted(values, side)
        values, last = np.asarray(values), len(self._pieces) - 1
        places = self._last_rows.searchsorted(values.ravel(), side).clip(max=last)
        found = self._bounds[places]
        for piece in np.unique(places).tolist():
            rows, shift = self._source(piece)
            wanted = values.ravel()[places == piece]
            found[places == piece] += rows.searchsorted(wanted - shift if shift else wanted, side)
        return found.reshape(values.shape)[()]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self._whole is None:
            self._whole = self._run(0, len(self))
        return np.array(self._whole, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*(np.asarray(x) if isinstance(x, LayeredArray) else x for x in inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.__array__(), name)

    def _affords(self, cost: int) -> bool:
        self._credit -= _COST_OF_A_CALL + cost
        return self._credit > 0

    def _source(self, piece: int) -> tuple[np.ndarray, int]:
        is_own, start, length, shift = self._pieces[piece].tolist()
        return (self._own if is_own else self._base)[start : start + length], shift

    def _run(self, start: int, stop: int) -> np.ndarray:
        run = np.empty(stop - start, self.dtype)
        for piece in range(self._bounds.searchsorted(start, "right") - 1, self._bounds.searchsorted(stop)):
            (rows, shift), first = self._source(piece), int(self._bounds[piece])
            rows = rows[max(start - first, 0) : stop - first]
            place = run[max(first - start, 0) :][: len(rows)]
            if shift:
                np.add(rows, shift, out=place)
            else:
                place[:] = rows
        run.flags.writeable = False
        return run

    def _take(self, rows: np.ndarray) -> np.ndarray:
        rows = np.where(rows < 0, rows + len(self), rows)
        if len(rows) and not 0 <= rows.min() <= rows.max() < len(self):
            raise IndexError("A row is outside the array.")
        places = self._bounds.searchsorted(rows, "right") - 1
        is_own, starts, _, shifts = self._pieces[places].T
        found, rows, is_own = np.empty(len(rows), self.dtype), starts + rows - self._bounds[places], is_own == 1
        found[is_own], found[~is_own] = self._own[rows[is_own]], self._base[rows[~is_own]]
        return found + shifts.astype(self.dtype) if shifts.any() else found

    @cached_property
    def _last_rows(self) -> np.ndarray:
        return self._take(self._bounds[1:] - 1)


def assemble_table(base: pa.Table, own: pa.Table, pieces: np.ndarray) -> pa.Table:
    """In one chunk, since Arrow would otherwise join the chunks again for every `take`."""
    slices = [(own if is_own else base).slice(start, length) for is_own, start, length, _ in pieces.tolist()]
    return pa.concat_tables(slices).combine_chunks() if slices else base.slice(0, 0)
