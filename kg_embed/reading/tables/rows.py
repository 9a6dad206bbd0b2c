"""Rows to facts, as a mapping says. Every source of tables comes through here."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph import Graph
from kg_embed.reading.formats.batch import RDF_TYPE
from kg_embed.reading.summary import count
from kg_embed.reading.tables.assembly import Assembly
from kg_embed.reading.tables.cells import EMPTY, TEXT, Cells, joined
from kg_embed.reading.tables.literals import literal_ids, spells_values, text_ids
from kg_embed.reading.tables.mapping import Edges, Mapping, Relation, TableMapping, label
from kg_embed.reading.tables.table import Link, Matches, Table

_RDFS_CLASS = "http://www.w3.org/2000/01/rdf-schema#Class"
_REPEATED = 0.9  # A column's texts are entities if it has at most this many distinct ones for each filled cell.
_LONGEST_ENTITY = 80  # Characters.


def rows_to_graph(tables: dict[str, Table], mapping: Mapping) -> Graph:
    """Dangling keys are counted in the mapping's notes. This empties `tables`, to free their memory."""
    assembly = _Converter(tables, mapping).run()
    tables.clear()
    return assembly.graph()


class _Converter:
    def __init__(self, tables: dict[str, Table], mapping: Mapping) -> None:
        self.tables, self.mapping = tables, mapping
        self.assembly = Assembly()
        self.row_nodes: dict[str, np.ndarray] = {}
        self.entity_texts = _entity_texts(tables, mapping)

    def run(self) -> Assembly:
        for name, mapped in self.mapping.tables.items():
            if mapped.edges is None:
                self.row_nodes[name] = self._add_rows(self.tables[name], mapped)
        for name, mapped in self.mapping.tables.items():
            if mapped.edges is not None:
                self._add_edges(self.tables[name], mapped.edges)
            for column, relation in mapped.relations.items():
                self._add_relation(self.tables[name], column, relation)
        if self.assembly.is_empty:
            self._add_bare_kinds()
        return self.assembly

    def _add_bare_kinds(self) -> None:
        """A database that has no rows yet gives one fact for each table: that its kind is a class."""
        self.mapping.notes.append("Every table is empty, so the graph holds only their kinds.")
        rdfs_class = self.assembly.add_nodes(pa.array([_RDFS_CLASS], TEXT), pa.array(["class"], TEXT))
        for mapped in self.mapping.tables.values():
            self.assembly.add_facts(self._add_kind(mapped), RDF_TYPE, None, rdfs_class)

    def _add_kind(self, mapped: TableMapping) -> np.ndarray:
        return self.assembly.add_nodes(pa.array([mapped.kind_id], TEXT), pa.array([mapped.kind], TEXT))

    def _add_rows(self, table: Table, mapped: TableMapping) -> np.ndarray:
        if not table.num_rows:
            return np.empty(0, np.int32)
        ids, by_key = _row_ids(table, mapped)
        names = pc.coalesce(row_names(table, mapped.name), by_key) if mapped.name else by_key
        descriptions = table.columns[mapped.description].by_row() if mapped.description else None
        nodes = self.assembly.add_nodes(ids, names, descriptions=descriptions)
        for column in mapped.aliases:
            self.assembly.add_aliases(nodes, table.columns[column].by_row())
        self.assembly.add_facts(nodes, RDF_TYPE, None, np.broadcast_to(self._add_kind(mapped), len(nodes)))
        return nodes

    def _add_relation(self, table: Table, column: str, relation: Relation) -> None:
        nodes = self.row_nodes[table.name]
        if column in table.lists:
            nodes = nodes[table.values(column)[0]]
        if relation.link is None:
            cells = table.values(column)[1]
            rows = np.flatnonzero(cells.codes != EMPTY)
        else:
            matches = self._match(table, relation.link)
            linked, targets = matches.pairs()
            tails = self.row_nodes[relation.link.target][targets]
            self.assembly.add_facts(nodes[linked], relation.id, relation.wording, tails)
            if len(relation.link.columns) > 1:  # Its columns keep their values under relations of their own.
                return
            cells, rows = matches.cells[0], matches.dangling
        values = self._add_values(cells.take(rows), column in self.mapping.tables[table.name].kept_as_text)
        self.assembly.add_facts(nodes[rows], relation.id, relation.wording, values)

    def _add_values(self, cells: Cells, as_text: bool) -> np.ndarray:
        """The node of the value in each cell."""
        ids, literal = text_ids(cells) if as_text else literal_ids(cells), np.ones(len(cells.texts), bool)
        if cells.type == "text":
            literal = ~np.asarray(pc.is_in(cells.texts, self.entity_texts))
            ids = pc.if_else(literal, ids, cells.texts)
        return self.assembly.add_nodes(ids, cells.texts, literal)[cells.codes]

    def _add_edges(self, table: Table, edges: Edges) -> None:
        heads, tails = (self._ends(table, link) for link in (edges.head, edges.tail))
        self.assembly.add_facts(heads, edges.id, edges.wording, tails)

    def _ends(self, table: Table, link: Link) -> np.ndarray:
        """The node that each row of a link table points at. A dangling key gets a node of no kind, named by the key."""
        matches = self._match(table, link)
        rows, targets = matches.pairs()
        ends = np.empty(table.num_rows, np.int32)
        ends[rows] = self.row_nodes[link.target][targets]
        if len(matches.dangling):
            keys = joined(*(cells.by_row().take(matches.dangling) for cells in matches.cells), separator=" ")
            ends[matches.dangling] = self.assembly.add_nodes(joined(f"{link.target}/#missing ", keys), keys)
        return ends

    def _match(self, table: Table, link: Link) -> Matches:
        matches = Matches(table, link, self.tables[link.target])
        if len(matches.dangling):
            row = matches.dangling[0]
            example = " ".join(cells.texts[cells.codes[row]].as_py() for cells in matches.cells)
            amount = count(len(matches.dangling), "value")
            self.mapping.tables[table.name].notes.append(
                f"{label(link.columns)} has {amount} with no row in {link.target}, as {example[:40]!r}"
            )
        return matches


