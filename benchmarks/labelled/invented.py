"""The model-labelled questions of benchmarks/domains. For training, each domain is rendered several times over."""

import random
from functools import cache, partial
from pathlib import Path

from written.disguises import with_false_friends
from written.domains import domain_files, read_domain
from written.graphs import STYLES, Rendering

from kg_embed.graph.typed import TypedGraph
from kgqa.training.parsing.examples import Labelled
from labelled import Job

PLAIN, DISGUISED = 2, 1  # Renderings in each style.


def jobs(data: Path, split: str) -> list[Job]:
    seeds = range(PLAIN + DISGUISED if split == "train" else 1)
    return [
        partial(_render, path, style, seed, split == "train")
        for path in domain_files(split)
        for style in STYLES
        for seed in seeds
    ]


def _render(path: Path, style: str, seed: int, training: bool) -> tuple[TypedGraph, list[Labelled]]:
    domain, terse = read_domain(path), 0.0
    if seed >= PLAIN:
        rng = random.Random(f"{path.stem} {style} {seed}")
        domain, terse = with_false_friends(domain, rng), rng.choice((0, 0.4, 0.9))
    rendering = Rendering(domain, style, seed, plain=not training and style == "tables", terse=terse)
    return rendering.typed, rendering.varied_questions(_strangers()) if training else rendering.questions()


@cache
def _strangers() -> list[str]:
    tables = (table for path in domain_files("train")[::5] for table in read_domain(path).tables.values())
    return [key for table in tables if table.is_named for key in table.keys]
