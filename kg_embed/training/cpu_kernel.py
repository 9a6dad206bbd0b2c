"""The rule of `step.py` in Numba. Threads update the tables without locks."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from kg_embed.simd import exp, f32, kernel, l1, l1_four, prefetch
from kg_embed.training.step import Bucket, Rule, Tables, block_size

_CHUNK = 16_384  # Facts in one task for a thread.
_AHEAD = 4  # How many edges early a row is fetched.
_FAR = f32(1e30)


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

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(run, starts)) / len(bucket.facts)


def train_edges(tables: Tables, edges: np.ndarray, negatives: np.ndarray, rule: Rule) -> float:
    """Train on (n, 3) edges with (blocks, k) negatives. Returns the mean loss of each block's first edge."""
    dim, k = tables.entities.shape[1], negatives.shape[1]
    scratch = [np.empty(size, f32) for size in (dim, dim, k, k)]
    arrays = map(np.asarray, tables)
    return _train(*arrays, edges, negatives, block_size(k), *map(f32, rule), *scratch) / len(negatives)


@kernel
def _draw_edges(facts: np.ndarray, start: int, keys: np.ndarray, edges: np.ndarray) -> None:
    """Fill in a stretch of a keyed permutation of the facts. It is computed, so the order takes no memory."""
    bits = 1
    while 1 << bits < len(facts):
        bits += 1
    mask, shift, one = np.uint64((1 << bits) - 1), np.uint64((bits + 1) // 2), np.uint64(1)
    for i in range(len(edges)):
        at = np.uint64(start + i)
        while True:  # Each line is a bijection on `bits` bits. Repeating until in range keeps it one on the facts.
            for key in keys:
                at = (at * (key | one) + (key >> np.uint64(32))) & mask
                at ^= at >> shift
            if at < np.uint64(len(facts)):
                break
        edges[i, 0] = at
        edges[i, 1] = ((at + keys[0]) * (keys[1] | one) ^ (at + keys[2]) * (keys[3] | one)) >> np.uint64(63)
    for i in range(len(edges)):  # A loop of its own, so that the cache misses overlap.
        fact, backward = facts[edges[i, 0]], edges[i, 1]
        edges[i, 0], edges[i, 1], edges[i, 2] = fact[2 * backward], 2 * fact[1] + backward, fact[2 - 2 * backward]


@kernel
def _fetch(table: np.ndarray, sums: np.ndarray, row: int) -> None:
    dim = table.shape[1]
    for d in range(0, dim + 15, 16):
        prefetch(table, row * dim + d)
    prefetch(sums, row)


@kernel
def _pull(point: np.ndarray, gradient: np.ndarray, row: np.ndarray, weight: f32, step: f32) -> None:
    """Move a row towards the point (away, if negative), and add the other half of that force to the gradient."""
    for d in range(len(point)):
        sign = np.copysign(f32(1), point[d] - row[d])
        gradient[d] += weight * sign
        row[d] += step * sign


@kernel
def _descend(row: np.ndarray, gradient: np.ndarray, step: f32) -> None:
    for d in range(len(row)):
        row[d] -= step * gradient[d]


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
    block: int,
    margin: f32,
    temperature: f32,
    rate: f32,
    floor: f32,
    point: np.ndarray,
    gradient: np.ndarray,
    distances: np.ndarray,
    weights: np.ndarray,
) -> float:
    dim, k = entities.shape[1], negatives.shape[1]
    loss, owed = 0.0, floor / f32(2)
    for b in range(len(negatives)):
        drawn, upcoming = negatives[b], negatives[min(b + 1 + (_AHEAD - 1) // block, len(negatives) - 1)]
        for i in range(b * block, min((b + 1) * block, len(edges))):
            soon = edges[min(i + _AHEAD, len(edges) - 1)]
            _fetch(entities, entity_sums, soon[0])
            _fetch(relations, relation_sums, soon[1] >> 1)
            _fetch(entities, entity_sums, soon[2])
            for j in range(i - b * block, k, block):
                _fetch(entities, entity_sums, upcoming[j])

            anchor, relation, target = edges[i, 0], edges[i, 1] >> 1, edges[i, 2]
            direction = f32(1 - 2 * (edges[i, 1] & 1))
            anchor_row, relation_row = entities[anchor], relations[relation]
            for d in range(dim):
                point[d] = anchor_row[d] + direction * relation_row[d]
                gradient[d] = 0

            distance = l1(point, entities[target])
            for j in range(0, k - 3, 4):
                distances[j], distances[j + 1], distances[j + 2], distances[j + 3] = l1_four(
                    point, entities[drawn[j]], entities[drawn[j + 1]], entities[drawn[j + 2]], entities[drawn[j + 3]]
                )
            for j in range(k - k % 4, k):
                distances[j] = l1(point, entities[drawn[j]])
            nearest, total = _FAR, f32(0)
            for j in range(k):
                if drawn[j] == target:
                    distances[j] = _FAR
                nearest = min(nearest, distances[j])
            for j in range(k):
                weights[j] = exp(temperature * (nearest - distances[j]))
                total += weights[j]
            if i == b * block:
                loss += _softplus(distance - margin) / 2
                for j in range(k):
                    loss += weights[j] / total * _softplus(margin - distances[j]) / 2
            for j in range(k):
                weights[j] /= total * (f32(1) + exp(distances[j] - margin))

            for j in range(k):
                weight = weights[j]
                if weight < floor:
                    owed += weight
                    if owed < floor:
                        continue
                    owed, weight = owed - floor, floor
                entity_sums[drawn[j]] += weight * weight
                _pull(point, gradient, entities[drawn[j]], -weight, -weight * rate / np.sqrt(entity_sums[drawn[j]]))
            weight = f32(1) / (f32(1) + exp(margin - distance))
            entity_sums[target] += weight * weight
            _pull(point, gradient, entities[target], weight, weight * rate / np.sqrt(entity_sums[target]))

            square = f32(0)
            for d in range(dim):
                square += gradient[d] * gradient[d]
            entity_sums[anchor] += square / f32(dim)
            relation_sums[relation] += square / f32(dim)
            _descend(anchor_row, gradient, rate / np.sqrt(entity_sums[anchor]))
            _descend(relation_row, gradient, direction * rate / np.sqrt(relation_sums[relation]))
    return loss
