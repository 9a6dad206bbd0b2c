"""Rebuild the shipped ranker: python benchmarks/ship.py --data DIR. It takes about 40 minutes on 2 cores."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from kg_embed.storage import store
from kgqa.model.config import RankerConfig
from kgqa.model.stored import SHIPPED
from kgqa.network.ranker import Network
from kgqa.training import validation
from kgqa.training.examples import SentenceSet
from kgqa.training.loop import Schedule, Source, fit
from kgqa.training.objective import Objective

# Epochs, and questions in a batch.
RECIPE = {
    "simplequestions": (0.55, 64),
    "freebaseqa": (0.1, 32),
    "webqsp": (4, 32),
    "graph": (2, 32),
    "reworded": (0.12, 48),
    "reworded-short": (0.2, 48),
    "generated-short": (0.17, 48),
    "generated-wikidata": (0.22, 48),
    "trecqa": (1.5, 8),
    "trecqa-judged": (3, 8),
}
SECOND_OPINION_SHARE, SECOND_OPINION_WEIGHT = 0.1, 14.0
SCHEDULE = Schedule(learning_rate=1e-3, checks=2, patience=2, sentence_rate=0.2)


def train(sets: dict, recipe: dict = RECIPE, schedule: Schedule = SCHEDULE) -> Network:
    torch.manual_seed(schedule.seed)
    torch.set_float32_matmul_precision("high")
    network = Network(RankerConfig()).to("cuda" if torch.cuda.is_available() else "cpu")
    objective = Objective(network, 96, 4)
    dev = {name: examples for name, examples in sets.items() if name.startswith("dev/")}

    def measure() -> float:
        samples = {name: replace(examples, examples=examples.examples[:3000]) for name, examples in dev.items()}
        scores = {name: validation.quality(s, validation.predict(objective, s)) for name, s in samples.items()}
        print({name: round(score, 4) for name, score in scores.items()}, flush=True)
        return float(np.mean(list(scores.values())))

    fit(objective, [Source(sets[name], *settings) for name, settings in recipe.items()], schedule, measure)
    facts = [replace(dev[name], examples=dev[name].examples[:600]) for name in ("dev/simplequestions", "dev/webqsp")]
    calibration = {
        "facts": validation.calibrate([validation.predict(objective, part) for part in facts], True, (1, 0)),
        "sentences": validation.calibrate([validation.predict(objective, dev["dev/trecqa"])], False, (1, 0)),
    }
    network.configure(calibration=calibration)
    add_second_opinion(network, dev["dev/trecqa"])
    return network


def add_second_opinion(network: Network, dev: SentenceSet) -> None:
    """The cross-encoder's lowest scores say little, so there the bi-encoder decides. Few pairs pay for it."""
    scores = []
    hook = network.sentences.register_forward_hook(lambda module, inputs, outputs: scores.extend(outputs[1].tolist()))
    validation.predict(Objective(network), dev)
    hook.remove()
    network.configure(second_opinion_below=float(np.quantile(scores, SECOND_OPINION_SHARE)))
    network.heads["sentences"].backbones.data[1] = SECOND_OPINION_WEIGHT


if __name__ == "__main__":
    from shipped_data import fact_sets, sentence_sets

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work"), help="where knowledge bases are kept between runs")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    untrained = Network(RankerConfig()).stored()
    places = (arguments.data, arguments.work, untrained)
    with store.write(arguments.out) as transaction:
        train(fact_sets(*places) | sentence_sets(*places)).stored().save(transaction)
