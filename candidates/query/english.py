"""A query in plain English.

A set is a noun and its relative clauses: "the films" "that won an award" and "whose year is after 1990". A phrase that
would swallow the words after it is put in brackets.
"""

import re
from dataclasses import replace
from typing import Any

from candidates.query import tree
from candidates.query.nouns import SIGNS, Nouns, beneath_filters, constant_text
from candidates.query.phrases import Phrase, joined, listed, open_ended, plain
from candidates.query.wording import is_plural
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import plural, singular

_COMPARISONS = {"=": "", "!=": "other than ", "<": "less than ", "<=": "at most ", ">": "more than ", ">=": "at least "}
_OF_DATES = _COMPARISONS | {"<": "before ", "<=": "no later than ", ">": "after ", ">=": "no earlier than "}
_OF_COUNTS = _COMPARISONS | {"=": "exactly ", "<": "fewer than "}
_PLACES = {"anywhere": "contains", "start": "starts with", "end": "ends with"}
_EACH = tree.Each()


def to_english(query: tree.Query, typed: TypedGraph) -> str:
    """Such as "the products whose category is timber, with their price"."""
    return _Writer(Nouns(typed)).phrase(query).text


class _Writer:
    """`hand` is the set whose members `Each` stands for. They are spoken of as "they", unless it is one entity."""

    def __init__(self, nouns: Nouns, hand: Any = None) -> None:
        self.nouns, self.hand = nouns, hand
        self.their = "its" if isinstance(hand, tree.Entity) else "their"

    def phrase(self, node: Any) -> Phrase:
        return getattr(self, f"_{type(node).__name__.lower()}")(node)

    def _holding(self, of: Any) -> "_Writer":
        return _Writer(self.nouns, of)

    # Steps

    def _noun(self, node: tree.Follow) -> str | None:
        """The relation as a noun, in the plural if a head has several tails as a rule. None if it is a verb."""
        noun = self.nouns.wording(node).noun
        onward = replace(node, inverse=False)
        return plural(noun) if noun and self.nouns.leads_to_several(onward) and noun[-1].isalpha() else noun

    def _attribute(self, node: Any) -> str | None:
        """The noun for what a step leads to, if it reads as "the X of Y" or "Y's X"."""
        if not isinstance(node, tree.Follow) or (noun := self._noun(node)) is None:
            return None
        if not node.inverse:
            return noun + _depth(node)
        # If the relation is only named after the kind that it leads to, its heads are simply "their flats".
        onward, things = replace(node, inverse=False), self.nouns.target_noun(node)
        is_belonging = noun == self.nouns.target_noun(onward) != things != "thing"
        is_belonging = is_belonging and not self.nouns.is_category(node.of)
        return plural(things) + _depth(node) if is_belonging and not self.nouns.value_type(onward) else None

    def _own(self, node: Any) -> str | None:
        """For something that reads as the member's own, the words after "whose" or "their"."""
        if isinstance(node, tree.Members):
            return plural(self.nouns.noun(node, self.hand))
        if isinstance(node, tree.Age) and (born := self._own(node.of)):
            return f"age on {node.on} by {born}"
        if isinstance(node, tree.Count) and (counted := self._own(node.of)):
            return f"number of {plural(counted)}"
        if (noun := self._attribute(node)) is None:
            return None
        if node.of == _EACH:
            return noun
        owner = self._own(node.of) if isinstance(node.of, tree.Follow) and not node.of.transitive else None
        return f"{owner}'s {noun}" if owner and not is_plural(owner) else None

    def _leading_to(self, step: tree.Follow, end: Phrase, many: bool) -> Phrase:
        """The clause for things that a step leads from, to `end`. `many` is whether those things are plural."""
        verb, noun, depth = self.nouns.wording(step).verb, self._noun(step), _depth(step)
        if noun is None and verb:
            if not step.inverse:
                return end.after(f"that{depth} {verb[many]} ")
            return plain(f"that {'they' if end.text == 'them' else end.closed} {verb[end.many]}{depth}")
        if step.inverse:
            among = "among " * is_plural(noun or "")
            return end.after(f"that {'are' if many else 'is'} {among}the {noun}{depth} of ")
        if end.text == "them":
            return plain(f"that {'have' if many else 'has'} them as {singular(noun or '')}{depth}")
        verb_text = "is" if not is_plural(noun or "") else "are" if self.nouns.value_type(step) else "include"
        return end.after(f"whose {noun}{depth} {verb_text} {'one of ' * (end.many and end.text[:4] == 'the ')}")

    # Sets

    def _described(self, node: Any) -> tuple[Phrase, list[Phrase]]:
        """A set as its noun, and the clauses that narrow it."""
        match node:
            case tree.Keep(of, where):
                noun, clauses = self._narrowed(of, where)
                return noun, [*clauses, self._holding(of)._clause(where)]
            case tree.Follow() if not self._attribute(node):
                return plain(f"the {plural(self.nouns.target_noun(node))}", True), [self._reached(node)]
            case tree.And(parts):
                first, *others = sorted(parts, key=lambda part: not isinstance(part, tree.All))
                noun, clauses = self._described(first)
                return noun, [*clauses, *(self._also(part, first) for part in others)]
        phrase = self.phrase(node)
        ends_in_a_set = isinstance(node, tree.Follow) and not isinstance(node.of, tree.Entity | tree.Each)
        return open_ended(phrase.text, phrase.many) if ends_in_a_set else phrase, []

    def _narrowed(self, of: Any, *tests: Any) -> tuple[Phrase, list[Phrase]]:
        """As `_described`, for a set whose members are then tested or shown. Of groups, the keys are spoken of."""
        if not isinstance(of, tree.Group):
            return self._described(of)
        if reached := self._reached_keys(of):
            return plain(f"of {reached.text}, those", True), []
        return plain(self._keys(of, *tests), True), []

    def _reached(self, node: tree.Follow) -> Phrase:
        """The clause for what a step leads to."""
        return self._leading_to(replace(node, inverse=not node.inverse), self.phrase(node.of), True)

    def _among(self, node: Any, whole: Any) -> Phrase | None:
        """The clause that picks a set's members out of `whole`, if there is one."""
        if isinstance(node, tree.Follow):
            return self._reached(node)
        if isinstance(node, tree.Keep):
            clause = self._holding(node.of)._clause(node.where)
            if node.of == whole:
                return clause
            earlier = self._among(node.of, whole)
            return earlier and joined([earlier, clause], "and")
        if isinstance(node, tree.Or) and all(clauses := [self._among(part, whole) for part in node.parts]):
            either = [plain(f"({one.text})") if " and " in one.text else one for one in clauses if one]
            return open_ended(joined(either, "or").text)
        return None

    def _also(self, part: Any, whole: Any) -> Phrase:
        phrase = self.phrase(part)
        return self._among(part, whole) or phrase.after(f"that are also {'among ' * phrase.many}")

    def _set(self, node: Any) -> Phrase:
        noun, clauses = self._described(node)
        if len(clauses) > 1:  # An "or" among other clauses keeps its brackets.
            clauses = [plain(one.closed) if one.closed.startswith("(") else one for one in clauses]
        if not clauses:
            return noun
        text = joined(clauses, "and").text
        if len(clauses) == 1:
            text = re.sub(r"^that are (?=\w+(ed|en) )", "", text)
        return open_ended(f"{noun.closed} {text}", True)

    _keep = _and = _set

    def _entity(self, node: tree.Entity) -> Phrase:
        number = self.nouns.access.node(node.id)
        return plain(node.id if number is None else self.nouns.typed.graph.text(number))

    def _constant(self, node: tree.Constant | tree.Date) -> Phrase:
        return plain(constant_text(node))

    _date = _constant

    def _all(self, node: tree.All) -> Phrase:
        return plain(f"the {plural(self.nouns.noun(node))}", True)

    def _each(self, node: tree.Each) -> Phrase:
        return self.phrase(self.hand) if isinstance(self.hand, tree.Entity) else plain("them", True)

    def _members(self, node: tree.Members) -> Phrase:
        return plain(f"their {self._own(node)}", True)

    def _follow(self, node: tree.Follow) -> Phrase:
        if (noun := self._attribute(node)) is None:
            return self._set(node)
        many = is_plural(noun.removesuffix(_depth(node))) and not self.nouns.value_type(node)
        if own := self._own(node):
            return plain(f"{self.their} {own}", many)
        of = self.phrase(node.of)
        return (plain if of.text == of.closed else open_ended)(f"the {noun} of {of.text}", many)

    def _or(self, node: tree.Or) -> Phrase:
        wholes = {beneath_filters(part) for part in node.parts}
        if len(wholes) == 1 and isinstance(whole := wholes.pop(), tree.All) and (clause := self._among(node, whole)):
            return open_ended(f"{self.phrase(whole).text} {clause.text}", True)
        return open_ended("either " + " or ".join(self.phrase(part).closed for part in node.parts))

    def _except(self, node: tree.Except) -> Phrase:
        of, without = self.phrase(node.of), self.phrase(node.without)
        if isinstance(node.without, tree.Keep) and (clause := self._among(node.without, node.of)):
            without = clause.after("those ")
        return open_ended(f"{of.closed} except {without.text}", True)

    def _top(self, node: tree.Top) -> Phrase:
        noun, clauses = self._narrowed(node.of, node.by)
        subject = " ".join([noun.closed, *([joined(clauses, "and").closed] if clauses else [])])
        if node.n > 1 and isinstance(node.of, tree.Group):
            subject = re.sub(r"(^|.*, )(?:those$|the\b)", rf"\1the {node.n}", subject, count=1)
        elif node.n > 1:
            subject = f"the {node.n} {subject[4:]}" if subject[:4] == "the " else f"{subject}, the {node.n}"
        inner = self._holding(node.of)
        if isinstance(node.by, tree.Count):
            return open_ended(
                f"{subject} with the {'fewest' if node.lowest else 'most'} {inner._things(node.by.of)}", True
            )
        end = self.nouns.function("min" if node.lowest else "max", node.by)
        return open_ended(f"{subject} with the {end} {inner._key(node.by)}", True)

    def _things(self, node: Any) -> str:
        """A set after a word such as "most" or "any"."""
        if own := self._own(node):
            return plural(own)
        text = self.phrase(node).text
        if isinstance(node, tree.Follow) and (noun := self._attribute(node)) and not node.transitive:
            text = text.replace(noun, plural(noun), 1)
        article, _, rest = text.partition(" ")
        return rest if article in ("the", "their") else f"of {text}"

    def _key(self, by: Any) -> str:
        """What things are sorted or grouped by."""
        if by == _EACH:
            return "name or value"
        phrase = self.phrase(by)
        is_noun = phrase.text.startswith("the ") and not isinstance(by, tree.Arithmetic)
        return self._own(by) or (phrase.text.removeprefix("the ") if is_noun else f"value of {phrase.closed}")

    def _reached_keys(self, node: tree.Group) -> Phrase | None:
        """The keys of groups that a verb leads to: "the people that the films are directed by"."""
        by = node.by
        if not isinstance(by, tree.Follow) or by.of != _EACH or node.period or self._attribute(by):
            return None
        return self.phrase(replace(by, of=node.of))

    def _keys(self, node: tree.Group, *tests: Any) -> str:
        """The keys of groups. A whole kind that was grouped goes unsaid if the tests will name it anyway."""
        if reached := self._reached_keys(node):
            return reached.text
        of, inner = self.phrase(node.of), self._holding(node.of)
        if (own := inner._own(node.by)) is None:
            by = f"the {node.period} of " * bool(node.period) + inner.phrase(node.by).text
            return f"among {of.closed} grouped by {by}, the {plural(self.nouns.noun(node))}"
        keys = f"the {node.period}s of the {own}" if node.period else f"the {plural(own)}"
        return keys if isinstance(node.of, tree.All) and any(map(_uses_members, tests)) else f"among {of.text}, {keys}"

    def _group(self, node: tree.Group) -> Phrase:
        return open_ended(self._keys(node), True)

    # Conditions

    def _clause(self, where: tree.Condition) -> Phrase:
        """A condition on the members in hand, as a relative clause."""
        subject = where.left if isinstance(where, tree.Compare) else where.of
        if isinstance(where, tree.Compare) and isinstance(subject, tree.Count) and _is_number(where.right):
            things = self._things(subject.of)
            if where.right == tree.Constant(1):
                things = singular(things) if self._own(subject.of) else f"of {self.phrase(subject.of).text}"
            clause = f"with {_OF_COUNTS[where.operator]}{self.phrase(where.right).text} {things}"
            return plain(clause) if self._own(subject.of) else open_ended(clause)
        if isinstance(where, tree.Exists) and self._own(beneath_filters(subject)):
            return (plain if self._own(subject) else open_ended)(f"with some {self._things(subject)}")
        if subject == _EACH and isinstance(where, tree.Exists):
            return plain("that exist")
        if subject == _EACH:
            return self._claim(where, "whose name" if isinstance(where, tree.Contains) else "that", True)
        return self._along(subject, where, True) or self._statement(where).after("where ")

    def _along(self, path: Any, where: tree.Condition, many: bool, start: Any = _EACH) -> Phrase | None:
        """The clause for a condition on where `path` leads from `start`. None if it is no chain of steps from there."""
        steps = []
        while path != start:
            if not isinstance(path, tree.Follow):
                return None
            steps.append(path)
            path = path.of
        first, rest = replace(steps[-1], of=_EACH), _EACH
        for step in reversed(steps):
            rest = replace(step, of=rest)  # type: ignore[assignment]
        is_one_step = len(steps) == 1
        if isinstance(where, tree.Compare) and where.operator == "=":
            if is_one_step and (flag := self._flag(first, where.right, many)):
                return plain(f"that {flag}")
            if is_one_step and not self.nouns.value_type(first) and not (first.inverse and self._own(first)):
                return self._leading_to(first, self.phrase(where.right), many)
        if (own := self._own(rest)) and not isinstance(where, tree.Exists):
            return self._claim(where, f"whose {own}", is_plural(own))
        some = f"some {self.nouns.target_noun(first)}".replace("some thing", "something")
        if not is_one_step:
            end = self._along(steps[0], where, False, steps[-1])
        elif isinstance(where, tree.Exists):
            end = plain("")
        else:
            end = self._claim(where, "whose name" if isinstance(where, tree.Contains) else "that", False)
        if end is None:
            return None
        end = open_ended(f"{some} {end.text}") if end.text else plain(some)
        if first.inverse and self._own(first):
            return end.after("with ")
        return self._leading_to(first, end, many)

    def _flag(self, step: tree.Follow, value: Any, many: bool) -> str | None:
        """Such as "are not heated", for a relation that leads to true or false."""
        noun, verb = self.nouns.wording(step)
        if not (noun and verb and isinstance(value, tree.Constant) and isinstance(value.value, bool)) or step.inverse:
            return None
        auxiliary, _, rest = verb[many].partition(" ")
        negation = "" if value.value else " no" if auxiliary in ("has", "have") else " not"
        return f"{auxiliary}{negation} {rest}"

    def _claim(self, node: Any, subject: str, many: bool) -> Phrase:
        """A `Compare` or a `Contains`, said of a subject."""
        if isinstance(node, tree.Contains):
            return plain(f"{subject} {_PLACES[node.place]} “{node.text}”")
        is_date = self.nouns.is_date(node.left) or self.nouns.is_date(node.right)
        words, right = (_OF_DATES if is_date else _COMPARISONS)[node.operator], self.phrase(node.right)
        is_period = _is_number(node.right) or (isinstance(node.right, tree.Date) and node.right.iso.count("-") < 2)
        leads_to_days = isinstance(node.left, tree.Follow) and self.nouns.value_type(node.left) == "date"
        if node.operator == "=" and is_period and leads_to_days:
            words = "in "
        elif right.many and right.text.startswith("the "):
            words += "one of "
        return right.after(f"{subject} {'are' if many else 'is'} {words}")

    def _statement(self, node: tree.Condition) -> Phrase:
        if isinstance(node, tree.Exists):
            return self._existence(node.of)
        left = node.left if isinstance(node, tree.Compare) else node.of
        subject = self.phrase(left)
        if isinstance(node, tree.Compare) and node.operator == "=" and isinstance(left, tree.Follow):
            of, wording = self.phrase(left.of), self.nouns.wording(left)
            if isinstance(left.of, tree.Entity) and (flag := self._flag(left, node.right, False)):
                return plain(f"{of.text} {flag}")
            if isinstance(left.of, tree.Entity) and wording.verb and not wording.noun and not left.inverse:
                return self.phrase(node.right).after(f"{of.text}{_depth(left)} {wording.verb[False]} ")
        return self._claim(node, f"one of {subject.closed}" if subject.many else subject.closed, False)

    def _existence(self, of: Any) -> Phrase:
        """A question about one thing is said of that thing, and not of a set that it may be left in."""
        match of:
            case tree.Keep(tree.Entity() as thing, where):
                part = "left" if isinstance(where, tree.Compare) else "of"
                said_of_it = replace(where, **{part: _starting_from(thing, getattr(where, part))})
                return self._holding(thing)._statement(said_of_it)
            case tree.And((tree.Entity() as thing, others)) | tree.And((others, tree.Entity() as thing)):
                whole = self.phrase(others)
                return whole.after(f"{self.phrase(thing).text} is {'among ' * whole.many}")
            case tree.Follow(inverse=False) if self.nouns.value_type(of) == "boolean":
                return self.phrase(of.of).after(f"“{self.nouns.noun(of).strip('“”')}” is given for ")
        return open_ended(f"there are any {self._things(of)}")

    def _compare(self, node: tree.Condition) -> Phrase:
        return plain(f"whether {self._statement(node).text}")

    _exists = _contains = _compare

    # Values and tables

    def _count(self, node: tree.Count) -> Phrase:
        of = self.phrase(node.of)
        things = of.text if of.text.startswith("their ") else self._things(node.of).removeprefix("of ")
        text = f"the number of {things}"
        return plain(text) if of.text == of.closed else open_ended(text)

    def _aggregate(self, node: tree.Aggregate) -> Phrase:
        of, function = self.phrase(node.of), self.nouns.function(node.function, node.of)
        values = of.text.removeprefix("the ") if of.text.startswith("the ") else f"of {of.text}"
        return (plain if of.text == of.closed else open_ended)(f"the {function} {values}")

    def _arithmetic(self, node: tree.Arithmetic) -> Phrase:
        return open_ended(f"{self.phrase(node.left).closed} {SIGNS[node.operator]} {self.phrase(node.right).closed}")

    def _age(self, node: tree.Age) -> Phrase:
        return plain(f"the whole years from {self.phrase(node.of).closed} to {node.on}")

    def _table(self, node: tree.Table) -> Phrase:
        inner, lists_members = self._holding(node.of), node.columns[0] == _EACH
        if isinstance(node.of, tree.Group):
            of = self._keys(node.of, *node.columns, *(order.by for order in node.order))
        else:
            of = self.phrase(node.of).text
        shown = node.columns[lists_members:]
        owns = [inner._own(column) for column in shown]
        if all(owns):
            columns = listed([own for own in owns if own])
            text = f"{of}, with {inner.their} {columns}" if lists_members else f"the {columns} of {of}"
        else:
            columns = listed([f"{inner.their} name" if one == _EACH else inner.phrase(one).closed for one in shown])
            text = f"{of}, with {columns}" if lists_members else f"for {of}, {columns}"
        text = text if shown else f"a list of {of}"
        if node.order:
            keys = (inner._key(order.by) + " descending" * order.descending for order in node.order)
            text += f", ordered by {', then by '.join(keys)}"
        return plain(text + (f", the first {node.limit}" if node.limit else ""))

    def _row(self, node: tree.Row) -> Phrase:
        return plain(listed([self.phrase(column).closed for column in node.columns]))


def _depth(node: tree.Follow) -> str:
    return " at any depth" * node.transitive


def _starting_from(thing: tree.Entity, path: Any) -> Any:
    """A chain of steps from the member in hand, as one from this thing."""
    if isinstance(path, tree.Follow):
        return replace(path, of=_starting_from(thing, path.of))
    return thing if path == _EACH else path


def _is_number(node: Any) -> bool:
    return isinstance(node, tree.Constant) and not isinstance(node.value, bool | str)


def _uses_members(node: Any) -> bool:
    """Whether a column or a test speaks of the members of its group."""
    parts = (getattr(node, field, None) for field in ("of", "left", "right"))
    return isinstance(node, tree.Members) or any(_uses_members(part) for part in parts if part is not None)
