"""Scoring a batch of fact examples: the first stage on their paths, and then the head on a few of each."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from candidates.paths.search import SHORTLIST
from candidates.paths.walker import MAX_HOPS
from kgqa.ranker.fact_inputs import STEP_ROWS, FactPairs, fact_inputs, number_steps, pad_paths
from kgqa.ranker.sentence_inputs import LinkedText
from kgqa.ranker.tokens import Sequence
from kgqa.training.examples import FactExample, FactSet
from kgqa.training.runner import Runner, keeps_knowledge
from kgqa.training.scores import ABSENT, FirstStage, Output

_STEPS_AT_ONCE = 256


class FactBatches:
    """A training batch encodes about `step_budget` distinct steps at most, and the head sees `candidates` paths."""

    def __init__(self, runner: Runner, step_budget: int, candidates: int) -> None:
        self.runner, self.step_budget, self.candidates = runner, step_budget, candidates
        self._last_vectors: dict[int, Tensor] = {}  # For each set, by its id, its steps as they were last encoded.

    def forget(self, data: object) -> None:
        """Encode this set's steps afresh when it is next scored."""
        self._last_vectors.pop(id(data), None)

    def score(self, data: FactSet, examples: list[FactExample], random: np.random.Generator | None) -> Output:
        runner, count, training = self.runner, len(examples), random is not None
        linked = keeps_knowledge(random)
        # A quarter of the questions are also read as typed, to teach the encoder which words are names.
        unmasked = [example for example in examples[: (count + 3) // 4] if example.mentions and training]
        questions = [runner.sequence(text) for text in [e.question for e in examples] + [e.original for e in unmasked]]
        question_tokens, salience, queries, _ = runner.encode_facts(questions)

        paths, is_gold = _padded_paths(examples)
        gold = runner.tensor(is_gold)
        step_numbers, paths = number_steps(self._narrowed(data, queries[:count].detach(), paths, gold, training))
        steps, step_knowledge = self._steps(data, step_numbers, linked)
        step_tokens, _, _, vectors = runner.encode_facts(steps, step_knowledge)
        if training and id(data) in self._last_vectors:
            self._last_vectors[id(data)][step_numbers] = vectors.detach()
        first_stage = FirstStage(queries[:count], vectors, paths, gold)
        first_scores = first_stage.scores()

        chosen = self._for_the_head(first_scores, gold, training)
        rows, columns = chosen.cpu().numpy().nonzero()
        inputs = fact_inputs(
            FactPairs(questions=rows, topics=rows + 1, paths=paths[rows, columns], scores=first_scores[chosen]),
            [question.ids for question in questions],
            [step.ids for step in steps],
            torch.cat([question_tokens, step_tokens]),
            self._topics(data, examples, linked),
            step_knowledge,
            runner.tokens.mask,
        )
        logits = torch.full_like(first_scores, ABSENT).masked_scatter(chosen, runner.logits("facts", inputs))
        masked_tokens = sum(len(question.ids) for question in questions[:count])
        salience_loss = self._salience_loss(unmasked, salience[masked_tokens:]) if unmasked else 0.0
        return Output(logits, gold, first_stage, salience_loss)

    def _narrowed(self, data: FactSet, queries: Tensor, paths: np.ndarray, gold: Tensor, training: bool) -> np.ndarray:
        """`paths` with -1 in place of the wrong ones that are not worth encoding."""
        narrows = len(np.unique(paths)) > self.step_budget if training else self.runner.config.preset.shortlists_paths
        if not narrows:
            return paths
        rough = FirstStage(queries, self._rough_vectors(data, paths), paths, gold)
        return _hardest(rough, self.step_budget) if training else _shortlisted(rough)

    def _for_the_head(self, first_scores: Tensor, gold: Tensor, training: bool) -> Tensor:
        """(questions, paths): whether the head scores each. In training it always gets the best right path."""
        preset, present, priority = self.runner.config.preset, first_scores > ABSENT, first_scores.detach()
        count = SHORTLIST if preset.shortlists_paths else present.shape[1]
        if training:
            count = self.candidates
            if not preset.hard_negatives:
                priority = torch.rand_like(priority).masked_fill(~present, ABSENT)
            priority = priority.scatter(1, priority.masked_fill(~gold, ABSENT).argmax(1, keepdim=True), -ABSENT)
        best = priority.topk(min(count, present.shape[1])).indices
        return torch.zeros_like(present).scatter(1, best, True) & present

    def _topics(self, data: FactSet, examples: list[FactExample], linked: bool) -> tuple[np.ndarray, np.ndarray]:
        """Knowledge vectors and their rarity. Row `i + 1` is the topic of example `i`."""
        knowledge = np.zeros((len(examples) + 1, self.runner.network.knowledge_width), np.float32)
        if linked and data.knowledge is not None:
            knowledge[1:] = data.knowledge[[example.topic for example in examples]]
        return knowledge, np.asarray(knowledge.any(axis=1), np.float32)

    def _steps(self, data: FactSet, steps: np.ndarray, linked: bool) -> tuple[list[Sequence], np.ndarray]:
        knowledge = np.zeros((len(steps), STEP_ROWS, self.runner.network.knowledge_width), np.float32)
        if linked and data.step_knowledge is not None:
            knowledge[:] = data.step_knowledge[steps]
        return [self.runner.sequence(data.steps[step]) for step in steps], knowledge

    @torch.no_grad()
    def _rough_vectors(self, data: FactSet, paths: np.ndarray) -> Tensor:
        """Each step's vector from the last time it was encoded: stale, but enough to tell hard negatives from easy."""
        if id(data) not in self._last_vectors:
            shape = (len(data.steps), self.runner.network.facts.words.width + 1)
            self._last_vectors[id(data)] = self.runner.tensor(np.zeros(shape, np.float32))
        vectors, steps = self._last_vectors[id(data)], np.unique(paths[paths >= 0])
        never_encoded = steps[(vectors[steps, -1] == 0).cpu().numpy()]  # An encoded step's last coordinate is 1.
        for start in range(0, len(never_encoded), _STEPS_AT_ONCE):
            some = never_encoded[start : start + _STEPS_AT_ONCE]
            vectors[some] = self.runner.encode_facts(*self._steps(data, some, True))[3]
        return vectors

    def _salience_loss(self, examples: list[FactExample], salience: Tensor) -> Tensor:
        """Each token of a question as typed should tell whether it is part of a name."""
        labels: list[int] = []
        for example in examples:
            marked = LinkedText.of(self.runner.tokens, example.original, [(*span, 1) for span in example.mentions])
            labels += [0, *marked.knowledge[: len(self.runner.sequence(example.original).ids) - 2], 0]
        smoothed = self.runner.tensor(np.array(labels, np.float32)) * 0.99 + 0.005
        return 3 * F.binary_cross_entropy_with_logits(salience, smoothed)


def _padded_paths(examples: list[FactExample]) -> tuple[np.ndarray, np.ndarray]:
    """(questions, paths, MAX_HOPS) steps, padded with -1, and (questions, paths) whether each path is right."""
    paths = np.full((len(examples), max(len(example.paths) for example in examples), MAX_HOPS), -1)
    for row, example in enumerate(examples):
        paths[row, : len(example.paths)] = pad_paths(example.paths)
    return paths, np.arange(paths.shape[1]) < np.array([[example.gold] for example in examples])


def _shortlisted(stage: FirstStage) -> np.ndarray:
    """The right paths, and those that the head would see in inference."""
    places = stage.scores().argsort(dim=1, descending=True).argsort(dim=1)
    return np.where(((places < SHORTLIST) | stage.gold).cpu().numpy()[..., None], stage.paths, -1)


def _hardest(stage: FirstStage, step_budget: int) -> np.ndarray:
    """The paths that keep within the budget of steps: the right ones, and the wrong ones that come closest."""
    scores, paths, gold = stage.scores(), stage.paths, stage.gold.cpu().numpy()
    noisy_lead = scores - scores.masked_fill(~stage.gold, ABSENT).amax(1, keepdim=True) + torch.randn_like(scores)
    order = noisy_lead.masked_fill(stage.gold, -ABSENT).flatten().argsort(descending=True).cpu().numpy()
    steps, first_use = np.unique(np.r_[-1, paths.reshape(-1, MAX_HOPS)[order].ravel()], return_index=True)
    kept = steps[first_use.argsort()[: max(step_budget, 2 * len(np.unique(paths[gold])))]]
    return np.where(np.isin(paths, kept).all(axis=2, keepdims=True), paths, -1)
