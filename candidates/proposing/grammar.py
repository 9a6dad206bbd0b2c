"""Which actions may come next in a program, and the query that they build.

Types forbid an action, but the data never does: a step that leads nowhere stays allowed, since the true answer may be
that there is none.
"""

from dataclasses import replace
from enum import IntEnum
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from candidates.linking.quantities import Quantity
from candidates.proposing import actions
from candidates.proposing.actions import OPS, Op, Program, pointed, pointer
from candidates.proposing.context import Context
from candidates.proposing.meanings import About, Meaning, Related, unknown_name
from candidates.proposing.outline import ANYTHING, Sort
from candidates.query import tree
from kg_embed.graph.steps import forward, is_backward, relation_of, step_along
from kg_embed.graph.words import STOP_WORDS

MAX_ACTIONS, _MAX_DEPTH = 48, 5
_NUMBER, _QUANTITIES = Sort(0, "number"), ("number", "year", "date")
_JOINS, _TOPS, _ORDERS = (Op.AND, Op.OR, Op.EXCEPT), (Op.HIGHEST, Op.LOWEST), (Op.ASCENDING, Op.DESCENDING)
_ONLY_OF_MEMBERS = (Op.WHERE, Op.HAS, Op.LACKS, *_TOPS, Op.GROUP, Op.SHOW, Op.SUMMARY, *_ORDERS)


class Fit(IntEnum):
    """How well an action suits the program so far."""

    FORBIDDEN = 0
    UNLIKELY = 1  # Only induced kinds speak against it.
    FITS = 2
    PRESENT = 3  # The thing just named has this step.


class Operand(NamedTuple):
    """A part of the query that is being written."""

    purpose: Op  # The action that opened it. `END` stands for the query as a whole.
    node: Any = None
    sort: Sort = ANYTHING
    members: Sort | None = None  # For groups, the sort of their members.
    link: int | None = None  # The link that `node` is, until something is done with it.
    left: tuple[Any, str, str | None] | None = (
        None  # A value, an arithmetic operator that waits for `node`, and its type.
    )
    held: tuple = ()  # What came before it for the same purpose: a comparison's left side, or earlier columns.


class State(NamedTuple):
    """The operands that are open, outermost first. When none is left, `meaning` is the result."""

    open: tuple[Operand, ...] = (Operand(Op.END),)
    meaning: Meaning | None = None


