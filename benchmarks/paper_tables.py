"""Tables 3 and 4 of Deng et al. 2019, on TREC QA and WebQSP: python benchmarks/paper_tables.py --data DIR"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from kgqa.metrics import ranking_metrics
from kgqa.model.config import PAPER, VIEWS
from kgqa.network.ranker import Network
from kgqa.training import validation
from kgqa.training.loop import Schedule, Source, fit
from kgqa.training.objective import Objective

MODELS = {"MTQA-net": (), "MVA-MTQA-net": VIEWS} | {
    f"without {left_out} view": tuple(view for view in VIEWS if view != left_out) for left_out in VIEWS
}
TASKS = ("trecqa", "webqsp")
CANDIDATES = 8


def load(root: Path, work: Path) -> dict:
    from shipped_data import knowledge_base, webqsp

    from kgqa import questions as files
    from kgqa.model.stored import SHIPPED, StoredRanker
    from kgqa.training import data

    index = knowledge_base(root, work, "freebase", StoredRanker.open(SHIPPED))
    sets = {
        f"{part}trecqa": data.sentence_set(
            files.read_sentence_questions(root / f"trecqa/{file}.tsv.gz"), index, index.knowledge.steps.shape[2], None
        )
        for part, file in (("", "train-all"), ("dev/", "dev"), ("test/", "test"))
    }
    folder = root / "webqsp/yu2017"
    test = data.pool_set(files.read_relation_pools(next(folder.glob("*.test.*")), folder / "relations.txt.gz"))
    return sets | dict(zip(("webqsp", "dev/webqsp"), webqsp(root), strict=False)) | {"test/webqsp": test}


def run(sets: dict, model: str, tasks: tuple[str, ...], epochs: int, seed: int) -> dict:
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("high")
    torch.manual_seed(seed)
    network = Network(replace(PAPER, views=MODELS[model])).to("cuda" if torch.cuda.is_available() else "cpu")
    objective = Objective(network, candidates=CANDIDATES)

    def measure() -> float:
        dev = [sets[f"dev/{task}"] for task in tasks]
        return float(np.mean([validation.quality(part, validation.predict(objective, part)) for part in dev]))

    sources = [Source(sets[task], epochs, 128 // CANDIDATES) for task in tasks]
    fit(objective, sources, Schedule(5e-4, checks=2, seed=seed), measure)
    tested = {task: validation.predict(objective, sets[f"test/{task}"]) for task in tasks}
    results = {task: ranking_metrics(predictions.logits, predictions.labels) for task, predictions in tested.items()}
    print(model, results, flush=True)
    return results


def tables(sets: dict, epochs: int, seed: int, jobs: int) -> None:
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        runs = {
            (model, tasks): pool.submit(run, sets, model, tasks, epochs, seed)
            for tasks in (TASKS, TASKS[1:], TASKS[:1])
            for model in MODELS
        }
    print("| model | training | TREC QA MAP | TREC QA MRR | WebQSP accuracy |\n|---|---|---|---|---|")
    for training, (first, second) in (("single-task", (TASKS[:1], TASKS[1:])), ("multi-task", (TASKS, TASKS))):
        for model in MODELS:
            trec, web = runs[model, first].result()["trecqa"], runs[model, second].result()["webqsp"]
            print(f"| {model} | {training} | {trec.map:.3f} | {trec.mrr:.3f} | {web.p_at_1:.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work"))
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    tables(load(arguments.data, arguments.work), arguments.epochs, arguments.seed, arguments.jobs)
