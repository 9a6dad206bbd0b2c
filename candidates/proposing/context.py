"""Everything that a program for one question may point at."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from candidates.linking.quantities import Quantity
from candidates.linking.question import Link
from candidates.linking.spans import Span, Words
from candidates.proposing.outline import Name, Outline, stem
from candidates.query import tree
from kg_embed.graph import Graph
from kg_embed.graph.names import MAX_NAMESAKES, Spelling
from kg_embed.graph.steps import backward, forward, opposite, relation_of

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

    def named(self, link: int) -> tree.Set:
        """A link as a set. Rows that share a name are found by that name, since there may be more than were listed."""
        nodes, typed = self.links[link].nodes, self.outline.typed
        if len(nodes) == 1:
            return tree.Entity(typed.graph.id(nodes[0]))
        if self.links[link].spelling == Spelling.ALIAS and len(nodes) < MAX_NAMESAKES:
            # Others of their name may lack the alias.
            return tree.Or(tuple(tree.Entity(typed.graph.id(node)) for node in nodes))
        kind = min((typed.schema.kinds[k] for k in typed.schema.kinds_of(nodes[0])), key=lambda kind: kind.count)
        return tree.Keep(tree.All(kind.id), tree.Compare(tree.Each(), "=", tree.Constant(typed.graph.text(nodes[0]))))

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem, self.words.keys))

    @cached_property
    def names(self) -> list[Name]:
        """Those of the kinds, then those of the relations."""
        return [*map(self.outline.kind_name, self.kinds), *map(self.outline.relation_name, self.relations)]

    @cached_property
    def steps_in_sight(self) -> list[set[int]]:
        """For each link, the steps in view that the parser is told it has.

        Between peers, as with "reports to", it is told both directions if the thing has either. The words must choose,
        or a missing fact would be replaced by its reverse.
        """
        in_view = {*map(forward, self.relations), *map(backward, self.relations)}
        own = (in_view & link.steps for link in self.links)
        return [steps | {opposite(s) for s in steps if self.outline.joins_peers(relation_of(s))} for steps in own]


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


def _shares_said(name: Callable[[int], Name], by_stem: dict[str, list[int]], stems: set[str]) -> dict[int, float]:
    """For each kind or relation that the question has a word of, the share of its name's words that it has."""
    counts = Counter(number for word in stems for number in by_stem.get(word, ()))
    return {number: count / len(name(number).stems) for number, count in counts.items()}


def _choose_relations(
    outline: Outline, stems: set[str], links: list[Link], relevance: np.ndarray | None, wanted: list[int]
) -> list[int]:
    """Relations that are said or meant, that a named thing has, or that belong to a kind which is said or named."""
    scores = np.zeros(outline.relation_count) if relevance is None else relevance.astype(float)
    for place, link in enumerate(links):
        scores[list({relation_of(step) for step in link.steps})] += 0.6 / (1 + place)
        scores[relation_of(_middle_step(outline.typed.graph, link.nodes[0]))] += 0.8
    if outline.relation_count <= _MOST_COMPARED:
        said = _shares_said(outline.kind_name, outline.kinds_by_stem, stems)
        present = sum(1 << kind for kind, share in said.items() if share >= 0.5)
        for link in links[:3]:
            present |= outline.link_sort(link).bits
        said = _shares_said(outline.relation_name, outline.relations_by_stem, stems)
        scores += [
            said.get(relation, 0) + 0.4 * (bool(heads & present) + bool(tails & present)) + 0.3 * joins_rows
            for relation, (heads, tails, joins_rows) in enumerate(outline.ends)
        ]
    scores[wanted] = np.inf
    return (-scores).argsort(kind="stable")[:MAX_RELATIONS].tolist()


def _middle_step(graph: Graph, node: int) -> int:
    """A node's edges are sorted by step. So where most of them have one step, as a category's do, it is this one."""
    return int(graph.steps[(graph.offsets[node] + graph.offsets[node + 1]) // 2])


def _choose_kinds(
    outline: Outline, stems: set[str], links: list[Link], relations: list[int], wanted: list[int]
) -> list[int]:
    """Kinds that are said, that a named thing is of, or that the likeliest relations join."""
    scores = np.zeros(outline.kind_count)
    for kind, share in _shares_said(outline.kind_name, outline.kinds_by_stem, stems).items():
        scores[kind] = 2 * share**2
    for place, link in enumerate(links):
        scores[outline.kinds_in(outline.link_sort(link))] += 0.5 / (1 + place)
    for place, relation in enumerate(relations):
        for step in (forward(relation), backward(relation)):
            if (commonest := outline.commonest_kind(step)) is not None:
                scores[commonest] += 1 / (2 + place)
    scores[wanted] = np.inf
    return sorted((-scores).argsort(kind="stable")[:MAX_KINDS].tolist())
