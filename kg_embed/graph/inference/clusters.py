"""Inducing kinds: nodes that have the same steps are the same kind of thing.

The first pass gathers nodes into groups that share any steps. It is exact and finds even the rarest kind, but a step
such as `country`, which cities and firms both have, ties two kinds together. So the second pass splits a group whose
parts each have many steps that the other parts lack. What is still a mixture after that is split by the vectors.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

_LEAST_COSINE = 0.04  # Between a step's nodes and a group's. Less overlap than this is put down to shared names.
_LEAST_PURITY = 0.6  # Of a step's nodes that are in a group, the share that must be in the same one for it to join.
_SEEDS, _ROUNDS, _SAMPLED_NODES, _MOST_STEPS, _SLAB = 64, 4, 8000, 1000, 100_000
_RARE = 0.05  # A part lacks a step if it has it less than this often, relative to the other part.
_LEAST_OWN = 0.4  # Two parts are two kinds if, for each, steps that the other lacks make up this share of its steps.
_LEAST_MEMBERS = 3
_ALIKE = 0.15  # The cosine from which two parts' mean vectors, less the group's mean, make them one kind.
_LEAST_SHARE = 0.05  # Of its group. The mean vector of a smaller part is too uncertain to keep it apart.


def induce(has_step: sparse.csr_array, vague: set[int]) -> list[np.ndarray]:
    """The sorted nodes of each kind. A node may have more than one.

    `has_step` is (steps, nodes). A `vague` step says little, and only places the nodes that no other step does.
    """
    groups = _gather(has_step, vague)
    steps_of, telling = has_step.T.tocsr(), _telling(has_step, vague)
    return [part for nodes in groups for part in _split(nodes, steps_of, telling)]


def _gather(has_step: sparse.csr_array, vague: set[int]) -> list[np.ndarray]:
    """From the commonest step to the rarest, each starts a group, or adds its new nodes to the one that it overlaps."""
    labels = np.full(has_step.shape[1], -1, np.int32)  # The first group that each node was put in.
    groups: list[list[np.ndarray]] = []
    sizes: list[int] = []

    def nodes_with(step: int) -> np.ndarray:
        return has_step.indices[has_step.indptr[step] : has_step.indptr[step + 1]]

    def add(nodes: np.ndarray, group: int) -> None:
        if group == len(groups):
            groups.append([])
            sizes.append(0)
        labels[nodes[labels[nodes] < 0]] = group
        groups[group].append(nodes)
        sizes[group] += len(nodes)

    lengths = np.diff(has_step.indptr)
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].tolist()
    mixed = []
    for step in (step for step in order if step not in vague):
        nodes = nodes_with(step)
        found = labels[nodes]
        counts = np.bincount(found[found >= 0], minlength=1)
        best, placed = int(counts.argmax()), counts.sum()
        if not placed or (
            2 * placed < len(nodes) and counts[best] < _LEAST_COSINE * math.sqrt(len(nodes) * sizes[best])
        ):
            add(nodes, len(groups))
        elif counts[best] >= _LEAST_PURITY * placed:
            add(nodes[found < 0], best)
        else:
            mixed.append(step)
    for step in mixed + [step for step in order if step in vague]:
        nodes = nodes_with(step)
        if len(left := nodes[labels[nodes] < 0]):
            add(left, len(groups))
    return [np.sort(np.concatenate(pieces)) for pieces in groups]


def split_by_vectors(nodes: np.ndarray, has_step: sparse.csr_array, vague: set[int], vectors: Any) -> list[np.ndarray]:
    """The parts of a kind whose members have too few relations, and too many in common, for `induce` to part them.

    One node's vector mostly says where it is in the graph, so that a town lies nearer to its football club than to
    other towns. That averages out over nodes with the same steps. So steps make the parts, and vectors merge them.
    """
    steps_of = has_step.T.tocsr()
    if not (parts := _too_many_parts(nodes, steps_of, _telling(has_step, vague))):
        return [nodes]
    sampled = vectors[parts.sampled].astype(np.float32)
    standard = (sampled - sampled.mean(axis=0)) / sampled.std(axis=0).clip(min=1e-9)
    totals, sizes = _totals(standard, parts.labels)
    return parts.divide(nodes, steps_of, _merge_by_vectors(totals, sizes))


def _telling(has_step: sparse.csr_array, vague: set[int]) -> np.ndarray:
    telling = np.ones(has_step.shape[0], bool)
    telling[list(vague)] = False
    return telling


class _Parts(NamedTuple):
    """A sample of a group's nodes, in parts that each have much the same steps."""

    sampled: np.ndarray
    labels: np.ndarray  # (sampled,) each node's part
    steps: np.ndarray  # The group's commonest.
    totals: np.ndarray  # (parts, steps) how many members have each step
    sizes: np.ndarray  # (parts,)

    def divide(self, nodes: np.ndarray, steps_of: sparse.csr_array, merged: np.ndarray) -> list[np.ndarray]:
        """All the nodes of the group, by what their nearest part was merged into."""
        if (merged == merged[0]).all():
            return [nodes]
        slabs = np.array_split(nodes, math.ceil(len(nodes) / _SLAB))
        labels = merged[np.concatenate([_nearest(steps_of[slab][:, self.steps], self.totals) for slab in slabs])]
        return [nodes[labels == part] for part in np.unique(labels)]


