"""Read a graph, read facts against one, or change one."""

import logging
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.graph.build import build_graph
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.words import fold
from kg_embed.reading import tables
from kg_embed.reading.account import Account, check_sizes
from kg_embed.reading.blank_nodes import match_blank_nodes
from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.freebase import find_node, find_relation
from kg_embed.reading.inputs import read_inputs
from kg_embed.reading.labels import Labels, batch_labels, brought_labels, numbered_texts, rdf_labels, read_label_files
from kg_embed.reading.naming import default_names, local_name, name_tables
from kg_embed.reading.numbering import TEXT, Numbered, locate_nodes, locate_relations, number
from kg_embed.reading.options import ReadOptions
from kg_embed.reading.property_graphs.edge_nodes import about_edges, have_nodes
from kg_embed.reading.summary import ChangeSummary, ReadSummary, count, fact_line

_DEFAULTS = ReadOptions()
_SHOWN = 3  # Facts in a summary.
_UNFINDABLE = "Questions cannot find"


def read_graph(sources: Any, options: ReadOptions = _DEFAULTS) -> tuple[Graph, ReadSummary]:
    """`sources` is one or a list of these: a path, `-` for stdin, a database's URL, a DataFrame or a dict of them,
    a networkx graph, a PyKEEN TriplesFactory.
    """
    account, of_rows = read_inputs(sources, options)
    if of_rows:
        graph, summary = tables.read_table_graph(of_rows, options)
        check_sizes("The tables", graph.nodes["id"])
        if not account.batches and options.names is None and options.descriptions is None:
            notes = (*account.notes, *summary.notes)
            return graph, replace(summary, notes=notes, first_facts=_worded(graph, _first_stored(graph)))
        _merge(account, graph, summary)
    if not account.batches:
        raise KgqaError("No graph was given.")
    brought, first = brought_labels(account.batches), _first_read(account.batches)
    read = number(account.batches)
    labels = read_label_files(options, read.nodes, read.relations, account)
    labels.extend(batch_labels(brought, read))
    labels.extend(rdf_labels(read, options.language))
    named = name_tables(read, labels, options.names is not None)
    del labels, brought
    pa.default_memory_pool().release_unused()
    graph = build_graph(read.facts, *named, id_order=np.arange(len(read.nodes), dtype=np.int32))
    literals = int(read.literal.sum())
    return graph, ReadSummary(
        facts=graph.num_facts,
        entities=len(read.nodes) - literals,
        literals=literals,
        relations=len(read.relations),
        duplicates=len(read.facts) - graph.num_facts,
        notes=(*account.notes, *_bare_codes(graph)),
        input_hashes=account.hashes,
        first_facts=_worded(graph, first),
        mapping=account.mapping,
    )


def reworded(summary: ReadSummary, graph: Graph) -> ReadSummary:
    """The summary, for the same facts under the names that this graph has."""
    notes = [note for note in summary.notes if not note.startswith(_UNFINDABLE)]
    notes.append("The knowledge base had these facts already, so it keeps any names that were not given again.")
    return replace(summary, notes=(*notes, *_bare_codes(graph)), first_facts=_worded(graph, _first_stored(graph)))


def read_facts(graph: Graph, sources: Any, options: ReadOptions = _DEFAULTS) -> tuple[np.ndarray, int]:
    """(n, 3) int32 facts in the graph's numbering, sorted and distinct, and how many others it has no numbers for."""
    account = read_for(graph, sources, options)
    for note in account.notes:
        if "left out" in note:
            logging.getLogger("kgqa").warning("%s", note)
    return _known_facts(_vocabulary(graph), number(account.batches))


def change_graph(
    graph: Graph, add_sources: Any = (), remove_sources: Any = (), options: ReadOptions = _DEFAULTS
) -> tuple[Graph, ChangeSummary]:
    """Remove facts, then add facts. Nodes and relations keep their numbers, even with no facts left."""
    accounts = read_for(graph, remove_sources, options), read_for(graph, add_sources, options)
    changed, summary = apply_change(graph, *accounts, options)
    require_facts_left(graph, summary)
    return changed, summary


def require_facts_left(graph: Graph, summary: ChangeSummary) -> None:
    if graph.num_facts + summary.added == summary.removed:
        raise KgqaError("That would remove every fact of the graph.")


