"""A pair's attention, by word."""

import numpy as np

from candidates.words import MASK
from kgqa.ranker.config import VIEWS
from kgqa.ranker.runtime import Exported, Scored
from kgqa.results import Attention, Explanation


def explain(model: Exported, scored: Scored, mention: str = MASK) -> Explanation:
    names = [*(view for view in VIEWS if view in model.config.views), "fused"]

    def side(ids: np.ndarray, weights: np.ndarray) -> Attention:
        pieces = [model.tokens.tokenizer.id_to_token(id) or "" for id in ids[ids >= 0]]
        starts = [at for at, piece in enumerate(pieces) if not piece.startswith("##") or not at]
        words = ["".join(piece.removeprefix("##") for piece in word) for word in np.split(np.array(pieces), starts[1:])]
        words = [{MASK: mention, "[CLS]": "‹", "[SEP]": "›"}.get(word, word) for word in words]
        means = np.add.reduceat(weights[:, : len(pieces)], starts, axis=1) / np.diff([*starts, len(pieces)])
        return Attention(words, dict(zip(names, means.astype(float).round(6).tolist(), strict=True)))

    return Explanation(
        side(scored.question_ids, scored.question_attention), side(scored.answer_ids, scored.answer_attention)
    )
