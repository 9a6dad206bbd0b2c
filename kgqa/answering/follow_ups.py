"""Questions that go on from the last result: "and its price?", "which of those are in Lyon?", "what about Lyon?"."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

from candidates.linking.spans import Span, Words
from candidates.linking.variations import Variation
from candidates.proposing.context import MAX_WORDS, Context
from candidates.proposing.meanings import Meaning, nodes_of
from candidates.query import tree
from candidates.query.json_form import from_json, to_json
from candidates.query.limits import BadQuery
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import STOP_WORDS, fold, plural, singular
from kgqa.answering.lessons.answerer import TaughtAnswerer, doubted, noted
from kgqa.answering.lessons.slots import filled, fillers, leaves, mentions_in, roles_of, value_at
from kgqa.answering.lessons.stored import Slot
from kgqa.answering.stand_ins import StandIn, for_node, for_set, kinds_of, narrowed
from kgqa.results import Result

_OPENERS = (["what", "about"], ["how", "about"], ["and"], ["now"], ["only"], ["just"], ["same", "for"], ["ok"], ["but"])
_POSSESSIVES, _ONE = {"its", "his", "her", "their"}, {"it", "its", "he", "him", "his", "she", "her"}
_PRONOUNS = _POSSESSIVES | _ONE | {"they", "them", "those", "these"}
_JOINING = {"and", "or", "but", "that", "who", "which", "whose", "where", "when", "if", "with", "by"}
_QUESTION_WORDS = {"who", "what", "which", "where", "when", "how", "is", "are", "does", "do", "list"}
_IDLE = {"the", "a", "an", "in", "for", "of", "on", "at", "with", "instead", "then", "please"}
_MONTH_OR_DAY = re.compile(r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|\d\d?(st|nd|rd|th)?|of")
_TOPIC_WEIGHT = 0.7  # "It" is more often the answer than the thing that was asked about.


def follow_up(answerer: TaughtAnswerer, question: str, previous: Mapping[str, Any], top: int | None) -> Result | None:
    """None for a question that stands by itself. `previous` is the last result's JSON, or some keys of it."""
    keys = Words(question).keys
    may_follow = _after_opener(keys) or _PRONOUNS.intersection(keys)
    if not may_follow or len(keys) > MAX_WORDS:
        return None
    if answerer.recogniser.same_wording(question, date.today().isoformat()):
        return None  # It was taught as a whole question.
    last_query = _query_of(previous)
    result = _FollowUp(answerer, answerer.spelled_out(question), last_query, top).result()
    if result is None:
        return None
    if last_query is None:
        return replace(result, question=question)
    result = noted(replace(result, question=question, follows=True), "This follows on from the last result.")
    return doubted(result, "That was itself a guess.") if previous.get("status") == "unsure" else result


def _query_of(result: Mapping[str, Any]) -> Any:
    """The facts about one thing have no query, and what follows them is about that thing."""
    first: Mapping[str, Any] = next(iter(result.get("answers") or ()), {})
    if result.get("query") is None and first.get("kind") == "fact":
        return {"entity": first.get("id")}
    return result.get("query")


