"""The unit in which a question gives a number, against the unit of the relation that it is compared with."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from candidates.linking.spans import Span, Words
from candidates.proposing.context import Context
from candidates.proposing.meanings import Meaning, nodes_of, rewritten
from candidates.query import tree
from kg_embed.graph.units import UNIT_SIZES, unit_called
from kg_embed.graph.words import STOP_WORDS

# Units that can be mistaken for each other, though no fixed factor may join them.
_FAMILIES = {"area": "length", "calendar time": "time", "bits": "data"}
_SQUARED = {"m": "m²", "km": "km²", "ft": "sqft"}
_COUNTED_IN = {"hour": "min", "week": "day", "fortnight": "day"}  # The quantity "an hour" is 60, and "a week" is 7.
_RANGE = re.compile(r" ?(?:and|to|or|-|–) ?")
_SHORTEST_LEADING_UNIT = 4  # Letters. "Hours worked" has a unit, and "min age" has none.


class _Mismatch(NamedTuple):
    comparison: tree.Compare
    words: Span  # Those that say the unit.
    factor: float | None  # From the question's unit to the relation's, if there is one.


def in_the_graphs_units(meaning: Meaning, context: Context) -> Meaning:
    """ "Over 18 tonnes" is over 18,000 where the relation is "weight kg"."""
    factors = {each.comparison: each.factor for each in _mismatches(meaning, context) if each.factor}

    def converted(node: Any) -> Any:
        if node not in factors:
            return node
        return tree.Compare(node.left, node.operator, tree.Constant(float(f"{node.right.value * factors[node]:.12g}")))

    return rewritten(meaning, converted) if factors else meaning


def foreign_units(meaning: Meaning, context: Context) -> list[Span]:
    """The words that give a number in a unit which cannot be converted, such as another currency."""
    return [each.words for each in _mismatches(meaning, context) if not each.factor]


def _mismatches(meaning: Meaning, context: Context) -> Iterator[_Mismatch]:
    for quantity in context.quantities:
        if isinstance(quantity.low, tree.Date) or not (said := _unit_of(quantity.span, context)):
            continue
        (unit, words), (measure, size) = said, UNIT_SIZES.get(said[0], ("money", 0.0))
        for node in nodes_of(meaning):
            if isinstance(node, tree.Compare) and node.right == quantity.low:
                for own in _units_of(node.left, context, _family(unit), unless=unit)[:1]:
                    own_measure, own_size = UNIT_SIZES.get(own, ("", 0.0))
                    yield _Mismatch(node, words, size / own_size if measure == own_measure else None)


def _unit_of(number: Span, context: Context) -> tuple[str, Span] | None:
    """A number's own unit or, as in "between 2 and 5 tonnes", that of the other end of its range."""
    words = context.words
    ends = (other.span for other in context.quantities if other.span.first >= number.end)
    in_range = (end for end in ends if _RANGE.fullmatch(words.text, words.place(number)[1], words.place(end)[0]))
    return next(filter(None, (_own_unit(span, words) for span in (number, *in_range))), None)


def _own_unit(number: Span, words: Words) -> tuple[str, Span] | None:
    last, following = Span(number.end - 1, number.end), words.typed[number.end : number.end + 2]
    if (sign := words.text[: words.place(number)[0]][-1:]) in ("$", "€", "£"):
        return sign, number
    if counted_in := _COUNTED_IN.get(words.key(last)):
        return counted_in, last
    if (joined := re.fullmatch(r"\d+([A-Za-z]{2,})", words.wording(last))) and (unit := _unit(joined[1])):
        return unit, last
    if following[1:] and following[0].lower() in ("square", "sq"):
        unit = _SQUARED.get(_unit(following[1]) or "")
        return (unit, Span(number.end, number.end + 2)) if unit else None
    unit = _unit(following[0]) if following else None
    return (unit, Span(number.end, number.end + 1)) if unit else None


def _units_of(value: Any, context: Context, family: str, unless: str) -> list[str]:
    """Those of this family that a relation's values or its name have. There are none if `unless` is among them."""
    step, typed = value.of if isinstance(value, tree.Aggregate) else value, context.outline.typed
    if not isinstance(step, tree.Follow) or (relation := typed.relation_number(step.relation)) is None:
        return []
    if typed.values.type_of(relation) != "number":
        return []
    name = re.findall(r"[^\W_]+", context.outline.relation_name(relation).text.rpartition(": ")[2].lower())
    named = (word for at, word in enumerate(name) if at or len(word) >= _SHORTEST_LEADING_UNIT)
    units = [unit for unit in (typed.values.unit(relation), *map(_unit, named)) if unit]
    is_a_rate, is_the_same = "per" in name, unless.lower() in map(str.lower, units)
    return [] if is_the_same or is_a_rate else [unit for unit in units if _family(unit) == family]


def _unit(word: str) -> str | None:
    return None if word.lower() in STOP_WORDS else unit_called(word)


def _family(unit: str) -> str:
    measure = UNIT_SIZES[unit][0] if unit in UNIT_SIZES else "share" if unit == "%" else "money"
    return _FAMILIES.get(measure, measure)
