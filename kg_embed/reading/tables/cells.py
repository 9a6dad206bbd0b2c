"""One column's cells. Each distinct text is held once, so later work is in proportion to the distinct values."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.formats.grid import as_text

TEXT = pa.large_string()
EMPTY = -1
_LISTS = (list, tuple, set, np.ndarray)


@dataclass(frozen=True, eq=False)
class Cells:
    texts: pa.Array  # The distinct texts, none of them empty.
    codes: np.ndarray  # (rows,) int32: each row's position in `texts`, or EMPTY.
    type: str | None = None  # "number", "date", "boolean" or "text", once the source or the values have settled it.

    @classmethod
    def of(cls, values: pa.Array | pa.ChunkedArray | Sequence[Any], type: str | None = None) -> "Cells":
        """From an Arrow column or Python values. Numbers, dates and booleans bring their own type."""
        column = values if isinstance(values, pa.Array | pa.ChunkedArray) else arrow_column(values)
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
            column = arrow_column(column.to_pylist())
        if pa.types.is_null(column.type):
            column = column.cast(TEXT)
        encoded = column.dictionary_encode()
        raw = cls(encoded.dictionary, encoded.indices.fill_null(EMPTY).to_numpy(), type or _type_of(column.type))
        return raw.respelled(as_texts(raw.texts))

    def respelled(self, texts: pa.Array) -> "Cells":
        """The same cells with `texts` in place of their own. A null or empty text empties its cells."""
        encoded = pc.if_else(pc.equal(texts, ""), None, texts).dictionary_encode()
        moved = np.append(encoded.indices.fill_null(EMPTY).to_numpy(), np.int32(EMPTY))
        return replace(self, texts=encoded.dictionary, codes=moved[self.codes])

    def take(self, rows: np.ndarray) -> "Cells":
        """The cells of these rows, without the texts that only other rows hold."""
        taken = replace(self, codes=self.codes[rows])
        return taken if taken.counts.all() else taken.respelled(pc.if_else(taken.counts > 0, self.texts, None))

    @cached_property
    def counts(self) -> np.ndarray:
        """How many cells hold each text."""
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @cached_property
    def filled(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def mean_length(self) -> float:
        return pc.mean(pc.utf8_length(self.texts)).as_py() or 0.0

    @property
    def is_unique(self) -> bool:
        """Whether no text comes twice. Some cells may be empty."""
        return len(self.texts) == self.filled

    def by_row(self) -> pa.Array:
        return self.texts.take(pa.array(self.codes, mask=self.codes == EMPTY))

    def matching(self, pattern: str) -> np.ndarray:
        """Which of the distinct texts match the whole pattern."""
        return np.asarray(pc.match_substring_regex(self.texts, f"^(?:{pattern})$"))

    def share(self, chosen: np.ndarray) -> float:
        """The share of the filled cells that hold one of the chosen texts."""
        return float(self.counts[chosen].sum() / max(self.filled, 1))


def arrow_column(values: Sequence[Any]) -> pa.Array:
    """Python values in their own type if they are all plain values of one type, and otherwise as text.

    If any is a list, they all become JSON arrays.
    """
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 and types <= {str, int, float, bool}:
        try:
            return pa.array(values)
        except (OverflowError, UnicodeError):
            pass
    return pa.array(map(as_text if types.isdisjoint(_LISTS) else _text_or_list, values), TEXT)


def _text_or_list(value: Any) -> str:
    if isinstance(value, _LISTS):
        return json.dumps([as_text(item) for item in value], ensure_ascii=False)
    return json.dumps([text], ensure_ascii=False) if (text := as_text(value)) else ""


def as_texts(column: pa.Array) -> pa.Array:
    """What `as_text` gives for each value, without a Python call where Arrow gives the same."""
    if pa.types.is_floating(column.type):
        texts = pc.if_else(pc.is_nan(column), None, column).cast(TEXT)
        unusual = pc.match_substring(texts, "e")
    elif pa.types.is_timestamp(column.type):
        texts = pc.replace_substring_regex(column.cast(TEXT), r"(\.\d*[1-9])0*|\.0+", r"\1")
        return pc.replace_substring_regex(texts, r"([+-]\d\d)(\d\d)$", r"\1:\2")
    elif pa.types.is_duration(column.type):
        return pa.array(map(as_text, column.to_pylist()), TEXT)
    else:
        texts = pc.utf8_trim_whitespace(column.cast(TEXT))
        unusual = pc.invert(pc.string_is_ascii(texts))
    unusual = unusual.fill_null(False)
    if not unusual.true_count:
        return texts
    return pc.replace_with_mask(texts, unusual, pa.array(map(as_text, column.filter(unusual).to_pylist()), TEXT))


def joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """The parts joined row by row. A row is null if any of its parts is."""
    return pc.binary_join_element_wise(*(pa.scalar(p, TEXT) if isinstance(p, str) else p for p in (*parts, separator)))


def _type_of(arrow: pa.DataType) -> str | None:
    if pa.types.is_integer(arrow) or pa.types.is_floating(arrow) or pa.types.is_decimal(arrow):
        return "number"
    if pa.types.is_date(arrow) or pa.types.is_timestamp(arrow):
        return "date"
    return "boolean" if pa.types.is_boolean(arrow) else None
