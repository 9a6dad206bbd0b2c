"""Finding the taught question that a new one repeats: word for word about other things, or in a close paraphrase."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, islice, product
from typing import Any, NamedTuple

from candidates.linking.spans import Span, Words
from candidates.proposing.context import Context
from candidates.proposing.outline import stem
from candidates.query.json_form import from_json
from candidates.query.limits import BadQuery
from candidates.query.tree import Query
from kg_embed.graph.words import STOP_WORDS
from kgqa.answering.lessons.paraphrases import Paraphrases
from kgqa.answering.lessons.slots import Filler, filled, fillers, mentions_in, places_of, value_at
from kgqa.answering.lessons.stored import Lesson
from kgqa.answering.readings import QuestionReader

_SIGNS = re.compile(r"[<>=≤≥≠]|(?<=\d)\+")  # They are no words, and yet they change what is asked.
# These only bound the work.
_MOST_FILLINGS, _NEAREST_LESSONS, _LEAST_SHARED = 200, 4, 0.25


class Match(NamedTuple):
    lesson: Lesson
    query: Query
    closeness: float | None = None  # Of a paraphrase.
    is_ambiguous: bool = False  # One of the question's names fits several things.


class _Taught:
    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self.words = lesson, Words(lesson.text)
        self.spans = [Span(slot.first, slot.end) for slot in lesson.slots]
        self.values = [[value_at(lesson.query, way) for way, _ in slot.places] for slot in lesson.slots]
        self.wording = _masked(self.words, self.spans)
        self.keys = {key for key in self.wording if isinstance(key, str)}
        self.stems = _stems(self.keys)

    def fillings(self, question: Context) -> Iterator[tuple[Filler, ...]]:
        """Each way to fill all the slots. The words that were taught keep meaning what they meant, and come first."""
        options = []
        for slot, span, values in zip(self.lesson.slots, self.spans, self.values, strict=True):
            same = places_of(self.words.keys[span.first : span.end], question.words) if slot.type == "name" else []
            others = [filler for filler in fillers(slot, question) if filler.span not in same]
            options.append([Filler(place, values) for place in same] + others)
        for filling in islice(product(*options), _MOST_FILLINGS):
            if not any(one.span.overlaps(other.span) for one, other in combinations(filling, 2)):
                yield filling

    def least_changed(self, question: Context) -> list[tuple[Filler, ...]]:
        """A paraphrase may reorder the names and numbers, so one that it shares with the lesson stays in its slot."""

        def changes(filling: tuple[Filler, ...]) -> int:
            return sum(filler.values != values for filler, values in zip(filling, self.values, strict=True))

        fillings = sorted(self.fillings(question), key=changes)
        return [filling for filling in fillings[:2] if changes(filling) == changes(fillings[0])]

    def query(self, filling: Sequence[Filler]) -> Any:
        ways = (way for slot in self.lesson.slots for way, _ in slot.places)
        return filled(self.lesson.query, zip(ways, (value for each in filling for value in each.values), strict=True))

    def reworded(self, filling: Sequence[Filler], question: Words) -> str:
        """The taught question, about what the new one is about."""
        text = self.lesson.text
        for span, filler in reversed(list(zip(self.spans, filling, strict=True))):
            start, end = self.words.place(span)
            text = text[:start] + question.wording(filler.span) + text[end:]
        return text


class Recogniser:
    def __init__(self, reader: QuestionReader, lessons: Sequence[Lesson]) -> None:
        self._reader, self._typed, self._paraphrases = reader, reader.index.typed, Paraphrases(reader)
        self._taught = [_Taught(lesson) for lesson in reversed(lessons) if lesson.kind == "question"]
        self._mentions = lru_cache(maxsize=8)(lambda text, today: mentions_in(reader, text, today))

    def same_wording(self, text: str, today: str) -> Match | None:
        """A lesson about this very question comes first, and then the latest."""
        keys = Words(text).keys
        possible = [taught for taught in self._comparable(text) if taught.keys.issubset(keys)]
        for taught in sorted(possible, key=lambda taught: taught.words.keys != keys):
            question = self._mentions(text, today)
            for filling in taught.fillings(question):
                is_same = _masked(question.words, [filler.span for filler in filling]) == taught.wording
                if is_same and (match := self._match(taught, filling)):
                    return match
        return None

    def paraphrase(self, text: str, today: str) -> Match | None:
        near = self._near(text, today)
        judged = [(self._paraphrases.closeness(text, taught, match.query, today), match) for taught, match in near]
        closeness, best = max(judged, key=lambda pair: pair[0], default=(0.0, None))
        return best._replace(closeness=closeness) if best and closeness > 0 else None

    def _near(self, text: str, today: str) -> Iterator[tuple[str, Match]]:
        """The taught questions that share the most words with this one, each reworded to be about the same things."""
        stems = _stems(set(Words(text).keys))
        shares = {taught: len(taught.stems & stems) / max(1, len(taught.stems)) for taught in self._comparable(text)}
        sharing = (taught for taught in shares if shares[taught] >= _LEAST_SHARED)
        nearest = sorted(sharing, key=lambda taught: -len(taught.stems & stems) / len(taught.stems | stems))
        for taught in nearest[:_NEAREST_LESSONS]:
            question = self._mentions(text, today)
            for filling in taught.least_changed(question):
                if match := self._match(taught, filling):
                    yield taught.reworded(filling, question.words), match

    def _comparable(self, text: str) -> list[_Taught]:
        signs = _SIGNS.findall(text)
        return [taught for taught in self._taught if _SIGNS.findall(taught.lesson.text) == signs]

    def _match(self, taught: _Taught, filling: Sequence[Filler]) -> Match | None:
        """None if the query does not fit the graph as it is now."""
        try:
            query = from_json(taught.query(filling), self._typed)
        except BadQuery:
            return None
        return Match(taught.lesson, query, is_ambiguous=any(filler.is_ambiguous for filler in filling))


def _masked(words: Words, spans: Sequence[Span]) -> list[str | int]:
    """The words, with the position in `spans` in the place of each of those."""
    masked: list[str | int] = list(words.keys)
    for at, span in sorted(enumerate(spans), key=lambda pair: -pair[1].first):
        masked[span.first : span.end] = [at]
    return masked


def _stems(keys: set[str]) -> set[str]:
    return set(map(stem, keys - STOP_WORDS))
