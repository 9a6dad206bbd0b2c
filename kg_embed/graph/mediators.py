"""Mediators: nodes that only tie facts together, such as a marriage or a role in a film."""

from functools import cache, partial

import numpy as np

from kg_embed.graph.arrays import Readable, Writable
from kg_embed.graph.graph import Graph
from kg_embed.graph.names import MAX_NAME_LENGTH
from kg_embed.graph.pairs import ByStep
from kg_embed.graph.steps import opposite
from kg_embed.graph.words import fold

_MAX_DEGREE, _MOST_EDGES = 16, 2000


def find_mediators(graph: Graph, by_step: ByStep, part: Writable) -> None:
    mediates = cache(partial(_mediates, graph))
    samples = by_step.examples[:, ::4].tolist()
    shares = np.array([sum(map(mediates, row)) / len(row) for row in samples])
    from_mediator = shares > 0.7
    # A step that ordinary things have too, as all rows of a database have a type, does not make a mediator.
    for step in np.flatnonzero(shares == 0).tolist() if from_mediator.any() else ():
        node = samples[step][0]
        from_mediator[graph.steps_at(node)[:_MOST_EDGES]] = False
    nodes = np.zeros(len(graph.nodes), bool)
    for step in np.flatnonzero(from_mediator).tolist():
        nodes[by_step.distinct[step]] = True
    part.put_array("steps", from_mediator[opposite(np.arange(len(samples)))])
    part.put_array("nodes", nodes)


def _mediates(graph: Graph, node: int) -> bool:
    """Whether a node has no name, or one pieced together from its neighbours' names."""
    if (name := graph.name(node)) is None:
        return True
    start, end = graph.offsets[node : node + 2]
    if end - start > _MAX_DEGREE or len(words := _words(name)) < 3:
        return False
    pieces = {other: _words(graph.name(other) or "") for other in graph.targets[start:end].tolist()}
    used = [other for other, piece in pieces.items() if piece and piece < words]
    covered = set().union(*(pieces[other] for other in used))
    return len(words - covered) <= 1 < len(used) and not all(graph.nodes["literal"][other].as_py() for other in used)


def _words(name: str) -> set[str]:
    return set(fold(name[:MAX_NAME_LENGTH]))


class Mediators:
    def __init__(self, part: Readable) -> None:
        self.steps = part.array("steps")  # (steps,) whether most of a step's targets are mediators
        self.nodes = part.array("nodes")  # (nodes,) the targets of those steps
