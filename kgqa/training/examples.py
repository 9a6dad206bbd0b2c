"""What the ranker learns from, once files and graphs have been turned into texts, paths and vectors."""

from dataclasses import dataclass, replace
from typing import Self
from zlib import crc32

import numpy as np

from candidates.paths.walker import Path
from kg_embed.graph.words import fold
from kgqa.ranker.sentence_inputs import Mention

DEV_SHARE, MOST_DEV = 0.12, 400  # Of a file's questions.


@dataclass(frozen=True, slots=True)
class FactExample:
    question: str  # With its topic masked.
    paths: list[Path]  # The right ones, then the wrong ones with the most useful first.
    gold: int  # How many paths are right.
    topic: int = 0  # A row of the set's `knowledge`.
    original: str = ""  # The question as typed.
    mentions: tuple[tuple[int, int], ...] = ()  # Where all its names are, if that is known.


@dataclass(frozen=True, slots=True)
class SentenceExample:
    question: str
    answers: list[str]
    labels: np.ndarray  # (answers,) bool
    mentions: list[list[Mention]]  # The question's, then each answer's.
    similarity: np.ndarray  # (answers,) by the bi-encoder
    features: np.ndarray  # (answers, columns) unscaled
    votes: np.ndarray | None = None  # (answers,) by the graph


@dataclass(frozen=True, slots=True)
class Paraphrase:
    question: str
    other: str


@dataclass(frozen=True)
class Examples:
    examples: list

    def split(self, dev_share: float, most: int = 1 << 30) -> tuple[Self, Self]:
        """Training and dev parts. A question's wording decides its part, so no question is in both."""
        places = [dev_place(getattr(example, "original", "") or example.question) for example in self.examples]
        distinct = sorted(set(places))
        limit = min(dev_share, most / max(len(places), 1))
        if len(distinct) > 1:  # Neither part may be empty.
            limit = min(max(limit, distinct[1]), distinct[-1])
        return (
            replace(self, examples=[e for e, place in zip(self.examples, places, strict=True) if place >= limit]),
            replace(self, examples=[e for e, place in zip(self.examples, places, strict=True) if place < limit]),
        )


def dev_place(question: str) -> float:
    """A number between 0 and 1 that the wording alone decides. Questions with the lowest go to dev."""
    return crc32(" ".join(fold(question)).encode()) / 2**32


@dataclass(frozen=True)
class FactSet(Examples):
    examples: list[FactExample]
    steps: list[str]
    step_knowledge: np.ndarray | None = None  # (steps, 3, width); None for paths that come without a graph
    knowledge: np.ndarray | None = None  # (rows, width)

    def renamed(self, steps: list[str]) -> Self:
        """With other words for the steps. A wrong path that then reads like a right one is dropped."""

        def distinct(example: FactExample) -> FactExample:
            right = [[steps[step] for step in path] for path in example.paths[: example.gold]]
            wrong = [path for path in example.paths[example.gold :] if [steps[step] for step in path] not in right]
            return replace(example, paths=example.paths[: example.gold] + wrong)

        return replace(self, steps=steps, examples=list(map(distinct, self.examples)))


@dataclass(frozen=True)
class SentenceSet(Examples):
    examples: list[SentenceExample]
    knowledge: np.ndarray  # (rows, width)
    rarity: np.ndarray  # (rows,)


@dataclass(frozen=True)
class ParaphraseSet(Examples):
    examples: list[Paraphrase]
