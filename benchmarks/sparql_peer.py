"""Runs a query's SPARQL in pyoxigraph and checks that it gives the same rows. The tests use this too."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from candidates.query import tree
from candidates.query.access import access_to
from candidates.query.plan import CONDITIONS, SETS, make_plan
from candidates.query.run import run
from kg_embed.graph.terms import XSD, Terms
from kg_embed.graph.typed import TypedGraph


class Peer:
    def __init__(self, typed: TypedGraph, file: Path) -> None:
        self.typed, self.terms, self.store = typed, Terms(typed), ox.Store()
        self.store.bulk_load(path=file)

    def select(self, sparql: str) -> list[tuple[Any, ...]]:
        return [tuple(solution) for solution in self.store.query(sparql)]

    def agrees(self, query: tree.Query, theirs: list[tuple[Any, ...]]) -> bool:
        """Whether the rows are ours, in any order. Where a limit cuts through a tie, any of the tied rows will do."""
        found = Counter(tuple(map(_comparable, row)) for row in theirs)
        ours = Counter(self.rows(query))
        if found == ours or not (isinstance(query, tree.Table) and query.limit):
            return found == ours
        last = replace(query, limit=None)
        return found.total() == ours.total() and found <= Counter(self.rows(last))

    def rows(self, query: tree.Query) -> list[tuple[Any, ...]]:
        """Our rows, with each node as the term that stands for it."""
        outcome, plan = run(query, self.typed), make_plan(query, access_to(self.typed))
        plans = plan.parts[isinstance(query, tree.Table) :] if isinstance(query, tree.Table | tree.Row) else [plan]
        columns = []
        for at, column in enumerate(plans[: len(outcome.columns)]):
            values = [row[at] for row in outcome.rows]
            if type(column.node) in SETS and column.shape.has_nodes:
                relations = column.shape.relations or self._relations_within(column)
                values = [None if node is None else self._term(node, relations) for node in outcome.nodes_in(at)]
            elif column.shape.type == "date" and type(column.node) not in CONDITIONS:
                values = [value and _whole_day(value) for value in values]
            columns.append(map(_comparable, values))
        return list(zip(*columns, strict=True))

    def _relations_within(self, plan: Any) -> tuple[int, ...]:
        """An Or of values and other things has no type of its own."""
        return plan.shape.relations + tuple(
            one for part in plan.parts for one in self._relations_within(part)
        ) * isinstance(plan.node, tree.Or | tree.Each)

    def _term(self, node: int, relations: tuple[int, ...]) -> Any:
        written = (self.terms.node(node, relation) for relation in relations)
        text = next((term for term in written if term.startswith('"')), None) or self.terms.node(node)
        if text.startswith("<"):
            return ox.NamedNode(text[1:-1])
        return next(ox.parse(f"<urn:s> <urn:p> {text} .", ox.RdfFormat.N_TRIPLES)).object


def _whole_day(iso: str) -> str:
    return iso.replace(" ", "T").removesuffix("Z").removesuffix("T00:00:00") if len(iso) > 10 else f"{iso}-01-01"[:10]


def _comparable(cell: Any) -> Any:
    """Numbers to nine digits, since the two add in different orders. Blank nodes have no name that both know."""
    if isinstance(cell, ox.BlankNode):
        return "a blank node"
    if isinstance(cell, ox.Literal):
        datatype = cell.datatype.value.removeprefix(XSD)
        if datatype in ("integer", "int", "long", "decimal", "double", "float"):
            cell = float(cell.value)
        else:
            cell = cell.value in ("true", "1") if datatype == "boolean" else cell.value
    return float(f"{cell:.9g}") + 0 if isinstance(cell, int | float) and not isinstance(cell, bool) else cell
