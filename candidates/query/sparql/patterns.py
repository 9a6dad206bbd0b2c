"""The graph patterns for a plan's sets, values and conditions.

SPARQL 1.1 has no subquery that sees the member in hand. So a subquery that needs one finds the members again, from its
`Scope`, and is joined back by their variables. A pattern may match twice, so whatever counts or adds selects DISTINCT.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from candidates.query import tree
from candidates.query.access import FIGURES, SPELLED_NUMBER
from candidates.query.arrays import among
from candidates.query.nouns import Nouns
from candidates.query.plan import SETS, Plan, sorts_as_figures
from candidates.query.sparql.vocabulary import NoSparql, Vocabulary, number_literal
from kg_embed.graph.steps import is_backward, opposite
from kg_embed.graph.terms import quoted
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import fold

MAX_LINES = 5_000
_MOST_NAMESAKES = 20  # More are matched by their name, and not listed.
_FUNCTIONS = {"sum": "SUM", "mean": "AVG", "min": "MIN", "max": "MAX"}
_PLACES = {"anywhere": "CONTAINS", "start": "STRSTARTS", "end": "STRENDS"}

Lines = list[str]


class Scope(NamedTuple):
    """The member in hand."""

    keys: tuple[str, ...] = ()  # The variables that tell members apart. The last is the member.
    domain: tuple[str, ...] = ()  # A pattern that binds the keys, with one solution for each member.
    members: Callable[[str], Lines] | None = None  # For groups, the pattern that binds a variable to their members.


def block(opening: str, lines: Lines | tuple[str, ...], closing: str = "}") -> Lines:
    if len(lines) > MAX_LINES:
        raise NoSparql(f"The query would take more than {MAX_LINES:,} lines of SPARQL, which is the limit.")
    if len(lines) == 1:
        return [f"{opening} {lines[0]} {closing}"]
    return [opening, *(f"  {line}" for line in lines), closing]


def subquery(selected: list[str], lines: Lines, group_by: tuple[str, ...] = (), ending: str = "") -> Lines:
    ending = " ".join(filter(None, ["}", f"GROUP BY {' '.join(group_by)}" if group_by else "", ending, "}"]))
    return block(f"{{ SELECT {' '.join(selected)} WHERE {{", lines, ending)


def distinct(variables: list[str] | tuple[str, ...], lines: Lines) -> Lines:
    return subquery(["DISTINCT", *dict.fromkeys(variables)], lines)


class Patterns:
    """Each pattern is written to follow one that binds its scope's keys."""

    def __init__(self, vocabulary: Vocabulary, typed: TypedGraph) -> None:
        self.vocabulary, self.typed = vocabulary, typed
        self._used: Counter[str] = Counter(["none"])

    def variable(self, name: str | Plan) -> str:
        words = name if isinstance(name, str) else Nouns(self.typed).noun(name.node)
        stem = "_".join(re.findall("[a-z]+", " ".join(fold(words)))[:4]) or "value"
        self._used[stem] += 1
        return f"?{stem}{self._used[stem] if self._used[stem] > 1 else ''}"

    def term(self, plan: Plan, scope: Scope, relations: tuple[int, ...] = ()) -> tuple[Lines, str]:
        """A pattern, and the variable or constant that stands for what the plan gives."""
        if isinstance(plan.node, tree.Each):
            return [], scope.keys[-1]
        if isinstance(plan.node, tree.Entity):
            return [], self.vocabulary.term(plan.number, relations or plan.shape.relations)
        if isinstance(plan.node, tree.Constant | tree.Date):
            return [], self._literal(plan)
        variable = self.variable(plan)
        return self.bind(plan, scope, variable, relations), variable

    def bind(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...] = ()) -> Lines:
        """The pattern that binds a variable to what the plan gives. An Entity is written as a value of `relations`."""
        return _METHODS[type(plan.node)](self, plan, scope, variable, plan.shape.relations or relations)

    def alone(self, plan: Plan, scope: Scope, lines: Lines) -> Lines:
        """A pattern that can stand in a group of its own. Plain triples need no keys before them."""
        needs_keys = plan.per_member and not all(line.endswith(" .") and line[0] in "?<" for line in lines)
        return [*scope.domain, *lines] if needs_keys else lines

    def within(self, plan: Plan, scope: Scope, lines: Lines) -> tuple[tuple[str, ...], Lines]:
        """The keys that a plan's results depend on, and its pattern for just the members in hand."""
        return (scope.keys, [*scope.domain, *lines]) if plan.per_member else ((), lines)

    def scope_of(self, plan: Plan, outer: Scope, variable: str, lines: Lines) -> Scope:
        """The scope whose members are the set that `lines` binds to the variable."""
        outer_keys, lines = self.within(plan, outer, lines)
        if not plan.shape.members:
            return Scope((variable,), tuple(distinct([variable], lines)))
        while not isinstance(plan.node, tree.Group):
            plan = plan.parts[0]
        keys = (*outer_keys, variable)

        def members(member: str) -> Lines:
            return distinct([*keys, member], self.within(plan, outer, self._grouping(plan, outer, variable, member))[1])

        return Scope(keys, tuple(distinct(keys, lines)), members)

    # Sets

    def _fixed(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        return [f"VALUES {variable} {{ {self.term(plan, scope, relations)[1]} }}"]

    def _all(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        return _union([[pattern] for pattern in self.vocabulary.kind(plan.number, variable)])

    def _each(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        return block("{", [*scope.domain, f"BIND({scope.keys[-1]} AS {variable})"])

    def _members(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        return scope.members(variable)  # type: ignore[misc]

    def _follow(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        lines, source = self.term(plan.parts[0], scope, self.source_relations(plan))
        return [*lines, self.triple(plan, source, variable)]

    def source_relations(self, follow: Plan) -> tuple[int, ...]:
        return self.vocabulary.access.value_type(opposite(follow.number))[1]

    def triple(self, follow: Plan, source: str, target: str) -> str:
        steps = self.typed.equivalents(follow.number)
        if is_backward(follow.number):
            source, target, steps = target, source, list(map(opposite, steps))
        return f"{source} {self.vocabulary.path(steps)}{'+' * follow.node.transitive} {target} ."

    def _and(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        return [line for part in plan.parts for line in self.bind(part, scope, variable, relations)]

    def _or(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        return _union([self.alone(part, scope, self.bind(part, scope, variable, relations)) for part in plan.parts])

    def _except(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        of, without = (self.bind(part, scope, variable, relations) for part in plan.parts)
        return [*of, *block("MINUS {", self.alone(plan.parts[1], scope, without))]

    def _keep(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        of, where = plan.parts
        lines = self.bind(of, scope, variable, relations)
        return [*lines, *self.condition(where, self.scope_of(of, scope, variable, lines))]

    def _top(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        (of, by), n, lowest = plan.parts, plan.node.n, plan.node.lowest
        lines = self.bind(of, scope, variable, relations)
        key, last = self.variable("key"), self.variable("last")
        ranked = self.best(by, self.scope_of(of, scope, variable, lines), key, not lowest)
        if not plan.per_member:
            first = subquery([key], ranked, ending=f"ORDER BY {'ASC' if lowest else 'DESC'}({key}) LIMIT {n}")
            limit = subquery([f"({'MAX' if lowest else 'MIN'}({key}) AS {last})"], first)
            return [*limit, *ranked, f"FILTER({key} {'<=' if lowest else '>='} {last})"]
        # A member is among the first n if fewer than n others are ahead of it.
        ranked, rival = distinct([*scope.keys, variable, key], [*scope.domain, *lines, *ranked]), self.variable("rival")
        rivals = subquery([*scope.keys, f"({variable} AS {rival})", f"({key} AS {last})"], ranked)
        ahead = block("OPTIONAL {", [*rivals, f"FILTER({last} {'<' if lowest else '>'} {key})"])
        keys = (*scope.keys, variable)
        return subquery([*keys], [*ranked, *ahead], keys, f"HAVING(COUNT(DISTINCT {rival}) < {n})")

    def best(self, by: Plan, scope: Scope, variable: str, highest: bool) -> Lines:
        """A subquery for each member's highest or lowest value, or name."""
        lines, term = self.term(by, scope)
        reading, value = self.sort_key(by, term)
        lines = [*scope.domain, *lines, *reading, *self._needs(value)]
        return subquery([*scope.keys, f"({'MAX' if highest else 'MIN'}({value}) AS {variable})"], lines, scope.keys)

    def _group(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        return self._grouping(plan, scope, variable, self.variable(plan.parts[0]))

    def _grouping(self, plan: Plan, scope: Scope, key: str, member: str) -> Lines:
        of, by = plan.parts
        lines = self.bind(of, scope, member)
        inner = self.scope_of(of, scope, member, lines)
        if not plan.node.period:
            return [*lines, *self.bind(by, inner, key)]
        found, value = self.value(by, inner, plan.node.period)
        return [*lines, *found, *_assign(value, key)]

    # Values

    def _literal(self, plan: Plan) -> str:
        if isinstance(plan.node, tree.Date):
            return str(int(plan.number)) if plan.shape.type == "year" else quoted(plan.node.iso)
        value = plan.node.value
        return (
            quoted(value)
            if isinstance(value, str)
            else str(value).lower()
            if isinstance(value, bool)
            else number_literal(value)
        )

    def name(self, term: str, searched: str | None = None) -> tuple[Lines, str]:
        """A node's label, or else the end of its IRI, or a literal's own text."""
        lines, labels = [], []
        for property, language in self.vocabulary.labels:
            label = self.variable("label")
            test = "" if language is None else f" FILTER(LCASE(LANG({label})) = {quoted(language)})"
            lines.append(f"OPTIONAL {{ {term} {property} {label}{test} }}")
            labels.append(f"STR({label}), ")
        own = f"STR({term})"
        if self.vocabulary.terms.is_rdf:
            decoding, local = self.vocabulary.local_name(term, searched, self.variable)
            lines, own = [*lines, *decoding], f"IF(isIRI({term}), {local}, {own})"
        return lines, f'COALESCE({"".join(labels)}{own}, "")'

    def read(self, plan: Plan, term: str) -> tuple[Lines, str]:
        """An expression for a term's value: a number, or ISO text for a date or a month. It is unbound if unfit."""
        if plan.shape.type == "boolean" and not plan.shape.has_nodes:
            return [], str(int(plan.number))
        if type(plan.node) not in SETS or not plan.shape.has_nodes:
            return [], term
        lines, variable = [], self.variable("value")
        if plan.shape.relations:
            reader = self.vocabulary.reader(plan.shape.relations)
            value = reader.template.format(term)
            if not reader.exceptions and not reader.may_fail and term.startswith("?"):
                return [], value
            if reader.exceptions:
                odd, written = self.variable("odd"), self.variable("written")
                rows = [f"({known} {meant})" for known, meant in reader.exceptions]
                lines = block(
                    "OPTIONAL {", [*block(f"VALUES ({written} {odd}) {{", rows), f"FILTER(sameTerm({written}, {term}))"]
                )
                value = f"IF(BOUND({odd}), IF(sameTerm({odd}, false), ?none, {odd}), {value})"
        else:
            lines, name = self.name(term, "-.")
            value = f"IF(REGEX({name}, {quoted(SPELLED_NUMBER)}), xsd:decimal({name}), ?none)"
        return [*lines, f"BIND({value} AS {variable})"], variable

    def sort_key(self, plan: Plan, term: str) -> tuple[Lines, str]:
        if plan.shape.type:
            return self.read(plan, term)
        lines, name = self.name(term)
        if not sorts_as_figures(plan, self.vocabulary.access):
            return lines, name
        figure = f'IF(REGEX({name}, {quoted(FIGURES)}), xsd:decimal(REPLACE({name}, ":", "")), ?none)'
        return [*lines, f"BIND({figure} AS {(variable := self.variable('value'))})"], variable

    def _needs(self, value: str) -> Lines:
        return [f"FILTER(BOUND({value}))"] if re.fullmatch(r"\?value\d*", value) else []

    def value(self, plan: Plan, scope: Scope, basis: str | None = None) -> tuple[Lines, str]:
        """A pattern, and an expression for the plan's value as the type `basis`."""
        lines, term = self.term(plan, scope)
        reading, value = self.read(plan, term)
        if plan.shape.type in ("date", "month") and basis not in (None, plan.shape.type):
            length = {"day": 10, "month": 7, "year": 4}[basis]
            cut = (
                quoted(plan.node.iso[:length]) if isinstance(plan.node, tree.Date) else f"SUBSTR({value}, 1, {length})"
            )
            value = f"xsd:integer({cut})" if basis == "year" else cut
        return [*lines, *reading], value

    def _count(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        of, member = plan.parts[0], self.variable(plan.parts[0])
        lines, keys = self.bind(of, scope, member), scope.keys if plan.per_member else ()
        if keys and not isinstance(of.node, tree.Members):
            lines = [*scope.domain, *block("OPTIONAL {", self.alone(of, scope, lines))]
        return subquery([*keys, f"(COUNT(DISTINCT {member}) AS {variable})"], lines, keys)

    def _aggregate(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        follow = plan.parts[0]
        source, target = self.variable(follow.parts[0]), self.variable(follow)
        lines = self.bind(follow.parts[0], scope, source, self.source_relations(follow))
        keys, lines = self.within(plan, scope, [*lines, self.triple(follow, source, target)])
        if isinstance(follow.parts[0].node, tree.Each):
            source, lines = keys[-1], [*scope.domain, self.triple(follow, keys[-1], target)]
        reading, value = self.read(follow, target)
        lines = [*distinct([*keys, source, target], lines), *reading, *self._needs(value)]
        figure = f"({_FUNCTIONS[plan.node.function]}({value}) AS {variable})"
        return subquery([*keys, figure], lines, keys, "" if keys else "HAVING(COUNT(*) > 0)")

    def _arithmetic(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        lines, values = [], []
        for side in plan.parts:
            found, value = self.value(side, scope, plan.basis)
            if plan.basis in ("date", "month"):
                counting, value = self._since_year_zero(value, plan.basis)
                found += counting
            lines += found
            values.append(value)
        sign = plan.node.operator
        result = f"({values[0]}) {sign} ({values[1]})"
        if sign == "/":
            lines.append(f"FILTER({values[1]} != 0)")
        if sign in "*/":  # An engine may give no value where its decimals run out of digits.
            result = f"COALESCE({result}, xsd:double{result})"
        return [*lines, *_assign(result, variable)]

    def _since_year_zero(self, iso: str, unit: str) -> tuple[Lines, str]:
        """ISO text as a count of days or months. SPARQL 1.1 cannot subtract dates."""
        text, months, year = self.variable("iso"), self.variable("months"), self.variable("year")
        # Counting from March puts the leap day at the end of the year.
        lines = [f"BIND({iso} AS {text})", f"BIND(12 * {_part(text, 1, 4)} + {_part(text, 6)} - 3 AS {months})"]
        if unit == "month":
            return lines, months
        leap_days = f"FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
        day = f"FLOOR((153 * ({months} - 12 * {year}) + 2) / 5) + {_part(text, 9)}"
        seconds = f"3600 * {_part(text, 12)} + 60 * {_part(text, 15)} + xsd:decimal(SUBSTR({text}, 18))"
        days = f"365 * {year} + ({leap_days}) + {day} + COALESCE(({seconds}) / 86400, 0)"
        return [*lines, f"BIND(FLOOR({months} / 12) AS {year})"], days

    def _age(self, plan: Plan, scope: Scope, variable: str, relations: tuple[int, ...]) -> Lines:
        lines, value = self.value(plan.parts[0], scope)
        year, day = int(plan.node.on[:4]), quoted(plan.node.on[5:])
        if plan.parts[0].shape.type not in ("date", "month"):
            return [*lines, *_assign(f"{year} - ({value})", variable)]
        is_early = f'SUBSTR(CONCAT({value}, "-01"), 6, 5) > {day}'
        return [*lines, *_assign(f"({year} - {_part(value, 1, 4)}) - IF({is_early}, 1, 0)", variable)]

    # Conditions

    def condition(self, plan: Plan, scope: Scope) -> Lines:
        node, left, right = plan.node, plan.parts[0], plan.parts[-1]
        if isinstance(node, tree.Exists):
            return self.term(left, scope)[0]
        if (others := self._fixed_terms(plan)) is not None:
            if node.operator == "=" and len(others) == 1 and isinstance(left.node, tree.Follow):
                lines, source = self.term(left.parts[0], scope, self.source_relations(left))
                return [*lines, self.triple(left, source, others[0])]
            lines, term = self.term(left, scope)
            is_one = " || ".join(f"sameTerm({term}, {other})" for other in others) or "1 = 0"
            return [*lines, f"FILTER({is_one})" if node.operator == "=" else f"FILTER(!({is_one}))"]
        if plan.basis == "node":
            lines, one = self.term(left, scope, right.shape.relations)
            more, other = self.term(right, scope, left.shape.relations)
            return [*lines, *more, f"FILTER({'!' * (node.operator == '!=')}sameTerm({one}, {other}))"]
        if isinstance(node, tree.Contains) and not all(map(self.vocabulary.terms.keeps_literals, left.shape.relations)):
            variable = self.variable(left)
            matching = self.vocabulary.values_containing(left.shape.relations, node.text, node.place)
            return [*self.bind(left, scope, variable), f"VALUES {variable} {{ {' '.join(matching)} }}"]
        if isinstance(node, tree.Contains) or plan.basis == "text":
            lines, term = self.term(left, scope)
            naming, name = self.name(term, node.text if isinstance(node, tree.Contains) else right.node.value)
            if isinstance(node, tree.Contains):
                test = f"{_PLACES[node.place]}(LCASE({name}), {quoted(node.text.lower())})"
            else:
                test = f"LCASE({name}) {node.operator} {quoted(right.node.value.lower())}"
            return [*lines, *naming, f"FILTER({test})"]
        (lines, one), (more, other) = (self.value(side, scope, plan.basis) for side in plan.parts)
        if left.shape.type is None and node.operator == "!=":  # A name that spells no number differs from any.
            return [*lines, *more, *self._needs(other), f"FILTER(COALESCE({one} != {other}, true))"]
        return [*lines, *more, f"FILTER({one} {node.operator} {other})"]

    def _fixed_terms(self, plan: Plan) -> list[str] | None:
        """The few terms that a comparison's right side stands for, if it is an entity or a name."""
        left, right = plan.parts[0], plan.parts[-1]
        if plan.basis == "node" and isinstance(right.node, tree.Entity):
            return [self.vocabulary.term(right.number, left.shape.relations)]
        if plan.basis != "text":
            return None
        nodes = self.typed.called(text := right.node.value).astype("int32")
        nodes = nodes[self.vocabulary.access.are_called(nodes, text)]  # The lookup ignores spaces at either end.
        if left.shape.step is not None:
            nodes = nodes[among(nodes, self.vocabulary.access.pairs(opposite(left.shape.step))[0])]
        if len(nodes) > _MOST_NAMESAKES or any(id.startswith("_:") for id in self.vocabulary.access.ids(nodes)):
            return None
        return [self.vocabulary.term(node, left.shape.relations) for node in nodes.tolist()]


def _union(branches: list[Lines]) -> Lines:
    if len(branches) == 1:
        return branches[0]
    return [line for at, lines in enumerate(branches) for line in block("UNION {" if at else "{", lines)]


def _assign(expression: str, variable: str) -> Lines:
    return [f"BIND({expression} AS {variable})", f"FILTER(BOUND({variable}))"]


def _part(iso: str, start: int, length: int = 2) -> str:
    return f"xsd:integer(SUBSTR({iso}, {start}, {length}))"


_METHODS: dict[type, Any] = {
    tree.Entity: Patterns._fixed,
    tree.Constant: Patterns._fixed,
    tree.Date: Patterns._fixed,
    tree.All: Patterns._all,
    tree.Each: Patterns._each,
    tree.Members: Patterns._members,
    tree.Follow: Patterns._follow,
    tree.And: Patterns._and,
    tree.Or: Patterns._or,
    tree.Except: Patterns._except,
    tree.Keep: Patterns._keep,
    tree.Top: Patterns._top,
    tree.Group: Patterns._group,
    tree.Count: Patterns._count,
    tree.Aggregate: Patterns._aggregate,
    tree.Arithmetic: Patterns._arithmetic,
    tree.Age: Patterns._age,
}
