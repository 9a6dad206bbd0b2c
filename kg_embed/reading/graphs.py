"""Read a graph, read facts against one, or change one."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.graph.build import build_graph
from kg_embed.reading.labels import Labels, batch_labels, brought_labels, numbered_texts, rdf_labels, read_label_files
from kg_embed.reading.naming import default_names, name_tables
from kg_embed.reading.numbering import TEXT, Numbered, locate_nodes, locate_relations, number
from kg_embed.reading.options import ReadOptions
from kg_embed.reading.summary import ChangeSummary, ReadSummary
from kg_embed.reading.triples import read_triples

_DEFAULTS = ReadOptions()


def read_graph(sources: Any, options: ReadOptions = _DEFAULTS) -> tuple[Graph, ReadSummary]:
    """`sources` is one or a list of: a path, `-` for stdin, a DataFrame, a networkx graph, a PyKEEN TriplesFactory."""
    triples = read_triples(sources, options, whole_graph=True)
    if not triples.runs:
        raise KgqaError("No graph was given.")
    brought = brought_labels(triples.runs)
    read = number(triples.runs)
    labels = read_label_files(options, read.nodes, read.relations, triples)
    labels.extend(batch_labels(brought, read))
    labels.extend(rdf_labels(read, options.language))
    tables = name_tables(read, labels, options.names is not None)
    del labels, brought
    pa.default_memory_pool().release_unused()
    graph = build_graph(read.facts, *tables, id_order=np.arange(len(read.nodes), dtype=np.int32))
    literals = int(read.literal.sum())
    return graph, ReadSummary(
        facts=graph.num_facts,
        entities=len(read.nodes) - literals,
        literals=literals,
        relations=len(read.relations),
        duplicates=len(read.facts) - graph.num_facts,
        notes=tuple(triples.notes),
        input_hashes=triples.hashes,
    )


def read_facts(graph: Graph, sources: Any, options: ReadOptions = _DEFAULTS) -> tuple[np.ndarray, int]:
    """(n, 3) int32 facts in the graph's numbering, sorted and distinct, and how many others it has no numbers for."""
    return _known_facts(_vocabulary(graph), number(read_triples(sources, options).runs))


def change_graph(
    graph: Graph, add_sources: Any = (), remove_sources: Any = (), options: ReadOptions = _DEFAULTS
) -> tuple[Graph, ChangeSummary]:
    """Remove facts, then add facts. Nodes and relations keep their numbers, even with no facts left."""
    old = replace(_vocabulary(graph), facts=graph.facts())
    removals, triples = read_triples(remove_sources, options), read_triples(add_sources, options)
    unwanted, unseen = _known_facts(old, number(removals.runs))
    brought = brought_labels(triples.runs)
    new = _extended(old, number(triples.runs))
    gone = _contains(old.facts, unwanted, len(old.nodes))
    kept = old.facts[~gone] if gone.any() else old.facts

    labels = read_label_files(options, new.nodes, new.relations, triples)
    defaults = default_names(old.nodes, old.literal)
    labels.extend(_stored_labels(graph, defaults, rdf_labels(replace(old, facts=old.facts[gone]), options.language)))
    labels.extend(batch_labels(brought, new))
    whole = replace(new, facts=np.concatenate([kept, new.facts]))
    labels.extend(rdf_labels(whole, options.language))
    # Ids were judged opaque against a names file that may not be given again.
    had_opaque_ids = pc.any(pc.and_(graph.nodes["name"].is_null(), defaults.is_valid())).as_py()
    tables = name_tables(whole, labels, options.names is not None or had_opaque_ids)
    changed = build_graph(whole.facts, *tables, id_order=graph.id_order if len(new.nodes) == len(old.nodes) else None)
    if not changed.num_facts:
        raise KgqaError("That would remove every fact of the graph.")
    added, removed = changed.num_facts - len(kept), len(old.facts) - len(kept)
    return changed, ChangeSummary(
        added=added,
        removed=removed,
        already_present=len(new.facts) - added,
        not_found=len(unwanted) + unseen - removed,
        new_nodes=len(new.nodes) - len(old.nodes),
        new_relations=len(new.relations) - len(old.relations),
        notes=(*removals.notes, *triples.notes),
        input_hashes=removals.hashes | triples.hashes,
    )


