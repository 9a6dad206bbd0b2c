"""Rebuild the shipped ranker: python benchmarks/ship.py --data DIR. It takes minutes on a GPU, and a day without."""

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
from kgqa.training.loop import Schedule, Source, fit
from kgqa.training.objective import Objective

# Epochs, and questions in a batch.
RECIPE = {
    "simplequestions": (3, 192),
    "freebaseqa": (1, 128),
    "webqsp": (14, 64),
    "graph": (8, 64),
    "reworded": (1, 192),
    "reworded-short": (1.5, 192),
    "generated-short": (1.5, 192),
    "generated-wikidata": (1.5, 192),
    "trecqa": (3, 16),
    "trecqa-judged": (6, 8),
}
SCHEDULE = Schedule(learning_rate=1e-3, checks=3, patience=3, sentence_rate=0.2)


def train(sets: dict, recipe: dict = RECIPE, schedule: Schedule = SCHEDULE) -> Network:
    torch.manual_seed(schedule.seed)
    torch.set_float32_matmul_precision("high")
    network = Network(RankerConfig()).to("cuda" if torch.cuda.is_available() else "cpu")
    objective = Objective(network)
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
    return network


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
