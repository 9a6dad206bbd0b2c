"""Tables whose cells have types: Parquet, JSON and DataFrames."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.formats.grid import MAX_COLUMNS, Grid, as_column, check_area
from kg_embed.reading.formats.parquet import parquet_batches
from kg_embed.reading.source import Source

_BATCH = 100_000
_KEY_COLUMN = "record id"  # Holds the keys of an object whose values are the rows.


def read_parquet(source: Source) -> Iterator[Grid]:
    row = 1
    for batch in parquet_batches(source):
        names = [name for name in batch.schema.names if not name.startswith("__index_level_")]
        yield Grid([_text_column(batch[name]) for name in names], np.arange(row, row + len(batch)), names, "row")
        row += len(batch)


def read_frame(frame: Any) -> Iterator[Grid]:
    for start in range(0, len(frame), _BATCH):
        part = frame.iloc[start : start + _BATCH]
        columns = [as_column(cells.astype(object).where(cells.notna(), None).tolist()) for _, cells in part.items()]
        yield Grid(columns, np.arange(len(part)) + start + 1, list(map(str, frame.columns)), "row")


def _text_column(column: pa.Array) -> pa.Array:
    if column.type in (pa.string(), pa.large_string()) or pa.types.is_integer(column.type):
        text = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
        if pc.all(pc.string_is_ascii(text)).as_py():
            return text
    if pa.types.is_float32(column.type):  # By way of text, or 0.1 becomes 0.10000000149.
        column = column.cast(pa.string())
    return as_column(column.to_pylist())


def json_records(source: Source, numbers_as_text: bool = True) -> Iterator[tuple[int, Any]]:
    """The values of JSON Lines, or the items of one JSON array, each after the line where it starts."""
    number = str if numbers_as_text else None
    decoder = json.JSONDecoder(parse_int=number, parse_float=number)
    text = source.json_text()
    gap = re.compile(r"[\s,]*")
    at, end = 0, len(text)
    if array := re.match(r"\s*\[(?=\s*[\[\]{])", text):
        if not text.rstrip().endswith("]"):
            raise source.error("the JSON array is not closed. Is the file cut short?", text.count("\n") + 1)
        at, end = array.end(), text.rindex("]")
    line, counted = 1, 0
    while (at := gap.match(text, at).end()) < end:  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            where = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise source.error(f"this is not valid JSON ({where}).", line) from error
        except ValueError as error:
            raise source.error("this JSON has too long a number.", line) from error
        yield line, value


def read_json(source: Source) -> Iterator[Grid]:
    """Objects, whose keys are the header, or arrays."""
    return _json_grids(source, json_records(source))


def json_tables(source: Source) -> Iterator[tuple[str, Iterator[Grid]]]:
    """The file's records, or else those within its one object: each list of objects by name, or its values by key.

    An object within a record gives columns.
    """
    records = json_records(source)
    start = list(islice(records, 2))
    line, whole = start[0] if len(start) == 1 and isinstance(start[0][1], dict) else (1, {})
    flat = _flat(whole)
    lists = {key: items for key, items in flat.items() if is_list_of_objects(items)}
    if _is_keyed_table(whole):
        lists = {"": [{_KEY_COLUMN: key} | record for key, record in whole.items()]}
    elif not lists:
        yield "", _json_grids(source, ((line, _flat(record)) for line, record in chain(start, records)))
    elif others := [key for key in flat if key not in lists]:
        source.notes.append(f"left out what is no list of objects: {', '.join(others[:8])}")
    for key, items in lists.items():
        yield (
            key.rpartition(".")[2] if len(lists) == 1 else key,
            _json_grids(source, ((line, _flat(item)) for item in items)),
        )


def is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _is_keyed_table(whole: dict[str, Any]) -> bool:
    """Whether the values are several objects with some key in common, as in `{"a": {"age": 3}, "b": {"age": 5}}`."""
    records = list(whole.values())
    return len(records) > 1 and is_list_of_objects(records) and bool(set(records[0]).intersection(*records))


def _flat(record: Any) -> Any:
    """`{"address": {"city": "Oslo"}}` is `{"address.city": "Oslo"}`."""
    if not isinstance(record, dict) or not any(isinstance(value, dict) for value in record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= {f"{key}.{name}": v for name, v in _flat(value).items()} if isinstance(value, dict) else {key: value}
    return flat


def _json_grids(source: Source, records: Iterator[tuple[int, Any]]) -> Iterator[Grid]:
    keys: dict[str, None] = {}
    spellings: dict[str, str] = {}  # Keys that differ only in case are one column, until a record has them both.
    kind, total, written = None, 0, 0
    while batch := list(islice(records, _BATCH)):
        kind = kind or (list if isinstance(batch[0][1], list) else dict)
        rows = []
        for line, record in batch:
            if not isinstance(record, kind):
                raise source.error(f"expected a JSON {'object' if kind is dict else 'array'}.", line)
            rows.append(_by_column(record, keys, spellings))
            keys |= dict.fromkeys(rows[-1])
            if len(keys) > MAX_COLUMNS:
                raise source.error(f"the records have more than the limit of {MAX_COLUMNS:,} different keys.", line)
        total, written = total + len(rows), written + sum(map(len, rows))
        check_area(source.name, total, len(keys), written)
        grid = Grid([as_column([row.get(key) for row in rows]) for key in keys], np.array([line for line, _ in batch]))
        yield replace(grid, header=list(keys)) if kind is dict else grid


def _by_column(
    record: dict[str, Any] | list[Any], columns: Collection[str], spellings: dict[str, str]
) -> dict[str, Any]:
    """The record's values by column. `spellings` gathers the first spelling of each key."""
    row: dict[str, Any] = {}
    for key, value in record.items() if isinstance(record, dict) else enumerate(record):
        column = str(key).strip()
        if column not in columns and (first := spellings.setdefault(column.casefold(), column)) not in record:
            column = first
        row[column] = value
    return row
