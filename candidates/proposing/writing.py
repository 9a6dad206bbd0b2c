"""The one program that says a known query. Training learns from it."""

from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from typing import Any

from candidates.proposing.actions import OPS, Op, Program, pointed
from candidates.proposing.conjuncts import Conjunct, Conjuncts, Either, Not, Via, conjuncts, depends_on_member
from candidates.proposing.context import Context
from candidates.proposing.meanings import About, Meaning, Related
from candidates.proposing.outline import ANYTHING, Sort
from candidates.proposing.pointers import SYMBOL_OPS, Inexpressible, Pointers, Written
from candidates.query import tree
from kg_embed.graph.steps import opposite, relation_of
from kg_embed.graph.words import fold

_SOURCES = (Via, Either, tree.Entity, tree.Constant, tree.Each, tree.Members, tree.Top, tree.Group)


def write_program(meaning: Meaning | None, context: Context) -> Program:
    return _Writer(context).whole(meaning)


class _Writer:
    """`member` is what `Each` stands for in the part being written, and `expected` what that part should hold."""

    def __init__(self, context: Context) -> None:
        self.context, self.outline, self.typed = context, context.outline, context.outline.typed
        self.pointers = Pointers(context)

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
                        return (
                            *self.pointers.named(thing, ANYTHING).program,
                            self.pointers.kind_pointer(self.pointers.kind(kind)),
                            Op.EXISTS,
                        )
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
        while isinstance(shared, tree.Follow) and self.outline.target(self.pointers.step(shared)).value:
            shared = shared.of
        if shared is None:
            raise Inexpressible("figures about different sets")
        rows = self.operand(shared, None)
        written = [self.operand(_replaced(column, shared, tree.Each()), rows).program for column in columns]
        return (*rows.program, Op.SUMMARY, *_between(written, Op.NEXT), Op.END)

    def operand(self, node: Any, member: Written | None, expected: Sort = ANYTHING) -> Written:
        number = Sort(0, "number")
        match node:
            case tree.Count(of):
                return Written((*self.operand(of, member).program, Op.COUNT), number)
            case tree.Age(of):
                return Written((*self.operand(of, member).program, Op.AGE), number)
            case tree.Aggregate(function, of):
                values = self.operand(of, member)
                return Written((*values.program, SYMBOL_OPS[function]), values.sort)
            case tree.Arithmetic(left, operator, right) if not isinstance(right, tree.Arithmetic):
                first, second = (self.operand(side, member).program for side in (left, right))
                return Written((*first, SYMBOL_OPS[operator], *second), number)
            case tree.Constant(float() | int()):
                return Written(self.pointers.bound("=", node, "number")[1:], number)
        if not isinstance(node, tree.Set | tree.Constant):
            raise Inexpressible(f"a {type(node).__name__} in this place")
        written = self.all_of(conjuncts(node, self.typed), member, expected)
        follows_at_once = written.program[:1] == (Op.IT,) and len(written.program) > 1 and written.program[1] >= OPS
        is_step = follows_at_once and pointed(written.program[1])[0] in self.context.relation_items
        return written._replace(program=written.program[is_step:])

    def all_of(self, parts: Conjuncts, member: Written | None, expected: Sort) -> Written:
        """It starts from the member or from whatever is named first, and adds the rest in the question's order."""
        kinds = [kind for part in parts if isinstance(part, tree.All) for kind in [self.pointers.kind(part.kind)]]
        expected = self.outline.kind_sort(kinds[0]) if kinds else expected
        parts = tuple(self.with_start(part) for part in self.with_full_name(parts) if not isinstance(part, tree.All))
        sources = [part for part in parts if isinstance(part, _SOURCES) and not _is_unconstrained(part)]
        written = {part: self.source(part, member, expected) for part in sources}
        sources.sort(key=lambda part: (_precedence(part), self.pointers.place(written[part].program)))
        if sources:
            start = written[sources[0]]
        else:
            first = kinds[0] if kinds else self.only_kind(expected)
            start = Written((self.pointers.kind_pointer(first),), self.outline.kind_sort(first))
        program, sort = start.program, start.sort
        for kind in kinds:
            if not self.outline.implies(sort, kind):
                program, sort = (
                    (*program, self.pointers.kind_pointer(kind)),
                    Sort(sort.bits & self.outline.kind_sort(kind).bits),
                )
        current = start._replace(sort=sort)
        stages = [(Op.AND, *written[part].program, Op.END) for part in sources[1:]]
        stages += [self.stage(part, current) for part in parts if part not in sources]
        return current._replace(program=program + sum(sorted(stages, key=self.pointers.place), ()))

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
            sort = self.outline.source(self.pointers.step(part))
            kinds = self.outline.kinds_in(sort)
            if len(kinds) == 1 and (not part.inverse or sort.bits & self.outline.declared):
                return replace(part, start=(tree.All(self.outline.schema.kinds[kinds[0]].id),))
        match part:
            case Via((tree.Compare(tree.Follow(tree.Each()) as path) as condition,), relation, inverse, False):
                if len(self.general_kinds(self.outline.source(self.pointers.step(part)))) != 1:
                    return replace(condition, left=replace(path, of=tree.Follow(tree.Each(), relation, not inverse)))
        return part

    def source(self, part: Any, member: Written | None, expected: Sort) -> Written:
        match part:
            case tree.Each() if member:
                return Written((Op.IT,), member.sort)
            case tree.Members() if member and member.members:
                return Written((Op.MEMBERS,), member.members)
            case tree.Entity() | tree.Constant():
                return self.pointers.named(part, expected)
            case Via():
                return self.via(part, member)
            case Either(options):
                each = sorted(
                    (self.all_of(o, member, expected) for o in options), key=lambda w: self.pointers.place(w.program)
                )
                rest = (action for other in each[1:] for action in (Op.OR, *other.program, Op.END))
                bits = 0
                for option in each:
                    bits |= option.sort.bits
                return Written((*each[0].program, *rest), Sort(bits, each[0].sort.value))
            case tree.Top(of, by, n, lowest):
                rows = self.all_of(conjuncts(of, self.typed), member, expected)
                count = (Op.END,) if n == 1 else self.pointers.bound("=", tree.Constant(float(n)), "number")[1:]
                measure = (Op.LOWEST if lowest else Op.HIGHEST, *self.operand(by, rows).program, *count)
                return rows._replace(program=rows.program + measure)
            case tree.Group(of, by, period):
                rows = self.all_of(conjuncts(of, self.typed), member, ANYTHING)
                keys = self.operand(self.unnamed(by) if self.unnamed(by) != tree.Each() else by, rows)
                return Written((*rows.program, Op.GROUP, *keys.program, SYMBOL_OPS[period]), keys.sort, rows.sort)
        raise Inexpressible(f"a {type(part).__name__} in this place")

    def via(self, part: Via, member: Written | None) -> Written:
        step = self.pointers.step(part)
        names = part.inverse and self.outline.schema.role(relation_of(step)) == "name"
        if names and all(isinstance(start, tree.Entity | tree.Constant | Either | Not) for start in part.start):
            with suppress(Inexpressible):  # A name links to the thing that bears it.
                return self.all_of(part.start, member, self.outline.target(step))
        start = self.all_of(part.start, member, self.outline.source(step))
        if part.inverse and not part.transitive and (bearers := self.pointers.bearers(start.program, step)):
            return Written(bearers, self.outline.target(step))
        program = (*start.program, self.pointers.step_pointer(step), *[Op.REPEAT] * part.transitive)
        return Written(program, self.outline.target(step))

    def stage(self, part: Any, member: Written) -> Program:
        match part:
            case Via():
                return (Op.HAS, self.pointers.step_pointer(opposite(self.pointers.step(part))), Op.END)
            case Not(negated):
                rest = [self.with_start(c) for c in negated if not isinstance(c, tree.All)]
                if len(rest) == 1 and _is_unconstrained(rest[0]):
                    return (Op.LACKS, *self.stage(rest[0], member)[1:])
                return (Op.EXCEPT, *self.all_of(negated, None, member.sort).program, Op.END)
            case tree.Exists(path):
                return (Op.HAS, *self.operand(path, member).program, Op.END)
            case tree.Contains(path, text, place):
                searched = self.operand(self.unnamed(path), member).program
                return (Op.WHERE, *searched, SYMBOL_OPS[place], self.pointers.text_pointer(text))
            case tree.Compare(left, operator, right):
                subject, right = self.operand(left, member), self.pointers.as_value(right, left)
                if isinstance(right, tree.Date | tree.Constant) and subject.sort.value:
                    return (Op.WHERE, *subject.program, *self.pointers.bound(operator, right, subject.sort.value))
                other = self.operand(right, member, subject.sort).program
                return (Op.WHERE, *subject.program, SYMBOL_OPS[operator], *other, Op.END)
        raise Inexpressible(f"the condition {type(part).__name__}")

    def unnamed(self, node: Any) -> Any:
        is_forward = isinstance(node, tree.Follow) and not node.inverse
        return (
            node.of
            if is_forward and self.outline.schema.role(relation_of(self.pointers.step(node))) == "name"
            else node
        )

    def general_kinds(self, sort: Sort) -> list[int]:
        kinds = self.outline.kinds_in(sort)
        return [kind for kind in kinds if self.outline.ancestors(kind).isdisjoint(kinds)]

    def only_kind(self, sort: Sort) -> int:
        if len(general := self.general_kinds(sort)) != 1:
            raise Inexpressible("a set with no one kind to start from")
        return general[0]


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
