"""Tables in, graph and mapping out."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kg_embed.graph import Graph
from kg_embed.reading.tables.frames import read_frame
from kg_embed.reading.tables.mapping import Mapping
from kg_embed.reading.tables.planning import plan
from kg_embed.reading.tables.rows import rows_to_graph
from kg_embed.reading.tables.sqlite import read_sqlite
from kg_embed.reading.tables.table import Table


def read_tables(source: Any, mapping: None = None) -> tuple[Graph, Mapping]:
    """`source` is a SQLite file or a dict of DataFrames."""
    notes: list[str] = []
    if isinstance(source, dict):
        graph, mapped = map_tables(read_frame(name, frame) for name, frame in source.items())
    else:
        graph, mapped = map_tables(read_sqlite(Path(source), notes))
    mapped.notes += notes
    return graph, mapped


def map_tables(tables: Iterable[Table]) -> tuple[Graph, Mapping]:
    by_name = {table.name: table for table in tables}
    mapping = plan(by_name)
    return rows_to_graph(by_name, mapping), mapping
