"""Walking the graph by groups of edges that share a node and a step, so that a hub costs no more than its relations."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from candidates.query.arrays import distinct
from kg_embed.graph import Graph
from kg_embed.graph.arrays import Writable, ranges
from kg_embed.graph.typed import TypedGraph
from kg_embed.storage.layers import Edit
from kg_embed.storage.parts import RevisedPart

MAX_HOPS = 3
_MOST_WALKED = 100_000  # Nodes on one hop. Walking only guides the search: answers come from running a query.

Path = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Constraint:
    """The nodes after `hop` steps of a path must also be where `path` leads from `node`."""

    node: int
    path: Path  # One step, or two through a mediator.
    hop: int


def _index_groups(graph: Graph, part: Writable) -> None:
    first = np.ones(len(graph.steps) + 1, bool)
    first[1:-1] = graph.steps[1:] != graph.steps[:-1]
    first[graph.offsets] = True
    starts = np.flatnonzero(first)
    steps = graph.steps[starts[:-1]]
    part.put_array("group_steps", steps)
    part.put_array("node_groups", starts.searchsorted(graph.offsets))


def revise_groups(before: Graph, after: Graph, nodes: np.ndarray, part: RevisedPart) -> None:
    """Group the edges of the sorted `nodes` anew, since a change has touched them."""
    groups = part.old.array("node_groups")
    known, following = nodes.clip(max=len(before.nodes)), (nodes + 1).clip(max=len(before.nodes))
    runs = [after.steps[after.offsets[node] : after.offsets[node + 1]] for node in nodes]
    firsts = [np.flatnonzero(np.r_[True, run[1:] != run[:-1]][: len(run)]) for run in runs]
    lengths = np.array([*map(len, firsts)], int)
    starts = np.concatenate([lengths[:0], *firsts]) + after.offsets[nodes].repeat(lengths)
    part.edit_array("group_steps", Edit(groups[known], groups[following], lengths, after.steps[starts]))
    growth = lengths - (groups[following] - groups[known])
    part.edit_array("node_groups", Edit.of_starts(groups, nodes, growth, len(after.nodes)))


class Walker:
    def __init__(self, typed: TypedGraph) -> None:
        self.graph = typed.graph
        part = typed.derive("paths", partial(_index_groups, self.graph))
        self._steps, self._groups, self._by_step = part.array("group_steps"), part.array("node_groups"), typed.by_step
        self.counts = typed.by_step.source_counts  # (steps,) how many nodes have each step
        self.sources = typed.by_step.examples  # (steps, examples) some of those nodes
        self.to_mediator = typed.mediators.steps  # (steps,) whether most of a step's targets are mediators
        self.mediators = typed.mediators.nodes  # (nodes,) the targets of those steps

    def steps_of(self, nodes: np.ndarray) -> np.ndarray:
        """The sorted steps that any of the nodes has."""
        if len(nodes) == 1:
            return self._steps[self._groups[nodes[0]] : self._groups[nodes[0] + 1]]
        is_had = np.zeros(len(self.counts), bool)
        is_had[self._steps[ranges(self._groups[nodes], self._groups[nodes + 1])]] = True
        return is_had.nonzero()[0]

    def follow(self, nodes: np.ndarray, step: int, limit: int) -> np.ndarray:
        """The sorted nodes that a step leads to from any of the nodes, up to `limit`."""
        if len(nodes) == 1:
            return self.graph.follow(nodes[0], step)[:limit]
        sources, targets = self._by_step.pairs(step)
        nodes = nodes.astype(sources.dtype, copy=False)  # Otherwise the search would convert every source.
        starts, ends = sources.searchsorted(nodes), sources.searchsorted(nodes, "right")
        if (ends - starts).sum() > 4 * limit:
            ends = np.minimum(ends, starts + max(1, 4 * limit // int(np.count_nonzero(ends > starts))))
        return distinct(targets[ranges(starts, ends)])[:limit]

    def walk(self, topic: int, path: Path) -> np.ndarray:
        """The sorted nodes that a path leads to. A longer one never returns to its topic."""
        nodes = np.array([topic])
        for step in path:
            nodes = self.follow(nodes, step, _MOST_WALKED)
            nodes = nodes if len(path) == 1 else nodes[nodes != topic]
        return nodes


def shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection of two sorted arrays, in time that grows with the shorter."""
    few, many = (first, second) if len(first) < len(second) else (second, first)
    return few[many.take(many.searchsorted(few.astype(many.dtype)), mode="clip") == few] if len(few) else few
