"""Answering from the graph with the user's lessons. A question that no lesson touches is answered as it was."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from candidates.linking.spans import Span, Words
from candidates.proposing.context import MAX_WORDS
from candidates.query.json_form import from_json, to_json
from candidates.query.limits import OverBudget
from candidates.query.tree import Query
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.index import Index
from kgqa.answering.lessons.aliases import Aliases, FoundAlias
from kgqa.answering.lessons.fitting import has_its_kinds
from kgqa.answering.lessons.recognising import Match, Recogniser
from kgqa.answering.lessons.slots import without_today
from kgqa.answering.lessons.stored import Lesson
from kgqa.answering.readings import Reading
from kgqa.answering.reporting import report
from kgqa.answering.stand_ins import StandIn, read_with, reworded
from kgqa.results import OtherReading, Result

_PARAPHRASE_SCORE = 0.9
_CLEAR_CLOSENESS = 1.0  # A paraphrase that is less close only replaces a guess, and is a guess itself.


class TaughtAnswerer(FactAnswerer):
    def __init__(self, index: Index, lessons: Sequence[Lesson] = (), predictions: bool = True) -> None:
        super().__init__(index, predictions=predictions)
        self.learn(lessons)

    def learn(self, lessons: Sequence[Lesson]) -> None:
        """Use these lessons from now on, in the place of any others."""
        lessons = [lesson for lesson in lessons if has_its_kinds(lesson, self.index.typed)]
        self.aliases, self.recogniser = Aliases(self.index.typed, lessons), Recogniser(self.reader, lessons)

    def answer(
        self,
        question: str,
        top: int | None = None,
        explained: bool = False,
        allowed: Callable[[Reading], bool] | None = None,
        today: str | None = None,
    ) -> Result:
        """Lessons play no part where the readings are limited by `allowed`."""
        words, today = Words(question), today or date.today().isoformat()
        if allowed or not 0 < len(words) <= MAX_WORDS:
            return super().answer(question, top, explained, allowed, today)
        aliases = self.aliases.find(words)
        texts = dict.fromkeys([question, spelled_out := _spelled_out(question, aliases)])
        if match := next(filter(None, (self.recogniser.same_wording(text, today) for text in texts)), None):
            return self._as_taught(question, match, top)
        if aliases and aliases[0].lesson.kind == "phrase" and aliases[0].span == Span(0, len(words)):
            query = from_json(aliases[0].lesson.query, self.index.typed)
            return self._as_taught(question, Match(aliases[0].lesson, query), top)
        result = self.answer_with(question, [], top, today) or super().answer(question, top, explained, None, today)
        has_phrase = any(alias.lesson.kind == "phrase" for alias in aliases)
        match = None if has_phrase else self.recogniser.paraphrase(spelled_out, today)
        if not match or (_is_loose(match) and not is_lost(result)):
            return result
        if match.lesson.guessed_from and result.status == "answered":
            return result
        taught = self._as_taught(question, match, top)
        if taught.status == "no_answer" and result.status == "answered":  # Most misreadings find nothing.
            cause = f"If it means what “{match.lesson.text}” was taught to, nothing fits{_cited(match.lesson)}."
            return _beside(doubted(result, cause), taught)
        return _beside(taught, result)

    def answer_with(
        self, question: str, choices: Sequence[Sequence[StandIn]], top: int | None, today: str | None = None
    ) -> Result | None:
        """With one stand-in from each of `choices`, and one for each alias. None if no reading uses them all."""
        words = Words(question)
        taken = [span for each in choices if (span := words.within(*each[0].place))]
        aliases = [alias for alias in self.aliases.find(words) if not any(map(alias.span.overlaps, taken))]
        if not (choices := [*choices, *(alias.stand_ins for alias in aliases)]):
            return None
        if not (found := read_with(self, question, choices, today)):
            if not aliases:
                return None
            unused = [words.wording(alias.span) for alias in aliases]
            reason = f"No reading of the question fits what “{unused[0]}” was taught to mean."
            return Result(question, "unsure", reason, unused=unused)
        result = replace(self._result(*found, top), question=question)
        # An alias that kept its own meaning is still there in the text that was read.
        read = {alias.lesson.number for alias in self.aliases.find(found[0].context.words)}
        used = [alias.lesson for alias in aliases if alias.lesson.number not in read]
        return noted(result, *(f"“{lesson.text}” means “{lesson.understood}”{_cited(lesson)}." for lesson in used))

    def spelled_out(self, question: str) -> str:
        """With the graph's own words for each taught entity, relation and kind."""
        return _spelled_out(question, self.aliases.find(Words(question)))

    def run(self, question: str, query: Query, score: float, top: int | None) -> Result:
        try:
            return report(question, query, self.index.typed, score, top)
        except OverBudget as refusal:
            return Result(question, "unsupported", str(refusal))

    def _as_taught(self, question: str, match: Match, top: int | None) -> Result:
        doubt = self._doubt(match)
        score = (1.0 if match.closeness is None else _PARAPHRASE_SCORE) / (1 + bool(doubt))
        result = self.run(question, match.query, score, top)
        result = noted(result, f"Read as “{match.lesson.text}” was taught{_cited(match.lesson)}.")
        return doubted(result, doubt) if doubt else result

    def _doubt(self, match: Match) -> str | None:
        """A query that was guessed from an answer is trusted only for what was taught, and while it gives that."""
        if _is_loose(match):
            return "This question may mean something else."
        if match.is_ambiguous:
            return "A name in the question fits several things."
        if (taught := match.lesson.guessed_from) is None:
            return None
        is_as_taught = without_today(to_json(match.query)) == without_today(match.lesson.query)
        if is_as_taught and self.run("", match.query, 1.0, len(taught) + 1).rows == taught:
            return None
        return "That lesson gave only an answer, which its query may give by chance."


def noted(result: Result, *notes: str) -> Result:
    return replace(result, reason=" ".join(filter(None, [result.reason, *notes])) or None)


def doubted(result: Result, cause: str) -> Result:
    return noted(replace(result, status="unsure"), cause) if result.status in ("answered", "no_answer") else result


def _is_loose(match: Match) -> bool:
    return match.closeness is not None and match.closeness < _CLEAR_CLOSENESS


def is_lost(result: Result) -> bool:
    """Whether a result is unsure, with words that it cannot use or with a guess that is probably wrong."""
    return result.status == "unsure" and bool(result.unused or not result.answers or result.answers[0].score < 0.5)


def _spelled_out(question: str, aliases: list[FoundAlias]) -> str:
    return reworded(question, [alias.stand_ins[0] for alias in aliases if alias.lesson.kind != "phrase"])


def _beside(chosen: Result, other: Result) -> Result:
    """A paraphrase may be mistaken, so the reading that lost stays within reach."""
    score = (1 - _PARAPHRASE_SCORE) * (other.answers[0].score if other.answers else 1.0)
    if other.query in (None, chosen.query):
        return chosen
    return replace(chosen, readings=[OtherReading(other.understood or "", other.query, score)])


def _cited(lesson: Lesson) -> str:
    return f" (lesson {lesson.number})" if lesson.number else ""
