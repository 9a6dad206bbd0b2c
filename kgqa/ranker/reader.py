"""An extractive question-answering model, which says whether a sentence has a span that answers a question."""

from collections.abc import Sequence

import numpy as np

from kg_embed.machine import cores
from kgqa.ranker.runtime import Exported
from kgqa.ranker.stored import StoredRanker

_START, _SEPARATOR = 0, 2  # RoBERTa's ids.
_QUESTION_TOKENS, _CONTEXT_TOKENS, _SENTENCE_TOKENS = 64, 40, 104
_THREADS = 2  # A question needs one run, which nothing else can overlap.
MOST_SENTENCES = 3  # So many always fit in its 512 positions.


class SpanReader(Exported):
    def __init__(self, ranker: StoredRanker) -> None:
        super().__init__(ranker, "reader", min(cores(), _THREADS))

    def margins(self, question: str, sentences: Sequence[tuple[str, str]]) -> list[float]:
        """For each (context, sentence), the log-odds of the sentence's best span against no answer at all.

        They are read as one text, so that they compete. A context is left out where it repeats the one before.
        """
        ids = [_START, *self.tokens.encode(question).ids[:_QUESTION_TOKENS], _SEPARATOR, _SEPARATOR]
        places: list[slice] = []
        pieces = [self.tokens.encode(f" {sentence}").ids for _, sentence in sentences]
        if sum(map(len, pieces)) > MOST_SENTENCES * _SENTENCE_TOKENS:
            pieces = [own[:_SENTENCE_TOKENS] for own in pieces]
        for at, ((context, _), own) in enumerate(zip(sentences, pieces, strict=True)):
            if not at or context != sentences[at - 1][0]:
                ids += self.tokens.encode(" " * bool(at) + context).ids[-_CONTEXT_TOKENS:]
            places.append(slice(len(ids), len(ids) + len(own)))
            ids += own
        (logits,) = self._encoder(ids=np.array([[*ids, _SEPARATOR]], np.int64))
        starts, ends = logits.T
        return [float((np.maximum.accumulate(starts[at]) + ends[at]).max() - logits[0].sum()) for at in places]
