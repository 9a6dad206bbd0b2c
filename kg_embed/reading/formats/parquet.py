"""Parquet's batches of rows, once the file is known not to expand past the limit."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.source import Source

_BATCH = 100_000
_VALUE_BYTES = 4  # The least that a value takes in memory.


def parquet_batches(source: Source) -> Iterator[pa.RecordBatch]:
    check_expansion(source)
    with _opened(source) as file:
        yield from file.iter_batches(_BATCH)


def parquet_schema(source: Source) -> pa.Schema:
    with _opened(source) as file:
        return file.schema_arrow


def check_expansion(source: Source) -> None:
    """The footer counts the values. A text that many rows share is stored once, so those are measured as stored."""
    with _opened(source) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    size = sum(max(chunk.total_uncompressed_size, chunk.num_values * _VALUE_BYTES) for chunk in chunks)
    source.check_expansion(size)
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    if shared := sorted({chunk.path_in_schema for chunk in texts if chunk.has_dictionary_page}):
        with _opened(source, read_dictionary=shared) as file:
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(_BATCH, [group], shared):
                    size += sum(map(_shared_bytes, batch.columns))
                    source.check_expansion(size)


def _shared_bytes(column: pa.Array) -> int:
    """The size of a column's dictionary-encoded texts once each row has its own copy."""
    if pa.types.is_dictionary(column.type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    if pa.types.is_struct(column.type):
        return sum(map(_shared_bytes, column.flatten()))
    return _shared_bytes(column.values) if pa.types.is_nested(column.type) else 0


@contextmanager
def _opened(source: Source, read_dictionary: list[str] | None = None) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with source.open_bytes() as file:
        try:
            yield pq.ParquetFile(file if file.seekable() else io.BytesIO(file.read()), read_dictionary=read_dictionary)
        except pa.ArrowException as error:
            raise source.error(f"it is damaged, or is not Parquet ({error}).") from error
