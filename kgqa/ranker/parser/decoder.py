"""Writes a program one action at a time, and then checks it against the question.

Shapes: B questions, N items, A actions, L positions in a program, and C candidate programs for each question.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from candidates.proposing.actions import OPS
from kgqa.ranker.parser.encoder import PAIR_FEATURES, feed_forward, split_heads
from kgqa.ranker.parser.inputs import FIT_LEVELS
from kgqa.ranker.parser.stored import ParserConfig

FORBIDDEN = -1e4


def pick(table: Tensor, rows: Tensor) -> Tensor:
    """From (B, rows, ...) and (B, L) to (B, L, ...)."""
    return table[torch.arange(table.shape[0], device=rows.device)[:, None], rows]


class Attention(nn.Module):
    """Its keys and values come projected and split into heads."""

    def __init__(self, config: ParserConfig) -> None:
        super().__init__()
        self.heads, self.size = config.heads, config.width // config.heads
        self.query = nn.Sequential(nn.LayerNorm(config.width), nn.Linear(config.width, config.width))
        self.mix = nn.Sequential(nn.Linear(config.width, config.width), nn.Dropout(config.dropout))

    def keys_and_values(self, memory: Tensor) -> tuple[Tensor, ...]:
        """From their projections side by side, (B, N, 2 * width)."""
        return split_heads(memory, 2 * self.heads, self.size).split(self.heads, dim=1)

    def forward(self, x: Tensor, key: Tensor, value: Tensor, padding: Tensor) -> Tensor:
        query = split_heads(self.query(x), self.heads, self.size) * self.size**-0.5
        weights = (query @ key.transpose(2, 3) + padding[:, None, None]).softmax(-1)
        return x + self.mix((weights @ value).transpose(1, 2).flatten(2))


class Decoder(nn.Module):
    """Two LSTMs, each followed by attention over the items. The second remembers what has been attended to."""

    def __init__(self, config: ParserConfig) -> None:
        super().__init__()
        self.width = width = config.width
        self.heads = config.heads
        self.purposes = nn.Embedding(OPS, width)
        self.dropout = nn.Dropout(config.dropout)
        self.lstms = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(2))
        self.attentions = nn.ModuleList(Attention(config) for _ in range(2))
        self.feed_forward = feed_forward(width, config.dropout)
        self.choose = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width + 2 * PAIR_FEATURES + FIT_LEVELS))
        nn.init.normal_(self.purposes.weight, std=0.3)

    def forward(
        self,
        pairs: Tensor,
        actions: Tensor,
        keys: Tensor,
        memory: Tensor,
        padding: Tensor,
        previous: Tensor,
        purpose: Tensor,
        last_item: Tensor,
        fits: Tensor,
        carried: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """(B, L, A) log-probabilities of the next action, and the LSTMs' states.

        With `carried` (4, L, width), there is one question, and L counts a beam's programs, which each take one step.
        """
        x, states = self.dropout(pick(actions, previous)) + self.purposes(purpose), []
        remembered = memory.split(self.heads, dim=1)
        for at, (lstm, attention) in enumerate(zip(self.lstms, self.attentions, strict=True)):
            if carried is None:
                output, state = lstm(x)
            else:
                output, state = lstm(
                    x.transpose(0, 1), (carried[2 * at : 2 * at + 1], carried[2 * at + 1 : 2 * at + 2])
                )
                output = output.transpose(0, 1)
            states += state
            x = attention(x + self.dropout(output), remembered[2 * at], remembered[2 * at + 1], padding)
        chosen = self.choose(x + self.feed_forward(x))
        query, by_tie, by_fit = chosen.split([self.width, 2 * PAIR_FEATURES, FIT_LEVELS], dim=-1)
        tied = pick(pairs, last_item) @ by_tie.reshape(x.shape[0], x.shape[1], PAIR_FEATURES, 2) * 0.3
        logits = query @ keys.transpose(1, 2) * self.width**-0.5 + F.pad(tied.flatten(2), (OPS, 0))
        logits = logits.float() + by_fit.float().gather(2, fits)
        return logits.masked_fill(fits == 0, FORBIDDEN).log_softmax(-1), torch.cat(states)


class Checker(nn.Module):
    """Aligns both ways: every word needs a part of the program, and every part a word or a reason to go unsaid."""

    def __init__(self, config: ParserConfig) -> None:
        super().__init__()
        width = config.width
        self.neighbours = nn.Linear(3 * width, width)
        self.tied = nn.Linear(PAIR_FEATURES, width)
        self.memories = nn.ModuleList(nn.Linear(width, 2 * width) for _ in range(2))
        self.attentions = nn.ModuleList(Attention(config) for _ in range(2))
        self.verdicts = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width // 2), nn.GELU(), nn.Linear(width // 2, 1))
            for _ in range(2)
        )
        for layer in self.verdicts.modules():
            if isinstance(layer, nn.Linear) and layer.out_features == 1:
                nn.init.constant_(layer.bias, 3.0)

    def forward(
        self, words: Tensor, pairs: Tensor, actions: Tensor, word_padding: Tensor, programs: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The log-odds that each word (B, C, W) and each action (B, C, L) is accounted for.

        `words` (B, W, width) and `pairs` (B, W, N, features) are those of the first items. `programs` is (B, C, L),
        padded with -1.
        """
        count, candidates, length = programs.shape
        real, taken = (programs >= 0).flatten(0, 1), programs.clamp(min=0).flatten(1)
        parts = pick(actions, taken).reshape(count * candidates, length, -1) * real[..., None]
        around = F.pad(parts, (0, 0, 1, 1))
        parts = parts + F.gelu(self.neighbours(torch.cat([around[:, :-2], parts, around[:, 2:]], dim=-1)))
        items = torch.div((taken - OPS).clamp(min=0), 2, rounding_mode="trunc")
        tied = pick(pairs.transpose(1, 2), items) * (taken >= OPS)[..., None, None]
        tied = tied.reshape(count * candidates, length, words.shape[1], PAIR_FEATURES).amax(1)
        words, word_padding = (
            x[:, None].expand(-1, candidates, *x.shape[1:]).flatten(0, 1) for x in (words, word_padding)
        )
        to_parts, to_words = cast(list[Attention], self.attentions)
        words = to_parts(words + self.tied(tied), *to_parts.keys_and_values(self.memories[0](parts)), ~real * FORBIDDEN)
        parts = to_words(parts, *to_words.keys_and_values(self.memories[1](words)), word_padding)
        word_odds, part_odds = (
            verdict(x)[..., 0].float() for verdict, x in zip(self.verdicts, (words, parts), strict=True)
        )
        return word_odds.reshape(count, candidates, -1), part_odds.reshape(count, candidates, -1)
