"""What the head reads, for both tasks. `fact_inputs` and `sentence_inputs` make it, in training and inference alike.

The head reads two tables: encoded tokens, and knowledge vectors, whose row 0 is zero and means "no entity here".
Each side of a pair is a list of rows in both, which is how a joint encoding is split and a path's steps are joined.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple, TypedDict

import numpy as np

NO_OPINION = 0.25  # The bi-encoder's similarity that neither helps nor harms a pair.
Encoded = Any  # An encoder's output: a torch tensor in training, and a NumPy array in inference.


class Layout(NamedTuple):
    """Four (pairs, length) arrays. Token rows are padded with -1, and knowledge rows with 0."""

    question_rows: np.ndarray
    question_knowledge: np.ndarray
    answer_rows: np.ndarray
    answer_knowledge: np.ndarray


class HeadInputs(TypedDict):
    layout: Layout
    tokens: Encoded  # (tokens, width)
    ids: np.ndarray  # (tokens,)
    knowledge: np.ndarray  # (rows, width)
    rarity: np.ndarray  # (rows,) how much a shared entity counts towards a pair's overlap
    score: Encoded  # (pairs,) the encoder's own score
    similarity: np.ndarray  # (pairs,) the bi-encoder's second opinion
    columns: np.ndarray  # (pairs, columns) the user's numbers, scaled


def pad(rows: list, fill: int) -> np.ndarray:
    lengths = np.fromiter(map(len, rows), int, len(rows))
    padded = np.full((len(rows), lengths.max()), fill)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = list(chain.from_iterable(rows))
    return padded


def joined_ids(sequences: Iterable[Iterable[int]]) -> np.ndarray:
    """The ids of the token table, which holds the sequences end to end."""
    return np.fromiter(chain.from_iterable(sequences), np.int64)
