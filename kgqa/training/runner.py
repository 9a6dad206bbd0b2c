"""Running the torch network on the same NumPy inputs that its ONNX export takes."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgqa.ranker.config import RankerConfig, Task
from kgqa.ranker.fact_inputs import STEP_ROWS
from kgqa.ranker.inputs import HeadInputs, pad
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.tokens import Sequence

_KNOWLEDGE_DROPOUT = 0.25


def keeps_knowledge(random: np.random.Generator | None) -> bool:
    """Training sometimes hides the graph's vectors, so that text without entities works too."""
    return not (random and random.random() < _KNOWLEDGE_DROPOUT)


class Runner:
    def __init__(self, network: Network) -> None:
        self.network, self.tokens = network, network.tokens
        self.sequence = lru_cache(maxsize=1 << 18)(self.tokens.sequence)

    @property
    def config(self) -> RankerConfig:
        return self.network.config

    def encode_facts(self, sequences: list[Sequence], knowledge: np.ndarray | None = None) -> tuple[Tensor, ...]:
        """The fact encoder's tokens, salience, queries and step vectors. Only steps have `knowledge`."""
        if knowledge is None:
            knowledge = np.zeros((len(sequences), STEP_ROWS, self.network.knowledge_width), np.float32)
        ids, types, mask = self._padded(sequences)
        return self.network.facts(ids, types, self.tensor(knowledge), mask)

    def encode_sentences(self, sequences: list[Sequence]) -> tuple[Tensor, Tensor]:
        return self.network.sentences(*self._padded(sequences))

    def logits(self, task: Task, inputs: HeadInputs) -> Tensor:
        arrays: dict[str, Any] = {**inputs, **inputs["layout"]._asdict()}
        tensors = {name: self.tensor(array) for name, array in arrays.items() if name != "layout"}
        return self.network.heads[task](self.network.shared, **tensors)[0]

    def tensor(self, array: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(array, device=self.network.shared.token_weights.device)

    def _padded(self, sequences: list[Sequence]) -> tuple[Tensor, Tensor, Tensor]:
        ids = pad([sequence.ids for sequence in sequences], -1)
        types = np.arange(ids.shape[1]) >= np.array([[sequence.second] for sequence in sequences])
        return self.tensor(ids.clip(min=0)), self.tensor(types).long(), self.tensor(ids >= 0)
