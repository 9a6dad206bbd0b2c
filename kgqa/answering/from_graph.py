"""Answering from the graph: read the question, judge its readings, and report the best with its status."""

from collections.abc import Callable
from dataclasses import replace

from candidates.linking.spans import Words
from candidates.proposing.context import MAX_WORDS
from candidates.proposing.meanings import About, Related, lacking_names
from candidates.query.english import to_english
from candidates.query.json_form import to_json
from candidates.query.limits import OverBudget
from kgqa.answering import doubts
from kgqa.answering.attention import explain
from kgqa.answering.exploring import connect, describe
from kgqa.answering.index import Index
from kgqa.answering.judge import Judge, Ranked
from kgqa.answering.readings import QuestionReader, Reading, Readings
from kgqa.answering.reporting import first_answers, report
from kgqa.results import Answer, OtherReading, Result

LEAST_LISTED = 0.01  # A reading that is less likely than this is not offered even as a guess.
_RUNNERS_UP_TO, _OTHER_READINGS = 5, 3


class FactAnswerer:
    """`knowledge` and `predictions` can be turned off, to measure what each adds."""

    def __init__(self, index: Index, knowledge: bool = True, predictions: bool = True) -> None:
        self.index, self.reader, self._predictions = index, QuestionReader(index, knowledge), predictions
        self.judge = Judge(index.ranker.parser.judge, index.ranker.config.labelled_facts)

    def answer(
        self,
        question: str,
        top: int | None = None,
        explained: bool = False,
        allowed: Callable[[Reading], bool] | None = None,
        today: str | None = None,
    ) -> Result:
        """With `allowed`, only the readings that it accepts are considered."""
        words = Words(question)
        if len(words) > MAX_WORDS:
            reason = f"A question about the graph may have {MAX_WORDS} words, and this one has {len(words)}."
            return Result(question, "unsupported", reason)
        if not len(words):
            return Result(question, "no_entity", "The graph has nothing that the question names.")
        readings = self.reader.read(words, today)
        ranked = self.judge.rank(readings._replace(found=list(filter(allowed, readings.found))))
        result = self._result(readings, ranked, top)
        if explained and result.answers and (best := ranked[0].reading).scored:
            mention = question[best.topic.start : best.topic.end] if best.topic else ""
            result = replace(result, explanation=explain(self.reader.paths.scorer, best.scored, mention))
        return result

    def _result(self, readings: Readings, ranked: list[Ranked], top: int | None) -> Result:
        question = readings.context.words.text
        if not ranked or ranked[0].probability < LEAST_LISTED or (readings.refusal and not ranked[0].reading.is_query):
            unused = doubts.lacking_words(readings)
            return Result(question, "unsure", readings.refusal or doubts.nothing_fits(unused), unused=unused)
        best = ranked[0]
        if names := lacking_names(best.reading.meaning):
            return self._without_a_name(readings, names)
        try:
            result = self._report(question, best, top)
        except OverBudget as refusal:
            return Result(question, "unsupported", str(refusal))
        unused = doubts.unused_words(readings, best.reading)
        others = [other for other in ranked[1:] if other.probability >= LEAST_LISTED and other.reading.is_query]
        finds_nothing = result.status == "no_answer"
        objection = doubts.objection(readings, best.reading)
        if unused or objection or best.probability < self.judge.sure:
            cause = objection or doubts.cause(readings, ranked, unused)
            result = replace(result, status="unsure", reason=_joined(cause, result.reason))
        if result.status != "no_answer":
            result = replace(result, answers=result.answers + self._runners_up(result, others, top))
        if finds_nothing and not (unused or objection):
            result = self._with_predictions(result, best, top)
        if not best.reading.is_query and any(link.nodes[1:] for link in best.reading.links):
            result = replace(result, status="unsure")  # Nothing says which of the namesakes to describe or connect.
        notes = doubts.corrections(readings, best.reading) + doubts.namesakes(readings, best.reading)
        listed = list(map(self._other_reading, others[:_OTHER_READINGS]))
        return replace(result, reason=_joined(result.reason, *notes), unused=unused, readings=listed)

    def _without_a_name(self, readings: Readings, names: tuple[str, ...]) -> Result:
        """The parser may also pass over a name that the graph has, when nothing so called suits the question."""
        question = readings.context.words.text
        if absent := [name for name in names if not self.index.typed.named(name)]:
            return Result(question, "no_entity", f"The graph has nothing called “{absent[0]}”.", unused=absent)
        reason = f"Nothing that the graph calls “{names[0]}” fits the question."
        return Result(question, "unsure", reason, unused=list(names))

    def _with_predictions(self, result: Result, best: Ranked, top: int | None) -> Result:
        if not (self._predictions and best.reading.is_query and self.index.predicts_quickly):
            return result
        from kgqa.answering.predicted import with_predictions  # It loads Numba, which is slow to import.

        return with_predictions(result, self.index, best.reading.query, best.probability, top or _RUNNERS_UP_TO)

    def _other_reading(self, ranked: Ranked) -> OtherReading:
        query = ranked.reading.query
        return OtherReading(to_english(query, self.index.typed), to_json(query), ranked.probability)

    def _report(self, question: str, ranked: Ranked, top: int | None) -> Result:
        meaning, typed, nodes = ranked.reading.meaning, self.index.typed, [x.nodes[0] for x in ranked.reading.links]
        if isinstance(meaning, About):
            return describe(question, nodes[0], typed, ranked.probability, top)
        if isinstance(meaning, Related):
            return connect(question, nodes[0], nodes[-1], typed, ranked.probability, top)
        return report(question, meaning, typed, ranked.probability, top)

    def _runners_up(self, result: Result, others: list[Ranked], top: int | None) -> list[Answer]:
        listed, found = {answer.id for answer in result.answers}, list[Answer]()
        for other in others:
            room = (top or _RUNNERS_UP_TO) - len(listed)
            if room > 0 and other.reading.trial.total:
                answers = first_answers(other.reading.query, self.index.typed, other.probability, room + len(listed))
                found += [replace(answer, selected=False) for answer in answers if answer.id not in listed][:room]
                listed |= {answer.id for answer in found}
        return found


def _joined(*sentences: str | None) -> str | None:
    return " ".join(filter(None, sentences)) or None