def _row_ids(table: Table, mapped: TableMapping) -> tuple[pa.Array, pa.Array]:
    """Each row's id, and its name by kind and key. A row whose key is empty or not its own goes by its number."""
    numbers = pa.array(np.arange(1, table.num_rows + 1)).cast(TEXT)
    if not mapped.key:
        return joined(f"{table.name}/", numbers), joined(f"{mapped.kind} ", numbers)
    parts = [table.columns[column].by_row() for column in mapped.key]
    keys, shown = joined(*map(_escaped, parts), separator="/"), joined(*parts, separator=" ")
    groups = table.groups(mapped.key)
    if (keyless := (groups == EMPTY) | (np.bincount(groups + 1)[groups + 1] > 1)).any():
        amount = count(int(keyless.sum()), "row")
        mapped.notes.append(f"the key is empty or repeated in {amount}, as in row {keyless.argmax() + 1:,}")
        keys = pc.if_else(keyless, joined("#", numbers), keys)
    return joined(f"{table.name}/", keys), joined(f"{mapped.kind} ", pc.coalesce(shown, keys))


def _escaped(texts: pa.Array) -> pa.Array:
    """Percent-encode the marks that have a meaning in a row's id."""
    for mark in "%/#":
        texts = pc.replace_substring(texts, mark, f"%{ord(mark):X}")
    return texts


def row_names(table: Table, columns: tuple[str, ...]) -> pa.Array:
    """The filled cells of these columns with spaces between them, or null."""
    parts = (table.columns[column].by_row() for column in columns)
    return reduce(lambda left, right: pc.coalesce(joined(left, right, separator=" "), left, right), parts)


def _entity_texts(tables: dict[str, Table], mapping: Mapping) -> pa.Array:
    """The texts of the columns that repeat themselves. Such a text is the same entity in whichever column it stands."""
    found = []
    for name, mapped in mapping.tables.items():
        for column, relation in mapped.relations.items():
            if relation.link or relation.type != "text" or column in (*mapped.name, mapped.description):
                continue
            cells = tables[name].values(column)[1]
            repeats = len(cells.texts) <= _REPEATED * cells.filled
            if repeats and cells.mean_length <= _LONGEST_ENTITY and not spells_values(cells):
                found.append(cells.texts)
    texts = pa.chunked_array(found, TEXT).unique()
    # A text that could be taken for the id of a literal, a blank node, a kind or a row stays a literal.
    before_slash = pc.replace_substring_regex(texts, "(?s)/.*", "/")
    like_row = pc.is_in(before_slash, pa.array([name.split("/")[0] + "/" for name in tables], TEXT))
    return texts.filter(pc.invert(pc.or_(like_row, pc.match_substring_regex(texts, '^("|_:|table:)'))))
