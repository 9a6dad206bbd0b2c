"""Reading a question in which some words stand for something else: a taught alias, or "them" after an earlier answer.

The parser is given the question with ordinary words in their place. Its readings are then changed to what was meant.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from candidates.linking.spans import Words
from candidates.proposing.context import MAX_WORDS
from candidates.proposing.meanings import About, Meaning, Related, lacking_names, nodes_of, rewritten
from candidates.query import tree
from candidates.query.access import access_to
from candidates.query.limits import BadQuery, OverBudget
from candidates.query.plan import make_plan
from candidates.query.run import run
from kg_embed.graph.steps import step_along
from kg_embed.graph.typed import TypedGraph
from kg_embed.graph.words import plural
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.judge import Ranked
from kgqa.answering.readings import Reading, Readings

Place = tuple[int, int]  # Characters of the question.
_MOST_WORDINGS, _SAMPLE = 8, 20


@dataclass(frozen=True)
class StandIn:
    place: Place
    wording: str
    change: Callable[[Meaning], Meaning | None] = lambda meaning: meaning  # None rules a reading out.
    prefers: Callable[[Reading], bool] = lambda reading: True  # If it prefers some readings, only those are judged.
    weight: float = 1.0  # How likely it is to be what was meant, beside the other stand-ins for its place.


def reworded(text: str, stand_ins: Sequence[StandIn]) -> str:
    for each in sorted(stand_ins, key=lambda each: each.place, reverse=True):
        text = text[: each.place[0]] + each.wording + text[each.place[1] :]
    return text


def read_with(
    answerer: FactAnswerer, text: str, choices: Sequence[Sequence[StandIn]], today: str | None = None
) -> tuple[Readings, list[Ranked]] | None:
    """The likeliest outcome of taking one stand-in from each of `choices`. None if no reading uses them all."""
    best, best_probability = None, 0.0
    for chosen in islice(product(*choices), _MOST_WORDINGS):
        if not 0 < len(words := Words(reworded(text, chosen))) <= MAX_WORDS:
            continue
        readings = answerer.reader.read(words, today)
        found, weight = readings.found, 1.0
        for each in chosen:
            found, weight = list(filter(each.prefers, found)) or found, weight * each.weight
        judged = answerer.judge.rank(readings._replace(found=found))
        ranked = list(filter(None, (_changed(one, chosen, answerer.index.typed) for one in judged)))
        if ranked and weight * ranked[0].probability > best_probability:
            best, best_probability = (readings, ranked), weight * ranked[0].probability
    return best


def for_node(place: Place, node: int, typed: TypedGraph, suffix: str = "") -> StandIn:
    """One thing, whatever namesakes it has."""
    return _by_name(place, node, tree.Entity(typed.graph.id(node)), typed, suffix)


def for_set(place: Place, meant: tree.Set, typed: TypedGraph, pattern: str = "{}", many: bool = True) -> list[StandIn]:
    """A set is asked about as its kind, and as one of its members. `pattern` puts words around the kind's name."""
    if (members := sample_of(meant, typed)) is None:
        return []
    kinds = [kind for kind in kinds_of(meant, typed) if all(kind in typed.schema.kinds_of(node) for node in members)]
    found = []
    for kind in sorted(kinds, key=lambda kind: typed.schema.kinds[kind].count)[:1] if members else kinds[:1]:
        name = typed.schema.kinds[kind].name
        wording = pattern.format(plural(name) if many else name)
        found.append(StandIn(place, wording, lambda meaning, kind=kind: narrowed(meaning, kind, meant, typed)))  # type: ignore[misc]
        members = members or typed.schema.members(kind)[:_SAMPLE].tolist()
    if named := [node for node in members if typed.graph.name(node)]:
        example = min(named, key=lambda node: len(typed.called(typed.graph.text(node))) > 1)
        found.append(_by_name(place, example, meant, typed, pattern.partition("}")[2]))
    return found


def sample_of(things: tree.Set, typed: TypedGraph) -> list[int] | None:
    """The first few members. None if the set cannot be worked out."""
    try:
        return [node for node in run(things, typed, _SAMPLE).nodes if node is not None]
    except (BadQuery, OverBudget):
        return None


def kinds_of(node: Any, typed: TypedGraph) -> tuple[int, ...]:
    """The kinds that a set may hold."""
    match node:
        case tree.All(id):
            return () if (kind := typed.kind_number(id)) is None else (kind,)
        case tree.Entity(id):
            return () if (number := typed.graph.find(id)) is None else typed.schema.kinds_of(number)
        case tree.Follow(_, id, inverse):
            relation = typed.relation_number(id)
            return () if relation is None else typed.schema.target_kinds(step_along(relation, inverse))
        case tree.And(parts) | tree.Or(parts):
            return tuple(dict.fromkeys(kind for part in parts for kind in kinds_of(part, typed)))
        case tree.Keep(of) | tree.Top(of) | tree.Except(of) | tree.Group(by=of):
            return kinds_of(of, typed)
    return ()


def narrowed(meaning: Meaning, kind: int, by: tree.Set, typed: TypedGraph) -> Meaning | None:
    """With the things of one kind limited to those in `by`. None if the meaning has no such things."""
    whole = tree.All(typed.schema.kinds[kind].id)
    if whole in (nodes := list(nodes_of(meaning))):
        return _replaced(meaning, {whole: by})
    reaching = (node for node in nodes if isinstance(node, tree.Follow) and kind in kinds_of(node, typed))
    return _replaced(meaning, {first: tree.And((first, by))}) if (first := next(reaching, None)) else None


def _by_name(place: Place, node: int, meant: tree.Set, typed: TypedGraph, suffix: str) -> StandIn:
    name, entity = typed.graph.text(node), tree.Entity(typed.graph.id(node))
    namesakes = tree.Compare(tree.Each(), "=", tree.Constant(name))  # As the grammar finds rows that share a name.

    def change(meaning: Meaning) -> Meaning | None:
        if isinstance(meaning, About | Related):
            return meaning if meant == entity else None
        uses = [n for n in nodes_of(meaning) if n == entity or (isinstance(n, tree.Keep) and n.where == namesakes)]
        return _replaced(meaning, dict.fromkeys(uses, meant)) if uses else None

    return StandIn(place, name + suffix, change, lambda reading: any(node in link.nodes for link in reading.links))


def _replaced(meaning: Meaning, changes: dict) -> Meaning:
    return rewritten(meaning, lambda node: changes.get(node, node))


def _changed(ranked: Ranked, chosen: Sequence[StandIn], typed: TypedGraph) -> Ranked | None:
    reading = ranked.reading
    meaning: Meaning | None = reading.meaning
    for each in chosen:
        meaning = meaning and each.change(meaning)
    if meaning is None:
        return None
    with suppress(BadQuery):
        if not (isinstance(meaning, About | Related) or lacking_names(meaning)):
            make_plan(meaning, access_to(typed))
        return replace(ranked, reading=replace(reading, parse=reading.parse._replace(meaning=meaning)))
    return None
