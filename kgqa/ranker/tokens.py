"""Text to token ids."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from candidates.words import MASK
from kg_embed.graph.words import STOP_WORDS
from kgqa.ranker.backbone import Backbone
from kgqa.ranker.offsets import piece_offsets
from kgqa.ranker.parallel import give_way

_FACT_TOKENS = 256
# Both generations of `tokenizers` are in use, since `transformers` holds it below version 1.
_BEFORE_VERSION_1 = not hasattr(Tokenizer, "compile")


@dataclass(frozen=True, slots=True)
class Sequence:
    """One input of a word encoder. Tokens from position `second` on belong to a pair's second text."""

    ids: list[int]
    second: int = 1 << 30


class Encoding:
    """A text's word pieces, without special tokens."""

    def __init__(self, tokenizer: Any, text: str) -> None:
        self._tokenizer, self._text = tokenizer, text
        self._encoded = tokenizer.encode(text, add_special_tokens=False)
        self.ids: list[int] = self._encoded.ids

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each piece's first character in the text, and the one after its last."""
        if _BEFORE_VERSION_1:
            return self._encoded.offsets
        return piece_offsets(self._text, map(self._tokenizer.id_to_token, self.ids))


class Tokens:
    def __init__(self, tokenizer_json: str) -> None:
        self.tokenizer = _without_padding_or_truncation(Tokenizer.from_str(tokenizer_json))
        self.first, self.last, self.mask = (self.encode(special).ids[0] for special in ("[CLS]", "[SEP]", MASK))

    def __contains__(self, word: object) -> bool:
        """Whether the vocabulary has this as one whole word."""
        return isinstance(word, str) and self.tokenizer.token_to_id(word) is not None

    def encode(self, text: str) -> Encoding:
        give_way()
        return Encoding(self.tokenizer, text)

    def sequence(self, text: str) -> Sequence:
        """A question, step or name, read alone. How a question ends says nothing about its meaning."""
        return Sequence([self.first, *self.encode(text.rstrip("?.! ")).ids[:_FACT_TOKENS], self.last])

    def overlap_weights(self) -> np.ndarray:
        """(vocabulary, 4): what a token counts for in plain, non-stop, weighted and non-stop weighted overlap.

        Vocabularies list words by frequency, so Zipf's law gives an inverse document frequency with no corpus.
        """
        words = [self.tokenizer.id_to_token(id) or "" for id in range(self.tokenizer.get_vocab_size())]
        plain = np.array([word.removeprefix("##").isalnum() for word in words])
        content = plain & np.array([word not in STOP_WORDS for word in words])
        rarity = np.log(2 + np.cumsum([len(word) > 1 and word.isalnum() for word in words]))
        return np.stack([plain, content, plain * rarity, content * rarity], axis=1).astype(np.float32)


@lru_cache(maxsize=3)
def tokens_of(tokenizer_json: str) -> Tokens:
    """Most models share one vocabulary, which is then loaded once."""
    return Tokens(tokenizer_json)


def backbone_tokens(backbone: Backbone) -> Tokens:
    return tokens_of(backbone.tokenizer_json())


def _without_padding_or_truncation(tokenizer: Any) -> Any:
    if _BEFORE_VERSION_1:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()
