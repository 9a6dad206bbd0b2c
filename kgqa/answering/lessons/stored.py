"""Lessons on disk: the part "lessons". It is built from nothing, so whatever else is replaced, it stays."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from kg_embed.errors import KgqaError
from kg_embed.storage import store
from kg_embed.storage.parts import Part

PART = "lessons"
_WAIT = 5.0  # Seconds. A server may be saving an index that it has just built.


@dataclass(frozen=True)
class Slot:
    """The words `first:end` of a taught question. Another name or quantity may take their place."""

    first: int
    end: int
    type: Literal["name", "quantity"]
    roles: list[str]  # What stands in for it must share one of these, such as its kind.
    places: list[tuple[list[str | int], str]]  # Each way into the query's JSON, and the form of the value there.


@dataclass(frozen=True)
class Lesson:
    kind: Literal["entity", "relation", "kind", "phrase", "question"]
    text: str  # The alias, or the question.
    understood: str  # What it means, in English.
    id: str | None = None  # Of the entity, relation or kind.
    query: Any = None  # Of a phrase or a question, as JSON.
    slots: list[Slot] = field(default_factory=list)
    number: int = 0  # It never changes, and is never given out again.
    guessed_from: list[list[Any]] | None = None  # The taught result, if the query may give it only by chance.
    members: dict[str, list[str]] = field(default_factory=dict)  # A few of each induced kind that it uses.

    def to_dict(self) -> dict[str, Any]:
        """As it is listed and exported."""
        said = {"question" if self.kind == "question" else "alias": self.text}
        meant = {"query": self.query} if self.id is None else {"means": self.id}
        meant |= {"guessed_from": self.guessed_from} if self.guessed_from else {}
        return {"number": self.number, "kind": self.kind, **said, **meant, "understood": self.understood}


class Lessons:
    """The lessons of one folder, the oldest first."""

    def __init__(self, part: Part | None) -> None:
        self.all, self._last_number = list[Lesson](), 0
        if part:
            try:
                self._last_number = part.info["last_number"]
                for record in json.loads(part.files["lessons.json"][:]):
                    self.all.append(Lesson(**record | {"slots": [Slot(**slot) for slot in record["slots"]]}))
            except (KeyError, TypeError, ValueError) as error:
                raise KgqaError(f"The lessons in {part.id} are damaged ({error!r}).") from error

    def add(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        """Each with its number. One that has the very words of an older lesson takes its place."""
        added = [replace(lesson, number=self._last_number + at) for at, lesson in enumerate(lessons, 1)]
        self._last_number += len(added)
        by_words = {(lesson.kind == "question", *lesson.text.casefold().split()): lesson for lesson in self.all + added}
        self.all = sorted(by_words.values(), key=lambda lesson: lesson.number)
        return added

    def forget(self, number: int) -> Lesson:
        if not (found := [lesson for lesson in self.all if lesson.number == number]):
            raise KgqaError(f"There is no lesson {number}. `kgqa teach --list` lists them.")
        self.all.remove(found[0])
        return found[0]

    def save(self, transaction: store.Transaction) -> None:
        part = transaction.new_part(PART)
        part.info["last_number"] = self._last_number
        (part.folder / "lessons.json").write_text(json.dumps(list(map(asdict, self.all))), encoding="utf-8")


def lessons_beside(ranker: Path) -> list[Lesson]:
    """Those in a ranker's folder. They have no number in the knowledge base that uses them."""
    return [replace(lesson, number=0) for lesson in Lessons(store.Snapshot.open(ranker).parts.get(PART)).all]


def lessons_in(transaction: store.Transaction) -> Lessons:
    return Lessons(transaction.read(PART) if PART in transaction.entries else None)


@contextmanager
def changing(snapshot: store.Snapshot) -> Iterator[Lessons]:
    """The folder's lessons as they are now. What the block makes of them is stored, and the snapshot gets it too."""
    with store.write(snapshot.folder, _WAIT) as transaction:
        yield (lessons := lessons_in(transaction))
        lessons.save(transaction)
        part = transaction.read(PART)
    snapshot.parts[PART] = part
