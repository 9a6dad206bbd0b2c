"""The small network that weighs a shortlist's features, and its training.

    hidden = relu(x W + b + B[step]),  logit = hidden . (v + V[step]) + x . u + c

`x` is a candidate's standardised features. A shortlist's logits share a softmax with a logit of zero, which stands for
an answer that is not on the list.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kg_embed.graph.arrays import Readable, Writable
from kg_embed.prediction.shortlists import BEST_PATTERN, FEATURES, VECTOR_RANK, WIDTH

HIDDEN = 48
_NAMES = ("mean", "scale", "W", "b", "B", "v", "V", "u", "c")
_OF_EACH_STEP = ("B", "V")
_BATCH, _LEAST_EXAMPLES = 64, 20
_PASSES, _MOST_PASSES, _LEAST_UPDATES = 6, 40, 200
_RATE = 0.01
_DECAY, _STEP_DECAY = 10.0, 100.0  # The weights that one step has to itself are held back more.
_ABSENT = -1e4  # The logit of padding.


@dataclass(frozen=True)
class Examples:
    """Shortlists with their held-out answers, padded to one width."""

    features: np.ndarray  # (lists, width, features) float16
    present: np.ndarray  # (lists, width) bool
    right: np.ndarray  # (lists, width) bool
    answers: np.ndarray  # (lists,) the held-out answers, with those that the shortlist missed.
    steps: np.ndarray  # (lists,)

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        empty = cls(np.empty((0, WIDTH, FEATURES), np.float16), *np.empty((2, 0, WIDTH), bool), *np.empty((2, 0), int))
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in (empty, *parts)), strict=True)))

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(*(array[rows] for array in vars(self).values()))


class Network:
    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights = weights

    @classmethod
    def load(cls, part: Readable) -> "Network":
        return cls({name: part.array(f"weights_{number}") for number, name in enumerate(_NAMES)})

    def save(self, part: Writable) -> None:
        for number, name in enumerate(_NAMES):  # Some file systems could not tell "b" from "B".
            part.put_array(f"weights_{number}", self.weights[name])

    def logits(self, features: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(lists, width) from (lists, width, features)."""
        return self._forward(features, steps)[2]

    def _forward(self, features: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        w = self.weights
        x = features.astype(np.float32)
        x -= w["mean"]
        x *= w["scale"]
        hidden = (x.reshape(-1, x.shape[2]) @ w["W"]).reshape(*x.shape[:2], len(w["b"]))
        hidden += (w["b"] + w["B"][steps])[:, None]
        np.maximum(hidden, 0, out=hidden)
        return x, hidden, (hidden @ (w["v"] + w["V"][steps])[..., None])[..., 0] + x @ w["u"] + w["c"]

    def gradients(self, batch: Examples) -> dict[str, np.ndarray]:
        """Of the mean cross-entropy of a batch. A list with n answers counts as much as the square root of n lists."""
        w = self.weights
        x, hidden, logits = self._forward(batch.features, batch.steps)
        answers = batch.answers[:, None].astype(np.float32)
        by_logit = (shares(np.where(batch.present, logits, _ABSENT)) - batch.right / answers) * np.sqrt(answers)
        by_logit /= len(batch)
        by_output = (by_logit[:, None] @ hidden)[:, 0]
        by_hidden = (hidden > 0) * by_logit[..., None]
        by_hidden *= (w["v"] + w["V"][batch.steps])[:, None]
        by_bias, flat = by_hidden.sum(axis=1), x.reshape(-1, x.shape[2])
        found = {
            "W": flat.T @ by_hidden.reshape(len(flat), -1),
            "b": by_bias.sum(axis=0),
            "B": np.zeros_like(w["B"]),
            "v": by_output.sum(axis=0),
            "V": np.zeros_like(w["V"]),
            "u": by_logit.ravel() @ flat,
            "c": by_logit.sum()[None],
        }
        np.add.at(found["B"], batch.steps, by_bias)
        np.add.at(found["V"], batch.steps, by_output)
        return found


def shares(logits: np.ndarray) -> np.ndarray:
    """The softmax over the last axis and the logit of zero."""
    top = logits.max(axis=-1, keepdims=True, initial=0)
    powers = np.exp(logits - top)
    return powers / (powers.sum(axis=-1, keepdims=True) + np.exp(-top))


def train_network(examples: Examples, step_count: int) -> Network:
    """Adam with a falling rate. The penalty on the weights is fixed in all, so few examples give a simple network."""
    rng = np.random.default_rng(0)
    used, steps = np.unique(examples.steps, return_inverse=True)
    examples = Examples(**vars(examples) | {"steps": steps})
    if examples.present.any(axis=1).sum() < _LEAST_EXAMPLES:
        return _rule_of_thumb(step_count)
    network = _untrained(examples, len(used), rng)
    weights = network.weights
    moments = {name: np.zeros((2, *weights[name].shape), np.float32) for name in _NAMES[2:]}
    batches = -(-len(examples) // _BATCH)
    passes = np.clip(_LEAST_UPDATES // batches, _PASSES, _MOST_PASSES)
    order = [rows for _ in range(passes) for rows in np.array_split(rng.permutation(len(examples)), batches)]
    updates = len(order)
    for update, rows in enumerate(order, 1):
        rate = _RATE * min(update / 20, 1 - update / (updates + 1))
        for name, gradient in network.gradients(examples[rows]).items():
            if name != "c":
                gradient += (_STEP_DECAY if name in _OF_EACH_STEP else _DECAY) / len(examples) * weights[name]
            mean, square = moments[name]
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weights[name] -= rate * mean / (np.sqrt(square / (1 - 0.99**update)) + 1e-4)
    for name in _OF_EACH_STEP:
        learned, weights[name] = weights[name], np.zeros((step_count, HIDDEN), np.float32)
        weights[name][used] = learned
    return network


def _rule_of_thumb(step_count: int) -> Network:
    """For a graph that is too small to learn from: the odds go with the best pattern and with the vectors' order."""
    shapes: list[Any] = [FEATURES, FEATURES, (FEATURES, 1), 1, (step_count, 1), 1, (step_count, 1), FEATURES, 1]
    weights = {name: np.zeros(shape, np.float32) for name, shape in zip(_NAMES, shapes, strict=True)}
    weights["scale"][:] = 1
    weights["u"][[BEST_PATTERN, VECTOR_RANK]] = 0.5
    return Network(weights)


def _untrained(examples: Examples, step_count: int, rng: np.random.Generator) -> Network:
    sample = examples[:: max(1, len(examples) // 1000)]
    rows = sample.features[sample.present].astype(np.float32)
    size = FEATURES
    weights = {
        "mean": rows.mean(axis=0),
        "scale": 1 / (rows.std(axis=0) + 0.05),
        "W": rng.normal(0, size**-0.5, (size, HIDDEN)),
        "b": np.zeros(HIDDEN),
        "B": np.zeros((step_count, HIDDEN)),
        "v": rng.normal(0, 0.05, HIDDEN),
        "V": np.zeros((step_count, HIDDEN)),
        "u": np.zeros(size),
        "c": np.full(1, -3),
    }
    return Network({name: array.astype(np.float32) for name, array in weights.items()})
