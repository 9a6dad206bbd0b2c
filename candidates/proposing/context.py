"""Everything that a program for one question may point at."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from candidates.linking.quantities import Quantity
from candidates.linking.question import Link
from candidates.linking.spans import Span, Words
from candidates.proposing.outline import Name, Outline, stem
from kg_embed.graph.steps import backward, forward, relation_of

MAX_WORDS, MAX_QUANTITIES, MAX_KINDS, MAX_RELATIONS = 64, 10, 24, 72
_MOST_COMPARED = 2000  # With more relations than this, they are chosen by meaning alone, and not also by their words.


@dataclass(frozen=True, eq=False)
class Context:
    """Items are numbered in this order: the question as a whole, its words, links, quantities, kinds and relations."""

    outline: Outline
    words: Words
    links: list[Link]
    quantities: list[Quantity]
    kinds: list[int]
    relations: list[int]
    today: str

    @cached_property
    def word_items(self) -> range:
        return range(1, 1 + min(len(self.words), MAX_WORDS))

    @cached_property
    def link_items(self) -> range:
        return _after(self.word_items, self.links)

    @cached_property
    def quantity_items(self) -> range:
        return _after(self.link_items, self.quantities)

    @cached_property
    def kind_items(self) -> range:
        return _after(self.quantity_items, self.kinds)

    @cached_property
    def relation_items(self) -> range:
        return _after(self.kind_items, self.relations)

    def __len__(self) -> int:
        return self.relation_items.stop

    @cached_property
    def spans(self) -> list[Span]:
        """Where each item before the kinds stands in the question."""
        single = (Span(at, at + 1) for at in range(len(self.word_items)))
        named = [link.span for link in self.links] + [quantity.span for quantity in self.quantities]
        return [Span(0, len(self.word_items)), *single, *named]

    @cached_property
    def names(self) -> list[Name]:
        """Those of the kinds, then those of the relations."""
        return [*map(self.outline.kind_name, self.kinds), *map(self.outline.relation_name, self.relations)]


def choose_context(
    outline: Outline,
    words: Words,
    links: list[Link],
    quantities: list[Quantity],
    today: str,
    relevance: np.ndarray | None = None,
    wanted: Iterable[int] = (),
    wanted_kinds: Iterable[int] = (),
) -> Context:
    """A small schema is shown whole. Of a large one, the part that the question is likeliest to need.

    `relevance` is (relations,) from 0 to 1: how near each is to the question in meaning. `wanted` are always shown.
    """
    links = [link for link in links if link.span.end <= MAX_WORDS]
    quantities = [quantity for quantity in quantities if quantity.span.end <= MAX_WORDS][:MAX_QUANTITIES]
    stems = set(map(stem, words.keys))
    relations, kinds = list(range(outline.relation_count)), list(range(outline.kind_count))
    if len(relations) > MAX_RELATIONS:
        relations = _choose_relations(outline, stems, links, relevance, list(wanted))
    if len(kinds) > MAX_KINDS:
        kinds = _choose_kinds(outline, stems, links, relations, list(wanted_kinds))
    return Context(outline, words, links, quantities, kinds, sorted(relations), today)


def _after(before: range, items: list) -> range:
    return range(before.stop, before.stop + len(items))


def _share_said(name: Name, stems: set[str]) -> float:
    return len(name.stems & stems) / max(1, len(name.stems))


def _choose_relations(
    outline: Outline, stems: set[str], links: list[Link], relevance: np.ndarray | None, wanted: list[int]
) -> list[int]:
    """Relations that are said or meant, that a named thing has, or that belong to a kind which is said or named."""
    scores = np.zeros(outline.relation_count) if relevance is None else relevance.astype(float)
    for place, link in enumerate(links):
        scores[list({relation_of(step) for step in link.steps})] += 0.6 / (1 + place)
    if outline.relation_count <= _MOST_COMPARED:
        said = (k for k in range(outline.kind_count) if _share_said(outline.kind_name(k), stems) >= 0.5)
        present = sum(1 << kind for kind in said)
        for link in links[:3]:
            present |= outline.link_sort(link).bits
        for relation in range(outline.relation_count):
            ends = [bool(outline.target(step).bits & present) for step in (forward(relation), backward(relation))]
            joins_rows = bool(outline.target(forward(relation)).bits & outline.declared)
            scores[relation] += _share_said(outline.relation_name(relation), stems) + 0.4 * sum(ends) + 0.3 * joins_rows
    scores[wanted] = np.inf
    return (-scores).argsort(kind="stable")[:MAX_RELATIONS].tolist()


def _choose_kinds(
    outline: Outline, stems: set[str], links: list[Link], relations: list[int], wanted: list[int]
) -> list[int]:
    """Kinds that are said, that a named thing is of, or that the likeliest relations join."""
    scores = np.array([2 * _share_said(outline.kind_name(kind), stems) ** 2 for kind in range(outline.kind_count)])
    for place, link in enumerate(links):
        scores[outline.kinds_in(outline.link_sort(link))] += 0.5 / (1 + place)
    for place, relation in enumerate(relations):
        for step in (forward(relation), backward(relation)):
            scores[list(outline.schema.target_kinds(step)[:1])] += 1 / (2 + place)
    scores[wanted] = np.inf
    return sorted((-scores).argsort(kind="stable")[:MAX_KINDS].tolist())
