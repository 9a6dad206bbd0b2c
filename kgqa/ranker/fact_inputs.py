"""The head's inputs for pairs of a question and a path."""

from typing import NamedTuple

import numpy as np

from candidates.paths.walker import MAX_HOPS, Path
from kgqa.ranker.inputs import Encoded, HeadInputs, Layout

STEP_ROWS = 3  # A step's knowledge vectors are those of its typical source, its relation and its typical target.


class FactPairs(NamedTuple):
    questions: np.ndarray  # (pairs,) places in the batch's list of questions
    topics: np.ndarray  # (pairs,) rows of the table of topics
    paths: np.ndarray  # (pairs, MAX_HOPS) places in the batch's list of steps, padded with -1
    scores: Encoded  # (pairs,) by the first stage


def pad_paths(paths: list[Path]) -> np.ndarray:
    return np.array([path + (-1,) * (MAX_HOPS - len(path)) for path in paths])


def number_steps(paths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct steps of padded paths, and the paths as places in that list."""
    steps = np.unique(paths[paths >= 0])
    return steps, np.where(paths >= 0, steps.searchsorted(paths), -1)


def fact_inputs(
    pairs: FactPairs,
    question_ids: list,
    step_ids: list,
    tokens: Encoded,
    topics: tuple[np.ndarray, np.ndarray],
    step_knowledge: np.ndarray,
    mask_id: int,
) -> HeadInputs:
    """`tokens` holds the encoded questions and then the encoded steps, whose token ids the two lists give.

    `topics` is a table of knowledge vectors with their rarity, and `step_knowledge` is (steps, STEP_ROWS, width).
    """
    sequences, (topic_knowledge, topic_rarity) = [*question_ids, *step_ids], topics
    ids, starts = np.concatenate(sequences, dtype=np.int64), np.cumsum([0, *map(len, sequences)])
    question_rows = _question_rows(pairs, starts)
    # The mask stands for the topic's name, so it carries the topic's vector.
    question_knowledge = (ids == mask_id)[question_rows] * (question_rows >= 0) * pairs.topics[:, None]
    path_side = _path_side(pairs, starts[len(question_ids) :], len(topic_knowledge))
    return HeadInputs(
        layout=Layout(question_rows, question_knowledge, *path_side),
        tokens=tokens,
        ids=ids,
        knowledge=np.concatenate([topic_knowledge, *step_knowledge], dtype=np.float32),
        rarity=np.pad(topic_rarity, (0, STEP_ROWS * len(step_ids))),
        score=pairs.scores,
        similarity=np.zeros(len(pairs.paths), np.float32),
        columns=np.zeros((len(pairs.paths), 0), np.float32),
    )


def _question_rows(pairs: FactPairs, starts: np.ndarray) -> np.ndarray:
    lengths = np.diff(starts)[pairs.questions, None]
    positions = np.arange(lengths.max())
    return np.where(positions < lengths, starts[pairs.questions, None] + positions, -1)


def _path_side(pairs: FactPairs, step_starts: np.ndarray, first_step_row: int) -> tuple[np.ndarray, np.ndarray]:
    """A path's token rows, which are those of its steps end to end, and each token's knowledge row.

    A step's first token carries its source, its last token its target, and those between its relation. The first token
    of the whole path carries the topic instead.
    """
    paths, lengths = pairs.paths, np.diff(step_starts)
    hop_lengths = lengths[paths] * (paths >= 0)
    hop_ends = hop_lengths.cumsum(axis=1)
    positions = np.arange(hop_ends.max())
    hop = (np.arange(len(paths))[:, None], (positions[:, None] >= hop_ends[:, None, : MAX_HOPS - 1]).sum(axis=2))
    step, place_in_step = paths[hop], positions - (hop_ends - hop_lengths)[hop]
    is_token = positions < hop_ends[:, -1:]
    knowledge = first_step_row + STEP_ROWS * step + (place_in_step > 0) + (place_in_step == lengths[step] - 1)
    knowledge *= is_token
    knowledge[:, 0] = pairs.topics
    return np.where(is_token, step_starts[step] + place_in_step, -1), knowledge
