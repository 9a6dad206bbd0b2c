"""Questions of the invented domains that hold another of their questions."""

import random
from functools import partial
from pathlib import Path

from written.domains import domain_files, read_domain
from written.graphs import STYLES, Rendering, carelessly
from written.nesting import nested

from kg_embed.graph.typed import TypedGraph
from kgqa.training.parsing.examples import Labelled
from labelled import Job

_QUESTIONS = 14  # For each domain and style.


def jobs(data: Path, split: str) -> list[Job]:
    return [partial(_render, path, style) for path in domain_files(split) for style in STYLES]


def _render(path: Path, style: str) -> tuple[TypedGraph, list[Labelled]]:
    rng = random.Random(f"{path.stem} {style}")
    rendering = Rendering(nested(read_domain(path), _QUESTIONS, rng), style, seed=-2)
    return rendering.typed, [Labelled(carelessly(asked.text, rng), asked.meaning) for asked in rendering.questions()]
