"""Embedding the facts that a knowledge base already holds must not lose what it knows about their names."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph import Graph
from kg_embed.reading.naming import default_names


def have_same_facts(stored: Graph, fresh: Graph) -> bool:
    """Facts are compared by id, since an updated graph numbers them differently."""
    if stored.num_facts != fresh.num_facts:
        return False
    nodes, relations = _positions(stored.nodes, fresh.nodes), _positions(stored.relations, fresh.relations)
    facts, wanted = stored.facts(), fresh.facts()
    for column, positions in enumerate((nodes, relations, nodes)):
        facts[:, column] = positions[facts[:, column]]
    return np.array_equal(facts, wanted) or np.array_equal(facts[np.lexsort(facts.T[::-1])], wanted)


def relabelled(stored: Graph, fresh: Graph, has_names_file: bool) -> Graph:
    """The stored graph, with the names and descriptions that a fresh reading of the same facts gives.

    Whatever the fresh reading is silent about stays. A names file replaces the name and aliases of each node in it.
    A name from anywhere else takes the stored one's place, and that becomes an alias.
    """
    rows = _positions(stored.nodes, fresh.nodes)
    read = fresh.nodes.take(pa.array(rows, mask=rows < 0))
    renamed, was_named = np.append(_is_named(fresh), False)[rows], _is_named(stored)
    # A names file also shows which ids are mere codes, and such a node has no name.
    takes_name = renamed | (has_names_file & ~was_named & (rows >= 0) & np.asarray(stored.nodes["name"].is_valid()))
    names = pc.if_else(takes_name, read["name"], stored.nodes["name"])
    nodes = _with_column(stored.nodes, "name", names)
    nodes = _with_column(nodes, "description", pc.coalesce(read["description"], stored.nodes["description"]))
    nodes = _with_column(nodes, "literal", pc.or_(read["literal"].fill_null(False), stored.nodes["literal"]))

    owners = _positions(fresh.nodes, stored.nodes)[fresh.aliases["node"].to_numpy()]
    aliases = [_with_column(fresh.aliases, "node", pa.array(owners)).filter(owners >= 0)]
    if has_names_file:
        aliases.append(stored.aliases.filter(~renamed[stored.aliases["node"].to_numpy()]))
    else:
        displaced = np.flatnonzero(renamed & was_named)
        aliases += [stored.aliases, pa.table({"node": displaced, "alias": stored.nodes["name"].take(displaced)})]
    merged = pa.concat_tables(table.cast(stored.aliases.schema) for table in aliases)
    merged = merged.filter(pc.not_equal(merged["alias"], names.take(merged["node"])).fill_null(True))
    merged = merged.group_by(["node", "alias"]).aggregate([]).sort_by([("node", "ascending"), ("alias", "ascending")])

    rows = _positions(stored.relations, fresh.relations)
    read, relations = fresh.relations.take(pa.array(rows, mask=rows < 0)), stored.relations
    for column in read.drop_columns("id").column_names:
        known = column in relations.column_names
        relations = _with_column(relations, column, pc.coalesce(read[column], (relations if known else read)[column]))
    return replace(stored, nodes=nodes, aliases=merged, relations=relations)


def _positions(these: pa.Table, those: pa.Table) -> np.ndarray:
    """Where each id of one table is in the other, or -1."""
    if these["id"].equals(those["id"]):
        return np.arange(len(those), dtype=np.int32)
    return pc.index_in(these["id"], those["id"]).fill_null(-1).to_numpy()


def _is_named(graph: Graph) -> np.ndarray:
    """Which nodes were given a name, as opposed to having none or one made from their id."""
    names, literal = graph.nodes["name"], graph.nodes["literal"].to_numpy()
    defaults = default_names(graph.nodes["id"].combine_chunks(), literal)
    return np.asarray(pc.coalesce(pc.not_equal(names, defaults), names.is_valid()))


def _with_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    if name not in table.column_names:
        return table.append_column(name, values)
    return table.set_column(table.column_names.index(name), name, values)
