"""Chains of one to three steps, worded by the generator: over the invented domains and over Wikidata."""

import random
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from written.domains import domain_files, read_domain
from written.graphs import Rendering

from candidates.generation.generator import GeneratedQuestion, Generator
from candidates.generation.phrases import Phrases, step_phrases
from candidates.paths.queries import path_query
from candidates.paths.walker import Walker
from candidates.query import tree
from kg_embed.graph.steps import relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import ReadOptions, read_graph
from kgqa.ranker.parser.stored import ParserConfig
from kgqa.ranker.tokens import Tokens, backbone_tokens
from kgqa.training.parsing.examples import Labelled
from labelled import Job

_WIKIDATA_PARTS = 6
_COUNTS = re.compile(r"\b(how many|count the|the number of)\b")


def jobs(data: Path, split: str) -> list[Job]:
    if split != "train":
        return []
    styles = ("typed triples", "untyped triples")
    return [
        *(partial(_about_wikidata, data, seed) for seed in range(_WIKIDATA_PARTS)),
        *(partial(_about_a_domain, path, style) for path in domain_files(split) for style in styles),
    ]


def read_wikidata(data: Path) -> TypedGraph:
    graph, _ = read_graph([data / "wikidata/graph.tsv.gz"], ReadOptions(names=data / "wikidata/names.tsv.gz"))
    return TypedGraph.of(graph)


def _about_wikidata(data: Path, seed: int) -> tuple[TypedGraph, list[Labelled]]:
    typed = read_wikidata(data)
    generator = Generator(Walker(typed), generic_phrases(typed), partial(_kind_names, typed), seed, _links_only(typed))
    return typed, as_labelled(typed, generator.questions(600, (0.5, 0.35, 0.15)), seed)


def _about_a_domain(path: Path, style: str) -> tuple[TypedGraph, list[Labelled]]:
    typed = Rendering(read_domain(path), style, seed=-1).typed
    weights = _links_only(typed)
    if not weights.any():
        return typed, []
    generator = Generator(Walker(typed), generic_phrases(typed), partial(_kind_names, typed), 0, weights + 1e-9)
    return typed, as_labelled(typed, generator.questions(40, (0.15, 0.45, 0.4)), 0)


def as_labelled(
    typed: TypedGraph,
    questions: Iterable[GeneratedQuestion],
    seed: int,
    holds_a_figure: Callable[[int], bool] = lambda step: False,
) -> list[Labelled]:
    """ "How many" is a count, unless the graph holds the figure itself."""
    found, rng = [], random.Random(seed)
    for question in questions:
        roles = [typed.schema.role(relation_of(step)) for step in question.path]
        constrained = [typed.schema.role(relation_of(question.constraint.path[0]))] if question.constraint else []
        if "kind" in roles + constrained or "value" in roles[:-1]:
            continue
        query = path_query(typed.graph, question.topic, question.path, question.constraint)
        is_count = _COUNTS.search(question.text) and not holds_a_figure(question.path[-1])
        found.append(Labelled(question.text, tree.Count(query) if is_count else query))
    return [replace(q, text=q.text[0].upper() + q.text[1:] + "?") if rng.random() < 0.5 else q for q in found]


def _links_only(typed: TypedGraph) -> np.ndarray:
    """How often to ask about each step."""
    counts = np.asarray(typed.by_step.source_counts, float)
    return counts**0.4 * [typed.schema.role(relation_of(step)) == "link" for step in range(len(counts))]


def _kind_names(typed: TypedGraph, step: int) -> list[str]:
    return [typed.schema.kinds[kind].name for kind in typed.schema.target_kinds(step)[:1]] or ["thing"]


def generic_phrases(typed: TypedGraph) -> Callable[[int], Phrases]:
    return step_phrases(typed.relation_words, _vocabulary())


@cache
def _vocabulary() -> Tokens:
    return backbone_tokens(ParserConfig.backbone)
