"""A graph's schema as the parser sees it: what sort of thing each step starts from and leads to."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache, partial
from typing import Any, NamedTuple

import Stemmer

from candidates.linking.question import Link
from candidates.query import dates
from candidates.query.access import access_to
from kg_embed.graph.steps import backward, forward, is_backward, opposite, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import STOP_WORDS, fold


class Sort(NamedTuple):
    """What a set may hold. `bits` has one for each kind, and one for each relation's own literals or values."""

    bits: int
    value: str | None = None  # number, year, date or boolean


class Name(NamedTuple):
    """The words by which a question may mention a kind or a relation."""

    text: str
    words: tuple[str, ...]
    stems: frozenset[str]
    hints: frozenset[str]  # Stems that go with it, but are not its name.


ANYTHING = Sort(-1)
_DAYS_A_YEAR = 365.25
_FAIR_PART = 0.05
_REMEMBERED_LINKS = 256


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return Stemmer.Stemmer("english", 0).stemWord(word)


class Outline:
    """Everything is worked out on first use, so a schema of thousands of relations opens at once."""

    def __init__(self, typed: TypedGraph) -> None:
        self.typed, self.schema = typed, typed.schema
        self.relation_count, self.kind_count = len(typed.graph.relations), len(typed.schema.kinds)
        self.declared = _bits(kind for kind in range(self.kind_count) if self.schema.kinds[kind].declared)
        self.target, self.kind_sort = cache(self._target), cache(self._kind_sort)
        self.relation_name, self.kind_name = cache(self._relation_name), cache(self._kind_name)
        self.relation_id = cache(lambda relation: typed.graph.relations["id"][relation].as_py())
        self.target_kinds = cache(lambda step: self.kinds_in(self.target(step)))
        self.commonest_kind = cache(lambda step: next(iter(self.schema.target_kinds(step)), None))
        self.link_sort = lru_cache(maxsize=_REMEMBERED_LINKS)(self._link_sort)
        self.ancestors, self.joins_peers = cache(self._ancestors), cache(self._joins_peers)
        self.remembering = cache(self._remembering)

    def _remembering(self, function: Callable[..., Any], most: int | None = None) -> Callable[..., Any]:
        """`function` with this outline as its first argument. Its results are kept only as long as the outline is."""
        return lru_cache(most)(partial(function, self))

    @cached_property
    def kinds_by_stem(self) -> dict[str, list[int]]:
        return _by_stem(map(self.kind_name, range(self.kind_count)))

    @cached_property
    def relations_by_stem(self) -> dict[str, list[int]]:
        return _by_stem(map(self.relation_name, range(self.relation_count)))

    @cached_property
    def ends(self) -> list[tuple[int, int, bool]]:
        """For each relation, the bits of its heads' sort and of its tails', and whether a declared kind is a tail."""
        ends = ((self.source(step).bits, self.target(step).bits) for step in map(forward, range(self.relation_count)))
        return [(heads, tails, bool(tails & self.declared)) for heads, tails in ends]

    def source(self, step: int) -> Sort:
        return self.target(opposite(step))

    def terms(self) -> list[str]:
        """The names of all kinds, then those of all relations. Training and answering both number them so."""
        kinds, relations = range(self.kind_count), range(self.relation_count)
        return [name.text for name in (*map(self.kind_name, kinds), *map(self.relation_name, relations))]

    def _link_sort(self, link: Link) -> Sort:
        kinds = _bits(kind for node in link.nodes for kind in self.schema.kinds_of(node))
        own = (self.kind_count + relation_of(step) for step in link.steps if is_backward(step))
        return Sort(kinds | _bits(own))

    def is_loose(self, sort: Sort) -> bool:
        """Whether nothing that the graph declares says what this is. Induced kinds are hints, and forbid nothing."""
        return sort == ANYTHING or not (sort.value or sort.bits & self.declared)

    def may_meet(self, first: Sort, second: Sort) -> bool:
        if first.value or second.value:
            return first.value == second.value
        return bool(first.bits & second.bits) or (self.is_loose(first) and self.is_loose(second))

    def implies(self, sort: Sort, kind: int) -> bool:
        """Whether everything of this sort is of the kind."""
        kinds = sort.bits & ((1 << self.kind_count) - 1)
        return sort == ANYTHING or not kinds & ~self.kind_sort(kind).bits

    def qualifiers(self, kind: int) -> frozenset[str]:
        """The stems that a subclass's name adds to its parent's, as "sailing boat" does to "boat"."""
        own, parents = self.kind_name(kind).stems, (self.kind_name(k).stems for k in self.schema.kinds[kind].parents)
        return frozenset().union(*(own - parent for parent in parents if parent < own))

    def kinds_in(self, sort: Sort) -> list[int]:
        bits, found = sort.bits & ((1 << self.kind_count) - 1), []
        while bits and sort != ANYTHING:
            found.append((bits & -bits).bit_length() - 1)
            bits &= bits - 1
        return found

    def joins_itself(self, relation: int) -> bool:
        return bool(self.source(forward(relation)).bits & self.target(forward(relation)).bits)

    def value_range(self, relation: int) -> tuple[float, float]:
        """A typed relation's lowest and highest value, with dates as years."""
        low, high = self.typed.values.extremes(relation) or (0.0, 0.0)
        is_date = self.typed.values.type_of(relation) == "date"
        return (1969 + low / _DAYS_A_YEAR, 1970 + high / _DAYS_A_YEAR) if is_date else (low, high)

    def _target(self, step: int) -> Sort:
        relation, kinds = relation_of(step), _bits(self.schema.target_kinds(step))
        if step == backward(relation) or (kinds and self.schema.role(relation) == "link"):
            return Sort(kinds or 1 << self.kind_count + self.relation_count)
        value = self.typed.values.type_of(relation) or ("date" if self._has_unsettled_dates(relation) else None)
        return Sort((0 if value else kinds) | 1 << self.kind_count + relation, value)

    def _has_unsettled_dates(self, relation: int) -> bool:
        """They are held as text. The parser must see dates, or it would find "the latest" by some other column."""
        fact = self.schema.example(relation)
        looks_so = fact is not None and re.match(dates.UNSETTLED, self.typed.graph.text(fact[1]))
        return bool(looks_so) and access_to(self.typed).names_match(forward(relation), dates.UNSETTLED)

    def _joins_peers(self, relation: int) -> bool:
        """Whether its heads and its tails are each a fair part of one kind."""
        heads, tails = (self.schema.source_kind_counts(step(relation)) for step in (forward, backward))
        most_heads, most_tails = max(heads.values(), default=0), max(tails.values(), default=0)
        return any(
            2 * heads[kind] >= most_heads
            and 2 * tails[kind] >= most_tails
            and min(heads[kind], tails[kind]) >= _FAIR_PART * self.schema.kinds[kind].count
            for kind in heads.keys() & tails.keys()
        )

    def _ancestors(self, kind: int) -> frozenset[int]:
        found, waiting = set(), list(self.schema.kinds[kind].parents)
        while waiting:
            if (parent := waiting.pop()) not in found:
                found.add(parent)
                waiting += self.schema.kinds[parent].parents
        return frozenset(found)

    def _kind_sort(self, kind: int) -> Sort:
        """A member of a kind is also of the kinds above it, and may be of one beneath it."""
        beneath = (other for other in range(self.kind_count) if kind in self.ancestors(other))
        return Sort(_bits([kind, *self.ancestors(kind), *beneath]))

    def _relation_name(self, relation: int) -> Name:
        text = self.schema.words(relation)
        context, _, own = text.rpartition(": ")
        return _name(text, own, context)

    def _kind_name(self, kind: int) -> Name:
        described = self.schema.kinds[kind]
        return _name(described.name, described.name, " ".join(described.related_words))


def _name(text: str, own: str, hints: str) -> Name:
    words = tuple(word for word in fold(own) if word not in STOP_WORDS) or tuple(fold(own))
    stems = frozenset(map(stem, words))
    return Name(text, words, stems, frozenset(stem(word) for word in fold(hints) if word not in STOP_WORDS) - stems)


def _by_stem(names: Iterable[Name]) -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        for word in name.stems:
            numbers.setdefault(word, []).append(number)
    return numbers


def _bits(numbers: Iterable[int]) -> int:
    return sum([1 << int(number) for number in set(numbers)])
