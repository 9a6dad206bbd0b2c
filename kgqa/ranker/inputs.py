"""The head's inputs, laid out the same way for training and for inference.

The head reads two tables: encoded tokens, and knowledge vectors, whose row 0 is zero and means "no entity here".
Each side of a pair is a list of rows in both, which is how a joint encoding is split and a path's steps are joined.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from candidates.paths.walker import MAX_HOPS
from kg_embed.graph.words import STOP_WORDS, fold
from kgqa.ranker.config import RankerConfig
from kgqa.ranker.tokens import Sequence, Tokens

NO_OPINION = 0.25  # The bi-encoder's similarity that neither helps nor harms a pair.
Mention = tuple[int, int, int]  # First character, end, knowledge row.


class Layout(NamedTuple):
    """Four (pairs, length) arrays. Token rows are padded with -1, and knowledge rows with 0."""

    question_rows: np.ndarray
    question_knowledge: np.ndarray
    answer_rows: np.ndarray
    answer_knowledge: np.ndarray


@dataclass(frozen=True, slots=True)
class LinkedText:
    """Token ids, and the knowledge row of each."""

    ids: list[int]
    knowledge: list[int]

    @classmethod
    def of(cls, tokens: Tokens, text: str, mentions: Iterable[Mention] = ()) -> "LinkedText":
        encoding = tokens.encode(text)
        rows = np.zeros(len(text) + 1, int)
        for start, end, row in mentions:
            rows[start:end] = row
        return cls(encoding.ids, rows[[start for start, _ in encoding.offsets]].tolist())

    def cut(self, start: int, length: int) -> "LinkedText":
        return LinkedText(self.ids[start : start + length], self.knowledge[start : start + length])


def pad(rows: list, fill: int) -> np.ndarray:
    lengths = np.fromiter(map(len, rows), int, len(rows))
    padded = np.full((len(rows), lengths.max()), fill)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = list(chain.from_iterable(rows))
    return padded


def row_starts(sequences: list[Sequence]) -> np.ndarray:
    """(sequences + 1,): where each begins in the table of all their tokens."""
    return np.cumsum([0, *(len(sequence.ids) for sequence in sequences)])


def token_ids(sequences: list[Sequence]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(sequence.ids for sequence in sequences), np.int64)


def windows(answer: LinkedText, config: RankerConfig) -> list[LinkedText]:
    """Overlapping pieces of a long answer. Its score is that of its best piece."""
    size = config.answer_tokens
    if config.encoder == "lstm" or len(answer.ids) <= size:
        return [answer.cut(0, size)]
    last = len(answer.ids) - size
    return [answer.cut(start, size) for start in (*range(0, last, size * 2 // 3), last)]


def loosely_matched(question: str, answer: str, config: RankerConfig) -> bool:
    words = set(fold(question)) - STOP_WORDS
    return len(words.intersection(fold(answer))) <= config.second_opinion_overlap * len(words)


def sentence_layout(
    pairs: list[tuple[LinkedText, LinkedText]], tokens: Tokens, config: RankerConfig
) -> tuple[list[Sequence], Layout]:
    """What to encode for pairs of a question and a window: one sequence a pair if read jointly, otherwise two."""
    sequences: list[Sequence] = []
    sides: tuple[list, ...] = ([], [], [], [])
    at = 0
    for question, answer in pairs:
        question = question.cut(0, config.question_tokens)
        left, right = [tokens.first, *question.ids, tokens.last], [*answer.ids, tokens.last]
        joint = config.encoder == "transformer"
        sequences += [Sequence(left + right, len(left))] if joint else [Sequence(left), Sequence(right)]
        middle, end = at + len(left), at + len(left) + len(right)
        values = (range(at, middle), [0, *question.knowledge, 0], range(middle, end), [*answer.knowledge, 0])
        for side, value in zip(sides, values, strict=True):
            side.append(value)
        at = end
    return sequences, Layout(*(pad(side, fill) for side, fill in zip(sides, (-1, 0, -1, 0), strict=True)))


def fact_layout(
    starts: np.ndarray,
    is_mask: np.ndarray,
    questions: np.ndarray,
    paths: np.ndarray,
    topics: np.ndarray,
    step_knowledge: np.ndarray,
) -> Layout:
    """Pair each question with a path, whose words are those of its steps, end to end.

    `starts` is `row_starts` of the encoded questions and steps, and `is_mask` marks their tokens. `questions` (pairs,)
    and `paths` (pairs, 3; padded with -1) number those sequences. `topics` (pairs,) is each topic's knowledge row, and
    `step_knowledge` (sequences,) the first of a step's three rows: its sources, its relation and its targets.
    """
    lengths = np.diff(starts)
    positions = np.arange(lengths[questions].max())
    question_rows = np.where(positions < lengths[questions, None], starts[questions, None] + positions, -1)
    question_knowledge = is_mask[question_rows] * (question_rows >= 0) * topics[:, None]

    sizes = lengths[paths] * (paths >= 0)
    ends = sizes.cumsum(axis=1)
    positions = np.arange(ends.max())
    hop = (np.arange(len(paths))[:, None], (positions[:, None] >= ends[:, None, : MAX_HOPS - 1]).sum(axis=2))
    step, within, real = paths[hop], positions - (ends - sizes)[hop], positions < ends[:, -1:]
    answer_knowledge = (step_knowledge[step] + (within > 0) + (within == lengths[step] - 1)) * real
    answer_knowledge[:, 0] = topics
    return Layout(question_rows, question_knowledge, np.where(real, starts[step] + within, -1), answer_knowledge)


def pad_paths(paths: list[tuple[int, ...]]) -> np.ndarray:
    return np.array([path + (-1,) * (MAX_HOPS - len(path)) for path in paths])


def scale_features(values: np.ndarray, config: RankerConfig) -> np.ndarray:
    """(pairs, columns) of the user's numbers, which may be heavy-tailed counts, on a common scale."""
    mean, spread = np.array(list(config.features.values())).reshape(-1, 2).T
    return ((np.arcsinh(values) - mean) / spread).clip(-5, 5).astype(np.float32)
