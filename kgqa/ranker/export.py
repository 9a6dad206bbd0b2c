"""Export parts of a ranker to ONNX. This runs in a process of its own, so that a query never imports torch."""

import logging
import re
import sys
import warnings
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from kg_embed.errors import KgqaError
from kgqa.ranker.inputs import Layout
from kgqa.ranker.network.bert import Adapted, Bert
from kgqa.ranker.network.encoders import TextEncoder
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.parser.export import parser_modules
from kgqa.ranker.parser.network import ParserNetwork
from kgqa.ranker.stored import StoredRanker


class _WholeHead(nn.Module):
    def __init__(self, network: Network, task: str) -> None:
        super().__init__()
        self.head, self.shared = network.heads[task], network.shared

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.head(self.shared, *inputs)


def export(ranker: StoredRanker, part: str, folder: Path) -> None:
    """Write `encoder.onnx`, `tokenizer.json` and, for a task, `head.onnx`. `part` is a task, "parser" or "text"."""
    sequence = {"ids": torch.ones(1, 7, dtype=torch.long), "types": torch.zeros(1, 7, dtype=torch.long)}
    axes = {name: {1: "length"} for name in sequence}
    if part == "text":
        backbone = ranker.config.fact_backbone.verified()
        (folder / "tokenizer.json").write_bytes(backbone.file("tokenizer.json").read_bytes())
        _write(TextEncoder(Bert(backbone)), sequence, axes, folder / "encoder.onnx", quantise=True)
        return
    if part == "parser":
        parser = ParserNetwork.load(ranker.parser)
        (folder / "tokenizer.json").write_bytes(parser.config.backbone.file("tokenizer.json").read_bytes())
        for name, module, examples, varying in parser_modules(parser):
            _write(module, examples, varying, folder / f"{name}.onnx", quantise=name in ("encoder", "names", "schema"))
        return
    network, config = Network.load(ranker), ranker.config
    (folder / "tokenizer.json").write_text(ranker.tokenizer_json(), encoding="utf-8")
    if part == "facts":
        sequence["knowledge"] = torch.zeros(1, 3, network.knowledge_width)
    _write(getattr(network, part), sequence, axes, folder / "encoder.onnx", quantise=config.preset.pretrained)

    inputs = {
        "tokens": torch.zeros(9, config.embedding_dim + config.word_dim),
        "ids": torch.zeros(9, dtype=torch.long),
        "knowledge": torch.zeros(3, network.knowledge_width),
        "rarity": torch.zeros(3),
        **{name: torch.zeros(2, 4 + name.startswith("answer"), dtype=torch.long) for name in Layout._fields},
        "score": torch.zeros(2),
        "similarity": torch.zeros(2),
        "columns": torch.zeros(2, len(config.features)),
    }
    axes = {name: {0: f"{name}_rows"} | ({1: f"{name}_length"} if name in Layout._fields else {}) for name in inputs}
    _write(_WholeHead(network, part), inputs, axes, folder / "head.onnx", quantise=False)


def _write(module: nn.Module, inputs: dict[str, Tensor], axes: dict, path: Path, quantise: bool) -> None:
    for layer in module.modules():
        if isinstance(layer, Adapted):
            layer.merge()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        arguments = tuple(inputs.values())
        torch.onnx.export(
            module.eval(), arguments, path, input_names=list(inputs), dynamic_axes=axes, opset_version=20, dynamo=False
        )
    if quantise:
        # Scales for activations are dynamic, so the runtime gives an encoder one sequence at a time. Weights keep to
        # 7 bits, since 8 overflow the integer instructions of processors without VNNI.
        model = onnx.load(path)
        layers = [
            node.name for node in model.graph.node if re.search(r"/layers\.\d+/(\w+|\w+/\w+\.\d+)/MatMul$", node.name)
        ]
        options = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
        quantize_dynamic(model, path, op_types_to_quantize=["MatMul"], nodes_to_quantize=layers, **options)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    try:
        export(StoredRanker.open(Path(sys.argv[1])), sys.argv[2], Path(sys.argv[3]))
    except KgqaError as error:
        print(error)
        sys.exit(2)