class Grammar:
    def __init__(self, context: Context) -> None:
        self.context, self.outline = context, context.outline
        self.size = pointer(len(context))
        self._steps_from = cache(self._fitting_steps)
        self._words = [pointer(1 + at) for at in range(len(context.word_items)) if self._may_be_name(at)]
        self._links = list(map(pointer, context.link_items))
        kinds = zip(context.kind_items, context.kinds, strict=True)
        self._kind_of = {pointer(item): kind for item, kind in kinds if self._may_be_meant(kind)}
        self._kinds = list(self._kind_of)
        self._quantities = list(map(pointer, context.quantity_items))
        counts = zip(self._quantities, context.quantities, strict=True)
        self._counts = [action for action, quantity in counts if 1 < (quantity.whole_number or 0) <= 1000]

    def read(self, program: Program) -> State | None:
        """The final state, or None unless the program is whole and every action is allowed."""
        state = State()
        for action in program:
            if not state.open or not self.options(state)[action]:
                return None
            state = self.advance(state, action)
        return None if state.open else state

    def options(self, state: State) -> np.ndarray:
        """(actions,) each one's `Fit`."""
        operand, fits = state.open[-1], np.zeros(self.size, np.uint8)
        if operand.node is None:
            member = state.open[-2] if operand.purpose in _ONLY_OF_MEMBERS else None
            if member or operand.purpose in actions.COMPARISONS:
                fits |= self._steps_from(state.open[-2].sort, None)
            fits[self._starts(operand, member)] = Fit.FITS
            return fits
        is_set = isinstance(operand.node, tree.Set)
        if is_set:
            fits |= self._steps_from(operand.sort, operand.link)
            fits[self._stages(operand, len(state.open))] = Fit.FITS
        if operand.left and not _may_combine(operand.left[2], operand.sort.value):
            return fits
        if operand.sort.value in _QUANTITIES and operand.purpose not in (*_JOINS, Op.HAS, Op.LACKS, Op.GROUP):
            fits[list(actions.ARITHMETIC) if _type_of(operand) == "number" else [Op.MINUS]] = Fit.FITS
        fits[self._endings(state, is_set and not operand.left)] = Fit.FITS
        return fits

    def advance(self, state: State, action: int) -> State:
        *outer, operand = state.open
        if action == Op.NONE:
            return State(())
        if action in (Op.ABOUT, Op.RELATED):
            return State((Operand(Op(action)),))
        if operand.node is None:
            return self._start(tuple(outer), operand, action)
        if action in (*_JOINS, Op.WHERE, Op.HAS, Op.LACKS, *_TOPS, Op.GROUP) or (
            action in (Op.SHOW, Op.SUMMARY) and not outer
        ):
            return State((*state.open, Operand(Op(action))))
        if changed := self._continue(operand, action):
            return State((*outer, changed))
        return self._close(tuple(outer), operand._replace(node=_with_left(operand)), action)

    def _may_be_name(self, at: int) -> bool:
        words = self.context.words
        return words.keys[at] not in STOP_WORDS or words.is_capitalised(at) or bool(words.quoted)

    def _may_be_meant(self, kind: int) -> bool:
        """A question about boats is not about sailing boats, unless it says something of sailing."""
        qualifiers = self.outline.qualifiers(kind)
        return not qualifiers or not qualifiers.isdisjoint(self.context.stems)

    def _fitting_steps(self, sort: Sort, link: int | None) -> np.ndarray:
        if link is not None:
            fits = self._steps_from(sort, None).copy()
            fits[[self._step_actions[step] for step in self.context.steps_in_sight[link]]] = Fit.PRESENT
            return fits
        outline, fitting, unlikely = self.outline, [], []
        loose, columns, is_anything = outline.is_loose(sort), self._columns_of(sort), sort == ANYTHING
        for step, action, source, is_loose in self._sources:
            if source.bits & sort.bits and not (is_anything and source.value):
                fitting.append(action)
            elif loose and is_loose:
                unlikely.append(action)
            elif columns and source.value == sort.value and is_backward(step):
                # Two tables may share a column, but no key.
                unlikely += [action] * (outline.relation_name(relation_of(step)).stems in columns)
        fits = np.zeros(self.size, np.uint8)
        fits[fitting], fits[unlikely] = Fit.FITS, Fit.UNLIKELY
        return fits

    @cached_property
    def _step_actions(self) -> dict[int, int]:
        in_view = zip(self.context.relation_items, self.context.relations, strict=True)
        return {step_along(r, inverse): pointer(item, inverse) for item, r in in_view for inverse in (False, True)}

    @cached_property
    def _sources(self) -> list[tuple[int, int, Sort, bool]]:
        """Each step in view, its action, the sort that it starts from, and whether that is loose."""
        sources = ((step, action, self.outline.source(step)) for step, action in self._step_actions.items())
        return [(step, action, sort, self.outline.is_loose(sort)) for step, action, sort in sources]

    def _columns_of(self, sort: Sort) -> set[frozenset[str]]:
        """The names of the relations whose values these are."""
        own = (r for r in self.context.relations if sort.value and sort.bits >> self.outline.kind_count + r & 1)
        return {self.outline.relation_name(relation).stems for relation in own}

    def _starts(self, operand: Operand, member: Operand | None) -> list[int]:
        names, purpose = self._links + self._words, operand.purpose
        if purpose in actions.TEXT_MATCHES:
            return self._links + list(map(pointer, self.context.word_items))
        if purpose in (Op.ABOUT, Op.RELATED):
            return names
        if member:
            own = [Op.IT, *[Op.MEMBERS] * bool(member.members)]
            return own + (self._quantities + self._kinds + self._links if operand.left else [])
        if operand.left:
            return self._quantities + self._kinds + names
        if purpose in actions.COMPARISONS:
            left = operand.held[1].value
            if left == "boolean":
                return [Op.TRUE, Op.FALSE, *self._links]
            return [*self._kinds, *names, *([*self._quantities, Op.ZERO, Op.ONE] if left else [])]
        return [*self._kinds, *names, *([Op.NONE, Op.ABOUT, Op.RELATED] if purpose == Op.END else [])]

    def _stages(self, operand: Operand, depth: int) -> list[int]:
        node, sort = operand.node, operand.sort
        stages: list[int] = [Op.COUNT] * (operand.purpose not in (*_JOINS, Op.HAS, Op.LACKS, Op.GROUP))
        if isinstance(node, tree.Follow):
            if stages and sort.value in _QUANTITIES:
                stages += [Op.MIN, Op.MAX, Op.SUM if sort.value == "number" else Op.AGE]
                stages += [Op.MEAN] * (sort.value != "date")
            relation = self.outline.typed.relation_number(node.relation)
            stages += [Op.REPEAT] * (not node.transitive and not sort.value and self._may_repeat(relation))
        if depth < _MAX_DEPTH:
            stages += [Op.AND, Op.WHERE, Op.HAS, *_TOPS]
            stages += [] if operand.members else [Op.OR, Op.EXCEPT, Op.LACKS, Op.GROUP]
        if not (operand.members or sort.value or sort == ANYTHING):
            kinds = self._kind_of.items()
            may_ask = operand.link is not None and depth == 1  # "Is Biscuit a dog?" may name any kind.
            stages += [a for a, k in kinds if may_ask or (sort.bits >> k & 1 and not self.outline.implies(sort, k))]
        return stages

    def _may_repeat(self, relation: Any) -> bool:
        return self.outline.joins_itself(relation) or self.outline.is_loose(self.outline.source(forward(relation)))

    def _endings(self, state: State, is_set: bool) -> list[int]:
        operand = state.open[-1]
        purpose, value = operand.purpose, operand.sort.value
        if purpose == Op.END:
            whole = [] if isinstance(operand.node, tree.Entity) or operand.link is not None else [Op.END, Op.EXISTS]
            return [*whole, Op.SHOW, *[Op.SUMMARY] * (not operand.members)] if is_set else [Op.END]
        if purpose in _JOINS:
            owner = state.open[-2].sort
            lists_both = purpose == Op.OR and len(state.open) == 2 and not (owner.value or value)
            return [Op.END] * (lists_both or self.outline.may_meet(owner, operand.sort))
        if purpose == Op.WHERE:
            comparisons = list(actions.COMPARISONS) if value in _QUANTITIES else [Op.EQUAL, Op.UNEQUAL]
            return [*comparisons, *(actions.TEXT_MATCHES if is_set else ())]
        if purpose in actions.COMPARISONS:
            left = operand.held[1]
            return [Op.END] * ({left.value, value} <= set(_QUANTITIES) or self.outline.may_meet(left, operand.sort))
        if purpose in _TOPS:
            return [Op.END, *self._counts] * (value in _QUANTITIES)
        if purpose == Op.GROUP:
            return (list(actions.PERIODS) if value == "date" else [Op.END]) * (operand.node != tree.Each())
        if purpose == Op.SUMMARY:
            return [Op.NEXT, Op.END] * (not is_set)
        if purpose in (Op.HAS, Op.LACKS):
            return [Op.END] * (operand.node != tree.Each())
        return [Op.END, *_ORDERS, *[Op.NEXT] * (purpose == Op.SHOW)]

    def _start(self, outer: tuple[Operand, ...], operand: Operand, action: int) -> State:
        context, purpose = self.context, operand.purpose
        item = pointed(action)[0] if action >= OPS else -1
        if purpose in actions.TEXT_MATCHES:
            span = context.spans[item]
            text = context.words.name_around(span.first) if len(span) == 1 else context.words.wording(span)
            return _keep(outer, tree.Contains(operand.held[0], text, actions.TEXT_MATCHES[purpose]))  # type: ignore[arg-type]
        if item in context.quantity_items or action in actions.UNSAID_CONSTANTS:
            constant = tree.Constant(actions.UNSAID_CONSTANTS.get(action, 0.0))  # type: ignore[call-overload]
            quantity = context.quantities[item - context.quantity_items.start] if item >= 0 else None
            if not operand.left:
                return _compare(outer, operand, quantity or Quantity(context.spans[0], constant, constant))
            value = quantity.low if quantity else constant
            started = operand._replace(node=value, sort=Sort(0, "date") if isinstance(value, tree.Date) else _NUMBER)
        elif action == Op.MEMBERS:
            started = operand._replace(node=tree.Members(), sort=outer[-1].members or ANYTHING)
        elif action == Op.IT or item in context.relation_items:
            # A summary is about the set itself, and not about each member.
            started = operand._replace(node=outer[-1].node if purpose == Op.SUMMARY else tree.Each())
            started = started._replace(sort=outer[-1].sort) if item < 0 else self._follow(started, action)
        elif item in context.kind_items:
            kind = context.kinds[item - context.kind_items.start]
            started = operand._replace(
                node=tree.All(self.outline.schema.kinds[kind].id), sort=self.outline.kind_sort(kind)
            )
        elif item in context.link_items:
            at = item - context.link_items.start
            started = operand._replace(node=context.named(at), sort=self.outline.link_sort(context.links[at]), link=at)
        else:
            started = operand._replace(node=unknown_name(context.words.name_around(item - 1)), sort=ANYTHING)
        if purpose == Op.ABOUT:
            return State((), About(started.node))
        if purpose == Op.RELATED:
            first = operand.held
            return (
                State((), Related(first[0], started.node))
                if first
                else State((Operand(purpose, held=(started.node,)),))
            )
        return State((*outer, started))

    def _follow(self, operand: Operand, action: int) -> Operand:
        item, inverse = pointed(action)
        relation = self.context.relations[item - self.context.relation_items.start]
        node = tree.Follow(operand.node, self.outline.relation_id(relation), inverse)
        return operand._replace(
            node=node, sort=self.outline.target(step_along(relation, inverse)), members=None, link=None
        )

    def _continue(self, operand: Operand, action: int) -> Operand | None:
        """The operand after an action that neither opens another nor closes it."""
        context, node = self.context, operand.node
        item = pointed(action)[0] if action >= OPS else -1
        if item in context.relation_items:
            return self._follow(operand, action)
        if item in context.kind_items:
            kind = context.kinds[item - context.kind_items.start]
            narrowed = Sort(operand.sort.bits & self.outline.kind_sort(kind).bits)
            both = tree.And((node, tree.All(self.outline.schema.kinds[kind].id)))
            return operand._replace(node=both, sort=narrowed, link=None)
        if action == Op.REPEAT:
            return operand._replace(node=replace(node, transitive=True))
        if action == Op.COUNT:
            return operand._replace(node=tree.Count(node), sort=_NUMBER, members=None, link=None)
        if action == Op.AGE:
            return operand._replace(node=tree.Age(node, context.today), sort=_NUMBER)
        if action in actions.AGGREGATES:
            return operand._replace(node=tree.Aggregate(actions.AGGREGATES[Op(action)], node))  # type: ignore[arg-type]
        if action in actions.ARITHMETIC:
            return operand._replace(
                node=None, left=(_with_left(operand), actions.ARITHMETIC[Op(action)], _type_of(operand))
            )
        return None

    def _close(self, outer: tuple[Operand, ...], operand: Operand, action: int) -> State:
        purpose, node = operand.purpose, operand.node
        if purpose == Op.END:
            return State((), tree.Exists(node) if action == Op.EXISTS else self._whole(node))
        owner = outer[-1]
        if purpose == Op.WHERE:
            subject = self._unnamed(node) if action in actions.TEXT_MATCHES else node
            return State((*outer, Operand(Op(action), held=(subject, _NUMBER if operand.left else operand.sort))))
        if purpose in actions.COMPARISONS:
            return _keep(outer, tree.Compare(operand.held[0], actions.COMPARISONS[purpose], node))  # type: ignore[arg-type]
        if purpose == Op.HAS:
            return _keep(outer, tree.Exists(node))
        if purpose == Op.LACKS:
            return _keep(outer, tree.Compare(tree.Count(node), "=", tree.Constant(0.0)))
        if purpose == Op.AND and owner.members:
            return _keep(outer, tree.Compare(tree.Each(), "=", node))
        if purpose in _JOINS:
            return _changed(outer, **_joined(owner, operand))
        if purpose in _TOPS:
            quantities = self.context.quantities
            n = (
                1
                if action == Op.END
                else quantities[pointed(action)[0] - self.context.quantity_items.start].whole_number
            )
            return _changed(outer, node=tree.Top(owner.node, node, n or 1, purpose == Op.LOWEST))
        if purpose == Op.GROUP:
            groups = tree.Group(owner.node, self._unnamed(node), actions.PERIODS[Op(action)])  # type: ignore[arg-type]
            is_member = groups.by == tree.Each()
            kept = replace(groups, by=node) if is_member else groups
            return _changed(outer, node=kept, sort=operand.sort if kept.by == node else ANYTHING, members=owner.sort)
        node = self._unnamed(node)
        held: tuple = (*operand.held, tree.Order(node, purpose == Op.DESCENDING) if purpose in _ORDERS else node)
        if action != Op.END:
            return State((*outer, Operand(purpose if action == Op.NEXT else Op(action), held=held)))
        if purpose == Op.SUMMARY:
            return State((), tree.Row(held) if len(held) > 1 else node)
        order = tuple(part for part in held if isinstance(part, tree.Order))
        return State((), tree.Table(owner.node, held[: len(held) - len(order)], order or _ranking(owner.node)))

    def _whole(self, node: Any) -> Meaning:
        """The top few are listed in their order."""
        node = self._unnamed(node)
        return tree.Table(node, (tree.Each(),), order) if (order := _ranking(node)) else node

    def _unnamed(self, node: Any) -> Any:
        """A thing is shown by its name, so asking for its name is asking for the thing."""
        if isinstance(node, tree.Follow) and not node.inverse:
            relation = self.outline.typed.relation_number(node.relation)
            return node.of if relation is not None and self.outline.schema.role(relation) == "name" else node
        return node


