"""Mentions in a text, and the nodes they may mean."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

import numpy as np

from candidates.words import MASK
from kg_embed.graph import Graph
from kg_embed.graph.names import MAX_NAME_WORDS, NameIndex, Spelling
from kg_embed.graph.words import STOP_WORDS, WORD, fold

# A link's score is a log-odds: the salience of its words, plus these. They were set on dev questions.
SPELLING = (0.0, -0.5, -0.5, -1.5, -2.5, -4.0, -2.5)
PLURAL, TYPO, UNKNOWN = -1.5, -3.0, -5.0
PER_EXTRA_WORD, PER_LOG_DEGREE, VERBATIM, CONTEXT = 2.0, 0.3, 1.5, 2.0
SALIENCE_RANGE = (-3.0, 5.0)
MAX_LINKS = 40
_MAX_CONTEXT_DEGREE = 20_000
_PLACE = attrgetter("start", "end")
_OPENERS, _CLOSERS = "[(\"'“‘«", '])"”».!'


@dataclass(frozen=True, slots=True)
class Link:
    """`text[start:end]` may mean `node`. `salience` is how much each of its words looks like part of a name."""

    node: int
    start: int
    end: int
    score: float = 0.0
    salience: float = 0.0
    whole: bool = False  # The mention is one of the node's names in full, with no typo, and no common word.
    run: int = 0  # The same for mentions with only name-like words between them.

    def overlaps(self, other: "Link") -> bool:
        return self.start < other.end and other.start < self.end

    def mask(self, text: str) -> str:
        """The text with the mention masked, along with any quotes or brackets around it."""
        return f"{text[: self.start].rstrip(_OPENERS)} {MASK} {text[self.end :].lstrip(_CLOSERS)}"


@dataclass(frozen=True)
class Links:
    """`found` is best first. `unknown` is the rival reading, that the most name-like words name nothing we have."""

    found: list[Link]
    unknown: Link
    salient: list[Link]  # Single words that look like part of a name, whether or not they matched one.


class Linker:
    def __init__(self, graph: Graph, names: NameIndex) -> None:
        self.graph, self.names = graph, names

    def link_question(self, text: str, salience: np.ndarray) -> Links:
        """`salience` is (characters,): the log-odds that each is part of a topic's name."""
        words = _Words(text)
        if not words.keys:
            return Links([], Link(-1, 0, 0), [])
        unclipped = [float(salience[start:end].mean()) for start, end in words.places]
        weights = np.clip(unclipped, *SALIENCE_RANGE).tolist()
        totals = np.r_[0, np.cumsum(weights)].tolist()
        runs = np.cumsum(np.array(weights) <= 0).tolist()
        spans = sorted(words.spans(), key=lambda span: totals[span[0]] - totals[span[1]])

        def link(node: int, span: tuple[int, int], bonus: float, whole: bool = False) -> Link:
            mean = sum(unclipped[slice(*span)]) / (span[1] - span[0])
            return Link(node, *words.place(span), totals[span[1]] - totals[span[0]] + bonus, mean, whole, runs[span[0]])

        links: dict[int, Link] = {}

        def look_up(queries: list[tuple[str, tuple[int, int], float]]) -> set[tuple[int, int]]:
            matched = set()
            for at, hits in self.names.find([key for key, _, _ in queries]):
                _, span, penalty = queries[at]
                if hits[0][1] <= Spelling.SHORTENED:
                    matched.add(span)
                length = PER_EXTRA_WORD * max(0, sum(key not in STOP_WORDS for key in words.keys[slice(*span)]) - 1)
                for node, spelling in hits:
                    if spelling == Spelling.INITIALS and (penalty or not text[slice(*words.place(span))].isupper()):
                        continue
                    bonus = penalty + length + SPELLING[spelling] + PER_LOG_DEGREE * self._fame(node)
                    new = link(node, span, bonus, spelling <= Spelling.ALIAS and penalty != TYPO)
                    if node not in links or new.score > links[node].score:
                        links[node] = new
            return matched

        exact = [(words.key(span), span, 0.0) for span in spans]
        matched = look_up(exact + [(other, span, PLURAL) for key, span, _ in exact for other in _other_number(key)])
        if spans[0] not in matched:
            misspelt = [(key, span) for key, span, _ in exact[:4] if span not in matched and 3 < len(key) < 80]
            look_up([(near, span, TYPO) for key, span in misspelt for near in self.names.near_misses(key)])
        best = sorted(links.values(), key=lambda link: -link.score)[:MAX_LINKS]
        rivals = [link for link in best if link.score > min(0, best[0].score - VERBATIM - CONTEXT)]
        rescored = best[len(rivals) :]
        for _, namesakes in groupby(sorted(rivals, key=_PLACE), _PLACE):
            rescored += self._tell_apart(list(namesakes), text, rivals)
        salient = [link(-1, (at, at + 1), 0.0) for at, weight in enumerate(weights) if weight > 0]
        return Links(sorted(rescored, key=lambda link: -link.score), link(-1, spans[0], UNKNOWN), salient)

    def link_sentence(self, text: str) -> list[Link]:
        """Whole names only, the longest first, each read as its best-connected node."""
        words = _Words(text)
        spans = sorted(words.spans(6), key=lambda span: span[0] - span[1])
        links: list[Link] = []
        for at, hits in self.names.find([words.key(span) for span in spans]):
            link = Link(hits[0][0], *words.place(spans[at]))
            content = any(len(key) > 2 and key not in STOP_WORDS for key in words.keys[slice(*spans[at])])
            if content and hits[0][1] <= Spelling.SHORTENED and not any(map(link.overlaps, links)):
                links.append(link)
        return links

    def named(self, name: str) -> list[int]:
        """The nodes with this very name, or failing that with one that differs only in case and punctuation."""
        nodes = [
            n for _, hits in self.names.find(["".join(fold(name))]) for n, kind in hits if kind <= Spelling.COMMON_WORD
        ]
        return [node for node in nodes if self.graph.name(node) == name] or nodes

    def neighbours(self, node: int) -> np.ndarray:
        start, end = self.graph.offsets[node : node + 2]
        return self.graph.targets[start : min(end, start + _MAX_CONTEXT_DEGREE)]

    def _fame(self, node: int) -> float:
        return math.log(self.graph.offsets[node + 1] - self.graph.offsets[node])

    def _tell_apart(self, namesakes: list[Link], text: str, rivals: list[Link]) -> Iterator[Link]:
        """What separates one mention's links before their relations do: spelling, and the rest of the question."""
        mention, cased = namesakes[0], not text[1:].islower()
        around = text[max(0, mention.start - 2) : mention.end + 2]
        others = [rival.node for rival in rivals if rival.score > 0 and not rival.overlaps(mention)][:4]
        context = set(fold(text[: mention.start] + " " + text[mention.end :])) - STOP_WORDS
        for link in namesakes:
            name, description = self.graph.text(link.node), self.graph.nodes["description"][link.node].as_py()
            verbatim = (name if cased else name.lower()) in around and len(name) >= link.end - link.start
            related = len(namesakes) > 1 and (
                not context.isdisjoint(fold(f"{name} {description or ''}"))
                or any(node in self.neighbours(link.node) for node in others)
            )
            yield replace(link, score=link.score + VERBATIM * verbatim + CONTEXT * related)


class _Words:
    """A text's words. A span is a range of their positions."""

    def __init__(self, text: str) -> None:
        self.places = [match.span() for match in WORD.finditer(text)]
        self.keys = ["".join(fold(text[start:end])) for start, end in self.places]

    def spans(self, longest: int = MAX_NAME_WORDS) -> list[tuple[int, int]]:
        count = len(self.keys)
        return [(first, end) for first in range(count) for end in range(first + 1, min(count, first + longest) + 1)]

    def key(self, span: tuple[int, int]) -> str:
        return "".join(self.keys[span[0] : span[1]])

    def place(self, span: tuple[int, int]) -> tuple[int, int]:
        return self.places[span[0]][0], self.places[span[1] - 1][1]


def _other_number(key: str) -> list[str]:
    if len(key) < 4:
        return []
    if key.endswith("es"):
        return [key[:-1], key[:-2], key[:-3] + "y"]
    return [key[:-1]] if key.endswith("s") else [key + "s"]
