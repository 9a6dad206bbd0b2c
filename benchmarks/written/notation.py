"""The domains' query notation, read into query trees whose relations are `table.column` and whose kinds are tables."""

import ast
from dataclasses import dataclass, replace
from functools import reduce

from candidates.proposing.meanings import About, Meaning, Related, unknown_name
from candidates.query import tree
from written.domains import TODAY, Column, Domain, Mistake

_COMPARISONS = {ast.Eq: "=", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_AGGREGATES = {"sum": "sum", "avg": "mean", "min": "min", "max": "max"}
_PLACES = {"contains": "anywhere", "starts": "start", "ends": "end"}
_ANYTHING = "anything"


@dataclass(frozen=True)
class Typed:
    """A part of a query, and what it holds: `table NAME`, text, number, date or boolean."""

    node: tree.Query
    holds: str
    members: str | None = None  # For groups, what their members hold.

    @property
    def table(self) -> str | None:
        return self.holds.removeprefix("table ") if self.holds.startswith("table ") else None


def read_query(domain: Domain, text: str) -> Meaning | None:
    """None stands for a question that the schema cannot express."""
    try:
        expression = ast.parse(text, mode="eval").body
        return None if text == "none" else _Reader(domain).whole(expression)
    except (SyntaxError, TypeError, ValueError, AttributeError, KeyError, IndexError) as error:
        raise Mistake(f"this is not in the notation ({error})") from error


def holds_of(domain: Domain, text: str) -> str:
    """What a query's result is made of, as in `Typed`. It is empty unless the result is a set."""
    meaning = read_query(domain, text)
    return _Reader(domain).read(ast.parse(text, mode="eval").body, None).holds if isinstance(meaning, tree.Set) else ""


class _Reader:
    """`member` is what `it` means in an expression, and `wanted` what a quoted name there should be."""

    def __init__(self, domain: Domain) -> None:
        self.tables = domain.tables

    def whole(self, e: ast.expr) -> Meaning:
        match e:
            case ast.Call(ast.Name("about"), [name]):
                return About(self.read(name, None).node)
            case ast.Call(ast.Name("connect"), [first, second]):
                return Related(self.read(first, None).node, self.read(second, None).node)
            case ast.Compare() | ast.Call(ast.Name("exists" | "has" | "contains" | "starts" | "ends")):
                return self.condition(e, None)
        return self.read(e, None).node

    def read(self, e: ast.expr, member: Typed | None, wanted: list[str] | None = None) -> Typed:
        match e:
            case ast.Constant(str(name)):
                return self.named(name, wanted)
            case ast.Constant(bool(value)):
                return Typed(tree.Constant(value), "boolean")
            case ast.Constant(value):
                return Typed(tree.Constant(float(value)), "number")
            case ast.UnaryOp(ast.USub(), ast.Constant(value)):
                return Typed(tree.Constant(-float(value)), "number")
            case ast.Name("it") if member:
                return member
            case ast.Name("them") if member and member.members:
                return Typed(tree.Members(), member.members)
            case ast.Name(name) if member and member.table and name in self.tables[member.table].columns:
                return self.follow(member, name)
            case ast.Name(name) if name in self.tables:
                return Typed(tree.All(name), f"table {name}")
            case ast.Attribute(of, name):
                owners = [f"table {table.id}" for table in self.tables.values() if name in table.columns]
                return self.follow(self.read(of, member, owners), name)
            case ast.BinOp(left, ast.BitOr() | ast.BitAnd() as operator, right):
                first = self.read(left, member, wanted)
                second = self.read(right, member, [first.holds])
                joined = tree.Or if isinstance(operator, ast.BitOr) else tree.And
                return Typed(joined((first.node, second.node)), first.holds)
            case ast.BinOp(left, operator, right):
                left, right = self.quantity(left, member), self.quantity(right, member)
                return Typed(tree.Arithmetic(left.node, _ARITHMETIC[type(operator)], right.node), "number")
            case ast.Call(ast.Name(function), arguments):
                return self.function(function, arguments, member)
            case ast.Call(ast.Attribute(of, method), arguments):
                wanted = [self.column(arguments[0]).holds] if method == "back" else wanted
                return self.method(self.read(of, member, wanted), method, arguments, member)
        raise Mistake(f"`{ast.unparse(e)}` is no table, and no column of what it is applied to")

    def named(self, name: str, wanted: list[str] | None) -> Typed:
        found = {f"table {table.id}": node for table in self.tables.values() if (node := table.find(name))}
        columns = (column for table in self.tables.values() for column in table.columns.values())
        if any(name in cell for column in columns if column.holds == "text" for cell in column.cells):
            found["text"] = name
        for holds, node in found.items():
            if wanted is None or holds in wanted or _ANYTHING in wanted:
                return Typed(tree.Entity(node), holds)
        raise Mistake(f'the data has no {" or ".join(wanted or ["thing"])} called "{name}"')

    def column(self, e: ast.expr) -> Column:
        return self.tables[e.value.id].columns[e.attr]

    def follow(self, of: Typed, name: str) -> Typed:
        tables = self.tables.values() if of.holds == _ANYTHING else [self.tables[of.table]] if of.table else []
        for column in (table.columns[name] for table in tables if name in table.columns):
            return Typed(tree.Follow(of.node, column.relation), column.holds)
        raise Mistake(f"a {of.holds} has no column {name}")

    def back(self, of: Typed, column: Column) -> Typed:
        if of.holds not in (column.holds, _ANYTHING):
            raise Mistake(f"{column.relation} does not lead to a {of.holds}")
        reached = tree.Follow(of.node, column.relation, inverse=True)
        return Typed(tree.And((reached, tree.All(column.table))), f"table {column.table}")

    def quantity(self, e: ast.expr, member: Typed | None) -> Typed:
        if (read := self.read(e, member)).holds not in ("number", "date"):
            raise Mistake(f"`{ast.unparse(e)}` is a {read.holds}, not a number or a date")
        return read

    def function(self, name: str, arguments: list[ast.expr], member: Typed | None) -> Typed:
        (argument,) = arguments
        if name == "unknown":
            return Typed(unknown_name(argument.value), _ANYTHING)
        if name == "date":
            return Typed(tree.Date(argument.value), "date")
        if name == "every":
            return self.read(argument, None)
        if name == "back" and member:
            return self.back(member, self.column(argument))
        if name == "repeat" and member:
            return self.method(member, name, arguments, member)
        if name == "count":
            return Typed(tree.Count(self.read(argument, member).node), "number")
        values = self.quantity(argument, member)
        if name == "age":
            return Typed(tree.Age(values.node, TODAY), "number")
        if not isinstance(values.node, tree.Follow):
            raise Mistake(f"{name} needs a path that ends in a column")
        return Typed(tree.Aggregate(_AGGREGATES[name], values.node), values.holds)

    def method(self, of: Typed, name: str, arguments: list[ast.expr], outer: Typed | None) -> Typed:
        each = replace(of, node=tree.Each())
        match name, arguments:
            case "back", [column]:
                return self.back(of, self.column(column))
            case "repeat", [ast.Call(ast.Name("back"), [column])]:
                return Typed(tree.Follow(of.node, self.column(column).relation, True, True), of.holds)
            case "repeat", [ast.Name(column)]:
                return replace(step := self.follow(of, column), node=replace(step.node, transitive=True))
            case "where", [_, *_]:
                return replace(of, node=reduce(lambda kept, e: self.keep(kept, e, each), arguments, of.node))
            case "without", [other]:
                return replace(of, node=tree.Except(of.node, self.read(other, outer, [of.holds]).node))
            case "top" | "bottom", [by, *n]:
                top = tree.Top(of.node, self.quantity(by, each).node, n[0].value if n else 1, name == "bottom")
                return replace(of, node=top)
            case "by", [ast.Call(ast.Name("year" | "month" as period), [path])]:
                return Typed(tree.Group(of.node, self.quantity(path, each).node, period), "date", of.holds)
            case "by", [path]:
                keys = self.read(path, each)
                return Typed(tree.Group(of.node, keys.node), keys.holds, of.holds)
            case "show", [_, *_]:
                return replace(of, node=tree.Table(of.node, tuple(self.read(e, each).node for e in arguments)))
            case "summary", [_, *_]:
                return Typed(tree.Row(tuple(self.read(e, of).node for e in arguments)), "number")
            case "order" | "order_desc", [_, *_]:
                table = of.node if isinstance(of.node, tree.Table) else tree.Table(of.node, (tree.Each(),))
                keys = tuple(tree.Order(self.read(e, each).node, name == "order_desc") for e in arguments)
                return replace(of, node=replace(table, order=table.order + keys))
        raise Mistake(f"there is no method {name} with {len(arguments)} arguments")

    def keep(self, of: tree.Set, e: ast.expr, each: Typed) -> tree.Set:
        """The tree negates and joins sets, not conditions."""
        among = tree.All(each.table) if each.table and not each.members else of
        match e:
            case ast.UnaryOp(ast.Not(), condition):
                return tree.Except(of, self.keep(among, condition, each))
            case ast.BoolOp(ast.And(), conditions):
                return reduce(lambda kept, part: self.keep(kept, part, each), conditions, of)
            case ast.BoolOp(ast.Or(), conditions):
                return tree.And((of, tree.Or(tuple(self.keep(among, part, each) for part in conditions))))
        return tree.Keep(of, self.condition(e, each))

    def condition(self, e: ast.expr, each: Typed | None) -> tree.Condition:
        match e:
            case ast.Call(ast.Name("has" | "exists"), [path]):
                return tree.Exists(self.read(path, each).node)
            case ast.Call(ast.Name(function), [path, ast.Constant(str(text))]) if function in _PLACES:
                return tree.Contains(self.read(path, each).node, text, _PLACES[function])
            case ast.Compare(left, [operator], [right]):
                first = self.read(left, each)
                second, sign = self.read(right, each, [first.holds]), _COMPARISONS[type(operator)]
                quantities = {first.holds, second.holds} <= {"number", "date"}
                if not quantities and (sign not in ("=", "!=") or second.holds not in (first.holds, _ANYTHING)):
                    raise Mistake(f"`{ast.unparse(e)}` compares a {first.holds} with a {second.holds}")
                return tree.Compare(first.node, sign, second.node)
        raise Mistake(f"`{ast.unparse(e)}` is no condition")
