"""Lays a query's result out as rows and columns, in order."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from candidates.query import tree
from candidates.query.arrays import spans
from candidates.query.cells import NO_MEMBER, Cells, in_hand
from candidates.query.evaluator import Evaluator
from candidates.query.plan import Plan
from kg_embed.graph.arrow import from_arrow, to_arrow

NULL = -1


@dataclass(slots=True, eq=False)
class Column:
    plan: Plan
    cells: Cells
    rows: np.ndarray  # For each row, a position in `cells`, or NULL.
    parent: "Column | None" = None  # For a Follow, the column that its step starts from.


class Layout:
    """The rows of a Table, of a Row, or of a set or a value as one column.

    `members` are what each row is about. `walked` holds the shown columns and the steps that lead to them.
    """

    def __init__(self, plan: Plan, evaluator: Evaluator, limit: int | None) -> None:
        self.evaluator, node = evaluator, plan.node
        self.walked: dict[object, Column] = {}
        self.hidden_order: list[Plan] = []  # What the rows are ordered by, where no column shows it.
        of = plan.parts[0] if isinstance(node, tree.Table) else plan
        find = evaluator.cells if isinstance(node, tree.Table) else evaluator.distinct_values
        members = NO_MEMBER if isinstance(node, tree.Row) else find(of)
        self.hand = in_hand(members)
        self.members = self.walked[tree.Each()] = Column(of, members, self.hand.owners)
        if isinstance(node, tree.Table | tree.Row):
            shown = plan.parts[isinstance(node, tree.Table) :]
            self.shown = [self._place(part) for part in shown[: len(node.columns)]]
        else:
            self.shown = [self.members]
        self.total = len(self.members.rows)
        keys = []
        if isinstance(node, tree.Table):
            self.total = min(self.total, node.limit or self.total)
            order_plans = plan.parts[1 + len(node.columns) :]
            keys = [self._sort_key(by, order.descending) for by, order in zip(order_plans, node.order, strict=True)]
        elif isinstance(node, tree.Row) and all((column.rows == NULL).all() for column in self.shown):
            self.total = 0
        if len(self.members.rows) > 1:
            keys = keys or [self._natural_key()]
            self._keep(_first_in_order(keys, self.total if limit is None else min(limit, self.total)))
        elif not self.total or limit == 0:
            self._keep(np.empty(0, np.intp))

    def _keep(self, rows: np.ndarray) -> None:
        for column in self.walked.values():
            column.rows = column.rows[rows]

    def _place(self, plan: Plan) -> Column:
        """The column for a plan. A new one repeats each row once for each of its values."""
        if (known := self.walked.get(key := column_key(plan))) is not None:
            return known
        if isinstance(plan.node, tree.Follow):
            parent = self._place(plan.parts[0])
            start = Cells(np.arange(len(parent.cells)), parent.cells.nodes)
            cells, owners = self.evaluator.step(start, plan.number, plan.node.transitive), parent.rows
        else:
            parent, cells = None, self.evaluator.cells(plan, self.hand)
            owners = self.members.rows if plan.per_member else np.zeros(len(self.members.rows), np.intp)
        rows = cells.owners.searchsorted(owners)
        counts = cells.owners.searchsorted(owners, "right") - rows
        if len(counts) and counts.max() > 1:
            self.evaluator.meter.allow(int(counts.sum()) + len(counts))
            repeated, rows = spans(rows, np.maximum(counts, 1))
            self._keep(repeated)
            counts = counts[repeated]
        column = self.walked[key] = Column(plan, cells, np.where(counts > 0, rows, NULL), parent)
        return column

    def _sort_key(self, by: Plan, descending: bool) -> np.ndarray:
        """For each row, a number that sorts it, or NaN. If `by` begins as a column does, it goes on from there."""
        start, rest = shared_start(by, self.walked)
        column = self.walked[start]
        if column_key(by) not in self.walked:
            self.hidden_order.append(by)
        cells = replace(column.cells, owners=np.zeros(len(column.cells), np.intp))
        keys = self.evaluator.best_values(rest, cells, descending)
        return np.append(keys, np.nan)[column.rows]

    def _natural_key(self) -> np.ndarray:
        """With no order given: the best first for Top, values from the lowest, and the best connected things first."""
        evaluator, plan, cells = self.evaluator, self.members.plan, self.members.cells
        if isinstance(plan.node, tree.Top):
            keys = evaluator.best_values(plan.parts[1], cells, not plan.node.lowest)
        elif cells.nodes is None:
            keys = self.hand.owners
        elif plan.shape.type:
            keys = evaluator.access.numbers(plan.shape.relations, cells.nodes)
        else:
            keys = -evaluator.access.degrees(cells.nodes)
        return keys[self.members.rows]


def column_key(plan: Plan) -> object:
    """Equal for columns that walk together. The constants 1 and true are equal in Python, but are not one column."""
    return (plan.node, plan.shape.type) if isinstance(plan.node, tree.Constant) else plan.node


def shared_start(by: Plan, columns: dict) -> tuple[object, Plan]:
    """The key of the longest column that `by` begins with, and the rest of `by` with that column as the member."""
    if (key := column_key(by)) in columns and key != tree.Each():
        return key, Plan(tree.Each(), by.shape._replace(members=None), per_member=True)
    if isinstance(by.node, tree.Follow):
        key, rest = shared_start(by.parts[0], columns)
        return key, replace(by, parts=(rest,), per_member=rest.per_member)
    return tree.Each(), by


def _first_in_order(keys: list[np.ndarray], count: int) -> np.ndarray:
    """The first rows by these keys, with NaN last. Rows that tie keep their order."""
    if len(keys[0]) < 5_000:
        return (keys[0].argsort(kind="stable") if len(keys) == 1 else np.lexsort(keys[::-1]))[:count]
    rows = np.arange(len(keys[0]))
    if count < len(rows) // 2 and not np.isnan(last := np.partition(keys[0], count)[count]):
        rows = rows[keys[0] <= last]
    table = pa.Table.from_arrays([to_arrow(key[rows]) for key in keys], [str(at) for at in range(len(keys))])
    return rows[
        from_arrow(pc.sort_indices(table, [(name, "ascending") for name in table.column_names]), np.int64)[:count]
    ]
