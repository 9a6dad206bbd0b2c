"""A text as words, and runs of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from kg_embed.graph.words import WORD, fold

_QUOTED = re.compile(r"""["“]([^"“”]+)["”]|(?<!\w)['‘]([^'‘’]+)['’](?!\w)""")


@dataclass(frozen=True, slots=True)
class Span:
    """The words `first:end` of a text."""

    first: int
    end: int

    def __len__(self) -> int:
        return self.end - self.first

    def overlaps(self, other: "Span") -> bool:
        return self.first < other.end and other.first < self.end

    def contains(self, other: "Span") -> bool:
        return self.first <= other.first and other.end <= self.end


def places_in(spans: Iterable[Span]) -> set[int]:
    """The positions of the words that any of the spans covers."""
    return {at for span in spans for at in range(span.first, span.end)}


class Words:
    def __init__(self, text: str) -> None:
        self.text = text
        self.places = [match.span() for match in WORD.finditer(text)]  # Each word's first character and its end.
        self.typed = [text[start:end] for start, end in self.places]
        self.keys = ["".join(fold(word)) for word in self.typed]
        quotations = (match.span(match.lastindex or 0) for match in _QUOTED.finditer(text))
        self.quoted = {span: text[slice(*place)] for place in quotations if (span := self.within(*place))}

    def __len__(self) -> int:
        return len(self.keys)

    def spans(self, longest: int) -> list[Span]:
        count = len(self)
        return [Span(at, end) for at in range(count) for end in range(at + 1, min(count, at + longest) + 1)]

    def key(self, span: Span) -> str:
        """A span as the name index spells it."""
        return "".join(self.keys[span.first : span.end])

    def place(self, span: Span) -> tuple[int, int]:
        return self.places[span.first][0], self.places[span.end - 1][1]

    def wording(self, span: Span) -> str:
        return self.text[slice(*self.place(span))]

    def within(self, start: int, end: int) -> Span | None:
        """The words that some characters touch."""
        touched = [at for at, place in enumerate(self.places) if place[0] < end and start < place[1]]
        return Span(touched[0], touched[-1] + 1) if touched else None

    def is_capitalised(self, at: int) -> bool:
        """Whether a word has a capital that the start of a sentence does not explain."""
        if not 0 <= at < len(self) or self.typed[at].islower() or self.typed[at] == "I":
            return False
        starts_sentence = not at or re.search(r"[.?!]\s", self.text[self.places[at - 1][1] : self.places[at][0]])
        return any(map(str.isupper, self.typed[at][bool(starts_sentence) :]))

    def name_around(self, at: int) -> str:
        """The text of `span_around`. A quotation keeps its own punctuation."""
        span = self.span_around(at)
        return self.quoted.get(span) or self.wording(span)

    def span_around(self, at: int) -> Span:
        """The quotation or the run of capitalised words that a word is part of, or else the word alone."""
        for span in self.quoted:
            if span.first <= at < span.end:
                return span
        first, end = at, at + 1
        while self.is_capitalised(at) and self.is_capitalised(first - 1):
            first -= 1
        while self.typed[at][0].isupper() and self.is_capitalised(end):
            end += 1
        return Span(first, end)
