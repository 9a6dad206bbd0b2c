"""Scoring a question against candidate sentences."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kgqa.answering.index import Index
from kgqa.ranker.config import NO_PAIR
from kgqa.ranker.inputs import (
    NO_OPINION,
    LinkedText,
    Mention,
    loosely_matched,
    scale_features,
    sentence_layout,
    token_ids,
    windows,
)
from kgqa.ranker.parallel import give_way, in_parallel
from kgqa.ranker.runtime import Exported, Scored, TextEmbedder
from kgqa.ranker.stored import StoredRanker

_PAIRS_AT_ONCE = 8


@dataclass(frozen=True)
class Linked:
    """The mentions of some texts, whose rows refer to `knowledge` and `rarity`."""

    mentions: list[list[Mention]]
    knowledge: np.ndarray
    rarity: np.ndarray

    @classmethod
    def of(cls, texts: list[str], index: Index | None, width: int) -> "Linked":
        if index is None:
            return cls([[] for _ in texts], np.zeros((1, width), np.float32), np.zeros(1, np.float32))
        rows: dict[int, int] = {}
        mentions = []
        for text in texts:
            give_way()
            links = index.linker.link_sentence(text)
            mentions.append([(link.start, link.end, rows.setdefault(link.node, len(rows) + 1)) for link in links])
        return cls(mentions, *index.knowledge.table(list(rows)))


class SentenceScorer(Exported):
    def __init__(self, ranker: StoredRanker) -> None:
        super().__init__(ranker, "sentences")
        self._embedder = TextEmbedder(ranker) if ranker.config.second_opinion_below > NO_PAIR else None

    def score(
        self, question: str, answers: list[str], index: Index | None = None, features: np.ndarray | None = None
    ) -> list[Scored]:
        """Each answer's best window. Without `features` (answers, columns), every answer gets the training mean."""
        linked = Linked.of([question, *answers], index, self.knowledge_width)
        asked, *texts = (
            LinkedText.of(self.tokens, text, mentions)
            for text, mentions in zip([question, *answers], linked.mentions, strict=True)
        )
        columns = np.zeros((len(answers), len(self.config.features)), np.float32)
        if features is not None and self.config.features:
            columns = scale_features(features, self.config)
        pieces = [(at, window) for at, text in enumerate(texts) for window in windows(text, self.config)]
        pieces.sort(key=lambda piece: -len(piece[1].ids))
        meaning = cache(self._embedder) if self._embedder else None

        @cache  # A long answer has many windows.
        def opinion(answer: str) -> float:
            if meaning and loosely_matched(question, answer, self.config):
                return float(meaning(question) @ meaning(answer))
            return NO_OPINION

        def similarity(answer: int, score: float) -> float:
            return opinion(answers[answer]) if score < self.config.second_opinion_below else NO_OPINION

        def run(chunk: list[tuple[int, LinkedText]]) -> list[tuple[int, Scored]]:
            owners = [at for at, _ in chunk]
            sequences, layout = sentence_layout([(asked, window) for _, window in chunk], self.tokens, self.config)
            tokens, scores = map(np.concatenate, zip(*map(self.encode, sequences), strict=True))
            scores = scores[: len(chunk)]
            scored = self.run_head(
                layout,
                ids=token_ids(sequences),
                tokens=tokens,
                knowledge=linked.knowledge,
                rarity=linked.rarity,
                score=scores,
                similarity=np.array(list(map(similarity, owners, scores)), np.float32),
                columns=columns[owners],
            )
            return list(zip(owners, scored, strict=True))

        size = min(_PAIRS_AT_ONCE, (len(pieces) + 1) // 2) or 1
        chunks = in_parallel(run, (pieces[at : at + size] for at in range(0, len(pieces), size)))
        best = dict(sorted((pair for chunk in chunks for pair in chunk), key=lambda pair: pair[1].logit))
        return [best[at] for at in range(len(answers))]
