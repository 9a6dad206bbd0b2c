"""From the network's softmax to the chance that a candidate is a missing answer.

    chance = 1 - (1 - logistic(slope * log-odds of its share + offset)) ** missing answers

The softmax shares one answer out among the candidates, and each missing answer is one draw from it. The fit knows how
many were held out. In use nobody knows how many are missing, so that is assumed from how many are stored.
"""

import numpy as np

from kg_embed.prediction.network import Examples, Network, shares
from kg_embed.prediction.shortlists import STORED_ANSWERS

_MISSING_FOR_EACH_STORED = 0.2  # Answers, beyond the one that is taken to be missing in any case.
_UNCHANGED = np.array([1.0, 0.0])  # The slope and the offset.
_PULL = 2.0  # Towards those. It matters only with few examples.
_FIRST = 3  # The places of each shortlist that the fit looks at.
_LEAST_SLOPE = 0.2  # The order of the candidates must not change.
_SUREST = 0.99


def calibrated(weights: np.ndarray, logits: np.ndarray, features: np.ndarray) -> np.ndarray:
    missing = 1 + _MISSING_FOR_EACH_STORED * np.expm1(features[..., STORED_ANSWERS])
    return np.minimum(_chances(weights, _log_odds(logits), missing), _SUREST)


def fit_calibration(network: Network, examples: Examples) -> np.ndarray:
    """The slope and the offset under which the held-out answers are likeliest."""
    from scipy.optimize import minimize

    logits = np.where(examples.present, network.logits(examples.features, examples.steps), -np.inf)
    first = np.zeros_like(examples.present)
    np.put_along_axis(first, np.argsort(-logits, axis=1)[:, :_FIRST], True, axis=1)
    first &= examples.present
    log_odds, right, missing = _log_odds(logits)[first], examples.right[first], examples.answers[first.nonzero()[0]]

    def loss(weights: np.ndarray) -> float:
        chances = _chances(weights, log_odds, missing)
        return _PULL * ((weights - _UNCHANGED) ** 2).sum() - np.log(np.where(right, chances, 1 - chances) + 1e-9).sum()

    return minimize(loss, _UNCHANGED, bounds=[(_LEAST_SLOPE, None), (None, None)]).x


def calibration_error(probabilities: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The gap between the mean probability and the share that is right, averaged over bins of equal width."""
    return float(np.abs(np.bincount((probabilities * bins).astype(int), probabilities - right)).sum() / len(right))


def _log_odds(logits: np.ndarray) -> np.ndarray:
    share = shares(logits.astype(np.float64)).clip(1e-30, 1 - 1e-6)
    return np.log(share / (1 - share))


def _chances(weights: np.ndarray, log_odds: np.ndarray, missing: np.ndarray) -> np.ndarray:
    return -np.expm1(-missing * np.logaddexp(0, weights[0] * log_odds + weights[1]))
