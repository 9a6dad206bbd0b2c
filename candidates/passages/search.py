"""Finding the passages for a question, and those that a found passage links to."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from candidates.passages.collection import Collection
from candidates.passages.lexical import terms
from candidates.passages.links import EntityLinker, Mention
from candidates.passages.question import Asked
from candidates.passages.reading.graph_texts import is_stale
from candidates.passages.sentences import Candidate, Features, candidates_of
from candidates.passages.vectors import vectors_of
from kg_embed.graph import Graph

PASSAGES = 12  # From each of the two searches.
_FOR_A_NAME = 2  # Passages that one entity adds.
_MENTIONS_FOLLOWED = 12


@dataclass(eq=False)
class Hop:
    """A sentence that was reached from another, through an entity that the question does not name."""

    source: Candidate  # The best sentence of the passage that was left.
    bridge: Candidate  # That passage's sentence that mentions the entity, or the source if the title does.
    entity: str
    target: Candidate
    features: Features

    def question(self, asked: Asked) -> str:
        """What the target should answer: "Where did Ann Lee grow up?" for "Where did the author of Sand grow up?"."""
        return asked.rest(self.bridge.found, self.entity)

    def chain(self) -> list[Candidate]:
        """The source is shown only if it has a part of the question that the bridge lacks."""
        return [self.source] * bool(self.source.found - self.bridge.found) + [self.bridge]


class Search:
    """One question's search. With no `linker`, no entity is looked for."""

    def __init__(self, collection: Collection, asked: Asked, linker: EntityLinker | None, graph: Graph | None) -> None:
        self.collection, self.asked, self._linker, self._graph = collection, asked, linker, graph
        self.sentences: Callable[[int], list[Candidate]] = cache(self._sentences)

    def candidates(self, count: int = PASSAGES, entities: Iterable[Mention] = ()) -> list[Candidate]:
        """Every sentence of the passages found by words, by meaning, and by the question's or these entities."""
        rows = [*self._bm25(self.asked.weights, count), *self.collection.nearest(self.asked.vector, count)]
        for mention in self.asked.mentions:
            for name in mention.other_names:  # What the question would have found, had it used this name.
                rows += self._bm25(self.asked.weights.keys() - terms(mention.text), _FOR_A_NAME, terms(name))
            rows += self._titled(mention)
        for entity in entities:
            rows += self._mentioning(entity, self.asked.weights)
        return [candidate for row in dict.fromkeys(rows) for candidate in self.sentences(row)]

    def hops(self, source: Candidate, encode: Callable[[str], np.ndarray]) -> Iterator[Hop]:
        """Every sentence of the passages about what the source's passage mentions, or that mention its title."""
        if not self._linker:
            return
        siblings = self.sentences(source.row) if source.row >= 0 else [source]
        known = source.found.union(*(sibling.found for sibling in siblings))
        encode = cache(encode)
        mentions = {source.passage.title: (source, self._linker.named(source.passage.title))}
        for bridge in sorted(siblings, key=lambda sibling: abs(sibling.at - source.at)):
            for mention in self._linker.mentions(bridge.text):
                mentions.setdefault(mention.text, (bridge, mention))
        own_document = self.collection.documents[source.row] if source.row >= 0 else -1
        for name, (bridge, mention) in list(mentions.items())[:_MENTIONS_FOLLOWED]:
            words, backward = terms(name), name == source.passage.title
            named = self.asked.weights.keys() >= set(words)
            if not words or (not backward and (named or own_document in mention.documents)):
                continue
            lacking = self.asked.weights.keys() - bridge.found
            titled = [] if backward else self._titled(mention)
            of_link = {
                "hop": 1.0,
                "backward": float(backward),
                "from_another_sentence": float(bridge is not source),
                "source_lacks": self.asked.share(lacking),
                "source_passage_lacks": self.asked.share(self.asked.weights.keys() - known),
            }
            for row in titled or self._mentioning(mention, lacking):
                if self.collection.documents[row] == own_document:
                    continue
                targets = self.sentences(row)
                gained = set().union(*(target.found for target in targets)) - known
                cosines = vectors_of(self.collection.codes(row)) @ encode(self.asked.rest(bridge.found))
                for target in targets:
                    features = of_link | {
                        "adds": self.asked.share(target.found & lacking),
                        "passage_adds": self.asked.share(gained),
                        "rest_cosine": float(cosines[target.at]),
                        "passage_cosine": target.features["passage_cosine"],
                    }
                    yield Hop(source, bridge, name, target, features)

    def _sentences(self, row: int) -> list[Candidate]:
        candidates = candidates_of(self.collection, row, self.asked)
        return [] if is_stale(self._graph, candidates[0].passage) else candidates

    def _bm25(self, wanted: Iterable[str], count: int, required: Iterable[str] = ()) -> dict[int, float]:
        found = self.collection.lexicon.search(wanted, count, required)
        return {self.collection.row(id): score for id, score in found.items()}

    def _titled(self, mention: Mention) -> list[int]:
        """Of each document about an entity, the passages nearest in meaning to the question."""
        documents = map(self.collection.rows_of, mention.documents)
        return [row for within in documents for row in self.collection.nearest(self.asked.vector, _FOR_A_NAME, within)]

    def _mentioning(self, entity: Mention, wanted: Iterable[str]) -> list[int]:
        """The passages that use one of an entity's names and have most of the wanted terms."""
        scores: dict[int, float] = {}
        for words in filter(None, map(terms, (entity.text, *entity.other_names))):
            scores |= self._bm25(wanted, _FOR_A_NAME + 1, words)
        rows = sorted(scores, key=lambda row: -scores[row])[: _FOR_A_NAME + 1]
        return [row for row in rows if any(map(entity.pattern.search, self.collection.passage(row).sentences))]
