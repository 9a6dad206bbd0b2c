"""Text to token ids."""

from dataclasses import dataclass

import numpy as np
from tokenizers import Encoding, Tokenizer

from candidates.words import MASK
from kg_embed.graph.words import STOP_WORDS
from kgqa.ranker.parallel import give_way

_FACT_TOKENS = 256


@dataclass(frozen=True, slots=True)
class Sequence:
    """One input of a word encoder. Tokens from position `second` on belong to a pair's second text."""

    ids: list[int]
    second: int = 1 << 30


class Tokens:
    def __init__(self, tokenizer_json: str) -> None:
        self.tokenizer = Tokenizer.from_str(tokenizer_json)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.first, self.last, self.mask = (self.encode(special).ids[0] for special in ("[CLS]", "[SEP]", MASK))

    def __contains__(self, word: object) -> bool:
        """Whether the vocabulary has this as one whole word."""
        return isinstance(word, str) and self.tokenizer.token_to_id(word) is not None

    def encode(self, text: str) -> Encoding:
        give_way()
        return self.tokenizer.encode(text, add_special_tokens=False)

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
