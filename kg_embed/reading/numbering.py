"""From ids to numbers."""

from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os.path import commonprefix

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading import freebase
from kg_embed.reading.formats.batch import FactBatch

TEXT = pa.large_string()
_FIRST_BYTES = np.array([2**64 - 2 ** (64 - 8 * size) for size in range(9)], np.uint64)  # Masks, by how many are kept.


@dataclass(frozen=True)
class Numbered:
    """Nodes and relations are numbered in the order of their ids, so the order of the rows leaves no trace."""

    facts: np.ndarray  # (n, 3) int32
    nodes: pa.Array
    literal: np.ndarray  # (nodes,) bool
    relations: pa.Array


def number(batches: list[FactBatch]) -> Numbered:
    """This empties `batches`, to free their text as early as it can."""
    literals = pa.chunked_array([batch.literals for batch in batches if batch.literals is not None], pa.string())
    columns = [pa.chunked_array([getattr(batch, end) for batch in batches], pa.string()) for end in ("heads", "tails")]
    relations = pa.chunked_array([batch.relations for batch in batches], pa.dictionary(pa.int32(), pa.string()))
    batches.clear()
    facts = np.empty((len(relations), 3), np.int32)
    relation_ids, numbers = _sorted(_encode(relations, facts[:, 1]))
    facts[:, 1] = numbers[facts[:, 1]]
    with ThreadPoolExecutor(2) as pool:
        heads, tails = pool.map(_encode, columns, (facts[:, 0], facts[:, 2]))
    del columns, relations
    pa.default_memory_pool().release_unused()
    nodes, numbers = _merge_spellings(*_sorted(pa.concat_arrays([heads, tails])))
    for end, part in zip((0, 2), np.split(numbers, [len(heads)]), strict=True):
        facts[:, end] = part[facts[:, end]]
    literal = np.asarray(pc.is_in(nodes, literals.cast(TEXT))) if len(literals) else np.zeros(len(nodes), bool)
    return Numbered(facts, nodes, literal, relation_ids)


def _encode(column: pa.ChunkedArray, out: np.ndarray) -> pa.Array:
    """The distinct values. Each row's position among them goes in `out`."""
    if not len(column):
        return pa.array([], TEXT)
    if pa.types.is_dictionary(column.type):
        return _gathered(column.unify_dictionaries(), out).cast(TEXT)
    column = pa.chunked_array([chunk for chunk in column.chunks if len(chunk)])
    longest = max(pc.max(pc.binary_length(chunk)).as_py() for chunk in column.chunks)
    start = _common_start(column)
    if longest > len(start) + 8 or not all(_bytes_of(chunk).all() for chunk in column.chunks):
        return _gathered(column.dictionary_encode(), out).cast(TEXT)
    # Codes such as Q42 and /m/0x, which hold no zero byte, are told apart by their keys. Integers hash far faster.
    keys = _gathered(pa.chunked_array([_keys(chunk, len(start)) for chunk in column.chunks]).dictionary_encode(), out)
    ends = pa.Array.from_buffers(pa.binary(8), len(keys), [None, pa.py_buffer(keys.to_numpy().astype(">u8"))])
    return pc.ascii_rtrim(pc.binary_replace_slice(ends.cast(pa.large_binary()), 0, 0, start).cast(TEXT), "\0")


def _gathered(encoded: pa.ChunkedArray, out: np.ndarray) -> pa.Array:
    np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks], out=out)
    return encoded.chunks[-1].dictionary


def _sorted(ids: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids in order, and where each one went."""
    numbers = np.empty(len(ids), np.int32)
    if not len(ids):
        return ids, numbers
    order = _keys(ids, len(_common_start(ids))).argsort()
    ids = ids.take(order)
    if pc.greater(ids[:-1], ids[1:]).true_count:
        refined = pc.sort_indices(ids).to_numpy()
        ids, order = ids.take(refined), order[refined]
    is_first = np.r_[True, np.asarray(pc.not_equal(ids[:-1], ids[1:]))]
    numbers[order] = is_first.cumsum() - 1
    return ids.filter(is_first), numbers


def _common_start(ids: pa.Array | pa.ChunkedArray) -> bytes:
    return commonprefix([end.as_py().encode() for end in pc.min_max(ids).values()])


def _offsets_of(ids: pa.Array) -> np.ndarray:
    return np.frombuffer(ids.buffers()[1], np.int64 if ids.type == TEXT else np.int32)[ids.offset :][: len(ids) + 1]


def _bytes_of(ids: pa.Array) -> np.ndarray:
    """All the ids, end to end."""
    offsets = _offsets_of(ids)
    return np.frombuffer(ids.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def _keys(ids: pa.Array, start: int) -> np.ndarray:
    """The 8 bytes of each id from `start`, as an integer. These sort far faster than text, and often suffice."""
    offsets, data = _offsets_of(ids), np.concatenate([_bytes_of(ids), np.zeros(8, np.uint8)])
    from_each_byte = np.ndarray(len(data) - 7, ">u8", data, strides=(1,))
    keys = from_each_byte[offsets[:-1] - offsets[0] + start].astype(np.uint64)
    return keys & _FIRST_BYTES[np.minimum(np.diff(offsets) - start, 8)]


def _merge_spellings(ids: pa.Array, numbers: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Make one node of a Freebase id that is spelled in several ways. The first spelling in order stands for it."""

    def occurs(start: str) -> bool:
        at = bisect_left(ids, start, key=lambda id: id.as_py())
        return at < len(ids) and ids[at].as_py().startswith(start)

    if sum(any(occurs(prefix + kind + mark) for kind in "mg") for prefix, mark in freebase.SPELLINGS) < 2:
        return ids, numbers
    merged = _freebase_keys(ids).dictionary_encode().indices.to_numpy()
    return ids.take(np.unique(merged, return_index=True)[1]), merged[numbers]


def is_freebase(ids: pa.Array) -> pa.Array:
    return pc.match_substring_regex(ids, f"^{freebase.ID}$")


def _freebase_keys(ids: pa.Array) -> pa.Array:
    return pc.if_else(is_freebase(ids), pc.replace_substring_regex(ids, freebase.KEY, r"\1."), ids)


def locate_nodes(ids: pa.Array, known: pa.Array) -> np.ndarray:
    """Each id's position in `known`, in any of Freebase's spellings, or -1."""
    found = _positions(ids, known)
    missing = np.flatnonzero(found < 0)
    missing = missing[np.asarray(is_freebase(ids.take(missing)))]
    if len(missing):
        found[missing] = _positions(_freebase_keys(ids.take(missing)), _freebase_keys(known))
    return found


def _positions(ids: pa.Array, known: pa.Array) -> np.ndarray:
    if len(ids) > len(known) / 4:
        return np.array(pc.index_in(ids, known.cast(ids.type)).fill_null(-1))
    # Hashing the few and scanning the many is several times as fast.
    present = np.flatnonzero(np.asarray(pc.is_in(known, ids.cast(known.type))))
    return np.r_[present, -1].astype(np.int32)[
        np.asarray(pc.index_in(ids, known.take(present).cast(ids.type)).fill_null(-1))
    ]


def locate_relations(ids: pa.Array, known: pa.Array) -> np.ndarray:
    found = freebase.match_relations(ids.to_pylist(), known.to_pylist())
    return np.array([-1 if at is None else at for at in found], np.int32)
