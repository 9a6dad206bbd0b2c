"""A query checked against a graph. The plan mirrors the tree, with ids turned into numbers and each node's type known.

Running a query and writing it as SPARQL both start from the plan, so they agree on how values are read and compared.
"""

from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, NamedTuple, get_args

from candidates.query import dates, tree
from candidates.query.access import FIGURES, Access
from candidates.query.cells import MaybeNone
from candidates.query.limits import BadQuery
from kg_embed.graph.steps import relation_of, step_along
from kg_embed.graph.units import UNIT_SIZES, is_known_unit

SETS = frozenset(get_args(tree.Set))
VALUES = frozenset(get_args(tree.Value))
CONDITIONS = frozenset(get_args(tree.Condition))
OPERANDS = SETS | VALUES
MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TIME = r"\d+(:\d\d)+(\.\d+)?$"
_EXACT_DIGITS = 15  # Numbers with more digits than this may differ and still be one float.
_WANTED = {SETS: "a set", OPERANDS: "a set or a value", CONDITIONS: "a condition"}


class Shape(NamedTuple):
    """What a node of the tree gives."""

    type: str | MaybeNone = None  # number, boolean, date, month, year or text. None is for things with only a name.
    relations: tuple[int, ...] = ()  # The relations that say how to read its nodes as values.
    has_nodes: bool = True  # False for what is worked out, such as a count.
    members: "Shape | MaybeNone" = None  # For groups, the shape of their members.
    step: int | MaybeNone = None  # For things with only a name, the step that led to them. It says how they sort.


THINGS = Shape()
NUMBER = Shape("number", has_nodes=False)
BOOLEAN = Shape("boolean", has_nodes=False)


@dataclass(slots=True, eq=False)
class Plan:
    node: Any  # The node of the tree.
    shape: Shape
    parts: tuple["Plan", ...] = ()  # The plans of its children, in the order of its fields.
    per_member: bool = False  # Whether it depends on the member in hand.
    number: Any = None  # An Entity's node, an All's kind, a Follow's step, or the value of a Constant or a Date.
    basis: str | MaybeNone = None  # For Compare and Arithmetic, the type that both sides are read as.


def make_plan(query: tree.Query, access: Access) -> Plan:
    return _Planner(access).plan(query, None)


def unit_of(plan: Plan, access: Access) -> str | None:
    is_sum = isinstance(plan.node, tree.Arithmetic) and plan.node.operator in "+-"
    if is_sum or isinstance(plan.node, tree.Aggregate):
        return next(filter(None, (unit_of(part, access) for part in plan.parts)), None)
    return access.typed.values.unit(plan.shape.relations[0]) if plan.shape.relations else None