def apply_change(
    graph: Graph, removals: Account, additions: Account, options: ReadOptions
) -> tuple[Graph, ChangeSummary]:
    old = replace(_vocabulary(graph), facts=graph.facts())
    gone, not_found = _removed(old, number(removals.batches))
    brought, first = brought_labels(additions.batches), _first_read(additions.batches)
    new = _extended(old, number(additions.batches))
    kept = old.facts[~gone] if gone.any() else old.facts

    labels = read_label_files(options, new.nodes, new.relations, additions)
    defaults = default_names(old.nodes, old.literal)
    stored = _stored_labels(graph, defaults, rdf_labels(replace(old, facts=old.facts[gone]), options.language))
    if labels.names:
        labels.names = [*stored.names, _worded_ids(graph, defaults, labels.names[0]), *labels.names]
    labels.extend(stored)
    labels.extend(batch_labels(brought, new))
    whole = replace(new, facts=np.concatenate([kept, new.facts]))
    labels.extend(rdf_labels(whole, options.language))
    # Ids were judged opaque against a names file that may not be given again.
    had_opaque_ids = pc.any(pc.and_(graph.nodes["name"].is_null(), defaults.is_valid())).as_py()
    named = name_tables(whole, labels, bool(options.names and len(new.facts)) or had_opaque_ids)
    changed = build_graph(whole.facts, *named, id_order=graph.id_order if len(new.nodes) == len(old.nodes) else None)
    added, removed = changed.num_facts - len(kept), len(old.facts) - len(kept)
    return changed, ChangeSummary(
        added=added,
        removed=removed,
        already_present=len(new.facts) - added,
        not_found=not_found,
        new_nodes=len(new.nodes) - len(old.nodes),
        new_relations=len(new.relations) - len(old.relations),
        notes=(*removals.notes, *additions.notes),
        input_hashes=removals.hashes | additions.hashes,
        first_facts=_worded(changed, first),
    )


def _removed(old: Numbered, removal: Numbered) -> tuple[np.ndarray, int]:
    """Which of the old facts go, and how many of those to remove are not among them.

    An edge that is given with its properties is one of perhaps several parallel edges, and their fact stays while
    another of them does. An edge that is given bare stands for all of them.
    """
    unwanted, unseen = _known_facts(old, removal)
    gone = _contains(old.facts, unwanted, len(old.nodes))
    not_found = len(unwanted) + unseen - int(gone.sum())
    if len(with_properties := removal.facts[have_nodes(removal, removal.facts)]):
        particular, _ = _known_facts(old, replace(removal, facts=with_properties))
        is_particular = _contains(old.facts, particular, len(old.nodes))
        gone[is_particular] = ~have_nodes(replace(old, facts=old.facts[~gone]), old.facts[is_particular])
    return gone | about_edges(old, old.facts[gone]), not_found


def read_for(graph: Graph, sources: Any, options: ReadOptions) -> Account:
    """Facts that are meant for this graph."""
    account, of_rows = read_inputs(sources, options, set(graph.relations["id"].to_pylist()))
    if of_rows:
        _merge(account, *tables.read_table_graph(of_rows, options, meant_for=graph))
    return account


def _merge(account: Account, graph: Graph, summary: ReadSummary) -> None:
    account.add("The tables", [FactBatch.of_graph(graph)])
    account.notes += summary.notes
    account.hashes |= summary.input_hashes
    account.mapping = summary.mapping


def _first_read(batches: list[FactBatch]) -> list[tuple[str, ...]]:
    rows = [
        row
        for batch in batches[:_SHOWN]
        for row in zip(
            *(cells[:_SHOWN].to_pylist() for cells in (batch.heads, batch.relations, batch.tails)), strict=True
        )
    ]
    return list(dict.fromkeys(rows))[:_SHOWN]


def _first_stored(graph: Graph) -> list[tuple[str, ...]]:
    """Some facts of the first node that heads any, leaving out the one that only gives its name."""
    head = int(graph.offsets.searchsorted(is_backward(graph.steps).argmin(), "right")) - 1
    edges = range(graph.offsets[head], min(graph.offsets[head + 1], graph.offsets[head] + 100))
    facts = [(graph.steps[at], graph.targets[at]) for at in edges if not is_backward(graph.steps[at])]
    facts.sort(key=lambda fact: graph.text(fact[1]) == graph.text(head))
    relations = graph.relations["id"]
    return [(graph.id(head), relations[relation_of(step)].as_py(), graph.id(tail)) for step, tail in facts[:_SHOWN]]


