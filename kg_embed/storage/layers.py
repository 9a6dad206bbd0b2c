"""A small layer of edits over a large array or table, so that a change need not write it all again.

The edited rows are a list of pieces. A piece is a run of rows, of the large base or of the layer's own few rows, and a
number to add to each of them, which keeps an array of positions right when rows are put in before them.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

Rows = np.ndarray | pa.Table
_IS_OWN, _START, _LENGTH, _SHIFT = range(4)  # The columns of an array of pieces.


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


def assemble_array(base: np.ndarray, own: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    rows, at = np.empty((pieces[:, _LENGTH].sum(), *base.shape[1:]), base.dtype), 0
    for is_own, start, length, shift in pieces.tolist():
        piece = (own if is_own else base)[start : start + length]
        if shift:
            np.add(piece, shift, out=rows[at : at + length])
        else:
            rows[at : at + length] = piece
        at += length
    rows.flags.writeable = False  # As a stored array is.
    return rows


def assemble_table(base: pa.Table, own: pa.Table, pieces: np.ndarray) -> pa.Table:
    """In one chunk, since Arrow would otherwise join the chunks again for every `take`."""
    slices = [(own if is_own else base).slice(start, length) for is_own, start, length, _ in pieces.tolist()]
    return pa.concat_tables(slices).combine_chunks() if slices else base.slice(0, 0)
