"""Export parts of a ranker to ONNX. This runs in a process of its own, so that a query never imports torch."""

import logging
import re
import sys
import warnings
from pathlib import Path

import onnx
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from kg_embed.errors import KgqaError
from kgqa.ranker.backbone import READER
from kgqa.ranker.inputs import Layout
from kgqa.ranker.network.bert import Adapted, Bert
from kgqa.ranker.network.encoders import TextEncoder
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.network.spans import SpanNetwork
from kgqa.ranker.parser.export import parser_modules
from kgqa.ranker.parser.network import ParserNetwork
from kgqa.ranker.stored import StoredRanker

_LAYERS = r"/layers\.\d+/(\w+|\w+/\w+\.\d+)/MatMul$"
_QUANTISED_IN_PARSER = {
    "encoder": _LAYERS,
    "names": _LAYERS,
    "schema": _LAYERS + r"|/(text\.1|ends\.1|pointers|memory)/MatMul$",
    "decoder": r"/LSTM$|/(query|mix|feed_forward)\.\d/MatMul$",
    "checker": r"/(neighbours|memories\.\d|(query|mix)\.\d)/MatMul$",
}


class _Products(nn.Module):
    """Every step's product with a few queries. BLAS would first copy the steps, and so take three times as long."""

    def forward(self, steps: Tensor, queries: Tensor) -> Tensor:
        return steps @ queries.T


class _WholeHead(nn.Module):
    def __init__(self, network: Network, task: str) -> None:
        super().__init__()
        self.head, self.shared = network.heads[task], network.shared

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.head(self.shared, *inputs)


def export(ranker: StoredRanker, part: str, folder: Path) -> None:
    """Write `encoder.onnx`, `tokenizer.json` and the other models of a task, "parser", "text" or "reader"."""
    sequence = {"ids": torch.ones(1, 7, dtype=torch.long), "types": torch.zeros(1, 7, dtype=torch.long)}
    axes, tokenizer = {name: {1: "length"} for name in sequence}, folder / "tokenizer.json"
    if part == "text":
        backbone = ranker.config.fact_backbone.verified()
        tokenizer.write_text(backbone.tokenizer_json(), encoding="utf-8")
        _write(TextEncoder(Bert(backbone)), sequence, axes, folder / "encoder.onnx", _LAYERS)
        return
    if part == "reader":
        tokenizer.write_text(READER.tokenizer_json(), encoding="utf-8")
        ids = {"ids": sequence["ids"]}
        _write(SpanNetwork(READER.verified()), ids, {"ids": axes["ids"]}, folder / "encoder.onnx", _LAYERS)
        return
    if part == "parser":
        parser = ParserNetwork.load(ranker.parser)
        tokenizer.write_text(parser.config.backbone.tokenizer_json(), encoding="utf-8")
        for name, module, examples, varying in parser_modules(parser):
            _write(module, examples, varying, folder / f"{name}.onnx", _QUANTISED_IN_PARSER[name])
        return
    network, config = Network.load(ranker), ranker.config
    tokenizer.write_text(ranker.tokenizer_json(), encoding="utf-8")
    if part == "facts":
        sequence["knowledge"] = torch.zeros(1, 3, network.knowledge_width)
        tables = {"steps": torch.zeros(5, 3), "queries": torch.zeros(2, 3)}
        _write(_Products(), tables, {name: {0: name, 1: "width"} for name in tables}, folder / "products.onnx")
    _write(
        getattr(network, part), sequence, axes, folder / "encoder.onnx", _LAYERS if config.preset.pretrained else None
    )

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
    _write(_WholeHead(network, part), inputs, axes, folder / "head.onnx")


def _write(module: nn.Module, inputs: dict[str, Tensor], axes: dict, path: Path, quantised: str | None = None) -> None:
    """`quantised` is a pattern for the names of the nodes whose weights become int8."""
    for layer in module.modules():
        if isinstance(layer, Adapted):
            layer.merge()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        arguments = tuple(inputs.values())
        torch.onnx.export(
            module.eval(), arguments, path, input_names=list(inputs), dynamic_axes=axes, opset_version=20, dynamo=False
        )
    if quantised:
        # Scales for activations are dynamic, so the runtime gives an encoder one sequence at a time. Weights keep to
        # 7 bits, since 8 overflow the integer instructions of processors without VNNI.
        model = onnx.load(path)
        chosen = [node.name for node in model.graph.node if re.search(quantised, node.name)]
        options = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
        quantize_dynamic(model, path, op_types_to_quantize=["MatMul", "LSTM"], nodes_to_quantize=chosen, **options)
    _optimise(path)


def _optimise(path: Path) -> None:
    """Fuse the graph now and not at every start. Its weights go to a file beside it, which a session only maps."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED  # For any processor.
    options.optimized_model_filepath = str(path)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", f"{path.stem}.weights")
    onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    try:
        export(StoredRanker.open(Path(sys.argv[1])), sys.argv[2], Path(sys.argv[3]))
    except KgqaError as error:
        print(error)
        sys.exit(2)
