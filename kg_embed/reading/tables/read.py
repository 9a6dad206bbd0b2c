"""Tables in, graph and mapping out."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.reading.options import ReadOptions
from kg_embed.reading.summary import ReadSummary
from kg_embed.reading.tables.fitting import check_fit
from kg_embed.reading.tables.mapping import Mapping
from kg_embed.reading.tables.mapping_file import Corrections, mapping_settings, write_mapping
from kg_embed.reading.tables.planning import plan
from kg_embed.reading.tables.rows import rows_to_graph
from kg_embed.reading.tables.sources import Loaded, is_database
from kg_embed.reading.tables.table import Table


def read_tables(source: Any, mapping: Path | str | dict[str, Any] | None = None) -> tuple[Graph, Mapping]:
    """`source` is a file, a folder, a database's URL, a DataFrame, a dict of DataFrames, or a list of these.

    `mapping` holds the user's corrections: a TOML file, or a dict of the same shape.
    """
    loaded, corrections = _load(source, ReadOptions(mapping=mapping))
    graph, mapped = _map(loaded.tables, corrections)
    mapped.notes[:0] = loaded.notes
    return graph, mapped


def read_table_graph(sources: Any, options: ReadOptions, meant_for: Graph | None = None) -> tuple[Graph, ReadSummary]:
    """`read_tables` as `embed-kb` needs it: with a summary, and with the mapping written out if that is asked for."""
    loaded, corrections = _load(sources, options)
    graph, mapping = _map(loaded.tables, corrections)
    if meant_for is not None:
        check_fit(mapping, meant_for)
    notes = [*loaded.notes, *(line for mapped in mapping.tables.values() for line in mapped.describe()), *mapping.notes]
    if mapping.left_out:
        notes.append(f"Left out these tables, as the mapping says: {', '.join(mapping.left_out)}.")
    if options.write_mapping is not None:
        notes.append(write_mapping(mapping_settings(mapping), options))
    elif not corrections.given:
        notes.append("To correct any of this, add --write-mapping FILE, edit the file, and give it to --mapping.")
    literals = pc.sum(graph.nodes["literal"]).as_py()
    return graph, ReadSummary(
        facts=graph.num_facts,
        entities=len(graph.nodes) - literals,
        literals=literals,
        relations=len(graph.relations),
        duplicates=0,
        notes=tuple(notes),
        input_hashes=loaded.hashes,
        mapping=corrections.as_toml(),
    )


def map_tables(tables: Iterable[Table]) -> tuple[Graph, Mapping]:
    """The graph of tables that are already read."""
    return _map({table.name: table for table in tables}, Corrections())


def _load(sources: Any, options: ReadOptions) -> tuple[Loaded, Corrections]:
    corrections = Corrections.read(options.mapping)
    sources = sources if isinstance(sources, list | tuple) else [sources]
    loaded = Loaded(options, corrections.leave_out)
    for source in sources:
        loaded.add(source)
    corrections = corrections.for_source({name: table.columns for name, table in loaded.tables.items()})
    for name in corrections.leave_out:
        corrections.require(name, loaded.tables, "a table of the source")
    if not loaded.tables.keys() - corrections.leave_out:
        raise corrections.error("every table is left out.")
    is_schema = len(loaded.tables) > 1 or any(map(is_database, sources))
    if not is_schema and not any(table.num_rows for table in loaded.tables.values()):
        raise KgqaError(f"{', '.join(loaded.hashes or loaded.tables)}: it is empty: there are no rows of data.")
    return loaded, corrections


def _map(tables: dict[str, Table], corrections: Corrections) -> tuple[Graph, Mapping]:
    mapping = plan(tables, corrections)
    return rows_to_graph(tables, mapping), mapping
