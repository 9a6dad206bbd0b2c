"""How much the bi-encoder and the graph say about a sentence. Training overrates the network, so dev decides."""

import numpy as np

from kgqa.evaluation.metrics import ranking_metrics
from kgqa.ranker.config import EVERY_PAIR, NO_PAIR
from kgqa.training.examples import SentenceSet
from kgqa.training.objective import Objective
from kgqa.training.validation import Predictions, fit_weight, predict

_PRICE = 0.005  # The MAP that must be gained to pay for halving the speed.


def weigh_opinions(objective: Objective, dev: list[SentenceSet]) -> None:
    network, examples = objective.network, [example for part in dev for example in part.examples]
    config, weights = network.config, network.heads["sentences"].get_parameter("backbones").data

    def predicted(weight: float) -> Predictions:
        weights[1] = weight
        return Predictions.joined([predict(objective, part) for part in dev])

    kept, similarities = weights[1].item(), [example.similarity for example in examples]
    now, alone = predicted(kept), predicted(0)
    weight = max(fit_weight(alone, similarities, spread=10), 0)
    mixed = Predictions([x + weight * y for x, y in zip(alone.logits, similarities, strict=True)], alone.labels)
    asking = config.second_opinion_below == EVERY_PAIR
    choices = [
        (now, _PRICE * asking, kept, config.second_opinion_below, config.second_opinion_overlap),
        (alone, _PRICE * (not asking), kept, NO_PAIR, 1.0),
        (mixed, _PRICE, weight, EVERY_PAIR, 1.0),
    ]
    best, _, weights[1], below, overlap = max(
        choices, key=lambda c: ranking_metrics(c[0].logits, c[0].labels).map - c[1]
    )
    votes = [np.zeros_like(e.similarity) if e.votes is None else e.votes for e in examples]
    vote = max(config.graph_vote + fit_weight(best, votes, spread=2), 0)
    network.configure(second_opinion_below=below, second_opinion_overlap=overlap, graph_vote=vote)
