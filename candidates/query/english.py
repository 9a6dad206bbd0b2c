"""A query in plain English, and the headings of its columns.

Queries that differ read differently. A phrase that would swallow the words after it is put in brackets.
"""

from typing import Any, NamedTuple

from candidates.query import tree
from candidates.query.access import access_to
from kg_embed.graph.steps import step_along
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import last_words, plural

_COMPARISONS = {
    "=": "is",
    "!=": "is other than",
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
}
_COMPARISONS_OF_DATES = _COMPARISONS | {"<": "is before", "<=": "is up to", ">": "is after", ">=": "is from"}
_SIGNS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}
_FUNCTIONS = {"sum": "total", "mean": "average", "min": "lowest", "max": "highest"}
_FUNCTIONS_OF_DATES = _FUNCTIONS | {"min": "earliest", "max": "latest"}
_PLACES = {"anywhere": "contains", "start": "starts with", "end": "ends with"}
_PLURAL_VERBS = {"has": "have", "is": "are", "was": "were"}
_PREPOSITIONS = frozenset(["in", "of", "by", "to", "at", "on", "for", "from", "with", "as", "into"])


class Phrase(NamedTuple):
    text: str
    open: bool = False  # Whether it ends in a clause that words after it would seem to belong to.

    @property
    def closed(self) -> str:
        return f"({self.text})" if self.open else self.text


def to_english(query: tree.Query, typed: TypedGraph) -> str:
    """Such as "the products whose category is timber, with their price"."""
    return _Writer(typed).phrase(query).text


def noun(node: tree.Query, typed: TypedGraph) -> str:
    """What one of a node's results is called."""
    return _Writer(typed).noun(node)


def headings(query: tree.Query, typed: TypedGraph) -> list[str]:
    """A short heading for each column. No two are the same."""
    writer = _Writer(typed)
    of = query.of if isinstance(query, tree.Table) else None
    columns = query.columns if isinstance(query, tree.Table | tree.Row) else [query]
    short = [writer.noun(column, of) for column in columns]
    found: list[str] = []
    for column, heading in zip(columns, short, strict=True):
        if short.count(heading) > 1 and isinstance(column, tree.Follow) and not isinstance(column.of, tree.Each):
            heading = f"{writer.noun(column.of, of)} {heading}"
        numbered = (f"{heading} {number}" for number in range(2, len(columns) + 2))
        found.append(next(text for text in (heading, *numbered) if text not in found))
    return found


