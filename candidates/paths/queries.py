"""A path of steps as a query."""

from candidates.paths.walker import Constraint, Path
from candidates.query import tree
from kg_embed.graph import Graph
from kg_embed.graph.steps import is_backward, opposite, relation_of


def returns_to_topic(path: Path, hop: int) -> bool:
    """Whether a path's first `hop` steps go out and back. The topic is then left out: nobody is their own co-author."""
    return hop == 2 and path[1] == opposite(path[0])


def path_query(graph: Graph, topic: int, path: Path, constraint: Constraint | None = None) -> tree.Set:
    start = tree.Entity(graph.id(topic))
    reached: tree.Set = start
    for hop, step in enumerate(path, 1):
        reached = tree.Follow(reached, graph.relations["id"][relation_of(step)].as_py(), bool(is_backward(step)))
        if returns_to_topic(path, hop):
            reached = tree.Except(reached, start)
        if constraint and constraint.hop == hop:
            reached = tree.And((reached, path_query(graph, constraint.node, constraint.path)))
    return reached
