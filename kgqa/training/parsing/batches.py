"""Parse examples, padded into tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from candidates.proposing.actions import Op, pointer
from candidates.proposing.features import TIES, TRAITS, Trait
from kgqa.ranker.parser.inputs import as_bytes
from kgqa.training.parsing.examples import ParseExample

_WRONG_IN_A_BATCH = 2  # For each question.
_WORD_DROPOUT = 0.03


@dataclass(frozen=True)
class Placed:
    """An example, and where its graph's names begin in the table of all graphs' names."""

    example: ParseExample
    first_name: int


class ParseBatch(NamedTuple):
    ids: Tensor  # (B, T), padded with 0
    piece_words: Tensor  # (B, T)
    spans: Tensor  # (B, N, 2)
    traits: Tensor  # (B, N, bytes)
    ties: Tensor  # (B, N, N, bytes)
    present: Tensor  # (B, N)
    schema_rows: Tensor  # (B, N) rows of the table of names, whose row 0 is for items that have none
    words: Tensor  # (B, W) whether each of the first items is a word, or the question itself
    content: Tensor  # (B, W) whether it is a word that a program has to account for
    lacking: Tensor  # (B, W) 1, 0, or -1 where it is not known
    previous: Tensor  # (B, L)
    purpose: Tensor  # (B, L)
    last_item: Tensor  # (B, L)
    fits: Tensor  # (B, L, A)
    programs: Tensor  # (B, C, L) the right one and then wrong ones, padded with -1


def collate(placed: Sequence[Placed], rng: np.random.Generator | None = None, mask_id: int = 0) -> ParseBatch:
    """With `rng`, a few word pieces are masked, and the wrong programs are drawn at random."""
    examples = [item.example for item in placed]
    count, size = len(examples), max(len(example.traits) for example in examples)
    length = max(len(program) for example in examples for program in (example.program, *example.wrong))
    width = 1 + max(example.words for example in examples)
    ties, schema_rows = np.zeros((count, size, size), np.uint32), np.zeros((count, size), np.int64)
    fits = np.zeros((count, length, pointer(size)), np.uint8)
    fits[:, :, Op.END] = 1  # Padding has to allow something.
    programs, lacking = np.full((count, 1 + _WRONG_IN_A_BATCH, length), -1), np.full((count, width), -1, np.int8)
    for row, (item, example) in enumerate(zip(placed, examples, strict=True)):
        items = len(example.traits)
        ties[row][np.divmod(example.tied_cells, items)] = example.ties
        schema_rows[row, items - len(example.names) : items] = item.first_name + example.names
        fits[row, : len(example.program), : pointer(items)] = example.steps.fits
        lacking[row, 1 : 1 + example.words] = example.lacking
        order = rng.permutation(len(example.wrong)) if rng else range(len(example.wrong))
        for at, program in enumerate([example.program, *(example.wrong[n] for n in order[:_WRONG_IN_A_BATCH])]):
            programs[row, at, : len(program)] = program
    ids = _padded([example.ids for example in examples])
    piece_words = _padded([example.piece_words for example in examples], fill=-2)
    if rng:
        ids[(rng.random(ids.shape) < _WORD_DROPOUT) & (piece_words >= 0)] = mask_id
    traits = _padded([example.traits for example in examples])
    is_word, is_function_word = (
        traits[:, :width] >> np.uint64(bit) & np.uint64(1) > 0 for bit in (Trait.WORD, Trait.FUNCTION_WORD)
    )
    arrays = (
        ids,
        piece_words,
        _padded([example.spans for example in examples]),
        as_bytes(traits, TRAITS),
        as_bytes(ties, TIES),
        traits > 0,
        schema_rows,
        is_word | (np.arange(width) == 0),
        is_word & ~is_function_word,
        lacking,
        *(_padded([example.steps[at] for example in examples], length) for at in range(3)),
        fits,
        programs,
    )
    return ParseBatch(*(torch.from_numpy(np.ascontiguousarray(array)) for array in arrays))


def _padded(rows: list[np.ndarray], length: int = 0, fill: int = 0) -> np.ndarray:
    padded = np.full((len(rows), length or max(map(len, rows)), *rows[0].shape[1:]), fill, rows[0].dtype)
    for row, values in zip(padded, rows, strict=True):
        row[: len(values)] = values
    return padded
