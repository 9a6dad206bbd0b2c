"""A query's names and quantities as slots: which words they came from, and what else may fill them."""

import copy
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, NamedTuple

from candidates.linking.quantities import Bound, Quantity, find_quantities
from candidates.linking.question import Link
from candidates.linking.spans import Span, Words
from candidates.linking.variations import Variation
from candidates.proposing.context import Context
from candidates.query import tree
from candidates.query.json_form import EACH, MEMBERS, to_json
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import STOP_WORDS, fold
from kgqa.answering.lessons.stored import Slot
from kgqa.answering.readings import QuestionReader

Way = list[str | int]
_NO_VALUES = ("follow", "all", "inverse", "transitive", "lowest", "descending", "period", "place", "on")
_MOST_STEPS = 40
_MARKED = "quoted or capitalised"  # The role of a text that is searched for.


class Leaf(NamedTuple):
    """A value in a query's JSON."""

    way: Way
    form: str  # entity, text, contains, number, date or count
    value: Any


class Filler(NamedTuple):
    """What some words of a question put into a slot."""

    span: Span
    values: list[Any]  # One for each of the slot's places.
    is_ambiguous: bool = False  # The words name several things that fit equally well.


def mentions_in(reader: QuestionReader, text: str, today: str) -> Context:
    """A question's words, links and quantities, with none of the schema."""
    words = Words(text)
    links = [link for link in reader.paths.link(words)[0] if link.variation != Variation.TYPO]
    return Context(reader.outline, words, links, find_quantities(words, date.fromisoformat(today)), [], [], today)


def leaves(query: Any, way: tuple = ()) -> Iterator[Leaf]:
    if isinstance(query, list):
        for at, part in enumerate(query):
            yield from leaves(part, (*way, at))
    elif isinstance(query, dict):
        for key, part in query.items():
            if key in ("entity", "text", "date"):
                yield Leaf(list(way), key, part)
            elif key in ("contains", "n", "limit"):
                yield Leaf([*way, key], key if key == "contains" else "count", part)
            elif key not in _NO_VALUES:
                yield from leaves(part, (*way, key))
    elif not isinstance(query, bool) and query not in (EACH, MEMBERS):
        yield Leaf(list(way), "entity" if isinstance(query, str) else "number", query)


def value_at(query: Any, way: Iterable[str | int]) -> Any:
    for key in way:
        query = query[key]
    return query


def filled(query: Any, changes: Iterable[tuple[Way, Any]]) -> Any:
    """A copy of a query's JSON, with another value at the end of each way."""
    root = {"query": copy.deepcopy(query)}
    for way, value in changes:
        *before, last = "query", *way
        value_at(root, before)[last] = value
    return root["query"]


def without_today(query: Any) -> Any:
    """Ages are then counted until the day on which the query is run."""
    if isinstance(query, list):
        return list(map(without_today, query))
    if isinstance(query, dict):
        return {key: without_today(part) for key, part in query.items() if key != "on"}
    return query


def find_slots(query: Any, question: Context) -> list[Slot]:
    """In the question's order. A value that the question does not mention, or mentions twice, stays as it is."""
    slots: dict[Span, Slot] = {}
    for leaf in leaves(query):
        is_name = leaf.form in ("entity", "text", "contains")
        found = list(_said_names(leaf, question) if is_name else _said_quantities(leaf, question))
        if not found or not all(found[0][0].overlaps(span) for span, _, _ in found):
            continue
        span, form, roles = found[0]
        if span not in slots and not any(map(span.overlaps, slots)):
            slots[span] = Slot(span.first, span.end, "name" if is_name else "quantity", roles, [])
        if span in slots and (slots[span].type == "name") == is_name:
            slots[span].places.append((leaf.way, form))
    return sorted(slots.values(), key=lambda slot: slot.first)


