"""How much the bi-encoder and the graph count in a sentence's score.

Both weights are fitted on dev questions, since the network looks better than it is on those that it was trained on.
"""

from typing import NamedTuple

import numpy as np

from kgqa.evaluation.metrics import ranking_metrics
from kgqa.ranker.config import EVERY_PAIR, NO_PAIR
from kgqa.training.examples import SentenceExample, SentenceSet
from kgqa.training.objective import Objective
from kgqa.training.validation import Predictions, fit_weight, predict

_PRICE = 0.005  # The MAP that must be gained to pay for halving the speed, or for a change of settings.


class _Choice(NamedTuple):
    """One way to use the bi-encoder's second opinion, and the scores on dev that it gives."""

    predictions: Predictions
    price: float
    weight: float
    below: float
    overlap: float

    def worth(self) -> float:
        return ranking_metrics(self.predictions.logits, self.predictions.labels).map - self.price


def weigh_opinions(objective: Objective, dev: list[SentenceSet]) -> None:
    """Keep the second opinion as it is, drop it, or ask it of every pair. Then weigh the graph's vote."""
    network, examples = objective.network, [example for part in dev for example in part.examples]
    config, weights = network.config, network.heads["sentences"].get_parameter("backbones").data

    def predicted_with(opinion_weight: float) -> Predictions:
        weights[1] = opinion_weight
        return Predictions.joined([predict(objective, part) for part in dev])

    old_weight, similarities = weights[1].item(), [example.similarity for example in examples]
    as_it_is, without = predicted_with(old_weight), predicted_with(0)
    new_weight = max(fit_weight(without, similarities, spread=10), 0)
    asks_every_pair = config.second_opinion_below == EVERY_PAIR
    choices = [
        _Choice(
            as_it_is, _PRICE * asks_every_pair, old_weight, config.second_opinion_below, config.second_opinion_overlap
        ),
        _Choice(without, _PRICE * (not asks_every_pair), old_weight, NO_PAIR, 1.0),
        _Choice(without.plus(new_weight, similarities), _PRICE, new_weight, EVERY_PAIR, 1.0),
    ]
    best = max(choices, key=_Choice.worth)
    weights[1] = best.weight
    network.configure(
        second_opinion_below=best.below,
        second_opinion_overlap=best.overlap,
        graph_vote=_vote_weight(best.predictions, examples, config.graph_vote),
    )


def _vote_weight(predictions: Predictions, examples: list[SentenceExample], old_weight: float) -> float:
    """The vote counts only where facts are asked for, so it enters no other figure on dev."""
    votes = [np.zeros_like(example.similarity) if example.votes is None else example.votes for example in examples]
    return max(old_weight + fit_weight(predictions.plus(old_weight, votes), votes, spread=2), 0)
