"""What one would put together from stock tools: bm25s and MiniLM over sentences, fused, and then the cross-encoder."""

from collections import Counter

import bm25s
import numpy as np
import Stemmer
from sentence_transformers import CrossEncoder, SentenceTransformer

from candidates.passages.collection import Collection
from kgqa.ranker.config import RankerConfig

_FUSED, _RERANKED, _RANK_OFFSET = 100, 20, 60


class Stock:
    def __init__(self, collection: Collection) -> None:
        """It is given our sentences, so that only retrieval and ranking differ."""
        passages = [collection.passage(row) for row in range(len(collection))]
        self.sentences = [sentence for passage in passages for sentence in passage.sentences]
        self.texts = [f"{passage.title}: {sentence}" for passage in passages for sentence in passage.sentences]
        self.encoder = SentenceTransformer(RankerConfig.fact_backbone.name, device="cpu")
        self.reranker = CrossEncoder(RankerConfig.sentence_backbone.name, device="cpu")
        self.stemmer, self.bm25 = Stemmer.Stemmer("english"), bm25s.BM25()
        self.bm25.index(self._tokens(self.texts), show_progress=False)
        self.vectors = self.encoder.encode(self.texts, normalize_embeddings=True)

    def first(self, question: str) -> str:
        by_words = self.bm25.retrieve(self._tokens([question]), k=_FUSED, show_progress=False).documents[0]
        by_meaning = np.argsort(-(self.vectors @ self.encoder.encode(question)))[:_FUSED]
        fused: Counter[int] = Counter()
        for ranking in (by_words, by_meaning):
            fused.update({int(at): 1 / (_RANK_OFFSET + place) for place, at in enumerate(ranking)})
        shortlist = [at for at, _ in fused.most_common(_RERANKED)]
        return self.sentences[
            shortlist[self.reranker.predict([(question, self.texts[at]) for at in shortlist]).argmax()]
        ]

    def _tokens(self, texts: list[str]) -> bm25s.tokenization.Tokenized:
        return bm25s.tokenize(texts, stopwords="en", stemmer=self.stemmer, show_progress=False)
