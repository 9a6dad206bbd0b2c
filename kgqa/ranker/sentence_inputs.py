"""The head's inputs for pairs of a question and a sentence. A sentence's score is that of its best window."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from kg_embed.graph.words import STOP_WORDS, fold
from kgqa.ranker.config import RankerConfig
from kgqa.ranker.inputs import NO_OPINION, Encoded, HeadInputs, Layout, joined_ids, pad
from kgqa.ranker.tokens import Sequence, Tokens

Mention = tuple[int, int, int]  # First character, end, knowledge row.


class SentenceModel(Protocol):
    """The torch network in training, and its ONNX export in inference."""

    tokens: Tokens

    @property
    def config(self) -> RankerConfig: ...

    def encode_sentences(self, sequences: list[Sequence]) -> tuple[Encoded, Encoded]:
        """All the sequences' tokens end to end, and the encoder's own score for each sequence."""


@dataclass(frozen=True, slots=True)
class LinkedText:
    """Token ids, and the knowledge row of each."""

    ids: list[int]
    knowledge: list[int]

    @classmethod
    def of(cls, tokens: Tokens, text: str, mentions: list[Mention]) -> "LinkedText":
        encoding = tokens.encode(text)
        if not mentions:
            return cls(encoding.ids, [0] * len(encoding.ids))
        rows = np.zeros(len(text) + 1, int)
        for start, end, row in mentions:
            rows[start:end] = row
        return cls(encoding.ids, rows[[start for start, _ in encoding.offsets]].tolist())

    def cut(self, start: int, length: int) -> "LinkedText":
        return LinkedText(self.ids[start : start + length], self.knowledge[start : start + length])


class Window(NamedTuple):
    """A question with one piece of one of its answers."""

    answer: int  # The answer's place among the question's.
    question: LinkedText
    text: LinkedText
    columns: np.ndarray  # The answer's scaled features.
    second_opinion: Callable[[int], float]  # Of the answer at a place. It may be costly, so it is asked only at need.


def sentence_windows(
    model: SentenceModel,
    question: str,
    answers: list[str],
    mentions: list[list[Mention]],
    similarity: Callable[[int], float],
    features: np.ndarray | None,
) -> list[Window]:
    """`mentions` are the question's, then each answer's. `similarity` is the bi-encoder's, for the answer at a place.

    Without `features` (answers, columns), every answer gets the training mean.
    """
    config = model.config
    asked = LinkedText.of(model.tokens, question, mentions[0]).cut(0, config.question_tokens)
    columns = np.zeros((len(answers), len(config.features)), np.float32)
    if features is not None and config.features:
        columns = _scaled(features, config)

    @cache  # A long answer has many windows.
    def second_opinion(at: int) -> float:
        return similarity(at) if _is_loose_match(question, answers[at], config) else NO_OPINION

    return [
        Window(at, asked, piece, columns[at], second_opinion)
        for at, answer in enumerate(answers)
        for piece in _pieces(LinkedText.of(model.tokens, answer, mentions[at + 1]), config)
    ]


def sentence_inputs(
    model: SentenceModel, windows: list[Window], knowledge: np.ndarray, rarity: np.ndarray
) -> HeadInputs:
    """Encode the windows, and lay them out for the head. Their mentions refer to `knowledge` and `rarity`."""
    sequences, layout = _layout(windows, model)
    tokens, scores = model.encode_sentences(sequences)
    scores = scores[: len(windows)]  # Where each side is read alone, there are twice as many, and all are 0.
    similarity = [
        window.second_opinion(window.answer) if score < model.config.second_opinion_below else NO_OPINION
        for window, score in zip(windows, scores.tolist(), strict=True)
    ]
    used_rows = np.unique(np.r_[0, layout.question_knowledge.ravel(), layout.answer_knowledge.ravel()])
    return HeadInputs(
        layout=layout._replace(
            question_knowledge=used_rows.searchsorted(layout.question_knowledge),
            answer_knowledge=used_rows.searchsorted(layout.answer_knowledge),
        ),
        tokens=tokens,
        ids=joined_ids(sequence.ids for sequence in sequences),
        knowledge=knowledge[used_rows].astype(np.float32),
        rarity=rarity[used_rows],
        score=scores,
        similarity=np.array(similarity, np.float32),
        columns=np.stack([window.columns for window in windows]),
    )


def _pieces(answer: LinkedText, config: RankerConfig) -> list[LinkedText]:
    size = config.answer_tokens
    if len(answer.ids) <= size or not config.preset.reads_whole_answers:
        return [answer.cut(0, size)]
    last = len(answer.ids) - size
    return [answer.cut(start, size) for start in (*range(0, last, size * 2 // 3), last)]


def _is_loose_match(question: str, answer: str, config: RankerConfig) -> bool:
    words = set(fold(question)) - STOP_WORDS
    return len(words.intersection(fold(answer))) <= config.second_opinion_overlap * len(words)


def _layout(windows: list[Window], model: SentenceModel) -> tuple[list[Sequence], Layout]:
    """What to encode: one sequence for each window if pairs are read jointly, and otherwise two."""
    first, last, jointly = model.tokens.first, model.tokens.last, model.config.preset.reads_pairs_jointly
    sequences: list[Sequence] = []
    question_rows, answer_rows, start = [], [], 0
    for window in windows:
        left, right = [first, *window.question.ids, last], [*window.text.ids, last]
        sequences += [Sequence(left + right, len(left))] if jointly else [Sequence(left), Sequence(right)]
        middle, end = start + len(left), start + len(left) + len(right)
        question_rows.append(range(start, middle))
        answer_rows.append(range(middle, end))
        start = end
    return sequences, Layout(
        pad(question_rows, -1),
        pad([[0, *window.question.knowledge, 0] for window in windows], 0),
        pad(answer_rows, -1),
        pad([[*window.text.knowledge, 0] for window in windows], 0),
    )


def _scaled(values: np.ndarray, config: RankerConfig) -> np.ndarray:
    """(answers, columns) of the user's numbers, which may be heavy-tailed counts, on a common scale."""
    mean, spread = np.array(list(config.features.values())).reshape(-1, 2).T
    return ((np.arcsinh(values) - mean) / spread).clip(-5, 5).astype(np.float32)
