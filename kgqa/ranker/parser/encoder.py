"""Reads a question together with the schema, through relation-aware attention (Wang et al. 2020, RAT-SQL).

An adapted backbone reads the question alone. The published one reads each name of the schema alone, and only once.
Shapes: B questions, T word pieces, N items, A actions, and `width` numbers for each item.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from candidates.proposing.actions import OPS
from candidates.proposing.features import TIES, TRAITS
from kgqa.ranker.network.bert import Batch, Bert
from kgqa.ranker.parser.stored import ParserConfig

_SIMILARITIES = 4
PAIR_FEATURES = 2 * (TIES + _SIMILARITIES)


class Encoded(NamedTuple):
    items: Tensor  # (B, N, width)
    pairs: Tensor  # (B, N, N, PAIR_FEATURES)
    actions: Tensor  # (B, A, width) what each action is, once it has been taken
    keys: Tensor  # (B, A, width) what each action is chosen by
    memory: Tensor  # (B, 4 * heads, N, size) keys and values for the decoder's two attentions
    lacking: Tensor  # (B, N) for a word, the log-odds that the schema has nothing for it


def feed_forward(width: int, dropout: float) -> nn.Sequential:
    layers = nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
    return nn.Sequential(*layers, nn.Dropout(dropout))


def split_heads(x: Tensor, heads: int, size: int) -> Tensor:
    """(B, N, heads * size) to (B, heads, N, size)."""
    return x.reshape(x.shape[0], x.shape[1], heads, size).transpose(1, 2)


class RelationAwareLayer(nn.Module):
    """Attention in which what ties item i to item j adds to j's key and to its value."""

    def __init__(self, config: ParserConfig) -> None:
        super().__init__()
        self.heads, self.size = config.heads, config.width // config.heads
        self.norm = nn.LayerNorm(config.width)
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.pair_keys = nn.Parameter(torch.randn(self.size, PAIR_FEATURES) * 0.3)
        self.pair_bias = nn.Parameter(torch.randn(self.heads, 1, PAIR_FEATURES) * 1.5)
        self.pair_values = nn.Parameter(torch.randn(PAIR_FEATURES, self.size) * 0.5)
        self.mix = nn.Sequential(nn.Linear(config.width, config.width), nn.Dropout(config.dropout))
        self.feed_forward = feed_forward(config.width, config.dropout)

    def forward(self, x: Tensor, pairs: Tensor, padding: Tensor) -> Tensor:
        query, key, value = split_heads(self.qkv(self.norm(x)), 3 * self.heads, self.size).split(self.heads, dim=1)
        query = query * self.size**-0.5
        tied = (query @ self.pair_keys + self.pair_bias).transpose(1, 2) @ pairs.transpose(2, 3)
        weights = (query @ key.transpose(2, 3) + tied.transpose(1, 2) + padding[:, None, None]).softmax(-1)
        attended = (weights @ value).transpose(1, 2) + weights.transpose(1, 2) @ pairs @ self.pair_values
        x = x + self.mix(attended.flatten(2))
        return x + self.feed_forward(x)


class Backbone(nn.Module):
    """A BERT that gives a state for each word piece. Unless it `is_adapted`, it is the published one."""

    def __init__(self, config: ParserConfig, is_adapted: bool = True) -> None:
        super().__init__()
        self.bert = Bert(config.backbone, config.adapter * is_adapted, config.dropout)

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        batch = Batch(mask)
        return batch.unpack(self.bert(ids, ids * 0, batch)[1])


class SchemaEncoder(nn.Module):
    bits: Tensor

    def __init__(self, config: ParserConfig, text_width: int) -> None:
        super().__init__()
        self.register_buffer("bits", (torch.arange(256)[:, None] >> torch.arange(8) & 1).float(), persistent=False)
        self.width, self.heads = config.width, config.heads
        self.traits = nn.Linear(8 * ((TRAITS + 7) // 8), config.width)
        self.text = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(text_width, config.width))
        self.ends = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(2 * text_width, config.width, bias=False))
        self.layers = nn.ModuleList(RelationAwareLayer(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)
        self.ops = nn.Parameter(torch.randn(2, OPS, config.width) * 0.5)
        self.pointers = nn.Linear(config.width, 4 * config.width)
        self.memory = nn.Linear(config.width, 4 * config.width)
        self.lacking = nn.Linear(config.width, 1)
        nn.init.normal_(self.traits.weight, std=0.3)

    def forward(
        self,
        states: Tensor,
        piece_words: Tensor,
        spans: Tensor,
        names: Tensor,
        ends: Tensor,
        traits: Tensor,
        ties: Tensor,
        padding: Tensor,
    ) -> Encoded:
        """`states` (B, T, text) and `piece_words` (B, T) are the question's, and `spans` (B, N, 2) place items in it.

        `names` (B, N, 2, text) holds the mean state of an item's name and the state of its last piece. `ends`, of the
        same shape, is the knowledge channel: what a relation's heads and its tails are like, by the graph's vectors.
        `traits` (B, N, bytes) and `ties` (B, N, N, bytes) are bits. `padding` (B, N) is very negative for no item.
        """
        covers = (piece_words[:, None] >= spans[..., :1]) & (piece_words[:, None] < spans[..., 1:])
        covers = (covers & (spans[..., 1:] > 0)).to(states.dtype)
        said = covers @ states / covers.sum(-1, keepdim=True).clamp(min=1)
        x = self.text(said + names[:, :, 0]) + self.ends(ends.flatten(2))
        x = x + self.traits(F.embedding(traits, self.bits).flatten(2))
        others = F.normalize(torch.cat([names, ends], dim=2), dim=-1, eps=1e-4).flatten(1, 2)
        alike = 3 * F.normalize(said, dim=-1, eps=1e-4) @ others.transpose(1, 2)
        alike = alike.reshape(x.shape[0], x.shape[1], x.shape[1], _SIMILARITIES)
        one_way = torch.cat([F.embedding(ties, self.bits.to(alike.dtype)).flatten(3), alike], dim=-1)
        pairs = torch.cat([one_way, one_way.transpose(1, 2)], dim=-1)
        for layer in self.layers:
            x = layer(x, pairs, padding)
        items = self.norm(x)
        pointers = self.pointers(items).reshape(x.shape[0], -1, 2, self.width)
        actions, keys = (
            torch.cat([self.ops[use].to(pointers.dtype).expand(x.shape[0], -1, -1), pointers[:, :, use]], dim=1)
            for use in range(2)
        )
        memory = split_heads(self.memory(items), 4 * self.heads, self.width // self.heads)
        return Encoded(items, pairs, actions, keys, memory, self.lacking(items)[..., 0])
