"""Rebuild the shipped ranker: python benchmarks/ship.py --data DIR. Run it again to resume."""

import argparse
import logging
import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from ship_judge import judge_for
from ship_parser import train_parser
from shipped_data import fact_sets, sentence_sets
from suites import Suites

from kg_embed.storage import store
from kgqa.answering.sentence_scorer import SentenceScorer
from kgqa.ranker.config import RankerConfig
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.path_scorer import FactScorer
from kgqa.ranker.runtime import in_parallel
from kgqa.ranker.stored import SHIPPED, StoredRanker
from kgqa.training import validation
from kgqa.training.examples import FactExample, FactSet, SentenceExample, SentenceSet
from kgqa.training.loop import Schedule, Source, fit
from kgqa.training.objective import Objective


@dataclass(frozen=True)
class Stage:
    recipe: dict[str, tuple[float, int]]  # For each set: epochs, and questions in a batch.
    schedule: Schedule
    sifted: tuple[str, ...] = ()  # The sets that are first cut down to what the ranker still has to learn.


PARTS = ("network", "parser", "judge")  # In the order in which they are trained.
JOINT = {
    "simplequestions": (0.5, 64),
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
FACTS = {
    "simplequestions": (1, 64),
    "freebaseqa": (0.25, 48),
    "webqsp": (3, 48),
    "graph": (2, 48),
    "reworded": (0.12, 48),
    "reworded-short": (0.16, 48),
    "generated-short": (0.14, 48),
    "generated-wikidata": (0.13, 48),
}
EVERYDAY = FACTS | {"simplequestions": (1.5, 64), "webqsp": (4, 48)} | {f"everyday-{at}": (0.75, 48) for at in range(4)}
REAL = ("simplequestions", "webqsp", "graph")
STAGES = (
    Stage(JOINT, Schedule(1e-3, checks=2, sentence_rate=0.2)),
    Stage(FACTS, Schedule(7e-4, checks=1, seed=1), REAL),
    Stage(EVERYDAY, Schedule(6e-4, checks=1, seed=2, blend=0.4), REAL),
    Stage(
        {"trecqa": (2, 8), "trecqa-judged": (2, 8)}, Schedule(1e-3, checks=1, seed=5, sentence_rate=0.3), ("trecqa",)
    ),
)
MASTERED, MASTERED_KEPT = 0.97, 0.12
SECOND_OPINION_SHARE, SECOND_OPINION_OVERLAP, SECOND_OPINION_WEIGHT = 0.5, 0.1, 8.0
GRAPH_VOTE = 2.0  # In log-odds.


def sift_facts(data: FactSet, ranker: StoredRanker, seed: int) -> FactSet:
    """A question that is already answered with confidence teaches little, and finding that out is cheap."""
    scorer, rng = FactScorer(ranker), random.Random(seed)
    blank = np.zeros((len(data.steps), 3, scorer.knowledge_width), np.float16)
    steps = scorer.encode_steps(data.steps, blank if data.step_knowledge is None else data.step_knowledge)

    def confidence(example: FactExample) -> float:
        fits = scorer.fits(example.question, example.paths, steps)
        return np.exp(np.logaddexp.reduce(fits[: example.gold]) - np.logaddexp.reduce([*fits, 0]))

    scored = zip(data.examples, in_parallel(confidence, data.examples), strict=True)
    return replace(data, examples=[example for example, p in scored if p < MASTERED or rng.random() < MASTERED_KEPT])


def sift_sentences(data: SentenceSet, ranker: StoredRanker, seed: int) -> SentenceSet:
    """The highest-scoring sentences of each label: wrong ones that mislead, and right ones least likely mislabelled."""
    scorer, rng = SentenceScorer(ranker), np.random.default_rng(seed)

    def cut(example: SentenceExample, order: np.ndarray, right: int, wrong: int) -> SentenceExample:
        rows = np.r_[order[example.labels[order]][:right], order[~example.labels[order]][:wrong]]
        arrays = {name: getattr(example, name)[rows] for name in ("labels", "similarity", "features")}
        mentions = [example.mentions[at] for at in (0, *rows + 1)]
        return replace(example, answers=[example.answers[at] for at in rows], mentions=mentions, **arrays)

    def hardest(example: SentenceExample) -> SentenceExample:
        return cut(example, np.argsort([-pair.logit for pair in scorer.score(example.question, example.answers)]), 6, 8)

    drawn = [cut(e, rng.permutation(len(e.labels)), 8, 40) for e in data.examples if 0 < e.labels.mean() < 1]
    return replace(data, examples=in_parallel(hardest, drawn))


def train(start: StoredRanker, sets: dict, stage: Stage) -> StoredRanker:
    sources = []
    for name, settings in stage.recipe.items():
        sift = sift_facts if isinstance(sets[name], FactSet) else sift_sentences
        sources.append(
            Source(sift(sets[name], start, stage.schedule.seed) if name in stage.sifted else sets[name], *settings)
        )
    kinds = {type(source.data) for source in sources}
    network = Network.load(start).to("cuda" if torch.cuda.is_available() else "cpu")
    network.shared.requires_grad_(len(kinds) > 1)  # A task that is not being trained relies on them.
    objective = Objective(network, 96, 4 if FactSet in kinds else 5)

    def measure() -> float:
        dev = {name: part for name, part in sets.items() if name.startswith("dev/") and type(part) in kinds}
        scores = {name: validation.quality(part, validation.predict(objective, part)) for name, part in dev.items()}
        print({name: round(score, 4) for name, score in scores.items()}, flush=True)
        return float(np.mean(list(scores.values())))

    fit(objective, sources, stage.schedule, measure)
    return network.stored()


def finish(trained: StoredRanker, sets: dict) -> StoredRanker:
    """Calibrate on dev, then add the second opinion and the graph's vote."""
    network, scores = Network.load(trained), []
    network.sentences.register_forward_hook(lambda module, inputs, outputs: scores.extend(outputs[1].tolist()))
    simple, web, trec = (validation.predict(Objective(network), sets[f"dev/{name}"]) for name in (*REAL[:2], "trecqa"))
    calibration = {
        "facts": validation.calibrate(validation.Predictions.joined([simple, web]), True, (1, 0)),
        "sentences": validation.calibrate(trec, False, (1, 0)),
    }
    network.configure(
        calibration=calibration,
        second_opinion_below=float(np.quantile(scores, SECOND_OPINION_SHARE)),
        second_opinion_overlap=SECOND_OPINION_OVERLAP,
        graph_vote=GRAPH_VOTE / calibration["sentences"][0],
    )
    network.heads["sentences"].backbones.data[1] = SECOND_OPINION_WEIGHT
    return network.stored()


def save(ranker: StoredRanker, folder: Path) -> None:
    with store.write(folder) as transaction:
        ranker.save(transaction)


def train_network(data: Path, work: Path) -> StoredRanker:
    torch.manual_seed(0)
    ranker = Network(RankerConfig()).stored()
    sets = fact_sets(data, work, ranker) | sentence_sets(data, work, ranker)
    for number, stage in enumerate(STAGES):
        folder = work / f"stage-{number}"
        if not (folder / store.MANIFEST).exists():
            save(train(ranker, sets, stage), folder)
        ranker = StoredRanker.open(folder)
    return finish(ranker, sets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work"), help="where graphs and finished stages are kept")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    parser.add_argument("--start", choices=PARTS, default=PARTS[0], help="earlier parts are kept as they are shipped")
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_float32_matmul_precision("high")
    ranker = train_network(given.data, given.work) if given.start == "network" else StoredRanker.open(SHIPPED)
    if given.start != "judge":
        ranker = replace(ranker, own_parser=train_parser(given.data, given.work))
    save(ranker, given.work / "unjudged")
    judge = judge_for(Suites(given.data, given.work, "dev", given.work / "unjudged"))
    save(replace(ranker, own_parser=replace(ranker.parser, judge=judge)), given.out)


if __name__ == "__main__":
    main()
