"""A step is a relation with a direction, packed into one number. These functions also work on arrays of steps."""

from typing import TypeVar

import numpy as np

Numbers = TypeVar("Numbers", int, np.ndarray)


def forward(relation: Numbers) -> Numbers:
    """The step from a fact's head to its tail."""
    return 2 * relation


def backward(relation: Numbers) -> Numbers:
    """The step from a fact's tail to its head."""
    return 2 * relation + 1


def step_along(relation: int, inverse: bool) -> int:
    return backward(relation) if inverse else forward(relation)


def opposite(step: Numbers) -> Numbers:
    """The step that walks the same relation the other way."""
    return step ^ 1


def relation_of(step: Numbers) -> Numbers:
    return step >> 1


def is_backward(step: Numbers) -> Numbers:
    """1 for a step from tail to head, and otherwise 0."""
    return step & 1
