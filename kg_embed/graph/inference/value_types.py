"""Deciding, relation by relation, whether its tails are values, and of what type."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph.arrays import Lists, Writable, starts_of
from kg_embed.graph.graph import Graph
from kg_embed.graph.inference.cells import (
    AS_TEXT,
    MAX_VALUE_LENGTH,
    MAY_BE_VALUE,
    Form,
    read_cell,
)
from kg_embed.graph.pairs import ByStep
from kg_embed.graph.steps import backward
from kg_embed.graph.units import UNIT_SIZES, is_known_unit
from kg_embed.graph.values import TYPES, Precision, ValueType
from kg_embed.graph.words import last_words, singular

_LEAST_FITTING = 2 / 3  # Of a relation's distinct tails, not counting words such as "unknown".
_MOST_CODES = 0.05  # With a greater share of leading zeros, a relation holds codes.
_OUTVOTES = 10  # One way of writing dates or decimals settles a relation if it is this many times as common.
_XSD = r'"\^\^<(?:http://www\.w3\.org/2001/XMLSchema#|xsd:)'
_XSD_NUMBER = "decimal|double|float|(?:[a-zA-Z]*I|i)nteger|int|long|short|byte|unsigned[A-Za-z]+"
_NAME_WORDS = frozenset(
    """id identifier code zip zipcode postcode phone telephone fax isbn issn ssn sku barcode name title label
    version""".split()  # noqa: SIM905
)
_NUMBERED = _NAME_WORDS | {"account", "card", "cell", "contact", "mobile", "passport", "serial", "tracking"}
_QUANTITY_WORDS = frozenset(
    """age amount area balance budget capacity cost count depth distance duration elevation fee height length mass num
    point population price quantity rating rent revenue salary score size speed total volume vote weight
    width""".split()  # noqa: SIM905
)
_PAST_WORDS = frozenset(("birth", "birthdate", "birthday", "born", "dob", "death", "died", "founded", "built", "hired"))
_CENTURY = 36_525  # Days.
_CALENDAR_WORDS = frozenset(("day", "month", "hour", "minute", "week"))  # Their "01" is a number.


@dataclass
class _Cells:
    """The fields of many `Cell`s as columns, whether a datatype vouches for each, and whether a year would be short."""

    form: np.ndarray
    first: np.ndarray
    second: np.ndarray
    precision: np.ndarray
    unit: np.ndarray
    declared: np.ndarray
    lacks_century: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "_Cells":
        return _Cells(*(getattr(self, column.name)[rows] for column in fields(self)))


@dataclass(frozen=True)
class _Typed:
    type: ValueType
    numbers: np.ndarray  # One for each distinct tail, NaN where it does not fit.
    unit: str | None = None


def index_values(graph: Graph, by_step: ByStep, words: Callable[[int], str], part: Writable) -> None:
    count, names = len(graph.relations), graph.nodes["name"]
    may_be_value = pc.and_(
        pc.match_substring_regex(names, MAY_BE_VALUE), pc.less_equal(pc.binary_length(names), MAX_VALUE_LENGTH)
    )
    may_be_value = pc.and_not(may_be_value, pc.ends_with(graph.nodes["id"], AS_TEXT)).fill_null(False).to_numpy()
    tail_steps = backward(np.arange(count))
    hopeful = by_step.distinct.counts(may_be_value)[tail_steps] > by_step.source_counts[tail_steps] / 2
    tails = {relation: by_step.distinct[backward(relation)] for relation in np.flatnonzero(hopeful).tolist()}
    nodes = np.unique(np.concatenate([np.empty(0, np.int32), *tails.values()]))
    cells = _read_cells(graph.nodes.select(["id", "name"]).take(nodes), may_be_value[nodes])
    is_head = by_step.heads(len(graph.nodes)) if tails else may_be_value
    usual_order = _settled_reading(cells[cells.form == Form.DATE])

    types, unfit, lengths = np.zeros(count, np.uint8), np.zeros(count, np.int64), np.zeros(count, np.int64)
    units: list[str | None] = [None] * count
    kept = [(np.empty(0, np.int32), np.empty(0), np.empty(0, np.uint8), np.empty(0, np.int32), np.empty(0))]
    for relation, own_nodes in tails.items():
        own = cells[nodes.searchsorted(own_nodes)]
        typed = _type_relation(own, words(relation), is_head[own_nodes].mean() > 0.5, usual_order)
        if typed is None or not (fits := ~np.isnan(typed.numbers)).any():
            continue
        types[relation], units[relation], lengths[relation] = TYPES.index(typed.type), typed.unit, fits.sum()
        if not fits.all():
            unfit[relation] = np.isin(by_step.pairs(backward(relation))[0], own_nodes[~fits]).sum()
        fitting, numbers = own_nodes[fits], typed.numbers[fits]
        order = np.argsort(numbers, kind="stable")
        kept.append((fitting, numbers, own.precision[fits], fitting[order], numbers[order]))
    value_nodes, *columns = map(np.concatenate, zip(*kept, strict=True))
    Lists(starts_of(lengths), value_nodes).save(part, "nodes")
    for name, column in zip(("numbers", "precisions", "ordered_nodes", "ordered_numbers"), columns, strict=True):
        part.put_array(name, column)
    part.put_array("types", types)
    part.put_array("unfit", unfit)
    part.put_table("units", pa.table({"unit": pa.array(units, pa.string())}))


def _read_cells(nodes: pa.Table, may_be_value: np.ndarray) -> _Cells:
    """Bare numbers and ISO dates are read in bulk. `read_cell` reads the rest, one at a time."""
    ids, names, size = nodes["id"], nodes["name"], len(nodes)

    def matches(texts: pa.ChunkedArray, pattern: str) -> np.ndarray:
        return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy() & may_be_value

    declared = matches(ids, rf"{_XSD}(?:{_XSD_NUMBER}|boolean|gYear|gYearMonth|date|dateTime|dateTimeStamp)>$")
    form, precision, unit = np.zeros(size, np.uint8), np.zeros(size, np.uint8), np.full(size, "", object)
    cells = _Cells(
        form, np.full(size, np.nan), np.full(size, np.nan), precision, unit, declared, ~matches(names, r"\d{4}")
    )

    is_number = matches(ids, rf'^"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?{_XSD}(?:{_XSD_NUMBER})>$')
    is_number |= ~declared & matches(names, r"^-?(?:0|[1-9]\d*)$")
    has_point = ~declared & matches(names, r"^-?(?:0|[1-9]\d*)\.(?:\d\d?|\d{4,})$")  # Three digits might be thousands.
    is_number |= has_point
    numbers = pc.cast(names.filter(is_number), pa.float64()).to_numpy()
    cells.first[is_number] = cells.second[is_number] = np.where(np.isfinite(numbers), numbers, np.nan)
    cells.second[has_point] = np.nan
    form[is_number] = Form.NUMBER
    is_year = is_number & matches(names, r"^[12]\d{3}(?:\.0)?$")
    form[is_year], precision[is_year] = Form.YEAR, Precision.YEAR

    is_date = matches(names, r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d)?$")
    with suppress(pa.ArrowInvalid):  # If one of them is no real date, `read_cell` gets them all.
        texts = names.filter(is_date)
        days, seconds = np.divmod(pc.cast(texts, pa.timestamp("s")).to_numpy().astype(np.int64), 86_400)
        cells.first[is_date] = cells.second[is_date] = days + seconds / 86_400
        form[is_date] = Form.DATE
        precision[is_date] = np.where(pc.binary_length(texts).to_numpy() > 10, Precision.TIME, Precision.DAY)

    rest = np.flatnonzero(may_be_value & (form == Form.OTHER))
    for row, id, name in zip(rest.tolist(), ids.take(rest).to_pylist(), names.take(rest).to_pylist(), strict=True):
        if declared[row] and id.endswith("boolean>"):
            name = {"0": "false", "1": "true"}.get(name, name)
        form[row], cells.first[row], cells.second[row], precision[row], unit[row] = read_cell(name)
        if declared[row] and id.endswith("gYear>") and form[row] in (Form.NUMBER, Form.CODE, Form.YEAR):
            form[row], precision[row] = Form.DATE, Precision.YEAR
            cells.first[row] = cells.second[row] = _first_days(cells.first[row : row + 1])[0]
    return cells


def _type_relation(cells: _Cells, relation: str, tails_are_things: bool, usual_order: int | None) -> _Typed | None:
    """`tails_are_things` if most tails have facts of their own. Numbers are then ids, or names such as a film's."""
    words = [singular(word) for word in last_words(relation)] or [""]
    counts = np.bincount(cells.form, minlength=len(Form))
    present = len(cells.form) - counts[Form.MISSING]
    declared = cells.declared.sum() > present / 2
    needed = max(1, present / 2 if declared else _LEAST_FITTING * present)
    if counts[Form.DATE] and counts[Form.DATE] + counts[Form.YEAR] >= needed:
        return _dates(cells, usual_order, are_past=not _PAST_WORDS.isdisjoint(words))
    is_code = words[-1] in _NAME_WORDS or (words[-1] in ("number", "no") and not _NUMBERED.isdisjoint(words))
    if is_code and not declared:
        return None
    # Beside other letters, or alone, "F" and "N" are as likely to be a sex, a grade or a direction.
    is_letter = cells.form == Form.BOOLEAN_LETTER
    letters_count = counts[Form.BOOLEAN] + counts[Form.BOOLEAN_LETTER] == present and cells.first[is_letter].any()
    is_boolean = (cells.form == Form.BOOLEAN) | (is_letter & (letters_count or counts[Form.BOOLEAN] > 0))
    if is_boolean.sum() >= needed and not tails_are_things:
        return _Typed("boolean", np.where(is_boolean, cells.first, np.nan))
    is_quantity = not _QUANTITY_WORDS.isdisjoint(words)
    is_number = (cells.form == Form.NUMBER) | (cells.form == Form.YEAR)
    if words[-1] in _CALENDAR_WORDS:
        is_number |= cells.form == Form.CODE
    elif counts[Form.CODE] > _MOST_CODES * present:
        return None
    numbers, unit = _in_one_unit(np.where(is_number, _read(cells, _settled_reading(cells, 0)), np.nan), cells.unit)
    fitting = numbers[~np.isnan(numbers)]
    if is_number.sum() < needed or not len(fitting) or (unit and not is_known_unit(unit) and len(fitting) < needed):
        return None
    if unit is None and not is_quantity and not is_code and not (fitting % 1).any():
        if "year" in words and counts[Form.YEAR] > len(fitting) / 2 and fitting.max() <= 9999:
            return _Typed("year", numbers)
        if counts[Form.YEAR] == len(fitting) and fitting.min() >= 1500 and fitting.max() <= 2100:
            return None if tails_are_things else _Typed("year", numbers)
    return None if tails_are_things and not is_quantity else _Typed("number", numbers, unit)


