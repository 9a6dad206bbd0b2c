"""The properties of nodes or edges, as facts. They are read as a table's columns are, by `tables`."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph import Graph
from kg_embed.reading.columns import plain
from kg_embed.reading.formats.batch import RDF_TYPE, FactBatch
from kg_embed.reading.tables.cells import TEXT, Cells
from kg_embed.reading.tables.mapping import Relation, TableMapping
from kg_embed.reading.tables.mapping_file import Corrections, TableCorrections, table_settings
from kg_embed.reading.tables.planning import plan
from kg_embed.reading.tables.rows import row_names, rows_to_graph
from kg_embed.reading.tables.table import Table
from kg_embed.reading.tables.words import words

EDGES = "(edges)"  # The name of the table of the edges' properties.
_LONGEST_NAME = 60  # Characters, on average.
_SETTINGS = ("name", "aliases", "description", "leave_out", "lists", "types", "wording")
_NAME_PROPERTIES = ("name", "label", "title")  # Best first. Each node is called by the first that it has.


@dataclass(frozen=True)
class Properties:
    columns: dict[str, pa.Array] = field(default_factory=dict)  # Of text. A list is a JSON array.
    types: dict[str, str] = field(default_factory=dict)  # Where the source declares them, as `Cells` calls them.

    @classmethod
    def concat(cls, parts: Sequence[tuple["Properties", int]]) -> "Properties":
        """Each part comes with its number of rows."""
        names = dict.fromkeys(name for part, _ in parts for name in part.columns)
        columns = {
            name: pa.concat_arrays([part.columns.get(name) or pa.nulls(size, pa.string()) for part, size in parts])
            for name in names
        }
        return cls(columns, {name: type for part, _ in parts for name, type in part.types.items()})

    def filled(self, size: int) -> np.ndarray:
        """Which rows have some property."""
        return np.any([np.zeros(size, bool), *map(_filled, self.columns.values())], axis=0)

    def filter(self, keep: np.ndarray) -> "Properties":
        """These rows, and the columns in which they have something."""
        columns = {name: column.filter(keep) for name, column in self.columns.items()}
        return replace(self, columns={name: column for name, column in columns.items() if _filled(column).any()})

    def without_unit_weights(self) -> "Properties":
        """Gephi and its kin give every edge of an unweighted graph the weight 1, which says nothing."""

        def is_unit(name: str, column: pa.Array) -> bool:
            return plain(name) == "weight" and set(column.unique().to_pylist()) <= {"1", "1.0", "", None}

        return replace(self, columns={name: cells for name, cells in self.columns.items() if not is_unit(name, cells)})


@dataclass
class PropertyTables:
    """The nodes of each label are a table for the mapping, and the edges are one more."""

    corrections: Corrections = field(default_factory=Corrections)
    mapped: dict[str, TableMapping] = field(default_factory=dict)
    _columns: dict[str, Collection[str]] = field(default_factory=dict)  # Of each table so far.

    def facts(
        self, kind: str, ids: pa.Array, properties: Properties, taken: pa.Array, labels: Collection[str] = ()
    ) -> FactBatch:
        """`taken` holds the ids of the graph's nodes, which no property's value may become by chance.

        `labels` are all that these nodes have. A property is left out if the mapping says so for any of them.
        """
        columns = {name: Cells.of(cells, properties.types.get(name)) for name, cells in properties.columns.items()}
        tables = {kind: Table(kind, columns)}
        own = self.corrections.given.get("tables", {}).get(kind, {})
        for setting in own:
            self.corrections.require(setting, _SETTINGS, "a setting for a property graph")
        private = [name for label in labels for name in self.corrections.about(label).leave_out if name in columns]
        own = own | {"leave_out": list(dict.fromkeys([*self.corrections.about(kind).leave_out, *private]))}
        self._columns[kind] = list(columns)
        corrections = replace(self.corrections, given={"tables": {kind: own}})
        mapping = plan(tables, corrections)
        mapped = self.mapped[kind] = mapping.tables[kind]
        are_numbered = pc.all(pc.match_substring_regex(ids, r"(^|:)[a-z]?\d+$")).as_py()
        names = _adjust(mapped, tables[kind], corrections.about(kind), are_numbered)
        batch = FactBatch.of_graph(_with_own_ids(rows_to_graph(tables, mapping), kind, ids, names, taken))
        keep = pc.not_equal(batch.relations.cast(pa.string()), RDF_TYPE)
        relations = batch.relations.filter(keep).cast(pa.string()).dictionary_encode()
        return replace(batch, heads=batch.heads.filter(keep), relations=relations, tails=batch.tails.filter(keep))

    def check_all_were_used(self) -> None:
        self.corrections = self.corrections.for_source(self._columns)
        if self.corrections.leave_out:
            raise self.corrections.error("a property graph's labels cannot be left out, only their properties.")
        for kind in self.corrections.tables:
            self.corrections.require(kind, self.mapped, "a label whose nodes have properties")

    def notes(self) -> Iterator[str]:
        namings = dict.fromkeys(" and ".join(mapped.name) for mapped in self.mapped.values() if mapped.name)
        if namings:
            yield f"nodes are named by {', or by '.join(namings)}"
        for kind, mapped in self.mapped.items():
            if mapped.left_out:
                yield f"of {kind}, left out {', '.join(mapped.left_out)}"
            yield from (f"of {kind}, {note}" for note in mapped.notes)

    def settings(self) -> dict[str, Any]:
        """The corrections that ask for exactly this mapping."""
        tables = {kind: table_settings(mapped) for kind, mapped in self.mapped.items()}
        return {"tables": {kind: {key: given[key] for key in _SETTINGS} for kind, given in tables.items()}}


def _adjust(mapped: TableMapping, table: Table, given: TableCorrections, are_numbered: bool) -> pa.Array:
    """Undo what does not apply to a property graph, which states its own ids and edges. Returns the rows' names."""
    mapped.key, mapped.links, mapped.edges = (), [], None
    kept = [name for name in table.columns if name not in given.leave_out]
    mapped.relations = {
        name: Relation(name, given.wording.get(name) or " ".join(words(name)), table.values(name)[1].type or "text")
        for name in kept
    }
    by_word = {plain(name): name for name in kept if name not in table.lists}
    if given.description is None:
        mapped.description = by_word.get("description", mapped.description)
    usual = [by_word[word] for word in _NAME_PROPERTIES if word in by_word]
    if table.name == EDGES:
        mapped.name = mapped.aliases = ()
    # A row may be called by any column that tells it apart. A node has its id for that, so only real names count.
    elif given.name is None and not (mapped.name and all(re.search("name|title", plain(c)) for c in mapped.name)):
        by_code = mapped.name if are_numbered else ()
        inferred, mapped.name = (
            mapped.name,
            tuple(usual[:1]) or _short_description(table, kept, are_numbered) or by_code,
        )
        if given.aliases is None and inferred != mapped.name:
            mapped.aliases += tuple(column for column in inferred if plain(column) == "code")
    if not mapped.name:
        return pa.nulls(table.num_rows, TEXT)
    return pc.coalesce(row_names(table, mapped.name), *(table.columns[name].by_row() for name in usual))


