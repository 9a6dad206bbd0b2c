"""Words that a reading surely ignores, whatever the checker thinks of them. Each would change the answer."""

import re

import numpy as np

from candidates.linking.spans import Words, places_in
from candidates.proposing.actions import Op
from candidates.proposing.meanings import nodes_of
from candidates.proposing.outline import stem
from candidates.proposing.units import foreign_units
from candidates.query.tree import Entity, Follow
from kg_embed.graph.words import fold
from kgqa.answering.readings import Reading, Readings
from kgqa.answering.usage import used_names, used_spans

_NEGATIONS = {Op.EXCEPT, Op.LACKS, Op.UNEQUAL, Op.FALSE, Op.ZERO}
_WITHOUT_APOSTROPHE = {f"{verb}nt" for verb in ("is", "are", "was", "were", "do", "does", "did", "has", "have", "had")}
_WITHOUT_APOSTROPHE |= {"cannot", "cant", "wont", "couldnt", "wouldnt", "shouldnt"}
_ORDERINGS = {Op.BELOW, Op.AT_MOST, Op.ABOVE, Op.AT_LEAST}
# Before one of these, a negation only turns a comparison round: "no more than 5" is "at most 5".
_COMPARING_WORDS = {"than", "over", "under", "above", "below", "before", "after", "until", "exceed", "exceeding"}
_FURTHER = {"better", "worse", "higher", "lower", "above", "below", "more", "less", "later", "earlier"}  # After "or".
_OPENING_WORDS = 3  # "Show me only ..." asks for nothing more than "show me ...".
# A name that has one word of a row does not mean another.
_CONTRASTS = (("hourly", "daily", "weekly", "monthly", "quarterly", "yearly"), ("first", "last"), ("gross", "net"))


def ignored_words(readings: Readings, reading: Reading) -> np.ndarray:
    context, words, program = readings.context, readings.context.words, set(reading.parse.program)
    taken = places_in(used_spans(readings, reading))
    names = used_names(readings, reading)
    named = {part for name in names for part in re.findall(r"\d+|[a-z]+", name.text.lower())}
    contradicted = {word for row in _CONTRASTS if named.difference(words.keys).intersection(row) for word in row}
    contradicted -= {"first", "last"} if program & {Op.HIGHEST, Op.LOWEST, Op.ASCENDING, Op.DESCENDING} else set()
    narrowing = _said_qualifiers(readings).difference(*(name.stems for name in names))
    units = places_in(foreign_units(reading.meaning, context))
    reversed_roles = _reversed_roles(readings, reading) if Op.EXISTS in program else set()
    name_starts = {link.span.first for link in reading.links}

    def is_ignored(at: int, key: str) -> bool:
        if at in units or at in reversed_roles:
            return True
        if at in taken or key in named:
            return False
        if key.isdecimal():
            return key not in ("0", "1")  # A program can mean these without pointing at them.
        if key == "only":
            return at >= _OPENING_WORDS and at + 1 in name_starts and not program & {*_NEGATIONS, Op.COUNT}
        if key in _FURTHER and words.keys[at - 1] == "or":
            return not program & {*_ORDERINGS, Op.OR, Op.HAS} and bool(reading.links) and "one" not in words.keys
        if _negates(words, at):
            bounds_a_value = program & _ORDERINGS and not _COMPARING_WORDS.isdisjoint(words.keys[at + 1 : at + 6])
            return not (program & _NEGATIONS or bounds_a_value)
        return key in contradicted or stem(key) in narrowing

    return np.array([is_ignored(at, key) for at, key in enumerate(words.keys)], bool)


def _said_qualifiers(readings: Readings) -> set[str]:
    """The stems that narrow a kind, where the question has all of that subclass's name."""
    context = readings.context
    said = (kind for kind, name in zip(context.kinds, context.names, strict=False) if name.stems <= context.stems)
    return set().union(*map(context.outline.qualifiers, said))


def _reversed_roles(readings: Readings, reading: Reading) -> set[int]:
    """The places of "capital of" in "Is A the capital of B?", if the reading asks whether A's capital is B.

    Both ways round are well formed, and the wrong one often says yes.
    """
    context, typed = readings.context, readings.context.outline.typed
    if len(reading.links) != 2:
        return set()
    first, second = sorted(reading.links, key=lambda link: link.span.first)
    between = range(first.span.end, second.span.first)
    said = [context.words.keys[at] for at in between if context.words.keys[at] not in ("the", "a", "an")]
    for node in nodes_of(reading.meaning):
        if isinstance(node, Follow) and (relation := typed.relation_number(node.relation)) is not None:
            name = fold(context.outline.relation_name(relation).text.rpartition(": ")[2])
            wrong_start = Entity(typed.graph.id((second if node.inverse else first).nodes[0]))
            if said == [*name, "of"] and node.of == wrong_start:
                return set(between)
    return set()


def _negates(words: Words, at: int) -> bool:
    """ "Whether or not", "order no. 5" and "T-shirt" deny nothing."""
    before, key, after = ["", *words.keys, ""][at : at + 3]
    if key == "t":
        return before.endswith("n") and words.text[words.places[at][0] - 1] in "'’"
    if key in _WITHOUT_APOSTROPHE:
        return True
    return key in ("not", "no", "never") and before != "or" and not (key == "no" and after.isdecimal())
