"""Finding where a few edges stand, or would stand, in the graph's sorted arrays."""

from collections.abc import Callable

import numpy as np

from kg_embed.graph.graph import Graph
from kg_embed.graph.steps import backward, forward


def edges_of(facts: np.ndarray) -> np.ndarray:
    """(2 * facts, 3) rows of node, step and target: each fact from its head, and then each from its tail."""
    heads, relations, tails = facts.T
    return np.r_[np.c_[heads, forward(relations), tails], np.c_[tails, backward(relations), heads]]


def positions(graph: Graph, edges: np.ndarray) -> np.ndarray:
    """Where each edge is in the graph's arrays, or where it would go."""
    low, high = graph.offsets[edges[:, 0]], graph.offsets[edges[:, 0] + 1]
    return search_runs(lambda at: [graph.steps[at], graph.targets[at]], edges.T[1:], low, high)


def search_runs(
    columns_at: Callable[[np.ndarray], list[np.ndarray]],
    wanted: list[np.ndarray] | np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> np.ndarray:
    """For each wanted row, the first row from `low` up to `high` that is not before it. Each such run is sorted."""
    low, high = low.astype(np.int64), high.astype(np.int64)
    while len(open := np.flatnonzero(low < high)):
        middle = (low[open] + high[open]) // 2
        is_before = np.zeros(len(open), bool)
        for column, values in zip(columns_at(middle)[::-1], wanted[::-1], strict=True):
            is_before = np.where(column == values[open], is_before, column < values[open])
        low[open[is_before]], high[open[~is_before]] = middle[is_before] + 1, middle[~is_before]
    return low


def are_stored(graph: Graph, facts: np.ndarray) -> np.ndarray:
    """Which of the (n, 3) facts the graph holds."""
    edges = edges_of(facts)[: len(facts)]
    at = positions(graph, edges)
    is_within = at < graph.offsets[edges[:, 0] + 1]
    at[~is_within] = 0
    return is_within & (graph.steps[at] == edges[:, 1]) & (graph.targets[at] == edges[:, 2])
