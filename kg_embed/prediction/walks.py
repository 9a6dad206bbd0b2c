"""Compiled walks along patterns. A pattern is a row of steps, padded with NO_STEP, and a chain is one walk along it.

A chain never visits a node twice, so no fact can support itself. Where a step leads to more nodes than a trail has
room for, an evenly spread sample of them is kept, which bounds the cost on hubs.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from kg_embed.graph import Graph
from kg_embed.graph.steps import opposite
from kg_embed.simd import kernel

NO_STEP = -1
MAX_LENGTH = 4
_INNER_WIDTH, _WIDTH = 64, 256  # Chains that are kept on the way, and at a pattern's end.

register_jitable(opposite)  # Kernels may now call it, here and in `support`.


class Edges(NamedTuple):
    """A graph's arrays, in the form that kernels take."""

    offsets: np.ndarray
    steps: np.ndarray
    targets: np.ndarray

    @classmethod
    def of(cls, graph: Graph) -> "Edges":
        return cls(*map(read_only, (graph.offsets, graph.steps, graph.targets)))


class Trail(NamedTuple):
    """The chains of the last walk, as a tree. Level 0 is the start, and level n holds the nodes after n steps."""

    nodes: np.ndarray  # (levels, width)
    parents: np.ndarray  # (levels, width): each node's position in the level before.
    sizes: np.ndarray  # (levels,)
    spans: np.ndarray  # (width, 2): working space.

    @classmethod
    def empty(cls, width: int = _WIDTH) -> "Trail":
        nodes, parents = np.zeros((2, MAX_LENGTH + 1, width), np.int32)
        return cls(nodes, parents, np.zeros(MAX_LENGTH + 1, np.int64), np.zeros((width, 2), np.int64))


def read_only(array: np.ndarray) -> np.ndarray:
    """Numba would compile a kernel once for stored arrays, which are read-only, and again for writable ones."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def first_at_least(values: np.ndarray, low: int, high: int, wanted: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def span(edges: Edges, node: int, step: int) -> tuple[int, int]:
    """The range of a node's edges along one step."""
    end = edges.offsets[node + 1]
    low = first_at_least(edges.steps, edges.offsets[node], end, step)
    if low == end or edges.steps[low] != step:
        return low, low
    return low, first_at_least(edges.steps, low, end, step + 1)


@kernel
def leads_to(edges: Edges, low: int, high: int, node: int) -> bool:
    """Whether a span of edges has this target."""
    at = first_at_least(edges.targets, low, high, node)
    return at < high and edges.targets[at] == node