def fillers(slot: Slot, question: Context) -> list[Filler]:
    """What the question offers for a slot, with one filler for each run of words."""
    forms = [form for _, form in slot.places]
    if slot.type == "quantity":
        fitting = (quantity for quantity in question.quantities if _shape(quantity) in slot.roles)
        found = (Filler(quantity.span, [_as_form(quantity, form) for form in forms]) for quantity in fitting)
        return [filler for filler in found if None not in filler.values]
    if set(forms) == {"contains"}:
        texts = _texts(question, is_marked=_MARKED in slot.roles)
        return [Filler(span, [texts[span]] * len(forms)) for span in texts]
    by_span: dict[Span, list[tuple[tuple, int]]] = {}
    for at, link in enumerate(question.links):
        if shared := len(set(slot.roles) & set(roles_of(link.nodes[0], link.steps, question.outline.typed))):
            by_span.setdefault(link.span, []).append(((-shared, link.spelling, link.variation), at))
    ranked = {span: sorted(links) for span, links in by_span.items()}
    return [
        Filler(span, [_as_name(question, at, form) for form in forms], bool(others) and others[0][0] == fit)
        for span, ((fit, at), *others) in ranked.items()
    ]


def roles_of(node: int, steps: Iterable[int], typed: TypedGraph) -> list[str]:
    """A thing's smallest kind and, unless the graph declares that, the relations that lead to it."""
    kinds = [typed.schema.kinds[kind] for kind in typed.schema.kinds_of(node)[:1]]
    roles = [f"kind {kind.id}" for kind in kinds]
    if not any(kind.declared for kind in kinds):
        arrivals = sorted(step for step in steps if is_backward(step))[:_MOST_STEPS]
        roles += [f"target of {typed.graph.relations['id'][relation_of(step)].as_py()}" for step in arrivals]
    return roles


def _said_names(leaf: Leaf, question: Context) -> Iterator[tuple[Span, str, list[str]]]:
    typed = question.outline.typed

    def is_meant(link: Link) -> bool:
        if leaf.form == "entity":
            return typed.graph.find(leaf.value) in link.nodes
        return fold(typed.graph.text(link.nodes[0])) == fold(leaf.value)

    if leaf.form == "contains":
        for span in places_of(fold(leaf.value), question.words):
            yield span, leaf.form, [_MARKED] * _is_marked(span, question.words)
    elif links := list(filter(is_meant, question.links)):
        roles = list(dict.fromkeys(role for link in links for role in roles_of(link.nodes[0], link.steps, typed)))
        yield from ((link.span, leaf.form, roles) for link in links)


def places_of(keys: list[str], words: Words) -> list[Span]:
    starts = range(len(words) if keys else 0)
    return [Span(at, at + len(keys)) for at in starts if words.keys[at : at + len(keys)] == keys]


def _said_quantities(leaf: Leaf, question: Context) -> Iterator[tuple[Span, str, list[str]]]:
    value = {"date": leaf.value} if leaf.form == "date" else leaf.value
    for quantity in question.quantities:
        for form in (f"low {leaf.form}", f"high {leaf.form}"):
            if _as_form(quantity, form) == value:
                yield quantity.span, form, [_shape(quantity)]
                break


def _shape(quantity: Quantity) -> str:
    """A query that compares with one number does not suit a decade, which needs two comparisons."""
    return "point" if quantity.low == quantity.high else "stretch"


def _as_form(quantity: Quantity, form: str) -> Any:
    """The JSON of one end of a quantity, or None if it cannot take that form."""
    end, kind = form.split()
    bound: Bound = getattr(quantity, end)
    if isinstance(bound, tree.Date):
        return to_json(bound) if kind == "date" else None
    if kind == "number":
        return bound.value
    whole = int(float(bound.value))
    if whole != bound.value or whole < (1000 if kind == "date" else 1):
        return None
    return {"date": str(whole)} if kind == "date" else whole


def _as_name(question: Context, link: int, form: str) -> Any:
    if form == "entity":
        return to_json(question.named(link))
    text = question.outline.typed.graph.text(question.links[link].nodes[0])
    return {"text": text} if form == "text" else text


def _texts(question: Context, is_marked: bool) -> dict[Span, str]:
    """What may be searched for in names: a quotation or a run of capitalised words, or else any one content word."""
    words = question.words
    texts = dict.fromkeys(words.name_around(at) for at in range(len(words)))
    spans = {span: text for text in texts for span in places_of(fold(text), words)}
    marked = {span: text for span, text in spans.items() if _is_marked(span, words)}
    return marked if marked or is_marked else {s: text for s, text in spans.items() if text.lower() not in STOP_WORDS}


def _is_marked(span: Span, words: Words) -> bool:
    return span in words.quoted or words.is_capitalised(span.first)