def _worded(graph: Graph, facts: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Facts that are given by their ids, with the names that the graph has for them."""

    def node(id: str) -> str:
        return id if (number := find_node(graph, id)) is None else graph.text(number)

    def relation(id: str) -> str:
        number = find_relation(graph, id)
        name = None if number is None else graph.relations["name"][number].as_py()
        return name or (local_name(id) if "://" in id else id)

    return tuple(fact_line(node(head), relation(middle), node(tail)) for head, middle, tail in facts)


def _bare_codes(graph: Graph) -> list[str]:
    """A note on the relations that no question can find, since they have only a code such as P19."""
    unnamed = graph.relations["id"].filter(graph.relations["name"].is_null()).to_pylist()
    if not (codes := [id for id in unnamed if re.search(r"(^|[/#:])[A-Za-z]{0,3}_?\d+$", id)]):
        return []
    return [
        f"{_UNFINDABLE} {count(len(codes), 'relation')} with only a code, as {codes[0]!r}. To name them, give "
        "--names a table of id and name, or add their labels to the graph."
    ]


def _vocabulary(graph: Graph) -> Numbered:
    nodes, relations = (table["id"].cast(TEXT).combine_chunks() for table in (graph.nodes, graph.relations))
    return Numbered(np.empty((0, 3), np.int32), nodes, graph.nodes["literal"].to_numpy(), relations)


def _renumbered(facts: np.ndarray, nodes: np.ndarray, relations: np.ndarray) -> np.ndarray:
    return np.stack([nodes[facts[:, 0]], relations[facts[:, 1]], nodes[facts[:, 2]]], axis=1)


def _distinct(facts: np.ndarray) -> np.ndarray:
    facts = facts[np.lexsort(facts.T[::-1])]
    return facts[np.diff(facts, axis=0, prepend=-1).any(axis=1)]


def _located(known: Numbered, read: Numbered) -> tuple[np.ndarray, np.ndarray]:
    """The known number of each node and of each relation that was read, or -1."""
    nodes, relations = locate_nodes(read.nodes, known.nodes), locate_relations(read.relations, known.relations)
    match_blank_nodes(known, read, nodes, relations)
    return nodes, relations


def _known_facts(known: Numbered, read: Numbered) -> tuple[np.ndarray, int]:
    nodes, relations = _located(known, read)
    facts = _renumbered(_distinct(read.facts), nodes, relations)
    seen = (facts >= 0).all(axis=1)
    return _distinct(facts[seen]), int((~seen).sum())


def _extended(old: Numbered, read: Numbered) -> Numbered:
    """The facts that were read, in the old numbering with their new nodes and relations appended."""

    def append(numbers: np.ndarray, ids: pa.Array, known: pa.Array) -> pa.Array:
        fresh = numbers < 0
        numbers[fresh] = len(known) + np.arange(fresh.sum())
        return pa.concat_arrays([known, ids.filter(fresh)])

    nodes, relations = _located(old, read)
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


def _worded_ids(graph: Graph, defaults: pa.Array, given: pa.Table) -> pa.Table:
    """The names that were made from ids, and that a file of names only adds to.

    A code such as Q42 gives way, and so does an id that the file spells better, as it may "oak_mill".
    """
    given = given.filter(given["number"].to_numpy() < len(graph.nodes))
    nodes, first = np.unique(given["number"].to_numpy(), return_index=True)
    names = pc.if_else(
        pc.equal(graph.nodes["name"].take(nodes).cast(TEXT), defaults.take(nodes)), defaults.take(nodes), None
    )
    is_kept = [
        bool(name) and not re.fullmatch(r"\S*[\d_:/]\S*", name) and fold(name) != fold(other)
        for name, other in zip(names.to_pylist(), given["text"].take(first).to_pylist(), strict=True)
    ]
    return numbered_texts(nodes, pc.if_else(pa.array(is_kept, pa.bool_()), names, None))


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
    for kind, said in vars(removed).items():
        for table in filter(len, said):
            setattr(labels, kind, [getattr(labels, kind)[0].join(table, ["number", "text"], join_type="left anti")])
    return labels
