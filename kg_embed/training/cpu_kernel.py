"""The rule of `step.py` in Numba. Threads update the tables without locks."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numba import njit

from kg_embed.graph import steps
from kg_embed.simd import exp, f32, kernel, l1, l1_four, prefetch, rowwise
from kg_embed.training.step import LOSS_EVERY, Bucket, Rule, Tables, block_size

_CHUNK = 16_384  # Facts in one task for a thread.
_GROUP = 16  # Edges whose rows are touched together.
_AHEAD = 4  # How many edges early a row is fetched.
_FAR = f32(1e30)
_BITS = 20
_WHOLE = 1 << _BITS  # The smallest weight that a negative is trained with, in fixed point.
_inlined: Any = njit(inline="always")
_forward, _backward = _inlined(steps.forward), _inlined(steps.backward)
_relation_of, _is_backward = _inlined(steps.relation_of), _inlined(steps.is_backward)


def train_bucket(tables: Tables, bucket: Bucket, negatives: int, rule: Rule, seed: int, threads: int) -> float:
    """Visit every fact once, and return the mean loss."""
    starts = range(0, len(bucket.facts), _CHUNK)
    keys = np.random.default_rng(seed).integers(2**63, size=4, dtype=np.uint64)

    def run(start: int) -> float:
        edges = np.empty((min(_CHUNK, len(bucket.facts) - start), 3), np.int32)
        _draw_edges(bucket.facts, start, keys, edges)
        shape = (math.ceil(len(edges) / block_size(negatives)), negatives)
        drawn = np.random.default_rng((seed, start)).integers(len(bucket.pool), size=shape)
        return train_edges(tables, edges, bucket.pool.take(drawn), rule) * len(edges)

    if len(starts) == 1:  # On a busy machine, waking a thread takes far longer than a small graph's epoch.
        return run(0) / len(bucket.facts)
    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(run, starts)) / len(bucket.facts)


def train_edges(tables: Tables, edges: np.ndarray, negatives: np.ndarray, rule: Rule) -> float:
    """Train on (n, 3) edges with (blocks, k) negatives. Returns the mean loss of a sample of the edges."""
    dim, k = tables.entities.shape[1], negatives.shape[1]
    scratch = [np.empty(size, f32) for size in (dim, dim, k, k)] + [np.empty(k, np.uint32)]
    arrays = map(np.asarray, tables)
    return _train(*arrays, edges, negatives, negatives.ravel(), block_size(k), *map(f32, rule), *scratch) / math.ceil(
        len(edges) / LOSS_EVERY
    )


@kernel
def _draw_edges(facts: np.ndarray, start: int, keys: np.ndarray, edges: np.ndarray) -> None:
    """Fill in a stretch of a keyed permutation of the facts. It is computed, so the order takes no memory."""
    bits = 1
    while 1 << bits < len(facts):
        bits += 1
    mask, shift, one = np.uint64((1 << bits) - 1), np.uint64((bits + 1) // 2), np.uint64(1)
    for i in range(len(edges)):
        at = np.uint64(start + i)
        # Each round permutes the numbers of `bits` bits. Repeating until the result is in range permutes the facts.
        while True:
            for key in keys:
                at = (at * (key | one) + (key >> np.uint64(32))) & mask
                at ^= at >> shift
            if at < np.uint64(len(facts)):
                break
        edges[i, 0] = at
        edges[i, 1] = ((at + keys[0]) * (keys[1] | one) ^ (at + keys[2]) * (keys[3] | one)) >> np.uint64(63)
    for i in range(len(edges)):  # A loop of its own, so that the cache misses overlap.
        fact, backward = facts[edges[i, 0]], edges[i, 1]
        step = _backward(fact[1]) if backward else _forward(fact[1])
        edges[i, 0], edges[i, 1], edges[i, 2] = fact[2 * backward], step, fact[2 - 2 * backward]


@kernel
def _touch(table: np.ndarray, sums: np.ndarray, row: int) -> None:
    """Have the processor look up a row's memory page early.

    In a large table that look-up takes longer than loading the row, unless many are under way together.
    """
    prefetch(table, row * table.shape[1])
    prefetch(sums, row)


@kernel
def _fetch(table: np.ndarray, row: int) -> None:
    dim = table.shape[1]
    for d in range(0, dim, 16):
        prefetch(table, row * dim + d)
    prefetch(table, row * dim + dim - 1)


@rowwise()
def _aim(point: Any, gradient: Any, anchor: Any, relation: Any, direction: Any, zero: Any) -> None:
    point[:] = anchor[:] + direction * relation[:]
    gradient[:] = zero


@rowwise()
def _pull(point: Any, gradient: Any, row: Any, weight: Any, step: Any) -> None:
    """Move a row towards the point (away, if negative), and add the other half of that force to the gradient."""
    sign = (point[:] - row[:]).sign()
    gradient[:] += weight * sign
    row[:] += step * sign


@rowwise(sums=1)
def _squares(row: Any) -> Any:
    return row[:] * row[:]


@rowwise()
def _descend(gradient: Any, anchor: Any, relation: Any, anchor_step: Any, relation_step: Any) -> None:
    anchor[:] -= anchor_step * gradient[:]
    relation[:] -= relation_step * gradient[:]


@kernel
def _softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


@kernel
def _train(
    entities: np.ndarray,
    relations: np.ndarray,
    entity_sums: np.ndarray,
    relation_sums: np.ndarray,
    edges: np.ndarray,
    negatives: np.ndarray,
    all_negatives: np.ndarray,
    block: int,
    margin: f32,
    temperature: f32,
    rate: f32,
    floor: f32,
    point: np.ndarray,
    gradient: np.ndarray,
    distances: np.ndarray,
    weights: np.ndarray,
    picks: np.ndarray,
) -> float:
    dim, k = entities.shape[1], negatives.shape[1]
    loss, unspent_weight, per_floor = 0.0, _WHOLE // 2, f32(1) / max(floor, f32(1e-20))
    for b in range(len(negatives)):
        drawn, upcoming = negatives[b], negatives[min(b + 1 + (_AHEAD - 1) // block, len(negatives) - 1)]
        for i in range(b * block, min((b + 1) * block, len(edges))):
            if i % _GROUP == 0:
                for later in range(i + _GROUP, min(i + 2 * _GROUP, len(edges))):
                    _touch(entities, entity_sums, edges[later, 0])
                    _touch(entities, entity_sums, edges[later, 2])
                    _touch(relations, relation_sums, _relation_of(edges[later, 1]))
                for later in range((i + _GROUP + block - 1) * k // block, (i + 2 * _GROUP + block - 1) * k // block):
                    _touch(entities, entity_sums, all_negatives[min(later, len(all_negatives) - 1)])
            coming_edge = edges[min(i + _AHEAD, len(edges) - 1)]
            _fetch(entities, coming_edge[0])  # Fetches are spread out: a burst of them stalls the processor.
            anchor, relation, target = edges[i, 0], _relation_of(edges[i, 1]), edges[i, 2]
            direction = f32(1 - 2 * _is_backward(edges[i, 1]))
            anchor_row, relation_row = entities[anchor], relations[relation]
            _aim(point, gradient, anchor_row, relation_row, direction, 0)

            distance = l1(point, entities[target])
            for j in range(0, k - 3, 4):
                distances[j], distances[j + 1], distances[j + 2], distances[j + 3] = l1_four(
                    point, entities[drawn[j]], entities[drawn[j + 1]], entities[drawn[j + 2]], entities[drawn[j + 3]]
                )
            for j in range(k - k % 4, k):
                distances[j] = l1(point, entities[drawn[j]])
            _fetch(entities, coming_edge[2])
            nearest, total = _FAR, f32(0)
            for j in range(k):
                if drawn[j] == target:
                    distances[j] = _FAR
                nearest = min(nearest, distances[j])
            for j in range(k):
                weights[j] = exp(temperature * (nearest - distances[j]))
                total += weights[j]
            if i % LOSS_EVERY == 0:
                loss += _softplus(distance - margin) / 2
                for j in range(k):
                    loss += weights[j] / total * _softplus(margin - distances[j]) / 2
            for j in range(k):
                weights[j] /= total * (f32(1) + exp(distances[j] - margin))

            for j in range(i - b * block, k, block):
                _fetch(entities, upcoming[j])
            count = 0
            for j in range(k):  # Pick a negative whenever the weights add up to another `floor`, with no branch.
                unspent_weight += int(min(weights[j] * per_floor, f32(1)) * f32(_WHOLE))
                picks[count] = j
                count += unspent_weight >> _BITS
                unspent_weight &= _WHOLE - 1
            for j in picks[:count]:
                weight = max(weights[j], floor)
                entity_sums[drawn[j]] += weight * weight
                _pull(point, gradient, entities[drawn[j]], -weight, -weight * rate / np.sqrt(entity_sums[drawn[j]]))
            weight = f32(1) / (f32(1) + exp(margin - distance))
            entity_sums[target] += weight * weight
            _pull(point, gradient, entities[target], weight, weight * rate / np.sqrt(entity_sums[target]))

            _fetch(relations, _relation_of(coming_edge[1]))
            square = _squares(gradient) / f32(dim)
            entity_sums[anchor] += square
            relation_sums[relation] += square
            anchor_step = rate / np.sqrt(entity_sums[anchor])
            relation_step = direction * rate / np.sqrt(relation_sums[relation])
            _descend(gradient, anchor_row, relation_row, anchor_step, relation_step)
    return loss
