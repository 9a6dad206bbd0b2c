"""What the CPU and GPU kernels share: their inputs, and the rule that both implement.

An edge is a fact seen from one end: (anchor, step, target). For each edge in turn, a kernel takes the gradient of
PyKEEN's self-adversarial loss, with the target replaced by each negative, and moves only the rows involved, by Adagrad
with one sum of squares a row. Consecutive edges share their negatives, which keeps those rows in cache.

Most negatives have a tiny weight. One below `floor` is pushed with weight `floor`, weight / floor of the time: the same
gradient on average, for a few row updates instead of a hundred.
"""

from typing import Any, NamedTuple

import numpy as np

LOSS_EVERY = 32  # The loss is only reported, so it is taken from one edge in this many.
INITIAL_SUM = 0.1
FROZEN_SUM = 1e30  # Makes a row's steps too small to change it.


class Tables(NamedTuple):
    """Torch tensors. The CPU kernel takes NumPy arrays too."""

    entities: Any  # (entities, dim) float32
    relations: Any  # (relations, dim)
    entity_sums: Any  # (entities,) Adagrad's sums.
    relation_sums: Any  # (relations,)


class Rule(NamedTuple):
    margin: float
    temperature: float
    rate: float
    floor: float = 0.1


class Bucket(NamedTuple):
    """Facts to visit once each, in random order and from a random end."""

    facts: np.ndarray  # (facts, 3) int32 rows of the tables
    pool: np.ndarray  # (n,) int32: the entity rows that negatives are drawn from


def falling(rate: float, epoch: int, epochs: int) -> float:
    """The learning rate of an epoch, counted from 1."""
    return rate * (1 - (epoch - 1) / epochs)


def block_size(negatives: int) -> int:
    """How many edges share a set of negatives. Every edge brings at least one fresh negative."""
    return min(negatives, 32)


def initial_size(margin: float, dim: int) -> float:
    """Coordinates start uniform within this distance of zero."""
    return 0.5 * margin / dim


def randomise(table: np.ndarray, margin: float, seed: tuple[int, ...]) -> None:
    """Give a (rows, dim) table its starting values, in place."""
    np.random.default_rng(seed).random(dtype=np.float32, out=table)
    table -= 0.5
    table *= 2 * initial_size(margin, table.shape[1])


def entity_facts(facts: np.ndarray, literal: np.ndarray) -> np.ndarray:
    """The facts with an entity at both ends. Literals get no vector."""
    return facts[~(literal[facts[:, 0]] | literal[facts[:, 2]])] if literal.any() else facts
