"""A question together with the query that came before it."""

from dataclasses import replace
from datetime import date
from typing import Any

from candidates.linking.variations import Variation
from candidates.proposing.meanings import nodes_of
from candidates.query import tree
from kg_embed.graph.typed import TypedGraph
from kgqa.answering.lessons.answerer import TaughtAnswerer
from kgqa.answering.lessons.slots import mentions_in
from kgqa.answering.stand_ins import Place, StandIn, for_node, for_set, kinds_of, sample_of
from kgqa.results import Result

_OPENERS = (["what", "about"], ["how", "about"], ["and"], ["now"], ["only"], ["just"], ["same", "for"], ["ok"], ["but"])
_SECOND_CHOICE = 0.7  # The weight of what "it" is less likely to mean.


class Turn:
    def __init__(self, answerer: TaughtAnswerer, text: str, last: tree.Query | None, top: int | None) -> None:
        self.answerer, self.typed, self.last, self.top = answerer, answerer.index.typed, last, top
        self.said = mentions_in(answerer.reader, text, date.today().isoformat())
        self.words = self.said.words
        self.start = after_opener(self.words.keys)
        self.names = [link.span for link in self.said.links if link.is_whole and link.variation <= Variation.NUMBER]
        self.subject = _subject(last, self.typed)

    def run(self, query: tree.Query) -> Result:
        return self.answerer.run(self.words.text, query, 1.0, self.top)

    def ask(self, text: str, stand_ins: list[StandIn]) -> Result | None:
        """The likeliest reading of the text with one of the stand-ins in it."""
        return self.answerer.answer_with(text, [stand_ins], self.top) if stand_ins else None

    def referents(self, place: Place, suffix: str = "", many: bool = False) -> list[StandIn]:
        """The things that the last result listed or was worked out from, and those that its question named.

        "It" is more often the answer than the topic, unless the answer is a mere label such as a category.
        """
        typed, listed = self.typed, list[StandIn]()
        if self.subject and not isinstance(self.subject, tree.Entity):
            listed = for_set(place, self.subject, typed, "the {}" + suffix)
            listed = listed if many else listed[-1:]
        if many and listed:
            return listed
        named = (typed.graph.find(node.id) for node in nodes_of(self.last) if isinstance(node, tree.Entity))
        nodes = [node for node in dict.fromkeys(named) if node is not None and typed.schema.kinds_of(node)]
        topics = [for_node(place, node, typed, suffix) for node in nodes[:2]]
        first, second = (topics, listed) if topics and (not listed or self._lists_labels()) else (listed, topics)
        return first + [replace(each, weight=_SECOND_CHOICE) for each in second]

    def _lists_labels(self) -> bool:
        members = sample_of(self.subject, self.typed) if self.subject else None
        return not any(map(self.typed.graph.has_own_facts, members or ()))


def after_opener(keys: list[str]) -> int:
    at = 0
    while opener := next((words for words in _OPENERS if keys[at : at + len(words)] == words), None):
        at += len(opener)
    return at


def _subject(query: Any, typed: TypedGraph) -> tree.Set | None:
    """The things that a query lists or, if it gives values, the things whose values they are."""
    while query is not None and not (isinstance(query, tree.Set) and kinds_of(query, typed)):
        match query:
            case tree.Row(columns):
                query = columns[0]
            case tree.Table(of, _, [first, *_], int(limit)):
                query = tree.Top(of, first.by, limit, not first.descending)
            case _:
                query = getattr(query, "of", getattr(query, "left", None))
    return query
