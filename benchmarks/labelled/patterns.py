"""Plain SPARQL and GrailQA's s-expressions as patterns of triples, and those as query trees."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from candidates.query import tree
from labelled.expressions import read_expression

_TOKEN = re.compile(r"""<[^<>\s]+>|"[^"]*"(?:@\w+|\^\^\S*[\w>])?|'[^']*'(?:@\w+)?|[.;,](?=\s|$)|\S*[^\s.;,]""")
_SHAPE = re.compile(
    r"\s*(?:ASK|SELECT\s+(?:DISTINCT\s+)?(?P<count>\(?COUNT\((?:DISTINCT\s+)?)?(?P<answer>\?\w+)(?(count)[^{]*?))"
    r"\s*(?:WHERE)?\s*\{(?P<body>[^{}]*)\}\s*"
    r"(?:ORDER BY (?P<direction>DESC|ASC)?\(?(?P<cast>xsd:\w+)?\(?(?P<order>\?\w+)\)*\s*(?:OFFSET 0\s*)?LIMIT 1)?\s*",
    re.IGNORECASE,
)
_FILTER = re.compile(r"""FILTER\s*\(\s*(?:xsd:\w+\()?(\?\w+)\)?\s*([<>]=?)\s*("[^"]*"\S*?|[\d.]+)\s*\)\s*\.?""")
_EMPTY_FILTER = re.compile(r"FILTER \(\?x != [^)]*\)|FILTER \(!isLiteral.*")  # They say nothing about the question.
_TYPE_RELATIONS = ("a", "http://www.w3.org/1999/02/22-rdf-syntax-ns#type")
_PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dbo": "http://dbpedia.org/ontology/",
    "dbp": "http://dbpedia.org/property/",
    "dbr": "http://dbpedia.org/resource/",
}
_OPERATORS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_EACH = tree.Each()

Literal = tree.Constant | tree.Date


class Unreadable(Exception):
    """The query is more than a tree of triples with one comparison or one superlative."""


class Triple(NamedTuple):
    """A term that starts with `?` is a variable, and any other is an entity's id."""

    head: str
    relation: str
    tail: str


@dataclass
class Pattern:
    answer: str | None = None  # None asks for yes or no.
    is_count: bool = False
    triples: list[Triple] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)  # By term.
    bounds: dict[str, tuple[str, Literal]] = field(default_factory=dict)  # What a variable's value is compared with.
    order: tuple[str, bool] | None = None  # A variable, and whether its lowest value is wanted.

    def query(self, relation_ids: dict[str, str]) -> tree.Query:
        """`relation_ids` are the graph's ids for the pattern's relations."""
        terms = {term for head, _, tail in self.triples for term in (head, tail)} | set(self.kinds)
        root = self.answer or next(iter([triple.head for triple in self.triples] or self.kinds))
        if len(terms) != len(self.triples) + 1 or root not in terms:
            raise Unreadable("no tree of triples")
        writer = _TreeWriter(self, relation_ids)
        found = writer.top(root, *self.order) if self.order else writer.members(root, None)
        return tree.Exists(found) if not self.answer else tree.Count(found) if self.is_count else found


def read_sparql(text: str) -> Pattern:
    prefixes = _PREFIXES | dict(re.findall(r"PREFIX (\w+):\s*<([^>]*)>", text)) | {"ns": ""}
    if not (shape := _SHAPE.fullmatch(_EMPTY_FILTER.sub("", re.sub(r"PREFIX \w+:\s*<[^>]*>", "", text)))):
        raise Unreadable("no plain SELECT or ASK")
    pattern = Pattern(shape["answer"], bool(shape["count"]))
    if shape["order"]:
        pattern.order = shape["order"], (shape["direction"] or "").upper() != "DESC"
    pattern.bounds = {name: (operator, _literal(value)) for name, operator, value in _FILTER.findall(shape["body"])}
    if re.search(r"\b(?:FILTER|OPTIONAL|BIND|VALUES)\b", body := _FILTER.sub(" ", shape["body"]), re.IGNORECASE):
        raise Unreadable("a filter")

    def term(token: str) -> str:
        if token[0] in "\"'" or token[0].isdecimal():
            pattern.bounds[name := f"?value{len(pattern.bounds)}"] = "=", _literal(token)
            return name
        prefix, colon, rest = token.partition(":")
        return prefixes[prefix] + rest if colon and prefix in prefixes else token.strip("<>")

    for head, relation, tail in _statements(_TOKEN.findall(body)):
        if (relation := term(relation))[0] == "?" or re.search(r"[|*+^]", relation):
            raise Unreadable("a path or a variable as a relation")
        if relation in _TYPE_RELATIONS and term(head) not in pattern.kinds:
            pattern.kinds[term(head)] = term(tail)
        else:
            pattern.triples.append(Triple(term(head), relation, term(tail)))
    return pattern


