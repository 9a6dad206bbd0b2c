"""The tables in a file: CSV and its kin, JSON, Parquet, or a workbook's sheets."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.graph.inference.cells import Form, read_cell
from kg_embed.reading.formats import parquet
from kg_embed.reading.formats.grid import Grid, is_nested
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count
from kg_embed.reading.table import headed_tables
from kg_embed.reading.tables.cells import EMPTY, TEXT, Cells, arrow_column
from kg_embed.reading.tables.literals import typed
from kg_embed.reading.tables.table import Table, column_names

_NULL = r"NULL|\\N"  # As databases write it in a dump.
_NO_NUMBER = r"(?i:#?n/?a|nan|nat|null|none)"  # Missing among numbers or dates. Among texts, NA may be Namibia.
_TOTAL = r"(?i)(grand )?(totals?|totale|totaal|sum|summe|gesamt):?"
_UNNAMED_SHEET = r"(?i)(sheet|tabelle|feuil|hoja|foglio|blad)? ?\d*"
_WRAPPERS = ("data", "results", "records", "rows")  # Names of a lone sheet or JSON list that say less than the file's.
_PART_FILE = r"(part[-_.]\d.*|data_\d+|\d+_\d+|[\da-f]{32}(-\d+)?)\.parquet"


def table_name(source: Source) -> str:
    return Path(re.sub(r"(?i)\.(gz|bz2|zst|zstd)$", "", source.name)).stem


def read_file(source: Source) -> list[Table]:
    name = table_name(source)
    if source.format == "parquet":
        batches = list(parquet.parquet_batches(source))
        return [_table_of_arrow(name, pa.Table.from_batches(batches)) if batches else Table(name, {})]
    parts = headed_tables(source)
    unnamed = [p for p in parts if re.fullmatch(_UNNAMED_SHEET, p) or (len(parts) == 1 and p.lower() in _WRAPPERS)]
    names = {
        part: name if len(unnamed) == 1 and name not in parts.keys() - {part} else f"{name} {part}" for part in unnamed
    }
    return [_table_of_grids(names.get(part, part), grids) for part, grids in parts.items()]


def parquet_parts(folder: Path) -> list[Path]:
    """The files of one table as Spark and pandas write it, in parts or by partition. Empty for any other folder."""
    if all(map(_is_part, _listed(folder))):
        return [file for path in _listed(folder) for file in _files_in(path) if file.suffix == ".parquet"]
    return []


def read_parts(folder: Path, parts: list[Path]) -> Table:
    import pyarrow.dataset

    for part in parts:
        parquet.check_expansion(Source(part))
    try:
        dataset = pyarrow.dataset.dataset(list(map(str, parts)), partitioning="hive", partition_base_dir=str(folder))
        schemas = [dataset.schema, *(fragment.physical_schema for fragment in dataset.get_fragments())]
        data = dataset.replace_schema(pa.unify_schemas(schemas, promote_options="permissive")).to_table()
    except (pa.ArrowException, OSError) as error:
        raise KgqaError(f"{folder}: its Parquet files cannot be read as one table ({error}).") from error
    return _table_of_arrow(folder_name(folder), data)


def folder_name(folder: Path) -> str:
    return folder.resolve().name.removesuffix(".parquet")


def _listed(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if not path.name.startswith((".", "_")))


def _files_in(path: Path) -> list[Path]:
    return [file for inner in _listed(path) for file in _files_in(inner)] if path.is_dir() else [path]


def _is_part(path: Path) -> bool:
    return "=" in path.name if path.is_dir() else bool(re.fullmatch(_PART_FILE, path.name))


def _table_of_arrow(name: str, data: pa.Table) -> Table:
    while any(map(pa.types.is_struct, data.schema.types)):
        data = data.flatten()
    table = Table(name, {})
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
        for at, parts in enumerate(chunks):
            parts.append(_as_text(grid.columns[at]) if at < len(grid.columns) else pa.nulls(size, TEXT))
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
    if header and not header[0] and "column 1" in table.columns and len(table.columns) > 1:
        _drop_row_numbers(table)
    _drop_totals(table)
    return table


def _drop_row_numbers(table: Table) -> None:
    """pandas and R write the rows' numbers in a first column with no name."""
    texts = table.columns["column 1"].by_row()
    if any(texts.equals(pa.array(np.arange(len(texts)) + start).cast(TEXT)) for start in (0, 1)):
        del table.columns["column 1"]
        table.notes.append("left out the first column, which has no name and only numbers the rows")


def _drop_totals(table: Table) -> None:
    """A last row that says "Total" and adds up a column would count everything twice."""
    if table.num_rows < 3:
        return
    last = {column: cells for column, cells in table.columns.items() if cells.codes[-1] != EMPTY}
    if not any(re.fullmatch(_TOTAL, cells.texts[cells.codes[-1]].as_py()) for cells in last.values()):
        return
    if summed := next((column for column, cells in last.items() if _ends_with_sum(cells)), None):
        rows = np.arange(table.num_rows - 1)
        table.columns = {column: cells.take(rows) for column, cells in table.columns.items()}
        table.notes.append(f"left out the last row, which is the total of {summed}")
    else:
        table.notes.append("the last row may hold totals, but it is kept, since it is the sum of no column")


def _ends_with_sum(cells: Cells) -> bool:
    if read_cell(cells.texts[cells.codes[-1]].as_py()).form not in (Form.NUMBER, Form.YEAR):
        return False
    # Each number is read both with a decimal point and with a decimal comma.
    readings = np.array([(cell.first, cell.second) for cell in map(read_cell, cells.texts.to_pylist())])
    total = readings[cells.codes[-1]]
    return bool(np.isclose(cells.counts @ np.nan_to_num(readings) - total, total, rtol=0.002).any())


def _as_text(column: pa.Array) -> pa.Array:
    return (arrow_column([items or None for items in column.to_pylist()]) if is_nested(column) else column).cast(TEXT)


def _without_nulls(cells: Cells) -> Cells:
    def emptied(texts: np.ndarray) -> Cells:
        return cells.respelled(pc.if_else(texts, None, cells.texts))

    if not (missing := cells.matching(f"{_NULL}|{_NO_NUMBER}")).any():
        return cells
    rest = emptied(missing)
    return rest if typed(rest).type != "text" else emptied(cells.matching(_NULL))
