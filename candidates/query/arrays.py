"""Operations on sorted arrays. Nodes are always int32, since a search casts the whole array if the types differ."""

import numpy as np

from kg_embed.graph.arrays import ranges
from kg_embed.graph.arrow import to_arrow

NO_NODES = np.empty(0, np.int32)


def run_starts(values: np.ndarray) -> np.ndarray:
    """A mask of the first of each run of equal values."""
    first = np.empty(len(values), bool)
    first[:1] = True
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def distinct(values: np.ndarray) -> np.ndarray:
    """The distinct values in order. This is several times as fast as `np.unique`."""
    if len(values) < 2:
        return values
    values = np.sort(values)
    return values[run_starts(values)]


def numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and each value's position among them."""
    if len(values) < 5_000:
        kept = distinct(values)
        return kept, kept.searchsorted(values)
    encoded = to_arrow(values).dictionary_encode()
    kept = np.frombuffer(encoded.dictionary.buffers()[1], values.dtype, len(encoded.dictionary))
    order = kept.argsort()
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order))
    return kept[order], places[np.frombuffer(encoded.indices.buffers()[1], np.int32, len(values))]


def among(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which of the values are in the sorted array `known`."""
    if not len(known):
        return np.zeros(len(values), bool)
    if len(values) > 5_000 + len(known) // 16 and values.dtype == np.int32:
        marked = np.zeros(max(values.max(), known[-1]) + 1, bool)
        marked[known] = True
        return marked[values]
    return known.take(known.searchsorted(values), mode="clip") == values


def pack(owners: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """One integer for each pair, which sorts as the pairs do."""
    return np.left_shift(owners, 32, dtype=np.int64) | nodes


def unpack(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return pairs >> 32, pairs.astype(np.int32)


def spans(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every position inside the spans: which span it is in, and the position itself."""
    return np.arange(len(starts)).repeat(lengths), ranges(starts, starts + lengths)


def place_in_run(values: np.ndarray) -> np.ndarray:
    """How many equal values come before each one of a sorted array."""
    return np.arange(len(values)) - values.searchsorted(values)


def mask_of(positions: np.ndarray, size: int) -> np.ndarray:
    mask = np.zeros(size, bool)
    mask[positions] = True
    return mask
