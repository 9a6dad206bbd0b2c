"""The facts that a result's rows rest on, found for all the shown rows at once by walking the plan back down."""

from typing import Any, NamedTuple

import numpy as np

from candidates.query import measures, tree
from candidates.query.arrays import among, distinct, numbered, pack, place_in_run, run_starts, unpack
from candidates.query.cells import NO_MEMBER, Cells, MaybeNone, in_hand
from candidates.query.evaluator import Evaluator
from candidates.query.plan import MIRRORED, SETS, Plan
from candidates.query.tables import NULL, Column, Layout
from kg_embed.graph.steps import forward, is_backward, opposite, relation_of

MEMBERS_SHOWN = 20  # Of a count, a sum or a yes that is itself in the result.
_INNER_MEMBERS_SHOWN = 5  # Of one that only decides which rows there are, and of any in a long table.
_LONG_TABLE = 50

Fact = tuple[int, int, int]


class Scope(NamedTuple):
    """The members in hand. If they are groups, `groups` is the Group's plan, and `outer` is what was in hand for it."""

    hand: Cells
    groups: Plan | MaybeNone = None
    outer: "Scope | MaybeNone" = None
    outer_owners: np.ndarray | MaybeNone = None  # For each group in hand, its owner in `outer`.


_TOP = Scope(NO_MEMBER)


