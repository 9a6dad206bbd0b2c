"""People's questions about Freebase, from SimpleQuestions and WebQSP.

Most have no graph here, so each batch of them gets a small one, named in the ways that other graphs name relations.
Those that freebase/graph.txt answers are also asked of that graph, whose schema is too large to be seen whole.
"""

import gzip
import json
import random
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from shipped_data import Asked, simple_questions, webqsp

from candidates.paths.queries import path_query
from candidates.proposing.meanings import unknown_name
from candidates.query import tree
from kg_embed.graph.steps import forward, is_backward, opposite, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import last_words, relation_words
from kg_embed.reading import ReadOptions, find_node, read_graph
from kgqa import datasets
from kgqa.training.parsing.examples import Labelled
from labelled import Job
from labelled.sketch import Sketch

_MOST_OF_A_RELATION, _BATCH, _PARTS = 150, 45, 4
_HIDDEN_SHARE, _STRANGER_SHARE, _FACTLESS_SHARE = 0.05, 0.04, 0.12


def jobs(data: Path, split: str) -> list[Job]:
    if split != "train":
        return [partial(_on_the_graph, data, "dev", slice(None))] * (split == "dev")
    typed, rng = read_freebase(data), random.Random(0)
    by_relation = defaultdict(list)
    for question in simple_questions(data) + 2 * _plain_webqsp(data):
        by_relation[" ".join(map(relation_words, question.relation.split("..")))].append(question)
    kept = [q for group in by_relation.values() for q in rng.sample(group, min(len(group), _MOST_OF_A_RELATION))]
    rng.shuffle(kept)
    kept.sort(key=lambda question: relation_words(question.relation.split("..")[0]).split()[0])
    siblings = defaultdict(set)
    for question in kept:
        for words in map(relation_words, question.relation.split("..")):
            siblings[_owner(words)].add(words)
    reverses, tails = _reverses(typed), _example_tails(data)
    batches = (kept[at : at + _BATCH] for at in range(0, len(kept), _BATCH))
    return [
        *(partial(_on_the_graph, data, split, slice(part, None, _PARTS)) for part in range(_PARTS)),
        *(partial(_in_a_small_graph, batch, *_needed(batch, siblings, reverses, tails)) for batch in batches),
    ]


def questions_on_the_graph(data: Path, split: str) -> list[datasets.FactQuestion]:
    held_out, is_dev = webqsp(data)[3], split == "dev"
    simple = datasets.read_fact_questions(data / f"freebase/simplequestions-{'valid' if is_dev else 'train'}.tsv.gz")
    web = datasets.read_fact_questions(data / "freebase/webqsp-train.tsv.gz")
    return simple + [question for question in web if (question.text in held_out) == is_dev]


def read_freebase(data: Path) -> TypedGraph:
    options = ReadOptions(names=data / "freebase/names.tsv.gz")
    return TypedGraph.of(read_graph([data / "freebase/graph.txt.gz"], options)[0])


def _on_the_graph(data: Path, split: str, part: slice) -> tuple[TypedGraph, list[Labelled]]:
    """Each question means the step that best gives its answers, and of several such, the one that the set names."""
    typed, full = read_freebase(data), "valid" if split == "dev" else "train.partial"
    originals = {
        question.text: question
        for path in (f"simplequestions/annotated_fb_data_{full}.txt.gz", "webqsp/WebQSP.train.json.gz")
        for question in datasets.read_fact_questions(data / path)
    }
    graph, found = typed.graph, []
    for question in questions_on_the_graph(data, split)[part]:
        original = originals.get(question.text)
        if not original or not original.relations or (topic := find_node(graph, original.topic or "")) is None:
            continue
        answers = {find_node(graph, answer) for answer in question.answers}
        named = set(relation_words(original.relations[-1]).split())
        fits = {}
        for step in set(graph.steps_at(topic).tolist()):
            reached, words = set(graph.follow(topic, step).tolist()), typed.relation_words(relation_of(step))
            overlap = len(answers & reached) / len(answers | reached)
            fits[step] = overlap, len(named & set(words.split())), -is_backward(step)
        if fits[step := max(fits, key=fits.__getitem__)][0] > 0.5:
            found.append(Labelled(question.text, path_query(graph, topic, (step,))))
    return typed, found


def _plain_webqsp(data: Path) -> list[Asked]:
    """Those whose chain is all that they ask."""
    entries = json.loads(gzip.decompress((data / "webqsp/WebQSP.train.json.gz").read_bytes()))["Questions"]
    more = ("Constraints", "Order", "Time")
    plain = {entry["RawQuestion"].strip() for entry in entries if not any(map(entry["Parses"][0].get, more))}
    return [question for question in webqsp(data)[2] if question.text in plain]


