"""The parser's losses: writing the right program, telling it from wrong ones, and marking words that nothing fits."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from candidates.proposing.actions import Op
from kgqa.ranker.parser.decoder import FORBIDDEN
from kgqa.ranker.parser.network import ParserNetwork
from kgqa.training.parsing.batches import ParseBatch
from kgqa.training.parsing.corpus import Terms

_SMOOTHING, _CHECKING, _LACKING = 0.04, 0.5, 0.5
_KNOWLEDGE_DROPOUT = 0.25


class Losses(NamedTuple):
    total: Tensor
    exact: Tensor  # (B,) whether every action of the right program is the likeliest in its place
    checked: Tensor  # The share of right and wrong programs that the checker tells apart.


class ParseObjective(nn.Module):
    def __init__(self, network: ParserNetwork, terms: Terms) -> None:
        super().__init__()
        self.network, self.terms = network, Terms(*(table.to(network.encoder.ops.device) for table in terms))

    def forward(self, batch: ParseBatch) -> Losses:
        network, padding = self.network, ~batch.present * FORBIDDEN
        names = self.terms.names[self.terms.name_rows[batch.schema_rows]].float()
        states = network.backbone(batch.ids, batch.ids > 0)
        bits = batch.traits.int(), batch.ties.int()
        encoded = network.encoder(states, batch.piece_words, batch.spans, names, self._knowledge(batch), *bits, padding)
        steps = batch.previous, batch.purpose, batch.last_item, batch.fits.long()
        chances, _ = network.decoder(*encoded[1:5], padding, *steps)

        right, allowed = batch.programs[:, 0], batch.fits > 0
        own = chances.gather(2, right.clamp(min=0)[..., None])[..., 0]
        spread = (chances * allowed).sum(2) / allowed.sum(2)
        writing = -(own.lerp(spread, _SMOOTHING) * (right >= 0)).sum(1).mean()
        exact = ((chances.argmax(2) == right) | (right < 0)).all(1)

        width = batch.words.shape[1]
        word_odds, part_odds = network.checker(
            encoded.items[:, :width],
            encoded.pairs[:, :width],
            encoded.actions,
            ~batch.words * FORBIDDEN,
            batch.programs,
        )
        holds = (F.logsigmoid(word_odds) * batch.content[:, None]).sum(2)
        holds = (holds + (F.logsigmoid(part_odds) * (batch.programs >= 0)).sum(2)).clamp(max=-1e-4)
        counted = (batch.programs[..., 0] >= 0) & (right[:, :1] != Op.NONE)
        is_right = torch.arange(holds.shape[1], device=holds.device) == 0
        errors = torch.where(is_right, -2 * holds, -torch.log(-torch.expm1(holds)))
        checking = (errors * counted).sum(1).mean()
        checked = (((holds > -0.7) == is_right) & counted).sum() / counted.sum().clamp(min=1)

        known = batch.lacking >= 0
        marks = F.binary_cross_entropy_with_logits(
            encoded.lacking[:, :width].float(), batch.lacking.float(), reduction="none"
        )
        return Losses(writing + _CHECKING * checking + _LACKING * (marks * known).sum(1).mean(), exact, checked)

    def _knowledge(self, batch: ParseBatch) -> Tensor:
        """A real graph's vectors give only a blurred idea of its names, so training blurs them towards their mean."""
        ends = self.terms.ends[batch.schema_rows].float()
        if not self.training:
            return ends
        real = ends.abs().amax(-1, keepdim=True) > 0
        mean = ends.sum((1, 2), keepdim=True) / real.sum((1, 2), keepdim=True).clamp(min=1)
        share, kept = torch.rand(2, len(ends), 1, 1, 1, device=ends.device)
        return F.normalize(ends.lerp(mean, 0.7 * share), dim=-1) * real * (kept > _KNOWLEDGE_DROPOUT)
