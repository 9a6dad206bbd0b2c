"""The one name lookup. Its index holds hashes of each name's spellings, sorted so that a lookup is a binary search."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import chain
from zlib import crc32

import numpy as np
import pyarrow as pa

from kg_embed.graph.arrays import Readable, Writable
from kg_embed.graph.arrow import from_arrow, lowered, to_arrow
from kg_embed.graph.graph import Graph
from kg_embed.graph.words import STOP_WORDS, fold, plural, singular

MAX_NAME_WORDS = 24
MAX_NAME_LENGTH = 400  # Characters. Anything longer is a text, which nobody types as a name.
MAX_NAMESAKES = 32
_MAX_INITIALS = 8
_ALPHABET_NAMES = 50_000
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # Hashes, nodes and spellings.
_QUALIFIER = re.compile(r"\s*(?:\(.*\)\s*$|[,:]\s.*$)")


class Spelling(IntEnum):
    """How much of a node's name a key holds."""

    NAME = 0
    ALIAS = 1
    COMMON_WORD = 2  # A name or alias that questions also use in passing: "it", a word of a relation or of a kind.
    SHORTENED = 3  # Without an article, a qualifier or middle names.
    LAST_WORD = 4
    FIRST_WORD = 5  # Also a literal that only repeats the name of the entity that it belongs to.
    INITIALS = 6  # Of two or more capitalised words: "USA". Many ordinary words are also somebody's initials.


def index_names(graph: Graph, mediators: np.ndarray, schema_words: Iterable[str], part: Writable) -> None:
    """`schema_words` are the folded words of the graph's relations and kinds."""
    columns = _in_order(*name_rows(graph, mediators, schema_words), np.diff(graph.offsets))
    for label, column in zip(("hashes", "nodes", "spellings"), columns, strict=True):
        part.put_array(label, column)
    sample = [*graph.nodes["name"][:_ALPHABET_NAMES].to_pylist(), *graph.aliases["alias"][:_ALPHABET_NAMES].to_pylist()]
    letters = Counter("".join(fold(" ".join(name for name in sample if name and len(name) <= MAX_NAME_LENGTH))))
    part.info["alphabet"] = "".join([letter for letter, _ in letters.most_common() if letter.isalpha()][:40])


def spell(graph: Graph, nodes: np.ndarray | None = None) -> Rows:
    """Every spelling of these nodes, or of all, in no order."""
    hashes, owners, spellings = array("Q"), array("i"), array("B")
    table, aliases = (
        (graph.nodes, graph.aliases) if nodes is None else (graph.nodes.take(nodes), graph.aliases_of(nodes))
    )
    texts = chain.from_iterable(batch["name"].to_pylist() for batch in table.to_batches(100_000))
    names = zip(range(len(table)) if nodes is None else nodes.tolist(), texts, strict=True)
    others = zip(aliases["node"].to_pylist(), aliases["alias"].to_pylist(), strict=True)
    for whole, rows in ((Spelling.NAME, names), (Spelling.ALIAS, others)):
        for node, name in rows:
            if not name or len(name) > MAX_NAME_LENGTH:
                continue
            for key, spelling in _keys(name, whole):
                hashes.append(_hash(key))
                owners.append(node)
                spellings.append(spelling)
    return np.asarray(hashes), np.asarray(owners), np.asarray(spellings)


def name_rows(
    graph: Graph, mediators: np.ndarray, schema_words: Iterable[str], nodes: np.ndarray | None = None
) -> Rows:
    """What the index holds for these nodes, or for all, in no order."""
    hashed, owners, spelled = spell(graph, nodes)
    common = {form for word in {*STOP_WORDS, *schema_words} for form in (word, plural(word), singular(word))}
    whole_rows = np.flatnonzero(spelled <= Spelling.ALIAS)
    is_common = np.isin(hashed[whole_rows], np.array([_hash(word) for word in common], np.uint64))
    spelled[whole_rows[is_common]] = Spelling.COMMON_WORD
    is_indexed = np.zeros(len(graph.nodes), bool)
    is_indexed[slice(None) if nodes is None else nodes] = True
    is_indexed &= graph.offsets[1:] > graph.offsets[:-1]
    wanted = is_indexed[owners] & ((spelled <= Spelling.COMMON_WORD) | ~mediators[owners])
    spelled[_name_literals(graph, mediators, is_indexed)[owners] & (spelled < Spelling.FIRST_WORD)] = (
        Spelling.FIRST_WORD
    )
    return hashed[wanted], owners[wanted], spelled[wanted]


