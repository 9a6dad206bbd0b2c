"""Scores and losses for a batch of examples."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from candidates.paths.search import SLOTS
from candidates.paths.walker import MAX_HOPS
from candidates.readings import SHORTLIST
from kgqa.ranker import inputs
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.tokens import Sequence
from kgqa.training.examples import Examples, FactExample, FactSet, Paraphrase, SentenceExample, SentenceSet

ABSENT = -1e4
KNOWLEDGE_DROPOUT = 0.25  # So that text without entities works.
_SLOTS = np.array([(0,) * MAX_HOPS, *(slots + (0,) * (MAX_HOPS - len(slots)) for slots in SLOTS)])


@dataclass(frozen=True)
class FirstStage:
    """A batch of fact examples after the encoder. Candidates are (questions, paths), and `paths` numbers `vectors`."""

    queries: Tensor  # (questions, 6, width)
    vectors: Tensor  # (steps, width)
    paths: np.ndarray  # (questions, paths, 3), padded with -1
    gold: Tensor  # (questions, paths)

    def scores(self, vectors: Tensor | None = None) -> Tensor:
        table = (self.queries @ (self.vectors if vectors is None else vectors).T).flatten(1)
        real = torch.as_tensor(self.paths >= 0, device=table.device)
        cells = _SLOTS[(self.paths >= 0).sum(axis=2)] * len(self.vectors) + self.paths.clip(min=0)
        hops = table.gather(1, torch.as_tensor(cells, device=table.device).flatten(1)).view(real.shape)
        return (hops * real).sum(2).masked_fill(~real[..., 0], ABSENT)

    def shortlisted(self) -> np.ndarray:
        """`paths` with only the right ones and those that the head would see."""
        places = self.scores().argsort(dim=1, descending=True).argsort(dim=1)
        return np.where(((places < SHORTLIST) | self.gold).cpu().numpy()[..., None], self.paths, -1)


@dataclass(frozen=True)
class Output:
    """(questions, candidates) logits, ABSENT where there is none, and their labels."""

    logits: Tensor
    gold: Tensor
    first_stage: FirstStage | None = None
    salience_loss: Tensor | float = 0.0


def ranking_loss(logits: Tensor, gold: Tensor) -> Tensor:
    """A right candidate should beat the wrong ones and "none of these", whose logit is 0. That should beat them too."""
    everything = F.pad(logits, (0, 1)).logsumexp(1)
    wrong = F.pad(logits.masked_fill(gold, ABSENT), (0, 1)).logsumexp(1)
    return ((everything - logits.masked_fill(~gold, ABSENT).logsumexp(1)) * gold.any(1) + 0.2 * wrong).mean()


def each_above_the_wrong(logits: Tensor, gold: Tensor) -> Tensor:
    """Every right candidate should beat all the wrong ones."""
    each = F.softplus(logits.masked_fill(gold, ABSENT).logsumexp(1, keepdim=True) - logits) * gold
    return (each.sum(1) / gold.sum(1).clamp(min=1)).mean()


class Objective(nn.Module):
    """`step_budget` bounds how many distinct steps a training batch encodes."""

    def __init__(self, network: Network, step_budget: int = 1 << 30, candidates: int = 6) -> None:
        super().__init__()
        self.network, self.step_budget, self.candidates = network, step_budget, candidates
        self.tokens = network.tokens
        self.paper = self.network.config.encoder == "lstm"
        self._memory: dict[int, Tensor] = {}
        self._sequence = lru_cache(maxsize=1 << 18)(self.tokens.sequence)

    def forward(self, data: Examples, examples: list, random: np.random.Generator) -> Tensor:
        if not isinstance(data, FactSet | SentenceSet):
            return self._paraphrase_loss(examples)
        output = self.score(data, examples, random)
        present = output.logits > ABSENT
        # Equation 9. It is the paper's whole loss, and keeps the default model's sentence scores near probabilities.
        # The paper sums it, which its L2 strength assumes.
        loss = F.binary_cross_entropy_with_logits(
            output.logits[present], output.gold[present].float(), reduction="sum" if self.paper else "mean"
        )
        if output.first_stage:
            first = ranking_loss(output.first_stage.scores(), output.first_stage.gold) + output.salience_loss
            return len(examples) * first + loss if self.paper else first + ranking_loss(output.logits, output.gold)
        return loss if self.paper else 0.5 * loss + each_above_the_wrong(output.logits, output.gold)

    def score(self, data: FactSet | SentenceSet, examples: list, random: np.random.Generator | None = None) -> Output:
        """With `random`, sample candidates for training. Without it, score as inference would."""
        if isinstance(data, FactSet):
            return self._facts(data, examples, random)
        return self._sentences(data, examples, random)

    def forget(self, data: Examples) -> None:
        """Encode this set's steps afresh when it is next scored."""
        self._memory.pop(id(data), None)

    def _facts(self, data: FactSet, examples: list[FactExample], random: np.random.Generator | None) -> Output:
        count, width = len(examples), self.network.knowledge_width
        known = not (random and random.random() < KNOWLEDGE_DROPOUT)
        tagged = [example for example in examples[: (count + 3) // 4] if example.mentions and random]
        asked = [self._sequence(text) for text in [e.question for e in examples] + [e.original for e in tagged]]
        question_tokens, salience, queries, _ = self._encode(asked, np.zeros((len(asked), 3, width), np.float32))

        paths = np.full((count, max(len(example.paths) for example in examples), MAX_HOPS), -1)
        for row, example in enumerate(examples):
            paths[row, : len(example.paths)] = inputs.pad_paths(example.paths)
        gold = self._tensor(np.arange(paths.shape[1]) < np.array([[example.gold] for example in examples]))
        if len(np.unique(paths)) > self.step_budget if random else not self.paper:
            rough = FirstStage(queries[:count].detach(), self._remembered(data, paths), paths, gold)
            paths = self._hardest(rough) if random else rough.shortlisted()
        used = np.unique(paths[paths >= 0])
        paths = np.where(paths >= 0, used.searchsorted(paths), -1)
        steps, step_knowledge = self._steps(data, used, known)
        step_tokens, _, _, vectors = self._encode(steps, step_knowledge)
        if random and id(data) in self._memory:
            self._memory[id(data)][used] = vectors.detach()
        first = FirstStage(queries[:count], vectors, paths, gold)
        fits = first.scores()

        present, priority = fits > ABSENT, fits.detach()
        if random:
            priority = torch.rand_like(fits).masked_fill(~present, ABSENT) if self.paper else priority
            priority = priority.scatter(1, priority.masked_fill(~gold, ABSENT).argmax(1, keepdim=True), 1e4)
        keep = self.candidates if random else paths.shape[1] if self.paper else SHORTLIST
        chosen = torch.zeros_like(present).scatter(1, priority.topk(min(keep, paths.shape[1])).indices, True) & present
        owners, columns = chosen.cpu().numpy().nonzero()
        starts, ids = inputs.row_starts(asked + steps), inputs.token_ids(asked + steps)
        chosen_paths = np.where(paths[owners, columns] >= 0, paths[owners, columns] + len(asked), -1)
        step_rows = count + 1 + 3 * (np.arange(len(starts)) - len(asked))
        layout = inputs.fact_layout(starts, ids == self.tokens.mask, owners, chosen_paths, owners + 1, step_rows)
        knowledge = np.concatenate([np.zeros((count + 1, width), np.float32), *step_knowledge])
        if known and data.knowledge is not None:
            knowledge[1 : count + 1] = data.knowledge[[example.topic for example in examples]]
        rarity = np.pad(knowledge[: count + 1].any(axis=1), (0, 3 * len(used))).astype(np.float32)
        scores, tokens = fits[chosen], torch.cat([question_tokens, step_tokens])
        logits = self._head("facts", tokens, ids, knowledge, rarity, *layout, scores, scores * 0, scores)
        salience_loss = self._salience_loss(tagged, salience[starts[count] :]) if tagged else 0.0
        return Output(torch.full_like(fits, ABSENT).masked_scatter(chosen, logits), gold, first, salience_loss)

    def _steps(self, data: FactSet, steps: np.ndarray, known: bool) -> tuple[list[Sequence], np.ndarray]:
        knowledge = np.zeros((len(steps), 3, self.network.knowledge_width), np.float32)
        if known and data.step_knowledge is not None:
            knowledge[:] = data.step_knowledge[steps]
        return [self._sequence(data.steps[step]) for step in steps], knowledge

    def _encode(self, sequences: list[Sequence], knowledge: np.ndarray) -> tuple[Tensor, ...]:
        ids, types, mask = self._padded(sequences)
        return self.network.facts(ids, types, self._tensor(knowledge), mask)

    @torch.no_grad()
    def _remembered(self, data: FactSet, paths: np.ndarray) -> Tensor:
        """Each step's vector from the last time it was encoded: stale, but enough to tell hard negatives from easy."""
        if id(data) not in self._memory:
            self._memory[id(data)] = self._tensor(np.zeros((len(data.steps), self.network.facts.words.width + 1), "f"))
        memory, steps = self._memory[id(data)], np.unique(paths[paths >= 0])
        new = steps[(memory[steps, -1] == 0).cpu().numpy()]
        for at in range(0, len(new), 256):
            memory[new[at : at + 256]] = self._encode(*self._steps(data, new[at : at + 256], True))[3]
        return memory

    def _hardest(self, stage: FirstStage) -> np.ndarray:
        """The paths that keep within the budget of steps: the right ones, and the wrong ones that come closest."""
        scores, paths, gold = stage.scores(), stage.paths, stage.gold.cpu().numpy()
        threat = scores - scores.masked_fill(~stage.gold, ABSENT).amax(1, keepdim=True) + torch.randn_like(scores)
        order = threat.masked_fill(stage.gold, -ABSENT).flatten().argsort(descending=True).cpu().numpy()
        steps, first = np.unique(np.r_[-1, paths.reshape(-1, MAX_HOPS)[order].ravel()], return_index=True)
        kept = steps[first.argsort()[: max(self.step_budget, 2 * len(np.unique(paths[gold])))]]
        return np.where(np.isin(paths, kept).all(axis=2, keepdims=True), paths, -1)

    def _salience_loss(self, examples: list[FactExample], salience: Tensor) -> Tensor:
        labels: list[int] = []
        for example in examples:
            rows = inputs.LinkedText.of(self.tokens, example.original, [(*span, 1) for span in example.mentions])
            labels += [0, *rows.knowledge[: len(self._sequence(example.original).ids) - 2], 0]
        return 3 * F.binary_cross_entropy_with_logits(
            salience, self._tensor(np.array(labels, np.float32)) * 0.99 + 0.005
        )

    def _sentences(
        self, data: SentenceSet, examples: list[SentenceExample], random: np.random.Generator | None
    ) -> Output:
        pairs, cells, similarity, features, votes = [], [], [], [], []
        picks = [self._sample(example.labels, random) for example in examples]
        gold = inputs.pad([example.labels[picked] for example, picked in zip(examples, picks, strict=True)], 0) > 0
        for row, (example, picked) in enumerate(zip(examples, picks, strict=True)):
            known = not (random and random.random() < KNOWLEDGE_DROPOUT)
            question = inputs.LinkedText.of(self.tokens, example.question, example.mentions[0] * known)
            for column, at in enumerate(picked):
                answer = inputs.LinkedText.of(self.tokens, example.answers[at], example.mentions[at + 1] * known)
                loose = inputs.loosely_matched(example.question, example.answers[at], self.network.config)
                for window in inputs.windows(answer, self.network.config):
                    pairs.append((question, window))
                    cells.append(row * gold.shape[1] + column)
                    similarity.append(example.similarity[at] if loose else inputs.NO_OPINION)
                    features.append(example.features[at])
                    votes.append(0 if example.votes is None else example.votes[at])
        sequences, layout = inputs.sentence_layout(pairs, self.tokens, self.network.config)
        rows = np.unique(np.r_[0, layout.question_knowledge.ravel(), layout.answer_knowledge.ravel()])
        layout = layout._replace(
            question_knowledge=rows.searchsorted(layout.question_knowledge),
            answer_knowledge=rows.searchsorted(layout.answer_knowledge),
        )
        tokens, scores = self.network.sentences(*self._padded(sequences))
        tables = (inputs.token_ids(sequences), data.knowledge[rows].astype(np.float32), data.rarity[rows])
        config = self.network.config
        columns = inputs.scale_features(np.array(features), config) if config.features else scores
        second = np.array(similarity, np.float32)
        logits = self._head("sentences", tokens, *tables, *layout, scores[: len(pairs)], second, columns)
        logits = logits + config.graph_vote * self._tensor(np.array(votes, np.float32))
        best = logits.new_full((gold.size,), ABSENT).scatter_reduce(0, self._tensor(np.array(cells)), logits, "amax")
        return Output(best.view(gold.shape), self._tensor(gold))

    def _sample(self, labels: np.ndarray, random: np.random.Generator | None) -> np.ndarray:
        if not random:
            return np.arange(len(labels))
        right, wrong = random.permutation(np.flatnonzero(labels)), random.permutation(np.flatnonzero(~labels))
        right = right[: max(self.candidates // 3, self.candidates - len(wrong), 1)]
        return np.r_[right, wrong[: self.candidates - len(right)]]

    def _paraphrase_loss(self, examples: list[Paraphrase]) -> Tensor:
        """Each question's queries should be nearer its paraphrase's than any other's in the batch."""
        sequences = [self._sequence(text) for example in examples for text in (example.question, example.other)]
        queries = self._encode(sequences, np.zeros((len(sequences), 3, self.network.knowledge_width), np.float32))[2]
        vectors = F.normalize(queries[..., :-1].flatten(1), dim=1)
        return F.cross_entropy(20 * vectors[::2] @ vectors[1::2].T, self._tensor(np.arange(len(examples))))

    def _head(self, task: str, *arguments: Any) -> Tensor:
        return self.network.heads[task](self.network.shared, *map(self._tensor, arguments))[0]

    def _padded(self, sequences: list[Sequence]) -> tuple[Tensor, Tensor, Tensor]:
        ids = inputs.pad([sequence.ids for sequence in sequences], -1)
        types = np.arange(ids.shape[1]) >= np.array([[sequence.second] for sequence in sequences])
        return self._tensor(ids.clip(min=0)), self._tensor(types).long(), self._tensor(ids >= 0)

    def _tensor(self, array: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(array, device=self.network.shared.token_weights.device)
