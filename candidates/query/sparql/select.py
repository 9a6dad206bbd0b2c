"""The SELECT around a query's patterns, with the same columns as its result."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from candidates.query import tree
from candidates.query.access import access_to
from candidates.query.plan import CONDITIONS, Plan, make_plan
from candidates.query.sparql.patterns import Lines, Patterns, Scope, block, distinct
from candidates.query.sparql.vocabulary import Vocabulary
from candidates.query.tables import column_key, shared_start
from kg_embed.graph.terms import XSD
from kg_embed.graph.typed import TypedGraph

_vocabularies: "WeakKeyDictionary[TypedGraph, Vocabulary]" = WeakKeyDictionary()


def to_sparql(query: tree.Query, typed: TypedGraph) -> str:
    """It selects terms where the result has names. Raises `NoSparql` for the little that SPARQL cannot say."""
    access = access_to(typed)
    if typed not in _vocabularies:
        _vocabularies[typed] = Vocabulary(access)
    plan, patterns = make_plan(query, access), Patterns(_vocabularies[typed], typed)
    if type(query) in CONDITIONS:
        lines = block(
            f"SELECT (COUNT(*) > 0 AS {patterns.variable('answer')}) WHERE {{", patterns.condition(plan, Scope())
        )
    elif isinstance(query, tree.Table | tree.Row):
        lines = _Table(plan, patterns).select()
    else:
        variable = patterns.variable(plan)
        lines = block(f"SELECT DISTINCT {variable} WHERE {{", patterns.bind(plan, Scope(), variable))
    text = "\n".join(lines)
    return f"PREFIX xsd: <{XSD}>\n{text}" if "xsd:" in text else text


@dataclass
class _Column:
    """A column is an OPTIONAL, inside that of the column that its step starts from."""

    plan: Plan
    variable: str
    lines: Lines
    children: list["_Column"] = field(default_factory=list)
    sorting: Lines = field(default_factory=list)

    def pattern(self) -> Lines:
        return [
            *self.lines,
            *self.sorting,
            *(line for child in self.children for line in block("OPTIONAL {", child.pattern())),
        ]


class _Table:
    def __init__(self, plan: Plan, patterns: Patterns) -> None:
        self.plan, self.patterns = plan, patterns
        self.scope, self.root = Scope(), _Column(plan, "", [])
        self.columns: dict[object, _Column] = {}
        if isinstance(plan.node, tree.Table):
            of = plan.parts[0]
            variable = patterns.variable(of)
            self.scope = patterns.scope_of(of, Scope(), variable, patterns.bind(of, Scope(), variable))
            self.root = self.columns[tree.Each()] = _Column(of, variable, list(self.scope.domain))

    def select(self) -> Lines:
        node, is_table = self.plan.node, isinstance(self.plan.node, tree.Table)
        parts = self.plan.parts[is_table:]
        shown = [self._place(part).variable for part in parts[: len(node.columns)]]
        orders = zip(parts[len(node.columns) :], node.order, strict=True) if is_table else ()
        keys = {self._sort_key(by, order.descending): order.descending for by, order in orders}
        lines, walked = self.root.pattern(), [column.variable for column in self.columns.values()]
        if not is_table:
            lines.append(f"FILTER({' || '.join(f'BOUND({variable})' for variable in shown)})")
        selected = [
            f"({variable} AS {self.patterns.variable('again')})" if variable in shown[:at] else variable
            for at, variable in enumerate(shown)
        ]
        if set(walked) <= set(shown):
            lines = block(f"SELECT DISTINCT {' '.join(selected)} WHERE {{", lines)
        else:
            lines = block(f"SELECT {' '.join(selected)} WHERE {{", distinct([*walked, *keys], lines))
        if keys:
            order = (f"(!BOUND({key})) {'DESC' if descending else 'ASC'}({key})" for key, descending in keys.items())
            lines.append(f"ORDER BY {' '.join(order)}")
        return [*lines, f"LIMIT {node.limit}"] if is_table and node.limit else lines

    def _place(self, plan: Plan, relations: tuple[int, ...] = ()) -> _Column:
        if (key := column_key(plan)) not in self.columns:
            patterns, variable = self.patterns, self.patterns.variable(plan)
            if isinstance(plan.node, tree.Follow):
                parent = self._place(plan.parts[0], patterns.source_relations(plan))
                lines = [patterns.triple(plan, parent.variable, variable)]
            else:
                parent, lines = self.root, patterns.bind(plan, self.scope, variable, relations)
                if not isinstance(plan.node, tree.Count | tree.Aggregate | tree.Members):
                    keys, lines = patterns.within(plan, self.scope, lines)
                    lines = distinct([*keys, variable], lines)
            self.columns[key] = _Column(plan, variable, lines)
            parent.children.append(self.columns[key])
        return self.columns[key]

    def _sort_key(self, by: Plan, descending: bool) -> str:
        patterns, key = self.patterns, self.patterns.variable("order")
        start, rest = shared_start(by, self.columns)
        column = self.columns[start]
        if isinstance(rest.node, tree.Each):
            lines, value = patterns.sort_key(column.plan, column.variable)
            column.sorting += [*lines, f"BIND({value} AS {key})"]
            return key
        scope = self.scope
        if column is not self.root:
            scope = patterns.scope_of(
                column.plan, scope, column.variable, patterns.bind(column.plan, scope, column.variable)
            )
        column.sorting += block("OPTIONAL {", patterns.best(rest, scope, key, descending))
        return key
