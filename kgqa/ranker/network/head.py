"""From encoded words to a pair's score: knowledge encoder, shared layers, overlap features and the task's output."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kgqa.ranker.config import RankerConfig
from kgqa.ranker.inputs import NO_OPINION
from kgqa.ranker.network.attention import MultiViewAttention, Side
from kgqa.ranker.network.encoders import BiLSTM

OVERLAPS = 6


class KnowledgeEncoder(nn.Module):
    """Equations 3 to 6: convolutions of widths 2 and 3, joined by a fully connected layer."""

    def __init__(self, config: RankerConfig) -> None:
        super().__init__()
        self.filters = nn.ModuleList(nn.Conv1d(config.knowledge_dim, config.filters, width) for width in (2, 3))
        self.join = nn.Linear(2 * config.filters, 2 * config.filters)

    def forward(self, embeddings: Tensor) -> Tensor:
        """(pairs, length, knowledge_dim), zero at padding, to (pairs, length, 2 * filters)."""
        x = F.pad(embeddings.transpose(1, 2), (1, 1))
        maps = torch.cat([self.filters[0](x)[..., 1:], self.filters[1](x)], dim=1)
        return self.join(torch.tanh(maps).transpose(1, 2))


class Shared(nn.Module):
    """What both tasks use: the BiLSTM of equation 7, and the attention over its output."""

    token_weights: Tensor

    def __init__(self, config: RankerConfig, token_weights: Tensor) -> None:
        super().__init__()
        self.register_buffer("token_weights", token_weights, persistent=False)
        self.lstm = BiLSTM(config.word_dim + 2 * config.filters, config.shared_dim)
        self.attention = MultiViewAttention(config)


class Head(nn.Module):
    """One task's own layers, around the shared ones. `kgqa.ranker.inputs` describes its inputs."""

    def __init__(self, config: RankerConfig, knowledge_width: int, columns: int, score_weight: float) -> None:
        """`score_weight` is how much the backbone's own score counts when training starts."""
        super().__init__()
        self.config, self.pretrained = config, config.preset.pretrained
        self.embed_knowledge = nn.Linear(knowledge_width, config.knowledge_dim, bias=False)
        self.knowledge = KnowledgeEncoder(config)
        self.dropout = nn.Dropout(config.dropout)
        self.hidden = nn.Linear((6 if self.pretrained else 4) * config.shared_dim + OVERLAPS, config.hidden_dim)
        self.output = nn.Linear(config.hidden_dim, 1)  # Equation 8's two-way softmax, as one logit.
        self.columns = nn.Parameter(torch.zeros(columns, config.hidden_dim + 1))
        self.backbones = nn.Parameter(torch.tensor([score_weight, 5.0]))  # Weigh `score` and `similarity`.
        nn.init.normal_(self.embed_knowledge.weight)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(
        self,
        shared: Shared,
        tokens: Tensor,
        ids: Tensor,
        knowledge: Tensor,
        rarity: Tensor,
        question_rows: Tensor,
        question_knowledge: Tensor,
        answer_rows: Tensor,
        answer_knowledge: Tensor,
        score: Tensor,
        similarity: Tensor,
        columns: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """(pairs,) logits, and each side's attention, (pairs, views + 1, length).

        `tokens` and `ids` have a row for each encoded token; `knowledge` and `rarity` one for each entity or relation.
        `score` and `similarity` (pairs,) are the backbones' opinions, and `columns` (pairs, n) the user's numbers.
        """
        embedded = self.embed_knowledge(knowledge)

        def side(rows: Tensor, entities: Tensor) -> Side:
            mask, widths = rows >= 0, [self.config.embedding_dim, self.config.word_dim]
            word_embeddings, words = F.embedding(rows.clamp(min=0), tokens).split(widths, dim=-1)
            knowledge_embeddings = F.embedding(entities, embedded)
            encoded = self.knowledge(knowledge_embeddings)
            states = shared.lstm(self.dropout(torch.cat([words, encoded], dim=-1)), mask)
            return Side(mask, word_embeddings, knowledge_embeddings, words, encoded, states)

        q, a = side(question_rows, question_knowledge), side(answer_rows, answer_knowledge)
        q_attention, a_attention = shared.attention(q, a)
        s_q, s_a = (q_attention[:, -1:] @ q.shared)[:, 0], (a_attention[:, -1:] @ a.shared)[:, 0]  # Equation 23.

        q_ids, a_ids = ids[question_rows] * q.mask, ids[answer_rows] * a.mask
        entity_weights = torch.stack([(rarity > 0).float(), rarity], dim=1)
        overlaps = [
            overlap(q_ids, a_ids, shared.token_weights),
            overlap(question_knowledge, answer_knowledge, entity_weights),
        ]
        learned = self.dropout(torch.cat([s_q, s_a, s_q * s_a] if self.pretrained else [s_q, s_a], dim=-1))
        hidden = self.hidden(torch.cat([learned, *overlaps], dim=-1))
        direct = score * 0
        if len(self.columns):
            fused = columns @ self.columns
            hidden, direct = hidden + fused[:, 1:], fused[:, 0]
        if self.pretrained:
            # The second opinion fades in as the cross-encoder's score falls below the threshold.
            doubt = ((self.config.second_opinion_below - score.detach()) / 2).clamp(0, 1)
            direct = direct + self.backbones[0] * score + self.backbones[1] * doubt * (similarity - NO_OPINION)
        return self.output(torch.tanh(hidden))[:, 0] + direct, q_attention, a_attention


def overlap(question: Tensor, answer: Tensor, weights: Tensor) -> Tensor:
    """The share of the question's items that the answer has too, under each column of `weights` (items, n).

    Item 0 is padding, and weighs nothing.
    """
    found = (question[:, :, None] == answer[:, None]).float().amax(2, keepdim=True)
    weighed = F.embedding(question, weights)
    return (weighed * found).sum(1) / weighed.sum(1).clamp(min=1e-6)
