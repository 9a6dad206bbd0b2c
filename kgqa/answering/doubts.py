"""Saying why a result is not `answered`, and what was corrected or chosen on the way to it."""

from itertools import groupby

import numpy as np

from candidates.linking.question import Link
from candidates.linking.spans import Span
from candidates.linking.variations import Variation
from candidates.proposing.actions import pointer
from candidates.proposing.meanings import About, Related, lacking_names, nodes_of
from candidates.query import tree
from candidates.query.english import to_english
from candidates.query.lookup import choices
from kg_embed.graph.kinds import ROUGH_START
from kg_embed.graph.names import Spelling
from kgqa.answering.ignored import ignored_words
from kgqa.answering.judge import Ranked
from kgqa.answering.readings import Reading, Readings, steps_of
from kgqa.answering.usage import asks_for_a_figure, content_words, free_words

_SURE_FIT = 9.0  # A word that fits better than this, in log-odds, is not blamed.
_CLOSE_RIVAL = 0.1  # A second reading is named if it is at least this many times as likely as the first.


def lacking_words(readings: Readings) -> list[str]:
    """Those for which the schema more likely has nothing than something."""
    return _phrases(readings, readings.lacking > 0)


def unused_words(readings: Readings, reading: Reading) -> list[str]:
    """The content words that the reading more likely leaves out than accounts for, and those that it surely does."""
    doubtful = free_words(readings, reading) & ((readings.lacking > 0) | (reading.parse.word_odds < 0))
    marked, keys = doubtful | ignored_words(readings, reading), readings.context.words.keys
    marked[:-1] |= marked[1:] & np.array([key == "t" for key in keys[1:]], bool)  # "Didn't" is shown whole.
    return _phrases(readings, marked)


def objection(readings: Readings, reading: Reading) -> str | None:
    """Why a reading that uses every word still cannot be `answered`, however likely it is."""
    typed = readings.context.outline.typed
    if readings.refusal:
        return f"{readings.refusal} This is another reading."
    if not (reading.links or content_words(readings).any()):
        return "The question does not say what it is about."
    if asks_for_a_figure(readings) and _gives_things(readings, reading):
        return "The question asks for a date or a number, and this reading gives none."
    for node in nodes_of(reading.meaning):
        if isinstance(node, tree.All) and node.kind.startswith(ROUGH_START):
            return f"The graph does not say what {to_english(node, typed)} are, so their members were guessed."
    return None


def _gives_things(readings: Readings, reading: Reading) -> bool:
    """Whether its cells name things with facts of their own. "Tuesday" and "high" are no such things."""
    typed, cells = readings.context.outline.typed, [cell for row in reading.trial.rows or () for cell in row]
    if not cells or not all(isinstance(cell, str) and not any(map(str.isdigit, cell)) for cell in cells):
        return False
    return any(map(typed.graph.has_own_facts, typed.named(min(cells))[:1]))


def nothing_fits(words: list[str]) -> str:
    return f"The graph has nothing for {_quoted(words)}." if words else "No reading of the question fits the graph."


def cause(readings: Readings, ranked: list[Ranked], unused: list[str]) -> str:
    if unused:
        return f"Nothing in this reading accounts for {_quoted(unused)}."
    if ranked[1:] and ranked[1].probability >= _CLOSE_RIVAL * ranked[0].probability:
        first, second = (in_english(readings, each.reading) for each in ranked[:2])
        if first == second:
            return f"The graph has two ways to read “{first}”."
        return f"The question could mean “{first}” or “{second}”."
    best, free = ranked[0], np.flatnonzero(free_words(readings, ranked[0].reading))
    doubt = f"This reading is only {int(100 * best.probability)}% likely."
    fits = best.reading.parse.word_odds - readings.lacking
    if not len(free) or fits[weakest := free[fits[free].argmin()]] > _SURE_FIT:
        return doubt
    return f"{doubt} It fits “{readings.context.words.typed[weakest]}” least."


def corrections(readings: Readings, reading: Reading) -> list[str]:
    words, graph = readings.context.words, readings.context.outline.typed.graph
    typos = (link for link in reading.links if link.variation == Variation.TYPO)
    return [f"“{words.wording(link.span)}” was corrected to “{graph.text(link.nodes[0])}”." for link in typos]


def namesakes(readings: Readings, reading: Reading) -> list[str]:
    """Where a name fits several things, which of them were taken. A lesson may have put another thing in its place."""
    context, parts, notes = readings.context, list(nodes_of(reading.meaning)), []
    typed = context.outline.typed
    for link in reading.links:
        first, name = link.nodes[0], typed.graph.text(link.nodes[0])
        if link.nodes[1:] and reading.is_query and context.named(context.links.index(link)) in parts:
            said = context.words.wording(link.span) if link.spelling == Spelling.ALIAS else name
            notes.append(f"Several things are called “{said}”, and they were taken together.")
        elif reading.is_query and tree.Entity(typed.graph.id(first)) not in parts:
            continue
        elif others := [node for node in _rivals(link, readings, reading) if typed.graph.text(node) == name]:
            taken = choices(typed, [first])
            notes.append(f"“{name}” was taken to be {taken}. Also called that: {choices(typed, others)}.")
    return notes


def _rivals(link: Link, readings: Readings, reading: Reading) -> list[int]:
    """The other nodes that the same words may mean, and from which the reading could go on in the same way."""
    context, program = readings.context, reading.parse.program
    after = program.index(pointer(context.link_items[context.links.index(link)])) + 1
    onward = steps_of(program[after : after + 1], context)
    if reading.is_query and not onward:
        return []
    fitting = (other for other in context.links if other.span == link.span and other.steps.issuperset(onward))
    return [node for other in fitting for node in other.nodes if node != link.nodes[0]]


def in_english(readings: Readings, reading: Reading) -> str:
    typed = readings.context.outline.typed
    if names := lacking_names(reading.meaning):
        return f"something about {names[0]}, which the graph lacks"
    if isinstance(reading.meaning, About | Related):
        named = " and ".join(typed.graph.text(link.nodes[0]) for link in reading.links)
        return f"the facts about {named}" if isinstance(reading.meaning, About) else f"how {named} are related"
    return to_english(reading.meaning, typed)


def _phrases(readings: Readings, marked: np.ndarray) -> list[str]:
    """Each run of marked words, as it was typed."""
    runs = (list(run) for is_marked, run in groupby(range(len(marked)), marked.__getitem__) if is_marked)
    return [readings.context.words.wording(Span(run[0], run[-1] + 1)) for run in runs]


def _quoted(words: list[str]) -> str:
    return " or ".join(f"“{word}”" for word in words)