def _dates(cells: _Cells, usual_order: int | None, are_past: bool) -> _Typed:
    """`usual_order` is the reading that the whole graph's dates settle, for a relation whose own dates do not."""
    is_date, is_year = cells.form == Form.DATE, cells.form == Form.YEAR
    days = np.where(is_date, _read(cells, _settled_reading(cells[is_date], usual_order)), np.nan)
    days[is_year] = _first_days(cells.first[is_year])
    if are_past:
        days[cells.lacks_century & (days > np.datetime64("today").astype(np.int64))] -= _CENTURY
    if (cells.precision[is_date] == Precision.YEAR).all():
        fits = ~np.isnan(days)
        days[fits] = days[fits].astype(np.int64).astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970
        return _Typed("year", days)
    return _Typed("date", days)


def _first_days(years: np.ndarray) -> np.ndarray:
    return (years.astype(np.int64) - 1970).astype("datetime64[Y]").astype("datetime64[D]").astype(np.int64)


def _settled_reading(cells: _Cells, default: int | None = None) -> int | None:
    """0 or 1 for the reading that the cells with only one reading agree on, or None if they disagree."""
    has_first, has_second = ~np.isnan(cells.first), ~np.isnan(cells.second)
    votes = (has_first & ~has_second).sum(), (has_second & ~has_first).sum()
    if not max(votes):
        return default
    return None if min(votes) * _OUTVOTES > max(votes) else int(np.argmax(votes))


