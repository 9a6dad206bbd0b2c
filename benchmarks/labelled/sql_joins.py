"""The FROM clause of a SELECT, as a tree of places that are joined by steps of the database's graph."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from sqlglot import exp

from candidates.query import tree
from kg_embed.reading.tables.mapping import Mapping, TableMapping, label, spelled_as


class Unsupported(Exception):
    """The SQL has a part for which no tree is written."""


@dataclass(frozen=True, eq=False)
class Place:
    """One use of a table. A foreign key is a use of the table that it points at, even where no JOIN says so."""

    table: TableMapping


class Field(NamedTuple):
    place: Place
    column: str

    @property
    def relation(self) -> str:
        return self.place.table.relations[self.column].id

    @property
    def identifies(self) -> bool:
        return (self.column,) in (self.place.table.key, self.place.table.name)


class Hop(NamedTuple):
    to: Place
    steps: tuple[tuple[str, bool], ...]  # Each relation, and whether it is walked backwards.
    is_to_one: bool

    def after(self, node: tree.Set) -> tree.Set:
        for relation, inverse in self.steps:
            node = tree.Follow(node, relation, inverse)
        return node


def columns_of(table: TableMapping) -> list[str]:
    if table.edges:
        return [*table.edges.head.columns, *table.edges.tail.columns]
    return [column for column in table.relations if "+" not in column]


class Joins:
    def __init__(self, select: exp.Select, mapping: Mapping) -> None:
        self.mapping = mapping
        self.hops: dict[Place, dict[Place, Hop]] = defaultdict(dict)
        self.tables: dict[str, TableMapping] = {}  # By alias.
        self._places: dict[tuple[str | Place, str | None], Place] = {}  # By alias, or by the key that leads there.
        self._merged: dict[Place, Place] = {}
        joins = select.args.get("joins") or []
        for source in (select.args["from_"].this, *(join.this for join in joins)):
            if not isinstance(source, exp.Table) or not spelled_as(source.name, mapping.tables):
                raise Unsupported("a source that is no table")
            self._add(source.alias_or_name.lower(), mapping.table(source.name))
        clauses = [join.args.get("on") for join in joins] + [select.args.get("where") and select.args["where"].this]
        self.conditions = [part for clause in clauses if clause for part in terms(clause) if not self._join(part)]

    @property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(map(self._current, self._places.values())))

    def field(self, e: exp.Expression) -> Field | None:
        found = self._column(e)
        return found and self.field_of(*found)

    def field_of(self, alias: str, column: str, links: int | None = None) -> Field:
        """Where a column's values are stored: at the end of its foreign keys, or of the first `links` of them."""
        table, chain = self.tables[alias], self._chain(alias, column)[: None if links is None else links + 1]
        if table.edges:
            place = self._places[alias, label(next(link.columns for link in table.links if column in link.columns))]
        else:
            place = self._places[alias, None]
        for (owner, key), (target, _) in pairwise(chain):
            place, relation = self._current(place), self.mapping.tables[owner].relations[key].id
            if (place, key) not in self._places:
                self._places[place, key] = Place(self.mapping.tables[target])
                self._connect(place, self._places[place, key], ((relation, False),), True)
            place = self._places[place, key]
        return Field(self._current(place), chain[-1][1])

    def route(self, start: Place, end: Place, passed: frozenset[Place] = frozenset()) -> list[Hop] | None:
        if start is end:
            return []
        for place, hop in self.hops[start].items():
            if place not in passed and (rest := self.route(place, end, passed | {start})) is not None:
                return [hop, *rest]
        return None

    def _add(self, alias: str, table: TableMapping) -> None:
        self.tables[alias] = table
        if table.edges is None:
            self._places[alias, None] = Place(table)
            return
        ends = {(alias, label(link.columns)): Place(self.mapping.tables[link.target]) for link in table.links}
        self._places |= ends
        head, tail = (ends[alias, label(link.columns)] for link in (table.edges.head, table.edges.tail))
        self._connect(head, tail, ((table.edges.id, False),), False)

    def _chain(self, alias: str, column: str) -> list[tuple[str, str]]:
        """A table and column, the one that it points at, and so on. A link table has no columns of its own."""
        table = self.tables[alias]
        chain = [(table.table, column)]
        if table.edges:
            link = next(link for link in table.links if column in link.columns)
            chain = [(link.target, link.target_columns[link.columns.index(column)])]
        while link := self.mapping.tables[chain[-1][0]].relations[chain[-1][1]].link:
            if (link.target, link.target_columns[0]) in chain:
                break
            chain.append((link.target, link.target_columns[0]))
        return chain

    def _column(self, e: exp.Expression) -> tuple[str, str] | None:
        """None for what is no column. SQLite reads a name in double quotes as text if no column has it."""
        if isinstance(e, exp.Column):
            for alias, table in self.tables.items():
                is_meant = e.table.lower() in ("", alias, table.table.lower())
                if is_meant and (column := spelled_as(e.name, columns_of(table))):
                    return alias, column
        return None

    def _join(self, e: exp.Expression) -> bool:
        """Join two tables, if that is what the condition does."""
        sides = [self._column(side) for side in (e.left, e.right)] if isinstance(e, exp.EQ) else [None]
        if None in sides or sides[0][0] == sides[1][0]:
            return e == exp.true()
        if self._join_by_composite_key(*sides) or self._join_by_composite_key(*sides[::-1]):
            return True
        chains = [self._chain(*side) for side in sides]
        meeting = next((end for end in chains[0] if end in chains[1]), None)
        first, second = (
            self.field_of(*side, meeting and chain.index(meeting)) for side, chain in zip(sides, chains, strict=True)
        )
        if self.route(first.place, second.place) is not None:
            return True
        targets = {(link.target, link.target_columns) for t in self.mapping.tables.values() for link in t.links}
        is_key = first.identifies or (first.place.table.table, (first.column,)) in targets
        if first.relation == second.relation and is_key:
            self._merge(first.place, second.place)
        else:
            first, second = (second, first) if first.identifies else (first, second)
            steps = (first.relation, False), (second.relation, True)
            self._connect(first.place, second.place, steps, second.identifies)
        return True

    def _join_by_composite_key(self, source: tuple[str, str], target: tuple[str, str]) -> bool:
        table = self.tables[source[0]]
        for link in table.links:
            pairs = list(zip(link.columns, link.target_columns, strict=True))
            is_meant = link.target == self.tables[target[0]].table and (source[1], target[1]) in pairs
            if len(pairs) > 1 and is_meant and not table.edges:
                start, end = (self._current(self._places[alias, None]) for alias, _ in (source, target))
                self._connect(start, end, ((table.relations[label(link.columns)].id, False),), True)
                return True
        return False

    def _connect(self, start: Place, end: Place, steps: tuple[tuple[str, bool], ...], is_to_one: bool) -> None:
        self.hops[start][end] = Hop(end, steps, is_to_one)
        self.hops[end][start] = Hop(start, tuple((relation, not back) for relation, back in steps[::-1]), False)

    def _merge(self, kept: Place, gone: Place) -> None:
        self._merged[gone] = kept
        for other, hop in self.hops.pop(gone, {}).items():
            self.hops[kept][other] = hop
            self.hops[other][kept] = self.hops[other].pop(gone)._replace(to=kept)

    def _current(self, place: Place) -> Place:
        return self._current(self._merged[place]) if place in self._merged else place


def terms(e: exp.Expression, joined_by: type = exp.And) -> list[exp.Expression]:
    e = e.unnest()
    return [*terms(e.left, joined_by), *terms(e.right, joined_by)] if isinstance(e, joined_by) else [e]
