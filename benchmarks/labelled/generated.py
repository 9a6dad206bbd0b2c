"""Chains of one to three steps, worded by the generator: over invented domains, everyday relations and Wikidata."""

import random
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from everyday.wordings import VALUES, read_table, with_wordings
from written.domains import domain_files, read_domain
from written.graphs import Rendering

from candidates.generation.generator import GeneratedQuestion, Generator
from candidates.generation.phrases import Phrases, step_phrases
from candidates.paths.queries import path_query
from candidates.paths.walker import Walker
from candidates.query import tree
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import ReadOptions, read_graph
from kgqa.ranker.parser.stored import ParserConfig
from kgqa.ranker.tokens import Tokens
from kgqa.training.parsing.examples import Labelled
from labelled import Job
from labelled.sketch import Sketch

_EVERYDAY_GRAPHS, _WIKIDATA_PARTS = 160, 6
_COUNTS = re.compile(r"\b(how many|count the|the number of)\b")


def jobs(data: Path, split: str) -> list[Job]:
    if split != "train":
        return []
    styles = ("typed triples", "untyped triples")
    return [
        *(partial(_about_wikidata, data, seed) for seed in range(_WIKIDATA_PARTS)),
        *(partial(_about_a_domain, path, style) for path in domain_files(split) for style in styles),
        *(partial(_about_everyday_things, seed) for seed in range(_EVERYDAY_GRAPHS)),
    ]


def _about_wikidata(data: Path, seed: int) -> tuple[TypedGraph, list[Labelled]]:
    graph, _ = read_graph([data / "wikidata/graph.tsv.gz"], ReadOptions(names=data / "wikidata/names.tsv.gz"))
    typed = TypedGraph.of(graph)
    generator = Generator(Walker(typed), _phrases(typed), partial(_kind_names, typed), seed, _links_only(typed))
    return typed, _labelled(typed, generator.questions(600, (0.5, 0.35, 0.15)), seed)


def _about_a_domain(path: Path, style: str) -> tuple[TypedGraph, list[Labelled]]:
    typed = Rendering(read_domain(path), style, seed=-1).typed
    weights = _links_only(typed)
    if not weights.any():
        return typed, []
    generator = Generator(Walker(typed), _phrases(typed), partial(_kind_names, typed), 0, weights + 1e-9)
    return typed, _labelled(typed, generator.questions(40, (0.15, 0.45, 0.4)), 0)


def _about_everyday_things(seed: int) -> tuple[TypedGraph, list[Labelled]]:
    """A graph of some everyday relations that hang together, each under any one of its names."""
    rng, sketch, rows = random.Random(seed), Sketch(), read_table("relations")
    kinds = {rng.choice(rows)["head"]}
    while len(chosen := [row for row in rows if row["head"] in kinds]) < 14:
        onward = [row["tail"] for row in chosen if row["tail"] not in kinds]
        kinds.add(rng.choice(onward or [row["head"] for row in rows]))
    names, is_declared = {row["kind"]: row["names"].split(";") for row in read_table("kinds")}, rng.random() < 0.4
    named = {}
    for row in chosen:
        name = rng.choice(row["names"].split(";"))
        if named.setdefault(name.lstrip("^"), (row, name.startswith("^")))[0] is row:
            for head in rng.sample(names[row["head"]], max(1, len(names[row["head"]]) - 1)):
                for tail in set(rng.choices(names[row["tail"]], k=rng.choice((1, 1, 2)))) - {head}:
                    sketch.add(head, name.lstrip("^"), tail, name.startswith("^"))
                    sketch.names |= {head: head, tail: tail}
    for kind in sorted(kinds) if is_declared else ():
        for member in filter(sketch.names.__contains__, names[kind]):
            sketch.declare(member, f"kind:{kind}", kind)
    typed = sketch.typed()
    generic, ids = _phrases(typed), typed.graph.relations["id"].to_pylist()

    def side(step: int, columns: tuple[str, str]) -> str:
        row, is_reversed = named.get(ids[relation_of(step)], (dict.fromkeys(columns, ""), False))
        return row[columns[bool(is_backward(step)) != is_reversed]]

    steps = range(2 * len(ids))
    wordings, targets = ([side(step, pair) for step in steps] for pair in (("forward", "backward"), ("tail", "head")))
    phrases = [with_wordings(generic(step), wordings[step]) for step in steps]
    weights = np.array([wording.count("X") + 1e-9 for wording in wordings])
    generator = Generator(Walker(typed), phrases.__getitem__, lambda step: [targets[step] or "thing"], seed, weights)
    asked = generator.questions(120, (0.6, 0.3, 0.1))
    sensible = (question for question in asked if not any(targets[step] in VALUES for step in question.path[:-1]))
    return typed, _labelled(typed, sensible, seed, lambda step: targets[step] in VALUES)


def _labelled(
    typed: TypedGraph,
    questions: Iterable[GeneratedQuestion],
    seed: int,
    holds_a_figure: Callable[[int], bool] = lambda step: False,
) -> list[Labelled]:
    """ "How many" is a count, unless the graph holds the figure itself."""
    found, rng = [], random.Random(seed)
    for question in questions:
        roles = [typed.schema.role(relation_of(step)) for step in question.path]
        if "kind" in roles or "value" in roles[:-1]:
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


def _phrases(typed: TypedGraph) -> Callable[[int], Phrases]:
    return step_phrases(typed.relation_words, _vocabulary())


@cache
def _vocabulary() -> Tokens:
    return Tokens(ParserConfig.backbone.file("tokenizer.json").read_text(encoding="utf-8"))