def _read(cells: _Cells, reading: int | None) -> np.ndarray:
    """A cell with one reading has that one. A cell with two has the settled one, and otherwise none."""
    is_ambiguous = (cells.first != cells.second) & ~np.isnan(cells.first + cells.second)
    settled = np.nan if reading is None else (cells.first, cells.second)[reading]
    return np.where(is_ambiguous, settled, np.fmax(cells.first, cells.second))


def _in_one_unit(numbers: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, str | None]:
    """The numbers in their commonest unit, which a bare number is taken to have. NaN for those that cannot convert."""
    has_unit = (units != "") & ~np.isnan(numbers)
    if not has_unit.any():
        return numbers, None
    found, which, counts = np.unique(units[has_unit].astype(str), return_inverse=True, return_counts=True)
    main = str(found[counts.argmax()])
    if not is_known_unit(main) and counts.max() < max(2, len(numbers) / 2):
        return np.where(has_unit, np.nan, numbers), None
    quantity, size = UNIT_SIZES.get(main, (main, 1.0))
    sizes = [UNIT_SIZES.get(unit, (unit, 1.0)) for unit in found.tolist()]
    factors = np.array([own_size / size if own == quantity else np.nan for own, own_size in sizes])[which]
    converted = numbers[has_unit] * factors
    # Rounding keeps 1,100 g equal to 1.1 kg.
    converted[factors != 1] = [float(f"{number:.12g}") for number in converted[factors != 1]]
    numbers[has_unit] = converted
    return numbers, main
