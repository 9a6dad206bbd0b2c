"""Training the shipped parser. It resumes from what it has left in its folder of work."""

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
from kgqa.ranker.parser.network import ParserNetwork
from kgqa.ranker.parser.stored import ParserConfig, StoredParser
from kgqa.ranker.tokens import Tokens, backbone_tokens
from kgqa.training.parsing.corpus import Corpus
from kgqa.training.parsing.examples import ParseSet, parse_set
from kgqa.training.parsing.loop import ParseSchedule, fit_parser

# Each module of benchmarks/labelled, and its share of every batch.
SHARES = {"invented": 0.52, "spider": 0.2, "real": 0.06, "everyday": 0.07, "freebase": 0.04, "nested": 0.035}
SHARES |= {"queries": 0.035, "generated": 0.02, "overnight": 0.02}
SCHEDULE = ParseSchedule(steps=5600, batch_size=64, learning_rate=1.5e-3, checks=8)
log = logging.getLogger("kgqa")


@cache
def _tokens() -> Tokens:
    return backbone_tokens(ParserConfig.backbone)


def _prepare(job: Job) -> ParseSet:
    return parse_set(*job(), _tokens(), TODAY)


def read_sets(data: Path, work: Path, source: str, split: str) -> list[ParseSet]:
    """They are kept in `work`, so that a run which resumes does not make them again.

    Empty that folder after any change to the questions, to linking or to the features.
    """
    kept = work / f"parse-{source}-{split}.pickle"
    if kept.exists():
        return pickle.loads(kept.read_bytes())
    with ProcessPoolExecutor(cores()) as pool:
        sets = list(pool.map(_prepare, import_module(f"labelled.{source}").jobs(data, split)))
    left_out = sum((each.left_out for each in sets), Counter())
    log.info(
        "%s %s: %d examples. Left out: %s", source, split, sum(len(each.examples) for each in sets), dict(left_out)
    )
    kept.write_bytes(pickle.dumps(sets))
    return sets


def train_parser(data: Path, work: Path) -> StoredParser:
    """It has no judge yet."""
    work.mkdir(parents=True, exist_ok=True)
    groups = {source: read_sets(data, work, source, "train") for source in SHARES}
    groups |= {f"{source} dev": read_sets(data, work, source, "dev") for source in ("spider", "invented")}
    config, device = ParserConfig(), "cuda" if torch.cuda.is_available() else "cpu"
    corpus = Corpus(groups, config, device)
    torch.manual_seed(SCHEDULE.seed)
    network = ParserNetwork(config).to(device)
    fit_parser(network, corpus, SHARES, SCHEDULE, work / "parser.checkpoint")
    return network.stored()
