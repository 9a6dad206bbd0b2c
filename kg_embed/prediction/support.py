"""What the stored facts say for each node that a step might lead to from an anchor.

There are three sorts of support. A pattern leads from the anchor to the candidate. Nodes that share a fact with the
anchor have the candidate as their answer. Or nodes that share a fact with the candidate are answers of the anchor.
"""

import math
from typing import NamedTuple

import numpy as np

from kg_embed.graph.steps import opposite
from kg_embed.prediction.walks import MAX_LENGTH, Edges, Trail, first_at_least, leads_to, span, stride, walk
from kg_embed.simd import kernel

# The columns of `Tally.values`. Each sort of support has its three best confidences, then their sum and their number.
PATTERNS, LIKE_ANCHOR, LIKE_ANSWERS = 0, 5, 10
SUM, _NUMBER = 3, 4
CHAINS = 15  # The sum of the confidences of all chains, of which a pattern may have several.
SHARE = 16  # The same, with each pattern's confidence shared out among its chains.
BY_LENGTH = 17  # The best confidence of a pattern of each length.
COLUMNS = BY_LENGTH + MAX_LENGTH
NO_NODE = -1
_ROWS = 4096
_FACTS, _PEERS, _ANSWERS = 48, 48, 12  # Sampled: a node's facts, the nodes that share one, and a node's answers.
_DOUBT = 2  # Peers that are assumed to disagree.


class Tally(NamedTuple):
    """A row for each node met, found through a hash table."""

    slots: np.ndarray  # A row's number plus one, or 0.
    size: np.ndarray  # (1,) the rows in use.
    nodes: np.ndarray
    values: np.ndarray  # (rows, COLUMNS)
    shared: np.ndarray  # (rows, 2, 4): the best shared fact of both sorts: its step, its node, cases and hits.
    marks: np.ndarray  # Working space, as is the next.
    touched: np.ndarray

    @classmethod
    def empty(cls) -> "Tally":
        slots, nodes, marks, touched = (np.zeros(size, np.int32) for size in (4 * _ROWS, _ROWS, _ROWS, _ROWS))
        values, shared = np.empty((_ROWS, COLUMNS), np.float32), np.empty((_ROWS, 2, 4), np.int32)
        return cls(slots, np.zeros(1, np.int64), nodes, values, shared, marks, touched)


@kernel
def _row(tally: Tally, node: int) -> int:
    """The node's row, which is made if need be. The last row takes whatever does not fit, and is never read."""
    slot = (node * 40503) & (len(tally.slots) - 1)
    while tally.slots[slot]:
        if tally.nodes[tally.slots[slot] - 1] == node:
            return tally.slots[slot] - 1
        slot = (slot + 1) & (len(tally.slots) - 1)
    row = tally.size[0]
    if row < _ROWS - 1:
        tally.size[0] += 1
        tally.slots[slot], tally.nodes[row] = row + 1, node
        for column in range(COLUMNS):
            tally.values[row, column] = 0
    return row


@kernel
def _credit(values: np.ndarray, row: int, sort: int, confidence: float) -> None:
    values[row, sort + SUM] += confidence
    values[row, sort + _NUMBER] += 1
    for column in range(sort, sort + SUM):
        if confidence > values[row, column]:
            confidence, values[row, column] = values[row, column], confidence


@kernel
def _credit_shared(tally: Tally, row: int, sort: int, step: int, node: int, cases: int, hits: int) -> None:
    confidence, side = hits / (cases + _DOUBT), np.int64(sort == LIKE_ANSWERS)
    if confidence > tally.values[row, sort]:
        tally.shared[row, side, 0], tally.shared[row, side, 1] = step, node
        tally.shared[row, side, 2], tally.shared[row, side, 3] = cases, hits
    _credit(tally.values, row, sort, confidence)


@kernel
def _by_patterns(
    edges: Edges, anchor: int, patterns: np.ndarray, confidences: np.ndarray, trail: Trail, tally: Tally
) -> None:
    values = tally.values
    for pattern in range(len(patterns)):
        level = walk(edges, anchor, patterns, pattern, pattern > 0, trail)
        size, confidence = trail.sizes[level], np.float64(confidences[pattern])
        for at in range(size):
            row = tally.touched[at] = _row(tally, np.int64(trail.nodes[level, at]))
            if not tally.marks[row]:
                tally.marks[row] = 1
                _credit(values, row, np.int64(PATTERNS), confidence)
                values[row, BY_LENGTH + level - 1] = max(values[row, BY_LENGTH + level - 1], confidence)
            values[row, CHAINS] += confidence
            values[row, SHARE] += math.sqrt(confidence) / size
        for at in range(size):
            tally.marks[tally.touched[at]] = 0


@kernel
def _like_anchor(edges: Edges, anchor: int, step: int, hidden: int, tally: Tally) -> None:
    first, last = edges.offsets[anchor], edges.offsets[anchor + 1]
    for fact in range(first, last, stride(first, last, _FACTS)):
        via, middle = np.int64(edges.steps[fact]), np.int64(edges.targets[fact])
        if via == step and middle == hidden:
            continue
        low, high = span(edges, middle, opposite(edges.steps[fact]))
        cases = touched = 0
        for edge in range(low, high, stride(low, high, _PEERS)):
            peer = np.int64(edges.targets[edge])
            start, end = span(edges, peer, step)
            if peer == anchor or start == end:
                continue
            cases += 1
            for answer in range(start, end, stride(start, end, 2 * _ANSWERS)):
                row = _row(tally, np.int64(edges.targets[answer]))
                if not tally.marks[row]:
                    tally.touched[touched] = row
                    touched += 1
                tally.marks[row] += 1
        for at in range(touched):
            row = np.int64(tally.touched[at])
            _credit_shared(tally, row, np.int64(LIKE_ANCHOR), via, middle, cases, np.int64(tally.marks[row]))
            tally.marks[row] = 0