class _Planner:
    """In each method, `each` is the shape of the member in hand, or None where there is none."""

    def __init__(self, access: Access) -> None:
        self.access = access

    def plan(self, node: Any, each: Shape | None) -> Plan:
        return _METHODS[type(node)](self, node, each)

    def child(self, parent: Any, node: Any, each: Shape | None, wanted: frozenset = SETS) -> Plan:
        if type(node) not in wanted:
            raise BadQuery(f"{_name(parent)} needs {_WANTED[wanted]}, and {_name(node)} is not one.")
        return _METHODS[type(node)](self, node, each)

    def nodes(self, parent: Any, node: Any, each: Shape | None) -> Plan:
        plan = self.child(parent, node, each)
        if not plan.shape.has_nodes:
            raise BadQuery(f"{_name(parent)} needs things of the graph, and a group's year or month is not one.")
        return plan

    def entity(self, node: tree.Entity, each: Shape | None) -> Plan:
        if (number := self.access.node(node.id)) is None:
            raise BadQuery(f"The graph has no entity with the id {node.id!r}.")
        return Plan(node, THINGS, number=number)

    def constant(self, node: tree.Constant, each: Shape | None) -> Plan:
        if isinstance(node.value, str):
            return Plan(node, Shape("text", has_nodes=False))
        if not isfinite(node.value):
            raise BadQuery(f"{node.value} is not a number that a query can use.")
        return Plan(node, BOOLEAN if isinstance(node.value, bool) else NUMBER, number=float(node.value))

    def date(self, node: tree.Date, each: Shape | None) -> Plan:
        period, number = dates.read_iso(node.iso)
        return Plan(node, Shape(period, has_nodes=False), number=number)

    def all(self, node: tree.All, each: Shape | None) -> Plan:
        if (kind := self.access.typed.kind_number(node.kind)) is None:
            raise BadQuery(f"The graph has no kind with the id {node.kind!r}.")
        return Plan(node, THINGS, number=kind)

    def each(self, node: tree.Each, each: Shape | None) -> Plan:
        if each is None:
            raise BadQuery(
                'Outside "where", "by", "columns" and "order" there is no "$each", so "follow" and "contains" need '
                'an "of" that names where they start.'
            )
        return Plan(node, _ungrouped(each), per_member=True)

    def members(self, node: tree.Members, each: Shape | None) -> Plan:
        if each is None or each.members is None:
            raise BadQuery('"$members" can only stand inside the "where", "by", "columns" or "order" of groups.')
        return Plan(node, each.members, per_member=True)

    def follow(self, node: tree.Follow, each: Shape | None) -> Plan:
        of = self.nodes(node, node.of, each)
        if (relation := self.access.typed.relation_number(node.relation)) is None:
            raise BadQuery(f"The graph has no relation with the id {node.relation!r}.")
        step = step_along(relation, node.inverse)
        type, relations = self.access.value_type(step)
        return Plan(node, Shape(type, relations) if type else Shape(step=step), (of,), of.per_member, step)

    def combination(self, node: tree.And | tree.Or, each: Shape | None) -> Plan:
        if not node.parts:
            raise BadQuery(f"{_name(node)} needs at least one set.")
        parts = tuple([self.nodes(node, part, each) for part in node.parts])
        typed = [part.shape for part in parts if part.shape.type]
        if typed and isinstance(node, tree.And):
            shape = _ungrouped(typed[0])
        elif len(typed) == len(parts) and len({shape.type for shape in typed}) == 1:
            shape = Shape(typed[0].type, tuple({relation: 0 for shape in typed for relation in shape.relations}))
        else:
            shape = THINGS
        return Plan(node, shape, parts, any(part.per_member for part in parts))

    def exception(self, node: tree.Except, each: Shape | None) -> Plan:
        of, without = self.nodes(node, node.of, each), self.nodes(node, node.without, each)
        return Plan(node, _ungrouped(of.shape), (of, without), of.per_member or without.per_member)

    def keep(self, node: tree.Keep, each: Shape | None) -> Plan:
        of = self.child(node, node.of, each)
        return Plan(node, of.shape, (of, self.child(node, node.where, of.shape, CONDITIONS)), of.per_member)

    def top(self, node: tree.Top, each: Shape | None) -> Plan:
        if node.n < 1:
            raise BadQuery(f'"top" needs an "n" of at least 1, not {node.n}.')
        of = self.child(node, node.of, each)
        return Plan(node, of.shape, (of, self.sort_key(node, node.by, of.shape)), of.per_member)

    def sort_key(self, parent: Any, by: tree.Operand, each: Shape) -> Plan:
        plan = self.child(parent, by, each, OPERANDS)
        if plan.shape.type == "text":
            raise BadQuery(f'{_name(parent)} cannot sort by a fixed text. Follow a relation from "each".')
        self._refuse_unsettled_dates(plan)
        return plan

    def _refuse_unsettled_dates(self, plan: Plan) -> None:
        """They were left as text, whose order is not theirs."""
        if self.access.names_match(plan.shape.step, dates.UNSETTLED):
            words = self.access.relation_label(relation_of(plan.shape.step))
            raise BadQuery(
                f"The dates of {words!r} cannot be put in order, because nothing in the graph says whether the day or "
                "the month comes first. Write them as 2020-03-04, and read the graph again."
            )

    def _require_values(self, *plans: Plan) -> None:
        """Refuse names that look like values but were not read as such. Leaving them all out would answer "none"."""
        for plan in plans:
            self._refuse_unsettled_dates(plan)
            if self.access.names_match(plan.shape.step, _TIME):
                words = self.access.relation_label(relation_of(plan.shape.step))
                raise BadQuery(
                    f"The times of {words!r} are held as text. They can be sorted by, but not compared or added up."
                )

    def _in_unit_of(self, left: Plan, right: Plan, operator: str) -> Plan:
        """The right side, converted if it has another unit of the left side's quantity."""
        wanted, unit = unit_of(left, self.access), unit_of(right, self.access)
        if not wanted or not unit or wanted == unit or operator == "*":
            return right
        (quantity, wanted_size), (own, size) = (UNIT_SIZES.get(one, (one, 1.0)) for one in (wanted, unit))
        if quantity == own:
            factor = self.constant(tree.Constant(size / wanted_size), None)
            product = tree.Arithmetic(right.node, "*", factor.node)
            return Plan(product, NUMBER, (right, factor), right.per_member, basis="number")
        if operator != "/" and is_known_unit(wanted) and is_known_unit(unit):
            raise BadQuery(f'"{operator}" has {wanted} on one side and {unit} on the other, which cannot be converted.')
        return right

    def group(self, node: tree.Group, each: Shape | None) -> Plan:
        of = self.nodes(node, node.of, each)
        by = self.nodes(node, node.by, of.shape)
        if node.period and by.shape.type not in ("date", node.period):
            self._refuse_unsettled_dates(by)
            raise BadQuery(f'"group" can only group dates by {node.period}, and "by" does not lead to dates.')
        key = Shape(node.period, has_nodes=False) if node.period else by.shape
        return Plan(node, key._replace(members=_ungrouped(of.shape)), (of, by), of.per_member)

    def count(self, node: tree.Count | tree.Exists, each: Shape | None) -> Plan:
        of = self.child(node, node.of, each)
        return Plan(node, NUMBER if isinstance(node, tree.Count) else BOOLEAN, (of,), of.per_member)

    def aggregate(self, node: tree.Aggregate, each: Shape | None) -> Plan:
        if not isinstance(node.of, tree.Follow):
            raise BadQuery(f'"{node.function}" needs a "follow" that leads to the values.')
        of = self.follow(node.of, each)
        self._require_values(of)
        is_extreme = node.function in ("min", "max")
        if of.shape.type == "date" and not is_extreme:
            raise BadQuery(f"Dates have no {node.function}, and {node.of.relation!r} leads to dates.")
        keeps_type = is_extreme and of.shape.type in ("number", "year", "date")
        return Plan(node, of.shape if keeps_type else NUMBER, (of,), of.per_member)

    def arithmetic(self, node: tree.Arithmetic, each: Shape | None) -> Plan:
        left, right = self.sides(node, each)
        types = {left.shape.type, right.shape.type}
        if "text" in types:
            raise BadQuery(f'"{node.operator}" needs numbers, not a text.')
        self._require_values(left, right)
        right, basis = self._in_unit_of(left, right, node.operator), "number"
        if types & {"date", "month"}:
            if node.operator != "-" or not (types <= set(dates.PERIODS) or isinstance(node.left, tree.Constant)):
                raise BadQuery(f'"{node.operator}" cannot be used so on dates. Only one date less another has a value.')
            basis = _common_type(types)
        return Plan(node, NUMBER, (left, right), left.per_member or right.per_member, basis=basis)

    def age(self, node: tree.Age, each: Shape | None) -> Plan:
        of = self.child(node, node.of, each, OPERANDS)
        if dates.read_iso(node.on)[0] != "date":
            raise BadQuery(f'"age" needs a whole day for "on", such as 1998-03-31, not {node.on!r}.')
        if of.shape.type in ("text", "boolean"):
            raise BadQuery('"age" needs dates or years.')
        self._require_values(of)
        return Plan(node, NUMBER, (of,), of.per_member)

    def sides(self, node: tree.Compare | tree.Arithmetic, each: Shape | None) -> tuple[Plan, Plan]:
        return self.child(node, node.left, each, OPERANDS), self.child(node, node.right, each, OPERANDS)

    def compare(self, node: tree.Compare, each: Shape | None) -> Plan:
        """The plan has any fixed side on the right. Its basis is "node", "text" or the type of the values."""
        left, right = self.sides(node, each)
        if _changeability(right) > _changeability(left):
            left, right, node = right, left, tree.Compare(node.right, MIRRORED[node.operator], node.left)  # type: ignore[arg-type]
        is_equality = node.operator in ("=", "!=")
        if not is_equality:
            self._require_values(left, right)
        elif right.shape.type in (*dates.PERIODS, "number"):
            self._refuse_unsettled_dates(left)
        if is_equality and _are_nodes(left) and _is_long_number(right.node):
            right = self.constant(tree.Constant(str(right.node.value)), each)
        elif left.shape.type is None and is_equality and isinstance(right.node, tree.Date | tree.Constant):
            if right.shape.type in ("date", "month", "boolean"):
                text = right.node.iso if isinstance(right.node, tree.Date) else str(right.node.value).lower()
                right = self.constant(tree.Constant(text), each)
        elif isinstance(right.node, tree.Entity) and left.shape.relations and not (is_equality and _are_nodes(left)):
            right = replace(right, shape=_ungrouped(left.shape))
        types = {left.shape.type, right.shape.type}
        if "text" in types:
            if not (is_equality and _are_nodes(left)):
                raise BadQuery(f'A text can only be "=" or "!=" to things of the graph, so "{node.operator}" fails.')
            basis = "text"
        elif is_equality and None in types and _are_nodes(left) and _are_nodes(right):
            basis = "node"
        elif None in types and types & {"date", "month"}:
            raise BadQuery(f'"{node.operator}" has dates on one side, and things that are not dates on the other.')
        elif types == {"date"} and isinstance(right.node, tree.Date):
            basis = "day"
        else:
            right, basis = self._in_unit_of(left, right, node.operator), _common_type(types)
        return Plan(node, BOOLEAN, (left, right), left.per_member or right.per_member, basis=basis)

    def contains(self, node: tree.Contains, each: Shape | None) -> Plan:
        of = self.nodes(node, node.of, each)
        return Plan(node, BOOLEAN, (of,), of.per_member)

    def table(self, node: tree.Table, each: Shape | None) -> Plan:
        """Its parts are the set, the columns, and then what it is ordered by."""
        if not node.columns:
            raise BadQuery('"table" needs at least one column.')
        if node.limit is not None and node.limit < 1:
            raise BadQuery(f'"table" needs a "limit" of at least 1, not {node.limit}.')
        of = self.child(node, node.of, each)
        columns = [self.child(node, column, of.shape, OPERANDS) for column in node.columns]
        return Plan(node, THINGS, (of, *columns, *(self.sort_key(node, order.by, of.shape) for order in node.order)))

    def row(self, node: tree.Row, each: Shape | None) -> Plan:
        if not node.columns:
            raise BadQuery('"row" needs at least one column.')
        return Plan(node, THINGS, tuple(self.child(node, column, each, OPERANDS) for column in node.columns))


