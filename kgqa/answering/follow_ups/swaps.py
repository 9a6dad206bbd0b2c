"""The last query about something else: "what about Lyon and Paris?", "and 50?", "and the lowest?"."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dateutil.parser import parserinfo

from candidates.linking.spans import Span, places_in
from candidates.proposing.meanings import nodes_of, rewritten
from candidates.query import tree
from candidates.query.json_form import EACH, from_json, to_json
from candidates.query.limits import BadQuery
from kg_embed.graph.typed import TypedGraph
from kgqa.answering.exploring import describe
from kgqa.answering.follow_ups.turn import Turn
from kgqa.answering.lessons.answerer import doubted
from kgqa.answering.lessons.slots import Filler, Way, filled, fillers, leaves, roles_of, value_at
from kgqa.answering.lessons.stored import Slot
from kgqa.results import Result

# These add nothing to a name or a number that stands alone, as in "and for the clay pot, then?".
IDLE = {"the", "a", "an", "in", "for", "of", "on", "at", "with", "instead", "then", "please"}
_FUNCTIONS = {
    **dict.fromkeys(("highest", "most", "maximum", "max"), "max"),
    **dict.fromkeys(("lowest", "least", "fewest", "minimum", "min"), "min"),
    **dict.fromkeys(("average", "mean"), "mean"),
    **dict.fromkeys(("total", "sum"), "sum"),
}
_YEARS = range(1800, 2200)
_SCOPES = {"where", "by", "columns", "order"}  # Beneath these keys of a query, "$each" is already taken.


def swapped(turn: Turn) -> Result | None:
    """None if the question says more than what to put into the last query, or if it could go in two places."""
    last, options = to_json(turn.last), list[tuple[Any, str | None]]()  # type: ignore[arg-type]
    for slot in _slots(last, turn.typed):
        found = [filler for filler in fillers(slot, turn.said) if not filler.is_ambiguous]
        options += (
            _with_quantity(turn, last, slot, found) if slot.type == "quantity" else _with_names(turn, last, slot, found)
        )
    options += _with_function(turn)
    if not options or any(query != options[0][0] for query, _ in options):
        return None
    with suppress(BadQuery):
        query, doubt = from_json(options[0][0], turn.typed), options[0][1]
        if isinstance(query, tree.Entity) and (node := turn.typed.graph.find(query.id)) is not None:
            return describe(turn.words.text, node, turn.typed, top=turn.top)
        return doubted(turn.run(query), doubt) if doubt else turn.run(query)
    return None


def other_words(turn: Turn, spans: list[Span]) -> set[str]:
    taken = places_in(spans)
    return {key for at, key in enumerate(turn.words.keys) if at >= turn.start and at not in taken} - IDLE


def _with_names(turn: Turn, last: Any, slot: Slot, found: list[Filler]) -> Iterator[tuple[Any, str | None]]:
    """Each query with what is doubtful about it. Several names give one list, or else a row for each."""
    ways = [way for way, _ in slot.places]
    found = [one for one in found if not any(one is not other and other.span.contains(one.span) for other in found)]
    joiners = other_words(turn, [filler.span for filler in found])
    if len(found) == 1 and not joiners:
        yield filled(last, zip(ways, found[0].values, strict=True)), None
    elif len(found) > 1 and joiners <= {"and", "or"}:
        as_sets = {
            filler.span: filler.values[0] for filler in fillers(replace(slot, places=[([], "entity")]), turn.said)
        }
        names = {"or": [as_sets[span] for span in sorted((filler.span for filler in found), key=lambda s: s.first)]}
        together = filled(last, ((way, names) for way in ways))
        if "or" in joiners or _is_a_list(turn.last):
            yield together, None
        elif isinstance(turn.last, tree.Operand) and not any(map(_SCOPES.intersection, ways)):
            yield {"table": names, "columns": [EACH, filled(last, ((way, EACH) for way in ways))]}, None
        else:
            yield together, "The names were taken together, not one by one."


def _is_a_list(query: Any) -> bool:
    """Whether its result for two names is just its results for each, and needs no label to tell them apart."""
    if any(isinstance(node, tree.Top | tree.Except | tree.Group) for node in nodes_of(query)):
        return False
    if isinstance(query, tree.Table):
        return not query.limit
    return isinstance(query, tree.Set) and (not isinstance(query, tree.Follow) or query.inverse)


def _with_quantity(turn: Turn, last: Any, slot: Slot, found: list[Filler]) -> Iterator[tuple[Any, str | None]]:
    ways, is_count = [way for way, _ in slot.places], slot.places[0][1] == "low count"
    old = value_at(last, ways[0])
    for filler in found:
        if other_words(turn, [filler.span]) - ({"top", "first"} if is_count else set()):
            continue
        said = turn.words.keys[filler.span.first : filler.span.end]
        may_be_a_year = len(said) == 1 and filler.values[0] in _YEARS and old not in _YEARS
        if may_be_a_year and (is_count or turn.words.keys[filler.span.first - 1] in ("in", "for", "of")):
            continue
        values = [_in_the_same_year(value, old, said) for value in filler.values]
        doubt = f"“{said[0]}” may be meant as a year." if may_be_a_year and abs(old) < 100 else None
        yield filled(last, zip(ways, values, strict=True)), doubt


def _in_the_same_year(new: Any, old: Any, said: list[str]) -> Any:
    """After March 2024, "what about April?" means April 2024. "Last April" and "April 2020" say their own year."""
    if not (isinstance(new, dict) and "date" in new) or "-" not in new["date"]:
        return new
    words = [key for key in said if key.isalpha() and key not in IDLE]
    is_bare = (
        len(words) == 1 and parserinfo().month(words[0]) and not any(key[:3].isdecimal() and key[2:] for key in said)
    )
    return {"date": old["date"][:4] + new["date"][4:]} if is_bare else new


def _with_function(turn: Turn) -> Iterator[tuple[Any, None]]:
    """After the highest, "and the lowest?". After an average, "and the total?"."""
    if len(said := other_words(turn, [])) != 1 or not (function := _FUNCTIONS.get(said.pop())):
        return

    def change(node: Any) -> Any:
        match node:
            case tree.Top() if function in ("min", "max"):
                return replace(node, lowest=function == "min")
            case tree.Table(tree.Top(by=by, lowest=lowest), order=[order]) if order.by == by:
                return replace(node, order=(tree.Order(by, not lowest),))
            case tree.Aggregate() if not has_top:
                return replace(node, function=function)  # type: ignore[arg-type]
        return node

    has_top = any(isinstance(node, tree.Top) for node in nodes_of(turn.last))
    changing = {node for node in nodes_of(turn.last) if isinstance(node, tree.Top if has_top else tree.Aggregate)}
    if len(changing) == 1 and (not has_top or function in ("min", "max")):
        yield to_json(rewritten(turn.last, change)), None


def _slots(query: Any, typed: TypedGraph) -> Iterator[Slot]:
    """A slot for each distinct name and quantity of a query. A list of names, as in "Lyon or Paris", is one slot."""
    slots = dict[tuple, Slot]()
    for way, form, value in leaves(query):
        if form in ("entity", "text"):
            nodes = [typed.graph.find(value)] if form == "entity" else typed.called(value)[:5].tolist()
            steps = {node: set(typed.graph.steps_at(node).tolist()) for node in nodes if node is not None}
            roles = [role for node, own in steps.items() for role in roles_of(node, own, typed)]
            if _is_among_names(query, way):
                if way[-1] != 0:
                    continue
                way = way[:-2]
            slots.setdefault((form, value), Slot(0, 0, "name", roles, [])).places.append((way, form))
        elif form != "contains" and value:
            slots.setdefault((form, value), Slot(0, 0, "quantity", ["point"], [])).places.append((way, f"low {form}"))
    yield from slots.values()


def _is_among_names(query: Any, way: Way) -> bool:
    return way[-2:-1] == ["or"] and all(len(leaf.way) == 1 for leaf in leaves(value_at(query, way[:-1])))
