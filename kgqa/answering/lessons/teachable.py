"""A knowledge base's calls for lessons. What is slow to import is imported by the call that needs it."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kg_embed.errors import KgqaError
from kg_embed.storage.output import Output
from kg_embed.storage.store import Snapshot
from kgqa.answering.lessons.stored import PART, Lesson, Lessons, changing
from kgqa.answering.service import Service

_FIELDS = ("question", "answers", "rows", "query", "alias", "means")
# Held until changed lessons are in use, so that an older list never replaces a newer one.
_one_teacher = threading.Lock()


class Teachable(Service):
    snapshot: Snapshot
    ranker_lessons: Sequence[Lesson] = ()  # Those that `train --out` left beside a ranker in another folder.

    def teach(
        self,
        question: str | None = None,
        *,
        answers: Sequence[Any] | None = None,
        rows: Sequence[Sequence[Any]] | None = None,
        query: Any = None,
        alias: str | None = None,
        means: str | None = None,
    ) -> Lesson:
        """A `question` or an `alias`, with what it `means` or its `query`. A question may have its `answers` or `rows`.

        The lesson is stored, and takes effect at once.
        """
        return self._keep([self._lesson(question, answers, rows, query, alias, means)])[0]

    def lessons(self) -> list[Lesson]:
        """The oldest first."""
        return Lessons(self.snapshot.parts.get(PART)).all

    def listed_lessons(self) -> list[dict[str, Any]]:
        """Those in use, as JSON. `fits` is false if one needs what the graph has lost. A ranker's have the number 0."""
        from kgqa.answering.lessons.fitting import fits

        return [
            each.to_dict() | {"fits": bool(self.index and fits(each, self.index.typed))}
            for each in self.lessons_in_use()
        ]

    def forget(self, number: int) -> Lesson:
        with self._changing() as lessons:
            return lessons.forget(number)

    def export_lessons(self, out: str | Path, overwrite: bool = False) -> None:
        """One line of JSON a lesson."""
        with Output(Path(out), overwrite).writing() as path, path.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(lesson.to_dict()) + "\n" for lesson in self.lessons())

    def import_lessons(self, path: str | Path, encoding: str | None = None) -> list[Lesson]:
        """JSON Lines with the arguments of `teach`, such as `export_lessons` writes. One bad line stops them all."""
        from kg_embed.reading.formats.records import json_records
        from kg_embed.reading.source import Source

        source, lessons = Source(path, encoding), []
        for line, record in json_records(source, numbers_as_text=False):
            try:
                if not isinstance(record, dict):
                    raise KgqaError("Expected an object.")
                lessons.append(self._lesson(*map(record.get, _FIELDS), exported=record))
            except KgqaError as mistake:
                raise source.error(str(mistake), line) from mistake
        return self._keep(lessons)

    def lessons_in_use(self) -> Sequence[Lesson]:
        return [*self.ranker_lessons, *self.lessons()]

    def _lesson(self, *given: Any, exported: Mapping[str, Any] = {}) -> Lesson:
        from candidates.query.json_form import read_query
        from kgqa.answering.lessons import teaching

        typed = self.require_index().typed
        match {name: value for name, value in zip(_FIELDS, given, strict=True) if value is not None}:
            case {"question": str(text), "query": query, **others} if not others:
                guessed = rows if isinstance(rows := exported.get("guessed_from"), list) else None
                return teaching.of_query(self.answerer, text, read_query(query, typed), guessed)
            case {"question": str(text), "means": str(means), **others} if not others:
                return teaching.of_rewording(self.answerer, text, means)
            case {"question": str(text), "answers": [*answers], **others} if not others:
                return teaching.of_answers(self.answerer, text, answers)
            case {"question": str(text), "rows": [*rows], **others} if not others and all(map(_is_row, rows)):
                return teaching.of_answers(self.answerer, text, rows=rows)
            case {"alias": str(text), "query": query, **others} if not others:
                return teaching.of_phrase(typed, text, read_query(query, typed))
            case {"alias": str(text), "means": str(means), **others} if not others:
                kind = exported.get("kind")
                return teaching.of_alias(typed, text, means, lambda words: self.answerer.answer(words, top=1), kind)
        raise KgqaError(
            "Teach a question with either a list of its answers, its rows, what it means or its query, "
            "or an alias with either what it means or a query."
        )

    def _keep(self, lessons: list[Lesson]) -> list[Lesson]:
        with self._changing() as kept:
            return kept.add(lessons)

    @contextmanager
    def _changing(self) -> Iterator[Lessons]:
        with _one_teacher:
            with changing(self.snapshot) as lessons:
                yield lessons
            self._use_lessons()

    def _catch_up_on_lessons(self) -> None:
        """Use what another process has taught or forgotten. No model has to be loaded again for that."""
        if self.snapshot.is_current([PART]):
            return
        with _one_teacher:
            if part := Snapshot.open(self.snapshot.folder).parts.get(PART):
                self.snapshot.parts[PART] = part
            else:
                self.snapshot.parts.pop(PART, None)
            self._use_lessons()

    def _use_lessons(self) -> None:
        if "answerer" in vars(self):  # Otherwise it reads them when it is made.
            self.answerer.learn(self.lessons_in_use())


def _is_row(row: Any) -> bool:
    return isinstance(row, list | tuple) and bool(row)
