"""The parser's whole network, and its way to and from stored weights."""

from dataclasses import replace

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import nn

from kg_embed.errors import KgqaError
from kgqa.ranker.parser.decoder import Checker, Decoder
from kgqa.ranker.parser.encoder import Backbone, SchemaEncoder
from kgqa.ranker.parser.stored import ParserConfig, StoredParser
from kgqa.ranker.tokens import backbone_tokens


class ParserNetwork(nn.Module):
    def __init__(self, config: ParserConfig) -> None:
        super().__init__()
        self.config = replace(config, backbone=config.backbone.verified())
        self.tokens = backbone_tokens(config.backbone)
        self.backbone = Backbone(config)
        self.encoder = SchemaEncoder(config, self.backbone.bert.width)
        self.decoder, self.checker = Decoder(config), Checker(config)

    @classmethod
    def load(cls, stored: StoredParser) -> "ParserNetwork":
        network = cls(stored.config)
        try:
            network.load_state_dict({key: value.float() for key, value in load(stored.weights).items()})
        except (SafetensorError, RuntimeError) as error:
            raise KgqaError(f"The parser's weights are damaged or do not fit its settings ({error!r}).") from error
        return network.eval()

    def stored(self) -> StoredParser:
        halved = {key: value.detach().cpu().half().contiguous() for key, value in self.state_dict().items()}
        return StoredParser(self.config, save(halved))
