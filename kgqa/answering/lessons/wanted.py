"""The result that someone says is right, and whether a query gives it."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from candidates.proposing.meanings import nodes_of
from candidates.query.limits import BadQuery, Budget, OverBudget
from candidates.query.run import run
from candidates.query.tree import Query, Top
from kg_embed.graph.steps import is_backward, relation_of
from kgqa.answering.index import Index

_BUDGET = Budget(seconds=1.0, size=2_000_000)
_DECIMALS = re.compile(r"-?\d*\.(\d+)")
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ t](\d\d:\d\d)(:\d\d)?z?)?")
_SAME = {"yes": "true", "no": "false"}
_REPEATS = 20  # A result may have this many times the rows that are wanted, since repeated ones do not count.
Rows = set[tuple[str, ...]]


class Wanted:
    """Either whole `rows`, or `answers`: the ids, names or values in the first column, or in a result's one row."""

    def __init__(self, index: Index, answers: Sequence[Any] = (), rows: Sequence[Sequence[Any]] | None = None) -> None:
        self._typed, self._has_rows = index.typed, rows is not None
        cells = [str(row[0]) for row in rows if len(row) == 1] if rows is not None else list(map(str, answers))
        self.nodes = np.unique([node for cell in cells for node in index.resolve(cell)]).astype(int)
        given = rows if rows is not None else [[answer] for answer in answers]
        self._rows = _row_set(given)
        self._shown = _row_set([_as_shown(cell, index, not self._has_rows) for cell in row] for row in given)
        decimals = (_DECIMALS.fullmatch(str(cell)) for row in given for cell in row)
        self._decimals = max((len(found[1]) for found in decimals if found), default=None)

    @property
    def is_commonplace(self) -> bool:
        """Whether it is a yes, a no, 0 or 1, which some query or other always gives."""
        return self._rows in ({("true",)}, {("false",)}, {("0",)}, {("1",)})

    def is_just(self, rows: Sequence[Sequence[Any]]) -> bool:
        """The order of rows and columns does not count, nor do repeats."""
        return any(view in (self._rows, self._shown) for view in self._views(rows))

    def is_given_by(self, query: Query) -> bool:
        return self.is_just(self._run(query))

    def is_tied_in(self, query: Query) -> bool:
        """Whether the query asks for just as many of the most or the least, and gives these with others that tie."""
        asks_as_many = any(isinstance(node, Top) and node.n == len(self._rows) for node in nodes_of(query))
        return asks_as_many and any(view > self._rows or view > self._shown for view in self._views(self._run(query)))

    def _run(self, query: Query) -> list[list[Any]]:
        """No rows if it fails, or has far too many."""
        most = _REPEATS * len(self._rows)
        try:
            outcome = run(query, self._typed, most, _BUDGET)
        except (BadQuery, OverBudget):
            return []
        return outcome.rows if outcome.total <= most else []

    def _views(self, rows: Sequence[Sequence[Any]]) -> list[Rows]:
        """Each way in which someone might give a result."""
        views = [rows if self._has_rows else [row[:1] for row in rows]]
        if len(rows) == 1 and not self._has_rows:
            views.append([[cell] for cell in rows[0]])
        if self._decimals:
            views += [[list(map(self._rounded, row)) for row in view] for view in views]
        return list(map(_row_set, views))

    def _rounded(self, cell: Any) -> Any:
        """People give an average of 19.333… as 19.33."""
        return round(cell, self._decimals) if isinstance(cell, float) else cell


def _row_set(rows: Iterable[Iterable[Any]]) -> Rows:
    return {tuple(sorted(map(_spelled, row))) for row in rows}


def _spelled(cell: Any) -> str:
    """Case and spacing do not count, nor a time of midnight, nor a float's last digits. "C++" is not "C#"."""
    text = " ".join(("" if cell is None else str(cell)).casefold().split())
    if day := _DAY.fullmatch(text):
        return f"{day[1]} {day[2] or '00:00'}{day[3] or ':00'}"
    if _NUMBER.fullmatch(text) and not text.lstrip("-").isdecimal():
        return str(int(number)) if (number := float(text)).is_integer() else f"{number:.12g}"
    return _SAME.get(text, text)


def _as_shown(cell: Any, index: Index, may_be_id: bool) -> Any:
    """As a result would show it: a name for an id, and an ISO date or a number for a value as the source spells it."""
    graph = index.graph
    for node in index.resolve(cell) if isinstance(cell, str) and any(map(str.isdigit, cell)) else ():
        for step in np.unique(graph.steps_at(node)).tolist():
            if is_backward(step) and index.typed.values.type_of(relation_of(step)):
                return index.typed.values.plain(relation_of(step), node)
    found = index.resolve(str(cell)) if may_be_id else []
    return graph.text(found[0]) if found else cell
