"""Finding taught aliases in a question, and what stands in for each."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from candidates.linking.spans import Span, Words
from candidates.proposing.meanings import nodes_of
from candidates.query import tree
from candidates.query.json_form import from_json
from candidates.query.limits import BadQuery
from kg_embed.graph.names import MAX_NAME_WORDS, Spelling
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import STOP_WORDS, fold, last_words, plural, singular
from kgqa.answering.lessons.stored import Lesson
from kgqa.answering.readings import Reading
from kgqa.answering.stand_ins import Place, StandIn, for_node, for_set

_OWN_MEANING = 0.8  # Words that the graph has too keep their meaning, where that reads clearly better.


class FoundAlias(NamedTuple):
    lesson: Lesson
    span: Span
    stand_ins: list[StandIn]


class Aliases:
    def __init__(self, typed: TypedGraph, lessons: Sequence[Lesson]) -> None:
        self._typed = typed
        self._by_key = {_key(fold(lesson.text)): lesson for lesson in lessons if lesson.kind != "question"}

    def find(self, words: Words) -> list[FoundAlias]:
        """The longest first. An alias that is only a part of one of the graph's own names is left alone."""
        found: list[FoundAlias] = []
        spans = sorted(words.spans(MAX_NAME_WORDS), key=len, reverse=True) if self._by_key else []
        for span in spans:
            lesson = self._by_key.get(_key(words.keys[span.first : span.end]))
            if not lesson or any(span.overlaps(other.span) for other in found) or self._is_fragment(words, span, spans):
                continue
            if STOP_WORDS.issuperset(words.keys[span.first : span.end]) and not words.wording(span).isupper():
                continue  # The alias "IT" is not the word "it".
            last, place = words.keys[span.end - 1], words.place(span)
            if stand_ins := self._stand_ins(lesson, place, many=singular(last) != last):
                own = [StandIn(place, words.wording(span), weight=_OWN_MEANING)] * self._is_own(words, span)
                found.append(FoundAlias(lesson, span, stand_ins + own))
        return found

    def _stand_ins(self, lesson: Lesson, place: Place, many: bool) -> list[StandIn]:
        """There are none if the graph no longer has what the lesson means."""
        typed, id = self._typed, lesson.id or ""
        if lesson.kind == "entity" and (node := typed.graph.find(id)) is not None:
            entity = tree.Entity(id)
            return [for_node(place, node, typed)] if typed.graph.name(node) else for_set(place, entity, typed, "the {}")
        if lesson.kind == "kind" and (kind := typed.kind_number(id)) is not None:
            name = typed.schema.kinds[kind].name
            return [StandIn(place, plural(name) if many else name)]
        if lesson.kind == "relation" and (relation := typed.relation_number(id)) is not None:

            def follows_it(reading: Reading) -> bool:
                return any(isinstance(node, tree.Follow) and node.relation == id for node in nodes_of(reading.meaning))

            return [StandIn(place, " ".join(last_words(typed.relation_words(relation))), prefers=follows_it)]
        try:
            meant = from_json(lesson.query, typed) if lesson.kind == "phrase" else None
        except BadQuery:
            return []
        return for_set(place, meant, typed, many=many) if isinstance(meant, tree.Set) else []

    def _is_fragment(self, words: Words, span: Span, spans: list[Span]) -> bool:
        around = (words.keys[max(0, at - 1) : at + 1] for at in (span.first, span.end))
        if any(len(pair) == 2 and _key(pair) in self._schema_keys for pair in around):
            return True
        return self._names_something([words.key(other) for other in spans if other != span and other.contains(span)])

    def _is_own(self, words: Words, span: Span) -> bool:
        is_in_schema = _key(words.keys[span.first : span.end]) in self._schema_keys
        return is_in_schema or self._names_something([words.key(span)])

    def _names_something(self, keys: list[str]) -> bool:
        return any(how <= Spelling.COMMON_WORD for _, named in self._typed.names.find(keys) for _, how in named)

    @cached_property
    def _schema_keys(self) -> set[str]:
        """Of each relation's and kind's name, and of every two neighbouring words in one."""
        relations = (" ".join(last_words(words)) for words in self._typed.relation_words.all())
        names = [fold(name) for name in (*relations, *(kind.name for kind in self._typed.schema.kinds))]
        return {_key(words) for name in names for words in (name, *pairwise(name))}


def _key(words: Sequence[str]) -> str:
    return "".join(map(singular, words))