class _FollowUp:
    def __init__(self, answerer: TaughtAnswerer, text: str, last_query: Any, top: int | None) -> None:
        self.answerer, self.typed, self.top, self.last_json = answerer, answerer.index.typed, top, last_query
        self.said = mentions_in(answerer.reader, text, date.today().isoformat())
        self.words = self.said.words
        self.names = [link.span for link in self.said.links if link.is_whole and link.variation <= Variation.NUMBER]

    @cached_property
    def last(self) -> tree.Query:
        return from_json(self.last_json, self.typed)

    def result(self) -> Result | None:
        if (pronoun := self._pronoun()) is not None:
            return self._about_pronoun(pronoun)
        if self.last_json is None or not 0 < (start := _after_opener(self.words.keys)) < len(self.words):
            return None
        if any(name.first < start < name.end for name in self.names):
            return None  # The opener is part of a name, as in "Just Cause".
        if swapped := self._swapped(start):
            return self.answerer.run(self.words.text, swapped, 1.0, self.top)
        rest = self.words.text[self.words.places[start][0] :].rstrip("?.! ")
        if self.words.keys[start] in _QUESTION_WORDS:
            return None
        if self.names or self.said.quantities:
            return self._narrowed(rest)
        other = self._other_relation(rest)
        if (other is None or other.status == "unsure") and (name := self._unknown_name(start)):
            return Result(self.words.text, "no_entity", f"The graph has nothing called “{name}”.", unused=[name])
        return other

    def _unknown_name(self, start: int) -> str | None:
        """The "Lyon" of "and in Lyon?", if the question says no more than that."""
        said = [at for at in range(start, len(self.words)) if self.words.keys[at] not in _IDLE]
        is_name = said and all(map(self.words.is_capitalised, said))
        return self.words.wording(Span(said[0], said[-1] + 1)) if is_name else None

    def _pronoun(self) -> int | None:
        """The first that refers to nothing in the question itself, unlike that of "customers and their cities"."""
        keys = self.words.keys
        nouns = {singular(fold(kind.name)[-1]) for kind in self.typed.schema.kinds if fold(kind.name)}
        for at in (at for at, key in enumerate(keys) if key in _PRONOUNS):
            is_name = any(span.contains(Span(at, at + 1)) and len(span) > 1 for span in self.names)
            is_defined = keys[at + 1 : at + 2] in (["who"], ["that"]) and keys[at - 1] not in ("of", "among")
            if is_name or self.words.is_capitalised(at) or (keys[at] == "those" and is_defined):
                continue
            earlier = [span.end for span in self.names if span.end <= at and keys[span.first] not in STOP_WORDS]
            earlier += [before + 1 for before in range(at) if singular(keys[before]) in nouns]
            is_own = self._is_possessive(at) or keys[at] in ("they", "he", "she")
            if not earlier or not (is_own or _JOINING.intersection(keys[min(earlier) : at])):
                return at
        return None

    def _is_possessive(self, at: int) -> bool:
        key, following = self.words.keys[at], self.words.keys[at + 1 : at + 2]
        return key in _POSSESSIVES and (key != "her" or not STOP_WORDS.issuperset(following))

    def _about_pronoun(self, at: int) -> Result | None:
        keys, end = self.words.keys, at + 1
        if keys[at] in ("those", "these") and keys[end:] and self._is_kind(keys[end]):
            end += 1  # As in "those customers".
        start = _after_opener(keys)
        offset = self.words.places[start][0] if start <= at else 0
        first, last = self.words.place(Span(at, end))
        suffix, many = "'s" * self._is_possessive(at), keys[at] not in _ONE
        stand_ins = [] if self.last_json is None else self._referents((first - offset, last - offset), suffix, many)
        result = self.answerer.answer_with(self.words.text[offset:], [stand_ins], self.top) if stand_ins else None
        if keys[at] == "it" and self.names and (result is None or result.status == "unsure"):
            return None  # It may be the empty "it" of "how long does it take".
        reason = f"No reading fits what “{self.words.typed[at]}” could stand for."
        return result or Result(self.words.text, "unsure", reason, unused=[self.words.typed[at]])

    def _is_kind(self, word: str) -> bool:
        return any(plural(kind.name) == word for kind in self.typed.schema.kinds)

    def _referents(self, place: tuple[int, int], suffix: str = "", many: bool = False) -> list[StandIn]:
        """The things that the last result listed or was worked out from, then those that its question named."""
        subject, found = _subject(self.last, self.typed), list[StandIn]()
        if subject and not isinstance(subject, tree.Entity):
            found = for_set(place, subject, self.typed, "the {}" + suffix)
            found = found if many else found[-1:]
        named = (self.typed.graph.find(node.id) for node in nodes_of(self.last) if isinstance(node, tree.Entity))
        topics = [node for node in dict.fromkeys(named) if node is not None and self.typed.schema.kinds_of(node)]
        weight = _TOPIC_WEIGHT if found else 1.0
        if not (many and found):
            found += [replace(for_node(place, node, self.typed, suffix), weight=weight) for node in topics[:2]]
        return found

    def _swapped(self, start: int) -> tree.Query | None:
        """The last query about another name or quantity, if the question says no more than that."""
        options, last = [], to_json(self.last)
        for slot in _slots(last, self.said):
            for filler in fillers(slot, self.said):
                rest = self.words.keys[start : filler.span.first] + self.words.keys[filler.span.end :]
                if _IDLE.issuperset(rest) and not filler.is_ambiguous:
                    ways, said = [way for way, _ in slot.places], self.words.keys[filler.span.first : filler.span.end]
                    values = [_in_the_same_year(value, value_at(last, ways[0]), said) for value in filler.values]
                    options.append(filled(last, zip(ways, values, strict=True)))
        try:
            # With two names that it could replace, there is no telling which is meant.
            is_clear = options and all(option == options[0] for option in options)
            return from_json(options[0], self.typed) if is_clear else None
        except BadQuery:
            return None

    def _narrowed(self, condition: str) -> Result | None:
        """The last query with one more condition, as in "and in Lyon?" after "How many customers are there?"."""
        subject = _subject(self.last, self.typed)
        if not (kinds := kinds_of(subject, self.typed)):
            return None
        kind, last, typed = kinds[0], self.last, self.typed

        def change(meaning: Meaning) -> Meaning | None:
            if not isinstance(meaning, tree.Set) or kind not in kinds_of(meaning, typed):
                return None
            return narrowed(last, kind, meaning, typed)

        stand_in = StandIn((0, 0), f"{plural(typed.schema.kinds[kind].name)} ", change)
        return self.answerer.answer_with(f" {condition}", [[stand_in]], self.top)

    def _other_relation(self, asked: str) -> Result | None:
        """As in "and the price?". Only a plain step is taken, since "and the dearest?" is not about the cheapest."""
        text = f"What is {asked} of it?"

        def plain(stand_in: StandIn) -> StandIn:
            def change(meaning: Meaning) -> Meaning | None:
                is_plain = all(isinstance(node, tree.Follow | tree.Entity) for node in nodes_of(meaning))
                return stand_in.change(meaning) if is_plain else None

            return replace(stand_in, change=change)

        stand_ins = list(map(plain, self._referents((len(text) - 3, len(text) - 1))))
        return self.answerer.answer_with(text, [stand_ins], self.top) if stand_ins else None


