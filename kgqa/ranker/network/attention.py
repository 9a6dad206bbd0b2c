"""The five views of attention and their fusion (equations 10 to 22), shared by both tasks."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kgqa.ranker.config import VIEWS, RankerConfig


class Side(NamedTuple):
    """A question or an answer at each level of the network, as (pairs, length, width)."""

    mask: Tensor  # (pairs, length)
    word_embeddings: Tensor  # E_W
    knowledge_embeddings: Tensor  # E_K
    words: Tensor  # H_W
    knowledge: Tensor  # H_K
    shared: Tensor  # S


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, -1e4).softmax(-1)


def masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    weights = mask[..., None].to(x.dtype)
    return (x * weights).sum(1) / weights.sum(1)


def masked_max(x: Tensor, mask: Tensor) -> Tensor:
    return x.masked_fill(~mask[..., None], -1e4).amax(1)


class TwoWay(nn.Module):
    """Equations 10 to 12 and 19 to 21: each position is weighted by its best match on the other side."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.u = nn.Parameter(torch.eye(width) * 2 / width)

    def forward(self, q: Tensor, a: Tensor, q_mask: Tensor, a_mask: Tensor) -> tuple[Tensor, Tensor]:
        match = torch.tanh(q @ self.u @ a.transpose(1, 2))
        best_for_q, best_for_a = masked_max(match.transpose(1, 2), a_mask), masked_max(match, q_mask)
        return masked_softmax(best_for_q, q_mask), masked_softmax(best_for_a, a_mask)


class Semantic(nn.Module):
    """Equations 13 to 18: each position is weighted against the other side's pooled meaning."""

    def __init__(self, width: int, pool_by_max: bool) -> None:
        super().__init__()
        self.pool = masked_max if pool_by_max else masked_mean
        self.project_q, self.project_a = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.score_q, self.score_a = (nn.Linear(width, 1, bias=False) for _ in range(2))

    def forward(self, q: Tensor, a: Tensor, q_mask: Tensor, a_mask: Tensor) -> tuple[Tensor, Tensor]:
        for_q = self.score_q(torch.tanh(self.project_a(self.pool(a, a_mask))[:, None] + self.project_q(q)))
        for_a = self.score_a(torch.tanh(self.project_q(self.pool(q, q_mask))[:, None] + self.project_a(a)))
        return masked_softmax(for_q[..., 0], q_mask), masked_softmax(for_a[..., 0], a_mask)


class MultiViewAttention(nn.Module):
    """With no views every position gets the same weight, which is MTQA-net's average pooling."""

    def __init__(self, config: RankerConfig) -> None:
        super().__init__()
        views = (
            TwoWay(config.embedding_dim),
            TwoWay(config.knowledge_dim),
            Semantic(config.word_dim, pool_by_max=False),
            Semantic(2 * config.filters, pool_by_max=True),
            TwoWay(2 * config.shared_dim),
        )
        self.views = nn.ModuleDict({name: v for name, v in zip(VIEWS, views, strict=True) if name in config.views})

    def forward(self, q: Side, a: Side) -> tuple[Tensor, Tensor]:
        """For each side (pairs, views + 1, length): the weights of each view, then their fusion."""
        levels = dict(zip(VIEWS, zip(q[1:], a[1:], strict=True), strict=True))
        weights = [view(*levels[name], q.mask, a.mask) for name, view in self.views.items()]
        return _fuse([pair[0] for pair in weights], q.mask), _fuse([pair[1] for pair in weights], a.mask)


def _fuse(views: list[Tensor], mask: Tensor) -> Tensor:
    return torch.stack([*views, masked_softmax(sum(views, mask * 0.0), mask)], dim=1)
