"""Tables 3 and 4 of Deng et al. 2019: python benchmarks/paper_tables.py --data DIR. Run it again to resume."""

import argparse
import json
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, fields, replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from shipped_data import held_out_pools, knowledge_base, linked_sentences, simple_pools, simple_training, webqsp

from kgqa import datasets as files
from kgqa.evaluation.metrics import ranking_metrics
from kgqa.ranker.config import PAPER, VIEWS
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.stored import SHIPPED, StoredRanker
from kgqa.training import data, validation
from kgqa.training.examples import FactSet, SentenceSet
from kgqa.training.loop import Schedule, Source, fit
from kgqa.training.objective import Objective

MODELS = {"MTQA-net": (), "MVA-MTQA-net": VIEWS} | {
    f"without {left_out} view": tuple(view for view in VIEWS if view != left_out) for left_out in VIEWS
}
METRICS = {
    "yahooqa": ("p_at_1", "mrr"),
    "trecqa": ("map", "mrr"),
    "simplequestions": ("p_at_1",),
    "webqsp": ("p_at_1",),
}
WIDTHS = ("word_dim", "knowledge_dim", "filters", "shared_dim", "hidden_dim")
CANDIDATES, STEPS = 8, 128  # For each training question; distinct relations in a batch.


@dataclass(frozen=True)
class Budget:
    epochs: float  # Each draws CANDIDATES for every training question.
    width: float  # Of every layer, relative to the paper's.
    rate: float
    dropout: float
    sample: int  # The most test questions of a set. Dev has a quarter as many.
    seed: int


def load(name: str, root: Path, work: Path) -> tuple:
    """A set's training, dev and test parts."""
    index = knowledge_base(root, work, "freebase", StoredRanker.open(SHIPPED))

    def sentences(part: str) -> SentenceSet:
        return linked_sentences(root / name / f"{part}.tsv.gz", index)

    if name == "trecqa":
        return tuple(map(sentences, ("train-all", "dev", "test")))
    if name == "yahooqa":
        return *sentences("train").split(0.1), sentences("test")
    test = data.pool_set(files.read_relation_pools(*held_out_pools(root, name)))
    return *(webqsp(root)[:2] if name == "webqsp" else (simple_training(root, index), simple_pools(root)[1])), test


def run(sets: dict[str, tuple], model: str, budget: Budget, kept: Path) -> dict:
    """Train on all the sets together, and test on each. The result is kept, so that the command can resume."""
    if kept.exists():
        return json.loads(kept.read_text())
    torch.set_num_threads(1)
    torch.manual_seed(budget.seed)
    widths = {name: round(getattr(PAPER, name) * budget.width) for name in WIDTHS}
    network = Network(replace(PAPER, views=MODELS[model], dropout=budget.dropout, **widths))
    objective = Objective(network.to("cuda" if torch.cuda.is_available() else "cpu"), STEPS, CANDIDATES)

    def predict(part: FactSet | SentenceSet, most: int) -> validation.Predictions:
        drawn = random.Random(0).sample(part.examples, min(most, len(part.examples)))
        return validation.predict(objective, replace(part, examples=drawn))

    def measure() -> float:
        return np.mean([validation.quality(dev, predict(dev, budget.sample // 4)) for _, dev, _ in sets.values()])

    sources = [Source(train, budget.epochs, 128 // CANDIDATES) for train, _, _ in sets.values()]
    fit(objective, sources, Schedule(budget.rate, checks=4, patience=4, seed=budget.seed), measure)
    tested = {name: predict(test, budget.sample) for name, (_, _, test) in sets.items()}
    results = {name: asdict(ranking_metrics(part.logits, part.labels)) for name, part in tested.items()}
    kept.write_text(json.dumps(results))
    return results


def tables(sets: dict[str, tuple], budget: Budget, work: Path, jobs: int) -> None:
    """Table 3 is the first two rows of each kind of training, and table 4 is all of them."""
    folder = work / "-".join(map(str, ["paper", *asdict(budget).values()]))
    folder.mkdir(exist_ok=True)
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        runs = {
            (model, names): pool.submit(
                run, {name: sets[name] for name in names}, model, budget, folder / f"{model} {' '.join(names)}.json"
            )
            for model in MODELS
            for names in dict.fromkeys([*zip(sets), tuple(sets)])
        }
    columns = [(name, metric) for name in sets for metric in METRICS[name]]
    print("| Training | Model |", " | ".join(map(" ".join, columns)), "|\n" + "|---" * (2 + len(columns)) + "|")
    for training, together in (("Single-task", None), ("Multi-task", tuple(sets))):
        for model in MODELS:
            cells = (runs[model, together or (name,)].result()[name][metric] for name, metric in columns)
            print(f"| {training} | {model} |", " | ".join(f"{cell:.3f}" for cell in cells), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work"))
    parser.add_argument("--sets", nargs="+", choices=list(METRICS), default=["trecqa", "webqsp"])
    parser.add_argument("--epochs", type=float, default=30)
    parser.add_argument("--width", type=float, default=1, help="of every layer, relative to the paper's")
    parser.add_argument("--rate", type=float, default=PAPER.preset.learning_rate)
    parser.add_argument("--dropout", type=float, default=PAPER.dropout)
    parser.add_argument("--sample", type=int, default=100_000, help="the most test questions of a set")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    loaded = {name: load(name, given.data, given.work) for name in given.sets}
    tables(loaded, Budget(*(getattr(given, field.name) for field in fields(Budget))), given.work, given.jobs)
