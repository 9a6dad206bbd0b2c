"""What the paper's network says about a question: which words are names, and how well a path of steps fits."""

from collections.abc import Iterable, Sequence

import numpy as np

from candidates.linking.mentions import Mention
from candidates.linking.question import Link, QuestionLinker
from candidates.linking.spans import Words
from candidates.paths.search import HopScores, path_score
from candidates.paths.walker import Path
from kgqa.answering.index import Index
from kgqa.ranker.path_scorer import EncodedSteps, FactScorer
from kgqa.ranker.runtime import Scored


class PathRanker:
    """`knowledge` can be turned off, to measure what the graph's vectors add."""

    def __init__(self, index: Index, knowledge: bool = True) -> None:
        self.index, self.scorer, self._knowledge = index, FactScorer(index.ranker), knowledge
        # The backbone's own vocabulary. The scorer has it, unless it has word vectors, and that saves loading a model.
        self._linker = QuestionLinker(index.typed, (index.embedder if index.ranker.vocabulary else self.scorer).tokens)
        self.step_knowledge = index.knowledge.steps if knowledge else index.knowledge.steps * 0

        def encode() -> EncodedSteps:
            words = [index.step_words(step) for step in range(len(self.step_knowledge))]
            return self.scorer.encode_steps(words, self.step_knowledge)

        part = index.derive("steps", f"{self.scorer.key} {knowledge}", lambda part: encode().save(part))
        self.steps = EncodedSteps.load(part.array)

    def link(self, words: Words) -> tuple[list[Link], np.ndarray]:
        """The question's links, the likeliest first, and each word's log-odds of being part of a name."""
        by_character = self.scorer.salience(words.text)
        salience = np.array([by_character[start:end].mean() for start, end in words.places])
        return self._linker.link(words, salience), salience

    def hop_scores(self, question: str, mentions: Iterable[Mention] = ()) -> HopScores:
        """The tables for `mentions` are made at once, and any other when it is first asked for."""
        expected = dict.fromkeys(mention.mask(question) for mention in mentions)
        tables = dict(zip(expected, self.scorer.hop_tables(expected, self.steps), strict=True)) if expected else {}

        def table(mention: Mention | None) -> np.ndarray:
            if (masked := mention.mask(question) if mention else question) not in tables:
                (tables[masked],) = self.scorer.hop_tables([masked], self.steps)
            return tables[masked]

        return table

    def score(self, question: str, hop_scores: HopScores, paths: Sequence[tuple[Mention | None, Path]]) -> list[Scored]:
        """The whole network's verdict on each path, which starts from a mention or from nothing that is named."""
        nodes = list({mention.node: None for mention, _ in paths if mention})
        knowledge, rarity = self.index.knowledge.table(nodes)
        pairs = [
            (
                mention.mask(question) if mention else question,
                1 + nodes.index(mention.node) if mention else 0,
                path,
                path_score(hop_scores(mention), path),
            )
            for mention, path in paths
        ]
        topics = (knowledge * self._knowledge, rarity * self._knowledge)
        return self.scorer.score(pairs, self.steps, self.step_knowledge, topics) if pairs else []
