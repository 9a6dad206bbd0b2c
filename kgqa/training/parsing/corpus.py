"""The examples of many graphs, with their kinds and relations encoded once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from kgqa.ranker.parser.encoder import Backbone
from kgqa.ranker.parser.inputs import name_ids
from kgqa.ranker.parser.stored import ParserConfig
from kgqa.ranker.tokens import backbone_tokens
from kgqa.training.parsing.batches import Placed
from kgqa.training.parsing.examples import ParseSet


class Terms(NamedTuple):
    """A term is a kind or a relation of one graph. Term 0 is blank, and stands for the items that are neither."""

    names: Tensor  # (distinct names, 2, text) the mean state, and that of the last word piece
    name_rows: Tensor  # (terms,)
    ends: Tensor  # (terms, 2, text) what a relation's heads and its tails are like


class Corpus:
    """Named groups of sets."""

    def __init__(self, groups: Mapping[str, Sequence[ParseSet]], config: ParserConfig, device: str = "cpu") -> None:
        names, self.groups = [""], {name: list[Placed]() for name in groups}
        ends: list[list[str]] = [[], []]
        for name, sets in groups.items():
            for each in sets:
                self.groups[name] += [Placed(example, len(names)) for example in each.examples]
                names += each.names
                ends += [end for pair in each.ends for end in pair]
        name_rows, node_rows = (_numbered(texts) for texts in (names, [text for end in ends for text in end]))
        encoded = _encode([*name_rows, *node_rows], config, device)
        encoded[0] = 0
        # A graph's vectors are mapped into the space of its nodes' names, so some of those names stand in for them.
        nodes = F.normalize(encoded[len(name_rows) :, 0].float(), dim=1)
        members = torch.tensor([node_rows[text] for end in ends for text in end], dtype=torch.long)
        means = F.embedding_bag(members, nodes, torch.from_numpy(np.cumsum([0, *map(len, ends[:-1])])))
        self.terms = Terms(
            encoded[: len(name_rows)].clone(),
            torch.tensor([name_rows[name] for name in names]),
            F.normalize(means, dim=1).half().unflatten(0, (-1, 2)),
        )


def _numbered(texts: list[str]) -> dict[str, int]:
    return {text: at for at, text in enumerate(dict.fromkeys(texts))}


@torch.no_grad()
def _encode(texts: list[str], config: ParserConfig, device: str) -> Tensor:
    backbone = Backbone(config, is_adapted=False).to(device).eval()
    tokens, parts = backbone_tokens(config.backbone), []
    for ids in torch.from_numpy(np.stack([name_ids(text, tokens) for text in texts])).to(device).split(512):
        states, lengths = backbone(ids, ids > 0), (ids > 0).sum(1)
        last = states[torch.arange(len(ids), device=device), lengths - 2]
        parts.append(torch.stack([states.sum(1) / lengths[:, None], last], dim=1).half().cpu())
    return torch.cat(parts)
