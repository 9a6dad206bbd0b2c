"""Questions from the model-labelled wordings of everyday relations, over small graphs of relations that are alike.

Some questions lose their relation and some their fact, so that neither is replaced by a neighbour or by its reverse.
"""

import random
from functools import partial
from pathlib import Path

import numpy as np
from everyday.wordings import VALUES, read_table, with_wordings

from candidates.generation.generator import Generator
from candidates.paths.walker import Walker
from candidates.proposing.meanings import nodes_of
from candidates.query import tree
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.typed import TypedGraph
from kgqa.training.parsing.examples import Labelled
from labelled import Job
from labelled.generated import as_labelled, generic_phrases
from labelled.sketch import Sketch

_GRAPHS, _QUESTIONS = 400, 40
_HIDDEN_SHARE, _LOST_FACTS = 0.22, 0.15
Named = dict[str, tuple[dict, bool]]  # By a relation's name: its row, and whether the name points the other way.


def jobs(data: Path, split: str) -> list[Job]:
    return [partial(_labelled, seed) for seed in range(_GRAPHS)] if split == "train" else []


def _labelled(seed: int) -> tuple[TypedGraph, list[Labelled]]:
    rng = random.Random(seed)
    sketch, named = _sketch(_alike_rows(rng), rng)
    questions = _questions(sketch.typed(), named, seed)
    for question in questions[:]:
        used = [node.relation for node in nodes_of(question.meaning) if isinstance(node, tree.Follow)]
        if rng.random() < _HIDDEN_SHARE:
            questions.append(Labelled(question.text, None, hidden=(rng.choice(used),)))
    sketch.facts = [fact for fact in sketch.facts if fact[1] not in named or rng.random() > _LOST_FACTS]
    return sketch.typed(), questions


def _alike_rows(rng: random.Random) -> list[dict]:
    """Twice over: rows that join the same two kinds, others from the same kind, and a few that go on from those."""
    rows, chosen = read_table("relations") + read_table("contrasts"), []

    def some(count: int, heads: set[str], tail: str | None = None) -> list[dict]:
        fitting = [row for row in rows if row["head"] in heads and tail in (None, row["tail"]) and row not in chosen]
        return rng.sample(fitting, min(count, len(fitting)))

    for first in rng.sample(rows, 2):
        chosen += some(rng.randint(1, 4), {first["head"]}, first["tail"])
        chosen += some(3, {first["head"]})
        chosen += some(2, {row["tail"] for row in chosen})
    return chosen


def _sketch(rows: list[dict], rng: random.Random) -> tuple[Sketch, Named]:
    members = {row["kind"]: row["names"].split(";") for row in read_table("kinds") + read_table("more_kinds")}
    sketch, named = Sketch(), Named()
    for row in rows:
        written = rng.choice(row["names"].split(";"))
        name, is_reversed = written.lstrip("^"), written.startswith("^")
        if name.endswith(" of") and not name.startswith("is ") and rng.random() < 0.4:
            name = "is " + rng.choice((name, name.removesuffix(" of")))
        if named.setdefault(name, (row, is_reversed))[0] is row:
            for head in rng.sample(members[row["head"]], max(1, len(members[row["head"]]) - 1)):
                for tail in dict.fromkeys(rng.choices(members[row["tail"]], k=rng.choice((1, 1, 2)))):
                    if tail != head:
                        sketch.add(head, name, tail, is_reversed)
                        sketch.names |= {head: head, tail: tail}
    if rng.random() < 0.4:
        for kind in sorted({row[end] for row in rows for end in ("head", "tail")} - set(VALUES)):
            for member in filter(sketch.names.__contains__, members[kind]):
                sketch.declare(member, f"kind:{kind}", kind)
    return sketch, named


def _questions(typed: TypedGraph, named: Named, seed: int) -> list[Labelled]:
    generic, ids = generic_phrases(typed), typed.graph.relations["id"].to_pylist()

    def cell(step: int, columns: tuple[str, str]) -> str:
        """Of the step's row, the first column if the step goes from the row's head to its tail, else the second."""
        row, is_reversed = named.get(ids[relation_of(step)], (dict.fromkeys(columns, ""), False))
        return row[columns[bool(is_backward(step)) != is_reversed]]

    steps = range(2 * len(ids))
    wordings, targets = ([cell(step, pair) for step in steps] for pair in (("forward", "backward"), ("tail", "head")))
    phrases = [with_wordings(generic(step), wordings[step]) for step in steps]
    weights = np.array([wording.count("X") + 1e-9 for wording in wordings])
    generator = Generator(Walker(typed), phrases.__getitem__, lambda step: [targets[step] or "thing"], seed, weights)
    asked = generator.questions(_QUESTIONS, (0.72, 0.24, 0.04))
    sensible = (question for question in asked if not any(targets[step] in VALUES for step in question.path[:-1]))
    return as_labelled(typed, sensible, seed, lambda step: targets[step] in VALUES)
