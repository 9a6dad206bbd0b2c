"""From the network's softmax to the chance that a candidate is a missing answer.

The softmax shares one answer out among the candidates, but a node with many answers often lacks several. So a logistic
regression corrects the log-odds, knowing how many answers are stored.

The held-out facts are never all that a graph lacks, and the fit counts the others as wrong. It is taken to lack as many
again: the weights move on by as much as they moved from half of the held-out facts to all of them.
"""

from dataclasses import replace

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
    weights = 2 * _fit(network, examples) - _fit(network, _halves(examples))
    weights[0] = max(weights[0], _LEAST_SLOPE)
    return weights


def _halves(examples: Examples) -> Examples:
    """The held-out answers are dealt into two halves. Each list stands once for each half that has some of its own."""
    rng = np.random.default_rng(0)
    right = examples.right & (rng.random(examples.right.shape) < 0.5)
    answers = right.sum(axis=1) + rng.binomial(examples.answers - examples.right.sum(axis=1), 0.5)
    first = replace(examples, right=right, answers=answers)
    second = replace(examples, right=examples.right & ~right, answers=examples.answers - answers)
    return Examples.joined([half[half.answers > 0] for half in (first, second)])


def _fit(network: Network, examples: Examples) -> np.ndarray:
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
    return weights


def calibration_error(probabilities: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The gap between the mean probability and the share that is right, averaged over bins of equal width."""
    return float(np.abs(np.bincount((probabilities * bins).astype(int), probabilities - right)).sum() / len(right))


def _inputs(logits: np.ndarray, features: np.ndarray) -> np.ndarray:
    share = shares(logits.astype(np.float64)).clip(1e-30, 1 - 1e-6)
    return np.stack([np.log(share / (1 - share)), features[..., STORED_ANSWERS], np.ones_like(share)], axis=-1)


def _logistic(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values))
