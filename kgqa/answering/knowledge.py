"""The knowledge channel's vectors.

A graph's own coordinates mean nothing to weights trained elsewhere. So each graph gets a linear map from its vectors
to the text space of its names, and the ranker reads the mapped vectors.
"""

import numpy as np

from kg_embed.graph import Graph
from kg_embed.graph.names import MAX_NAME_LENGTH
from kg_embed.graph.steps import is_backward, opposite, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.storage.parts import NewPart, Part
from kg_embed.vectors import Vectors
from kgqa.ranker.runtime import TextEmbedder

_NAMES = 3000  # How many names the map is fitted to.
_SLAB = 1024  # Steps at a time. It is even, so that a step and its opposite stay together.


def fit_knowledge(typed: TypedGraph, vectors: Vectors, embedder: TextEmbedder, part: NewPart) -> None:
    graph, examples, random = typed.graph, typed.by_step.examples, np.random.default_rng(0)
    literal = graph.nodes["literal"]
    drawn = np.r_[random.choice(examples.ravel(), _NAMES // 2), random.integers(len(graph.nodes), size=_NAMES // 2)]
    nodes = [node for node in np.unique(drawn).tolist() if graph.name(node) and not literal[node].as_py()]
    names = embedder.many([graph.text(node)[:MAX_NAME_LENGTH] for node in nodes] or [""])
    x = vectors.entities[nodes or [0]].astype(np.float64)
    centred = x - x.mean(axis=0)
    ridge = (centred.var() + 1e-9) * (x.shape[1] + 0.02 * len(x)) * np.eye(x.shape[1])
    weights = np.linalg.solve(centred.T @ centred + ridge, centred.T @ names)
    offset = names.mean(axis=0) - x.mean(axis=0) @ weights
    part.put_array("map", np.vstack([weights, offset]).astype(np.float32))

    steps = np.empty((len(examples), 3, len(offset)), np.float16)
    for first in range(0, len(steps), _SLAB):
        slab = examples[first : first + _SLAB]
        sources = np.stack([vectors.entities[row].mean(axis=0) for row in slab]) @ weights + offset
        for at, row in enumerate(slab[:, ::8].tolist()):
            if literal[row[0]].as_py():
                sources[at] = embedder.many(graph.text(node)[:MAX_NAME_LENGTH] for node in set(row)).mean(axis=0)
        numbers = np.arange(first, first + len(slab))
        relations = vectors.relations[relation_of(numbers)] @ weights
        relations[is_backward(numbers) == 1] *= -1
        steps[numbers] = unit(np.stack([sources, relations, sources[opposite(numbers) - first]], axis=1))
    part.put_array("steps", steps)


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
