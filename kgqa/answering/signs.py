"""The signs by which the judge tells a right reading from a wrong one."""

import re

import numpy as np

from candidates.linking.spans import Span
from candidates.linking.variations import Variation
from candidates.proposing.actions import OPS, Op, pointed_items
from candidates.proposing.context import MAX_RELATIONS
from candidates.proposing.meanings import About, Related, lacking_names
from kg_embed.graph.steps import opposite, relation_of
from kgqa.answering.ignored import ignored_words
from kgqa.answering.readings import Reading, Readings, steps_of
from kgqa.answering.rivals import signs_among_rivals
from kgqa.answering.usage import asks_for_a_figure, content_words, free_stems, used_names, used_spans

Signs = dict[str, float]
_LOWEST = -12.0  # Lower log-probabilities and log-odds say nothing more.
_AUXILIARIES = {"is", "are", "was", "were", "do", "does", "did", "has", "have", "had"}


def signs_of(readings: Readings) -> list[Signs]:
    """Those of each reading, and last those of "none of these", which sees the signs of the parser's favourite."""
    shared = _of_the_question(readings)
    rows = [_of_the_parse(readings, reading) | _of_the_names(readings, reading) for reading in readings.found]
    for row, reading in zip(rows, readings.found, strict=True):
        row |= _of_the_path(readings, reading) | _of_the_result(readings, reading)
        row |= _of_the_wording(readings, reading) | _of_the_form(readings, reading) | shared
    rows = [row | among for row, among in zip(rows, signs_among_rivals(readings), strict=True)]
    return [*rows, rows[0] | {"is none": 1.0}]


def is_chain(readings: Readings, reading: Reading) -> bool:
    """Whether it only follows steps from one name, which is what the paper's network is trained on."""
    program = reading.parse.program
    steps = sum(item in readings.context.relation_items for item in pointed_items(program))
    others = {action for action in program if action < OPS} - {Op.END, Op.EXCEPT, Op.COUNT}
    return bool(reading.topic) and 0 < steps == len(reading.path) and len(reading.links) == 1 and not others


def is_between_peers(readings: Readings, reading: Reading) -> bool:
    """Whether it starts from a name with a step that could as well be walked the other way."""
    return bool(reading.topic and reading.path and readings.context.outline.joins_peers(relation_of(reading.path[0])))


def _of_the_question(readings: Readings) -> Signs:
    outline = readings.context.outline
    return {
        "is none": 0.0,
        "none log-probability": max(readings.none_log_probability, _LOWEST),
        "none probability": float(np.exp(readings.none_log_probability)),
        "most lacking word": max(float(readings.lacking.max()), _LOWEST),
        "chance of finding nothing": sum(np.exp(r.parse.log_probability) for r in readings.found if r.trial.total == 0),
        "large schema": outline.relation_count > MAX_RELATIONS,
        "declared kinds": bool(outline.declared),
        "words": np.log(len(readings.context.words)),
    }


def _of_the_parse(readings: Readings, reading: Reading) -> Signs:
    parse, content = reading.parse, content_words(readings)
    word_odds = parse.word_odds[content] if content.any() else np.zeros(1)
    return {
        "log-probability": max(parse.log_probability, _LOWEST),
        "probability": float(np.exp(parse.log_probability)),
        "behind the favourite": max(parse.log_probability - readings.found[0].parse.log_probability, _LOWEST),
        "words accounted for": max(-np.logaddexp(0, -word_odds).sum(), _LOWEST),
        "parts accounted for": max(-np.logaddexp(0, -parse.part_odds).sum(), _LOWEST),
        "least accounted word": float(word_odds.min()),
        "least accounted part": float(parse.part_odds.min()),
        "is mended": parse.is_mended,
        "unlikely steps": parse.unlikely_steps,
        "actions": np.log(len(parse.program)),
        "explores": isinstance(parse.meaning, About | Related),
    }


def _of_the_names(readings: Readings, reading: Reading) -> Signs:
    context, used = readings.context, used_spans(readings, reading)
    words = context.words

    def is_unused(span: Span) -> bool:
        return not any(map(span.overlaps, used))

    unused = [at for at in range(len(words)) if is_unused(Span(at, at + 1))]
    whole = [link for link in context.links if link.is_whole and link.variation <= Variation.NUMBER]
    namesakes = [other.facts for link in reading.links[:1] for other in context.links if other.span == link.span]
    beside = [at for link in reading.links for at in (link.span.first - 1, link.span.end) if at in unused]
    return {
        "links": len(reading.links),
        "unused salience": np.log1p(readings.salience[unused].clip(0, 5).sum()),
        "unused capitals": np.log1p(sum(map(words.is_capitalised, unused))),
        "unused names": np.log1p(len({link.span for link in whole if is_unused(link.span)})),
        "unused quantities": any(is_unused(quantity.span) for quantity in context.quantities),
        "name goes on": any(words.is_capitalised(at) or readings.salience[at] > 0 for at in beside),
        "salience of names": min((readings.salience[link.span.first] for link in reading.links), default=0.0),
        "typo": any(link.variation == Variation.TYPO for link in reading.links),
        "part of a name": any(not link.is_whole for link in reading.links),
        "varied name": any(link.variation != Variation.NONE for link in reading.links),
        "lesser namesake": np.log(max(namesakes) / reading.links[0].facts) if namesakes else 0.0,
        "unknown name": bool(lacking_names(reading.meaning)),
    }


