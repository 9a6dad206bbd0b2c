"""A frozen BERT with low-rank adapters, arranged for speed: fused projections, and no work on padding."""

import json

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from kg_embed.errors import KgqaError
from kgqa.ranker.backbone import WEIGHTS, Backbone


def read_backbone(backbone: Backbone) -> dict[str, Tensor]:
    return {key.removeprefix("bert."): value.float() for key, value in load_file(backbone.file(WEIGHTS)).items()}


class Frozen(nn.Module):
    """A pretrained weight and bias. They are not saved with the ranker."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weights: dict[str, Tensor], *names: str) -> None:
        super().__init__()
        for kind in ("weight", "bias"):
            self.register_buffer(kind, torch.cat([weights[f"{name}.{kind}"] for name in names]), persistent=False)


class Norm(Frozen):
    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, 1e-12)


class Adapted(Frozen):
    """A linear layer plus a learned low-rank change, which starts at zero."""

    def __init__(self, weights: dict[str, Tensor], *names: str, rank: int) -> None:
        super().__init__(weights, *names)
        outputs, inputs = self.weight.shape
        self.weight = self.weight.T.contiguous()
        self.down = nn.Parameter(torch.randn(inputs, rank) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(rank, outputs))
        self.merged = not rank

    def matrix(self) -> Tensor:
        return self.weight if self.merged else self.weight + self.down @ self.up

    def merge(self) -> None:
        self.register_buffer("weight", self.matrix().detach())
        self.merged = True

    def forward(self, x: Tensor) -> Tensor:
        if self.merged:
            return x @ self.weight + self.bias
        return torch.addmm(self.bias, x, self.weight).addmm(x @ self.down, self.up)


class Batch:
    """Moves tokens between one packed table (tokens, width) and padded sequences (sequences, length, width)."""

    def __init__(self, mask: Tensor | None) -> None:
        """With no mask there is a single sequence, as in the ONNX export."""
        self.mask = mask
        self.rows = None if mask is None else mask.flatten().nonzero()[:, 0]

    def pack(self, padded: Tensor) -> Tensor:
        return padded[0] if self.rows is None else padded.flatten(0, 1).index_select(0, self.rows)

    def unpack(self, packed: Tensor) -> Tensor:
        if self.mask is None or self.rows is None:
            return packed[None]
        padded = packed.new_zeros(self.mask.numel(), packed.shape[1]).index_copy(0, self.rows, packed)
        return padded.unflatten(0, self.mask.shape)

    def softmax(self, scores: Tensor) -> Tensor:
        """Over the last axis of (sequences, any, length)."""
        return (scores if self.mask is None else scores.masked_fill(~self.mask[:, None], -1e4)).softmax(-1)

    def mean(self, packed: Tensor) -> Tensor:
        if self.mask is None:
            return packed.mean(0, keepdim=True)
        return self.unpack(packed).sum(1) / self.mask.sum(1, keepdim=True)


class Layer(nn.Module):
    def __init__(self, weights: dict[str, Tensor], prefix: str, heads: int, rank: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = Adapted(weights, *(f"{prefix}.attention.self.{x}" for x in ("query", "key", "value")), rank=rank)
        self.mix = Adapted(weights, f"{prefix}.attention.output.dense", rank=rank)
        self.widen = Adapted(weights, f"{prefix}.intermediate.dense", rank=rank)
        self.narrow = Adapted(weights, f"{prefix}.output.dense", rank=rank)
        self.mix_norm = Norm(weights, f"{prefix}.attention.output.LayerNorm")
        self.norm = Norm(weights, f"{prefix}.output.LayerNorm")
        self.dropout = nn.Dropout(dropout)
        self.width, self.size = len(self.norm.weight), len(self.norm.weight) // heads

    def forward(self, x: Tensor, batch: Batch, first_only: bool = False) -> Tensor:
        """(tokens, width) to the same, or to (sequences, width) for each sequence's first token alone."""
        x, attended = self._attend_from_first(batch.unpack(x), batch) if first_only else (x, self._attend(x, batch))
        x = self.mix_norm(x + self.dropout(self.mix(attended)))
        return self.norm(x + self.dropout(self.narrow(F.gelu(self.widen(x)))))

    def _attend(self, x: Tensor, batch: Batch) -> Tensor:
        qkv = self.qkv(x)
        if batch.mask is None:
            query, key, value = qkv.reshape(-1, 3 * self.heads, self.size).transpose(0, 1).split(self.heads)
            weights = (query @ key.transpose(1, 2) * self.size**-0.5).softmax(-1)
            return (weights @ value).transpose(0, 1).reshape(-1, self.width)
        query, key, value = batch.unpack(qkv).unflatten(2, (-1, self.size)).transpose(1, 2).split(self.heads, dim=1)
        attended = F.scaled_dot_product_attention(query, key, value, batch.mask[:, None, None])
        return batch.pack(attended.transpose(1, 2).flatten(2))

    def _attend_from_first(self, x: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """With one query, projecting it into the tokens' space is cheaper than projecting every token."""
        to_query, to_key, to_value = (
            self.qkv.matrix()[:, at : at + self.width] for at in range(0, 3 * self.width, self.width)
        )
        query = (x[:, 0] @ to_query + self.qkv.bias[: self.width]).reshape(-1, self.heads, 1, self.size)
        probes = query @ to_key.T.reshape(self.heads, self.size, self.width) * self.size**-0.5
        pooled = batch.softmax(probes[:, :, 0] @ x.transpose(1, 2)) @ x
        values = pooled[:, :, None] @ to_value.reshape(self.width, self.heads, self.size).transpose(0, 1)
        return x[:, 0], values.reshape(-1, self.width) + self.qkv.bias[2 * self.width :]


class Bert(nn.Module):
    words: Tensor
    positions: Tensor
    types: Tensor

    def __init__(self, backbone: Backbone, rank: int = 0, dropout: float = 0.0, scores_pairs: bool = False) -> None:
        super().__init__()
        config, weights = json.loads(backbone.file("config.json").read_bytes()), read_backbone(backbone)
        if config["model_type"] != "bert" or (scores_pairs and "classifier.weight" not in weights):
            raise KgqaError(f"{backbone.name} is not a BERT {'cross-encoder' if scores_pairs else 'model'}.")
        for name, key in (("words", "word"), ("positions", "position"), ("types", "token_type")):
            self.register_buffer(name, weights[f"embeddings.{key}_embeddings.weight"], persistent=False)
        self.words = self.words.half()  # Most of the model's bytes, which every new process must load.
        self.width = self.words.shape[1]
        self.norm = Norm(weights, "embeddings.LayerNorm")
        self.layers = nn.ModuleList(
            Layer(weights, f"encoder.layer.{at}", config["num_attention_heads"], rank, dropout)
            for at in range(config["num_hidden_layers"])
        )
        self.scorer = (
            nn.Sequential(Adapted(weights, "pooler.dense", rank=0), nn.Tanh(), Adapted(weights, "classifier", rank=0))
            if scores_pairs
            else None
        )

    def forward(self, ids: Tensor, types: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Packed embeddings and states (tokens, width), and a summary of each sequence: its mean state, or its score.

        A score needs only the first token of the last layer, so the states are then those of the layer below.
        """
        words = F.embedding(ids, self.words).float()
        x = embedded = self.norm(batch.pack(words + self.positions[: ids.shape[1]] + F.embedding(types, self.types)))
        *lower, top = self.layers
        for layer in lower:
            x = layer(x, batch)
        if self.scorer:
            return embedded, x, self.scorer(top(x, batch, first_only=True))[:, 0]
        x = top(x, batch)
        return embedded, x, batch.mean(x)
