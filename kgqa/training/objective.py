"""The loss of a batch of examples."""

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

from kgqa.ranker.network.ranker import Network
from kgqa.training.examples import Examples, FactSet, Paraphrase, SentenceSet
from kgqa.training.fact_batches import FactBatches
from kgqa.training.runner import Runner
from kgqa.training.scores import ABSENT, Output, each_above_the_wrong, ranking_loss
from kgqa.training.sentence_batches import score_sentences


class Objective(nn.Module):
    """In training, a batch encodes about `step_budget` distinct steps at most, and a question gets `candidates`."""

    def __init__(self, network: Network, step_budget: int = 1 << 30, candidates: int = 6) -> None:
        super().__init__()
        self.network, self.preset, self.candidates = network, network.config.preset, candidates
        self.runner = Runner(network)
        self.facts = FactBatches(self.runner, step_budget, candidates)

    def forward(self, data: Examples, examples: list, random: np.random.Generator) -> Tensor:
        if not isinstance(data, FactSet | SentenceSet):
            return self._paraphrase_loss(examples)
        output = self.score(data, examples, random)
        return _listwise_loss(output) if self.preset.listwise else _pairwise_loss(output)

    def score(self, data: FactSet | SentenceSet, examples: list, random: np.random.Generator | None = None) -> Output:
        """With `random`, sample candidates for training. Without it, score as inference would."""
        if isinstance(data, FactSet):
            return self.facts.score(data, examples, random)
        return score_sentences(self.runner, data, examples, self.candidates, random)

    def _paraphrase_loss(self, examples: list[Paraphrase]) -> Tensor:
        """Each question's queries should be nearer its paraphrase's than any other's in the batch."""
        sequences = [self.runner.sequence(text) for example in examples for text in (example.question, example.other)]
        _, _, queries, _ = self.runner.encode_facts(sequences)
        vectors = F.normalize(queries[..., :-1].flatten(1), dim=1)
        return F.cross_entropy(20 * vectors[::2] @ vectors[1::2].T, self.runner.tensor(np.arange(len(examples))))


def _listwise_loss(output: Output) -> Tensor:
    if output.first_stage:
        return _first_stage_loss(output) + ranking_loss(output.logits, output.gold)
    # The cross-entropy keeps the scores of sentences near probabilities.
    return 0.5 * _cross_entropy(output, "mean") + each_above_the_wrong(output.logits, output.gold)


def _pairwise_loss(output: Output) -> Tensor:
    """Equation 9. The paper sums it over the batch, which its L2 strength assumes."""
    return _cross_entropy(output, "sum") + len(output.logits) * _first_stage_loss(output)


def _first_stage_loss(output: Output) -> Tensor | float:
    stage = output.first_stage
    return ranking_loss(stage.scores(), stage.gold) + output.salience_loss if stage else 0.0


def _cross_entropy(output: Output, reduction: str) -> Tensor:
    present = output.logits > ABSENT
    return F.binary_cross_entropy_with_logits(output.logits[present], output.gold[present].float(), reduction=reduction)
