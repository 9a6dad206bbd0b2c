"""The one program that says a known query. Training learns from it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import compress, permutations
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from candidates.linking.quantities import Bound
from candidates.proposing import actions
from candidates.proposing.actions import OPS, Op, Program, pointed, pointer
from candidates.proposing.conjuncts import Conjunct, Conjuncts, Either, Not, Via, conjuncts, depends_on_member
from candidates.proposing.context import Context
from candidates.proposing.meanings import About, Meaning, Related, lacking_name
from candidates.proposing.outline import ANYTHING, Sort
from candidates.query import tree
from kg_embed.graph.steps import backward, forward, opposite, relation_of, step_along
from kg_embed.graph.words import fold

_OPS: dict[Any, Op] = {
    symbol: op
    for table in (actions.COMPARISONS, actions.AGGREGATES, actions.ARITHMETIC, actions.TEXT_MATCHES, actions.PERIODS)
    for op, symbol in table.items()
}
_SAME_SIDE = {">": ">=", ">=": ">", "<": "<=", "<=": "<"}
_SOURCES = (Via, Either, tree.Entity, tree.Constant, tree.Each, tree.Members, tree.Top, tree.Group)


class Inexpressible(Exception):
    """The query has a part that no action says, or that the context does not hold."""


class _Written(NamedTuple):
    program: Program
    sort: Sort
    members: Sort | None = None


def write_program(meaning: Meaning | None, context: Context) -> Program:
    return _Writer(context).whole(meaning)


class _Writer:
    """`member` is what `Each` stands for in the part being written, and `expected` what that part should hold."""

    def __init__(self, context: Context) -> None:
        self.context, self.outline, self.typed = context, context.outline, context.outline.typed

    def whole(self, meaning: Meaning | None) -> Program:
        match meaning:
            case None:
                return (Op.NONE,)
            case About(subject):
                return (Op.ABOUT, *self.operand(subject, None).program)
            case Related(first, second):
                return (Op.RELATED, *self.operand(first, None).program, *self.operand(second, None).program)
            case tree.Exists(of):
                match conjuncts(of, self.typed):
                    case (tree.Entity() as thing, tree.All(kind)) | (tree.All(kind), tree.Entity() as thing):
                        return (*self.named(thing, ANYTHING).program, self.kind_pointer(self.kind(kind)), Op.EXISTS)
                return (*self.operand(of, None).program, Op.EXISTS)
            case tree.Compare() | tree.Contains():
                return self.whole(tree.Exists(_as_filter(meaning)))
            case tree.Row(columns):
                return self.summary(columns)
            case tree.Table():
                return self.table(meaning)
        return (*self.operand(self.unnamed(meaning), None).program, Op.END)

    def table(self, table: tree.Table) -> Program:
        of, columns, order = table.of, tuple(map(self.unnamed, table.columns)), table.order
        if table.limit and not order:
            raise Inexpressible("a limit with no order")
        if table.limit:
            of, order = tree.Top(of, order[0].by, table.limit, not order[0].descending), ()
        if isinstance(of, tree.Top) and [key.by for key in order] == [of.by]:
            order = ()
        if len(columns) == 1 and not order and (path := _applied(columns[0], of)):
            return self.whole(path)
        rows = self.operand(of, None)
        written = [self.operand(column, rows).program for column in columns]
        program = (*rows.program, Op.SHOW, *_between(written, Op.NEXT))
        for key in order:
            program += (
                Op.DESCENDING if key.descending else Op.ASCENDING,
                *self.operand(self.unnamed(key.by), rows).program,
            )
        return (*program, Op.END)

    def summary(self, columns: tuple[tree.Value, ...]) -> Program:
        """The columns must be figures about one set."""
        if len(columns) == 1:
            return self.whole(columns[0])
        chains = [_chain(column) for column in columns]
        shared = next((node for node in chains[0][1:] if all(node in chain[1:] for chain in chains)), None)
        while isinstance(shared, tree.Follow) and self.outline.target(self.step(shared)).value:
            shared = shared.of
        if shared is None:
            raise Inexpressible("figures about different sets")
        rows = self.operand(shared, None)
        written = [self.operand(_replaced(column, shared, tree.Each()), rows).program for column in columns]
        return (*rows.program, Op.SUMMARY, *_between(written, Op.NEXT), Op.END)

    def operand(self, node: Any, member: _Written | None, expected: Sort = ANYTHING) -> _Written:
        number = Sort(0, "number")
        match node:
            case tree.Count(of):
                return _Written((*self.operand(of, member).program, Op.COUNT), number)
            case tree.Age(of):
                return _Written((*self.operand(of, member).program, Op.AGE), number)
            case tree.Aggregate(function, of):
                values = self.operand(of, member)
                return _Written((*values.program, _OPS[function]), values.sort)
            case tree.Arithmetic(left, operator, right) if not isinstance(right, tree.Arithmetic):
                first, second = (self.operand(side, member).program for side in (left, right))
                return _Written((*first, _OPS[operator], *second), number)
            case tree.Constant(float() | int()):
                return _Written(self.bound("=", node, "number")[1:], number)
        if not isinstance(node, tree.Set | tree.Constant):
            raise Inexpressible(f"a {type(node).__name__} in this place")
        written = self.all_of(conjuncts(node, self.typed), member, expected)
        follows_at_once = written.program[:1] == (Op.IT,) and len(written.program) > 1 and written.program[1] >= OPS
        is_step = follows_at_once and pointed(written.program[1])[0] in self.context.relation_items
        return written._replace(program=written.program[is_step:])

    def all_of(self, parts: Conjuncts, member: _Written | None, expected: Sort) -> _Written:
        """It starts from the member or from whatever is named first, and adds the rest in the question's order."""
        kinds = [kind for part in parts if isinstance(part, tree.All) for kind in [self.kind(part.kind)]]
        expected = self.outline.kind_sort(kinds[0]) if kinds else expected
        parts = tuple(self.with_start(part) for part in self.with_full_name(parts) if not isinstance(part, tree.All))
        sources = [part for part in parts if isinstance(part, _SOURCES) and not _is_unconstrained(part)]
        written = {part: self.source(part, member, expected) for part in sources}
        sources.sort(key=lambda part: (_precedence(part), self.place(written[part].program)))
        if sources:
            start = written[sources[0]]
        else:
            first = kinds[0] if kinds else self.only_kind(expected)
            start = _Written((self.kind_pointer(first),), self.outline.kind_sort(first))
        program, sort = start.program, start.sort
        for kind in kinds:
            if not self.outline.implies(sort, kind):
                program, sort = (*program, self.kind_pointer(kind)), Sort(sort.bits & self.outline.kind_sort(kind).bits)
        current = start._replace(sort=sort)
        stages = [(Op.AND, *written[part].program, Op.END) for part in sources[1:]]
        stages += [self.stage(part, current) for part in parts if part not in sources]
        return current._replace(program=program + sum(sorted(stages, key=self.place), ()))

    def with_full_name(self, parts: Conjuncts) -> Conjuncts:
        """A first name and a last name that the question says together are the one name that they make."""
        texts = {}
        for part in parts:
            match part:
                case Via((tree.Constant(str(text)),), inverse=True):
                    texts[part] = text
        linked = (fold(self.typed.graph.text(link.nodes[0])) for link in self.context.links if len(link.span) > 1)
        names = list(linked) if len(texts) > 1 else []
        for pair in permutations(texts, 2):
            if fold(name := " ".join(map(texts.__getitem__, pair))) in names:
                return (tree.Constant(name), *(part for part in parts if part not in pair))
        return parts

    def with_start(self, part: Conjunct) -> Conjunct:
        """ "Has an order" starts from the orders. "Has a price" has no kind to start from, and stays a condition."""
        if isinstance(part, Via) and not part.start:
            sort = self.outline.source(self.step(part))
            kinds = self.outline.kinds_in(sort)
            if len(kinds) == 1 and (not part.inverse or sort.bits & self.outline.declared):
                return replace(part, start=(tree.All(self.outline.schema.kinds[kinds[0]].id),))
        match part:
            case Via((tree.Compare(tree.Follow(tree.Each()) as path) as condition,), relation, inverse, False):
                if len(self.general_kinds(self.outline.source(self.step(part)))) != 1:
                    return replace(condition, left=replace(path, of=tree.Follow(tree.Each(), relation, not inverse)))
        return part

    def source(self, part: Any, member: _Written | None, expected: Sort) -> _Written:
        match part:
            case tree.Each() if member:
                return _Written((Op.IT,), member.sort)
            case tree.Members() if member and member.members:
                return _Written((Op.MEMBERS,), member.members)
            case tree.Entity() | tree.Constant():
                return self.named(part, expected)
            case Via():
                return self.via(part, member)
            case Either(options):
                each = sorted((self.all_of(o, member, expected) for o in options), key=lambda w: self.place(w.program))
                rest = (action for other in each[1:] for action in (Op.OR, *other.program, Op.END))
                bits = 0
                for option in each:
                    bits |= option.sort.bits
                return _Written((*each[0].program, *rest), Sort(bits, each[0].sort.value))
            case tree.Top(of, by, n, lowest):
                rows = self.all_of(conjuncts(of, self.typed), member, expected)
                count = (Op.END,) if n == 1 else self.bound("=", tree.Constant(float(n)), "number")[1:]
                measure = (Op.LOWEST if lowest else Op.HIGHEST, *self.operand(by, rows).program, *count)
                return rows._replace(program=rows.program + measure)
            case tree.Group(of, by, period):
                rows = self.all_of(conjuncts(of, self.typed), member, ANYTHING)
                keys = self.operand(self.unnamed(by) if self.unnamed(by) != tree.Each() else by, rows)
                return _Written((*rows.program, Op.GROUP, *keys.program, _OPS[period]), keys.sort, rows.sort)
        raise Inexpressible(f"a {type(part).__name__} in this place")

    def via(self, part: Via, member: _Written | None) -> _Written:
        step = self.step(part)
        names = part.inverse and self.outline.schema.role(relation_of(step)) == "name"
        if names and all(isinstance(start, tree.Entity | tree.Constant | Either | Not) for start in part.start):
            with suppress(Inexpressible):  # A name links to the thing that bears it.
                return self.all_of(part.start, member, self.outline.target(step))
        start = self.all_of(part.start, member, self.outline.source(step))
        if part.inverse and not part.transitive and (bearers := self.bearers(start.program, step)):
            return _Written(bearers, self.outline.target(step))
        program = (*start.program, self.step_pointer(step), *[Op.REPEAT] * part.transitive)
        return _Written(program, self.outline.target(step))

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

    def stage(self, part: Any, member: _Written) -> Program:
        match part:
            case Via():
                return (Op.HAS, self.step_pointer(opposite(self.step(part))), Op.END)
            case Not(negated):
                rest = [self.with_start(c) for c in negated if not isinstance(c, tree.All)]
                if len(rest) == 1 and _is_unconstrained(rest[0]):
                    return (Op.LACKS, *self.stage(rest[0], member)[1:])
                return (Op.EXCEPT, *self.all_of(negated, None, member.sort).program, Op.END)
            case tree.Exists(path):
                return (Op.HAS, *self.operand(path, member).program, Op.END)
            case tree.Contains(path, text, place):
                searched = self.operand(self.unnamed(path), member).program
                return (Op.WHERE, *searched, _OPS[place], self.text_pointer(text))
            case tree.Compare(left, operator, right):
                subject, right = self.operand(left, member), self.as_value(right, left)
                if isinstance(right, tree.Date | tree.Constant) and subject.sort.value:
                    return (Op.WHERE, *subject.program, *self.bound(operator, right, subject.sort.value))
                other = self.operand(right, member, subject.sort).program
                return (Op.WHERE, *subject.program, _OPS[operator], *other, Op.END)
        raise Inexpressible(f"the condition {type(part).__name__}")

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
                        return (_OPS[sign], action)
        raise Inexpressible("a quantity that the question does not mention")

    def named(self, thing: tree.Entity | tree.Constant, expected: Sort) -> _Written:
        context, graph = self.context, self.typed.graph
        node = graph.find(thing.id) if isinstance(thing, tree.Entity) else None
        text = str(thing.value) if isinstance(thing, tree.Constant) else lacking_name(thing) or graph.text(node or 0)
        exact = [at for at, link in enumerate(context.links) if node in link.nodes]
        alike = [at for at, link in enumerate(context.links) if fold(graph.text(link.nodes[0])) == fold(text)]
        sorts = {at: self.outline.link_sort(context.links[at]) for at in exact or alike}
        if fitting := [at for at in sorts if sorts[at].bits & expected.bits] or [
            at for at in sorts if exact or self.outline.may_meet(sorts[at], expected)
        ]:
            return _Written((pointer(context.link_items[fitting[0]]),), sorts[fitting[0]])
        if node is not None and (numbered := self.by_number(node)):
            return numbered
        if node is not None or (isinstance(thing, tree.Constant) and self.typed.named(text)):
            raise Inexpressible("a name that was not linked")
        return _Written((self.word_pointer(text),), ANYTHING)

    def by_number(self, node: int) -> _Written | None:
        """ "Order 603" links to no row that is called "booking 603". It is the row whose own number is 603."""
        graph, kinds = self.typed.graph, self.outline.schema.kinds_of(node)
        for relation in self.context.relations if kinds else ():
            if self.typed.values.type_of(relation) and self.outline.schema.is_single_valued(backward(relation)):
                for number in map(graph.text, graph.follow(node, forward(relation)).tolist()):
                    if number.isdecimal() and graph.text(node).endswith(f" {number}"):
                        equal = self.bound("=", tree.Constant(float(number)), "number")
                        program = (self.kind_pointer(kinds[0]), Op.WHERE, self.step_pointer(forward(relation)), *equal)
                        return _Written(program, self.outline.kind_sort(kinds[0]))
        return None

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

    def place(self, program: Iterable[int]) -> float:
        """Where the question first mentions a name or a quantity that the program uses."""
        items = (pointed(action)[0] for action in program if action >= OPS)
        return min(
            (self.context.spans[item].first for item in items if item < self.context.kind_items.start), default=1e9
        )

    def unnamed(self, node: Any) -> Any:
        is_forward = isinstance(node, tree.Follow) and not node.inverse
        return node.of if is_forward and self.outline.schema.role(relation_of(self.step(node))) == "name" else node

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

    def general_kinds(self, sort: Sort) -> list[int]:
        kinds = self.outline.kinds_in(sort)
        return [kind for kind in kinds if self.outline.ancestors(kind).isdisjoint(kinds)]

    def only_kind(self, sort: Sort) -> int:
        if len(general := self.general_kinds(sort)) != 1:
            raise Inexpressible("a set with no one kind to start from")
        return general[0]

    def kind_pointer(self, kind: int) -> int:
        if kind not in self.context.kinds:
            raise Inexpressible("a kind that is not in view")
        return pointer(self.context.kind_items[self.context.kinds.index(kind)])


