"""The knowledge channel's vectors.

A graph's own coordinates mean nothing to weights trained elsewhere. So each graph gets a linear map from its vectors
to the text space of its names, and the ranker reads the mapped vectors.
"""

import numpy as np

from kg_embed.graph import Graph
from kg_embed.graph.steps import opposite
from kg_embed.graph.typed import TypedGraph
from kg_embed.storage.parts import NewPart, Part
from kg_embed.vectors import Vectors
from kgqa.ranker.runtime import TextEmbedder

_NAMES = 3000


def fit_knowledge(typed: TypedGraph, vectors: Vectors, embedder: TextEmbedder, part: NewPart) -> None:
    graph, examples, random = typed.graph, typed.by_step.examples, np.random.default_rng(0)
    literal = graph.nodes["literal"]
    drawn = np.r_[random.choice(examples.ravel(), _NAMES // 2), random.integers(len(graph.nodes), size=_NAMES // 2)]
    nodes = [node for node in np.unique(drawn).tolist() if graph.name(node) and not literal[node].as_py()]
    names = embedder.many([graph.text(node) for node in nodes] or [""])
    x = vectors.entities[nodes or [0]].astype(np.float64)
    centred = x - x.mean(axis=0)
    ridge = (centred.var() + 1e-9) * (x.shape[1] + 0.02 * len(x)) * np.eye(x.shape[1])
    weights = np.linalg.solve(centred.T @ centred + ridge, centred.T @ names)
    offset = names.mean(axis=0) - x.mean(axis=0) @ weights
    part.put_array("map", np.vstack([weights, offset]).astype(np.float32))

    sources = np.stack([vectors.entities[row].mean(axis=0) for row in examples]) @ weights + offset
    for step, row in enumerate(examples[:, ::8].tolist()):
        if literal[row[0]].as_py():
            sources[step] = embedder.many(map(graph.text, set(row))).mean(axis=0)
    relations = np.repeat(vectors.relations @ weights, 2, axis=0)
    relations[1::2] *= -1
    steps = np.stack([sources, relations, sources[opposite(np.arange(len(sources)))]], axis=1)
    part.put_array("steps", unit(steps).astype(np.float16))


class Knowledge:
    def __init__(self, graph: Graph, vectors: Vectors, part: Part) -> None:
        self.graph, self._vectors, self._map = graph, vectors, part.array("map")
        self.steps = part.array("steps")  # (steps, 3, width): a step's typical source, relation and typical target

    def table(self, nodes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The head's knowledge vectors and their rarity. Row 0 means no entity, and row `i + 1` is `nodes[i]`."""
        index = np.array(nodes, int)
        own = self._vectors.entities[index]
        mapped, rarity = (
            np.zeros((len(nodes) + 1, self._map.shape[1]), np.float32),
            np.zeros(len(nodes) + 1, np.float32),
        )
        # Not a matrix product, which would wake BLAS's threads and leave them spinning against ours.
        mapped[1:] = unit(np.einsum("nd,dw->nw", own, self._map[:-1]) + self._map[-1]) * own.any(axis=1, keepdims=True)
        rarity[1:] = 1 / np.log(3 + self.graph.offsets[index + 1] - self.graph.offsets[index])
        return mapped, rarity


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)
