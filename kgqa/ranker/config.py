"""A ranker's settings."""

from dataclasses import dataclass, field
from typing import Any, Literal

from kgqa.ranker.backbone import Backbone
from kgqa.ranker.presets import DEFAULT_PRESET, PAPER_PRESET, Preset

Task = Literal["facts", "sentences"]
TASKS: tuple[Task, ...] = ("facts", "sentences")
VIEWS = ("word", "knowledge", "semantic", "knowledge-semantic", "co-attention")
NO_PAIR, EVERY_PAIR = -100.0, 100.0  # Beyond any score of the cross-encoder.


@dataclass(frozen=True)
class RankerConfig:
    encoder: Literal["transformer", "lstm"] = "transformer"
    # The fact backbone, without its adapter, also embeds names and gives sentences their second opinion.
    fact_backbone: Backbone = Backbone("sentence-transformers/all-MiniLM-L6-v2")
    sentence_backbone: Backbone = Backbone("cross-encoder/ms-marco-MiniLM-L6-v2")
    fact_adapter: int = 80
    sentence_adapter: int = 32
    word_vectors: tuple[int, int] | None = None  # The shape of the ranker's own table, if it has one.
    embedding_dim: int = 64  # Of the word embeddings, the paper's E_W.
    word_dim: int = 96  # Of the encoded words, H_W.
    knowledge_dim: int = 48  # Of the knowledge embeddings, E_K.
    filters: int = 24  # For each of the two widths.
    shared_dim: int = 48  # In each direction.
    hidden_dim: int = 96
    dropout: float = 0.1
    views: tuple[str, ...] = VIEWS
    question_tokens: int = 96
    answer_tokens: int = 160  # The transformer reads a longer answer in overlapping windows. The LSTM cuts it.
    # The bi-encoder ranks loose matches better. It gives a second opinion on a pair that the cross-encoder scores below
    # the first of these, if the sentence has no more than the second's share of the question's words.
    second_opinion_below: float = NO_PAIR
    second_opinion_overlap: float = 1.0
    graph_vote: float = 0.0  # Where facts are asked for, what a sentence's logit gains by naming the graph's answer.
    features: dict[str, tuple[float, float]] = field(default_factory=dict)  # Each column's mean and spread.
    labelled_facts: bool = False  # Whether `train` has given it enough labelled fact questions to be trusted more.
    calibration: dict[str, tuple[float, float]] = field(default_factory=lambda: dict.fromkeys(TASKS, (1.0, 0.0)))

    @property
    def preset(self) -> Preset:
        return PAPER_PRESET if self.encoder == "lstm" else DEFAULT_PRESET

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "RankerConfig":
        settings: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in values.items()}
        settings |= {key: Backbone(**values[key]) for key in ("fact_backbone", "sentence_backbone")}
        return cls(**settings)


PAPER = RankerConfig(
    encoder="lstm",
    word_dim=400,
    knowledge_dim=100,
    filters=100,
    shared_dim=200,
    hidden_dim=200,
    dropout=0.5,
    question_tokens=40,
    answer_tokens=40,
)
