"""ComplexWebQuestions (Talmor and Berant 2018), GrailQA (Gu et al. 2021) and QALD-9 (Usbeck et al. 2018).

They come with queries but no graph. Each batch of questions on like subjects gets a small graph that holds a match for
each query, so that the other questions' relations, kinds and names compete with its own.
"""

import gzip
import json
import random
import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from candidates.query import tree
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import fold, last_words, relation_words
from kgqa.training.parsing.examples import Labelled
from labelled import Job
from labelled.patterns import Pattern, Triple, Unreadable, read_grail, read_sparql
from labelled.sketch import Sketch

RENDERINGS = 2
_BATCH, _DEV_EVERY = 28, 12
_NOTABLE_TYPE, _COUNTRY = "common.topic.notable_types", "m.01mp"
_MEDIATORS = ("?y", "?k")  # What ComplexWebQuestions calls Freebase's nameless nodes.
_XSD = "http://www.w3.org/2001/XMLSchema#"


class _Case(NamedTuple):
    text: str
    pattern: Pattern
    names: dict[str, str]


Ends = dict[tuple[str, bool], list[tuple[str, str]]]  # The ids and names that a relation has as tails, or as heads.


def jobs(data: Path, split: str) -> list[Job]:
    """Batches are cut from the questions in the order of their subjects, and every twelfth is held out."""
    by_source, ends = defaultdict(list), defaultdict(list)
    with gzip.open(data / "queries/questions.jsonl.gz", "rt", encoding="utf-8") as lines:
        for entry in map(json.loads, lines):
            with suppress(Unreadable):
                by_source[entry["source"]].append(case := _read_case(entry))
                for head, relation, tail in case.pattern.triples:
                    for term, is_tail in ((head, False), (tail, True)):
                        ends[relation, is_tail] += [(term, case.names[term])] if term in case.names else []
    batches = []
    for cases in by_source.values():
        cases.sort(key=lambda case: (_subject(case.pattern), random.Random(case.text).random()))
        batches += [cases[at : at + _BATCH] for at in range(0, len(cases), _BATCH)]
    kept = [batch for at, batch in enumerate(batches) if split == ("train" if at % _DEV_EVERY else "dev")]
    seeds = range(RENDERINGS if split == "train" else 1)
    return [partial(_in_a_small_graph, batch, _ends_of(batch, ends), seed) for batch in kept for seed in seeds]


def _read_case(entry: dict) -> _Case:
    pattern = (read_grail if entry["source"] == "grailqa" else read_sparql)(entry["query"])
    names = dict(entry["names"])
    for triple in [triple for triple in pattern.triples if triple.relation == _NOTABLE_TYPE]:
        if not (kind := "country" if triple.tail == _COUNTRY else names.get(triple.tail)):
            raise Unreadable("a kind with no name")
        pattern.kinds[triple.head] = f"kind:{kind}"
        pattern.triples.remove(triple)
    for term in {term for head, _, tail in pattern.triples for term in (head, tail)} | set(pattern.kinds):
        if "/resource/" in term:
            names[term] = unquote(term.partition("/resource/")[2]).replace("_", " ").removeprefix("Category:")
        elif not term.startswith("?") and term not in names:
            raise Unreadable("an entity with no name")
        if term in names and not _mentions(entry["question"], names[term]):
            raise Unreadable("a name that the question does not say")
    pattern.query({triple.relation: triple.relation for triple in pattern.triples})
    return _Case(entry["question"], pattern, names)


def _mentions(question: str, name: str) -> bool:
    """Whether most of a name is said. A name of one word may be said in another form, which linking settles."""
    words, said = fold(re.sub(r"\(.*\)", "", name)), set(fold(question))
    return len(words) == 1 or sum(word in said for word in words) > len(words) / 2


def _subject(pattern: Pattern) -> str:
    """Freebase's domain of the first relation. DBpedia's relations all have the same."""
    return pattern.triples[0].relation.partition(".")[0] if pattern.triples else ""


def _ends_of(batch: list[_Case], ends: Ends) -> Ends:
    relations = {triple.relation for case in batch for triple in case.pattern.triples}
    return {(r, is_tail): sorted(set(ends[r, is_tail])) for r in sorted(relations) for is_tail in (False, True)}


def _in_a_small_graph(batch: list[_Case], ends: Ends, seed: int) -> tuple[TypedGraph, list[Labelled]]:
    world = _World(batch, ends, random.Random(f"{batch[0].text} {seed}"))
    for case in batch:
        world.add_match(case)
    for case in batch:
        world.add_distractions(case)
    return world.sketch.typed(), [Labelled(case.text, case.pattern.query(world.ids)) for case in batch]


