"""The signs that compare a reading's choices with the others that the graph and the shortlist offer."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from candidates.linking.question import Link
from candidates.linking.spans import places_in
from candidates.proposing.actions import OPS, pointed
from candidates.proposing.context import Context
from candidates.proposing.outline import Name
from candidates.query import tree
from kg_embed.graph.steps import relation_of, step_along
from kgqa.answering.readings import Reading, Readings, steps_of
from kgqa.answering.usage import free_stems, used_names, used_spans


def signs_among_rivals(readings: Readings) -> list[dict[str, float]]:
    """For each reading. Rivals that find something count apart from those that find nothing."""
    found = readings.found
    stems = [free_stems(readings, reading) for reading in found]
    taken = [places_in(used_spans(readings, each)) for each in found]
    said = [
        {word for name in used_names(readings, reading) for word in name.stems.intersection(free)}
        for reading, free in zip(found, stems, strict=True)
    ]
    rivals = [at for at, reading in enumerate(found) if reading.trial.total and reading.trial.rows != {(0,)}]

    empty = [at for at, reading in enumerate(found) if reading.trial.total == 0]

    def surplus(sets: list[set], own: int, among: list[int] = rivals) -> float:
        return np.log1p(max((len(sets[at] - sets[own]) for at in among if sets[at] >= sets[own]), default=0))

    return [
        {"a rival takes more words": surplus(taken, at), "a rival says more words": surplus(said, at)}
        | {"an empty rival takes more words": surplus(taken, at, empty)}
        | _of_the_first_steps(readings.context, reading, set(stems[at]))
        | _of_the_shorter_names(readings.context, used_names(readings, reading), set(stems[at]))
        | _of_what_is_asked_for(readings.context, reading, stems[at])
        for at, reading in enumerate(found)
    ]


def _of_the_first_steps(context: Context, reading: Reading, free: set[str]) -> dict[str, float]:
    """Where no word says how a name is meant, it is meant in the way that the graph mostly uses it."""
    outline = context.outline
    absent, absent_and_unsaid, rarity, lesser = 0, 0, 0.0, 0.0
    for link, step in _first_steps(context, reading):
        is_unsaid = outline.relation_name(relation_of(step)).stems.isdisjoint(free)
        most = max(other.facts for other in context.links if other.span.contains(link.span))
        lesser += np.log(most / link.facts)
        if step not in context.steps_in_sight[context.links.index(link)]:
            absent, absent_and_unsaid = absent + 1, absent_and_unsaid + is_unsaid
        elif is_unsaid and step in link.steps and len(link.nodes) == 1:
            rarity += np.log(link.facts / len(outline.typed.graph.follow(link.nodes[0], step)))
    return {
        "absent steps": absent,
        "absent and unsaid steps": absent_and_unsaid,
        "rare unsaid steps": min(rarity, 6.0),
        "lesser meanings of names": min(lesser, 6.0),
    }


def _first_steps(context: Context, reading: Reading) -> Iterator[tuple[Link, int]]:
    for action, following in pairwise(reading.parse.program):
        if action >= OPS and (item := pointed(action)[0]) in context.link_items:
            link = context.links[item - context.link_items.start]
            yield from ((link, step) for step in steps_of((following,), context))


def _of_the_shorter_names(context: Context, used: list[Name], free: set[str]) -> dict[str, float]:
    """ "Price" means the relation "unit price" sooner than "unit price before tax"."""
    others = [name.stems for name in context.names if not name.stems.isdisjoint(free)]
    outdone = sum(
        any(other < name.stems and other & free == name.stems & free for other in others)
        for name in used
        if not name.stems <= free
    )
    return {"a shorter name says as much": outdone}


def _of_what_is_asked_for(context: Context, reading: Reading, free: list[str]) -> dict[str, float]:
    """The first word that the schema has is mostly what the question asks for."""
    first = next((word for word in free if any(word in name.stems for name in context.names)), None)
    names = _names_of_the_result(context, reading.meaning) if first else []
    is_given = any(first in name.stems for name in names)
    return {"gives the first said": is_given, "gives another than the first said": bool(names) and not is_given}


def _names_of_the_result(context: Context, node: Any) -> list[Name]:
    """The last relations and the kinds of what a query lists, counts or adds up."""
    outline, typed = context.outline, context.outline.typed
    match node:
        case tree.All(kind) if (number := typed.kind_number(kind)) is not None:
            return [outline.kind_name(number)]
        case tree.Follow(_, relation, inverse) if (number := typed.relation_number(relation)) is not None:
            kinds = outline.kinds_in(outline.target(step_along(number, inverse)))[:3]
            return [outline.relation_name(number), *map(outline.kind_name, kinds)]
        case tree.And(parts) | tree.Or(parts) | tree.Row(parts):
            return [name for part in parts for name in _names_of_the_result(context, part)]
        case tree.Table(of, columns):
            return [name for part in (of, *columns) for name in _names_of_the_result(context, part)]
        case tree.Group(_, inner) | tree.Keep(inner) | tree.Top(inner) | tree.Except(inner):
            return _names_of_the_result(context, inner)
        case tree.Count(inner) | tree.Aggregate(_, inner):
            return _names_of_the_result(context, inner)
    return []
