"""Which columns plainly hold numbers, dates or booleans, and their cells as RDF literals.

Only spellings that can mean one thing are typed here. "1,200", "$5" and "3/4/2020" stay text, for
`kg_embed.graph.values` to settle relation by relation, as it does for any graph.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph.inference.cells import AS_TEXT, MAX_VALUE_LENGTH, Form, read_cell
from kg_embed.reading.formats.batch import XSD
from kg_embed.reading.tables.cells import TEXT, Cells, joined

TYPES = ("number", "date", "boolean", "text")
_INTEGER = r"-?(0|[1-9]\d*)"
_DAY = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_DATATYPES = {
    "number": {"integer": _INTEGER, "decimal": _INTEGER + r"\.\d+", "double": _INTEGER + r"(\.\d+)?[eE][+-]\d{1,3}"},
    "date": {"date": _DAY, "dateTime": _DAY + r"[T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)?"},
    "boolean": {"boolean": "(?i:true|false)"},
}
_FORMS = {"number": (Form.NUMBER, Form.YEAR), "date": (Form.DATE,), "boolean": (Form.BOOLEAN,)}
_CODE = r"0\d+|\d{16,}"  # Zeros in front, or more digits than a float keeps.
_THOUSANDS = r"-?[1-9]\d{0,2}\.\d{3}"
_MOST = 0.8  # The share of a column's cells that must be of one type for the rest to count as strays.


def typed(cells: Cells, wanted: str | None = None) -> Cells:
    """The cells with their type settled, and with one spelling for each value: 3.0 is 3, and TRUE is true.

    `wanted` is the user's choice of type, which holds however few cells fit it.
    """
    if wanted:
        cells = replace(cells, type=wanted)
    if cells.type == "text":
        return cells
    if cells.type == "boolean" and cells.matching("[01]").all():
        return cells.respelled(pc.if_else(pc.equal(cells.texts, "1"), "true", "false").cast(TEXT))
    for type in [wanted] if wanted else _DATATYPES:
        # Looking at a few texts first spares most columns a pass over all of them for each type.
        if type != cells.type and not _fits(replace(cells, texts=cells.texts[:1000]), type).any():
            continue
        fits = _fits(cells, type)
        declared = wanted or (type == cells.type and cells.share(fits) >= 0.5)
        if declared or (_are_enough(cells, fits) and not (type == "number" and _are_doubtful(cells))):
            spelled = pc.if_else(fits, _one_spelling(cells.texts, type, fits), cells.texts)
            return replace(cells if spelled.equals(cells.texts) else cells.respelled(spelled), type=type)
    return replace(cells, type="text")


def mixed_in(cells: Cells) -> np.ndarray | None:
    """Which texts of a column of text are numbers, if those are a good part of it and the others hold no digits."""
    numbers = _fits(cells, "number")
    is_mixed = cells.share(numbers) >= 1 - _MOST and not numbers.all() and _rest_are_words(cells, numbers)
    return numbers if is_mixed else None


def spells_values(cells: Cells) -> bool:
    """Whether a column of text holds numbers or dates in a spelling that is typed later."""
    forms = [read_cell(text[:MAX_VALUE_LENGTH]).form for text in cells.texts[:20].to_pylist()]
    return sum(form in (Form.NUMBER, Form.YEAR, Form.DATE) for form in forms) >= _MOST * len(forms)


def strays(cells: Cells) -> np.ndarray:
    """Which distinct texts of typed cells are not of their column's type, even in a spelling that is typed later."""
    if cells.type not in _DATATYPES:
        return np.zeros(len(cells.texts), bool)
    odd = ~_fits(cells, cells.type)
    texts = cells.texts.filter(odd).to_pylist()
    odd[odd] = [read_cell(text[:MAX_VALUE_LENGTH]).form not in _FORMS[cells.type] for text in texts]
    return odd


def text_ids(cells: Cells) -> pa.Array:
    """The node id of each distinct text of a column that the user called text, so that none is typed later."""
    return pc.if_else(cells.matching(r".*\d.*"), joined('"', cells.texts, AS_TEXT), literal_ids(cells))


def literal_ids(cells: Cells) -> pa.Array:
    """The node id of each distinct text of typed cells. A stray is a plain literal."""
    datatypes = _DATATYPES.get(cells.type or "text", {})
    endings = pa.array([*(f'"^^<{XSD}{datatype}>' for datatype in datatypes), '"'], TEXT)
    chosen = np.full(len(cells.texts), len(datatypes))
    for at, pattern in enumerate(datatypes.values()):
        if (chosen == len(datatypes)).any():
            chosen[cells.matching(pattern)] = at
    return joined('"', cells.texts, endings.take(chosen))


def _fits(cells: Cells, type: str) -> np.ndarray:
    return cells.matching("|".join(_DATATYPES[type].values()))


def _are_enough(cells: Cells, fits: np.ndarray) -> bool:
    """A word such as "unknown" is plainly a stray, whereas `12b` may show that the numbers beside it are codes."""
    return cells.share(fits) >= _MOST or (cells.share(fits) > 0.5 and _rest_are_words(cells, fits))


def _rest_are_words(cells: Cells, fits: np.ndarray) -> bool:
    return bool(cells.matching(r"\D*")[~fits].all())


def _are_doubtful(cells: Cells) -> bool:
    """Whether the digits may be codes, as 007 is, or thousands, as 1.200 may be, or versions, as 3.10 is beside 3.1."""
    if cells.matching(_CODE).any():
        return True
    if (with_point := cells.matching(r"-?\d+\.\d+")).any() and cells.matching(_THOUSANDS)[with_point].all():
        return True
    tenths = cells.texts.filter(cells.matching(r"\d+\.[1-9]0"))
    return bool(len(tenths) and pc.is_in(pc.utf8_rtrim(tenths, "0"), cells.texts).true_count)


def _one_spelling(texts: pa.Array, type: str, fits: np.ndarray) -> pa.Array:
    if type == "number":
        return pc.replace_substring_regex(texts, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
    if type == "boolean":
        return pc.utf8_lower(texts)
    midnight = r"[T ]00:00:00(\.0+)?$"
    days = pc.replace_substring_regex(texts, midnight, "")
    if pc.all(pc.equal(pc.binary_length(days.filter(fits)), len("2020-01-31"))).as_py():
        return days
    return pc.replace_substring_regex(pc.replace_substring(texts, " ", "T"), r"\.0+$", "")
