"""Working out a change to a large graph from the few nodes that it mentions."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph import Graph
from kg_embed.graph.arrays import ranges
from kg_embed.graph.build import build_graph
from kg_embed.graph.changes import Change
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.reading.account import Account
from kg_embed.reading.freebase import find_node
from kg_embed.reading.graphs import apply_change
from kg_embed.reading.labels import labelled_ids
from kg_embed.reading.options import ReadOptions
from kg_embed.reading.property_graphs.edge_nodes import SUBJECT
from kg_embed.reading.summary import ChangeSummary

_WITNESSES = 200  # Other nodes, named and nameless, which show what the graph's codes look like.


def local_change(
    graph: Graph, removals: Account, additions: Account, options: ReadOptions, most: int
) -> tuple[Change, ChangeSummary] | None:
    """What `apply_change` would do, or None if that takes the whole graph, or is about more than `most` facts or names.

    Blank nodes are recognised by their facts, a removed edge takes its properties along, and a change to the relations
    alters everything that is derived.
    """
    if removals.batches and SUBJECT in graph.relations["id"].to_pylist():
        return None
    batches, files = (
        removals.batches + additions.batches,
        [path for path in (options.names, options.descriptions) if path],
    )
    if sum(len(batch.heads) for batch in batches) > most or not all(Path(path).is_file() for path in files):
        return None
    given = [column for batch in batches for column in (batch.heads, batch.tails, batch.nameless)]
    given += [t["id"] for batch in batches for t in (batch.names, batch.aliases, batch.descriptions) if t is not None]
    columns = [column for column in (*given, *labelled_ids(options)) if column is not None]
    if sum(map(len, columns)) > 8 * most:
        return None
    ids = {id for column in columns for id in column.to_pylist()}
    if any(id.startswith("_:") for id in ids):
        return None
    mentioned = np.unique(np.array([node for id in ids if (node := find_node(graph, id)) is not None], np.int64))
    nodes, before = _around(graph, mentioned)
    after, summary = apply_change(before, _copied(removals), _copied(additions), options)
    if any(after.relations[column].to_pylist() != graph.relations[column].to_pylist() for column in ("id", "name")):
        return None
    return _difference(graph, nodes, before, after, np.isin(nodes, mentioned)), summary


def _copied(account: Account) -> Account:
    """Applying a change uses its accounts up, and they are needed again if it has to be applied to the whole graph."""
    return replace(account, batches=copy(account.batches), notes=copy(account.notes), hashes=copy(account.hashes))


def _around(graph: Graph, mentioned: np.ndarray) -> tuple[np.ndarray, Graph]:
    """A small graph and its sorted nodes. It has the mentioned nodes' facts among themselves and to literals."""
    starts, ends = graph.offsets[mentioned], graph.offsets[mentioned + 1]
    edges = ranges(starts, ends)
    is_kept = graph.is_literal().copy()
    is_kept[mentioned] = True
    is_wanted = (is_backward(graph.steps[edges]) == 0) & is_kept[graph.targets[edges]]
    edges = edges[is_wanted]
    facts = np.c_[mentioned.repeat(ends - starts)[is_wanted], relation_of(graph.steps[edges]), graph.targets[edges]]
    nameless = pc.indices_nonzero(graph.nodes["name"].is_null()).to_numpy().astype(np.int64)
    witnesses = [nameless[:: 1 + len(nameless) // _WITNESSES], np.linspace(0, len(is_kept) - 1, _WITNESSES, dtype=int)]
    nodes = np.unique(np.concatenate([mentioned, facts[:, 2], *witnesses]))
    facts[:, ::2] = nodes.searchsorted(facts[:, ::2])
    aliases = _renumbered(graph.aliases_of(nodes), nodes.searchsorted)
    return nodes, build_graph(facts.astype(np.int32), graph.nodes.take(nodes), aliases, graph.relations)


def _difference(graph: Graph, nodes: np.ndarray, before: Graph, after: Graph, is_mentioned: np.ndarray) -> Change:
    numbers = np.r_[nodes, len(graph.nodes) + np.arange(len(after.nodes) - len(nodes))]
    old, new = ({*map(tuple, side.facts().tolist())} for side in (before, after))
    added, removed = (np.array(sorted(facts), np.int64).reshape(-1, 3) for facts in (new - old, old - new))
    for facts in (added, removed):
        facts[:, ::2] = numbers[facts[:, ::2]]
    was, now = _labels(before), _labels(after)
    rows = np.array([at for at in range(len(now)) if at >= len(was) or (is_mentioned[at] and was[at] != now[at])], int)
    aliases = _renumbered(after.aliases_of(rows), numbers.take)
    return Change(added, removed, numbers[rows], after.nodes.take(rows), aliases)


def _labels(graph: Graph) -> list[tuple[dict, list[str]]]:
    labels: list[tuple[dict, list[str]]] = [(row, []) for row in graph.nodes.to_pylist()]
    for row in graph.aliases.to_pylist():
        labels[row["node"]][1].append(row["alias"])
    return labels


def _renumbered(aliases: pa.Table, numbers_of: Callable[[np.ndarray], np.ndarray]) -> pa.Table:
    return aliases.set_column(0, "node", pa.array(numbers_of(aliases["node"].to_numpy()), pa.int32()))