def sorts_as_figures(plan: Plan, access: Access) -> bool:
    """As text, the id 10 would sort before 9, and the time 10:02 before 9:58."""
    return access.names_match(plan.shape.step, FIGURES)


def _are_nodes(plan: Plan) -> bool:
    return plan.shape.has_nodes and type(plan.node) in SETS


def _is_long_number(node: Any) -> bool:
    """Whether a constant, such as a 19-digit id, can only be told from its neighbours by its text."""
    is_whole = isinstance(node, tree.Constant) and isinstance(node.value, int)
    return is_whole and len(str(node.value).strip("-0")) > _EXACT_DIGITS


def _changeability(plan: Plan) -> tuple[bool, ...]:
    """Lowest for a constant, then for an entity, then for any fixed query, and highest for what depends on a member."""
    return plan.per_member, not isinstance(plan.node, tree.Constant | tree.Date), not isinstance(plan.node, tree.Entity)


def _common_type(types: set[str | None]) -> str:
    """Dates meet at the coarser period, and a number beside a date is a year."""
    if types <= {"date", "month"}:
        return "month" if "month" in types else "date"
    return "year" if types & {"date", "month"} else "number"


def _ungrouped(shape: Shape) -> Shape:
    return shape._replace(members=None) if shape.members else shape


def _name(node: Any) -> str:
    """A node of the tree as its JSON calls it."""
    return f'"{getattr(node, "operator", None) or getattr(node, "function", None) or type(node).__name__.lower()}"'


_METHODS: dict[type, Any] = {
    tree.Entity: _Planner.entity,
    tree.Constant: _Planner.constant,
    tree.Date: _Planner.date,
    tree.All: _Planner.all,
    tree.Each: _Planner.each,
    tree.Members: _Planner.members,
    tree.Follow: _Planner.follow,
    tree.And: _Planner.combination,
    tree.Or: _Planner.combination,
    tree.Except: _Planner.exception,
    tree.Keep: _Planner.keep,
    tree.Top: _Planner.top,
    tree.Group: _Planner.group,
    tree.Count: _Planner.count,
    tree.Aggregate: _Planner.aggregate,
    tree.Arithmetic: _Planner.arithmetic,
    tree.Age: _Planner.age,
    tree.Exists: _Planner.count,
    tree.Compare: _Planner.compare,
    tree.Contains: _Planner.contains,
    tree.Table: _Planner.table,
    tree.Row: _Planner.row,
}