def _reverses(typed: TypedGraph) -> dict[str, str]:
    """The relations that Freebase also holds the other way round, under another name."""
    steps = {
        np.stack(typed.pairs(step)).tobytes(): relation_of(step)
        for step in map(forward, range(len(typed.graph.relations)))
    }
    found = {}
    for relation in steps.values():
        other = steps.get(np.stack(typed.pairs(opposite(forward(relation)))).tobytes(), relation)
        if other != relation:
            found[typed.relation_words(relation)] = typed.relation_words(other)
    return found


def _example_tails(data: Path) -> dict[str, list[str]]:
    lines = gzip.decompress((data / "freebase/names-with-gold.tsv.gz").read_bytes()).decode().splitlines()
    names = dict(line.split("\t")[:2] for line in reversed(lines))
    tails = defaultdict(list)
    for path in ("simplequestions/annotated_fb_data_train.partial.txt.gz", "webqsp/WebQSP.train.json.gz"):
        for question in datasets.read_fact_questions(data / path):
            ids = (f"www.freebase.com/{id.replace('.', '/')}" if id[:2] == "m." else id for id in question.answers)
            for relation in question.relations[-1:]:
                tails[relation_words(relation)] += filter(None, map(names.get, list(ids)[:2]))
    return tails


def _owner(relation: str) -> str:
    return relation.rpartition(": ")[0]


def _needed(batch: list[Asked], siblings: dict, reverses: dict, tails: dict) -> tuple[dict, dict]:
    """The batch's own relations and a few that belong beside them, with example tails and with their reverses."""
    rng = random.Random(batch[0].text)
    own = {relation_words(relation) for question in batch for relation in question.relation.split("..")}
    others = sorted({other for relation in own for other in siblings[_owner(relation)]} - own)
    relations = sorted(own) + rng.sample(others, min(len(others), 15))
    examples = {relation: rng.sample(tails[relation], min(4, len(tails[relation]))) for relation in relations}
    return examples, {relation: reverses[relation] for relation in relations if relation in reverses}


def _in_a_small_graph(
    batch: list[Asked], tails: dict[str, list[str]], reverses: dict[str, str]
) -> tuple[TypedGraph, list[Labelled]]:
    rng, sketch = random.Random(batch[0].text), Sketch()
    is_short, is_declared = rng.random() < 0.7, rng.random() < 0.4
    turned: dict[str, str] = {}  # Most graphs hold a relation one way only, so half of all questions walk it backwards.
    for relation, reverse in reverses.items():
        if reverse not in turned and (reverse in tails or rng.random() < 0.5):
            turned[relation] = reverse

    def step(relation: str) -> tuple[str, bool]:
        stored = turned.get(relation, relation)
        id = " ".join(last_words(stored)) if is_short else stored
        sketch.words[id] = id if is_short else stored.replace(": ", "/").replace(" ", "_")
        return id, relation in turned

    def add(head: str, relation: str, tail: str | None = None) -> None:
        name = rng.choice(tails[relation] or [""])
        id, is_reversed = step(relation)
        sketch.add(head, id, tail or name or f"{relation} {rng.randrange(3)}", is_reversed)
        sketch.names |= {name: name} if name else {}

    found = []
    for number, question in enumerate(batch):
        chain, (start, end) = list(map(relation_words, question.relation.split(".."))), question.mentions[0]
        name, topic, owner = question.text[start:end].title(), f"topic {number}", _owner(chain[0])
        beside = [other for other in tails if other != chain[0] and _owner(other) == owner and rng.random() < 0.6]
        is_stranger, lacks_the_fact = rng.random() < _STRANGER_SHARE, beside and rng.random() < _FACTLESS_SHARE
        meaning: tree.Set = unknown_name(name) if is_stranger else tree.Entity(topic)
        if not is_stranger:
            sketch.names[topic] = name
            for relation in beside:
                add(topic, relation)
            if is_declared:
                sketch.declare(topic, f"kind:{owner}", owner.partition(" ")[2] or owner)
        holder = f"another {owner}" if is_stranger or lacks_the_fact else topic
        for hop, relation in enumerate(chain, 1):
            add(holder, relation, f"mediator {number}" if hop < len(chain) else None)
            meaning, holder = tree.Follow(meaning, *step(relation)), f"mediator {number}"
        text = question.text.replace(" ?", "?")
        if rng.random() < 0.5:
            text = text.replace(question.text[start:end], name, 1)
            text = text[0].upper() + text[1:]
        found.append(Labelled(text, meaning))
        if rng.random() < _HIDDEN_SHARE:
            found.append(Labelled(text, None, hidden=tuple(step(relation)[0] for relation in chain)))
    return sketch.typed(), found
