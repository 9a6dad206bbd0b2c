"""Overnight (Wang et al. 2015): people's paraphrases of logical forms, over eight small worlds.

Many paraphrases lose or reverse a comparison. One is kept only if its words signal just the operators of its form.
"""

import gzip
import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from candidates.proposing.meanings import nodes_of
from candidates.query import tree
from kg_embed.graph.steps import forward
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import read_graph
from kgqa.training.parsing.examples import Labelled
from labelled import Job
from labelled.expressions import read_expression

_DOMAINS = {
    "train": ("basketball", "blocks", "calendar", "housing", "recipes", "restaurants", "socialnetwork"),
    "dev": ("publications",),
}
_BASE, _EACH = "http://example.org/overnight/", tree.Each()
_LESS = "less|fewer|under|before|earlier|sooner|prior|shorter|smaller|lower|cheaper|quicker|faster|narrower|thinner"
_MORE = "more|over|after|later|longer|larger|greater|higher|taller|bigger|wider|exceeds?|exceeding"
_OR_EQUAL = r"or (?:\w+ )?(?:{0})|(?:{0})(?: than)? or (?:\w+ )?(?:equal|the same|on|in|at|during)"
# Each pattern takes its words out of the question before the next is tried.
_SIGNALS = {
    "<=": rf"at most|up to|(?:no|not)(?: \w+)? (?:{_MORE})|maximum of|{_OR_EQUAL.format(_LESS)}|and under|or below",
    ">=": rf"at least|since|(?:no|not)(?: \w+)? (?:{_LESS})|minimum of|{_OR_EQUAL.format(_MORE)}|and up|or above",
    "<": _LESS,
    ">": _MORE,
    "!=": r"not|no|(?:is|are|was|do|does|did)n'?t|other than|besides|except|outside|without|different",
    "min": "least|fewest|earliest|shortest|smallest|lowest|cheapest|quickest|fastest|narrowest|first",
    "max": "most|latest|longest|largest|greatest|highest|tallest|biggest|widest|newest|last",
    "mean": "average",
    "or": "or",
}


def jobs(data: Path, split: str) -> list[Job]:
    return [partial(_labelled, data / "overnight", domain) for domain in _DOMAINS.get(split, ())]


def _labelled(folder: Path, domain: str) -> tuple[TypedGraph, list[Labelled]]:
    typed, found = TypedGraph.of(read_graph([folder / f"{domain}.ttl.gz"])[0]), []
    with gzip.open(folder / "questions.jsonl.gz", "rt", encoding="utf-8") as lines:
        for case in (case for case in map(json.loads, lines) if case["domain"] == domain):
            try:
                query = _Reader(typed).read(read_expression(case["query"].replace("! ", "!")))
            except LookupError:
                continue
            if says_its_operators(case["question"], query) and not _is_often_misworded(query):
                found.append(Labelled(case["question"], query))
    return typed, found


def says_its_operators(question: str, query: tree.Query) -> bool:
    said, meant = set(), set()
    for operator, pattern in _SIGNALS.items():
        question, count = re.subn(rf"\b(?:{pattern})\b", " ", question)
        said |= {operator} if count else set()
    for node in nodes_of(query):
        match node:
            case tree.Compare(operator=operator) | tree.Aggregate(function=operator):
                meant.add(operator)
            case tree.Top(lowest=lowest):
                meant.add("min" if lowest else "max")
            case tree.Or():
                meant.add("or")
    asks_how_many = bool(re.search(r"\b(?:how many|number|count|total|amount|sum|combined)\b", question))
    is_total = isinstance(query, tree.Count) or "sum" in meant
    gives_number = isinstance(query, tree.Aggregate) or "num_" in getattr(query, "relation", "")
    return said == meant - {"=", "sum"} and (asks_how_many if is_total else gives_number or "how many" not in question)