def _after_opener(keys: list[str]) -> int:
    at = 0
    while opener := next((words for words in _OPENERS if keys[at : at + len(words)] == words), None):
        at += len(opener)
    return at


def _in_the_same_year(new: Any, old: Any, said: list[str]) -> Any:
    """After March 2024, "what about April?" means April 2024. "Last April" and "April 2020" say their own year."""
    if not (isinstance(new, dict) and "date" in new) or "-" not in new["date"]:
        return new
    is_bare = all(map(_MONTH_OR_DAY.fullmatch, said)) and any(map(str.isalpha, said))
    return {"date": old["date"][:4] + new["date"][4:]} if is_bare else new


def _subject(query: Any, typed: TypedGraph) -> tree.Set | None:
    """The things that a query lists or, if it gives values, the things whose values they are."""
    while query is not None and not (isinstance(query, tree.Set) and kinds_of(query, typed)):
        query = query.columns[0] if isinstance(query, tree.Row) else getattr(query, "of", getattr(query, "left", None))
    return query


def _slots(query: Any, said: Context) -> Iterator[Slot]:
    """A slot for each distinct name and quantity of a query."""
    typed, slots = said.outline.typed, dict[tuple, Slot]()
    for way, form, value in leaves(query):
        if form in ("entity", "text"):
            nodes = [typed.graph.find(value)] if form == "entity" else typed.called(value)[:5].tolist()
            roles = [role for node in nodes if node is not None for role in roles_of(node, _steps(node, typed), typed)]
            slots.setdefault((form, value), Slot(0, 0, "name", roles, [])).places.append((way, form))
        elif form != "contains" and value:
            slots.setdefault((form, value), Slot(0, 0, "quantity", ["point"], [])).places.append((way, f"low {form}"))
    yield from slots.values()


def _steps(node: int, typed: TypedGraph) -> set[int]:
    graph = typed.graph
    return set(graph.steps[graph.offsets[node] : graph.offsets[node + 1]].tolist())
