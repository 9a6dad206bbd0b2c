"""Ranking candidate sentences."""

import math

import numpy as np

from kgqa.answering.attention import explain
from kgqa.inference.index import Index
from kgqa.inference.sentences import SentenceScorer
from kgqa.results import Answer, Result


def rank_sentences(
    scorer: SentenceScorer,
    question: str,
    sentences: list[str],
    index: Index | None,
    features: np.ndarray | None,
    explained: bool,
) -> Result:
    listed = [at for at, sentence in enumerate(sentences) if sentence.strip()]  # Blank ones only hold their places.
    if not listed:
        return Result(question, "unsure", "There are no candidate sentences.")
    scored = scorer.score(question, sentences, index, features)
    order = sorted(listed, key=lambda at: (-scored[at].logit, sentences[at]))
    answers = [
        Answer("sentence", at, sentences[at], 1 / (1 + math.exp(min(-scored[at].logit, 700))), at == order[0])
        for at in order
    ]
    reason = None if answers[0].score >= 0.5 else "No sentence is likely to answer the question."
    explanation = explain(scorer, scored[order[0]]) if explained else None
    return Result(question, "unsure" if reason else "answered", reason, answers, explanation=explanation)
