"""Works out a plan's sets, values and conditions, each for all the members in hand at once.

`hand` is always those members, as cells that own themselves. A plan that does not depend on them is worked out once.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from candidates.query import dates, measures, tree
from candidates.query.access import Access
from candidates.query.arrays import among, distinct, mask_of, numbered, pack, run_starts, unpack
from candidates.query.cells import NO_MEMBER, Cells, in_hand, unowned
from candidates.query.limits import Meter
from candidates.query.measures import Measures
from candidates.query.narrowing import Intersection, candidates_for, is_broad
from candidates.query.plan import Plan, sorts_as_figures
from kg_embed.graph.steps import opposite

_SMALL = 2_000  # A set of this size is cheaper to test member by member than to narrow from an index.


class Evaluator:
    def __init__(self, access: Access, meter: Meter) -> None:
        self.access, self.meter = access, meter
        self._fixed: dict[Plan, Cells] = {}
        self._starts: dict[Plan, np.ndarray] = {}  # For each Follow, the nodes that it last started from.
        self._unfit_facts: dict[int, np.ndarray] = {}  # For each step, packed sources and targets.
        self._most_unfit = 0  # In one reading of values that did not come straight from a Follow.

    @property
    def left_out(self) -> int:
        """How many values were needed as numbers or dates, and are not. A fact that was read twice counts once."""
        return max(self._most_unfit, sum(map(len, self._unfit_facts.values())))

    def _leave_out(self, plan: Plan, unfit: np.ndarray) -> None:
        if (start := self._starts.get(plan)) is None or plan.node.transitive:
            self._most_unfit = max(self._most_unfit, len(unfit))
            return
        which, targets = self.access.follow(start, plan.number, self.meter)
        facts = pack(start[which], targets)[among(targets, distinct(unfit))]
        self._unfit_facts[plan.number] = distinct(np.concatenate([facts, self._unfit_facts.get(plan.number, facts)]))

    def cells(self, plan: Plan, hand: Cells = NO_MEMBER) -> Cells:
        """A set or a value. If it does not depend on the member in hand, it has the one owner 0."""
        if plan.per_member:
            return _METHODS[type(plan.node)](self, plan, hand)
        if (cells := self._fixed.get(plan)) is None:
            cells = self._fixed[plan] = _METHODS[type(plan.node)](self, plan, NO_MEMBER)
        return cells

    def cells_for_each(self, plan: Plan, hand: Cells) -> Cells:
        """As `cells`, but every member in hand owns a copy of what does not depend on it."""
        cells = self.cells(plan, hand)
        if plan.per_member or len(hand) == 1:
            return cells
        owners, positions = cells.owned_by(np.zeros(len(hand), np.intp), self.meter)
        return cells.take(positions, self.meter, owners)

    def distinct_values(self, plan: Plan, hand: Cells = NO_MEMBER) -> Cells:
        """As `cells`, but a value that is spelled in several ways stands once."""
        cells = self.cells(plan, hand)
        if (nodes := self.access.one_spelling(plan.shape.relations, cells.nodes)) is cells.nodes:
            return cells
        return cells.take(np.sort(np.unique(pack(cells.owners, nodes), return_index=True)[1]), self.meter)

    def group_keys(self, group: Plan, found: Cells) -> tuple[np.ndarray, Measures]:
        """As `read`, for the cells of a Group's `by`."""
        positions, (owners, keys) = self.read(group.parts[1], found, group.node.period or "node")
        return positions, Measures(owners, self.access.one_spelling(group.shape.relations, keys))

    def read(self, plan: Plan, cells: Cells, basis: str | None = None) -> tuple[np.ndarray, Measures]:
        """The positions of the cells that have a value, and those values as the type `basis`."""
        positions = np.arange(len(cells.owners))
        if basis == "node":
            return positions, Measures(cells.owners, cells.nodes)
        owners, numbers = cells.owners, cells.numbers
        if numbers is None:
            numbers = self.access.numbers(plan.shape.relations, cells.nodes)
            if np.count_nonzero(missing := np.isnan(numbers)):
                self._leave_out(plan, cells.nodes[missing])
                positions = positions[~missing]
                owners, numbers = owners[positions], numbers[positions]
        if basis and basis != plan.shape.type and plan.shape.type in ("date", "month"):
            numbers = dates.convert(numbers, plan.shape.type, basis)
        return positions, Measures(owners, numbers)

    def sort_keys(self, plan: Plan, cells: Cells) -> tuple[np.ndarray, Measures]:
        """As `read`, but things that have only a name sort by it."""
        if plan.shape.type:
            return self.read(plan, cells)
        if sorts_as_figures(plan, self.access):
            if (missing := np.isnan(ranks := self.access.figure_ranks(cells.nodes))).any():
                self._leave_out(plan, cells.nodes[missing])
            return (~missing).nonzero()[0], Measures(cells.owners[~missing], ranks[~missing])
        return np.arange(len(cells)), Measures(cells.owners, self.access.text_ranks(cells.nodes))

    # Sets

    def _entity(self, plan: Plan, hand: Cells) -> Cells:
        return unowned(np.array([plan.number], np.int32))

    def _all(self, plan: Plan, hand: Cells) -> Cells:
        members = np.asarray(self.access.typed.schema.members(plan.number), np.int32)
        self.meter.allow(len(members))
        return unowned(members)

    def _each(self, plan: Plan, hand: Cells) -> Cells:
        return Cells(hand.owners, hand.nodes, hand.numbers)

    def _members(self, plan: Plan, hand: Cells) -> Cells:
        return hand.members

    def _follow(self, plan: Plan, hand: Cells) -> Cells:
        return self.step(self._start(plan, hand), plan.number, plan.node.transitive)

    def _start(self, follow: Plan, hand: Cells) -> Cells:
        start = self.cells(follow.parts[0], hand)
        self._starts[follow] = start.nodes
        return start

    def step(self, start: Cells, step: int, transitive: bool = False) -> Cells:
        """Where a step leads from each owner's nodes."""
        which, targets = self.access.follow(start.nodes, step, self.meter)
        if len(start) < 2 or (start.owners[-1] and run_starts(start.owners).all()):
            reached = Cells(start.owners[which], targets)
        elif start.owners[-1]:
            reached = Cells(*unpack(distinct(pack(start.owners[which], targets))))
        else:
            reached = unowned(distinct(targets))
        if not transitive:
            return reached
        seen = pack(reached.owners, reached.nodes)
        while len(reached):
            reached = self.step(reached, step)
            new = pack(reached.owners, reached.nodes)
            new = new[~among(new, seen)]
            self.meter.allow(len(seen) + len(new))
            seen, reached = np.insert(seen, seen.searchsorted(new), new), Cells(*unpack(new))
        return Cells(*unpack(seen))

    def _or(self, plan: Plan, hand: Cells) -> Cells:
        parts = [self.cells_for_each(part, hand) for part in plan.parts]
        self.meter.allow(sum(map(len, parts)))
        return Cells(*unpack(distinct(np.concatenate([pack(part.owners, part.nodes) for part in parts]))))

    def _intersection(self, plan: Plan, hand: Cells) -> Cells:
        """And, Except and Keep. It starts from the smallest set in reach, and tests the others on its members."""
        whole = Intersection.of(plan)
        if varying := [part for part in whole.sets if part.per_member]:
            return self._narrow(whole, self.cells(varying[0], hand), hand, varying[0])
        narrow = [part for part in whole.sets if not is_broad(part)]
        first = min(narrow, key=lambda part: len(self.cells(part))) if narrow else min(whole.sets, key=self._size)
        if (size := self._size(first)) > _SMALL and not plan.shape.members:
            for condition in whole.conditions:
                nodes = candidates_for(condition, self.access, self.cells, self.meter, size // 4)
                if nodes is not None and not plan.per_member:
                    return self._narrow(whole, unowned(nodes), hand, None)
        return self._narrow(whole, self.cells_for_each(first, hand), hand, first)

    def _size(self, plan: Plan) -> int:
        """About how many members a set that does not depend on a member has, without working out a broad one."""
        if not is_broad(plan):
            return len(self.cells(plan))
        if isinstance(plan.node, tree.All):
            return len(self.access.typed.schema.members(plan.number))
        if isinstance(plan.node, tree.Follow):
            return len(self.access.pairs(plan.number)[0]) + self._size(plan.parts[0])
        return sum(map(self._size, plan.parts if isinstance(plan.node, tree.And | tree.Or) else plan.parts[:1]))

    def _narrow(self, whole: Intersection, cells: Cells, hand: Cells, source: Plan | None) -> Cells:
        """The cells that are in the whole intersection. They came from `source`, which needs no test."""
        if cells.members and not whole.keeps_groups:
            cells = Cells(cells.owners, cells.nodes)
        for part in whole.sets:
            if part is not source and len(cells):
                cells = cells.take(self.includes(part, cells, hand).nonzero()[0], self.meter)
        for part in whole.excluded:
            if len(cells):
                cells = cells.take((~self.includes(part, cells, hand)).nonzero()[0], self.meter)
        for condition in whole.conditions:
            if len(cells):
                members, rows = self.take_in_hand(cells)
                holds = self.holds(condition, members)
                cells = cells.take((holds if rows is None else holds[rows]).nonzero()[0], self.meter)
        return cells

    def includes(self, plan: Plan, cells: Cells, hand: Cells) -> np.ndarray:
        """Whether each cell is in the set, as worked out for its owner. A broad set is never worked out in full."""
        if plan.per_member:
            found = self.cells(plan, hand)
            return among(pack(cells.owners, cells.nodes), pack(found.owners, found.nodes))
        if isinstance(plan.node, tree.All):
            return among(cells.nodes, np.asarray(self.access.typed.schema.members(plan.number), np.int32))
        if plan in self._fixed or plan.shape.members or not is_broad(plan):
            return among(cells.nodes, self.cells(plan).nodes)
        if isinstance(plan.node, tree.Or):
            return np.logical_or.reduce([self.includes(part, cells, hand) for part in plan.parts])
        nodes = distinct(cells.nodes)
        if not isinstance(plan.node, tree.Follow):
            return among(cells.nodes, self._narrow(Intersection.of(plan), unowned(nodes), NO_MEMBER, None).nodes)
        if self.access.fan_out(nodes, opposite(plan.number)) > self._size(plan) // 2:
            return among(cells.nodes, self.cells(plan).nodes)
        which, sources = self.access.follow(nodes, opposite(plan.number), self.meter)
        return among(cells.nodes, nodes[which[self.includes(plan.parts[0], Cells(which, sources), NO_MEMBER)]])

    def take_in_hand(self, cells: Cells) -> tuple[Cells, np.ndarray | None]:
        """The cells as members in hand. If several owners have one node, it is taken once, and the rows say where."""
        if cells.members is not None or cells.nodes is None or not len(cells) or cells.owners[0] == cells.owners[-1]:
            return in_hand(cells), None
        nodes, rows = numbered(cells.nodes)
        return Cells(np.arange(len(nodes)), nodes), rows

    def best_values(self, by: Plan, cells: Cells, descending: bool) -> np.ndarray:
        """For each cell as the member in hand, the value that sorts it first, negated if `descending`. NaN if none."""
        members, rows = self.take_in_hand(cells)
        _, values = self.sort_keys(by, self.cells_for_each(by, members))
        best = measures.reduce("max" if descending else "min", values)
        keys = np.full(len(members), np.nan)
        keys[best.owners] = -best.numbers if descending else best.numbers
        return keys if rows is None else keys[rows]

    def _top(self, plan: Plan, hand: Cells) -> Cells:
        cells = self.cells(plan.parts[0], hand)
        keys = self.best_values(plan.parts[1], cells, not plan.node.lowest)
        valued = (~np.isnan(keys)).nonzero()[0]
        return cells.take(
            valued[measures.lowest(Measures(cells.owners[valued], keys[valued]), plan.node.n)], self.meter
        )

    def _group(self, plan: Plan, hand: Cells) -> Cells:
        of, by = plan.parts
        cells = self.cells(of, hand)
        found = self.cells_for_each(by, in_hand(cells))
        rows, keys = self.group_keys(plan, found)[1]
        keys, codes = numbered(keys)
        if plan.per_member:
            groups, codes = numbered(pack(cells.owners[rows], codes))
            owners, which = unpack(groups)
            keys = keys[which]
        else:
            owners = np.zeros(len(keys), np.intp)
        members = Cells(*unpack(distinct(pack(codes, cells.nodes[rows]))))
        return Cells(owners, None, keys, members) if plan.node.period else Cells(owners, keys, None, members)

    # Values

    def _constant(self, plan: Plan, hand: Cells) -> Cells:
        return Cells(NO_MEMBER.owners, numbers=np.array([plan.number or 0.0]))

    def _count(self, plan: Plan, hand: Cells) -> Cells:
        owners = self.distinct_values(plan.parts[0], hand).owners
        counts = np.bincount(owners, minlength=len(hand)) if plan.per_member else [len(owners)]
        return Cells(hand.owners, numbers=np.array(counts, np.float64))

    def last_facts(self, follow: Plan, hand: Cells) -> tuple[Cells, np.ndarray]:
        """The target of each fact of a Follow's step, with repeats, and the source of each."""
        start = self._start(follow, hand)
        facts = self.step(Cells(np.arange(len(start)), start.nodes), follow.number, follow.node.transitive)
        return Cells(start.owners[facts.owners], facts.nodes), start.nodes[facts.owners]

    def _aggregate(self, plan: Plan, hand: Cells) -> Cells:
        facts, _ = self.last_facts(plan.parts[0], hand)
        positions, values = self.read(plan.parts[0], facts)
        if plan.shape.has_nodes:
            return facts.take(positions[measures.extreme_positions(plan.node.function, values)], self.meter)
        owners, numbers = measures.reduce(plan.node.function, values)
        return Cells(owners[finite := np.isfinite(numbers)], numbers=numbers[finite])

    def _arithmetic(self, plan: Plan, hand: Cells) -> Cells:
        left, right = (self.read(side, self.cells(side, hand), plan.basis)[1] for side in plan.parts)
        shared = not plan.parts[0].per_member, not plan.parts[1].per_member
        owners, numbers = measures.combine(left, plan.node.operator, right, shared, self.meter)
        return Cells(owners, numbers=numbers)

    def _age(self, plan: Plan, hand: Cells) -> Cells:
        of = plan.parts[0]
        _, (owners, numbers) = self.read(of, self.cells(of, hand))
        owners, numbers = measures.without_repeats(Measures(owners, dates.ages(numbers, of.shape.type, plan.node.on)))
        return Cells(owners, numbers=numbers)

    # Conditions

    def holds(self, plan: Plan, hand: Cells = NO_MEMBER) -> np.ndarray:
        """Whether a condition holds, for each member in hand."""
        cells, positions = self.witnesses(plan, hand)
        if plan.per_member:
            return mask_of(cells.owners[positions], len(hand))
        return np.full(len(hand), len(positions) > 0)

    def witnesses(self, plan: Plan, hand: Cells) -> tuple[Cells, np.ndarray]:
        """The cells of a condition's first part, and the positions of those that make it hold."""
        node, first = plan.node, plan.parts[0]
        cells = self.cells(first, hand)
        self.meter.allow()
        if isinstance(node, tree.Exists) or not len(cells):
            return cells, np.arange(len(cells))
        if isinstance(node, tree.Contains):
            return cells, _by_node(cells, lambda nodes: self.access.contain(nodes, node.text, node.place)).nonzero()[0]
        second = plan.parts[1]
        if plan.basis == "text":
            text = second.node.value
            called = _by_node(cells, lambda nodes: self.access.are_called(nodes, text))
            return cells, (called if node.operator == "=" else ~called).nonzero()[0]
        if first.shape.type is None and plan.basis == "number" and node.operator in ("=", "!="):
            # A name that spells no number is simply unequal to one, and is not left out.
            positions = np.arange(len(cells))
            left = Measures(cells.owners, np.nan_to_num(self.access.numbers((), cells.nodes), nan=np.inf))
        else:
            positions, left = self.read(first, cells, plan.basis)
        _, right = self.read(second, self.cells(second, hand), plan.basis)
        return cells, positions[measures.matching(left, node.operator, right, not second.per_member)]


def _by_node(cells: Cells, test: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A costly test of each cell's node, made once for each distinct node."""
    if len(cells) < 200:
        return test(cells.nodes)
    nodes, rows = numbered(cells.nodes)
    return test(nodes)[rows]


_METHODS: dict[type, Any] = {
    tree.Entity: Evaluator._entity,
    tree.Constant: Evaluator._constant,
    tree.Date: Evaluator._constant,
    tree.All: Evaluator._all,
    tree.Each: Evaluator._each,
    tree.Members: Evaluator._members,
    tree.Follow: Evaluator._follow,
    tree.And: Evaluator._intersection,
    tree.Or: Evaluator._or,
    tree.Except: Evaluator._intersection,
    tree.Keep: Evaluator._intersection,
    tree.Top: Evaluator._top,
    tree.Group: Evaluator._group,
    tree.Count: Evaluator._count,
    tree.Aggregate: Evaluator._aggregate,
    tree.Arithmetic: Evaluator._arithmetic,
    tree.Age: Evaluator._age,
}
