"""The parser's modules, each with example inputs and the axes that vary, as its ONNX export needs them."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from candidates.proposing.actions import pointer
from candidates.proposing.features import TIES, TRAITS
from kgqa.ranker.parser.encoder import PAIR_FEATURES, Backbone
from kgqa.ranker.parser.network import ParserNetwork

_SIZES = {"pieces": 7, "items": 9, "actions": pointer(9), "beam": 3, "words": 4, "candidates": 5, "length": 6}


def parser_modules(network: ParserNetwork) -> Iterator[tuple[str, nn.Module, dict[str, Tensor], dict]]:
    width, heads, text = network.config.width, network.config.heads, network.backbone.bert.width
    real, whole, small = torch.float32, torch.int64, torch.int32
    pairs, actions = (real, 1, "items", "items", PAIR_FEATURES), (real, 1, "actions", width)
    shapes: dict[str, tuple[nn.Module, dict[str, tuple]]] = {
        "encoder": (network.backbone, {"ids": (whole, 1, "pieces")}),
        "names": (Backbone(network.config, is_adapted=False), {"ids": (whole, 1, "pieces")}),
        "schema": (network.encoder, {
            "states": (real, 1, "pieces", text),
            "piece_words": (whole, 1, "pieces"),
            "spans": (whole, 1, "items", 2),
            "names": (real, 1, "items", 2, text),
            "ends": (real, 1, "items", 2, text),
            "traits": (small, 1, "items", (TRAITS + 7) // 8),
            "ties": (small, 1, "items", "items", (TIES + 7) // 8),
            "padding": (real, 1, "items"),
        }),
        "decoder": (network.decoder, {
            "pairs": pairs,
            "actions": actions,
            "keys": actions,
            "memory": (real, 1, 4 * heads, "items", width // heads),
            "padding": (real, 1, "items"),
            **dict.fromkeys(("previous", "purpose", "last_item"), (whole, 1, "beam")),
            "fits": (whole, 1, "beam", "actions"),
            "carried": (real, 4, "beam", width),
        }),
        "checker": (network.checker, {
            "words": (real, 1, "words", width),
            "pairs": (real, 1, "words", "items", PAIR_FEATURES),
            "actions": actions,
            "word_padding": (real, 1, "words"),
            "programs": (whole, 1, "candidates", "length"),
        }),
    }  # fmt: skip
    for name, (module, inputs) in shapes.items():
        examples = {
            key: torch.ones([_SIZES.get(n, n) for n in shape], dtype=kind) for key, (kind, *shape) in inputs.items()
        }
        axes = {key: {at: n for at, n in enumerate(shape) if n in _SIZES} for key, (_, *shape) in inputs.items()}
        yield name, module, examples, axes
