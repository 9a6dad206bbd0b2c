"""Hand each input to its reader: one for facts, for property graphs, or for tables of rows."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from kg_embed.errors import KgqaError
from kg_embed.reading import tables
from kg_embed.reading.account import Account, digest_of
from kg_embed.reading.columns import Column, Rows, data_sheets, select
from kg_embed.reading.fact_columns import ROLES, FactColumns, Roles
from kg_embed.reading.formats import exported, fb5m, kgtk, openke, parquet, rdf, records
from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.formats.pykeen import from_pykeen
from kg_embed.reading.options import NETWORKS, RDF, TABULAR, ReadOptions
from kg_embed.reading.property_graphs import element_tables, llama_index, networks
from kg_embed.reading.property_graphs.graph import PropertyGraph
from kg_embed.reading.property_graphs.header_files import with_header_files
from kg_embed.reading.property_graphs.properties import PropertyTables
from kg_embed.reading.source import Source
from kg_embed.reading.table import OpenTable, open_grids, open_tables
from kg_embed.reading.tables.files import table_name
from kg_embed.reading.tables.mapping_file import Corrections, write_mapping
from kg_embed.reading.tables.sources import users_files

_COLUMNS = [Column(role) for role in ROLES]
# In a folder that GraphRAG or LlamaIndex wrote, the graph is in these files, beside others that hold no facts.
_GRAPHRAG_EDGES = ("relationships.parquet", "create_final_relationships.parquet")
_GRAPHRAG_NODES = ("entities.parquet", "create_final_entities.parquet")
_LLAMA_INDEX_STORES = "*graph_store.json"


def read_inputs(
    sources: Any, options: ReadOptions, known_relations: Collection[str] | None = None
) -> tuple[Account, list[Any]]:
    """The facts that were read, and the inputs that hold rows, which are left to `tables`.

    `known_relations` are those of the graph that the facts are meant for. None: they are a graph of their own.
    """
    items = list(sources) if isinstance(sources, list | tuple | Iterator) else [sources]
    account, of_rows = Account(), items
    if (options.format or "").lower() != "rows":
        reader = _Reader(options, known_relations, len(items))
        for item in with_header_files(items, options):
            reader.read(item)
        account, of_rows = reader.finish(), reader.of_rows
    if options.columns and of_rows and not account.batches and known_relations is None:
        raise KgqaError(
            "--columns picks the head, relation and tail in a file of facts, but a database, a folder of tables or a "
            "file with --format rows is read with an entity in each row. Give a table of facts as a CSV or Parquet "
            "file of its own, or choose among the columns of rows with --write-mapping and --mapping."
        )
    if options.columns and of_rows:
        account.notes.append("--columns does not apply to databases and tables of rows.")
    return account, of_rows


def first_fact(path: Path) -> tuple[str, ...] | None:
    """The first fact of a TSV file as it would be read, or None if the file would not be read as facts."""
    roles = Roles(ReadOptions())
    with suppress(KgqaError):
        table = _open(Source(path, format="tsv"), roles)[0]
        if table.header is None and (found := roles.find(table)) and len(found.table.first.lines):
            cells = next(select(found.table, _COLUMNS, found.positions)).cells
            return tuple(cells[role][0].as_py() for role in ROLES)
    return None


def _open(source: Source, roles: Roles) -> list[OpenTable]:
    return open_tables(source, lambda row: roles.is_header(row) or element_tables.is_header(row), roles.width)


def _is_graphrag(path: Path) -> bool:
    """An ordinary database may have a table of that name too."""
    return path.name in _GRAPHRAG_EDGES and {"source", "target"} <= set(parquet.parquet_schema(Source(path)).names)


class _Reader:
    def __init__(self, options: ReadOptions, known_relations: Collection[str] | None, num_inputs: int) -> None:
        self.options = options
        self.is_new = known_relations is None  # Whether the inputs are a graph of their own.
        self.is_alone = self.is_new and num_inputs == 1
        self.roles = Roles(options, known_relations or ())
        self.account = Account()
        self.of_rows: list[Any] = []
        # Nodes and edges come in separate files, so tables wait here until all have been seen.
        self.opened: list[tuple[Any, str, list[OpenTable]]] = []
        self.corrections = Corrections.read(options.mapping)
        self.has_mapping = options.mapping is not None and not self.corrections.is_inherited  # For these very inputs.
        self.network = PropertyGraph(options.relation, PropertyTables(self.corrections))

    def read(self, item: Any) -> None:
        if isinstance(item, Source):
            self._read_file(item)
        elif tables.is_database(item):
            self.of_rows.append(item)
        elif not isinstance(item, str | os.PathLike):
            self._read_object(item)
        elif openke.is_openke(Path(item), self.options.format):
            files = openke.open_folder(Path(item), self.options.encoding)
            self._add(str(item), [openke.read_openke(*files)], [f"OpenKE's {Path(files[0].name).name}"])
        elif Path(item).expanduser().is_dir():
            self._read_folder(Path(item).expanduser())
        else:
            self._read_file(Source(Path(item), self.options.encoding, self.options.format))

    def finish(self) -> Account:
        """Read the tables that waited, then the property graph that they and other inputs make together."""
        with_nodes = element_tables.has_node_list([table for *_, opened in self.opened for table in opened])
        while self.opened:
            self._read_tables(*self.opened.pop(0), with_nodes)
        uses_mapping = self.has_mapping or self.options.write_mapping is not None
        if uses_mapping and self.is_new and bool(self.network.names) == bool(self.of_rows):
            raise KgqaError(
                "A mapping is either for tables of rows or for a property graph, but these inputs hold "
                + ("both." if self.of_rows else "facts. If each row under a header is an entity, give --format rows.")
            )
        if self.network.names:
            self._add_network()
        return self.account

    def _add_network(self) -> None:
        amount = self.account.add(", ".join(self.network.names), self.network.batches())
        self.account.notes.append(f"The property graph: {'; '.join([amount, *dict.fromkeys(self.network.notes)])}.")
        self.account.mapping = self.network.tables.corrections.as_toml()
        if self.options.write_mapping is not None:
            self.account.notes.append(write_mapping(self.network.tables.settings(), self.options))

    def _add(self, name: str, batches: list[FactBatch], notes: list[str]) -> None:
        self.account.record(name, digest_of(batches), [self.account.add(name, batches), *notes])

    def _read_object(self, item: Any) -> None:
        name = f"the {type(item).__name__}"
        if hasattr(item, "iloc") and hasattr(item, "columns"):
            grids = records.read_frame(item.reset_index() if any(item.index.names) else item)
            if (table := open_grids(name, [], grids, self.roles.is_header, self.roles.width)) is None:
                raise KgqaError(f"{name}: it is empty: there are no facts.")
            self.opened.append((item, name, [table]))
        elif hasattr(item, "is_multigraph"):
            self.network.begin(name)
            networks.add_networkx(self.network, item, self.roles.chosen)
            self.account.record(name, self.network.digest(), [self.network.amount()])
        elif hasattr(item, "mapped_triples"):
            self._add(name, [from_pykeen(item)], [])
        else:
            kinds = "a path, a DataFrame or a dict of them, a networkx graph or a PyKEEN TriplesFactory"
            raise KgqaError(f"A graph is read from {kinds}, not from {name}.")

    def _read_file(self, source: Source) -> None:
        if source.format in RDF:
            batches = rdf.read_rdf(source, scoped=not self.is_alone)
        elif source.format == "escaped":
            batches = exported.read_escaped_tsv(source)
        elif source.format == "parquet" and not self.roles.chosen and exported.is_exported_parquet(source):
            batches = exported.read_exported_parquet(source)
        elif source.format in NETWORKS:
            self.network.begin(source.name)
            source.notes.append(source.format)
            if source.format == "llamaindex":
                llama_index.add_store(self.network, source)
            else:
                networks.add_networkx(self.network, networks.read_network(source), self.roles.chosen)
            return self.account.record_file(source, self.network.amount())
        else:
            return self.opened.append((source, source.name, _open(source, self.roles)))
        return self.account.record_file(source, self.account.add(source.name, batches))

    def _read_folder(self, folder: Path) -> None:
        """A folder is one database, unless it is another tool's graph."""
        files = [path for path in users_files(folder) if path.is_file()]
        if wanted := [path for path in files if path.match(_LLAMA_INDEX_STORES) or _is_graphrag(path)]:
            wanted += [path for path in files if path.name in _GRAPHRAG_NODES]
        elif len(joined := with_header_files(files, self.options)) < len(files):
            for item in joined:
                if isinstance(item, Source) or ".csv" in item.suffixes:
                    self.read(item)
                else:
                    self.account.notes.append(f"{folder}: left out {item.name}.")
            return None
        elif not (wanted := self._element_files(folder, files)):
            return self.of_rows.append(folder)
        if others := [path.name for path in files if path not in wanted]:
            self.account.notes.append(f"{folder}: left out {', '.join(others)}.")
        for path in wanted:
            self._read_file(Source(path, self.options.encoding, self.options.format))
        return None

    def _element_files(self, folder: Path, files: list[Path]) -> list[Path]:
        """The folder's lists of nodes and edges, if it has no other tables."""
        starts: dict[Path, OpenTable] = {}
        of_facts = []
        for path in files:
            with suppress(KgqaError):  # Whatever is wrong with the file, `tables` will say so.
                source = Source(path, self.options.encoding)
                if source.format not in TABULAR or path.suffix.lower() == ".md":
                    continue
                table = _open(source, self.roles)[0].briefly()
                if element_tables.reader_for(table, with_nodes=True):
                    starts[path] = table
                elif self.roles.find(table):
                    of_facts.append(path)
                else:
                    return []
        with_nodes = element_tables.has_node_list(list(starts.values()))
        elements = [path for path, table in starts.items() if element_tables.reader_for(table, with_nodes)]
        # Files of facts may be a benchmark's splits, which must not be merged unasked.
        if of_facts and not starts and not self.has_mapping:
            raise KgqaError(
                f"{folder} holds files of facts, such as {of_facts[0].name}. Name the files to read. If each row of "
                "its tables is an entity, give --format rows."
            )
        return elements if len(elements) == len(starts) else []

    def _read_tables(self, item: Any, name: str, opened: list[OpenTable], with_nodes: bool) -> None:
        readers = [None if self.roles.chosen else element_tables.reader_for(table, with_nodes) for table in opened]
        start = len(self.account.batches)
        if any(readers):
            self.network.begin(name)
            for table, add in zip(opened, readers, strict=True):
                if add:
                    add(self.network, table.headed())
                else:
                    table.notes.append(f"left out sheet {table.sheet!r}, which lists neither nodes nor edges")
            amount = self.network.amount()
        elif not self._is_mapped(item) and (found := self._fact_columns(opened)):
            amount = self.account.add(name, (batch for columns in found for batch in self._batches(columns)))
        else:
            if isinstance(item, Source):
                item.notes.clear()
            return self.of_rows.append(item)
        if isinstance(item, Source):
            return self.account.record_file(item, amount)
        digest = self.network.digest() if any(readers) else digest_of(self.account.batches[start:])
        return self.account.record(name, digest, [amount, *opened[0].notes])

    def _is_mapped(self, item: Any) -> bool:
        """A mapping settles that a table holds rows, if it names the table or that is the only input."""
        is_named = isinstance(item, Source) and table_name(item) in self.corrections.tables
        return is_named or (self.has_mapping and self.is_alone)

    def _fact_columns(self, opened: list[OpenTable]) -> list[FactColumns]:
        """Nothing if the tables hold rows. A workbook does if any sheet does and no header names the facts' columns."""

        def is_known(table: OpenTable) -> bool:
            return self.roles.is_header(table.header or [])

        if len(opened) > 1 and not any(map(is_known, opened)):
            for table in opened:
                with suppress(KgqaError):
                    if self.roles.find(table) is None:
                        return []
        return list(filter(None, map(self.roles.find, data_sheets(opened, is_known, self.roles.width))))

    def _batches(self, columns: FactColumns) -> Iterator[FactBatch]:
        is_kgtk = kgtk.is_kgtk([columns.table.label(at) for at in columns.positions.values()])
        for rows in select(columns.table, _COLUMNS, columns.positions):
            batch = FactBatch(rows.cells["head"], self._relations(rows), rows.cells["tail"])
            yield kgtk.with_literals(batch) if is_kgtk else fb5m.split_groups(batch)

    def _relations(self, rows: Rows) -> pa.DictionaryArray:
        if "relation" in rows.cells:
            return rows.cells["relation"].dictionary_encode()
        return pa.repeat((self.options.relation or "").strip(), len(rows.lines)).dictionary_encode()
