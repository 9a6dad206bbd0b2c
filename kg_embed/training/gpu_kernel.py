"""The rule of `step.py` in Triton. Each program works through blocks of edges, and updates rows atomically."""

import math

import torch
import triton
import triton.language as tl

from kg_embed.training.step import LOSS_EVERY, Rule, Tables, block_size

_CHUNK = 1 << 22  # Facts in one launch.
_FACTS_A_PROGRAM = 256  # Programs see each other's updates late. Few of them on a small graph keeps its hubs stable.
_MOST_PROGRAMS = 4096
_LOSS_EVERY = tl.constexpr(LOSS_EVERY)


def train_bucket(
    tables: Tables, facts: torch.Tensor, pool: torch.Tensor, negatives: int, rule: Rule, seed: int
) -> float:
    """Visit every fact once, and return the mean loss. The bucket's facts and pool are on the tables' device."""
    generator = torch.Generator(facts.device).manual_seed(seed)

    def draw(limit: int, *shape: int) -> torch.Tensor:
        return torch.randint(limit, shape, generator=generator, device=facts.device, dtype=torch.int32)

    loss = 0.0
    for chunk in torch.randperm(len(facts), generator=generator, device=facts.device).split(_CHUNK):
        edges, backward = facts[chunk], draw(2, len(chunk))
        edges = torch.where(backward[:, None] == 1, edges.flip(1), edges)
        edges[:, 1] = 2 * edges[:, 1] + backward
        drawn = pool[draw(len(pool), math.ceil(len(edges) / block_size(negatives)), negatives)]
        loss += train_edges(tables, edges, drawn, rule) * len(edges)
    return loss / len(facts)


