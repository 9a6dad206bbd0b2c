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
            kept, dropped = without_blobs(values)
            chunks[column].append(arrow_column(kept))
            blobs[column] += dropped
    table = Table(name, {column: _cells(chunks.pop(column), declared) for column, declared in types.items()})
    table.notes += [blob_note(column, number) for column, number in blobs.items() if number]
    return table


def without_blobs(values: Sequence[Any]) -> tuple[Sequence[Any], int]:
    """The values with None for each blob, and the number of blobs."""
    if set(map(type, values)).isdisjoint(_BLOBS):
        return values, 0
    return [None if isinstance(v, _BLOBS) else v for v in values], sum(isinstance(v, _BLOBS) for v in values)


def blob_note(column: str, number: int) -> str:
    return f"left out {count(number, 'blob')} in {column}"


def _cells(chunks: list[pa.Array], declared: str | None) -> Cells:
    types = {chunk.type for chunk in chunks} - {pa.null()}
    if len(types) == 1 and (common := types.pop()) != pa.string():
        return Cells.of(pa.chunked_array([chunk.cast(common) for chunk in chunks]), declared)
    return Cells.of(pa.chunked_array([as_texts(chunk) for chunk in chunks], TEXT), declared)