def _in_order(
    hashes: np.ndarray, nodes: np.ndarray, spellings: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows by hash, then by spelling, then with the best-connected node first.

    The three ranks are packed into one integer, which sorts several times faster than three columns do.
    """
    order = np.argsort(hashes)
    hashes = hashes[order]
    by_degree = np.argsort(-degrees, kind="stable").astype(np.int32)
    node_ranks = np.empty_like(by_degree)
    node_ranks[by_degree] = np.arange(len(by_degree))
    node_bits, spelling_bits = len(degrees).bit_length(), max(Spelling).bit_length()
    keys = np.zeros(len(hashes), np.int64)
    np.cumsum(hashes[1:] != hashes[:-1], out=keys[1:])
    keys = (keys << spelling_bits | spellings[order]) << node_bits | node_ranks[nodes[order]]
    keys.sort()
    spellings = (keys >> node_bits & (1 << spelling_bits) - 1).astype(np.uint8)
    return hashes, by_degree[keys & (1 << node_bits) - 1], spellings


def _name_literals(graph: Graph, mediators: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Flags for the literals that only spell all or part of an entity's name. A mention of one means the entity."""
    literals = np.flatnonzero(graph.is_literal() & among)
    owners = graph.targets[graph.offsets[literals]]
    literals, owners = literals[~mediators[owners]], owners[~mediators[owners]]
    names = graph.nodes["name"]
    rows = zip(literals.tolist(), names.take(literals).to_pylist(), names.take(owners).to_pylist(), strict=True)
    flags = np.zeros(len(graph.nodes), bool)
    for node, text, owner in rows:
        if text and owner and max(len(text), len(owner)) <= MAX_NAME_LENGTH:
            flags[node] = text == owner or set(fold(text)) <= set(fold(owner))
    return flags


def named(graph: Graph, text: str, index: "NameIndex | None" = None) -> list[int]:
    """The node with this id, or else the nodes with this name, or else with this alias, in any case.

    Those with the most facts come first. An index makes the lookup quick, and then, as a last resort, accents and
    punctuation may differ too.
    """
    if (node := graph.find(text)) is None:
        return _with_name(graph, text, index)
    if graph.offsets[node] < graph.offsets[node + 1]:
        return [node]
    # An id whose facts were all removed must not hide the things that have it as their name.
    return [other for other in _with_name(graph, text, index) if other != node] or [node]


def _with_name(graph: Graph, text: str, index: "NameIndex | None") -> list[int]:
    nodes = called(graph, text, index)
    if all(graph.nodes["literal"].take(to_arrow(nodes)).to_pylist()):  # In RDF, an alias is also the name of a literal.
        aliases = graph.aliases if index is None else graph.aliases_of(index.nodes_of(text, Spelling.COMMON_WORD))
        nodes = np.union1d(nodes, from_arrow(aliases["node"], np.int32)[_same_text(aliases["alias"], text)])
    if not len(nodes) and index is not None:
        nodes = index.nodes_of(text, Spelling.COMMON_WORD)
    return nodes[np.argsort(graph.offsets[nodes] - graph.offsets[nodes + 1], kind="stable")].tolist()


def called(graph: Graph, text: str, index: "NameIndex | None" = None) -> np.ndarray:
    """All nodes, sorted, whose name is this text in any case. With no index, every name is read."""
    if index is None or len(text) > MAX_NAME_LENGTH or not 0 < len(fold(text)) <= MAX_NAME_WORDS:
        return np.flatnonzero(_same_text(graph.nodes["name"], text))
    nodes = index.nodes_of(text, Spelling.COMMON_WORD)
    if any(chunk.true_count for chunk in graph.nodes["literal"].chunks):
        # A literal that repeats its owner's name is filed among the first words, of which there may be very many.
        loose = index.filed_as(text, Spelling.FIRST_WORD)
        nodes = np.union1d(nodes, loose[from_arrow(graph.nodes["literal"].take(to_arrow(loose)), bool)])
    return nodes[_same_text(graph.nodes["name"].take(to_arrow(nodes)), text)]


def _same_text(texts: pa.ChunkedArray, text: str) -> np.ndarray:
    import pyarrow.compute as pc

    return from_arrow(pc.and_kleene(pc.is_valid(texts), pc.equal(pc.utf8_lower(texts), lowered(text.strip()))), bool)


class NameIndex:
    def __init__(self, part: Readable) -> None:
        self._hashes, self._nodes, self._spellings = map(part.array, ("hashes", "nodes", "spellings"))
        self._alphabet = part.info["alphabet"]

    def find(self, keys: Sequence[str]) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        """For each key that names something: its position, and (node, spelling) pairs, the best connected first."""
        hashes = np.fromiter(map(_hash, keys), np.uint64, len(keys))
        if not len(self._hashes):
            return
        starts = self._hashes.searchsorted(hashes)
        found = np.flatnonzero(self._hashes[starts.clip(max=len(self._hashes) - 1)] == hashes)
        ends = np.minimum(self._hashes.searchsorted(hashes[found], "right"), starts[found] + MAX_NAMESAKES)
        for at, rows in zip(found.tolist(), map(slice, starts[found].tolist(), ends.tolist()), strict=True):
            yield at, list(zip(self._nodes[rows].tolist(), self._spellings[rows].tolist(), strict=True))

    def nodes_of(self, text: str, loosest: Spelling) -> np.ndarray:
        """All nodes, sorted, that the text spells in this way or a fuller one."""
        rows = self._rows(text)
        return np.unique(self._nodes[rows][self._spellings[rows] <= loosest])

    def filed_as(self, text: str, spelling: Spelling) -> np.ndarray:
        """The nodes, in no order, that the text spells in just this way."""
        rows = self._rows(text)
        return self._nodes[rows][self._spellings[rows] == spelling]

    def _rows(self, text: str) -> slice:
        hash = np.uint64(_hash("".join(fold(text))))
        return slice(self._hashes.searchsorted(hash), self._hashes.searchsorted(hash, "right"))

    def near_misses(self, key: str) -> list[str]:
        """Every key one typo away. Digits are never typos: "Apollo 12" is not a misspelt "Apollo 13"."""
        alphabet = set(self._alphabet) | set("abcdefghijklmnopqrstuvwxyz")
        edits = set()
        for at in range(len(key) + 1):
            left, right = key[:at], key[at:]
            edits.update([left + letter + right for letter in alphabet])
            if right[:1].isalpha():
                edits.update([left + letter + right[1:] for letter in ("", *alphabet)])
                edits.add(left + right[1:2] + right[0] + right[2:])
        return sorted(edits - {key})


def hashed_spellings(name: str) -> list[tuple[int, Spelling]]:
    """What a `NameIndex` holds for one name, for an index of something other than a graph's nodes."""
    return [(_hash(key), spelling) for key, spelling in _keys(name, Spelling.NAME)]


def _keys(name: str, whole: Spelling) -> Iterator[tuple[str, Spelling]]:
    """A key is a run of folded words with no spaces, so that "Spider-Man" and "spiderman" meet."""
    words = fold(name)
    if not 0 < len(words) <= MAX_NAME_WORDS:
        return
    yield "".join(words), whole
    if len(words) == 1:
        return
    may_be_qualified = "(" in name or "," in name or ":" in name  # Much quicker than the pattern.
    if may_be_qualified and (bare := _QUALIFIER.sub("", name)) != name and (bare_words := fold(bare)):
        name, words = bare, bare_words
        yield "".join(words), Spelling.SHORTENED
    if len(words) > 1 and words[0] in ("the", "a", "an"):
        words = words[1:]
        yield "".join(words), Spelling.SHORTENED
    if len(words) > 2 and words[-1] in ("jr", "sr"):
        words = words[:-1]
        yield "".join(words), Spelling.SHORTENED
    if 1 < len(words) <= 4:
        first, last = _if_telling(words[0]), _if_telling(words[-1])
        if first and last and len(words) > 2:
            yield first + last, Spelling.SHORTENED
        if len(last) > 1:
            yield last, Spelling.LAST_WORD
        if len(first) > 2:
            yield first, Spelling.FIRST_WORD
    capitals = "".join([word[0] for word in name.removeprefix("The ").replace("-", " ").split() if word[0].isupper()])
    if 1 < len(capitals) <= _MAX_INITIALS:
        yield capitals.lower() if capitals.isascii() else "".join(fold(capitals)), Spelling.INITIALS


def _if_telling(word: str) -> str:
    return word if word not in STOP_WORDS and word.isalpha() else ""


def _hash(key: str) -> int:
    data = key.encode()
    return crc32(data) << 32 | crc32(data[::-1])
