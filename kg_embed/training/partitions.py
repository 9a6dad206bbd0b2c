"""Training a table that no process holds whole, on the plan of PyTorch-BigGraph.

Node n is row n // P of partition n % P. A bucket holds the facts between two partitions, and a share of the facts
inside each. An epoch is a round-robin tournament of P - 1 rounds: in a round every partition meets one other, so
workers never hold the same one. Partitions pass between workers as checkpoint files.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from kg_embed.training.checkpoint import SCRATCH, Checkpoint
from kg_embed.training.job import Job
from kg_embed.training.step import INITIAL_SUM, Bucket, Tables, randomise
from kg_embed.training.workers import Workers

if TYPE_CHECKING:
    import torch

    from kg_embed.training.loop import FusedTrainingLoop


def partition_rows(job: Job) -> int:
    return -(-job.nodes // job.partitions)


def rounds(partitions: int) -> list[list[tuple[int, int]]]:
    """Every pair of an even number of partitions once, in rounds of disjoint pairs."""
    last = partitions - 1
    meetings = [
        [(r, last)] + [((r + i) % last, (r - i) % last) for i in range(1, partitions // 2)] for r in range(last)
    ]
    return [[(min(pair), max(pair)) for pair in pairs] for pairs in meetings]


def write_buckets(job: Job, facts: np.ndarray, literal: np.ndarray, checkpoint: Checkpoint) -> None:
    """Sort the facts by bucket, numbered as rows of the two partitions laid end to end."""
    count, rows = job.partitions, partition_rows(job)
    head, tail = facts[:, 0] % count, facts[:, 2] % count
    partner = (head + 1 + np.arange(len(facts), dtype=np.uint32) % (count - 1)) % count
    other = np.where(head == tail, partner, tail).astype(np.int32)
    high = np.maximum(head, other)
    buckets = np.minimum(head, other) * count + high
    local = facts.copy()
    for column, partition in ((0, head), (2, tail)):
        local[:, column] = facts[:, column] // count + np.int32(rows) * (partition == high)
    checkpoint.put("facts", local[buckets.argsort(kind="stable")], SCRATCH)
    checkpoint.put("offsets", np.r_[0, np.bincount(buckets, minlength=count * count).cumsum()], SCRATCH)
    is_entity = np.r_[~literal, np.zeros(count * rows - job.nodes, bool)]
    checkpoint.put("is-entity", np.ascontiguousarray(is_entity.reshape(rows, count).T), SCRATCH)


def assemble(job: Job, checkpoint: Checkpoint, generation: int) -> np.ndarray:
    """The (nodes, dim) table, written a slab at a time and memory-mapped."""
    rows, dim, path = partition_rows(job), job.recipe.dim, checkpoint.path("whole", SCRATCH)
    step = max(1, (1 << 22) // (job.partitions * dim))
    with path.open("wb") as file:
        for start in range(0, rows, step):
            slab = np.empty((job.partitions, min(step, rows - start), dim), np.float32)
            for partition, out in enumerate(slab):
                checkpoint.get(f"entities-{partition}", generation, out, start)
            file.write(slab.swapaxes(0, 1).tobytes())
    return np.memmap(path, np.float32, "r+", shape=(job.nodes, dim))


class Buckets:
    """One worker's buckets for an epoch. While one is yielded, its two partitions are the model's entity table."""

    def __init__(self, job: Job, loop: "FusedTrainingLoop", checkpoint: Checkpoint, workers: Workers) -> None:
        self.job, self.loop, self.checkpoint, self.workers = job, loop, checkpoint, workers
        self.offsets = checkpoint.get("offsets", SCRATCH, np.empty(job.partitions**2 + 1, np.int64))
        self.rows = partition_rows(job)

    def __len__(self) -> int:
        return (self.job.partitions - 1) * self.job.partitions // 2 // self.workers.count

    def __iter__(self) -> Iterator[Bucket]:
        tables, state, done = self.loop.tables, self.checkpoint.state, self.loop._epoch
        source = state.generation if done == state.epoch else self.checkpoint.working
        schedule = rounds(self.job.partitions)
        for number in np.random.default_rng((self.job.recipe.seed, done)).permutation(len(schedule)):
            before = [table.cpu().numpy().copy() for table in (tables.relations, tables.relation_sums)]
            for pair in schedule[number][self.workers.rank :: self.workers.count]:
                for partition, vectors, sums in self._slots(tables, pair):
                    self._load(partition, source, vectors, sums)
                yield self._bucket(*pair)
                for partition, vectors, sums in self._slots(tables, pair):
                    self.checkpoint.put(f"entities-{partition}", vectors.cpu().numpy())
                    self.checkpoint.put(f"sums-{partition}", sums.cpu().numpy())
            self._merge_relations(tables, *before)
            source = self.checkpoint.working

    def _slots(self, tables: Tables, pair: tuple[int, int]) -> Iterator[tuple]:
        return zip(pair, tables.entities.split(self.rows), tables.entity_sums.split(self.rows), strict=True)

    def _load(self, partition: int, generation: int, *slots: "torch.Tensor") -> None:
        vectors, sums = hosts = [slot.cpu() for slot in slots]  # The slots themselves, unless they are on a GPU.
        if generation:
            self.checkpoint.get(f"entities-{partition}", generation, vectors.numpy())
            self.checkpoint.get(f"sums-{partition}", generation, sums.numpy())
        else:
            randomise(vectors.numpy(), self.job.recipe.margin, (self.job.recipe.seed, 2, partition))
            sums.fill_(INITIAL_SUM)
        for slot, host in zip(slots, hosts, strict=True):
            slot.copy_(host)

    def _bucket(self, low: int, high: int) -> Bucket:
        start, stop = self.offsets[low * self.job.partitions + high :][:2]
        facts = self.checkpoint.get("facts", SCRATCH, np.empty((stop - start, 3), np.int32), start)
        masks = [self.checkpoint.get("is-entity", SCRATCH, np.empty((1, self.rows), bool), p) for p in (low, high)]
        return Bucket(facts, np.flatnonzero(masks).astype(np.int32))

    def _merge_relations(self, tables: Tables, vectors: np.ndarray, sums: np.ndarray) -> None:
        """Average the workers' moves, each weighted by the gradient that it saw. A sum would overshoot."""
        seen = tables.relation_sums.cpu().numpy()[:, None] - sums[:, None]
        totals = self.workers.total(np.c_[seen * (tables.relations.cpu().numpy() - vectors), seen])
        merged = vectors + totals[:, :-1] / np.maximum(totals[:, -1:], 1e-20)
        tables.relations.copy_(tables.relations.new_tensor(merged))
        tables.relation_sums.copy_(tables.relations.new_tensor(sums + totals[:, -1]))