def _with_left(operand: Operand) -> Any:
    return tree.Arithmetic(*operand.left[:2], operand.node) if operand.left else operand.node  # type: ignore[arg-type]


def _type_of(operand: Operand) -> str | None:
    return "number" if operand.left else operand.sort.value


def _may_combine(left: str | None, right: str | None) -> bool:
    """In arithmetic, a date goes only with a date or a year."""
    return right in _QUANTITIES and {left, right} != {"date", "number"}


def _changed(outer: tuple[Operand, ...], **changes: Any) -> State:
    return State((*outer[:-1], outer[-1]._replace(link=None, **changes)))


def _keep(outer: tuple[Operand, ...], *conditions: tree.Condition) -> State:
    node = outer[-1].node
    for condition in conditions:
        node = tree.Keep(node, condition)
    return _changed(outer, node=node)


def _compare(outer: tuple[Operand, ...], operand: Operand, quantity: Quantity) -> State:
    """Against a stretch such as a decade, "before" means its start, "after" its end, and "in" both."""
    left, purpose = operand.held[0], operand.purpose
    if purpose == Op.EQUAL and quantity.low != quantity.high:
        return _keep(outer, tree.Compare(left, ">=", quantity.low), tree.Compare(left, "<=", quantity.high))
    bound = quantity.high if purpose in (Op.ABOVE, Op.AT_MOST) else quantity.low
    return _keep(outer, tree.Compare(left, actions.COMPARISONS[purpose], bound))  # type: ignore[arg-type]


def _joined(owner: Operand, operand: Operand) -> dict[str, Any]:
    first, second = owner.sort, operand.sort
    if operand.purpose == Op.EXCEPT:
        return {"node": tree.Except(owner.node, operand.node)}
    join = tree.And if operand.purpose == Op.AND else tree.Or
    parts = (*(owner.node.parts if isinstance(owner.node, join) else (owner.node,)), operand.node)  # type: ignore[attr-defined]
    bits = (first.bits & second.bits or first.bits) if join is tree.And else first.bits | second.bits
    return {"node": join(parts), "sort": Sort(bits, first.value)}


def _ranking(node: Any) -> tuple[tree.Order, ...]:
    return (tree.Order(node.by, not node.lowest),) if isinstance(node, tree.Top) and node.n > 1 else ()
