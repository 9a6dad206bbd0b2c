"""The nodes that a question may name. Competing links are all kept, and the parser chooses among them."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import lru_cache
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from candidates.linking.spans import Span, Words, places_in
from candidates.linking.variations import Variation, varied_keys
from kg_embed.graph.names import MAX_NAME_WORDS, Spelling
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import STOP_WORDS, fold

MAX_LINKS = 16
_NAMESAKES = 6  # The most links from one span.
_LONGEST_VARIED = 5  # Words.
_TYPO_SPANS, _SHORTEST_TYPO = 5, 5
_SPELLINGS = tuple(Spelling)
_LONGEST_LOOKALIKE = 6  # Letters.
_SALIENCE_RANGE = (-3.0, 5.0)
_REMEMBERED_NODES = 4096


@dataclass(frozen=True, slots=True)
class Link:
    """A span may mean these nodes. There are several when things of one kind cannot be told apart by name."""

    span: Span
    nodes: tuple[int, ...]
    spelling: Spelling
    variation: Variation
    steps: frozenset[int]  # The steps that the nodes have.
    facts: int  # How many facts they take part in.

    @property
    def is_whole(self) -> bool:
        """Whether the span is all of a name, and not its first or last word."""
        return self.spelling not in (Spelling.FIRST_WORD, Spelling.LAST_WORD)

    @property
    def is_category(self) -> bool:
        """Whether other things point at it, while it has no facts of its own."""
        return all(map(is_backward, self.steps))


class _Hit(NamedTuple):
    span: Span
    node: int
    spelling: Spelling
    variation: Variation


class QuestionLinker:
    """`vocabulary` holds ordinary words and common names. None of those is ever taken for a typo."""

    def __init__(self, typed: TypedGraph, vocabulary: Container[str]) -> None:
        self.typed, self.graph, self.vocabulary = typed, typed.graph, vocabulary
        self._steps = lru_cache(maxsize=_REMEMBERED_NODES)(self._find_steps)
        self._text = lru_cache(maxsize=_REMEMBERED_NODES)(self.graph.text)

    def link(self, words: Words, salience: Iterable[float] | None = None) -> list[Link]:
        """The likeliest links first. `salience` is each word's log-odds of being part of a name.

        It only decides which links are kept when there are too many. Without it, capitals decide.
        """
        guessed = (3.0 if words.is_capitalised(at) else -3.0 * (key in STOP_WORDS) for at, key in enumerate(words.keys))
        weights = np.clip(list(guessed if salience is None else salience), *_SALIENCE_RANGE)
        totals = np.r_[0, np.cumsum(weights)].tolist()
        spans = [span for span in words.spans(MAX_NAME_WORDS) if _could_be_name(words, span, weights)]
        keys = [(words.key(span), span, Variation.NONE) for span in spans]
        for span in spans:
            ends = words.keys[span.first], words.keys[span.end - 1]
            if len(span) <= _LONGEST_VARIED and (STOP_WORDS.isdisjoint(ends) or words.wording(span).isupper()):
                keys += [(key, span, variation) for key, variation in varied_keys(words, span)]
        hits = [self._grown(words, hit) for hit in self._look_up(words, keys)]
        spans.sort(key=lambda span: (totals[span.first] - totals[span.end], len(span)))
        hits += self._look_up(words, self._typo_keys(words, spans, hits))

        def likelihood(hit: _Hit) -> float:
            """A rough order, which only has to keep the right link within the first `MAX_LINKS`."""
            said = totals[hit.span.end] - totals[hit.span.first] + 2 * len(hit.span)
            verbatim = self._text(hit.node) in words.text
            return said - 0.7 * hit.spelling - hit.variation + verbatim + 0.3 * math.log(self._degree(hit.node))

        return self._group(sorted(_without_fragments(hits), key=likelihood, reverse=True))

    def _look_up(self, words: Words, keys: list[tuple[str, Span, Variation]]) -> list[_Hit]:
        found = self.typed.names.find([key for key, _, _ in keys])
        hits = (_Hit(keys[at][1], node, _SPELLINGS[how], keys[at][2]) for at, named in found for node, how in named)
        return [hit for hit in hits if self._is_plausible(words, hit)]

    def _is_plausible(self, words: Words, hit: _Hit) -> bool:
        if hit.spelling == Spelling.INITIALS:
            return hit.variation == Variation.NONE and self._may_be_initials(words, hit.span)
        if hit.variation == Variation.NONE:
            return True
        if hit.spelling > Spelling.SHORTENED:
            # "Comedies" may be of the category "comedy film", but not the one film "Comedy of Errors".
            is_head = hit.spelling == Spelling.LAST_WORD or self._text(hit.node).islower()
            return hit.variation == Variation.NUMBER and is_head
        if hit.variation == Variation.CODE:
            text = self._text(hit.node)
            if len(text) == 1 and not all(map(is_backward, self._steps(hit.node))):
                return False  # "F" may be the category female, but the film "O" is not Oppenheimer.
            return (text.isupper() and text[-1] not in "+-") or (len(hit.span) > 1 and "." in text)
        if hit.variation == Variation.NUMBER and words.is_capitalised(hit.span.end - 1):
            # "Aliens" is another name than "Alien", but "Westerns" are of the category "Western".
            is_own_word = words.keys[hit.span.end - 1] in self.vocabulary
            return not is_own_word or all(map(is_backward, self._steps(hit.node)))
        return True

    def _may_be_initials(self, words: Words, span: Span) -> bool:
        """In a question with no capitals, they must at least be no ordinary word."""
        key = words.key(span)
        is_no_word = len(span) == 1 and len(key) > 2 and (key not in self.vocabulary or set(key).isdisjoint("aeiouy"))
        return words.wording(span).isupper() or (is_no_word and words.text.islower())

    def _grown(self, words: Words, hit: _Hit) -> _Hit:
        """A name's first or last word, with the words beside it that the name has too, as in "Oak Mill" Timber."""
        if hit.spelling not in (Spelling.FIRST_WORD, Spelling.LAST_WORD) or len(hit.span) > 1:
            return hit
        name, at = fold(self._text(hit.node)), hit.span.first
        if hit.spelling == Spelling.FIRST_WORD:
            shared = commonprefix([name, words.keys[at:]])
        else:
            shared = commonprefix([name[::-1], words.keys[at::-1]])
        count = max((n for n, word in enumerate(shared, 1) if word not in STOP_WORDS), default=1)
        return hit._replace(
            span=Span(at, at + count) if hit.spelling == Spelling.FIRST_WORD else Span(at + 1 - count, at + 1)
        )

    def _typo_keys(self, words: Words, spans: list[Span], hits: list[_Hit]) -> list[tuple[str, Span, Variation]]:
        """Near spellings of the spans that hold a word which is neither in the vocabulary nor part of a name."""
        named = places_in(hit.span for hit in hits if hit.spelling <= Spelling.SHORTENED)
        strange = [
            at
            for at, key in enumerate(words.keys)
            if at not in named and key.isalpha() and key not in self.vocabulary and key[:-1] not in self.vocabulary
        ]
        suspects = [
            span
            for span in spans
            if len(span) <= _LONGEST_VARIED
            and any(span.first <= at < span.end for at in strange)
            and _SHORTEST_TYPO <= len(words.key(span)) < 60
        ]
        near_misses = self.typed.names.near_misses
        return [
            (key, span, Variation.TYPO)
            for span in suspects[:_TYPO_SPANS]
            for key in near_misses(words.key(span))
            if not _may_be_another_name(words.key(span), key)
        ]

    def _group(self, hits: list[_Hit]) -> list[Link]:
        """Each node once for each place where it is named, and rows that cannot be told apart together."""
        groups: dict[tuple, list[_Hit]] = {}
        placed: dict[int, list[Span]] = defaultdict(list)
        taken: dict[Span, int] = defaultdict(int)
        for hit in hits:
            if any(map(hit.span.overlaps, placed[hit.node])):
                continue
            key = (hit.span, self._identity(hit.node))
            if key not in groups and (len(groups) == MAX_LINKS or taken[hit.span] == _NAMESAKES):
                continue
            if not self._is_thing(hit.node):
                continue
            taken[hit.span] += key not in groups
            groups.setdefault(key, []).append(hit)
            placed[hit.node].append(hit.span)
        return [self._link(group) for group in groups.values()]

    def _identity(self, node: int) -> object:
        """Equal for rows of one declared kind and name, and for a category that was typed as both "Dog" and "dog"."""
        schema, text = self.typed.schema, self._text(node)
        kinds = tuple(schema.kinds_of(node))
        if declared := tuple(kind for kind in kinds if schema.kinds[kind].declared):
            return declared, text
        is_category = bool(kinds) and self.graph.id(node) == text and all(map(is_backward, self._steps(node)))
        return (kinds, text.lower()) if is_category else node

    def _link(self, group: list[_Hit]) -> Link:
        nodes, first = tuple(hit.node for hit in group), group[0]
        steps = frozenset(step for node in nodes for step in self._steps(node))
        return Link(first.span, nodes, first.spelling, first.variation, steps, sum(map(self._degree, nodes)))

    def _is_thing(self, node: int) -> bool:
        """Numbers are compared, kinds are items of their own, and a literal that spells a name means its owner."""
        role = self.typed.schema.role
        return any(not is_backward(step) or role(relation_of(step)) in ("link", "text") for step in self._steps(node))

    def _find_steps(self, node: int) -> list[int]:
        """A hub's edges are sorted by step, so its few steps are found by jumping from one to the next."""
        steps = self.graph.steps_at(node)
        if len(steps) < 2000:
            return list(set(steps.tolist()))
        found, at = [], 0
        while at < len(steps):
            found.append(int(steps[at]))
            at = int(steps.searchsorted(steps[at], "right"))
        return found

    def _degree(self, node: int) -> int:
        return max(1, int(self.graph.offsets[node + 1] - self.graph.offsets[node]))


def _could_be_name(words: Words, span: Span, salience: np.ndarray) -> bool:
    """A span of function words alone must stand out in some way."""
    if not STOP_WORDS.issuperset(words.keys[span.first : span.end]) or span in words.quoted:
        return True
    return words.is_capitalised(span.first) or bool(salience[span.first : span.end].min() > 0)


def _may_be_another_name(typed: str, known: str) -> bool:
    """Short names often differ in just one letter, as Gibbs and Tibbs do. Swapped letters are only a slip."""
    return len(typed) == len(known) <= _LONGEST_LOOKALIKE and sorted(typed) != sorted(known)


def _without_fragments(hits: list[_Hit]) -> list[_Hit]:
    """Within "Ana Roth", when that is a whole name, "Roth" is not Ben Roth."""
    whole = {hit.span for hit in hits if hit.spelling <= Spelling.COMMON_WORD and hit.variation == Variation.NONE}

    def is_fragment(hit: _Hit) -> bool:
        is_loose = hit.spelling > Spelling.SHORTENED or hit.variation > Variation.NUMBER
        return is_loose and any(span.contains(hit.span) and len(span) > len(hit.span) for span in whole)

    return [hit for hit in hits if not is_fragment(hit)]