def _split(nodes: np.ndarray, steps_of: sparse.csr_array, telling: np.ndarray) -> list[np.ndarray]:
    """Parts are merged until each is a kind of its own. A part's profile is the share of it that has each step."""
    parts = _too_many_parts(nodes, steps_of, telling)
    return parts.divide(nodes, steps_of, _merge(parts.totals, parts.sizes)) if parts else [nodes]


def _too_many_parts(nodes: np.ndarray, steps_of: sparse.csr_array, telling: np.ndarray) -> _Parts | None:
    """By spherical k-means. None if there are too few nodes or steps to go by."""
    if len(nodes) < 2 * _LEAST_MEMBERS:
        return None
    sampled = nodes[:: math.ceil(len(nodes) / _SAMPLED_NODES)]
    sample = steps_of[sampled]
    counts = np.bincount(sample.indices, minlength=len(telling)) * telling
    steps = np.argsort(-counts, kind="stable")[: min(_MOST_STEPS, np.count_nonzero(counts))]
    if len(steps) < 4:
        return None
    sample = sample[:, steps].astype(np.float32)
    totals = (sample[:, :_SEEDS].T @ sample).toarray()  # To start with, each common step's nodes are a part.
    for _ in range(_ROUNDS):
        totals, sizes = _totals(sample, labels := _nearest(sample, totals))
    return _Parts(sampled, labels, steps, totals, sizes)


def _nearest(rows: sparse.csr_array, totals: np.ndarray) -> np.ndarray:
    return (rows @ _unit(totals).T).argmax(axis=1)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-9)


def _totals(rows: sparse.csr_array | np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each part that has members: the sum of their rows, and how many there are."""
    is_member = labels[:, None] == np.unique(labels)
    return (rows.T @ is_member.astype(np.float32)).T, is_member.sum(axis=0)


def _merge(totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each part, the first of the parts that it ends up with. The most alike merge first."""
    totals, sizes, parts = totals.copy(), sizes.copy(), np.arange(len(sizes))
    apart = np.array([_are_apart(part, totals, sizes) for part in parts.tolist()])
    while True:
        units = _unit(totals)
        alike = np.where(np.triu(~apart, 1), units @ units.T, 0)
        if alike.max() <= 0:
            return parts
        kept, gone = np.unravel_index(alike.argmax(), alike.shape)
        totals[kept] += totals[gone]
        sizes[kept] += sizes[gone]
        totals[gone] = 0
        parts[parts == gone] = kept
        apart[kept] = apart[:, kept] = _are_apart(int(kept), totals, sizes)


def _merge_by_vectors(totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each part, one of the parts that it ends up with. The most alike merge first, and then the small ones."""
    totals, parts = totals.copy(), np.arange(len(sizes))
    while len(left := np.unique(parts)) > 1:
        units = _unit(totals[left])
        alike = units @ units.T - 3 * np.eye(len(left))
        if alike.max() < _ALIKE:
            is_small = np.bincount(parts, sizes)[left] < _LEAST_SHARE * sizes.sum()
            if not is_small.any():
                break
            alike[~is_small] = -np.inf
        gone, kept = left[list(np.unravel_index(alike.argmax(), alike.shape))]
        totals[kept] += totals[gone]
        parts[parts == gone] = kept
    return parts


def _are_apart(part: int, totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(parts,) whether each is a different kind from this part."""
    profiles = totals / sizes[:, None]
    own = profiles[part]
    own_share = (own * (profiles < _RARE * own)).sum(axis=1) / max(own.sum(), 1e-9)
    their_shares = (profiles * (own < _RARE * profiles)).sum(axis=1) / profiles.sum(axis=1).clip(min=1e-9)
    return (np.minimum(own_share, their_shares) >= _LEAST_OWN) & (np.minimum(sizes, sizes[part]) >= _LEAST_MEMBERS)