def train_edges(tables: Tables, edges: torch.Tensor, negatives: torch.Tensor, rule: Rule) -> float:
    """Train on (n, 3) edges with (blocks, k) negatives. Returns the mean loss of a sample of the edges."""
    dim, (blocks, k) = tables.entities.shape[1], negatives.shape
    width, padded = triton.next_power_of_2(dim), triton.next_power_of_2(k)
    tile = max(1, min(padded, 4096 // width))
    programs = max(1, min(blocks, len(edges) // _FACTS_A_PROGRAM, _MOST_PROGRAMS))
    losses = torch.zeros(programs, device=edges.device)
    sizes = {"DIM": dim, "WIDTH": width, "K": k, "TILE": tile, "TILES": padded // tile, "BLOCK": block_size(k)}
    with torch.cuda.device_of(edges):
        warps = max(1, min(4, tile * width // 1024))
        _train[(programs,)](*tables, edges, negatives, losses, len(edges), *map(float, rule), **sizes, num_warps=warps)
    return losses.sum().item() / math.ceil(len(edges) / LOSS_EVERY)


@triton.jit
def _softplus(x):  # type: ignore[no-untyped-def]
    return tl.maximum(x, 0.0) + tl.log(1.0 + tl.exp(-tl.abs(x)))


@triton.jit
def _step_size(sums, square, rate, mask):  # type: ignore[no-untyped-def]
    """Add to rows' Adagrad sums. The atomic result counts concurrent updates, which damps the steps of a hub."""
    before = tl.atomic_add(sums, square, mask=mask, sem="relaxed")
    return rate / tl.sqrt(tl.where(mask, before + square, 1.0))


@triton.jit
def _load(rows, mask):  # type: ignore[no-untyped-def]
    """Load past the L1 cache, which atomic updates do not reach."""
    return tl.load(rows, mask=mask, other=0.0, cache_modifier=".cg")


@triton.jit(do_not_specialize=["count"])
def _train(  # type: ignore[no-untyped-def]
    entities, relations, entity_sums, relation_sums, edges, negatives, losses, count, margin, temperature, rate, floor,
    DIM: tl.constexpr, WIDTH: tl.constexpr, K: tl.constexpr, TILE: tl.constexpr, TILES: tl.constexpr,
    BLOCK: tl.constexpr,
):  # fmt: skip
    d, lane, tile_of = tl.arange(0, WIDTH), tl.arange(0, TILE), tl.arange(0, TILES)[:, None]
    inside = d < DIM
    loss = tl.zeros((), tl.float32)
    owed = loss + floor / 2
    i = tl.program_id(0) * BLOCK
    while i < count:
        anchor = tl.load(edges + 3 * i).to(tl.int64)
        step = tl.load(edges + 3 * i + 1).to(tl.int64)
        target = tl.load(edges + 3 * i + 2).to(tl.int64)
        drawn_at = negatives + (i // BLOCK).to(tl.int64) * K + lane
        relation, is_backward = step >> 1, step & 1  # As in `graph/steps.py`, whose functions Triton cannot call.
        direction = (1 - 2 * is_backward).to(tl.float32)
        anchor_row, relation_row = entities + anchor * DIM + d, relations + relation * DIM + d
        target_row = entities + target * DIM + d
        point = _load(anchor_row, inside) + direction * _load(relation_row, inside)
        gap = point - _load(target_row, inside)
        distance = tl.sum(tl.abs(gap))

        distances = tl.zeros((TILES, TILE), tl.float32)
        for t in range(TILES):
            drawn = tl.load(drawn_at + t * TILE, mask=t * TILE + lane < K, other=-1).to(tl.int64)
            real = (drawn >= 0) & (drawn != target)
            rows = _load(entities + drawn[:, None] * DIM + d[None, :], real[:, None] & inside[None, :])
            found = tl.where(real, tl.sum(tl.abs(point[None, :] - rows), axis=1), 1e30)
            distances = tl.where(tile_of == t, found[None, :], distances)
        weights = tl.exp(temperature * (tl.min(distances) - distances))
        weights /= tl.sum(weights)
        if i % _LOSS_EVERY == 0:
            loss += (_softplus(distance - margin) + tl.sum(weights * _softplus(margin - distances))) / 2
        weights *= tl.sigmoid(tl.maximum(margin - distances, -80.0))

        gradient = tl.zeros((WIDTH,), tl.float32)
        for t in range(TILES):
            pushes = tl.sum(tl.where(tile_of == t, weights, 0.0), axis=0)
            if floor > 0:
                small = tl.where(pushes < floor, pushes, 0.0)
                running = owed + tl.cumsum(small, 0)
                due = tl.floor(running / floor) > tl.floor((running - small) / floor)
                pushes = tl.where(pushes < floor, tl.where(due, floor, 0.0), pushes)
                owed = (owed + tl.sum(small)) % floor
            drawn = tl.load(drawn_at + t * TILE, mask=t * TILE + lane < K, other=-1).to(tl.int64)
            pushed = (pushes > 0) & (drawn >= 0)
            cells, mask = entities + drawn[:, None] * DIM + d[None, :], pushed[:, None] & inside[None, :]
            forces = tl.where(mask, tl.where(point[None, :] >= _load(cells, mask), -1.0, 1.0) * pushes[:, None], 0.0)
            sizes = _step_size(entity_sums + drawn, pushes * pushes, rate, pushed)
            tl.atomic_add(cells, sizes[:, None] * forces, mask=mask, sem="relaxed")
            gradient += tl.sum(forces, axis=0)

        weight = tl.sigmoid(distance - margin)
        force = tl.where(inside, tl.where(gap >= 0, weight, -weight), 0.0)
        gradient += force
        square = tl.sum(gradient * gradient) / DIM
        target_step = _step_size(entity_sums + target, weight * weight, rate, i < count)
        anchor_step = _step_size(entity_sums + anchor, square, rate, i < count)
        relation_step = _step_size(relation_sums + relation, square, rate, i < count)
        tl.atomic_add(target_row, target_step * force, mask=inside, sem="relaxed")
        tl.atomic_add(anchor_row, -anchor_step * gradient, mask=inside, sem="relaxed")
        tl.atomic_add(relation_row, -direction * relation_step * gradient, mask=inside, sem="relaxed")

        tl.debug_barrier()  # The next edge sees this one's updates, whichever warp made them.
        i += 1
        if i % BLOCK == 0:
            i += (tl.num_programs(0) - 1) * BLOCK
    tl.store(losses + tl.program_id(0), loss)
