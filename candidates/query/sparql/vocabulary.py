"""How SPARQL says what the graph worked out for itself: a node's name, a literal's value and a kind's members.

A user's RDF file holds none of those as kgqa does, so each is checked against the graph before it is written.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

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

MAX_LISTED_TERMS = 2_000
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

    def kind(self, number: int) -> list[str]:
        """The patterns whose union is a kind. Each is a predicate and an object, or a list of terms in braces."""
        if number not in self._kinds:
            schema = self.typed.schema
            kind = schema.kinds[number]
            if kind.node is not None:
                path = self.path([forward(relation) for relation in schema.kind_relations])
                if schema.subkind_relations:
                    path += f"/{self.path([forward(relation) for relation in schema.subkind_relations])}*"
                patterns = [f"{path} {self.term(kind.node)} ."]
            else:
                patterns = self._induced(number) if self.terms.is_rdf else [f"{RDF_TYPE} {iri(kind.id)} ."]
            self._kinds[number] = patterns
        return self._kinds[number]

    def _induced(self, kind: int) -> list[str]:
        """An induced kind by the steps that only its members have, and then by listing the members that are left."""
        members = left = np.asarray(self.typed.schema.members(kind), np.int32)
        graph, steps, tried = self.typed.graph, [], set()
        for node in members[:: 1 + len(members) // 500].tolist():
            tried.update(distinct(graph.steps[graph.offsets[node] : graph.offsets[node + 1]]).tolist())
        for step in sorted(tried, key=lambda step: -len(self.typed.sources(step))):
            sources = self.typed.sources(step)
            if (covered := among(left, sources)).any() and among(sources, members).all():
                steps.append(step)
                left = left[~covered]
        patterns = [f"{self.path(steps)} [] ."] if steps else []
        return patterns + ([f"{{ {' '.join(self._listed(left))} }}"] if len(left) else [])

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
            if not may_fail and all(map(self._has_only_days, relations)) and _match(texts, f"^{_DAY}$").all():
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

    def _has_only_days(self, relation: int) -> bool:
        return not self.typed.values._precisions[relation].any()


def number_literal(number: float) -> str:
    text = repr(float(number)).removesuffix(".0")
    return f"{text}e0" if len(text) > 18 and "e" not in text else text


def _match(texts: pa.Array, pattern: str) -> np.ndarray:
    return from_arrow(pc.match_substring_regex(texts, pattern), bool)


def _cast(texts: pa.Array, exponent: str = "") -> np.ndarray:
    """The number that SPARQL makes of each text, or NaN."""
    return spelled_numbers(texts, rf"^[-+]?(\d+\.?\d*|\.\d+){exponent}$")
