"""The nameless nodes that hold the properties of edges."""

import numpy as np
import pyarrow.compute as pc

from kg_embed.reading.formats.batch import RDF_TYPE
from kg_embed.reading.numbering import Numbered

ID_START, KIND_START = "_:edge-", "kind:"
SUBJECT, OBJECT = (RDF_TYPE.removesuffix("type") + end for end in ("subject", "object"))


def about_edges(graph: Numbered, edges: np.ndarray) -> np.ndarray:
    """Which of the graph's facts belong to the nodes beside these (n, 3) edges."""
    heads, relations, tails = graph.facts.T
    numbers = {id: at for at, id in enumerate(graph.relations.to_pylist())}
    if not len(edges) or not numbers.keys() >= {SUBJECT, RDF_TYPE, OBJECT}:
        return np.zeros(len(heads), bool)
    described = np.full((len(graph.nodes), 3), -1, np.int32)  # Each node's subject, kind and object.
    for column, id in enumerate((SUBJECT, RDF_TYPE, OBJECT)):
        chosen = relations == numbers[id]
        described[heads[chosen], column] = tails[chosen]
    kinds = pc.index_in(pc.binary_replace_slice(graph.relations, 0, 0, KIND_START), graph.nodes).fill_null(-1)
    wanted = np.stack([edges[:, 0], kinds.to_numpy()[edges[:, 1]], edges[:, 2]], axis=1, dtype=np.int32)
    is_beside = np.asarray(pc.starts_with(graph.nodes, ID_START)) & np.isin(described[:, 0], edges[:, 0])
    is_beside[is_beside] = np.isin(described[is_beside].view("V12").ravel(), wanted.view("V12").ravel())
    return is_beside[heads]
