"""A question and its programs as arrays, made in the same way for training and for answering."""

from typing import NamedTuple

import numpy as np

from candidates.proposing.actions import OPS, Op, Program, pointed
from candidates.proposing.context import Context
from candidates.proposing.features import item_ties, item_traits
from candidates.proposing.grammar import Fit, Grammar, State
from kgqa.ranker.tokens import Encoding, Tokens

NAME_PIECES, _QUESTION_PIECES = 12, 160
FIT_LEVELS = 2 * len(Fit)  # Each fit, for an action that the program has not taken yet and for one that it has.


class QuestionArrays(NamedTuple):
    ids: np.ndarray  # (pieces,)
    piece_words: np.ndarray  # (pieces,) the word that each piece is part of, or -1
    spans: np.ndarray  # (items, 2) each item's first word and its end; 0, 0 for kinds and relations
    traits: np.ndarray  # (items,) uint64
    ties: np.ndarray  # (items, items) uint32


class StepArrays(NamedTuple):
    """What the decoder is told before each action. The first axis is over positions, or over a beam's programs."""

    previous: np.ndarray  # The action before.
    purpose: np.ndarray  # That of the operand in hand.
    last_item: np.ndarray  # The item that was last pointed at.
    fits: np.ndarray  # (..., actions) uint8, below FIT_LEVELS


def question_arrays(context: Context, tokens: Tokens) -> QuestionArrays:
    words = context.words
    encoding = tokens.encode(words.text)
    word_at = np.full(len(words.text) + 1, -1)
    for at, (start, end) in enumerate(words.places):
        word_at[start:end] = at
    starts = [start for start, _ in encoding.offsets[:_QUESTION_PIECES]]
    spans = np.zeros((len(context), 2), np.int64)
    spans[: len(context.spans)] = [(span.first, span.end) for span in context.spans]
    spans[0, 0] = -1  # The question as a whole takes in its punctuation too.
    piece_words = np.concatenate([[-1], word_at[starts], [-1]])
    return QuestionArrays(question_ids(encoding, tokens), piece_words, spans, item_traits(context), item_ties(context))


def question_ids(encoding: Encoding, tokens: Tokens) -> np.ndarray:
    return np.array([tokens.first, *encoding.ids[:_QUESTION_PIECES], tokens.last])


def name_ids(text: str, tokens: Tokens) -> np.ndarray:
    """(NAME_PIECES,) padded with 0. A long name keeps its end, which says the most."""
    ids = [tokens.first, *tokens.encode(text).ids[2 - NAME_PIECES :], tokens.last]
    return np.pad(ids, (0, NAME_PIECES - len(ids)))


def step_arrays(grammar: Grammar, prefixes: list[tuple[Program, State]]) -> StepArrays:
    fits = np.array([grammar.options(state) for _, state in prefixes])
    taken = [row * grammar.size + action for row, (program, _) in enumerate(prefixes) for action in program]
    repeated = fits.take(taken)
    fits.put(taken, repeated + len(Fit) * (repeated > 0))
    last_items = [next((pointed(each)[0] for each in reversed(program) if each >= OPS), 0) for program, _ in prefixes]
    previous = [program[-1] if program else Op.NONE for program, _ in prefixes]
    purposes = [state.open[-1].purpose for _, state in prefixes]
    return StepArrays(np.array(previous, np.int64), np.array(purposes, np.int64), np.array(last_items, np.int64), fits)


def program_arrays(grammar: Grammar, program: Program) -> StepArrays:
    prefixes, state = [], State()
    for at, action in enumerate(program):
        prefixes.append((program[:at], state))
        state = grammar.advance(state, action)
    return step_arrays(grammar, prefixes)


def as_bytes(bits: np.ndarray, count: int) -> np.ndarray:
    """The bytes that hold the lowest `count` bits of each number, along a new last axis."""
    little_endian = bits.astype(bits.dtype.newbyteorder("<"), copy=False)
    return little_endian[..., None].view(np.uint8)[..., : (count + 7) // 8]
