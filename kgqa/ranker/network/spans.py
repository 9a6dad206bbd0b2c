"""The span reader as published: RoBERTa, and for each token the logits that the answer starts and ends there."""

import json

from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from kgqa.ranker.backbone import WEIGHTS, Backbone
from kgqa.ranker.network.bert import Adapted, Batch, Layer, Norm

_FIRST_POSITION = 2


class SpanNetwork(nn.Module):
    words: Tensor
    positions: Tensor

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        config = json.loads(backbone.file("config.json").read_bytes())
        weights = {key.removeprefix("roberta."): value for key, value in load_file(backbone.file(WEIGHTS)).items()}
        words, positions, types = (
            weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        self.register_buffer("words", words.half())
        self.register_buffer("positions", positions[_FIRST_POSITION:] + types[0])
        self.norm = Norm(weights, "embeddings.LayerNorm")
        self.layers = nn.ModuleList(
            Layer(weights, f"encoder.layer.{at}", config["num_attention_heads"], rank=0, dropout=0.0)
            for at in range(config["num_hidden_layers"])
        )
        self.ends = Adapted(weights, "qa_outputs", rank=0)

    def forward(self, ids: Tensor) -> Tensor:
        """(1, length) to (length, 2)."""
        x = self.norm(F.embedding(ids, self.words).float()[0] + self.positions[: ids.shape[1]])
        for layer in self.layers:
            x = layer(x, Batch(None))
        return self.ends(x)
