"""Each model's score, as a query vector and a metric. Higher is better, and equals PyKEEN's score."""

import numpy as np

METRICS = {"TransE": "l1", "RotatE": "l2", "DistMult": "dot", "ComplEx": "dot"}


def query(model: str, anchors: np.ndarray, relations: np.ndarray, backward: np.ndarray | int) -> np.ndarray:
    """The (..., dim) points that the missing ends should match. An anchor is a head, or a tail where `backward`."""
    backward = np.asarray(backward, bool)[..., None]
    if model == "TransE":
        return anchors + np.where(backward, -relations, relations)
    if model == "DistMult":
        return anchors * relations
    factors = relations.view(np.complex64)
    return (anchors.view(np.complex64) * np.where(backward, factors.conj(), factors)).view(np.float32)


def match(model: str, point: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(n,) scores of (n, dim) rows against one (dim,) point, or each against its own of (n, dim)."""
    if METRICS[model] == "dot":
        return np.vecdot(rows, point)
    return -np.linalg.norm(rows - point, ord=1 if METRICS[model] == "l1" else 2, axis=-1)


def relation_between(model: str, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """The (..., dim) relations that suit these pairs best, up to scale. Each model's backward query solves for it."""
    return query(model, tails, heads, True)
