"""Ranking candidate sentences."""

import math
from dataclasses import dataclass

import numpy as np

from kgqa.answering.asking_back import lowered_for_asking
from kgqa.answering.attention import explain
from kgqa.answering.copies import prefer_identical
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.index import Index
from kgqa.answering.sentence_scorer import SentenceScorer
from kgqa.ranker.parallel import give_way
from kgqa.ranker.runtime import Scored
from kgqa.results import Answer, Result

_LIKELY = 0.1


@dataclass(frozen=True)
class SentenceRanker:
    """With an `index`, sentences are linked to its graph. With an `answerer` too, the graph's answers get a vote."""

    scorer: SentenceScorer
    index: Index | None
    answerer: FactAnswerer | None = None

    def score(self, question: str, sentences: list[str], features: np.ndarray | None) -> list[Scored]:
        scored = self.scorer.score(question, sentences, self.index, features)
        votes = graph_votes(self.answerer, question, sentences) if self.answerer else [0.0] * len(sentences)
        weight = self.scorer.config.graph_vote * self.scorer.config.calibration["sentences"][0]
        return [
            pair._replace(logit=lowered_for_asking(sentence, pair.logit) + weight * vote)
            for sentence, pair, vote in zip(sentences, scored, votes, strict=True)
        ]

    def rank(self, question: str, sentences: list[str], features: np.ndarray | None, explained: bool) -> Result:
        listed = [at for at, sentence in enumerate(sentences) if sentence.strip()]  # Blank ones only hold their places.
        if not listed:
            return Result(question, "unsure", "There are no candidate sentences.")
        scored = self.score(question, sentences, features)
        logits = prefer_identical(question, sentences, [pair.logit for pair in scored])
        order = sorted(listed, key=lambda at: (-logits[at], sentences[at]))
        answers = [
            Answer("sentence", at, sentences[at], 1 / (1 + math.exp(min(-logits[at], 700))), at == order[0])
            for at in order
        ]
        reason = None if answers[0].score >= 0.5 else "No sentence is likely to answer the question."
        explanation = explain(self.scorer, scored[order[0]]) if explained else None
        return Result(question, "unsure" if reason else "answered", reason, answers, explanation=explanation)


def graph_votes(answerer: FactAnswerer, question: str, sentences: list[str]) -> list[float]:
    """For each sentence, the probability of the graph's likeliest answer that it names and the question does not."""

    def names(text: str) -> list[str]:
        give_way()
        return [answerer.index.graph.text(link.node) for link in answerer.index.linker.link_sentence(text)]

    asked, answers = names(question), reversed(answerer.answer(question).answers)
    likely = {a.text: a.score for a in answers if a.score > _LIKELY and not a.predicted and a.text not in asked}
    return [max((likely.get(name, 0.0) for name in names(text)), default=0.0) if likely else 0.0 for text in sentences]