def _short_description(table: Table, columns: list[str], are_numbered: bool) -> tuple[str, ...]:
    """A node whose id is a mere number is better called by a description that is as short as a name."""
    called = (name for name in columns if plain(name) in ("desc", "description") and name not in table.lists)
    short = (name for name in called if table.columns[name].mean_length <= _LONGEST_NAME)
    return tuple(short)[:1] if are_numbered else ()


def _with_own_ids(graph: Graph, kind: str, ids: pa.Array, names: pa.Array, taken: pa.Array) -> Graph:
    """The rows of a table with no key are `kind/1`, `kind/2` and so on. Here they get their ids and names."""
    old = graph.nodes["id"].cast(pa.string())
    numbers = pa.array(np.arange(1, len(ids) + 1)).cast(pa.string())
    row = pc.index_in(old, pc.binary_join_element_wise(kind, numbers, "/"))
    values = pc.if_else(pc.is_in(old, taken), pc.binary_join_element_wise("value", old, ":"), old)
    nodes = graph.nodes.set_column(0, "id", pc.coalesce(ids.take(row), values))
    return replace(graph, nodes=nodes.set_column(1, "name", pc.if_else(row.is_valid(), names.take(row), nodes["name"])))


def _filled(column: pa.Array) -> np.ndarray:
    return np.asarray(pc.binary_length(column).fill_null(0)) > 0
