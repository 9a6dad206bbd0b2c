"""A DataFrame as a Table."""

from typing import Any

import pyarrow as pa

from kg_embed.errors import KgqaError
from kg_embed.reading.tables.cells import Cells
from kg_embed.reading.tables.database import blob_note, without_blobs
from kg_embed.reading.tables.table import Table, column_names


def is_frame(source: Any) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


def read_frame(name: str, frame: Any) -> Table:
    """A named index is read as columns."""
    if not is_frame(frame):
        raise KgqaError(f"The table {name!r} must be a DataFrame, not a {type(frame).__name__}.")
    if levels := [level for level in frame.index.names if level and level not in frame.columns]:
        frame = frame.reset_index(levels)
    header = [" ".join(map(str, column)) if isinstance(column, tuple) else str(column) for column in frame.columns]
    table = Table(name, {})
    for column, (_, series) in zip(column_names(header), frame.items(), strict=True):
        if series.dtype.kind in "biufM" or series.dtype.name in ("str", "string"):
            table.columns[column] = Cells.of(pa.array(series, from_pandas=True))
            continue
        values, blobs = without_blobs(series.astype(object).where(series.notna(), None).tolist())
        table.columns[column] = Cells.of(values)
        if blobs:
            table.notes.append(blob_note(column, blobs))
    return table
