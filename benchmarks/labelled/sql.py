"""SQL as query trees over the database's graph.

SQL works on bags of joined rows and a tree on sets of things, so one statement has several likely trees. They are
given with the most natural first, and the caller keeps the first whose rows are right.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import islice, product
from typing import Any

import sqlglot
from dateutil import parser as dates
from sqlglot import exp

from candidates.proposing.meanings import nodes_of, rewritten
from candidates.query import tree
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading.tables.mapping import Mapping
from labelled.sql_joins import Field, Hop, Joins, Place, Unsupported, columns_of, terms

_COMPARISONS = {exp.EQ: "=", exp.NEQ: "!=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_AGGREGATES = {exp.Sum: "sum", exp.Avg: "mean", exp.Min: "min", exp.Max: "max"}
_EACH = tree.Each()


class Translator:
    def __init__(self, typed: TypedGraph, mapping: Mapping) -> None:
        self.typed, self.mapping = typed, mapping
        named = [table for table in mapping.tables.values() if not table.edges]
        self.names = {table.relations[table.name[0]].id for table in named if len(table.name) == 1}
        self.keys = {table.relations[table.key[0]].id for table in named if len(table.key) == 1}

    def trees(self, sql: str) -> Iterator[tree.Query]:
        try:
            statement = sqlglot.parse_one(sql, "sqlite")
        except sqlglot.ParseError as error:
            raise Unsupported("SQL that does not parse") from error
        found = list(self.statement(statement))
        for query in dict.fromkeys([*(rewritten(query, self._unnamed) for query in found), *found]):
            if not any(isinstance(node, tree.Group) and node.by == _EACH for node in nodes_of(query)):
                yield query

    def statement(self, e: exp.Expression) -> Iterator[Any]:
        e = e.unnest()
        if isinstance(e, exp.SetOperation):
            for first, second in product(*(list(islice(self.statement(side), 2)) for side in (e.left, e.right))):
                yield from self._combined(type(e), first, second)
        elif isinstance(source := e.args["from_"].this, exp.Subquery) and isinstance(e.selects[0], exp.Count):
            for inner in self.statement(source):
                yield from (tree.Count(rows) for rows in (_split(inner)[0], inner) if isinstance(rows, tree.Set))
        else:
            yield from _Select(e, self, keeps_only_joined=False).trees()
            yield from _Select(e, self, keeps_only_joined=True).trees()

    def _combined(self, operation: type, first: Any, second: Any) -> list[Any]:
        """Two lists of the same columns are joined as rows where the columns tell rows apart, and else as values."""

        def joined(one: tree.Set, other: tree.Set) -> tree.Set:
            if operation is exp.Except:
                return tree.Except(one, other)
            return (tree.And if operation is exp.Intersect else tree.Or)((one, other))

        (rows, columns), (other_rows, other_columns) = _split(first), _split(second)
        as_rows = [_shown(joined(rows, other_rows), columns)] if columns == other_columns else []
        as_values = [joined(first, second)] if isinstance(first, tree.Set) and isinstance(second, tree.Set) else []
        tells_apart = isinstance(first, tree.Follow) and first.relation in self.names | self.keys
        return as_rows + as_values if tells_apart or operation is exp.Union else as_values + as_rows

    def _unnamed(self, node: Any) -> Any:
        """A row's name is the row itself."""
        if isinstance(node, tree.Follow) and node.relation in self.names and not node.inverse:
            return node.of
        return node