class _Writer:
    def __init__(self, typed: TypedGraph) -> None:
        self.typed, self.access = typed, access_to(typed)

    def phrase(self, node: Any) -> Phrase:
        return getattr(self, f"_{type(node).__name__.lower()}")(node)

    def noun(self, node: Any, of: Any = None) -> str:
        """What one of a node's results is called. `of` is the set whose member is in hand."""
        match node:
            case tree.All():
                return self._kind_name(node.kind)
            case tree.Each() if of is not None:
                return self.noun(of)
            case tree.Members() if of is not None:
                while isinstance(of, tree.Keep | tree.Top):
                    of = of.of
                return self.noun(of.of) if isinstance(of, tree.Group) else "member"
            case tree.Follow():
                words = self._words(node.relation)
                return self._target_noun(node) if node.inverse or _is_verb(words) else words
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
                return f"{self._function(node)} {self.noun(node.of, of)}"
            case tree.Arithmetic():
                return f"{self.noun(node.left, of)} {_SIGNS[node.operator]} {self.noun(node.right, of)}"
            case tree.Constant() | tree.Date():
                return self.phrase(node).text
        return {tree.Age: "age", tree.Entity: "name", tree.Each: "name"}.get(type(node), "answer")

    def _kind_name(self, id: str) -> str:
        kind = self.typed.kind_number(id)
        return id if kind is None else self.typed.schema.kinds[kind].name

    def _words(self, id: str) -> str:
        relation = self.typed.relation_number(id)
        return id if relation is None else self.access.relation_label(relation)

    def _step(self, node: tree.Follow) -> int | None:
        relation = self.typed.relation_number(node.relation)
        return None if relation is None else step_along(relation, node.inverse)

    def _target_noun(self, node: tree.Follow) -> str:
        """The kind that a step mostly leads to."""
        step = self._step(node)
        if step is not None and (value_type := self.access.value_type(step)[0]):
            return value_type
        kinds = () if step is None else self.typed.schema.target_kinds(step)
        return self.typed.schema.kinds[kinds[0]].name if kinds else "thing"

    def _is_date(self, node: Any) -> bool:
        if isinstance(node, tree.Aggregate):
            return node.function in ("min", "max") and self._is_date(node.of)
        if isinstance(node, tree.Follow) and (step := self._step(node)) is not None:
            return self.access.value_type(step)[0] in ("date", "year")
        return isinstance(node, tree.Date)

    def _function(self, node: tree.Aggregate) -> str:
        return (_FUNCTIONS_OF_DATES if self._is_date(node.of) else _FUNCTIONS)[node.function]

    def _own(self, node: Any) -> str | None:
        """For something that reads as the member's own, the words after "whose" or "their"."""
        match node:
            case tree.Members():
                return "members"
            case tree.Follow(of=tree.Each()) if node.inverse or _is_verb(self._words(node.relation)):
                return self._linked(node, "them").removeprefix("the ")
            case tree.Follow(of=tree.Each()):
                return self._relation(node)
            case tree.Follow(inverse=False) if (owner := self._own(node.of)) and not _is_verb(
                self._words(node.relation)
            ):
                owner = f"({owner})" if "them" in owner.split() else owner
                return f"{owner}'{'' if owner.endswith('s') else 's'} {self._relation(node)}"
            case tree.Count() if counted := self._own(node.of):
                is_noun = isinstance(node.of, tree.Follow) and "them" not in counted.split()
                return f"number of {plural(counted) if is_noun else counted}"
            case tree.Aggregate() if values := self._own(node.of):
                return f"{self._function(node)} {values}"
        return None

    def _relation(self, node: tree.Follow) -> str:
        return self._words(node.relation) + " at any depth" * node.transitive

    def _linked(self, node: tree.Follow, start: str) -> str:
        """A step that does not read as "the X of Y"."""
        words, things = self._words(node.relation), plural(self._target_noun(node))
        depth = " at any depth" * node.transitive
        if not _is_verb(words):
            return f"the {things} whose {words}{depth} is {start}"
        if node.inverse:
            return f"the {things} that{depth} {_predicate(words, many=True)} {start}"
        return f"the {things} that{depth} {start} {_predicate(words, many=start == 'them')}"

    def _entity(self, node: tree.Entity) -> Phrase:
        number = self.access.node(node.id)
        return Phrase(node.id if number is None else self.typed.graph.text(number))

    def _constant(self, node: tree.Constant) -> Phrase:
        value = node.value
        if isinstance(value, str | bool):
            return Phrase(f"“{value}”" if isinstance(value, str) else str(value).lower())
        return Phrase(str(value).removesuffix(".0"))

    def _date(self, node: tree.Date) -> Phrase:
        return Phrase(node.iso if "-" in node.iso else f"the year {node.iso}")

    def _all(self, node: tree.All) -> Phrase:
        return Phrase(f"the {plural(self._kind_name(node.kind))}")

    def _each(self, node: tree.Each) -> Phrase:
        return Phrase("it")

    def _members(self, node: tree.Members) -> Phrase:
        return Phrase("its members")

    def _follow(self, node: tree.Follow) -> Phrase:
        of, words = self.phrase(node.of), self._words(node.relation)
        if node.inverse:
            return Phrase(self._linked(node, of.text), of.open or not isinstance(node.of, tree.Entity | tree.Each))
        if _is_verb(words):
            return Phrase(self._linked(node, of.closed))
        if isinstance(node.of, tree.Each):
            return Phrase(f"its {self._relation(node)}")
        return Phrase(f"the {self._relation(node)} of {of.text}", of.open)

    def _and(self, node: tree.And) -> Phrase:
        first, *others = map(self.phrase, node.parts)
        return (
            Phrase(f"{first.closed} that are also {' and '.join(part.closed for part in others)}", True)
            if others
            else first
        )

    def _or(self, node: tree.Or) -> Phrase:
        return Phrase("either " + " or ".join(self.phrase(part).closed for part in node.parts), True)

    def _except(self, node: tree.Except) -> Phrase:
        return Phrase(f"{self.phrase(node.of).closed} except {self.phrase(node.without).closed}", True)

    def _keep(self, node: tree.Keep) -> Phrase:
        where = node.where
        subject = where.left if isinstance(where, tree.Compare) else where.of
        if (own := self._own(subject)) is None:
            clause = f"where {self._claim(where, self.phrase(subject).closed)}"
        elif isinstance(where, tree.Exists):
            clause = f"with some {own}"
        else:
            clause = f"whose {self._claim(where, own)}"
        if isinstance(node.of, tree.Keep):
            return Phrase(f"{self.phrase(node.of).text} and {clause}", True)
        return Phrase(f"{self._subject(node.of)} {clause}", True)

    def _subject(self, of: Any) -> str:
        """A set before a clause about its members. The clause must not seem to be about the set's own start."""
        phrase = self.phrase(of)
        ends_in_a_set = isinstance(of, tree.Follow) and not isinstance(of.of, tree.Entity | tree.Each)
        return f"({phrase.text})" if ends_in_a_set else phrase.closed

    def _claim(self, node: tree.Condition, subject: str) -> str:
        if isinstance(node, tree.Exists):
            return f"there is any of {subject}"
        if isinstance(node, tree.Contains):
            return f"{'its name' if subject == 'it' else subject} {_PLACES[node.place]} “{node.text}”"
        words = _COMPARISONS_OF_DATES if self._is_date(node.left) or self._is_date(node.right) else _COMPARISONS
        return f"{subject} {words[node.operator]} {self.phrase(node.right).closed}"

    def _top(self, node: tree.Top) -> Phrase:
        end = (_FUNCTIONS_OF_DATES if self._is_date(node.by) else _FUNCTIONS)["min" if node.lowest else "max"]
        count = f"{node.n} " * (node.n > 1)
        return Phrase(f"{self._subject(node.of)} with the {count}{end} {self._key(node.by)}", True)

    def _key(self, by: Any) -> str:
        return "name or value" if isinstance(by, tree.Each) else self._own(by) or f"of {self.phrase(by).closed}"

    def _group(self, node: tree.Group) -> Phrase:
        key = self._own(node.by) or self.phrase(node.by).closed
        period = f"the {node.period} of " if node.period else ""
        return Phrase(f"the groups of {self._subject(node.of)} by {period}{key}")

    def _count(self, node: tree.Count) -> Phrase:
        of = self.phrase(node.of)
        return Phrase(f"the number of {of.text.removeprefix('the ')}", of.open)

    def _aggregate(self, node: tree.Aggregate) -> Phrase:
        of = self.phrase(node.of)
        values = of.text.removeprefix("the ") if of.text.startswith("the ") else f"of {of.text}"
        return Phrase(f"the {self._function(node)} {values}", of.open)

    def _arithmetic(self, node: tree.Arithmetic) -> Phrase:
        return Phrase(f"{self.phrase(node.left).closed} {_SIGNS[node.operator]} {self.phrase(node.right).closed}", True)

    def _age(self, node: tree.Age) -> Phrase:
        return Phrase(f"the whole years from {self.phrase(node.of).closed} to {node.on}")

    def _compare(self, node: tree.Condition) -> Phrase:
        subject = self.phrase(node.left if isinstance(node, tree.Compare) else node.of)
        return Phrase(f"whether {self._claim(node, subject.text if isinstance(node, tree.Exists) else subject.closed)}")

    _exists = _contains = _compare

    def _table(self, node: tree.Table) -> Phrase:
        of = self.phrase(node.of).text
        lists_members = isinstance(node.columns[0], tree.Each)
        columns = _listed(
            [
                f"their {own}" if (own := self._own(column)) else self.phrase(column).closed
                for column in node.columns[lists_members:]
            ]
        )
        text = (f"{of}, with {columns}" if columns else f"a list of {of}") if lists_members else f"for {of}, {columns}"
        if node.order:
            keys = (self._key(order.by).removeprefix("of ") + " descending" * order.descending for order in node.order)
            text += f", ordered by {', then by '.join(keys)}"
        return Phrase(text + (f", the first {node.limit}" if node.limit else ""))

    def _row(self, node: tree.Row) -> Phrase:
        return Phrase(_listed([self.phrase(column).closed for column in node.columns]))


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _is_verb(words: str) -> bool:
    """Whether a relation reads as "X ... Y", as "directed by" and "has genre" do, and not as "the ... of X"."""
    parts = last_words(words)
    return bool(parts) and (parts[-1] in _PREPOSITIONS or (len(parts) > 1 and parts[0] in _PLURAL_VERBS))


def _predicate(words: str, many: bool) -> str:
    first, _, rest = words.partition(" ")
    if first in _PLURAL_VERBS:
        return f"{_PLURAL_VERBS[first] if many else first} {rest}"
    if first.endswith("s") and not first.endswith("ss"):
        return f"{first[:-1] if many else first} {rest}".strip()
    return f"{'are' if many else 'is'} {words}"
