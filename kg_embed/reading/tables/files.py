"""The tables in a file: CSV and its kin, JSON, Parquet, or a workbook's sheets."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.formats import records
from kg_embed.reading.formats.grid import Grid, is_nested
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count
from kg_embed.reading.table import headed_tables
from kg_embed.reading.tables.cells import TEXT, Cells, arrow_column
from kg_embed.reading.tables.literals import typed
from kg_embed.reading.tables.table import Table, column_names

_NULL = r"NULL|\\N"  # As databases write it in a dump.
_NO_NUMBER = r"(?i:#?n/?a|nan|nat|null|none)"  # Missing among numbers or dates. Among texts, NA may be Namibia.
_UNNAMED_SHEET = r"(?i)(sheet|tabelle|feuil|hoja|foglio|blad)? ?\d*"


def table_name(source: Source) -> str:
    return Path(re.sub(r"(?i)\.(gz|bz2|zst|zstd)$", "", source.name)).stem


def read_file(source: Source) -> list[Table]:
    name = table_name(source)
    if source.format == "parquet":
        return [_read_parquet(name, source)]
    parts = headed_tables(source)
    tables = []
    for part, grids in parts.items():
        unnamed = re.fullmatch(_UNNAMED_SHEET, part)
        tables.append(_table_of_grids(part if not unnamed else name if len(parts) == 1 else f"{name} {part}", grids))
    return tables


def _read_parquet(name: str, source: Source) -> Table:
    if not (batches := list(records.parquet_batches(source))):
        return Table(name, {})
    data, table = pa.Table.from_batches(batches), Table(name, {})
    for column, values in zip(column_names(data.column_names), data.columns, strict=True):
        if values.type in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(values.type):
            table.notes.append(f"left out the blobs in {column}")
        elif not column.startswith("__index_level_"):
            table.columns[column] = Cells.of(values)
    return table


def _table_of_grids(name: str, grids: Iterable[Grid]) -> Table:
    """Cells beyond the header are kept, in columns that are named by their number."""
    header: list[str] = []
    chunks: list[list[pa.Array]] = []
    rows, too_long = 0, []
    for grid in grids:
        header, size = list(grid.header or ()), len(grid.lines)
        width = max((at + 1 for at, cell in enumerate(header) if cell), default=0)
        chunks += [[pa.nulls(rows, TEXT)] for _ in range(max(width, len(grid.columns)) - len(chunks))]
        for at, column in enumerate(chunks):
            column.append(_as_text(grid.columns[at]) if at < len(grid.columns) else pa.nulls(size, TEXT))
        if len(grid.columns) > width:
            too_long += [f"{grid.unit} {line}" for line in grid.lines[grid.filled()[width:].any(axis=0)]]
        rows += size
    header = [*header, *[""] * len(chunks)][: len(chunks)]
    table = Table(name, {})
    for column, given in zip(column_names(header), header, strict=True):
        cells = _without_nulls(Cells.of(pa.chunked_array(chunks.pop(0))))
        if given or cells.filled:
            table.columns[column] = cells
    if too_long:
        table.notes.append(f"{count(len(too_long), 'row')} with more cells than the header, as in {too_long[0]}")
    return table


def _as_text(column: pa.Array) -> pa.Array:
    return (arrow_column([items or None for items in column.to_pylist()]) if is_nested(column) else column).cast(TEXT)


def _without_nulls(cells: Cells) -> Cells:
    def emptied(texts: np.ndarray) -> Cells:
        return cells.respelled(pc.if_else(texts, None, cells.texts))

    if not (missing := cells.matching(f"{_NULL}|{_NO_NUMBER}")).any():
        return cells
    rest = emptied(missing)
    return rest if typed(rest).type != "text" else emptied(cells.matching(_NULL))
