"""From a database's batches of rows to a Table."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from kg_embed.reading.summary import count
from kg_embed.reading.tables.cells import TEXT, Cells, arrow_column, as_texts
from kg_embed.reading.tables.table import Table

BATCH = 10_000  # Rows. No more than this many are ever held as Python objects.
_BLOBS = (bytes, bytearray, memoryview)


def table_of_rows(name: str, types: dict[str, str | None], batches: Iterable[Sequence[Sequence[Any]]]) -> Table:
    """`types` has each column's declared type, in the order of a row's values."""
    chunks: dict[str, list[pa.Array]] = {column: [] for column in types}
    blobs = dict.fromkeys(types, 0)
    for batch in batches:
        for column, values in zip(types, zip(*batch, strict=True), strict=True):
            if not set(map(type, values)).isdisjoint(_BLOBS):
                blobs[column] += sum(isinstance(value, _BLOBS) for value in values)
                values = tuple(None if isinstance(value, _BLOBS) else value for value in values)
            chunks[column].append(arrow_column(values))
    table = Table(name, {column: _cells(chunks.pop(column), declared) for column, declared in types.items()})
    table.notes += [f"left out {count(number, 'blob')} in {column}" for column, number in blobs.items() if number]
    return table


def _cells(chunks: list[pa.Array], declared: str | None) -> Cells:
    types = {chunk.type for chunk in chunks} - {pa.null()}
    if len(types) == 1 and (common := types.pop()) != pa.string():
        return Cells.of(pa.chunked_array([chunk.cast(common) for chunk in chunks]), declared)
    return Cells.of(pa.chunked_array([as_texts(chunk) for chunk in chunks], TEXT), declared)
