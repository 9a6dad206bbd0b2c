"""The task-specific word encoders (equation 2), and what the fact task reads off its own."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from candidates.paths.search import SLOTS
from kgqa.ranker.config import RankerConfig
from kgqa.ranker.network.bert import Batch, Bert

QUERIES = sum(map(len, SLOTS))


class BiLSTM(nn.Module):
    """The backward pass starts at each sequence's own end, so padding changes nothing."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(inputs, hidden, batch_first=True)
        self.back = nn.LSTM(inputs, hidden, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """(batch, length, inputs) to (batch, length, 2 * hidden)."""
        counts = mask.long().cumsum(1)
        # For each position, the row of the flattened batch that lies as far from its sequence's other end.
        mirror = counts[:, -1:] - counts + (torch.arange(x.shape[0], device=x.device) * x.shape[1])[:, None]
        back = self.back(F.embedding(mirror, x.flatten(0, 1)))[0]
        return torch.cat([self.ahead(x)[0], F.embedding(mirror, back.flatten(0, 1))], dim=-1)


class TransformerWords(nn.Module):
    def __init__(self, bert: Bert, config: RankerConfig) -> None:
        super().__init__()
        self.bert, self.width = bert, bert.width
        self.embedding = nn.Linear(bert.width, config.embedding_dim)
        self.state = nn.Linear(bert.width, config.word_dim)

    def forward(self, ids: Tensor, types: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Packed [E_W : H_W] for the head, the full-width states, and a summary of each sequence."""
        embedded, states, summary = self.bert(ids, types, batch)
        return torch.cat([self.embedding(embedded), self.state(states)], dim=-1), states, summary


class LstmWords(nn.Module):
    """The paper's encoder: fixed word vectors and a BiLSTM."""

    vectors: Tensor

    def __init__(self, vectors: Tensor, config: RankerConfig) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors, persistent=False)
        self.width = config.word_dim
        self.lstm = BiLSTM(vectors.shape[1], config.word_dim // 2)

    def forward(self, ids: Tensor, types: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        embedded = F.embedding(ids, self.vectors)
        states = batch.pack(self.lstm(embedded, ids >= 0 if batch.mask is None else batch.mask))
        return torch.cat([batch.pack(embedded), states], dim=-1), states, batch.mean(states)


class SentenceEncoder(nn.Module):
    def __init__(self, words: TransformerWords | LstmWords) -> None:
        super().__init__()
        self.words = words

    def forward(self, ids: Tensor, types: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Packed tokens for the head, and (sequences,) the cross-encoder's own scores."""
        tokens, _, summary = self.words(ids, types, Batch(mask))
        return tokens, summary if summary.dim() == 1 else summary[:, 0] * 0


class FactEncoder(nn.Module):
    """Reads a question or one step of a path, each alone, so that a graph's steps are encoded once.

    Questions and steps meet in one space (Bordes et al. 2014). A question has a query for each hop of each path length,
    and a path's first-stage score is the sum of its steps' products with them.
    """

    def __init__(self, words: TransformerWords | LstmWords, knowledge_width: int) -> None:
        super().__init__()
        self.words, width = words, words.width
        self.salience = nn.Linear(width, 1)
        self.focus = nn.Linear(width, QUERIES, bias=False)
        self.shift = nn.Sequential(nn.Linear(width, 128), nn.GELU(), nn.Linear(128, QUERIES * width))
        self.bias = nn.Linear(width, QUERIES)
        self.knowledge = nn.Sequential(nn.Linear(3 * knowledge_width, 96, bias=False), nn.Linear(96, width, bias=False))
        self.similarity = nn.Linear(width, width, bias=False)
        for layer in (self.salience, self.focus, self.shift[2], self.bias, self.knowledge[1]):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)
        nn.init.eye_(self.similarity.weight)
        self.bias.bias.data = torch.tensor([-6.0 if len(slots) == 1 else -11.0 for slots in SLOTS for _ in slots])

    def forward(
        self, ids: Tensor, types: Tensor, knowledge: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """`knowledge` is (sequences, 3, width): a step's sources, relation and targets.

        Gives packed tokens for the head, each token's salience, and each sequence both as a question, (sequences, 6,
        width + 1), and as a step, (sequences, width + 1). The last coordinate carries the queries' biases.
        """
        batch = Batch(mask)
        tokens, states, mean = self.words(ids, types, batch)
        pooled = batch.softmax(batch.unpack(self.focus(states)).transpose(1, 2)) @ batch.unpack(states)
        queries = 20 * F.normalize(pooled + self.shift(mean).reshape(-1, QUERIES, self.words.width), dim=-1)
        step = self.similarity(F.normalize(mean + self.knowledge(knowledge.flatten(1)), dim=-1))
        queries = torch.cat([queries, self.bias(mean)[..., None]], dim=-1)
        return tokens, self.salience(states)[:, 0], queries, torch.cat([step, torch.ones_like(step[:, :1])], dim=-1)


class TextEncoder(nn.Module):
    """The fact backbone as published: one unit vector for a text."""

    def __init__(self, bert: Bert) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, ids: Tensor, types: Tensor) -> Tensor:
        return F.normalize(self.bert(ids, types, Batch(None))[2], dim=-1)
