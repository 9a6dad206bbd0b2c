"""From the network's softmax to the chance that a candidate is a missing answer.

The softmax shares one answer out among the candidates, but a node with many answers often lacks several. So a logistic
regression corrects the log-odds, knowing how many answers are stored.
"""

import numpy as np

from kg_embed.prediction.network import Examples, Network, shares
from kg_embed.prediction.shortlists import STORED_ANSWERS

_UNCHANGED = np.array([1.0, 0.0, 0.0])  # The weights of the log-odds, of the stored answers, and of a constant.
_PULL = 4.0  # Towards those weights. It matters only with few examples.
_FIRST = 3  # The places of each shortlist that the fit looks at.
_LEAST_SLOPE = 0.2  # The order of the candidates must not change.
_SUREST = 0.99


def calibrated(weights: np.ndarray, logits: np.ndarray, features: np.ndarray) -> np.ndarray:
    return np.minimum(_logistic(_inputs(logits, features) @ weights), _SUREST)


def fit_calibration(network: Network, examples: Examples) -> np.ndarray:
    logits = np.where(examples.present, network.logits(examples.features, examples.steps), -np.inf)
    first = np.zeros_like(examples.present)
    np.put_along_axis(first, np.argsort(-logits, axis=1)[:, :_FIRST], True, axis=1)
    first &= examples.present
    inputs, right = _inputs(logits, examples.features)[first], examples.right[first]
    weights = _UNCHANGED.copy()
    for _ in range(50):  # Newton's method, with steps that are kept short.
        chances = _logistic(inputs @ weights)
        gradient = inputs.T @ (chances - right) + _PULL * (weights - _UNCHANGED)
        change = np.linalg.solve((inputs.T * chances * (1 - chances)) @ inputs + _PULL * np.eye(3), gradient)
        weights -= change / max(1, 4 * np.abs(change).max())
    weights[0] = max(weights[0], _LEAST_SLOPE)
    return weights


def calibration_error(probabilities: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The gap between the mean probability and the share that is right, averaged over bins of equal width."""
    return float(np.abs(np.bincount((probabilities * bins).astype(int), probabilities - right)).sum() / len(right))


def _inputs(logits: np.ndarray, features: np.ndarray) -> np.ndarray:
    share = shares(logits.astype(np.float64)).clip(1e-30, 1 - 1e-6)
    return np.stack([np.log(share / (1 - share)), features[..., STORED_ANSWERS], np.ones_like(share)], axis=-1)


def _logistic(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values))
