"""The actions that point at what a known query uses: its names, texts, quantities, kinds and steps."""

from collections.abc import Iterable
from datetime import date
from itertools import compress
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from candidates.linking.quantities import Bound
from candidates.proposing import actions
from candidates.proposing.actions import OPS, Op, Program, pointed, pointer
from candidates.proposing.conjuncts import Via
from candidates.proposing.context import Context
from candidates.proposing.meanings import lacking_name
from candidates.proposing.outline import ANYTHING, Sort
from candidates.query import tree
from kg_embed.graph.steps import backward, forward, relation_of, step_along
from kg_embed.graph.words import fold

SYMBOL_OPS: dict[Any, Op] = {
    symbol: op
    for table in (actions.COMPARISONS, actions.AGGREGATES, actions.ARITHMETIC, actions.TEXT_MATCHES, actions.PERIODS)
    for op, symbol in table.items()
}
_SAME_SIDE = {">": ">=", ">=": ">", "<": "<=", "<=": "<"}


class Inexpressible(Exception):
    """The query has a part that no action says, or that the context does not hold."""


class Written(NamedTuple):
    program: Program
    sort: Sort
    members: Sort | None = None


class Pointers:
    """Each method raises `Inexpressible` where the context does not hold what is wanted."""

    def __init__(self, context: Context) -> None:
        self.context, self.outline, self.typed = context, context.outline, context.outline.typed

    def named(self, thing: tree.Entity | tree.Constant, expected: Sort) -> Written:
        context, graph = self.context, self.typed.graph
        node = graph.find(thing.id) if isinstance(thing, tree.Entity) else None
        text = str(thing.value) if isinstance(thing, tree.Constant) else lacking_name(thing) or graph.text(node or 0)
        exact = [at for at, link in enumerate(context.links) if node in link.nodes]
        alike = [at for at, link in enumerate(context.links) if fold(graph.text(link.nodes[0])) == fold(text)]
        sorts = {at: self.outline.link_sort(context.links[at]) for at in exact or alike}
        if fitting := [at for at in sorts if sorts[at].bits & expected.bits] or [
            at for at in sorts if exact or self.outline.may_meet(sorts[at], expected)
        ]:
            return Written((pointer(context.link_items[fitting[0]]),), sorts[fitting[0]])
        if node is not None and (numbered := self.by_number(node)):
            return numbered
        if node is not None or (isinstance(thing, tree.Constant) and self.typed.named(text)):
            raise Inexpressible("a name that was not linked")
        return Written((self.word_pointer(text),), ANYTHING)

    def by_number(self, node: int) -> Written | None:
        """ "Order 603" links to no row that is called "booking 603". It is the row whose own number is 603."""
        graph, kinds = self.typed.graph, self.outline.schema.kinds_of(node)
        for relation in self.context.relations if kinds else ():
            if self.typed.values.type_of(relation) and self.outline.schema.is_single_valued(backward(relation)):
                for number in map(graph.text, graph.follow(node, forward(relation)).tolist()):
                    if number.isdecimal() and graph.text(node).endswith(f" {number}"):
                        equal = self.bound("=", tree.Constant(float(number)), "number")
                        program = (self.kind_pointer(kinds[0]), Op.WHERE, self.step_pointer(forward(relation)), *equal)
                        return Written(program, self.outline.kind_sort(kinds[0]))
        return None

    def bearers(self, program: Program, step: int) -> Program | None:
        """For one code or a choice of codes, the things that bear them, if the same words link to those things."""
        context, swapped = self.context, []
        for action in program:
            if action in (Op.OR, Op.END):
                swapped.append(action)
                continue
            if action < OPS or (item := pointed(action)[0]) not in context.link_items:
                return None
            code = context.links[item - context.link_items.start]
            sources, targets = self.typed.pairs(step)
            owners = tuple(targets[slice(*sources.searchsorted([code.nodes[0], code.nodes[0] + 1]))].tolist())
            same = (link.span == code.span and link.nodes == owners and link.is_whole for link in context.links)
            if (found := next(compress(context.link_items, same), None)) is None or not code.is_category:
                return None
            swapped.append(pointer(found))
        return tuple(swapped)

    def word_pointer(self, text: str) -> int:
        """The first word of a text that the question spells out."""
        keys, wanted = self.context.words.keys[: len(self.context.word_items)], fold(text)
        for at in range(len(keys)):
            if wanted and keys[at : at + len(wanted)] == wanted:
                return pointer(1 + at)
        raise Inexpressible("a text that the question does not mention")

    def text_pointer(self, text: str) -> int:
        action = self.word_pointer(text)
        if fold(self.context.words.name_around(pointed(action)[0] - 1)) == fold(text):
            return action
        for item in self.context.link_items:
            if fold(self.context.words.wording(self.context.spans[item])) == fold(text):
                return pointer(item)
        raise Inexpressible("a text of several plain words")

    def as_value(self, thing: Any, path: Any) -> Any:
        """A text such as "no" or "1500m", as the value that it is at the end of a path."""
        if not (isinstance(thing, tree.Constant) and isinstance(thing.value, str) and isinstance(path, tree.Follow)):
            return thing
        relation, values = relation_of(self.step(path)), self.typed.values
        if path.inverse or not values.type_of(relation):
            return thing
        for value in (values.plain(relation, node) for node in self.typed.named(thing.value)):
            if not isinstance(value, str) or values.type_of(relation) == "date":
                return tree.Date(value[:10]) if isinstance(value, str) else tree.Constant(value)
        raise Inexpressible("a text where a value belongs")

    def bound(self, operator: str, wanted: Bound, value: str) -> Program:
        """A comparison with one of the question's quantities that draws the same line: `< 2000` may be `<= 1990s`."""
        if isinstance(wanted, tree.Constant) and value == "boolean":
            return (Op.EQUAL, Op.TRUE if bool(wanted.value) == (operator == "=") else Op.FALSE)
        options = [
            (pointer(item), q.low, q.high)
            for item, q in zip(self.context.quantity_items, self.context.quantities, strict=True)
        ]
        options += [(op, tree.Constant(n), tree.Constant(n)) for op, n in ((Op.ZERO, 0.0), (Op.ONE, 1.0))]
        line = _line(operator, wanted, wanted, value)
        for said in (options[:-2], options[-2:]):
            for sign in (operator, _SAME_SIDE.get(operator, operator)):
                for action, low, high in said:
                    if line is not None and _line(sign, low, high, value) == line:
                        return (SYMBOL_OPS[sign], action)
        raise Inexpressible("a quantity that the question does not mention")

    def place(self, program: Iterable[int]) -> float:
        """Where the question first mentions a name or a quantity that the program uses."""
        items = (pointed(action)[0] for action in program if action >= OPS)
        return min(
            (self.context.spans[item].first for item in items if item < self.context.kind_items.start), default=1e9
        )

    def step(self, walk: Via | tree.Follow) -> int:
        if (relation := self.typed.relation_number(walk.relation)) is None:
            raise Inexpressible("a relation that the graph lacks")
        return step_along(relation, walk.inverse)

    def step_pointer(self, step: int) -> int:
        if relation_of(step) not in self.context.relations:
            raise Inexpressible("a relation that is not in view")
        item = self.context.relation_items[self.context.relations.index(relation_of(step))]
        return pointer(item, step != forward(relation_of(step)))

    def kind(self, id: str) -> int:
        if (kind := self.typed.kind_number(id)) is None:
            raise Inexpressible("a kind that the graph lacks")
        return kind

    def kind_pointer(self, kind: int) -> int:
        if kind not in self.context.kinds:
            raise Inexpressible("a kind that is not in view")
        return pointer(self.context.kind_items[self.context.kinds.index(kind)])


def _line(operator: str, low: Bound, high: Bound, value: str) -> Any:
    """Where a comparison divides the values: the first that lies above the line, or for equality the whole stretch."""
    try:
        start, end = _stretch(low, value)[0], _stretch(high, value)[1]
    except (ValueError, OverflowError):
        return None
    return (start, end) if operator in ("=", "!=") else start if operator in (">=", "<") else end


def _stretch(bound: Bound, value: str) -> tuple[Any, Any]:
    """A bound's first value, and the first one after it."""
    if isinstance(bound, tree.Constant) and value == "number":
        number = float(bound.value)
        return number, number + (1 if number.is_integer() and abs(number) < 10 else 1e-6)
    if isinstance(bound, tree.Constant) and not float(bound.value).is_integer():
        raise ValueError("it is no year")
    parts = (
        [int(part) for part in bound.iso[:10].split("-")] if isinstance(bound, tree.Date) else [int(float(bound.value))]
    )
    if value == "number":
        return _stretch(tree.Constant(parts[0] if len(parts) == 1 else "a date"), value)
    start = date(*(parts + [1, 1])[:3])
    return start, start + relativedelta(**{("years", "months", "days")[len(parts) - 1]: 1})  # type: ignore[arg-type]
