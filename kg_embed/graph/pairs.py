"""The graph's facts by step, where the graph itself holds them by node."""

import numpy as np

from kg_embed.graph.arrays import Lists, Readable, Writable, evenly_spread, starts_of
from kg_embed.graph.graph import Graph

_EXAMPLES = 32


def index_pairs(graph: Graph, part: Writable) -> None:
    step_count = 2 * len(graph.relations)
    # NumPy sorts 16-bit keys by radix. A stable sort keeps each step's edges in order of source and target.
    order = np.argsort(graph.steps.astype(np.uint16) if step_count <= 1 << 16 else graph.steps, kind="stable")
    starts = starts_of(np.bincount(graph.steps, minlength=step_count))
    sources = np.repeat(np.arange(len(graph.nodes), dtype=np.int32), np.diff(graph.offsets))[order]
    part.put_array("starts", starts)
    part.put_array("sources", sources)
    part.put_array("targets", graph.targets[order])
    del order

    is_first = np.ones(len(sources) + 1, bool)
    is_first[1:-1] = sources[1:] != sources[:-1]
    is_first[starts] = True
    firsts = np.flatnonzero(is_first)
    distinct = Lists(firsts.searchsorted(starts), sources[firsts[:-1]])
    distinct.save(part, "distinct")
    part.put_array("examples", examples_of(distinct))


def examples_of(distinct: Lists) -> np.ndarray:
    return distinct.items[evenly_spread(distinct.starts, _EXAMPLES)]


class ByStep:
    def __init__(self, part: Readable) -> None:
        self.starts, self.sources, self.targets = map(part.array, ("starts", "sources", "targets"))
        self.distinct = Lists.load(part, "distinct")  # For each step, the sorted nodes that have it.
        self.examples = part.array("examples")  # (steps, examples): some of those nodes, evenly spread
        self.source_counts = np.diff(self.distinct.starts)
        self.fact_counts = np.diff(self.starts)

    def pairs(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(self.starts[step], self.starts[step + 1])
        return self.sources[rows], self.targets[rows]

    def heads(self, node_count: int) -> np.ndarray:
        """(nodes,) bool: whether a node is the head of some fact."""
        flags = np.zeros(node_count, bool)
        for step in range(0, len(self.source_counts), 2):
            flags[self.distinct[step]] = True
        return flags
