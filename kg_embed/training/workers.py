"""The processes that torchrun started. Without torchrun there is one, and every collective call does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np

from kg_embed.errors import KgqaError

if TYPE_CHECKING:
    import torch

_LOST_CONTACT = (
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

            torch.distributed.all_reduce(torch.from_numpy(values))
        return values

    def wait(self) -> None:
        self.total(np.zeros(1))


ALONE = Workers()


@contextmanager
def join(gpu: "torch.device | None" = None) -> Iterator[Workers]:
    """With a `gpu`, its tensors can be exchanged too."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "LOCAL_WORLD_SIZE" not in os.environ:
        yield ALONE
        return
    import torch.distributed as dist

    dist.init_process_group("cpu:gloo,cuda:nccl" if gpu else "gloo", timeout=_PATIENCE, device_id=gpu)
    try:
        yield Workers(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")))
    except RuntimeError as error:
        if not isinstance(error, dist.DistError) and "gloo" not in str(error):
            raise
        raise KgqaError(_LOST_CONTACT.format(rank=dist.get_rank())) from error
    finally:
        dist.destroy_process_group()
