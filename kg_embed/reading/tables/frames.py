"""A DataFrame as a Table."""

from typing import Any

import pyarrow as pa

from kg_embed.reading.tables.cells import Cells
from kg_embed.reading.tables.table import Table


def read_frame(name: str, frame: Any) -> Table:
    """A named index is read as columns."""
    if any(frame.index.names):
        frame = frame.reset_index([level for level in frame.index.names if level and level not in frame.columns])
    columns = {}
    for column, series in frame.items():
        if series.dtype == object:
            columns[str(column)] = Cells.of(series.where(series.notna(), None).tolist())
        else:
            columns[str(column)] = Cells.of(pa.array(series, from_pandas=True))
    return Table(name, columns)