def read_grail(text: str) -> Pattern:
    pattern, variables = Pattern("?x"), (f"?v{number}" for number in count())

    def step(start: str, relation: Any, end: str) -> None:
        is_reversed = isinstance(relation, list)
        pattern.triples.append(Triple(end, relation[1], start) if is_reversed else Triple(start, relation, end))

    def describe(term: str, e: Any) -> None:
        match e:
            case str():
                pattern.kinds[term] = e
            case ["AND", *parts]:
                for part in parts:
                    describe(term, part)
            case ["COUNT", of]:
                pattern.is_count = True
                describe(term, of)
            case ["ARGMAX" | "ARGMIN" as end, of, str(relation)]:
                describe(term, of)
                step(term, relation, "?order")
                pattern.order = "?order", end == "ARGMIN"
            case [function, relation, str(value)] if "^^" in value:
                step(term, relation, other := next(variables))
                pattern.bounds[other] = _OPERATORS.get(function, "="), _literal(value)
            case ["JOIN", relation, str(entity)] if entity[:2] in ("m.", "g."):
                step(term, relation, entity)
            case ["JOIN", relation, inner]:
                step(term, relation, other := next(variables))
                describe(other, inner)
            case _:
                raise Unreadable(f"the function {e[0]}")

    describe("?x", read_expression(text))
    return pattern


def _statements(tokens: list[str]) -> Iterator[list[str]]:
    said: list[str] = []
    for token in tokens:
        said = said[: ".;,".index(token)] if token in (".", ";", ",") else [*said, token]
        if len(said) > 3:
            raise Unreadable("a statement of more than three terms")
        if len(said) == 3:
            yield said


def _literal(token: str) -> Literal:
    text = re.sub(r"(?:\^\^.*|@\w+)$", "", token).strip("\"'")
    if date := re.match(r"\d{4}-\d\d(?:-\d\d)?", text):
        return tree.Date(date[0])
    return tree.Constant(float(text) if re.fullmatch(r"-?\d+(?:\.\d+)?", text) else text)


class _TreeWriter:
    """`before` is the term from which the one in hand was reached, whose triple is already said."""

    def __init__(self, pattern: Pattern, relation_ids: dict[str, str]) -> None:
        self.pattern, self.relation_ids = pattern, relation_ids

    def branches(self, term: str, before: str | None) -> Iterator[tuple[str, str, bool]]:
        """Each neighbour, with the step that leads to it."""
        for head, relation, tail in self.pattern.triples:
            if term in (head, tail) and before not in (head, tail):
                yield (tail if term == head else head), self.relation_ids[relation], term != head

    def own_start(self, term: str) -> tree.Set | None:
        if not term.startswith("?"):
            return tree.Entity(term)
        return tree.All(self.pattern.kinds[term]) if term in self.pattern.kinds else None

    def has_start(self, term: str, before: str) -> bool:
        return bool(self.own_start(term)) or any(self.has_start(b[0], term) for b in self.branches(term, before))

    def members(self, term: str, before: str | None, unsaid: tuple[str | None, ...] = ()) -> tree.Set:
        if start := self.own_start(term):
            return self.narrowed(start, term, before, unsaid)
        for other, relation, inverse in self.branches(term, before):
            if self.has_start(other, term):
                reached = tree.Follow(self.members(other, term), relation, not inverse)
                return self.narrowed(reached, term, before, (*unsaid, other))
        raise Unreadable("nothing to start from")

    def narrowed(self, node: tree.Set, term: str, before: str | None, unsaid: tuple[str | None, ...] = ()) -> tree.Set:
        if term in self.pattern.kinds and not isinstance(node, tree.All):
            node = tree.And((node, tree.All(self.pattern.kinds[term])))
        for other, relation, inverse in (branch for branch in self.branches(term, before) if branch[0] not in unsaid):
            reached: tree.Set = tree.Follow(_EACH, relation, inverse)
            if other in self.pattern.bounds:
                node = tree.Keep(node, tree.Compare(reached, *self.pattern.bounds[other]))
            else:
                reached = reached if other.startswith("?") else tree.And((reached, tree.Entity(other)))
                node = tree.Keep(node, tree.Exists(self.narrowed(reached, other, term)))
        return node

    def top(self, answer: str, measure: str, lowest: bool) -> tree.Set:
        """The measure is the answer's own, or that of a neighbour from which the answer is then one step."""
        owners = list(self.branches(measure, None))
        if len(owners) != 1:
            raise Unreadable("an order by no one value")
        owner, relation, _ = owners[0]
        by = tree.Follow(_EACH, relation)
        if owner == answer:
            return tree.Top(self.members(answer, measure), by, lowest=lowest)
        for other, relation, inverse in self.branches(owner, measure):
            if other == answer:
                unsaid = () if self.has_start(answer, owner) else (answer,)
                top = tree.Top(self.members(owner, measure, unsaid), by, lowest=lowest)
                return tree.Follow(top, relation, inverse)
        raise Unreadable("an order by something far from the answer")
