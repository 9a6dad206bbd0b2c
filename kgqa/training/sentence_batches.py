"""Scoring a batch of sentence examples."""

import numpy as np

from kgqa.ranker.inputs import pad
from kgqa.ranker.sentence_inputs import Window, sentence_inputs, sentence_windows
from kgqa.training.examples import SentenceExample, SentenceSet
from kgqa.training.runner import Runner, keeps_knowledge
from kgqa.training.scores import ABSENT, Output


def score_sentences(
    runner: Runner,
    data: SentenceSet,
    examples: list[SentenceExample],
    candidates: int,
    random: np.random.Generator | None,
) -> Output:
    """With `random`, each question gets a sample of `candidates` of its answers, and otherwise all of them."""
    picks = [_sample(e.labels, candidates, random) if random else np.arange(len(e.labels)) for e in examples]
    gold = pad([example.labels[picked] for example, picked in zip(examples, picks, strict=True)], 0) > 0
    windows, cells = [], []
    for row, (example, picked) in enumerate(zip(examples, picks, strict=True)):
        for window in _windows(runner, example, picked, keeps_knowledge(random)):
            windows.append(window)
            cells.append(row * gold.shape[1] + window.answer)
    logits = runner.logits("sentences", sentence_inputs(runner, windows, data.knowledge, data.rarity))
    best = logits.new_full((gold.size,), ABSENT).scatter_reduce(0, runner.tensor(np.array(cells)), logits, "amax")
    return Output(best.view(gold.shape), runner.tensor(gold))


def _windows(runner: Runner, example: SentenceExample, picked: np.ndarray, linked: bool) -> list[Window]:
    answers = [example.answers[at] for at in picked]
    mentions = [example.mentions[at] if linked else [] for at in (0, *picked + 1)]
    similarity = example.similarity[picked].tolist().__getitem__
    return sentence_windows(runner, example.question, answers, mentions, similarity, example.features[picked])


def _sample(labels: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """The places of `count` answers. A third are right ones, or more if there are too few wrong ones."""
    right, wrong = random.permutation(np.flatnonzero(labels)), random.permutation(np.flatnonzero(~labels))
    right = right[: max(count // 3, count - len(wrong), 1)]
    return np.r_[right, wrong[: count - len(right)]]
