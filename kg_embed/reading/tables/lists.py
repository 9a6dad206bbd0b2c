"""Columns whose cells hold several values."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.formats.grid import as_text
from kg_embed.reading.tables.cells import EMPTY, TEXT, Cells
from kg_embed.reading.tables.table import expand

JSON = "json"  # In place of a separator: the cells are JSON arrays, which is also how a source's own lists are held.


def holds_json_lists(cells: Cells) -> bool:
    return len(cells.texts) > 0 and cells.texts[0].as_py().startswith("[") and all(map(_array, cells.texts.to_pylist()))


def likely_separator(cells: Cells) -> str | None:
    """A mark that parts many of the cells into items that come again."""
    sample = cells.texts[:1000]
    for mark in "|;":
        items = pc.utf8_trim_whitespace(pc.split_pattern(sample, mark).flatten())
        if len(items) > 1.3 * len(sample) and len(items.unique()) < 0.7 * len(items):
            return mark
    return None


def split(cells: Cells, separator: str) -> tuple[np.ndarray, Cells]:
    """The row that each item comes from, and the items."""
    if separator == JSON:
        arrays = (json.loads(text) if _array(text) else [text] for text in cells.texts.to_pylist())
        lists = pa.array([list(map(as_text, array)) for array in arrays], pa.list_(TEXT))
    else:
        lists = pc.split_pattern(cells.texts, separator)
    items, offsets = Cells.of(lists.flatten()), lists.offsets.to_numpy()
    sizes = np.where(cells.codes == EMPTY, 0, np.append(np.diff(offsets), 0)[cells.codes])
    rows, positions = expand(offsets[cells.codes], sizes)
    return rows, Cells(items.texts, items.codes[positions])


def _array(text: str) -> bool:
    try:
        return isinstance(json.loads(text), list)
    except (ValueError, RecursionError):
        return False
