"""The name index: hashes of each name's spellings, sorted so that a lookup is a binary search."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import chain
from zlib import crc32

import numpy as np

from candidates.generation.english import KINDS, SYNONYMS
from candidates.paths.walker import Walker
from candidates.words import STOP_WORDS, fold, relation_words
from kg_embed.storage.parts import NewPart, Part

MAX_NAME_WORDS = 24
MAX_NAMESAKES = 32
_QUALIFIER = re.compile(r"\s*(?:\(.*\)\s*$|[,:]\s.*$)")


class Spelling(IntEnum):
    """How much of a node's name a key holds."""

    NAME = 0
    ALIAS = 1
    COMMON_WORD = 2  # A name or alias that questions also use in passing: "it", "film", a word of a relation's name.
    SHORTENED = 3  # Without an article, a qualifier or middle names.
    LAST_WORD = 4
    FIRST_WORD = 5


def index_names(walker: Walker, part: NewPart) -> None:
    graph = walker.graph
    hashes, nodes, spellings = array("Q"), array("i"), array("B")
    letters: Counter[str] = Counter()
    names = enumerate(chain.from_iterable(b["name"].to_pylist() for b in graph.nodes.to_batches(100_000)))
    aliases = zip(graph.aliases["node"].to_pylist(), graph.aliases["alias"].to_pylist(), strict=True)
    for whole, rows in ((Spelling.NAME, names), (Spelling.ALIAS, aliases)):
        for node, name in rows:
            for key, spelling in _keys(name, whole) if name else ():
                hashes.append(_hash(key))
                nodes.append(node)
                spellings.append(spelling)
            if name and len(hashes) < 200_000:
                letters.update(filter(str.isalpha, "".join(fold(name))))
    degrees = np.diff(graph.offsets)[nodes]
    kinds = np.asarray(spellings)
    relations = (fold(relation_words(**relation)) for relation in graph.relations.to_pylist())
    common = {*STOP_WORDS, *KINDS, *SYNONYMS.values(), *chain.from_iterable(relations)}
    forms = np.array([_hash(form) for word in common for form in (word, word + "s", word.removesuffix("s"))], np.uint64)
    kinds[np.isin(hashes, forms) & (kinds <= Spelling.ALIAS)] = Spelling.COMMON_WORD
    kinds[np.isin(nodes, _name_literals(walker))] = Spelling.FIRST_WORD
    order = np.lexsort((-degrees, kinds, np.asarray(hashes)))
    order = order[((degrees > 0) & ((kinds <= Spelling.COMMON_WORD) | ~walker.mediators[nodes]))[order]]
    for label, column in (("hashes", hashes), ("nodes", nodes), ("spellings", kinds)):
        part.put_array(label, np.asarray(column)[order])
    part.info["alphabet"] = "".join(letter for letter, _ in letters.most_common(40))


def _name_literals(walker: Walker) -> list[int]:
    """Literals that only spell all or part of an entity's name. A mention of one most likely means the entity."""
    import pyarrow.compute as pc

    graph, found = walker.graph, []
    for node in pc.indices_nonzero(graph.nodes["literal"]).to_pylist():
        for owner in graph.targets[graph.offsets[node] : graph.offsets[node + 1]][:1].tolist():
            if not walker.mediators[owner] and set(fold(graph.text(node))) <= set(fold(graph.text(owner))):
                found.append(node)
    return found


class NameIndex:
    def __init__(self, part: Part) -> None:
        self._hashes, self._nodes, self._spellings = map(part.array, ("hashes", "nodes", "spellings"))
        self._alphabet = part.info["alphabet"]

    def find(self, keys: Sequence[str]) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        """For each key that names something: its position, and (node, spelling) pairs, the best connected first."""
        hashes = np.fromiter(map(_hash, keys), np.uint64, len(keys))
        starts, ends = self._hashes.searchsorted(hashes), self._hashes.searchsorted(hashes, "right")
        for at in np.flatnonzero(ends > starts).tolist():
            rows = slice(starts[at], min(ends[at], starts[at] + MAX_NAMESAKES))
            yield at, list(zip(self._nodes[rows].tolist(), self._spellings[rows].tolist(), strict=True))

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


def _keys(name: str, whole: Spelling) -> Iterator[tuple[str, Spelling]]:
    """A key is a run of folded words with no spaces, so that "Spider-Man" and "spiderman" meet."""
    words = fold(name)
    if not 0 < len(words) <= MAX_NAME_WORDS:
        return
    yield "".join(words), whole
    if len(words) == 1:
        return
    if (bare := _QUALIFIER.sub("", name)) != name and (bare_words := fold(bare)):
        words = bare_words
        yield "".join(words), Spelling.SHORTENED
    if len(words) > 1 and words[0] in ("the", "a", "an"):
        words = words[1:]
        yield "".join(words), Spelling.SHORTENED
    if 1 < len(words) <= 4:
        first, last = (word if word not in STOP_WORDS and word.isalpha() else "" for word in (words[0], words[-1]))
        if first and last and len(words) > 2:
            yield first + last, Spelling.SHORTENED
        if len(last) > 1:
            yield last, Spelling.LAST_WORD
        if len(first) > 2:
            yield first, Spelling.FIRST_WORD


def _hash(key: str) -> int:
    data = key.encode()
    return crc32(data) << 32 | crc32(data[::-1])