class _Select:
    """With `keeps_only_joined`, a row whose foreign key is empty is left out, as a JOIN does but few askers mean."""

    def __init__(self, select: exp.Select, translator: Translator, keeps_only_joined: bool) -> None:
        self.translator, self.keeps_only_joined = translator, keeps_only_joined
        self.joins = joins = Joins(select, translator.mapping)
        self.shown: list[Any] = [part for e in select.selects for part in self._expanded(e.unalias().unnest())]
        self.order = select.args["order"].expressions if select.args.get("order") else []
        self.limit = int(select.args["limit"].expression.name) if select.args.get("limit") else None
        self.having = select.args["having"].this if select.args.get("having") else None
        self.keys = list(map(joins.field, select.args["group"].expressions)) if select.args.get("group") else []
        self.figures = [e for part in (*self.shown, *self.order, self.having) for e in _own(part, exp.AggFunc)]
        self.conditions: dict[Place, list[exp.Expression]] = defaultdict(list)
        for condition in joins.conditions:
            if not (places := self._places_in(condition)):
                raise Unsupported("a condition on no column")
            self.conditions[self._finest(places, between=True)[0]].append(condition)
        self._places_in(*self.shown, *self.order, self.having)
        self.scope: tuple[Place, Any] | None = None  # The place of the rows that figures are about, and those rows.
        self.key: Field | None = None  # The column that the groups are by, unless they are by a row.

    def trees(self) -> Iterator[Any]:
        if None in self.keys or (self.limit and not self.order):
            raise Unsupported("a limit with no order, or groups by no column")
        if self.keys and self.figures:
            yield from self._groups()
        elif self.figures:
            yield from self._summaries()
        else:
            ranked = self._places_in(*self.order) if self.limit else []
            for root in self._finest(ranked + self._places_in(*self.shown, *self.order), between=True)[:3]:
                yield self._listed(self._rows(root), root)

    # What is listed

    def _listed(self, rows: tree.Set, at: Place) -> Any:
        columns = tuple(self._value(e, at) for e in self.shown)
        order = tuple(tree.Order(self._value(e.this, at), bool(e.args.get("desc"))) for e in self.order)
        if self.limit:
            return _shown(tree.Top(rows, order[0].by, self.limit, not order[0].descending), columns)
        return tree.Table(rows, columns, order) if order else _shown(rows, columns)

    def _summaries(self) -> Iterator[Any]:
        figures = [e for e in self.shown if _own(e, exp.AggFunc)]
        for root in self._measured()[:3]:
            self.scope = root, self._rows(root)
            if len(figures) == len(self.shown):
                values = tuple(self._value(e, root) for e in figures)
                yield tree.Row(values) if len(values) > 1 else values[0]
            elif len(figures) == 1 and isinstance(figures[0], exp.Max | exp.Min):
                # Beside a lone extreme, SQLite shows the row that has it.
                by = self._value(figures[0].this, root)
                top = tree.Top(self.scope[1], by, 1, isinstance(figures[0], exp.Min))
                yield _shown(top, tuple(by if e is figures[0] else self._value(e, root) for e in self.shown))

    def _groups(self) -> Iterator[Any]:
        key = next((key for key in self.keys if key.identifies), self.keys[0])
        by_row = key.identifies or len(self.keys) > 1 or self._is_pointed_at(key)
        for members in self._measured(key.place)[:3]:
            for as_row in (True, False) if by_row else (False, True):
                if as_row and members is key.place:
                    continue
                self.key = None if as_row else key
                with suppress(Unsupported):
                    if as_row and self._ignores_empty_groups():
                        route = self._route(key.place, members)
                        self.scope = members, self._walk(_EACH, key.place, route)
                        yield self._listed(self._kept(self._rows(key.place, route[0].to), key.place), key.place)
                    route = self._route(members, key.place)
                    if all(hop.is_to_one for hop in route):
                        rows, path = self._rows(members), self._path(members, key.place)
                    else:
                        rows, path = self._rows(members, route[0].to), self._walk(_EACH, members, route)
                    groups = tree.Group(rows, path if as_row else tree.Follow(path, key.relation))
                    self.scope = members, tree.Members()
                    yield self._listed(self._kept(groups, key.place), key.place)

    def _kept(self, groups: tree.Set, at: Place) -> tree.Set:
        return self._where(groups, self.having, at, groups) if self.having else groups

    def _ignores_empty_groups(self) -> bool:
        """Whether a row that nothing points at would be left out anyway."""
        has_floor = self.having and any(
            isinstance(e, exp.GT | exp.GTE | exp.EQ | exp.Between) for e in terms(self.having)
        )
        return bool(has_floor or (self.limit and self.order[0].args.get("desc")))

    def _is_pointed_at(self, field: Field) -> bool:
        links = (link for table in self.translator.mapping.tables.values() for link in table.links)
        return any((link.target, link.target_columns) == (field.place.table.table, (field.column,)) for link in links)

    # Places

    def _measured(self, grouped: Place | None = None) -> list[Place]:
        """The places whose rows the figures may be about, the likeliest first."""
        others = sorted(self.joins.places, key=lambda place: (place is grouped, place in self.conditions))
        named = self._places_in(*self.figures)
        counts_rows = any(not self._places_in(figure) for figure in self.figures)
        return list(dict.fromkeys(([] if counts_rows else self._finest(named)) + self._finest(others)))

    def _finest(self, places: list[Place], between: bool = False) -> list[Place]:
        """Those from which the fewest others are several rows. `between` adds the places on the way between them."""
        if between:
            places = places + [hop.to for place in places for hop in self._route(places[0], place)]

        def branchings(start: Place) -> int:
            return len({hop.to for end in places for hop in self._route(start, end) if not hop.is_to_one})

        fewest = min(map(branchings, places), default=0)
        return [place for place in dict.fromkeys(places) if branchings(place) == fewest]

    def _places_in(self, *parts: Any) -> list[Place]:
        fields = (
            e if isinstance(e, Field) else self.joins.field(e)
            for part in parts
            for e in ([part] if isinstance(part, Field) else _own(part, exp.Column))
        )
        return list(dict.fromkeys(field.place for field in fields if field))

    def _route(self, start: Place, end: Place) -> list[Hop]:
        if (route := self.joins.route(start, end)) is None:
            raise Unsupported("tables that are not joined")
        return route

    def _path(self, start: Place, end: Place, node: tree.Set = _EACH) -> tree.Set:
        return reduce(lambda reached, hop: hop.after(reached), self._route(start, end), node)

    def _walk(self, node: tree.Set, start: Place, route: list[Hop]) -> tree.Set:
        """As `_path`, with the conditions of each place on the way."""
        for before, hop, after in zip([start, *(hop.to for hop in route)], route, [*route[1:], None], strict=False):
            node = self._narrowed(hop.after(node), hop.to, before, after and after.to)
        return node

    def _rows(self, place: Place, *passed: Place) -> tree.Set:
        return self._narrowed(tree.All(place.table.kind_id), place, *passed)

    def _narrowed(self, rows: tree.Set, place: Place, *passed: Place | None) -> tree.Set:
        """The rows that meet the conditions of their place, and that join with each place but those `passed`."""
        for other, hop in self.joins.hops[place].items():
            if other not in passed:
                beyond = self._narrowed(reached := hop.after(_EACH), other, place)
                if beyond != reached or not hop.is_to_one or self.keeps_only_joined:
                    rows = tree.Keep(rows, tree.Exists(beyond))
        for condition in self.conditions.get(place, ()):
            rows = self._where(rows, condition, place, tree.All(place.table.kind_id))
        return rows

    # Conditions and values

    def _where(self, rows: tree.Set, e: exp.Expression, at: Place, among: tree.Set) -> tree.Set:
        """The tree negates and joins sets, not conditions. Those sets are taken from `among`."""
        e = e.unnest()
        if isinstance(e, exp.Not) or e.args.get("negate"):
            positive = e.this if isinstance(e, exp.Not) else type(e)(this=e.this.copy(), expression=e.expression.copy())
            return tree.Except(rows, self._where(among, positive, at, among))
        if isinstance(e, exp.And):
            return reduce(lambda kept, part: self._where(kept, part, at, among), terms(e), rows)
        if isinstance(e, exp.Or):
            either = tree.Or(tuple(self._where(among, part, at, among) for part in terms(e, exp.Or)))
            return either if rows == among else tree.And((rows, either))
        left = self._value(e.this, at)
        if isinstance(e, exp.Between):
            rows = self._compared(rows, left, ">=", e.args["low"], at)
            return self._compared(rows, left, "<=", e.args["high"], at)
        if isinstance(e, exp.In) and e.args.get("query"):
            return self._compared(rows, left, "=", e.args["query"], at)
        if isinstance(e, exp.In):
            return tree.And((rows, tree.Or(tuple(self._compared(among, left, "=", v, at) for v in e.expressions))))
        if isinstance(e, exp.Like):
            pattern = e.expression.name
            place = {(True, True): "anywhere", (False, True): "start", (True, False): "end"}
            if where := place.get((pattern.startswith("%"), pattern.endswith("%"))):
                return tree.Keep(rows, tree.Contains(left, pattern.strip("% "), where))
            return self._compared(rows, left, "=", e.expression, at)
        if type(e) not in (*_COMPARISONS, exp.Is):
            raise Unsupported(f"the condition {e.key}")
        if isinstance(e.right, exp.Null) or e.right.name.lower() == "null":
            filled = tree.Exists(left.of if self._is_identity(left) and left.of != _EACH else left)
            return tree.Keep(rows, filled) if isinstance(e, exp.NEQ) else tree.Except(rows, tree.Keep(among, filled))
        return self._compared(rows, left, _COMPARISONS.get(type(e), "="), e.right, at)

    def _compared(self, rows: tree.Set, left: Any, operator: str, e: exp.Expression, at: Place) -> tree.Set:
        right = self._value(e, at, like=left)
        is_extreme = isinstance(right, tree.Aggregate) and right.function in ("min", "max")
        if operator == "=" and is_extreme and left == replace(right.of, of=_EACH):
            top = tree.Top(right.of.of, left, 1, right.function == "min")
            return top if rows == top.of else tree.And((rows, top))
        if operator in ("=", "!=") and self._is_identity(left):
            rows_meant = _without_last_step(right, left.relation)
            left, right = (left, right) if rows_meant is None else (left.of, rows_meant)
        return tree.Keep(rows, tree.Compare(left, operator, right))

    def _is_identity(self, node: Any) -> bool:
        return isinstance(node, tree.Follow) and node.relation in self.translator.keys | self.translator.names

    def _expanded(self, e: exp.Expression) -> list[Any]:
        if not e.is_star or isinstance(e, exp.AggFunc):
            return [e]
        aliases = [e.table.lower()] if isinstance(e, exp.Column) else self.joins.tables
        return [self.joins.field_of(alias, c) for alias in aliases for c in columns_of(self.joins.tables[alias])]

    def _value(self, e: Any, at: Place, like: Any = None) -> Any:
        """What an expression is for the member in hand, which is a row of `at`. A literal takes the type of `like`."""
        if isinstance(e, exp.Subquery):
            return self._first(self.translator.statement(e))
        if isinstance(e, exp.Paren):
            return self._value(e.this, at, like)
        if field := e if isinstance(e, Field) else self.joins.field(e):
            if (
                self.key is None
                or isinstance(e, exp.Expression)
                and e.find_ancestor(exp.Where, exp.Select).key == "where"
            ):
                return tree.Follow(self._path(at, field.place), field.relation)
            return _EACH if field == self.key else self._beside_extreme(field)
        if isinstance(e, exp.AggFunc):
            return self._figure(e)
        if type(e) in _ARITHMETIC:
            return tree.Arithmetic(self._value(e.left, at), _ARITHMETIC[type(e)], self._value(e.right, at))
        if isinstance(e, exp.Literal | exp.Neg) or (isinstance(e, exp.Column) and e.this.args.get("quoted")):
            return self._literal(e.sql() if isinstance(e, exp.Neg) else e.name, like)
        raise Unsupported(f"the expression {e.key}")

    def _beside_extreme(self, field: Field) -> tree.Set:
        """A column that the groups are not by. SQLite takes it from the row that has the group's lone extreme."""
        if len(self.figures) != 1 or not isinstance(self.figures[0], exp.Min | exp.Max):
            raise Unsupported("a column that the groups are not by")
        (place, members), measured = self.scope, self.joins.field(self.figures[0].this)
        by = tree.Follow(self._path(place, measured.place), measured.relation)
        top = tree.Top(members, by, 1, isinstance(self.figures[0], exp.Min))
        return tree.Follow(self._path(place, field.place, top), field.relation)

    def _figure(self, e: exp.AggFunc) -> tree.Value:
        if self.scope is None:
            raise Unsupported("a figure in this place")
        place, rows = self.scope
        is_distinct = isinstance(e.this, exp.Distinct)
        field = self.joins.field(e.this.expressions[0] if is_distinct else e.this) if e.this else None
        if isinstance(e, exp.Count) and not (is_distinct and field):
            return tree.Count(rows)
        if field is None or type(e) not in (*_AGGREGATES, exp.Count):
            raise Unsupported("a figure over an expression")
        owners = self._path(place, field.place, rows)
        if isinstance(e, exp.Count):
            return tree.Count(
                owners if (field.column,) == field.place.table.key else tree.Follow(owners, field.relation)
            )
        return tree.Aggregate(_AGGREGATES[type(e)], tree.Follow(owners, field.relation))

    def _literal(self, text: str, like: Any) -> tree.Constant | tree.Date:
        typed = self.translator.typed
        like = like.of if isinstance(like, tree.Aggregate) else like
        relation = typed.relation_number(like.relation) if isinstance(like, tree.Follow) else None
        holds = "number" if relation is None else typed.values.type_of(relation)
        with suppress(ValueError):
            if holds == "boolean":
                return tree.Constant(text.lower() in ("1", "t", "true", "y", "yes"))
            if holds == "date" and not re.fullmatch(r"\d{4}", text):
                return tree.Date(dates.parse(text).date().isoformat())
            if holds:
                return tree.Constant(float(text))
        return tree.Constant(text.strip())

    @staticmethod
    def _first(trees: Iterator[Any]) -> Any:
        if (found := next(trees, None)) is None or isinstance(found, tree.Table | tree.Row):
            raise Unsupported("a subquery that is no set and no value")
        return found


def _own(e: Any, kind: type) -> list[exp.Expression]:
    """The parts of an expression that are of a kind, but for those in its subqueries."""
    parts = e.walk(prune=lambda part: isinstance(part, exp.Subquery)) if isinstance(e, exp.Expression) else ()
    return [part for part in parts if isinstance(part, kind)]


def _shown(rows: tree.Set, columns: tuple[Any, ...]) -> Any:
    """One column that is a plain path is the set that it leads to."""

    def applied(column: Any) -> tree.Set | None:
        if isinstance(column, tree.Follow) and (inner := applied(column.of)):
            return replace(column, of=inner)
        return rows if column == _EACH else None

    return (len(columns) == 1 and applied(columns[0])) or tree.Table(rows, columns)


def _split(query: Any) -> tuple[Any, tuple[Any, ...]]:
    """The rows that a query is about, and the columns that it shows."""
    if isinstance(query, tree.Table):
        return query.of, query.columns
    return (query.of, (replace(query, of=_EACH),)) if isinstance(query, tree.Follow) else (query, (_EACH,))


def _without_last_step(values: Any, relation: str) -> tree.Set | None:
    return values.of if isinstance(values, tree.Follow) and values.relation == relation else None
