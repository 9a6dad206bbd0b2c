"""The whole network, and its way to and from a stored ranker."""

from dataclasses import replace
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from kg_embed.errors import KgqaError
from kgqa.ranker.config import RankerConfig
from kgqa.ranker.network.bert import Bert, read_backbone
from kgqa.ranker.network.encoders import FactEncoder, LstmWords, SentenceEncoder, TransformerWords
from kgqa.ranker.network.head import Head, Shared
from kgqa.ranker.stored import StoredRanker
from kgqa.ranker.tokens import Tokens


class Network(nn.Module):
    """A new network ranks as its backbones do. The paper's starts from uniform weights."""

    def __init__(self, config: RankerConfig, vocabulary: str | None = None, word_vectors: Tensor | None = None) -> None:
        super().__init__()
        config = replace(config, fact_backbone=config.fact_backbone.verified())
        backbone_vectors = read_backbone(config.fact_backbone)["embeddings.word_embeddings.weight"]
        self.knowledge_width = backbone_vectors.shape[1]
        self.vocabulary = vocabulary
        self.tokens = Tokens(StoredRanker(config, b"", vocabulary).tokenizer_json())
        words: list[TransformerWords] | list[LstmWords]
        if config.preset.pretrained:
            config = replace(config, sentence_backbone=config.sentence_backbone.verified())
            words = [
                TransformerWords(Bert(config.fact_backbone, config.fact_adapter, config.dropout), config),
                TransformerWords(Bert(config.sentence_backbone, config.sentence_adapter, config.dropout, True), config),
            ]
        else:
            # GloVe's coordinates spread by about 0.4, which the paper's initial weights and learning rate assume.
            vectors = backbone_vectors * 0.4 / backbone_vectors.std() if word_vectors is None else word_vectors
            own = None if word_vectors is None else (len(vectors), vectors.shape[1])
            config = replace(config, embedding_dim=vectors.shape[1], word_vectors=own)
            words = [LstmWords(vectors, config), LstmWords(vectors, config)]
        self.config, self.word_vectors = config, word_vectors
        self.facts = FactEncoder(words[0], self.knowledge_width)
        self.sentences = SentenceEncoder(words[1])
        self.shared = Shared(config, torch.from_numpy(self.tokens.overlap_weights()))
        self.heads = nn.ModuleDict(
            {
                "facts": Head(config, self.knowledge_width, 0, score_weight=1.0),
                "sentences": Head(config, self.knowledge_width, len(config.features), score_weight=0.5),
            }
        )
        if not config.preset.pretrained:
            for module in (*words, self.shared, self.heads):
                for parameter in module.parameters():
                    nn.init.uniform_(parameter, -0.1, 0.1)

    @classmethod
    def load(cls, stored: StoredRanker, config: RankerConfig | None = None) -> "Network":
        """`config` may differ from the stored one in its views, its feature columns and its second opinion."""
        config = config or stored.config
        try:
            weights = {key: value.float() for key, value in load(stored.weights).items()}
            network = cls(config, stored.vocabulary, weights.pop("word_vectors", None))
            wanted = network.state_dict()
            if list(config.features) != list(stored.config.features):
                weights["heads.sentences.columns"] = wanted["heads.sentences.columns"]
            network.load_state_dict({key: weights[key] for key in wanted})
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise KgqaError(f"The ranker's weights are damaged or do not fit its settings ({error!r}).") from error
        return network.eval()

    def configure(self, **changes: Any) -> None:
        """Change settings that shape no layer."""
        self.config = replace(self.config, **changes)
        for head in self.heads.values():
            head.config = self.config  # type: ignore[assignment]

    def stored(self) -> StoredRanker:
        weights = self.state_dict() | ({} if self.word_vectors is None else {"word_vectors": self.word_vectors})
        halved = {key: value.detach().cpu().half().contiguous() for key, value in weights.items()}
        return StoredRanker(self.config, save(halved), self.vocabulary)
