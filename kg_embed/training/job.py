"""The plan of one training run, and whether this machine can hold it."""

import hashlib
import json
import math
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from kg_embed.errors import KgqaError
from kg_embed.machine import free_memory
from kg_embed.settings import EmbedSettings, Recipe
from kg_embed.training.workers import Workers

_MOST_PARTITIONS = 256
_RUNTIME = 500e6  # Bytes that the libraries take.


@dataclass(frozen=True)
class Job:
    key: str
    recipe: Recipe
    nodes: int
    relations: int
    facts: int
    partitions: int  # 1, or an even number of which a worker holds two at a time.
    validates: bool

    @classmethod
    def plan(
        cls,
        facts: np.ndarray,
        literal: np.ndarray,
        relations: int,
        valid: np.ndarray | None,
        settings: EmbedSettings,
        workers: Workers,
    ) -> "Job":
        recipe = settings.recipe(int((~literal).sum()), len(facts))
        table, limit = 4 * len(literal) * recipe.dim, settings.max_memory or math.inf
        partitions = 1
        if workers.count > 1 or table > limit:
            partitions = 2 * workers.count * max(1, math.ceil(table / workers.count / limit))
            if recipe.model != "TransE":
                raise KgqaError(
                    f"Only TransE can be trained in partitions (torchrun, --max-memory), not {recipe.model}."
                )
            if partitions > max(_MOST_PARTITIONS, 2 * workers.count):
                least = _size(2 * table / _MOST_PARTITIONS)
                raise KgqaError(f"--max-memory is too small for {_size(table)} of vectors. Give it at least {least}.")
        key = hashlib.sha256(repr((recipe, relations, partitions)).encode())
        for array in (facts, literal, facts[:0] if valid is None else valid):
            key.update(np.ascontiguousarray(array).reshape(-1).data)
        return cls(key.hexdigest(), recipe, len(literal), relations, len(facts), partitions, valid is not None)

    def save(self, folder: Path) -> None:
        (folder / "job.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> "Job":
        try:
            fields = json.loads((folder / "job.json").read_bytes())
        except FileNotFoundError as error:
            raise KgqaError(f"This worker cannot see {folder}. Put --kb on a disk that all workers share.") from error
        return cls(**fields | {"recipe": Recipe(**fields["recipe"])})

    @property
    def table_bytes(self) -> int:
        return 4 * self.nodes * self.recipe.dim

    @property
    def held_bytes(self) -> int:
        """What one process holds of the vectors and their optimiser state."""
        if self.recipe.model != "TransE":
            return 6 * self.table_bytes  # Dense gradients, Adam's two moments, and its temporaries.
        return self.table_bytes * min(2, self.partitions) // self.partitions

    def check_memory(self, workers: Workers, gpu_free: int | None) -> None:
        needed, free = workers.local_count * (self.held_bytes + 8 * self.nodes + _RUNTIME), free_memory()
        kind = "memory"
        if gpu_free is not None and self.held_bytes + 40 * self.facts > gpu_free:
            needed, free, kind = self.held_bytes + 40 * self.facts, gpu_free, "GPU memory"
        if needed > free:
            raise KgqaError(
                f"Training needs about {_size(needed)} of {kind}, and {_size(free)} is free. Lower --dim, or train "
                f"TransE in partitions with --max-memory {_size(free / 2 / workers.local_count)}."
            )

    def check_disk(self, folder: Path) -> None:
        """The disk must hold two checkpoints, or one and the result with its index.

        An earlier attempt's files count as free, since they will be reused.
        """
        state = self.table_bytes * (1 if self.recipe.model == "TransE" else 3)
        needed = state * (2 + self.validates) + self.table_bytes * 0.3
        if self.partitions > 1:
            needed += 2 * self.table_bytes + 12 * self.facts
        free = shutil.disk_usage(folder).free + sum(path.stat().st_size for path in folder.iterdir())
        if needed > free:
            raise KgqaError(
                f"Embedding needs about {_size(needed)} of disk in {folder.parent}, and {_size(free)} is free. "
                "Free some space, lower --dim, or choose another --kb."
            )


def _size(size: float) -> str:
    return f"{size / 1e9:.1f}GB" if size >= 1e9 else f"{math.ceil(size / 1e6)}MB"
