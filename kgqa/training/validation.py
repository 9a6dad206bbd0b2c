"""Measuring a network on dev examples, and fitting the few numbers that are set after training."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from kgqa.evaluation.metrics import ranking_metrics
from kgqa.training.examples import FactSet, SentenceSet
from kgqa.training.objective import Objective
from kgqa.training.scores import ABSENT, Output, each_above_the_wrong, ranking_loss


@dataclass(frozen=True)
class Predictions:
    """Each question's logits and labels."""

    logits: list[np.ndarray]
    labels: list[np.ndarray]

    @classmethod
    def joined(cls, parts: list["Predictions"]) -> "Predictions":
        return cls([row for part in parts for row in part.logits], [row for part in parts for row in part.labels])

    def plus(self, weight: float, signal: list[np.ndarray]) -> "Predictions":
        return Predictions([row + weight * added for row, added in zip(self.logits, signal, strict=True)], self.labels)


def outputs(objective: Objective, data: FactSet | SentenceSet) -> Iterator[Output]:
    on_gpu = next(objective.parameters()).is_cuda
    shortlisted = (
        isinstance(data, FactSet) and objective.preset.shortlists_paths
    )  # Otherwise every candidate is scored.
    size = (32 if shortlisted else 2) * (8 if on_gpu else 1)  # Without a shortlist, every candidate is scored.
    objective.eval().facts.forget(data)
    for at in range(0, len(data.examples), size):
        with torch.no_grad():
            output = objective.score(data, data.examples[at : at + size])
        yield output


def predict(objective: Objective, data: FactSet | SentenceSet) -> Predictions:
    rows = [
        row for o in outputs(objective, data) for row in zip(o.logits.cpu().numpy(), o.gold.cpu().numpy(), strict=True)
    ]
    return Predictions([x[x > ABSENT] for x, _ in rows], [gold[x > ABSENT] for x, gold in rows])


def quality(data: FactSet | SentenceSet, predictions: Predictions) -> float:
    """Accuracy for facts, MAP for sentences."""
    metrics = ranking_metrics(predictions.logits, predictions.labels)
    return metrics.p_at_1 if isinstance(data, FactSet) else metrics.map


def calibrate(predictions: Predictions, listwise: bool, prior: tuple[float, float]) -> tuple[float, float]:
    """The scale and bias that make logits log-odds. With few questions they stay near `prior`.

    Paths compete with each other and with "none of these", so their bias cannot be told from answerable questions.
    """
    logits, gold = _padded(predictions.logits, ABSENT), _padded(predictions.labels)
    present, start = logits > ABSENT, torch.tensor([np.log(prior[0]), prior[1]], dtype=torch.float32)
    values = start.clone().requires_grad_()

    def loss() -> Tensor:
        scaled = logits * values[0].exp()
        if listwise:
            top = F.pad(scaled, (0, 1)).softmax(1).gather(1, logits.argmax(1, keepdim=True)).clamp(1e-6, 1 - 1e-6)
            total = F.binary_cross_entropy(top, gold.gather(1, logits.argmax(1, keepdim=True)).float(), reduction="sum")
        else:
            total = F.binary_cross_entropy_with_logits(
                scaled[present] + values[1], gold[present].float(), reduction="sum"
            )
        return (total + 5 * (values - start).square().sum()) / len(logits)

    _minimise(values, loss)
    return values[0].exp().item(), values[1].item()


def fit_weight(predictions: Predictions, signal: list[np.ndarray], spread: float) -> float:
    """The weight with which a signal, added to the logits, best picks the right answers.

    With few questions it stays near 0, within about `spread`.
    """
    logits, gold, added = _padded(predictions.logits, ABSENT), _padded(predictions.labels), _padded(signal)
    values = torch.zeros(2, requires_grad=True)

    def loss() -> Tensor:
        mixed = (logits + spread * values[1] * added) * values[0].exp()
        return each_above_the_wrong(mixed, gold) + values.square().sum() / len(logits)

    _minimise(values, loss)
    return spread * values[1].item()


def fit_similarity(objective: Objective, sets: list[FactSet]) -> None:
    """Bordes et al.'s last step: with both embeddings fixed, refit the matrix between them."""
    stages = [output.first_stage for data in sets for output in outputs(objective, data) if output.first_stage]
    matrix = objective.network.facts.similarity.weight
    change = torch.zeros_like(matrix, requires_grad=True)

    def loss() -> Tensor:
        turn = F.pad(change, (0, 1, 0, 1))
        losses = [ranking_loss(stage.scores(stage.vectors + stage.vectors @ turn.T), stage.gold) for stage in stages]
        return torch.stack(losses).mean() + 0.1 * change.square().sum()

    _minimise(change, loss)
    matrix.data += change.detach() @ matrix.data


def _padded(rows: list[np.ndarray], fill: float = 0) -> Tensor:
    return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, fill)


def _minimise(values: Tensor, loss: Callable[[], Tensor]) -> None:
    optimiser = torch.optim.LBFGS([values], max_iter=25, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        value = loss()
        value.backward()
        return value.detach()

    optimiser.step(step)