def _vocabulary(graph: Graph) -> Numbered:
    nodes, relations = (table["id"].cast(TEXT).combine_chunks() for table in (graph.nodes, graph.relations))
    return Numbered(np.empty((0, 3), np.int32), nodes, graph.nodes["literal"].to_numpy(), relations)


def _renumbered(facts: np.ndarray, nodes: np.ndarray, relations: np.ndarray) -> np.ndarray:
    return np.stack([nodes[facts[:, 0]], relations[facts[:, 1]], nodes[facts[:, 2]]], axis=1)


def _distinct(facts: np.ndarray) -> np.ndarray:
    facts = facts[np.lexsort(facts.T[::-1])]
    return facts[np.diff(facts, axis=0, prepend=-1).any(axis=1)]


def _known_facts(known: Numbered, read: Numbered) -> tuple[np.ndarray, int]:
    nodes, relations = locate_nodes(read.nodes, known.nodes), locate_relations(read.relations, known.relations)
    facts = _renumbered(_distinct(read.facts), nodes, relations)
    seen = (facts >= 0).all(axis=1)
    return _distinct(facts[seen]), int((~seen).sum())


def _extended(old: Numbered, read: Numbered) -> Numbered:
    """The facts that were read, in the old numbering with their new nodes and relations appended."""

    def append(numbers: np.ndarray, ids: pa.Array, known: pa.Array) -> pa.Array:
        fresh = numbers < 0
        numbers[fresh] = len(known) + np.arange(fresh.sum())
        return pa.concat_arrays([known, ids.filter(fresh)])

    nodes, relations = locate_nodes(read.nodes, old.nodes), locate_relations(read.relations, old.relations)
    literal = np.r_[old.literal, read.literal[nodes < 0]]
    node_ids, relation_ids = append(nodes, read.nodes, old.nodes), append(relations, read.relations, old.relations)
    return Numbered(_distinct(_renumbered(read.facts, nodes, relations)), node_ids, literal, relation_ids)


def _contains(facts: np.ndarray, wanted: np.ndarray, num_nodes: int) -> np.ndarray:
    """Which of `facts` are among `wanted`."""
    found = np.ones(len(facts), bool)
    for end in (0, 2):
        touched = np.zeros(num_nodes, bool)
        touched[wanted[:, end]] = True
        found &= touched[facts[:, end]]
    suspects, among = (np.ascontiguousarray(rows, np.int32).view("V12").ravel() for rows in (facts[found], wanted))
    found[np.flatnonzero(found)] = np.isin(suspects, among)
    return found


def _stored_labels(graph: Graph, defaults: pa.Array, removed: Labels) -> Labels:
    """What the graph was told before, less what removed facts said. Names that were made from ids are made again."""
    names = graph.nodes["name"].cast(TEXT)
    given = pc.if_else(pc.equal(names, defaults).fill_null(False), None, names)
    nodes = np.arange(len(graph.nodes))
    labels = Labels(
        [numbered_texts(nodes, given)],
        [numbered_texts(graph.aliases["node"].to_numpy(), graph.aliases["alias"])],
        [numbered_texts(nodes, graph.nodes["description"].cast(TEXT))],
        [numbered_texts(np.arange(len(graph.relations)), graph.relations["name"].cast(TEXT))],
    )
    removed.aliases += removed.names
    for kind, tables in vars(removed).items():
        for table in filter(len, tables):
            setattr(labels, kind, [getattr(labels, kind)[0].join(table, ["number", "text"], join_type="left anti")])
    return labels
