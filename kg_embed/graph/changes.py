"""A few changes to a large graph, and the edits that they make to its arrays."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from kg_embed.graph.graph import Graph
from kg_embed.graph.splicing import edges_of, search_runs
from kg_embed.storage.layers import Edit
from kg_embed.storage.parts import RevisedPart


@dataclass(frozen=True)
class Change:
    added: np.ndarray  # (n, 3) facts that the graph lacks.
    removed: np.ndarray  # (n, 3) facts that it has.
    labelled: np.ndarray  # The sorted nodes that are new or whose labels change. New ones go on from the last number.
    nodes: pa.Table  # Their rows.
    aliases: pa.Table  # All their aliases.

    @cached_property
    def touched(self) -> np.ndarray:
        """The sorted nodes at the ends of the facts."""
        return np.unique(np.r_[self.added[:, ::2], self.removed[:, ::2]])

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The removed edges and the added ones, as rows of node, step and target."""
        return edges_of(self.removed), edges_of(self.added)


def revise_graph(graph: Graph, change: Change, part: RevisedPart) -> None:
    count = max(len(graph.nodes), change.labelled.max(initial=0) + 1)
    revise_lists(part, "offsets", ("steps", "targets"), *change.edges, count)
    is_new = change.labelled >= len(graph.nodes)
    places = change.labelled.clip(max=len(graph.nodes))
    part.edit_table("nodes", Edit.of_rows(places[~is_new], places, change.nodes))
    owners = graph.aliases["node"].to_numpy()
    before = owners.searchsorted(change.aliases["node"].to_numpy())
    part.edit_table("aliases", Edit.of_rows(np.flatnonzero(np.isin(owners, change.labelled)), before, change.aliases))
    new = sorted(zip(change.nodes["id"].filter(is_new).to_pylist(), change.labelled[is_new].tolist(), strict=True))
    before = np.array([bisect_left(graph.id_order, id, key=graph.id) for id, _ in new], int)
    part.edit_array("id_order", Edit.of_rows(before[:0], before, np.array([node for _, node in new], int)))


def revise_lists(
    part: RevisedPart, starts_name: str, names: tuple[str, ...], removed: np.ndarray, added: np.ndarray, count: int
) -> None:
    """Edit sorted lists that are stored as columns. A row of `removed` or `added` is a list's number and its item."""
    starts, columns = part.old.array(starts_name), [part.old.array(name) for name in names]
    added = added[np.lexsort(added.T[::-1])]

    def places(rows: np.ndarray) -> np.ndarray:
        low, high = (starts[(rows[:, 0] + side).clip(max=len(starts) - 1)] for side in (0, 1))
        return search_runs(lambda at: [column[at] for column in columns], rows.T[1:], low, high)

    deleted, before = places(removed), places(added)
    for name, items in zip(names, added.T[1:], strict=True):
        part.edit_array(name, Edit.of_rows(deleted, before, items))
    lists, which = np.unique(np.r_[added[:, 0], removed[:, 0]], return_inverse=True)
    growth = np.bincount(which, np.r_[np.ones(len(added)), -np.ones(len(removed))]).astype(np.int64)
    part.edit_array(starts_name, Edit.of_starts(starts, lists, growth, count))