@kernel
def stride(low: int, high: int, most: int) -> int:
    """The stride that takes at most `most` positions from a range."""
    return max(1, (high - low + most - 1) // most)


@kernel
def walk(edges: Edges, start: int, patterns: np.ndarray, row: int, resumes: bool, trail: Trail) -> int:
    """Fill the trail with the chains of one pattern, and return the level at which they end.

    If the walk `resumes` that of the row before, the steps that the two patterns share are not walked again.
    """
    level = 0
    while resumes and level < MAX_LENGTH - 1 and patterns[row, level] == patterns[row - 1, level]:
        level += 1
    trail.nodes[0, 0], trail.sizes[0] = start, 1
    while level < MAX_LENGTH and patterns[row, level] != NO_STEP:
        total, size = 0, trail.sizes[level]
        width = len(trail.spans)
        used = stride(0, size, width * _INNER_WIDTH // _WIDTH)
        for at in range(0, size, used):
            low, high = span(edges, np.int64(trail.nodes[level, at]), np.int64(patterns[row, level]))
            trail.spans[at, 0], trail.spans[at, 1] = low, high
            total += high - low
        every, skip, kept = stride(0, total, width), 0, 0
        for at in range(0, size, used):
            edge = trail.spans[at, 0] + skip
            while edge < trail.spans[at, 1]:
                node, back, position = edges.targets[edge], level, at
                while back >= 0 and trail.nodes[back, position] != node:
                    position = trail.parents[back, position]
                    back -= 1
                if back < 0:
                    trail.nodes[level + 1, kept], trail.parents[level + 1, kept] = node, at
                    kept += 1
                edge += every
            skip = edge - trail.spans[at, 1]
        level += 1
        trail.sizes[level] = kept
    return level


@kernel
def count_cases(
    edges: Edges, starts: np.ndarray, step: int, patterns: np.ndarray, budget: int, trail: Trail, seen: np.ndarray,
    counts: np.ndarray,
) -> None:  # fmt: skip
    """Add to (patterns, 2) `counts` the pairs of nodes that each pattern joins, and those that the step joins too.

    Starts are taken in turn until `budget` chains have been walked. `seen` is zeroed working space, one number a node.
    """
    for number in range(len(starts)):
        start = np.int64(starts[number])
        low, high = span(edges, start, step)
        for row in range(len(patterns)):
            level = walk(edges, start, patterns, row, row > 0, trail)
            size = trail.sizes[level]
            for at in range(size):
                end = np.int64(trail.nodes[level, at])
                if not seen[end]:
                    seen[end] = 1
                    counts[row, 0] += 1
                    counts[row, 1] += leads_to(edges, low, high, end)
            for at in range(size):
                seen[trail.nodes[level, at]] = 0
            budget -= 2 + size + min(trail.sizes[level - 1], _INNER_WIDTH)
        if budget < 0:
            return


@kernel
def best_unstored(
    edges: Edges, starts: np.ndarray, step: int, patterns: np.ndarray, confidences: np.ndarray, trail: Trail,
    found: np.ndarray,
) -> None:  # fmt: skip
    """Raise `found` to each start's best confidence in an end that the step does not lead to."""
    for number in range(len(starts)):
        start = np.int64(starts[number])
        low, high = span(edges, start, step)
        for row in range(len(patterns)):
            level = walk(edges, start, patterns, row, row > 0, trail)
            for at in range(trail.sizes[level]):
                if not leads_to(edges, low, high, np.int64(trail.nodes[level, at])):
                    found[number] = max(found[number], confidences[row])
                    break


@kernel
def nearby(edges: Edges, start: int, other: int, salt: int, found: np.ndarray) -> int:
    """Fill `found` with sampled chains of one and two steps from `start` that do not go by `other`.

    A row is the chain's end, its middle node (the end again after one step), and its steps. Returns the rows used.
    """
    low, high, size = edges.offsets[start], edges.offsets[start + 1], 0
    every = stride(low, high, len(found) // 8)
    for edge in range(low + salt % every, high, every):
        middle = edges.targets[edge]
        if middle != start and middle != other:
            found[size, 0], found[size, 1], found[size, 2], found[size, 3] = middle, middle, edges.steps[edge], NO_STEP
            size += 1
    firsts = size
    for first in range(firsts):
        middle = found[first, 0]
        low, high = edges.offsets[middle], edges.offsets[middle + 1]
        every = stride(low, high, (len(found) - size) // (firsts - first))
        for edge in range(low + salt % every, high, every):
            end = edges.targets[edge]
            if end != start and end != other and end != middle:
                found[size, 0], found[size, 1] = end, middle
                found[size, 2], found[size, 3] = found[first, 2], edges.steps[edge]
                size += 1
    return size


@kernel
def connecting_patterns(
    edges: Edges, heads: np.ndarray, tails: np.ndarray, longest: int, sides: np.ndarray, latest: np.ndarray,
    earlier: np.ndarray, found: np.ndarray,
) -> int:  # fmt: skip
    """Fill `found` with the patterns of sampled chains between each head and its tail, and return the rows used.

    A row is the pair's position and then the pattern. Chains from both ends meet in the middle. `sides`, `earlier` and
    `latest` (zeroed, one number a node) are working space: the last two link the head's chains by where they end.
    """
    size, near, far = 0, sides[0], sides[1]
    for pair in range(len(heads)):
        head, tail = np.int64(heads[pair]), np.int64(tails[pair])
        if head == tail:
            continue
        full = size + (len(found) - size) // (len(heads) - pair)
        short, other = (head, tail)
        if edges.offsets[head + 1] - edges.offsets[head] > edges.offsets[tail + 1] - edges.offsets[tail]:
            short, other = tail, head
        for edge in range(edges.offsets[short], min(edges.offsets[short + 1], edges.offsets[short] + 4096)):
            if edges.targets[edge] == other and size < full:
                found[size, 0] = pair
                found[size, 1] = edges.steps[edge] if short == head else opposite(edges.steps[edge])
                found[size, 2] = found[size, 3] = found[size, 4] = NO_STEP
                size += 1
        near_size, far_size = nearby(edges, head, tail, pair, near), nearby(edges, tail, head, pair, far)
        for at in range(near_size - 1, -1, -1):  # Backwards, so that chains of one step come first in each list.
            earlier[at], latest[near[at, 0]] = latest[near[at, 0]], at + 1
        for length in range(2, longest + 1):  # Short chains get the room first.
            for at in range(far_size):
                far_length = 1 if far[at, 3] == NO_STEP else 2
                link, tries = latest[far[at, 0]], 8
                while link and tries and size < full:
                    row = link - 1
                    link, tries = earlier[row], tries - 1
                    near_length = 1 if near[row, 3] == NO_STEP else 2
                    if near_length + far_length != length or (length == 4 and near[row, 1] == far[at, 1]):
                        continue
                    found[size, 3] = found[size, 4] = NO_STEP
                    found[size, 0], found[size, 1], found[size, 2] = pair, near[row, 2], near[row, 3]
                    if far_length == 2:  # The tail's chain is walked from its far end.
                        found[size, length - 1] = opposite(far[at, 3])
                    found[size, length] = opposite(far[at, 2])
                    size += 1
        for at in range(near_size):
            latest[near[at, 0]] = 0
    return size