@kernel
def _like_answers(edges: Edges, anchor: int, step: int, hidden: int, tally: Tally) -> None:
    start, end = span(edges, anchor, step)
    for known in range(start, end, stride(start, end, _ANSWERS)):
        answer = edges.targets[known]
        first, last = edges.offsets[answer], edges.offsets[answer + 1]
        for fact in range(first, last, stride(first, last, _FACTS // 2)):
            via, middle = np.int64(edges.steps[fact]), np.int64(edges.targets[fact])
            if answer == hidden or (via == opposite(step) and middle == anchor):
                continue
            low, high = span(edges, middle, opposite(edges.steps[fact]))
            cases = hits = 0
            every = stride(low, high, _PEERS)
            for edge in range(low + known % every, high, every):
                peer = np.int64(edges.targets[edge])
                if peer != hidden:
                    cases += 1
                    hits += leads_to(edges, start, end, peer)
            if hits > 1 or (hits and cases < 8):
                for edge in range(low + known % every, high, every):
                    row = _row(tally, np.int64(edges.targets[edge]))
                    _credit_shared(tally, row, np.int64(LIKE_ANSWERS), via, middle, cases, hits)


@kernel
def gather(
    edges: Edges, anchor: int, step: int, hidden: int, wanted: np.ndarray, patterns: np.ndarray,
    confidences: np.ndarray, trail: Trail, tally: Tally,
) -> int:  # fmt: skip
    """Fill the tally, and return its size. The distinct `wanted` nodes get its first rows.

    The fact that leads to `hidden`, if that is not NO_NODE, is treated as if the graph lacked it.
    """
    for slot in range(len(tally.slots)):
        tally.slots[slot] = 0
    tally.size[0] = 0
    for at in range(len(wanted)):
        _row(tally, wanted[at])
    _by_patterns(edges, anchor, patterns, confidences, trail, tally)
    _like_anchor(edges, anchor, step, hidden, tally)
    _like_answers(edges, anchor, step, hidden, tally)
    return tally.size[0]


@kernel
def describe_nodes(
    edges: Edges, anchor: int, step: int, nodes: np.ndarray, expectations: np.ndarray, found: np.ndarray,
    rivals: np.ndarray,
) -> None:  # fmt: skip
    """Fill in what each node has apart from the fact in question.

    A row of `found` is its facts, those that arrive by the step, those that leave by it, 1 if another relation joins it
    to the anchor, and the best and the mean of `expectations` over its steps. A row of `rivals` is some of the other
    nodes from which the step leads to it, padded with NO_NODE.
    """
    first, last = edges.offsets[anchor], edges.offsets[anchor + 1]
    for at in range(len(nodes)):
        node = np.int64(nodes[at])
        low, high = span(edges, node, opposite(step))
        own = leads_to(edges, low, high, anchor)
        found[at, 0], found[at, 1] = edges.offsets[node + 1] - edges.offsets[node] - own, high - low - own
        size = 0
        for edge in range(low, high, stride(low, high, rivals.shape[1])):
            if edges.targets[edge] != anchor:
                rivals[at, size] = edges.targets[edge]
                size += 1
        for rest in range(size, rivals.shape[1]):
            rivals[at, rest] = NO_NODE
        low, high = span(edges, node, step)
        found[at, 2], found[at, 3], found[at, 4] = high - low, 0, 0
        low = first
        while low < last and not found[at, 3]:
            high = _end_of_step(edges, low, last)
            found[at, 3] = edges.steps[low] != step and leads_to(edges, low, high, node)
            low = high
        low, total, count = edges.offsets[node], 0.0, 0
        while low < edges.offsets[node + 1] and count < _FACTS:
            if edges.steps[low] != opposite(step):
                found[at, 4] = max(found[at, 4], expectations[edges.steps[low]])
                total, count = total + expectations[edges.steps[low]], count + 1
            low = _end_of_step(edges, low, edges.offsets[node + 1])
        found[at, 5] = total / max(count, 1)


@kernel
def _end_of_step(edges: Edges, edge: int, last: int) -> int:
    if edge + 1 == last or edges.steps[edge + 1] != edges.steps[edge]:
        return edge + 1
    return first_at_least(edges.steps, edge, last, np.int64(edges.steps[edge] + 1))


@kernel
def best_cosines(table: np.ndarray, direction: np.ndarray, rows: np.ndarray, found: np.ndarray) -> None:
    """Fill (n, 2) `found` with the best and the mean cosine of a unit vector with each of n padded lists of rows."""
    for at in range(len(rows)):
        best, total, size = np.float32(-1), np.float32(0), 0
        while size < rows.shape[1] and rows[at, size] != NO_NODE:
            vector, product, square = table[rows[at, size]], np.float32(0), np.float32(1e-20)
            for i in range(len(direction)):
                product += vector[i] * direction[i]
                square += vector[i] * vector[i]
            cosine = product / np.sqrt(square)
            best, total, size = max(best, cosine), total + cosine, size + 1
        found[at, 0], found[at, 1] = best if size else 0, total / max(size, 1)