def _is_often_misworded(query: tree.Query) -> bool:
    """People swapped left and right, took a comparison of two attributes for one of a single attribute, and read a
    count for each job or course as one for each person."""
    nodes = list(nodes_of(query))
    for node in nodes:
        match node:
            case tree.Follow(relation=relation) if relation.removeprefix(_BASE) in ("left", "right", "above", "below"):
                return True
            case tree.Compare(tree.Follow() as left, _, tree.Follow() as right) if not left.inverse:
                if left.relation != right.relation:
                    return True
            case tree.Compare() if nodes.count(node) > 1:
                return True
            case tree.Keep(tree.All(kind), tree.Compare(tree.Count())) | tree.Top(tree.All(kind), tree.Count()):
                if kind.removeprefix(_BASE) in ("education", "employment", "stats"):
                    return True
    return False


class _Reader:
    """Raises LookupError for a form that has no tree, or that names what its world lacks."""

    def __init__(self, typed: TypedGraph) -> None:
        self.typed, self.variable = typed, None

    def read(self, e: Any) -> Any:
        match e:
            case ["listValue" | "ensureNumericEntity", inner]:
                return self.read(inner)
            case [["lambda", _, body], argument]:
                self.variable = self.read(argument)
                return self.read(body)
            case ["var", _]:
                return self.variable
            case ["domain", ["string", name]]:
                kinds = self.typed.schema.source_kinds(forward(self.relation(name)))
                return tree.All(self.typed.schema.kinds[kinds[0]].id)
            case ["getProperty", ["singleton", kind], ["string", "!type"]]:
                return tree.All(_BASE + kind.removeprefix("en."))
            case ["getProperty", of, step]:
                return self.follow(self.read(of), step)
            case ["concat", *parts]:
                return tree.Or(tuple(map(self.read, parts)))
            case ["filter", of, step]:
                return tree.Keep(self.read(of), tree.Compare(self.follow(_EACH, step), "=", tree.Constant(True)))
            case ["filter", of, step, ["string", operator], other]:
                return self.compared(self.read(of), self.follow(_EACH, step), operator, self.read(other))
            case ["superlative", of, ["string", end], step]:
                return tree.Top(self.read(of), self.follow(_EACH, step), lowest=end == "min")
            case ["countSuperlative", of, ["string", end], step, *among]:
                return tree.Top(self.read(of), self.count(step, among), lowest=end == "min")
            case ["countComparative", of, step, ["string", operator], number, *among]:
                return self.compared(self.read(of), self.count(step, among), operator, self.read(number))
            case ["call", ".size", of]:
                return tree.Count(self.read(of))
            case ["aggregate", ["string", function], of]:
                return tree.Aggregate("mean" if function == "avg" else function, self.read(of))
            case ["number", value, *_] | ["date", value, "-1", "-1"]:
                return tree.Constant(float(value))
            case ["date", year, month, day]:
                return tree.Date(f"{year}-{int(month):02}-{int(day):02}")
            case str():
                return tree.Entity(self.typed.graph.id(self.typed.named(e.rpartition(".")[2].replace("_", " "))[0]))
        raise LookupError(e[0])

    def relation(self, name: str) -> int:
        if (relation := self.typed.relation_number(_BASE + name)) is None:
            raise LookupError(name)
        return relation

    def follow(self, of: tree.Set, step: Any, inverse: bool = False) -> tree.Follow:
        if step[0] != "string":
            return self.follow(of, step[1], inverse != (step[0] == "reverse"))
        self.relation(step[1])
        return tree.Follow(of, _BASE + step[1], inverse)

    def count(self, step: Any, among: list) -> tree.Count:
        reached = self.follow(_EACH, step)
        return tree.Count(tree.And((reached, self.read(among[0]))) if among else reached)

    def compared(self, of: tree.Set, left: Any, operator: Any, right: Any) -> tree.Set:
        if isinstance(right, tree.Or) and not isinstance(right.parts[0], tree.Set):
            return tree.Or(tuple(self.compared(of, left, operator, value) for value in right.parts))
        return tree.Keep(of, tree.Compare(left, operator, right))