def _of_the_wording(readings: Readings, reading: Reading) -> Signs:
    """Plain overlap between the question's words and the names of the kinds and relations that the reading uses."""
    context, program = readings.context, reading.parse.program
    outline, used = context.outline, used_names(readings, reading)
    ends = (outline.target(each) for step in steps_of(program, context) for each in (step, opposite(step)))
    touched = {kind for sort in (*ends, *map(outline.link_sort, reading.links)) for kind in outline.kinds_in(sort)[:3]}
    explained = {word for name in (*used, *map(outline.kind_name, touched)) for word in name.stems}
    free = set(free_stems(readings, reading))
    in_view = {word for name in context.names for word in name.stems}
    return {
        "ignores a negation or number": ignored_words(readings, reading).any(),
        "said but unused": np.log1p(len(free & in_view - explained)),
        "said and used": np.log1p(len(free & explained)),
        "words of no name": np.log1p(len(free - in_view)),
        "used but unsaid": np.log1p(sum(name.stems.isdisjoint(free) for name in used)),
        "used and partly said": np.log1p(sum(0 < len(name.stems & free) < len(name.stems) for name in used)),
    } | {f"has {op.name}": op in program for op in (Op.COUNT, Op.SHOW, Op.GROUP, Op.EXISTS, Op.EXCEPT, Op.SUM)}


def _of_the_form(readings: Readings, reading: Reading) -> Signs:
    """Whether the result is what the question's opening asks for. The checker is not taught these function words."""
    opening = readings.context.words.keys[:2]
    cells = [cell for row in reading.trial.rows or () for cell in row if cell is not None]
    is_yes_or_no = Op.EXISTS in reading.parse.program or (bool(cells) and all(type(cell) is bool for cell in cells))
    has_no_figure = bool(cells) and not any(re.search(r"\d", str(cell)) for cell in cells)
    return {
        "yes or no unasked": is_yes_or_no and opening[0] not in _AUXILIARIES,
        "yes or no not given": opening[0] in _AUXILIARIES and not is_yes_or_no,
        "figure not given": asks_for_a_figure(readings) and has_no_figure,
        "name not given": opening[0] in ("who", "where") and bool(cells) and str not in map(type, cells),
    }


def _of_the_path(readings: Readings, reading: Reading) -> Signs:
    """The network's verdict counts separately for chains and for other queries."""
    best = max((other.scored.logit for other in readings.found if other.scored), default=0.0)
    logit, chain = max(reading.scored.logit, _LOWEST) if reading.scored else 0.0, is_chain(readings, reading)
    behind = max(logit - best, _LOWEST) if reading.scored else 0.0
    mediators = readings.context.outline.typed.mediators.steps
    return {
        "is chain": chain,
        "is scored": bool(reading.scored),
        "chain's logit": logit * chain,
        "chain behind the best": behind * chain,
        "chain's steps": len(reading.path) * chain,
        "path's logit": logit * (not chain),
        "path behind the best": behind * (not chain),
        "reverse fits better": reading.reverse_lead * is_between_peers(readings, reading),
        "ends on a mediator": chain and mediators[reading.path[-1]],
    }


def _of_the_result(readings: Readings, reading: Reading) -> Signs:
    """Between peers, finding nothing says nothing against a direction."""
    total, rows = reading.trial.total, reading.trial.rows
    outline, counts = readings.context.outline, not is_between_peers(readings, reading)
    graph, cells = outline.typed.graph, {cell for row in rows or () for cell in row}
    asked = {graph.text(link.nodes[0]) for link in readings.context.links if link.is_whole}
    return {
        "empty": total == 0 and counts,
        "zero or no": cells == {0},
        "rows": np.log1p(min(total or 0, 1000)) * counts,
        "one row": total == 1 and counts,
        "empty column": bool(rows) and any(set(column) == {None} for column in zip(*rows or (), strict=True)),
        "repeats the question": bool(cells) and cells <= asked,
    }
