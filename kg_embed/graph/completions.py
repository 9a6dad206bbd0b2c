"""Completing names as they are typed.

The index holds every name and alias as folded words in one text, the best connected entity's first, and the places
where a word starts, sorted by what follows them. A lookup is a binary search, and the earliest places are the best.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kg_embed.graph.arrays import Writable
from kg_embed.graph.arrow import from_arrow, to_arrow
from kg_embed.graph.graph import Graph
from kg_embed.graph.names import MAX_NAME_LENGTH
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import STOP_WORDS, WORD, fold

_SORTED_BYTES = 8
_MOST_WORDS = 8  # Of the typed text's last words, how many may belong to the name.
_SPACE, _BATCH = ord(" "), 100_000


@dataclass(frozen=True)
class Completion:
    id: str
    text: str
    kind: str | None
    start: int  # The character of the typed text from which `text` replaces it.


def index_completions(graph: Graph, part: Writable) -> None:
    degrees = np.diff(graph.offsets)
    owners = np.concatenate([np.arange(len(degrees), dtype=np.int32), from_arrow(graph.aliases["node"], np.int32)])
    columns = graph.nodes["name"], graph.aliases["alias"]
    names = pa.concat_arrays([column.cast(pa.large_string()).combine_chunks() for column in columns])
    rows = np.flatnonzero(((degrees > 0) & ~graph.is_literal())[owners])
    rows = rows[np.argsort(-degrees[owners[rows]], kind="stable")]
    lines = bytearray()
    for start in range(0, len(rows), _BATCH):
        batch = names.take(to_arrow(rows[start : start + _BATCH])).to_pylist()
        lines += "".join(map(_line, batch)).encode()
    text = np.frombuffer(lines + bytes(_SORTED_BYTES), np.uint8)
    places = np.flatnonzero(text == _SPACE) + 1
    keys = np.lib.stride_tricks.sliding_window_view(text, _SORTED_BYTES)[places].view(">u8")[:, 0]
    position = np.min_scalar_type(len(text))
    part.put_array("text", text)
    part.put_array("places", places[keys.astype(np.uint64).argsort()].astype(position))
    part.put_array("ends", np.flatnonzero(text == ord("\n")).astype(position))
    part.put_array("nodes", owners[rows])


def _line(name: str | None) -> str:
    """A space stands before each word."""
    return f" {' '.join(fold(name))}\n" if name and len(name) <= MAX_NAME_LENGTH else "\n"


class Completer:
    def __init__(self, typed: TypedGraph) -> None:
        part = typed.derive("completions", lambda part: index_completions(typed.graph, part))
        self._text, self._places, self._ends, self._nodes = map(part.array, ("text", "places", "ends", "nodes"))
        self._graph, self._schema = typed.graph, typed.schema

    def complete(self, typed: str, top: int) -> list[Completion]:
        """The entities whose names go on from the longest possible run of the text's last words."""
        for word in list(WORD.finditer(typed))[-_MOST_WORDS:]:
            words = fold(typed[word.start() :])
            if word.start() and STOP_WORDS.issuperset(words):  # Within a question, "the" begins no name yet.
                break
            if nodes := self._starting_with(" ".join(words).encode(), top):
                return [Completion(self._graph.id(n), self._graph.text(n), self._kind(n), word.start()) for n in nodes]
        return []

    def _starting_with(self, prefix: bytes, top: int) -> list[int]:
        """A name that is typed in full comes first, then those that start so, then those with such a later word."""
        text, head = self._text, prefix[:_SORTED_BYTES]

        def key(place: np.integer) -> bytes:
            return text[int(place) : int(place) + len(head)].tobytes()

        low, high = bisect_left(self._places, head, key=key), bisect_right(self._places, head, key=key)
        places = self._places[low:high].astype(np.int64)
        for offset in range(len(head), len(prefix)):
            places = places[text[places + offset] == prefix[offset]]
        is_later_word = (places > 1) & (text[places - 2] != ord("\n"))
        is_whole = ~is_later_word & (text[places + len(prefix)] == ord("\n"))
        ranks = (1 + is_later_word - is_whole) * len(text) + places
        if len(ranks) > (enough := 20 * top):  # One entity may be found by several aliases.
            ranks = np.partition(ranks, enough)[:enough]
        lines = self._ends.searchsorted((np.sort(ranks) % len(text)).astype(self._ends.dtype))
        return list(dict.fromkeys(self._nodes[lines].tolist()))[:top]

    def _kind(self, node: int) -> str | None:
        return next((self._schema.kinds[kind].name for kind in self._schema.kinds_of(node)), None)
