"""What the results of a query's nodes are called, and the headings of its columns."""

import re
from dataclasses import replace
from typing import Any

from candidates.query import tree
from candidates.query.access import access_to
from candidates.query.wording import Wording, wording
from kg_embed.graph.steps import forward, opposite, step_along
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import plural

SIGNS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}
_FUNCTIONS = {"sum": "total", "mean": "average", "min": "lowest", "max": "highest"}
_FUNCTIONS_OF_DATES = _FUNCTIONS | {"min": "earliest", "max": "latest"}
_KEY = re.compile(r"(?P<kind>.+) (code|key|no|nr|num|number)")
_NAMING_SHARE = 0.8  # A step's targets are called after a kind only if this share of them are of it.
_SEVERAL = 1.5  # From this many facts for each source, a step is spoken of in the plural.


def headings(query: tree.Query, typed: TypedGraph) -> list[str]:
    """A short heading for each column. No two are the same."""
    nouns = Nouns(typed)
    of = query.of if isinstance(query, tree.Table) else None
    columns = query.columns if isinstance(query, tree.Table | tree.Row) else [query]
    short = [nouns.noun(column, of) for column in columns]
    found: list[str] = []
    for column, heading in zip(columns, short, strict=True):
        if short.count(heading) > 1 and isinstance(column, tree.Follow) and not isinstance(column.of, tree.Each):
            heading = f"{nouns.noun(column.of, of)} {heading}"
        numbered = (f"{heading} {number}" for number in range(2, len(columns) + 2))
        found.append(next(text for text in (heading, *numbered) if text not in found))
    return found


def constant_text(node: tree.Constant | tree.Date) -> str:
    if isinstance(node, tree.Date):
        return node.iso if "-" in node.iso else f"the year {node.iso}"
    return f"“{node.value}”" if isinstance(node.value, str) else str(node.value).lower().removesuffix(".0")


def beneath_filters(node: Any) -> Any:
    """The set that any `Keep` and `Top` nodes choose from."""
    while isinstance(node, tree.Keep | tree.Top):
        node = node.of
    return node


class Nouns:
    """An id that the graph lacks stands for its own name, so that a query can be read before it is checked."""

    def __init__(self, typed: TypedGraph) -> None:
        self.typed, self.access = typed, access_to(typed)

    def noun(self, node: Any, of: Any = None) -> str:
        """What one of a node's results is called. `of` is the set whose member is in hand."""
        match node:
            case tree.All():
                kind = self.typed.kind_number(node.kind)
                return node.kind if kind is None else self.typed.schema.kinds[kind].name
            case tree.Each() if of is not None:
                return self.noun(of)
            case tree.Members():
                return self.noun(group.of) if isinstance(group := beneath_filters(of), tree.Group) else "member"
            case tree.Follow():
                return (not node.inverse and self.wording(node).noun) or self.target_noun(node)
            case tree.And():
                return self.noun(next((part for part in node.parts if isinstance(part, tree.All)), node.parts[0]), of)
            case tree.Or():
                return " or ".join(dict.fromkeys(self.noun(part, of) for part in node.parts))
            case tree.Except() | tree.Keep() | tree.Top():
                return self.noun(node.of, of)
            case tree.Group():
                return node.period or self.noun(node.by, node.of)
            case tree.Count():
                return f"number of {plural(self.noun(node.of, of))}"
            case tree.Aggregate():
                return f"{self.function(node.function, node.of)} {self.noun(node.of, of)}"
            case tree.Arithmetic():
                return f"{self.noun(node.left, of)} {SIGNS[node.operator]} {self.noun(node.right, of)}"
            case tree.Constant() | tree.Date():
                return constant_text(node)
        return {tree.Age: "age", tree.Entity: "name", tree.Each: "name"}.get(type(node), "answer")

    def wording(self, node: tree.Follow) -> Wording:
        if (relation := self.typed.relation_number(node.relation)) is None:
            return wording(node.relation, None)
        name = self.access.relation_label(relation)
        if (key := _KEY.fullmatch(name)) and key["kind"] == self.target_noun(replace(node, inverse=False)):
            name = key["kind"]  # A foreign key called "course code" leads to the course, and not to its code.
        return wording(name, self.access.value_type(forward(relation))[0])

    def is_category(self, node: Any) -> bool:
        """Whether it is an entity with no facts of its own, such as a status."""
        if not isinstance(node, tree.Entity) or (number := self.access.node(node.id)) is None:
            return False
        return not self.typed.graph.has_own_facts(number)

    def _step(self, node: tree.Follow) -> int | None:
        relation = self.typed.relation_number(node.relation)
        return None if relation is None else step_along(relation, node.inverse)

    def value_type(self, node: tree.Follow) -> str | None:
        return None if (step := self._step(node)) is None else self.access.value_type(step)[0]

    def target_noun(self, node: tree.Follow) -> str:
        """The kind that a step leads to, or "thing" if it leads to several."""
        if (step := self._step(node)) is None:
            return "thing"
        if value_type := self.value_type(node):
            return value_type
        kind, count = next(iter(self.typed.schema.source_kind_counts(opposite(step)).items()), (None, 0))
        if kind is None or count < _NAMING_SHARE * self.typed.by_step.source_counts[opposite(step)]:
            return "thing"
        return self.typed.schema.kinds[kind].name

    def leads_to_several(self, node: tree.Follow) -> bool:
        """Whether a step does so as a rule."""
        step, by_step = self._step(node), self.typed.by_step
        return step is not None and bool(by_step.fact_counts[step] > _SEVERAL * by_step.source_counts[step])

    def is_date(self, node: Any) -> bool:
        if isinstance(node, tree.Aggregate):
            return node.function in ("min", "max") and self.is_date(node.of)
        if isinstance(node, tree.Follow):
            return self.value_type(node) in ("date", "year")
        return isinstance(node, tree.Date)

    def function(self, function: str, values: Any) -> str:
        """Such as "total", or "earliest" for the lowest of dates."""
        return (_FUNCTIONS_OF_DATES if self.is_date(values) else _FUNCTIONS)[function]