class Evidence:
    """Each method takes `rows` and, beside each one, an owner or a cell whose facts that row needs."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.access, self.meter = evaluator, evaluator.access, evaluator.meter
        self._found: list[np.ndarray] = []

    def of_condition(self, plan: Plan) -> list[list[Fact]]:
        """For a yes, what makes it so. For a no, the values that were looked at."""
        row = NO_MEMBER.owners
        if self.evaluator.holds(plan)[0]:
            self._condition(plan, _TOP, row, row, MEMBERS_SHOWN)
        else:
            for part in plan.parts:
                self._operand(part, _TOP, row, row, MEMBERS_SHOWN)
        return self._by_row(1)

    def of_rows(self, layout: Layout) -> list[list[Fact]]:
        members = layout.members
        rows = np.arange(len(members.rows))
        most = MEMBERS_SHOWN if len(rows) <= _LONG_TABLE else _INNER_MEMBERS_SHOWN
        scope, owners = _TOP, np.zeros(len(rows), np.intp)
        if not isinstance(members.plan.node, tree.Row):
            self._cells(members.plan, _TOP, rows, members.cells.take(members.rows, self.meter), most)
            scope, owners = self._take_in_hand(members.plan, _TOP, members.cells.take(members.rows, self.meter)), rows
        for column in layout.walked.values():
            if column is not members:
                self._column(column, scope, rows, owners, most)
        for by in layout.hidden_order:
            self._operand(by, scope, rows, owners, _INNER_MEMBERS_SHOWN)
        return self._by_row(len(rows))

    def _column(self, column: Column, scope: Scope, rows: np.ndarray, owners: np.ndarray, most: int) -> None:
        filled = column.rows != NULL
        rows, cells = rows[filled], column.cells.take(column.rows[filled], self.meter, owners[filled])
        if column.parent is None:
            self._cells(column.plan, scope, rows, cells, most)
        else:
            self._link(column.plan, rows, column.parent.cells.nodes[column.parent.rows[filled]], cells.nodes)

    def _take_in_hand(self, plan: Plan, scope: Scope, cells: Cells) -> Scope:
        while plan.shape.members and not isinstance(plan.node, tree.Group):
            plan = plan.parts[0]
        if not plan.shape.members:
            return Scope(in_hand(cells))
        if cells.members is None:  # A step or an And went on from the keys alone.
            groups = self.evaluator.cells(plan, scope.hand)
            owners = cells.owners if plan.per_member else np.zeros(len(cells), np.intp)
            positions = pack(groups.owners, groups.nodes).searchsorted(pack(owners, cells.nodes))
            cells = groups.take(positions, self.meter, cells.owners)
        return Scope(in_hand(cells), plan, scope, cells.owners)

    def _cells(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        """Why each cell is among what the plan gives for the cell's owner. These cells are in no order."""
        if len(rows) and (method := _METHODS.get(type(plan.node))):
            method(self, plan, scope, rows, cells, most)

    def _some(self, plan: Plan, found: Cells, owners: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to `most` of each owner's cells, as positions in `owners` and in `found`."""
        first = (
            (place_in_run(found.owners) < most).nonzero()[0] if plan.per_member else np.arange(min(most, len(found)))
        )
        wanted = owners if plan.per_member else np.zeros(len(owners), np.intp)
        which, positions = Cells(found.owners[first]).owned_by(wanted, self.meter)
        return which, first[positions]

    def _pick(self, plan: Plan, scope: Scope, rows: np.ndarray, owners: np.ndarray, found: Cells, most: int) -> None:
        which, positions = self._some(plan, found, owners, most if type(plan.node) in SETS else 1)
        inner = most if type(plan.node) not in SETS else min(most, _INNER_MEMBERS_SHOWN) // 2 + 1
        self._cells(plan, scope, rows[which], found.take(positions, self.meter, owners[which]), inner)

    def _operand(self, plan: Plan, scope: Scope, rows: np.ndarray, owners: np.ndarray, most: int) -> None:
        self._pick(plan, scope, rows, owners, self.evaluator.cells(plan, scope.hand), most)

    def _condition(self, plan: Plan, scope: Scope, rows: np.ndarray, owners: np.ndarray, most: int) -> None:
        cells, positions = self.evaluator.witnesses(plan, scope.hand)
        self._pick(plan.parts[0], scope, rows, owners, cells.take(positions, self.meter), most)
        if len(plan.parts) == 1 or type(plan.parts[1].node) not in _METHODS:
            return
        left, right = plan.parts
        others = self.evaluator.cells(right, scope.hand)
        if len(others) > 1:
            # Each row needs a value on the right that fits its own value on the left.
            which, at = self._some(left, cells.take(positions, self.meter), owners, 1)
            _, values = self.evaluator.read(left, cells.take(positions[at], self.meter, which), plan.basis)
            valued, other_values = self.evaluator.read(right, others, plan.basis)
            wanted = owners if right.per_member else np.zeros(len(owners), np.intp)
            which, at = Cells(other_values.owners).owned_by(wanted, self.meter)
            pairs = measures.Measures(which, other_values.numbers[at])
            fits = measures.matching(pairs, MIRRORED[plan.node.operator], values, False).nonzero()[0]
            fits = fits[run_starts(which[fits])]
            chosen = others.take(valued[at[fits]], self.meter, owners[which[fits]])
            self._cells(right, scope, rows[which[fits]], chosen, _INNER_MEMBERS_SHOWN)
        else:
            self._operand(right, scope, rows, owners, most)

    # One method for each node that rests on facts.

    def _all(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        """The fact that gives each node the kind, or one beneath it. An induced kind has no such fact."""
        schema = self.access.typed.schema
        if (kind := schema.kinds[plan.number].node) is None:
            return
        classes = {kind}
        for relation in schema.subkind_relations * 2:
            start = Cells(np.zeros(len(classes), np.intp), np.array(sorted(classes), np.int32))
            classes.update(self.evaluator.step(start, opposite(forward(relation)), transitive=True).nodes.tolist())
        for relation in schema.kind_relations:
            which, targets = self.access.follow(cells.nodes, forward(relation), self.meter)
            fitting = among(targets, np.array(sorted(classes), np.int32)).nonzero()[0]
            fitting = fitting[run_starts(which[fitting])]
            self._add(rows[which[fitting]], cells.nodes[which[fitting]], forward(relation), targets[fitting])

    def _follow(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        of = plan.parts[0]
        owners = cells.owners if of.per_member else np.zeros(len(rows), np.intp)
        if plan.node.transitive:
            sources = self._trace(plan.number, rows, self.evaluator.cells(of, scope.hand), pack(owners, cells.nodes))
        else:
            sources = self._sources(of, scope, plan.number, pack(owners, cells.nodes))
        self._cells(of, scope, rows, Cells(cells.owners, sources), most)
        if not plan.node.transitive:
            self._add(rows, sources, plan.number, cells.nodes)

    def _sources(self, of: Plan, scope: Scope, step: int, wanted: np.ndarray) -> np.ndarray:
        """For each packed owner and target, a member of `of` that the step leads there from."""
        if isinstance(of.node, tree.Entity):
            return np.full(len(wanted), of.number, np.int32)
        if of.per_member:
            start = self.evaluator.cells(of, scope.hand)
            which, targets = self.access.follow(start.nodes, step, self.meter)
            reached = pack(start.owners[which], targets)
            order = reached.argsort(kind="stable")
            return start.nodes[which[order[reached[order].searchsorted(wanted)]]]
        targets, places = numbered(unpack(wanted)[1])
        which, sources = self.access.follow(targets, opposite(step), self.meter)
        inside = self.evaluator.includes(of, Cells(which, sources), NO_MEMBER)
        return sources[inside][which[inside].searchsorted(places)]

    def _trace(self, step: int, rows: np.ndarray, start: Cells, wanted: np.ndarray) -> np.ndarray:
        """Record the shortest chain of the step to each packed owner and target, and give its first node."""
        layers, seen = [], np.empty(0, np.int64)
        while len(start) and not among(wanted, seen).all():
            which, targets = self.access.follow(start.nodes, step, self.meter)
            reached, first = np.unique(pack(start.owners[which], targets), return_index=True)
            new = ~among(reached, seen)
            layers.append((reached[new], start.nodes[which[first[new]]]))
            seen, start = distinct(np.concatenate([seen, reached])), Cells(*unpack(reached[new]))
        wanted = wanted.copy()
        for reached, sources in reversed(layers):
            here = among(wanted, reached)
            owners, targets = unpack(wanted[here])
            before = sources[reached.searchsorted(wanted[here])]
            self._add(rows[here], before, step, targets)
            wanted[here] = pack(owners, before)
        return unpack(wanted)[1]

    def _link(self, follow: Plan, rows: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> None:
        if follow.node.transitive:
            nodes, owners = numbered(sources)
            self._trace(follow.number, rows, Cells(np.arange(len(nodes)), nodes), pack(owners, targets))
        else:
            self._add(rows, sources, follow.number, targets)

    def _and(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        for part in plan.parts if isinstance(plan.node, tree.And) else plan.parts[:1]:
            self._cells(part, scope, rows, cells, most)

    def _or(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        for part in plan.parts:
            inside = self.evaluator.includes(part, cells, scope.hand)
            self._cells(part, scope, rows[inside], cells.take(inside.nonzero()[0], self.meter), most)
            rows, cells = rows[~inside], cells.take((~inside).nonzero()[0], self.meter)

    def _chosen(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        """Keep and Top: why each is in the set, and then why it was chosen."""
        of, test = plan.parts
        self._cells(of, scope, rows, cells, most)
        inner, owners = self._take_in_hand(of, scope, cells), np.arange(len(rows))
        if isinstance(plan.node, tree.Keep):
            self._condition(test, inner, rows, owners, min(most, _INNER_MEMBERS_SHOWN))
            return
        found = self.evaluator.cells(test, inner.hand)
        positions, values = self.evaluator.sort_keys(test, found)
        best = positions[measures.extreme_positions("min" if plan.node.lowest else "max", values)]
        self._pick(test, inner, rows, owners, found.take(best, self.meter), most)

    def _group(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        """One member shows that a group exists."""
        members = Plan(tree.Members(), plan.shape.members, per_member=True)
        self._operand(members, self._take_in_hand(plan, scope, cells), rows, np.arange(len(rows)), 1)

    def _members(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        """Why each is in the set that was grouped, and what leads from it to its group's key."""
        (of, by), groups = scope.groups.parts, cells.owners
        members = Cells(scope.outer_owners[groups], cells.nodes)
        self._cells(of, scope.outer, rows, members, most)
        inner = self._take_in_hand(of, scope.outer, members)
        found = self.evaluator.cells_for_each(by, inner.hand)
        positions, (owners, keys) = self.evaluator.group_keys(scope.groups, found)
        group_keys = scope.hand.numbers if scope.groups.node.period else scope.hand.nodes
        fitting = (keys == group_keys[groups][owners]).nonzero()[0]
        fitting = fitting[run_starts(owners[fitting])]
        self._cells(by, inner, rows[owners[fitting]], found.take(positions[fitting], self.meter), most)

    def _operands(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        for part in plan.parts:
            self._operand(part, scope, rows, cells.owners, most)

    def _aggregate(self, plan: Plan, scope: Scope, rows: np.ndarray, cells: Cells, most: int) -> None:
        """The values come first. That each is of a member of the whole kind goes without saying."""
        follow = plan.parts[0]
        facts, sources = self.evaluator.last_facts(follow, scope.hand)
        used, values = self.evaluator.read(follow, facts)
        if plan.node.function in ("min", "max"):
            used = used[measures.extreme_positions(plan.node.function, values)]
        which, positions = self._some(follow, Cells(facts.owners[used]), cells.owners, most)
        rows, used = rows[which], used[positions]
        self._link(follow, rows, sources[used], facts.nodes[used])
        if not isinstance(follow.parts[0].node, tree.All):
            self._cells(follow.parts[0], scope, rows, Cells(cells.owners[which], sources[used]), _INNER_MEMBERS_SHOWN)

    def _add(self, rows: np.ndarray, sources: np.ndarray, step: int, targets: np.ndarray) -> None:
        """Record facts as they are stored, which may be along an equivalent of the step."""
        *others, last = self.access.typed.equivalents(step)
        for stored in others:
            which, found = self.access.follow(sources, stored, self.meter, equivalents=False)
            here = among(np.arange(len(rows)), which[found == targets[which]])
            self._record(rows[here], sources[here], stored, targets[here])
            rows, sources, targets = rows[~here], sources[~here], targets[~here]
        self._record(rows, sources, last, targets)

    def _record(self, rows: np.ndarray, sources: np.ndarray, step: int, targets: np.ndarray) -> None:
        heads, tails = (targets, sources) if is_backward(step) else (sources, targets)
        self._found.append(np.array([rows, heads, np.full(len(rows), relation_of(step)), tails]))

    def _by_row(self, count: int) -> list[list[Fact]]:
        facts: list[dict[Fact, None]] = [{} for _ in range(count)]
        if self._found:
            rows, *columns = np.concatenate(self._found, axis=1).tolist()
            for row, fact in zip(rows, zip(*columns, strict=True), strict=True):
                facts[row][fact] = None
        return [list(found) for found in facts]


_METHODS: dict[type, Any] = {
    tree.All: Evidence._all,
    tree.Members: Evidence._members,
    tree.Follow: Evidence._follow,
    tree.And: Evidence._and,
    tree.Except: Evidence._and,
    tree.Or: Evidence._or,
    tree.Keep: Evidence._chosen,
    tree.Top: Evidence._chosen,
    tree.Group: Evidence._group,
    tree.Count: Evidence._operands,
    tree.Arithmetic: Evidence._operands,
    tree.Age: Evidence._operands,
    tree.Aggregate: Evidence._aggregate,
}
