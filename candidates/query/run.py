"""Running a query."""

from functools import cached_property
from typing import Any

import numpy as np

from candidates.query import dates, tree
from candidates.query.access import access_to, plain_numbers
from candidates.query.evaluator import Evaluator
from candidates.query.evidence import Evidence, Fact
from candidates.query.limits import Budget, Meter
from candidates.query.nouns import headings
from candidates.query.plan import CONDITIONS, make_plan, unit_of
from candidates.query.tables import NULL, Column, Layout
from kg_embed.graph.typed import TypedGraph

_DEFAULT_BUDGET = Budget()


def run(query: tree.Query, typed: TypedGraph, limit: int | None = None, budget: Budget = _DEFAULT_BUDGET) -> "Outcome":
    """The exact result, with its rows cut at `limit`. Raises `BadQuery` or `OverBudget`."""
    return Outcome(query, typed, limit, budget)


class Outcome:
    """A query's result. Its names and its evidence are looked up when they are first read."""

    def __init__(self, query: tree.Query, typed: TypedGraph, limit: int | None, budget: Budget) -> None:
        self.query, self._typed, self._budget = query, typed, budget
        self._access = access_to(typed)
        self._plan = make_plan(query, self._access)
        self._evaluator = Evaluator(self._access, Meter(budget))
        self._layout = None if type(query) in CONDITIONS else Layout(self._plan, self._evaluator, limit)
        self._holds = self._layout is None and bool(self._evaluator.holds(self._plan)[0])
        self.total = self._layout.total if self._layout else 1  # The rows before the cut at `limit`.
        self.left_out = self._evaluator.left_out  # Values that could not be compared or added up, such as "unknown".

    @cached_property
    def columns(self) -> list[str]:
        return headings(self.query, self._typed)

    @property
    def types(self) -> list[str | None]:
        """For each column: number, year, month, date or boolean, or None for names and texts."""
        types = [column.plan.shape.type for column in self._layout.shown] if self._layout else ["boolean"]
        return [None if type == "text" else type for type in types]

    @property
    def units(self) -> list[str | None]:
        return [unit_of(column.plan, self._access) for column in self._layout.shown] if self._layout else [None]

    @cached_property
    def rows(self) -> list[list[Any]]:
        """Names, numbers, booleans, ISO dates and None."""
        if self._layout is None:
            return [[self._holds]]
        return list(map(list, zip(*map(self._plain, self._layout.shown), strict=True)))

    @cached_property
    def nodes(self) -> list[int | None]:
        return self.nodes_in(0)

    def nodes_in(self, column: int) -> list[int | None]:
        """For each row, the node in a column, or None if the cell is empty or was worked out."""
        if self._layout is None:
            return [None]
        shown = self._layout.shown[column]
        if shown.cells.nodes is None:
            return [None] * len(shown.rows)
        return _with_gaps(shown.cells.nodes[shown.rows[shown.rows != NULL]].tolist(), shown.rows)

    def evidence(self, row: int) -> list[Fact]:
        """The stored facts that a row rests on, as numbers of head, relation and tail."""
        return self._evidence[row]

    @cached_property
    def _evidence(self) -> list[list[Fact]]:
        self._evaluator.meter = Meter(self._budget)
        evidence = Evidence(self._evaluator)
        return evidence.of_rows(self._layout) if self._layout else evidence.of_condition(self._plan)

    def _plain(self, column: Column) -> list[Any]:
        node, shape, positions = column.plan.node, column.plan.shape, column.rows[column.rows != NULL]
        values: list[Any]
        if isinstance(node, tree.Date) or shape.type == "text":
            values = [node.iso if isinstance(node, tree.Date) else node.value] * len(positions)
        elif column.cells.nodes is not None:
            values = self._access.plain(shape.relations, column.cells.nodes[positions])
        elif shape.type in ("month", "boolean"):
            values = list(map(dates.iso_month if shape.type == "month" else bool, column.cells.numbers[positions]))
        else:
            values = plain_numbers(column.cells.numbers[positions])
        return _with_gaps(values, column.rows)


def _with_gaps(values: list[Any], rows: np.ndarray) -> list[Any]:
    """The values of the rows that have one, with None for the others."""
    if len(values) == len(rows):
        return values
    remaining = iter(values)
    return [None if row == NULL else next(remaining) for row in rows.tolist()]
