"""How SPARQL says what the graph worked out for itself: a node's name, a literal's value and a kind's members.

A user's RDF file holds none of those as kgqa does, so each is checked against the graph before it is written.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from candidates.query.access import Access, spelled_numbers
from candidates.query.arrays import among, distinct
from kg_embed.errors import KgqaError
from kg_embed.graph.arrow import from_arrow, to_arrow
from kg_embed.graph.steps import backward, forward, is_backward, relation_of
from kg_embed.graph.terms import RDF_TYPE, RDFS_LABEL, XSD, Terms, iri, quoted
from kg_embed.graph.values import iso_date

MAX_LISTED_TERMS, MAX_ESCAPES = 2_000, 100
_FEW = 20
_MOST_NESTED = 4  # Each REPLACE inside another doubles the time that some parsers take.
_MEMBER = "\0"  # Stands for the variable in a kind's patterns. No term has this character.
_ESCAPE = re.compile(r"%[0-7][0-9A-F]|%[C-F][0-9A-F](?:%[89AB][0-9A-F])+", re.IGNORECASE)  # One character in UTF-8.
_LABELS = ("#label", "#prefLabel", "/name", ".name", "/title")
_NUMERIC = rf'"\^\^<{XSD}(decimal|double|float|[a-zA-Z]*[iI]nteger|int|long|short|byte|unsigned[A-Za-z]+)>$'
_DAY = r"\d{4}-\d\d-\d\d"
_ISO = rf"^(\d{{4}}(-\d\d)?|{_DAY}(T([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?)?Z?)$"
# Each template gives no value for a term that it cannot read. A date is read as ISO text, which sorts as dates do.
_ANY_DATE = (
    'IF(!REGEX(STR({0}), "^[0-9]{{4}}(-[0-9]{{2}}|$)"), ?none, IF(STRLEN(STR({0})) > 10, '
    'REPLACE(STR({0}), "T00:00:00Z?$|Z$", ""), SUBSTR(CONCAT(STR({0}), "-01-01"), 1, 10)))'
)
_DECIMAL, _DIGITS = "xsd:decimal(STR({0}))", 'xsd:decimal(REPLACE(STR({0}), "[^0-9.-]", ""))'
_BOOLEAN = "IF(xsd:boolean({0}), 1, 0)"


class NoSparql(KgqaError):
    """SPARQL cannot say this about the user's file."""


class Reader(NamedTuple):
    """How to read a relation's terms as numbers or ISO texts."""

    template: str
    may_fail: bool
    exceptions: tuple[tuple[str, str], ...] = ()  # Terms that the template misreads, each with its value or "false".