def _is_unconstrained(part: Conjunct) -> bool:
    return isinstance(part, Via) and not part.start


def _precedence(part: Conjunct) -> int:
    """Which source a set starts from: the member in hand, then groups and tops, then a thing that is itself named."""
    if depends_on_member(part) and not _is_closed(part):
        return 0
    return 1 if isinstance(part, tree.Group | tree.Top) else 2 if isinstance(part, tree.Entity | tree.Constant) else 3


def _is_closed(part: Any) -> bool:
    """Whether a conjunct's only uses of `Each` are in conditions of its own."""
    match part:
        case Via(start):
            return all(map(_is_closed, start))
        case Either(options):
            return all(_is_closed(conjunct) for option in options for conjunct in option)
        case Not() | tree.Exists() | tree.Compare() | tree.Contains():
            return True
    return not depends_on_member(part)


def _between(programs: list[Program], separator: Op) -> Program:
    return tuple(action for program in programs for action in (separator, *program))[1:]


def _chain(node: Any) -> list[Any]:
    """A node, the one that it is applied to, and so on."""
    inner = node.left if isinstance(node, tree.Arithmetic) else getattr(node, "of", None)
    return [node, *(_chain(inner) if isinstance(node, tree.Follow | tree.Value) and inner else [])]


def _replaced(node: Any, old: Any, new: Any) -> Any:
    if node == old:
        return new
    if isinstance(node, tree.Arithmetic):
        return replace(node, left=_replaced(node.left, old, new), right=_replaced(node.right, old, new))
    if isinstance(node, tree.And):
        return tree.And((_replaced(node.parts[0], old, new), *node.parts[1:]))
    return replace(node, of=_replaced(node.of, old, new)) if hasattr(node, "of") else node


def _applied(column: Any, of: tree.Set) -> Any:
    """A column that is a plain path, as the set that it leads to from `of`."""
    if isinstance(column, tree.Follow) and (inner := _applied(column.of, of)):
        return replace(column, of=inner)
    return of if column == tree.Each() else None


def _as_filter(condition: tree.Compare | tree.Contains) -> tree.Set:
    """A yes or no about some things, as the set of those for which it is yes."""
    side = "left" if isinstance(condition, tree.Compare) else "of"
    subject = getattr(condition, side)
    start = _chain(subject)[-1]
    is_figure = any(isinstance(node, tree.Count | tree.Aggregate) for node in _chain(subject))
    while is_figure and isinstance(start, tree.And | tree.Keep):
        start = _chain(start.parts[0] if isinstance(start, tree.And) else start.of)[-1]
    if not isinstance(start, tree.Entity if is_figure else tree.Set):
        raise Inexpressible("a yes or no that is about no one thing")
    return tree.Keep(start, replace(condition, **{side: _replaced(subject, start, tree.Each())}))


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
