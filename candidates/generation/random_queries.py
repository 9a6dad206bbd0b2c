"""Random queries of every form that fit a graph. Each is grown around a real node, so that most have answers."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from candidates.query import tree
from candidates.query.access import access_to
from candidates.query.limits import BadQuery
from candidates.query.plan import make_plan
from kg_embed.errors import KgqaError
from kg_embed.graph.steps import is_backward, opposite, relation_of
from kg_embed.graph.typed import TypedGraph

FORMS = (
    "follow",
    "and",
    "or",
    "except",
    "keep",
    "top",
    "group",
    "count",
    "aggregate",
    "arithmetic",
    "age",
    "exists",
    "compare",
    "contains",
    "table",
    "row",
)
_OPERATORS = ("=", "!=", "<", "<=", ">", ">=")
_NUMBERS, _TIMES = ("number", "year"), ("date", "year")
_VALUES = ("number", "year", "date", "boolean")
_TRIES = 200


class _Stuck(Exception):
    """The node in hand lacks what this form needs."""


class Path(NamedTuple):
    """Steps from a set, with one node that they lead to and the last of them."""

    query: tree.Follow
    end: int
    step: int


class RandomQueries:
    """The same graph and seed give the same queries. In the methods, `node` is a node that the result should hold."""

    def __init__(self, typed: TypedGraph, seed: int = 0) -> None:
        self.typed, self.graph, self.access = typed, typed.graph, access_to(typed)
        self.random = random.Random(seed)
        self._relation_ids = self.graph.relations["id"].to_pylist()

    def query(self, form: str | None = None, depth: int = 2) -> tree.Query | None:
        """A query whose root is one of `FORMS`, or None if the graph has nothing for that form, such as dates."""
        for _ in range(_TRIES):
            try:
                query = getattr(self, f"_{form or self.random.choice(FORMS)}")(self._start(), depth)
                make_plan(query, self.access)
            except (_Stuck, BadQuery):
                continue
            return query
        return None

    def queries(self, count: int, depth: int = 2) -> list[tree.Query]:
        """Queries of each form that the graph allows, in turn."""
        forms, found = list(FORMS), list[tree.Query]()
        while len(found) < count:
            if not forms:
                raise KgqaError("The graph has no facts to ask about.")
            form = forms.pop(0)
            if (query := self.query(form, depth)) is not None:
                found.append(query)
                forms.append(form)
        return found

    # Picking from the graph

    def _chance(self, share: float) -> bool:
        return self.random.random() < share

    def _pick(self, items: Any) -> Any:
        if not len(items):
            raise _Stuck
        return items[self.random.randrange(len(items))]

    def _one_of(self, *choices: Callable[[], Any]) -> Any:
        """The result of the first choice that fits, in a random order."""
        for choice in self.random.sample(choices, len(choices)):
            try:
                return choice()
            except _Stuck:
                continue
        raise _Stuck

    def _start(self) -> int:
        node = int(self._pick(self.graph.targets))
        return node if self.typed.schema.kinds_of(node) else int(self._pick(self.graph.targets))

    def _step(self, node: int, types: tuple[str | None, ...] | None = None) -> tuple[int, int]:
        """A step that the node has, to one of these types if they are given, and one of its targets."""
        edges = self.graph.steps_at(node)
        steps = np.unique(edges[:: 1 + len(edges) // 1_000]).tolist()
        steps = [step for step in steps if self.typed.schema.role(relation_of(step)) not in ("kind", "name")]
        step = self._pick([step for step in steps if types is None or self.access.value_type(step)[0] in types])
        return step, int(self._pick(self.graph.follow(node, step)))

    def _along(self, of: tree.Set, step: int, transitive: bool = False) -> tree.Follow:
        return tree.Follow(of, self._relation_ids[relation_of(step)], bool(is_backward(step)), transitive)

    def _path(self, node: int, types: tuple[str | None, ...] | None = None, of: Any = None) -> Path:
        """One or two steps from the member in hand, or from `of`."""
        of = of or tree.Each()
        if self._chance(0.2):
            step, node = self._step(node, (None,))
            of = self._along(of, step)
        step, end = self._step(node, types)
        return Path(self._along(of, step, self._repeats(end, step)), end, step)

    def _repeats(self, end: int, step: int) -> bool:
        """Now and then, whether a step can be taken again from where it led."""
        return self._chance(0.15) and len(self.graph.follow(end, step)) > 0

    def _value(self, path: Path) -> tree.Constant | tree.Date:
        """A constant like the one at the end of a path."""
        type, relations = self.access.value_type(path.step)
        ends = np.array([path.end], np.int32)
        (value,) = self.access.plain(relations, ends)
        if type == "date" and not np.isnan(self.access.numbers(relations, ends)[0]) and value[:4].isdigit():
            return tree.Constant(int(value[:4])) if self._chance(0.2) else tree.Date(value[: self._pick([4, 7, 10])])
        if type == "year" and isinstance(value, int) and 999 < value < 10_000 and self._chance(0.3):
            return tree.Date(f"{value}{self._pick(['', '-06', '-06-15'])}")
        return tree.Constant(value.swapcase() if isinstance(value, str) and value.isascii() else value)

    # Sets

    def _set(self, node: int, depth: int) -> tree.Set:
        simple = [lambda: self._all(node), lambda: self._follow(node, depth)]
        if depth <= 0 or self._chance(0.55):
            return self._one_of(*simple)
        return self._pick([self._and, self._or, self._except, self._keep, self._keep, self._top])(node, depth)

    def _all(self, node: int) -> tree.All:
        return tree.All(self.typed.schema.kinds[self._pick(self.typed.schema.kinds_of(node))].id)

    def _follow(self, node: int, depth: int) -> tree.Follow:
        step, source = self._step(node)
        is_named = not (id := self.graph.id(source)).startswith("_:")
        of = tree.Entity(id) if is_named and (depth <= 0 or self._chance(0.65)) else self._set(source, depth - 1)
        return self._along(of, opposite(step), self._repeats(source, step))

    def _and(self, node: int, depth: int) -> tree.And:
        return tree.And(tuple(self._set(node, depth - 1) for _ in range(self._pick([2, 2, 3]))))

    def _or(self, node: int, depth: int) -> tree.Or:
        return tree.Or((self._set(node, depth - 1), self._set(self._peer(node), depth - 1)))

    def _except(self, node: int, depth: int) -> tree.Except:
        return tree.Except(self._set(node, depth - 1), self._follow(self._peer(node), depth - 1))

    def _peer(self, node: int) -> int:
        """Another node that has one of this node's steps."""
        return int(self._pick(self.typed.sources(self._step(node)[0])))

    def _keep(self, node: int, depth: int) -> tree.Keep:
        return tree.Keep(self._set(node, depth - 1), self._condition(node, depth - 1))

    def _top(self, node: int, depth: int, of: Any = None) -> tree.Top:
        by = self._path(node, (None,)).query if self._chance(0.1) else self._measure(node, depth - 1)
        return tree.Top(of or self._set(node, depth - 1), by, self._pick([1, 1, 2, 5]), self._chance(0.5))

    def _own_set(self, node: int, depth: int) -> tree.Set:
        """A set that depends on the member in hand."""
        path = self._path(node)
        if depth < 0 or self._chance(0.6):
            return path.query
        return self._one_of(
            lambda: tree.Keep(path.query, self._condition(path.end, depth - 1)),
            lambda: tree.And((self._set(path.end, 0), path.query)),
            lambda: tree.Or((path.query, self._one_of(lambda: self._path(node).query, lambda: self._follow(node, 0)))),
            lambda: tree.Except(path.query, self._one_of(tree.Each, lambda: self._follow(path.end, 0))),
            lambda: self._top(path.end, 0, path.query),
            lambda: self._groups(path.end, path.query),
        )

    def _groups(self, node: int, of: tree.Set) -> tree.Group:
        path = self._path(node)
        by_period = self.access.value_type(path.step)[0] == "date" and self._chance(0.7)
        return tree.Group(of, path.query, self._pick(["year", "month"]) if by_period else None)

    def _group_measure(self, node: int) -> tree.Value:
        return self._one_of(lambda: tree.Count(tree.Members()), lambda: self._figure(node, tree.Members()))

    def _group(self, node: int, depth: int) -> tree.Query:
        groups: tree.Set = self._groups(node, self._set(node, depth - 1))
        if self._chance(0.3):
            size = tree.Compare(
                tree.Count(tree.Members()), self._pick(_OPERATORS), tree.Constant(self._pick([1, 2, 3]))
            )
            groups = tree.Keep(groups, size)
        if self._chance(0.3):
            groups = tree.Top(groups, self._group_measure(node), self._pick([1, 3]), self._chance(0.3))
        if self._chance(0.7):
            return tree.Table(groups, (tree.Each(), tree.Members() if self._chance(0.1) else self._group_measure(node)))
        return self._along(groups, self._step(self._step(node)[1])[0]) if self._chance(0.3) else groups

    # Values

    def _measure(self, node: int, depth: int) -> tree.Operand:
        """A number or a date for the member in hand."""
        return self._one_of(
            lambda: self._path(node, _VALUES).query,
            lambda: self._path(node, _VALUES).query,
            lambda: tree.Count(self._own_set(node, depth)),
            lambda: self._figure(node, tree.Each()),
            lambda: self._arithmetic(node, depth, tree.Each()),
            lambda: self._age(node, depth, tree.Each()),
        )

    def _figure(self, node: int, of: tree.Set) -> tree.Aggregate:
        return tree.Aggregate(self._pick(["sum", "mean", "min", "max"]), self._path(node, _VALUES, of).query)

    def _count(self, node: int, depth: int) -> tree.Count:
        return tree.Count(self._set(node, depth))

    def _aggregate(self, node: int, depth: int) -> tree.Aggregate:
        return self._figure(node, self._set(node, depth - 1))

    def _arithmetic(self, node: int, depth: int, of: Any = None) -> tree.Arithmetic:
        def side() -> tree.Operand:
            start = of or tree.Entity(self.graph.id(node))
            return self._one_of(
                lambda: self._path(node, (*_NUMBERS, "date"), start).query,
                lambda: tree.Count(self._path(node, None, start).query),
                lambda: self._aggregate(node, 0),
            )

        right = tree.Constant(self._pick([0, 2, 0.5])) if self._chance(0.3) else side()
        return tree.Arithmetic(side(), self._pick("+--*/"), right)

    def _age(self, node: int, depth: int, of: Any = None) -> tree.Age:
        on = f"2026-{self.random.randint(1, 12):02}-{self.random.randint(1, 28):02}"
        return tree.Age(self._path(node, _TIMES, of or self._set(node, 0)).query, on)

    # Conditions

    def _condition(self, node: int, depth: int) -> tree.Condition:
        """About the member in hand."""
        operator, equality = self._pick(_OPERATORS), self._pick(["=", "=", "!="])
        path, other = self._path(node), self._peer(node)
        return (
            self._one_of(
                lambda: self._compare(node, depth, tree.Each()),
                lambda: self._compare(node, depth, tree.Each()),
                lambda: tree.Compare(
                    path.query, equality, self._one_of(lambda: self._entity(path.end), lambda: self._set(path.end, 0))
                ),
                lambda: tree.Compare(
                    tree.Count(self._own_set(node, depth)), operator, tree.Constant(self._pick([0, 1, 2]))
                ),
                lambda: tree.Compare(self._measure(node, -1), operator, self._measure(node, -1)),
                lambda: tree.Compare(self._path(node, _VALUES).query, operator, self._aggregate(other, 0)),
                lambda: tree.Exists(self._own_set(node, depth)),
                lambda: self._contains(node, depth, tree.Each()),
            )
            if self._chance(0.95)
            else tree.Compare(tree.Each(), equality, self._entity(node))
        )

    def _entity(self, node: int) -> tree.Entity:
        if (id := self.graph.id(node)).startswith("_:"):
            raise _Stuck
        return tree.Entity(id)

    def _exists(self, node: int, depth: int) -> tree.Exists:
        return tree.Exists(tree.And((self._set(node, depth - 1), self._follow(self._peer(node), 0))))

    def _compare(self, node: int, depth: int, of: Any = None) -> tree.Compare:
        path = self._path(
            node, _VALUES if self._chance(0.6) and self.typed.values.types.any() else None, of or self._entity(node)
        )
        value = self._value(path)
        is_text = isinstance(value, tree.Constant) and isinstance(value.value, str)
        operator = self._pick(["=", "=", "!="] if is_text else _OPERATORS)
        return (
            tree.Compare(value, operator, path.query)
            if self._chance(0.1)
            else tree.Compare(path.query, operator, value)
        )

    def _contains(self, node: int, depth: int, of: Any = None) -> tree.Contains:
        of = of or self._set(node, depth - 1)
        if self._chance(0.4):
            of, node, _ = self._path(node, (None,), of)
        name, place = self.graph.name(node) or "a", self._pick(["anywhere", "start", "end"])
        return tree.Contains(of, {"anywhere": name[1:4], "start": name[:2], "end": name[-2:]}[place], place)

    # Tables

    def _table(self, node: int, depth: int) -> tree.Table:
        columns: list[tree.Operand] = [tree.Each()] if self._chance(0.8) else []
        for _ in range(self._pick([1, 1, 2])):
            path = self._path(node)
            columns.append(self._measure(node, depth - 1) if self._chance(0.4) else path.query)
            if self._chance(0.2):
                columns.append(self._along(path.query, self._step(path.end)[0]))
        keys = [
            self._pick(columns) if self._chance(0.7) else self._measure(node, 0)
            for _ in range(self._pick([0, 1, 1, 2]))
        ]
        order = tuple(tree.Order(key, self._chance(0.5)) for key in keys)
        limit = self._pick([1, 3, 10]) if order and self._chance(0.5) else None
        return tree.Table(self._set(node, depth - 1), tuple(columns), order, limit)

    def _row(self, node: int, depth: int) -> tree.Row:
        of = self._set(node, depth - 1)
        return tree.Row(
            tuple(
                self._one_of(lambda: self._figure(node, of), lambda: tree.Count(self._path(node, None, of).query))
                for _ in range(2)
            )
        )
