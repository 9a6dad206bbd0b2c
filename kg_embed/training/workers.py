"""The processes that torchrun started. Without torchrun there is one, and every collective call does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from kg_embed.errors import KgqaError

LOST_CONTACT = (
    "Worker {rank} lost contact with another worker, whose own output says why. "
    "Run the same command again to resume from the last checkpoint."
)
_PATIENCE = timedelta(hours=6)  # Others wait while the leader reads the graph. A dead peer is noticed at once.


@dataclass(frozen=True)
class Workers:
    rank: int = 0
    count: int = 1
    local_rank: int = 0
    local_count: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of an array over the workers, in place. Every worker waits here for the others."""
        if self.count > 1:
            import torch

            try:
                torch.distributed.all_reduce(torch.from_numpy(values))
            except RuntimeError as error:
                raise KgqaError(LOST_CONTACT.format(rank=self.rank)) from error
        return values

    def wait(self) -> None:
        self.total(np.zeros(1))


ALONE = Workers()


@contextmanager
def join() -> Iterator[Workers]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "LOCAL_WORLD_SIZE" not in os.environ:
        yield ALONE
        return
    import torch.distributed as dist

    dist.init_process_group("gloo", timeout=_PATIENCE)  # Only relation vectors travel this way, so GPUs use it too.
    try:
        yield Workers(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")))
    finally:
        dist.destroy_process_group()
