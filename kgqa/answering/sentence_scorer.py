"""Scoring a question against candidate sentences."""

from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from kgqa.answering.index import Index
from kgqa.ranker.config import NO_PAIR
from kgqa.ranker.inputs import NO_OPINION
from kgqa.ranker.parallel import give_way, in_parallel
from kgqa.ranker.runtime import Exported, Scored, TextEmbedder
from kgqa.ranker.sentence_inputs import Mention, Window, sentence_inputs, sentence_windows
from kgqa.ranker.stored import StoredRanker
from kgqa.ranker.tokens import Sequence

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
        meaning = cache(self._embedder) if self._embedder else None

        def similarity(at: int) -> float:
            return float(meaning(question) @ meaning(answers[at])) if meaning else NO_OPINION

        def run(batch: list[Window]) -> list[Scored]:
            return self.run_head(**sentence_inputs(self, batch, linked.knowledge, linked.rarity))

        windows = sentence_windows(self, question, answers, linked.mentions, similarity, features)
        windows.sort(key=lambda window: -len(window.text.ids))  # Windows of like length need little padding.
        size = min(_PAIRS_AT_ONCE, (len(windows) + 1) // 2) or 1
        batches = in_parallel(run, (windows[at : at + size] for at in range(0, len(windows), size)))
        scored = zip((window.answer for window in windows), chain.from_iterable(batches), strict=True)
        best = dict(sorted(scored, key=lambda pair: pair[1].logit))
        return [best[at] for at in range(len(answers))]

    def encode_sentences(self, sequences: list[Sequence]) -> tuple[np.ndarray, np.ndarray]:
        tokens, scores = zip(*map(self.encode, sequences), strict=True)
        return np.concatenate(tokens), np.concatenate(scores)
