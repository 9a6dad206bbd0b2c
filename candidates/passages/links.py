"""The entities that a text mentions: the documents' titles and, if there is a graph, its entities."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from candidates.passages.collection import Collection
from kg_embed.graph.names import NameIndex, Spelling
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import STOP_WORDS, WORD, fold

_NAME_WORDS = 10
_NAMESAKES = 3
_OTHER_NAMES = 8


@dataclass(frozen=True)
class Mention:
    text: str
    documents: tuple[int, ...]  # Those whose title is a name of the entity.
    other_names: tuple[str, ...]  # What else the graph calls it.

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds any of the entity's names. One word alone must have its capitals, or "US" would be found in "us"."""
        names = sorted({self.text, *self.other_names}, key=len, reverse=True)
        choices = (f"(?i:{re.escape(name)})" if " " in name or name.islower() else re.escape(name) for name in names)
        return re.compile(rf"(?<!\w)(?:{'|'.join(choices)})(?!\w)")


class EntityLinker:
    """Links are found when a question needs them, so they hold for the titles and the graph as they are now."""

    def __init__(self, collection: Collection, typed: TypedGraph | None) -> None:
        self._titles, self._typed = collection.titles, typed

    def mentions(self, text: str, any_case: bool = False) -> list[Mention]:
        """The longest names that do not overlap. A name of one word needs a capital, unless `any_case` is set."""
        spans, keys = [], []
        for start, end, key in _runs(text, any_case):
            spans.append((start, end))
            keys.append(key)
        documents = _matches(self._titles, keys)
        entities = self._entities(keys)
        found: list[tuple[int, int, int]] = []
        for at in sorted({*documents, *entities}, key=lambda at: (-len(keys[at]), at)):
            start, end = spans[at]
            if all(end <= other_start or other_end <= start for other_start, other_end, _ in found):
                found.append((start, end, at))
        return [
            self._mention(text[start:end], documents.get(at, []), entities.get(at, []))
            for start, end, at in sorted(found)
        ]

    def named(self, name: str) -> Mention:
        """The entity that a whole name stands for."""
        keys = ["".join(fold(name))]
        return self._mention(name, _matches(self._titles, keys).get(0, []), self._entities(keys).get(0, []))

    def _entities(self, keys: list[str]) -> dict[int, list[int]]:
        if not self._typed:
            return {}
        is_literal = self._typed.graph.nodes["literal"]
        found = _matches(self._typed.names, keys).items()
        return {at: kept for at, nodes in found if (kept := [node for node in nodes if not is_literal[node].as_py()])}

    def _mention(self, text: str, documents: list[int], nodes: list[int]) -> Mention:
        names: list[str] = []
        if self._typed and nodes:  # Of namesakes, the best connected is taken.
            graph = self._typed.graph
            names = [graph.text(nodes[0]), *graph.aliases_of(np.array(nodes[:1]))["alias"].to_pylist()]
            names = [name for name in names if fold(name) != fold(text) and set(fold(name)) - STOP_WORDS][:_OTHER_NAMES]
            for titled in _matches(self._titles, ["".join(fold(name)) for name in names]).values():
                documents = documents + titled
        return Mention(text, tuple(dict.fromkeys(documents))[:_NAMESAKES], tuple(names))


def _runs(text: str, any_case: bool) -> Iterator[tuple[int, int, str]]:
    """Each run of words that could be a name, with its key."""
    words = list(WORD.finditer(text))
    folded = [word[0].lower() if word[0].isascii() else "".join(fold(word[0])) for word in words]
    for first, word in enumerate(words):
        capital, common = not word[0].islower(), folded[first] in STOP_WORDS
        if common and not capital:
            continue
        if not common and (capital or any_case) and not word[0].isdigit():
            yield word.start(), word.end(), folded[first]
        key = folded[first]
        for last in range(first + 1, min(first + _NAME_WORDS, len(words))):
            key += folded[last]
            yield word.start(), words[last].end(), key


def _matches(index: NameIndex, keys: list[str]) -> dict[int, list[int]]:
    """For the position of each key that is a whole or a shortened name: what it names, the fullest spellings first."""
    wanted = (Spelling.NAME, Spelling.ALIAS, Spelling.SHORTENED)
    found = ((at, [node for node, spelling in pairs if spelling in wanted]) for at, pairs in index.find(keys))
    return {at: nodes for at, nodes in found if nodes}