class _World:
    def __init__(self, batch: list[_Case], ends: Ends, rng: random.Random) -> None:
        self.sketch, self.ends, self.rng = Sketch(), ends, rng
        is_short, self.declares_all = rng.random() < 0.7, rng.random() < 0.5
        self.ids = {r: " ".join(last_words(relation_words(r))) if is_short or "/" in r else r for r, _ in ends}
        self.values: dict[str, tree.Constant | tree.Date] = {}  # A value of each relation that leads to values.
        self.declared: set[str] = set()
        for pattern in (case.pattern for case in batch):
            for _, relation, tail in pattern.triples:
                if tail in pattern.bounds or (pattern.order and tail == pattern.order[0]):
                    is_date = re.search(r"\bdate\b|\b(from|to|founded|opened|start|end)$", relation_words(relation))
                    usual = tree.Date("1987-06-05") if is_date else tree.Constant(250.0)
                    bound = pattern.bounds.get(tail, ("", None))[1]
                    self.values[relation] = usual if is_date or not bound else bound

    def add_match(self, case: _Case) -> None:
        pattern, nodes = case.pattern, {}
        self.sketch.names |= case.names
        for head, relation, tail in pattern.triples:
            for term, is_tail in ((head, False), (tail, True)):
                if term in nodes:
                    continue
                if term in pattern.bounds and isinstance(getattr(pattern.bounds[term][1], "value", None), str):
                    nodes[term] = self._literal(pattern.bounds[term][1].value)
                elif term in _MEDIATORS and term != pattern.answer:
                    nodes[term] = f"mediator {len(self.sketch.facts)}"
                else:
                    nodes[term] = self._some_end(relation, is_tail) if term.startswith("?") else term
        for term, kind in pattern.kinds.items():
            self.declared.add(node := nodes.get(term) or (self._stranger() if term.startswith("?") else term))
            self.sketch.declare(node, kind, " ".join(last_words(relation_words(kind))).removeprefix("wikicat "))
        for head, relation, tail in pattern.triples:
            self._add(Triple(nodes[head], relation, nodes[tail]))
            if relation in self.values:
                self._add(Triple(self._some_end(relation, False), relation, self._some_end(relation, True)))

    def add_distractions(self, case: _Case) -> None:
        """A named thing has other facts too, so that the question's words must choose among them."""
        for head, relation, tail in case.pattern.triples:
            for term, is_tail in ((head, False), (tail, True)):
                if term not in case.names:
                    continue
                alike = [r for r in self.ids if r != relation and _owner(r) == _owner(relation)]
                alike = [r for r in alike if not (is_tail and r in self.values)]
                for other in self.rng.sample(alike, min(len(alike), 3)):
                    end = self._some_end(other, not is_tail)
                    self._add(Triple(end, other, term) if is_tail else Triple(term, other, end))

    def _add(self, fact: Triple) -> None:
        self.sketch.add(fact.head, self.ids[fact.relation], fact.tail)
        is_freebase = "/" not in fact.relation
        if self.declares_all and is_freebase and fact.head in self.sketch.names and fact.head not in self.declared:
            self.declared.add(fact.head)
            self.sketch.declare(fact.head, kind := _owner(fact.relation), kind.rpartition(".")[2].replace("_", " "))

    def _some_end(self, relation: str, is_tail: bool) -> str:
        """A value, or a thing that some query has at that end of the relation."""
        match self.values.get(relation) if is_tail else None:
            case tree.Date():
                return self._literal(f"{self.rng.randrange(1850, 2020)}-0{self.rng.randrange(1, 10)}-15", "date")
            case tree.Constant(float(number)):
                return self._literal(str(round(number * self.rng.uniform(0.5, 2))), "integer")
            case tree.Constant():
                return self._literal(f"X{self.rng.randrange(1000)}")
        if not self.ends[relation, is_tail]:
            return self._stranger()
        id, name = self.rng.choice(self.ends[relation, is_tail])
        self.sketch.names.setdefault(id, name)
        return id

    def _stranger(self) -> str:
        name = f"Q{self.rng.randrange(10**6)}"
        return self.sketch.names.setdefault(name, name)

    def _literal(self, text: str, datatype: str | None = None) -> str:
        id = f'"{text}"^^<{_XSD}{datatype}>' if datatype else f'"{text}"'
        self.sketch.names[id] = text
        self.sketch.literals.add(id)
        return id


def _owner(relation: str) -> str:
    """Freebase's type of the relation's heads. It is the same for all of DBpedia's."""
    return relation.rpartition(".")[0]
