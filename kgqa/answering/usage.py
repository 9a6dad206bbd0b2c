"""Which of a question's words a reading uses, and which it leaves."""

import re

import numpy as np

from candidates.linking.spans import Span, Words
from candidates.proposing.actions import Op
from candidates.proposing.outline import Name, stem
from kg_embed.graph.words import STOP_WORDS
from kgqa.answering.readings import Reading, Readings, pointed_items

_NEGATIONS = {Op.EXCEPT, Op.LACKS, Op.UNEQUAL, Op.FALSE, Op.ZERO}
_ORDERINGS = {Op.BELOW, Op.AT_MOST, Op.ABOVE, Op.AT_LEAST}
# Before one of these, a negation only turns a comparison round: "no more than 5" is "at most 5".
_COMPARING_WORDS = {"than", "over", "under", "above", "below", "before", "after", "until", "exceed", "exceeding"}


def used_spans(readings: Readings, reading: Reading) -> list[Span]:
    """The names, quantities and texts that a reading takes from the question."""
    context = readings.context
    return [
        context.words.span_around(item - 1) if item in context.word_items else context.spans[item]
        for item in pointed_items(reading.parse.program)
        if item < context.kind_items.start
    ]


def used_names(readings: Readings, reading: Reading) -> list[Name]:
    """Those of the kinds and relations that a reading uses."""
    context, first = readings.context, readings.context.kind_items.start
    return [context.names[item - first] for item in set(pointed_items(reading.parse.program)) if item >= first]


def content_words(readings: Readings) -> np.ndarray:
    keys, title = readings.context.words.keys, readings.context.title_places
    return np.array([key not in STOP_WORDS and at not in title for at, key in enumerate(keys)], bool)


def free_words(readings: Readings, reading: Reading) -> np.ndarray:
    """Which words are content words, and no part of a name or quantity that the reading takes."""
    free = content_words(readings)
    for span in used_spans(readings, reading):
        free[span.first : span.end] = False
    return free


def free_stems(readings: Readings, reading: Reading) -> list[str]:
    """Those of the `free_words`, in the question's order."""
    return [stem(readings.context.words.keys[at]) for at in np.flatnonzero(free_words(readings, reading))]


def ignored_words(readings: Readings, reading: Reading) -> np.ndarray:
    """Which words are negations or numbers that the reading has no part for, whatever the checker thinks of them."""
    words, program = readings.context.words, set(reading.parse.program)
    taken = {at for span in used_spans(readings, reading) for at in range(span.first, span.end)}
    named = {part for name in used_names(readings, reading) for part in re.findall(r"\d+|[a-z]+", name.text.lower())}

    def is_ignored(at: int, key: str) -> bool:
        if at in taken or key in named:
            return False
        if key.isdecimal():
            return key not in ("0", "1")  # A program can mean these without pointing at them.
        if not _negates(words, at):
            return False
        bounds_a_value = program & _ORDERINGS and not _COMPARING_WORDS.isdisjoint(words.keys[at + 1 : at + 6])
        return not (program & _NEGATIONS or bounds_a_value)

    return np.array([is_ignored(at, key) for at, key in enumerate(words.keys)], bool)


def _negates(words: Words, at: int) -> bool:
    """ "Whether or not", "order no. 5" and "T-shirt" deny nothing."""
    before, key, after = ["", *words.keys, ""][at : at + 3]
    if key == "t":
        return before.endswith("n") and words.text[words.places[at][0] - 1] in "'’"
    return key in ("not", "no", "never") and before != "or" and not (key == "no" and after.isdecimal())
