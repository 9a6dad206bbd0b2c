"""A question, as the search for passages sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from candidates.passages import particulars
from candidates.passages.lexical import Lexicon, terms
from candidates.passages.links import Mention


@dataclass(frozen=True)
class Asked:
    text: str
    vector: np.ndarray
    weights: dict[str, float]  # Each term's share of the question, by its rarity. They add up to 1.
    rarity: float  # Of all the terms together.
    mentions: list[Mention]

    @classmethod
    def of(cls, text: str, vector: np.ndarray, lexicon: Lexicon, mentions: list[Mention]) -> "Asked":
        rarities = {term: lexicon.rarity(term) for term in dict.fromkeys(terms(text))}
        total = sum(rarities.values())
        return cls(text, vector, {term: rarity / total for term, rarity in rarities.items()}, total, mentions)

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(terms(self.text)))

    @cached_property
    def figures(self) -> set[str]:
        return particulars.figures_named(self.text)

    @cached_property
    def names(self) -> set[str]:
        return particulars.names_in(self.text) - self.figures

    @cached_property
    def wants_figure(self) -> bool:
        return particulars.wants_figure(self.text)

    def share(self, found: Iterable[str]) -> float:
        """How much of the question these terms cover."""
        return sum(self.weights[term] for term in sorted(self.weights.keys() & found))

    def rest(self, settled: set[str], entity: str = "") -> str:
        """What is left to ask once these terms are settled. The entity that they describe takes their place."""
        kept: list[str] = []
        for word in self.text.split():
            if settled.isdisjoint(terms(word)):
                kept.append(word)
            elif entity not in kept:
                kept.append(entity)
        return " ".join(filter(None, kept))

    def in_own_words(self, text: str) -> str:
        """The text, with the question's name for an entity put where the text uses another one."""
        for mention in self.mentions:
            if mention.other_names and mention.text.lower() not in text.lower():
                text = mention.pattern.sub(mention.text.replace("\\", r"\\"), text)
        return text
