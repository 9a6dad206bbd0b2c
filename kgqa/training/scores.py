"""A batch's scores, and the listwise losses on them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from candidates.paths.search import SLOTS
from candidates.paths.walker import MAX_HOPS

ABSENT = -1e4  # The logit where a question has fewer candidates than the batch's widest.
# For each length of path, the question's query that each hop is matched with.
_QUERY_OF_HOP = np.array([(0,) * MAX_HOPS, *(slots + (0,) * (MAX_HOPS - len(slots)) for slots in SLOTS)])


@dataclass(frozen=True)
class FirstStage:
    """A batch of fact examples after the encoder."""

    queries: Tensor  # (questions, 6, width)
    vectors: Tensor  # (steps, width)
    paths: np.ndarray  # (questions, paths, MAX_HOPS) rows of `vectors`, padded with -1
    gold: Tensor  # (questions, paths)

    def scores(self, vectors: Tensor | None = None) -> Tensor:
        """(questions, paths): the sum over a path's hops of the step's product with that hop's query."""
        products = (self.queries @ (self.vectors if vectors is None else vectors).T).flatten(1)
        is_hop = torch.as_tensor(self.paths >= 0, device=products.device)
        cells = _QUERY_OF_HOP[(self.paths >= 0).sum(axis=2)] * len(self.vectors) + self.paths.clip(min=0)
        hops = products.gather(1, torch.as_tensor(cells, device=products.device).flatten(1)).view(is_hop.shape)
        return (hops * is_hop).sum(2).masked_fill(~is_hop[..., 0], ABSENT)


@dataclass(frozen=True)
class Output:
    """(questions, candidates) logits, ABSENT where there is none, and their labels."""

    logits: Tensor
    gold: Tensor
    first_stage: FirstStage | None = None
    salience_loss: Tensor | float = 0.0


def ranking_loss(logits: Tensor, gold: Tensor) -> Tensor:
    """A right candidate should beat the wrong ones and "none of these", whose logit is 0. That should beat them too."""
    everything = F.pad(logits, (0, 1)).logsumexp(1)
    wrong = F.pad(logits.masked_fill(gold, ABSENT), (0, 1)).logsumexp(1)
    return ((everything - logits.masked_fill(~gold, ABSENT).logsumexp(1)) * gold.any(1) + 0.2 * wrong).mean()


def each_above_the_wrong(logits: Tensor, gold: Tensor) -> Tensor:
    """Every right candidate should beat all the wrong ones."""
    each = F.softplus(logits.masked_fill(gold, ABSENT).logsumexp(1, keepdim=True) - logits) * gold
    return (each.sum(1) / gold.sum(1).clamp(min=1)).mean()