class Vocabulary:
    def __init__(self, access: Access) -> None:
        self.access, self.typed, self.terms = access, access.typed, Terms(access.typed)
        self._readers: dict[tuple[int, ...], Reader] = {}
        self._kinds: dict[int, list[str]] = {}

    def term(self, node: int, relations: tuple[int, ...] = ()) -> str:
        """A node, as a value of one of these relations if it is one."""
        nodes = np.array([node], np.int32)
        reads = (relation for relation in relations if not np.isnan(self.typed.values.numbers(relation, nodes)[0]))
        if (term := self.terms.node(node, next(reads, None))).startswith("_:"):
            raise NoSparql("SPARQL cannot name a blank node.")
        return term

    def path(self, steps: list[int]) -> str:
        """A property path along any of these stored steps."""
        paths = ["^" * is_backward(step) + self.terms.relation(relation_of(step)) for step in steps]
        return paths[0] if len(paths) == 1 else f"({'|'.join(paths)})"

    def kind(self, number: int, variable: str) -> list[str]:
        """The patterns whose union binds a variable to a kind's members."""
        if number not in self._kinds:
            schema = self.typed.schema
            kind = schema.kinds[number]
            if kind.node is not None:
                path = self.path([forward(relation) for relation in schema.kind_relations])
                if schema.subkind_relations:
                    path += f"/{self.path([forward(relation) for relation in schema.subkind_relations])}*"
                patterns = [f"{_MEMBER} {path} {self.term(kind.node)} ."]
            else:
                patterns = self._induced(number) if self.terms.is_rdf else [f"{_MEMBER} {RDF_TYPE} {iri(kind.id)} ."]
            self._kinds[number] = patterns
        return [pattern.replace(_MEMBER, variable) for pattern in self._kinds[number]]

    def _induced(self, kind: int) -> list[str]:
        """An induced kind by its members' steps, less what has a step that no member has. The rest are listed."""
        members = left = np.asarray(self.typed.schema.members(kind), np.int32)
        own, patterns = [], []
        for step in self._steps_of(members):
            sources = self.typed.sources(step)
            if not (covered := among(left, sources)).any():
                continue
            if not len(strangers := sources[~among(sources, members)]):
                own.append(step)
            elif covered.sum() > _FEW and (telling := self._steps_that_exclude(strangers, members)):
                patterns.append(f"{{ {_MEMBER} {self.path([step])} [] MINUS {{ {_MEMBER} {self.path(telling)} [] }} }}")
            else:
                continue
            left = left[~covered]
        patterns += [f"{_MEMBER} {self.path(own)} [] ."] if own else []
        return patterns + ([f"VALUES {_MEMBER} {{ {' '.join(self._listed(left))} }}"] if len(left) else [])

    def _steps_of(self, nodes: np.ndarray) -> list[int]:
        """The steps of a sample of the nodes, the commonest in the graph first."""
        graph, steps = self.typed.graph, set()
        for node in nodes[:: 1 + len(nodes) // 500].tolist():
            steps.update(distinct(graph.steps_at(node)).tolist())
        return sorted(steps, key=lambda step: -len(self.typed.sources(step)))

    def _steps_that_exclude(self, strangers: np.ndarray, members: np.ndarray) -> list[int]:
        """Steps that no member has, and of which every stranger has one. Empty if there are no such steps."""
        steps = []
        for step in self._steps_of(strangers)[:_FEW]:
            sources = self.typed.sources(step)
            if (covered := among(strangers, sources)).any() and not among(members, sources).any():
                steps.append(step)
                strangers = strangers[~covered]
        return [] if len(strangers) else steps

    @cached_property
    def escapes(self) -> dict[str, str]:
        """The percent escapes in the IRIs that nodes are named after, each with its character. "%25" comes last."""
        ids = self.typed.graph.nodes["id"]
        nodes = _match(ids, r'^[^"].*%[0-9A-Fa-f]{2}[^/#]*$').nonzero()[0]
        found = {}
        for id, name in zip(self.access.ids(nodes), self.access.texts(nodes), strict=True):
            for escape in _ESCAPE.findall(re.split("[/#]", id)[-1]):
                if (character := unquote(escape)) in name:
                    found[escape] = character
        return dict(sorted(found.items(), key=lambda item: (item[0] == "%25", item[0])))

    def local_name(self, term: str, searched: str | None, variable: Callable[[str], str]) -> tuple[list[str], str]:
        """A pattern and an expression for the end of an IRI as words. A search decodes only what it searches for."""
        escapes = {escape: text for escape, text in self.escapes.items() if escape != "%20"}
        needed = {key: text for key, text in escapes.items() if searched is None or text.lower() in searched.lower()}
        if len(needed) > MAX_ESCAPES:
            raise NoSparql(f"SPARQL would have to decode {len(needed):,} escapes, and the limit is {MAX_ESCAPES}.")
        changes = [("[/#]+$", ""), ("^.*[/#]", ""), ("_|%20", " ")]
        changes += [(escape, "\\" * (text in "$\\") + text) for escape, text in needed.items()]
        if len(needed) < len(escapes):
            changes.append(("%[0-9A-Fa-f]{2}", "\N{REPLACEMENT CHARACTER}"))
        lines, name = [], f"STR({term})"
        for at, (pattern, replacement) in enumerate(changes):
            if at and not at % _MOST_NESTED:
                lines.append(f"BIND({name} AS {(name := variable('text'))})")
            name = f"REPLACE({name}, {quoted(pattern)}, {quoted(replacement)})"
        return lines, name

    def values_containing(self, relations: tuple[int, ...], text: str, place: str) -> list[str]:
        """The export writes "$19.50" as a number, so SPARQL cannot search the text and has to list what fits."""
        nodes = distinct(np.concatenate([self.typed.sources(backward(relation)) for relation in relations]))
        return self._listed(nodes[self.access.contain(nodes, text, place)], relations)

    def _listed(self, nodes: np.ndarray, relations: tuple[int, ...] = ()) -> list[str]:
        if len(nodes) > MAX_LISTED_TERMS:
            raise NoSparql(f"SPARQL would have to list {len(nodes):,} terms, and the limit is {MAX_LISTED_TERMS:,}.")
        return [self.term(node, relations) for node in nodes.tolist()]

    @cached_property
    def labels(self) -> list[tuple[str, str | None]]:
        """The properties and languages that give nodes their names, the surest first. None is for any language."""
        graph, shares = self.typed.graph, dict[tuple[str, str | None], float]()
        if not (self.terms.is_rdf and graph.is_literal().any()):
            return [(RDFS_LABEL, None)]
        for relation, id in enumerate(graph.relations["id"].to_pylist()):
            if id.endswith(_LABELS):
                heads, tails = (end[:: 1 + len(end) // 2_000] for end in self.typed.pairs(forward(relation)))
                languages = [id.rpartition('"')[2].partition("^")[0][1:] for id in self.access.ids(tails)]
                facts = zip(languages, self.access.texts(heads), self.access.texts(tails), strict=True)
                naming, counts = Counter(tag for tag, name, text in facts if name == text.strip()), Counter(languages)
                for language, count in naming.items():
                    if count / counts[language] > 0.1:
                        shares[self.terms.relation(relation), language] = count / counts[language]
        return sorted(shares, key=lambda label: -shares[label])[:6]

    def reader(self, relations: tuple[int, ...]) -> Reader:
        if relations not in self._readers:
            self._readers[relations] = self._choose_reader(relations)
        return self._readers[relations]

    def _choose_reader(self, relations: tuple[int, ...]) -> Reader:
        """The plainest template that reads the most terms as the graph does."""
        type = self.typed.values.type_of(relations[0])
        may_fail = any(len(self.access.unfit(forward(relation))) for relation in relations)
        kept = [self.typed.sources(backward(one)) for one in relations if self.terms.keeps_literals(one)]
        nodes = distinct(np.concatenate([np.empty(0, np.int32), *kept]))
        nodes = nodes[from_arrow(self.typed.graph.nodes["literal"].take(to_arrow(nodes)).combine_chunks(), bool)]
        numbers, texts = self.access.numbers(relations, nodes), self.access.text_array(nodes)
        fits = ~np.isnan(numbers)
        if type == "date":
            only_days = all(map(self.typed.values.has_only_days, relations))
            if not may_fail and only_days and _match(texts, f"^{_DAY}$").all():
                return Reader("STR({0})", False)
            options = {_ANY_DATE: np.where(fits, _match(texts, _ISO), ~_match(texts, r"^\d{4}(-\d\d|$)"))}
        elif type == "boolean":
            options = {_BOOLEAN: fits == _match(texts, "^(true|false|0|1)$")}
        else:
            ids = self.typed.graph.nodes["id"].take(to_arrow(nodes)).combine_chunks()
            read = {
                "({0} + 0)" if may_fail else "{0}": np.where(
                    _match(ids, _NUMERIC), _cast(texts, "([eE][-+]?\\d+)?"), np.nan
                ),
                _DECIMAL: _cast(texts),
                _DIGITS: _cast(pc.replace_substring_regex(texts, "[^0-9.-]", "")),
            }
            options = {template: np.where(fits, found == numbers, np.isnan(found)) for template, found in read.items()}
        template = max(options, key=lambda template: options[template].sum())
        odd = ~options[template]
        write: Callable[[float], str] = (lambda days: quoted(iso_date(days))) if type == "date" else number_literal
        values = [write(number) if number == number else "false" for number in numbers[odd][:MAX_LISTED_TERMS].tolist()]
        return Reader(template, may_fail, tuple(zip(self._listed(nodes[odd]), values, strict=True)))


def number_literal(number: float) -> str:
    text = repr(float(number)).removesuffix(".0")
    return f"{text}e0" if len(text) > 18 and "e" not in text else text


def _match(texts: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    return from_arrow(pc.match_substring_regex(texts, pattern), bool)


def _cast(texts: pa.Array, exponent: str = "") -> np.ndarray:
    """The number that SPARQL makes of each text, or NaN."""
    return spelled_numbers(texts, rf"^[-+]?(\d+\.?\d*|\.\d+){exponent}$")
