"""The bi-encoder, as the index of passages uses it."""

from functools import cache

import numpy as np

from candidates.passages.vectors import Encoder
from kgqa.ranker.parallel import in_parallel
from kgqa.ranker.runtime import TextEmbedder
from kgqa.ranker.stored import StoredRanker
from kgqa.ranker.tokens import Sequence

_TOKENS = 254  # With its two markers, as many as the bi-encoder was published for.


class PassageEncoder(TextEmbedder):
    @property
    def model(self) -> str:
        return self.config.fact_backbone.sha256

    def passages(self, passages: list[list[str]]) -> list[np.ndarray]:
        """For each passage, given in pieces: (1 + pieces, width) unit vectors, of the whole and then of each piece."""
        return in_parallel(self._passage, passages)

    def _passage(self, pieces: list[str]) -> np.ndarray:
        ids = [self.tokens.encode(piece).ids for piece in pieces]
        owners = np.repeat(np.arange(len(ids)), list(map(len, ids)))[:_TOKENS]
        kept = [id for piece in ids for id in piece][:_TOKENS]
        whole, states = self.encode(Sequence([self.tokens.first, *kept, self.tokens.last]))
        sums = (owners == np.arange(len(ids))[:, None]).astype(np.float32) @ states[1:-1]
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        # A piece that lies wholly past the last token gets the passage's own vector.
        return np.concatenate([whole, np.where(lengths > 0, sums / lengths.clip(1e-9), whole)])


def encoder_of(ranker: StoredRanker) -> Encoder:
    """The model is loaded only if a passage needs it."""
    load = cache(lambda: PassageEncoder(ranker))
    return Encoder(ranker.config.fact_backbone.sha256, lambda passages: load().passages(passages))
