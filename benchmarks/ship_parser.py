"""Train the shipped parser: python benchmarks/ship_parser.py --data DIR --out FOLDER. Run it again to resume."""

import argparse
import logging
import pickle
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path

import torch
from labelled import Job
from written.domains import TODAY

from kg_embed.machine import cores
from kg_embed.storage import store
from kgqa.ranker.parser.network import ParserNetwork
from kgqa.ranker.parser.stored import ParserConfig, StoredParser
from kgqa.ranker.tokens import Tokens
from kgqa.training.parsing.corpus import Corpus
from kgqa.training.parsing.examples import ParseSet, parse_set
from kgqa.training.parsing.loop import ParseSchedule, fit_parser

# Each module of benchmarks/labelled, and its share of every batch.
SHARES = {"invented": 0.45, "spider": 0.24, "freebase": 0.13, "generated": 0.08, "queries": 0.06, "overnight": 0.04}
SCHEDULE = ParseSchedule(steps=6000, batch_size=256, learning_rate=1e-3, checks=6)
log = logging.getLogger("kgqa")


@cache
def _tokens() -> Tokens:
    return Tokens(ParserConfig.backbone.file("tokenizer.json").read_text(encoding="utf-8"))


def _prepare(job: Job) -> ParseSet:
    return parse_set(*job(), _tokens(), TODAY)


def read_sets(data: Path, work: Path, source: str, split: str, every: int = 1) -> list[ParseSet]:
    """They are kept in `work`, so that a run which resumes does not make them again."""
    kept = work / f"parse-{source}-{split}-{every}.pickle"
    if kept.exists():
        return pickle.loads(kept.read_bytes())
    with ProcessPoolExecutor(cores()) as pool:
        sets = list(pool.map(_prepare, import_module(f"labelled.{source}").jobs(data, split)[::every]))
    left_out = sum((each.left_out for each in sets), Counter())
    log.info(
        "%s %s: %d examples. Left out: %s", source, split, sum(len(each.examples) for each in sets), dict(left_out)
    )
    kept.write_bytes(pickle.dumps(sets))
    return sets


def train_parser(
    data: Path, work: Path, shares: dict[str, float], schedule: ParseSchedule, config: ParserConfig, every: int = 1
) -> StoredParser:
    work.mkdir(parents=True, exist_ok=True)
    groups = {source: read_sets(data, work, source, "train", every) for source in shares}
    groups |= {f"{source} dev": read_sets(data, work, source, "dev", every) for source in shares}
    device = "cuda" if torch.cuda.is_available() else "cpu"
    corpus = Corpus(groups, config, device)
    torch.manual_seed(schedule.seed)
    network = ParserNetwork(config).to(device)
    fit_parser(network, corpus, shares, schedule, work / f"parser-{schedule.seed}.checkpoint")
    return network.stored()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="a ranker's folder, to which the parser is added")
    parser.add_argument("--work", type=Path, default=Path("work"))
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    trained = train_parser(given.data, given.work, SHARES, SCHEDULE, ParserConfig())
    with store.write(given.out) as transaction:
        trained.save(transaction)
