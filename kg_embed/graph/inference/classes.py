"""The kinds that a graph declares, with their subclasses."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kg_embed.errors import KgqaError
from kg_embed.graph.graph import Graph
from kg_embed.graph.inference.declarations import facts_of, informative
from kg_embed.graph.pairs import ByStep

MAX_ANCESTORS = 10_000_000  # Summed over the classes that have members.


@dataclass(frozen=True)
class Classes:
    nodes: np.ndarray
    parents: list[list[int]]  # Positions in `nodes`.
    members: sparse.csr_array  # (classes, nodes), with the members of subclasses


def marks(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix of bools that is true at these places."""
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


def find_classes(graph: Graph, by_step: ByStep, kind_relations: list[int], subkind_relations: list[int]) -> Classes:
    (heads, tails), (narrow, broad) = facts_of(by_step, kind_relations), facts_of(by_step, subkind_relations)
    nodes = informative(graph, np.unique(np.concatenate([tails, narrow, broad])))
    number = np.full(len(graph.nodes), -1, np.int32)
    number[nodes] = np.arange(len(nodes))
    parents: list[list[int]] = [[] for _ in nodes]
    for child, parent in zip(number[narrow].tolist(), number[broad].tolist(), strict=True):
        if child != parent and min(child, parent) >= 0:
            parents[child].append(parent)
    is_known = number[tails] >= 0
    direct = marks(number[tails[is_known]], heads[is_known], (len(nodes), len(graph.nodes)))
    above: list[int] = []
    beneath: list[int] = []
    for kind in np.flatnonzero(np.diff(direct.indptr)).tolist():
        above += (ancestors := _ancestors(kind, parents))
        beneath += [kind] * len(ancestors)
        if len(above) > MAX_ANCESTORS:
            raise KgqaError(
                f"The graph's classes have more than {MAX_ANCESTORS:,} ancestors in all, which is the limit. "
                "Leave out some of its subclass facts."
            )
    closure = marks(np.array(above, np.int32), np.array(beneath, np.int32), (len(nodes), len(nodes)))
    return Classes(nodes, parents, closure @ direct)


def _ancestors(kind: int, parents: list[list[int]]) -> list[int]:
    """A kind and all those above it. The classes may form a cycle."""
    found, seen = [kind], {kind}
    for known in found:
        for parent in parents[known]:
            if parent not in seen:
                seen.add(parent)
                found.append(parent)
    return found
