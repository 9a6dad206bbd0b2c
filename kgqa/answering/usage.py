"""Which of a question's words a reading uses, and which it leaves."""

import numpy as np

from candidates.linking.spans import Span
from candidates.proposing.actions import pointed_items
from candidates.proposing.outline import Name, stem
from kg_embed.graph.words import STOP_WORDS
from kgqa.answering.readings import Reading, Readings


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


def asks_for_a_figure(readings: Readings) -> bool:
    opening = readings.context.words.keys[:2]
    return opening[0] == "when" or opening in (["how", "many"], ["how", "much"])


def content_words(readings: Readings) -> np.ndarray:
    return np.array([key not in STOP_WORDS for key in readings.context.words.keys], bool)


def free_words(readings: Readings, reading: Reading) -> np.ndarray:
    """Which words are content words, and no part of a name or quantity that the reading takes."""
    free = content_words(readings)
    for span in used_spans(readings, reading):
        free[span.first : span.end] = False
    return free


def free_stems(readings: Readings, reading: Reading) -> list[str]:
    """Those of the `free_words`, in the question's order."""
    return [stem(readings.context.words.keys[at]) for at in np.flatnonzero(free_words(readings, reading))]
