"""The nameless nodes that hold the properties of edges."""

import numpy as np
import pyarrow.compute as pc

from kg_embed.reading.formats.batch import RDF_TYPE
from kg_embed.reading.numbering import Numbered

ID_START, KIND_START = "_:edge-", "kind:"
SUBJECT, OBJECT = (RDF_TYPE.removesuffix("type") + end for end in ("subject", "object"))
_PACKED = "V12"  # Three int32 as one value, so that whole rows can be compared.


def about_edges(graph: Numbered, edges: np.ndarray) -> np.ndarray:
    """Which of the graph's facts belong to the nodes beside these (n, 3) edges."""
    if not len(edges):
        return np.zeros(len(graph.facts), bool)
    nodes, described = _edge_nodes(graph)
    return np.isin(graph.facts[:, 0], nodes[np.isin(described, _as_described(graph, edges))])


def have_nodes(graph: Numbered, edges: np.ndarray) -> np.ndarray:
    """Which of these (n, 3) edges have a node beside them in the graph."""
    nodes, described = _edge_nodes(graph)
    return np.isin(_as_described(graph, edges), described) if len(nodes) else np.zeros(len(edges), bool)


def _edge_nodes(graph: Numbered) -> tuple[np.ndarray, np.ndarray]:
    """The nodes beside edges, and each one's subject, kind and object, packed into one value."""
    heads, relations, tails = graph.facts.T
    numbers = {id: at for at, id in enumerate(graph.relations.to_pylist())}
    if not numbers.keys() >= {SUBJECT, RDF_TYPE, OBJECT}:
        return np.empty(0, int), np.empty(0, _PACKED)
    described = np.full((len(graph.nodes), 3), -1, np.int32)
    for column, id in enumerate((SUBJECT, RDF_TYPE, OBJECT)):
        chosen = relations == numbers[id]
        described[heads[chosen], column] = tails[chosen]
    nodes = np.flatnonzero(np.asarray(pc.starts_with(graph.nodes, ID_START)) & (described >= 0).all(axis=1))
    return nodes, described[nodes].view(_PACKED).ravel()


def _as_described(graph: Numbered, edges: np.ndarray) -> np.ndarray:
    """Each edge as `_edge_nodes` gives that of a node beside it."""
    kinds = pc.index_in(pc.binary_replace_slice(graph.relations, 0, 0, KIND_START), graph.nodes).fill_null(-1)
    rows = np.stack([edges[:, 0], kinds.to_numpy()[edges[:, 1]], edges[:, 2]], axis=1, dtype=np.int32)
    return rows.view(_PACKED).ravel()
