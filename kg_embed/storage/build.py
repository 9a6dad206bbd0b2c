"""From numbered facts to a Graph."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph import Graph


def build_graph(facts: np.ndarray, nodes: pa.Table, aliases: pa.Table, relations: pa.Table) -> Graph:
    """`facts` is (n, 3): head, relation, tail. Duplicates are merged."""
    head, relation, tail = facts.astype(np.int32).T
    edges = np.unique(np.r_[np.c_[head, 2 * relation, tail], np.c_[tail, 2 * relation + 1, head]], axis=0)
    offsets = np.searchsorted(edges[:, 0], np.arange(len(nodes) + 1))
    order = pc.sort_indices(nodes["id"]).to_numpy().astype(np.int32)
    return Graph(nodes, aliases, relations, order, offsets, edges[:, 1].copy(), edges[:, 2].copy())
