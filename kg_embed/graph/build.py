"""From numbered facts to a Graph."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph.graph import Graph
from kg_embed.graph.steps import backward, forward

_KEY_BITS = 63


def build_graph(
    facts: np.ndarray, nodes: pa.Table, aliases: pa.Table, relations: pa.Table, id_order: np.ndarray | None = None
) -> Graph:
    """`facts` is (n, 3): head, relation, tail. Duplicates are merged. Give `id_order` if it is known."""
    node_bits, step_bits = len(nodes).bit_length(), (2 * len(relations)).bit_length()
    if 2 * node_bits + step_bits <= _KEY_BITS:
        edges = _sort_packed(facts, len(nodes), node_bits, step_bits)
    else:
        edges = _sort_wide(facts, len(nodes))
    if id_order is None:
        id_order = pc.sort_indices(nodes["id"]).to_numpy().astype(np.int32)
    return Graph(nodes, aliases, relations, id_order, *edges)


def _sort_packed(facts: np.ndarray, num_nodes: int, node_bits: int, step_bits: int) -> tuple[np.ndarray, ...]:
    """Offsets, steps and targets, from one in-place sort of edges packed as (node, step, target) integers."""
    head, relation, tail = facts.T
    keys = np.empty(2 * len(facts), np.int64)
    for half, node, step, target in zip(
        np.split(keys, 2), (head, tail), (forward, backward), (tail, head), strict=True
    ):
        half[:] = node
        half <<= step_bits
        half |= step(relation)
        half <<= node_bits
        half |= target
    keys.sort()
    if (repeated := keys[1:] == keys[:-1]).any():
        keys = keys[np.r_[True, ~repeated]]
    offsets = keys.searchsorted(np.arange(num_nodes + 1) << (node_bits + step_bits))
    targets = keys.astype(np.int32)
    targets &= (1 << node_bits) - 1
    keys >>= node_bits
    keys &= (1 << step_bits) - 1
    return offsets, keys.astype(np.int32), targets


def _sort_wide(facts: np.ndarray, num_nodes: int) -> tuple[np.ndarray, ...]:
    """The same for a graph whose edges do not fit one integer."""
    head, relation, tail = facts.astype(np.int32).T
    edges = np.r_[np.c_[head, forward(relation), tail], np.c_[tail, backward(relation), head]]
    edges = edges[np.lexsort(edges.T[::-1])]
    nodes, steps, targets = edges[np.diff(edges, axis=0, prepend=-1).any(axis=1)].T.copy()
    return nodes.searchsorted(np.arange(num_nodes + 1)), steps, targets
