"""The model-labelled questions of benchmarks/questions/real-train: composed questions about large, untidy graphs."""

import random
from dataclasses import replace
from functools import partial
from pathlib import Path

from written.graphs import carelessly, without_braces
from written.real import TRAINING_FOLDER, RealQuestions

from kg_embed.graph.typed import TypedGraph
from kgqa.training.parsing.examples import Labelled
from labelled import Job
from labelled.freebase import read_freebase
from labelled.generated import read_wikidata

_READERS = {"freebase": read_freebase, "wikidata": read_wikidata}


def jobs(data: Path, split: str) -> list[Job]:
    return [partial(_about_a_graph, data, name) for name in _READERS] if split == "train" else []


def _about_a_graph(data: Path, name: str) -> tuple[TypedGraph, list[Labelled]]:
    written, rng = RealQuestions(name, _READERS[name](data), TRAINING_FOLDER), random.Random(name)
    questions = (without_braces(text, written.meaning(query)) for _, text, query in written.lines)
    return written.typed, [replace(question, text=carelessly(question.text, rng)) for question in questions]
