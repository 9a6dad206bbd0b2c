"""GloVe's text format, as a tokenizer and a table."""

from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from candidates.words import MASK
from kg_embed.errors import KgqaError
from kgqa.datasets import read_lines

_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", MASK]


def read_word_vectors(path: Path, encoding: str | None) -> tuple[str, np.ndarray]:
    """A tokenizer's JSON, and (words, width) vectors in its numbering."""
    rows: dict[str, np.ndarray] = {}
    width = 0
    for number, line in enumerate(read_lines(path, encoding), 1):
        fields = line.split()
        if not fields or (number == 1 and len(fields) == 2):  # word2vec's header
            continue
        width = width or len(fields) - 1
        try:
            vector = np.array(fields[-width:], np.float32)
            if len(fields) < width or not np.isfinite(vector).all():
                raise ValueError
        except ValueError:
            raise KgqaError(f"{path}, line {number}: expected a word and {width or 'some'} numbers.") from None
        if word := " ".join(fields[:-width]).lower():  # Published files have a vector for the no-break space.
            rows.setdefault(word, vector)
    if not rows:
        raise KgqaError(f"{path} holds no word vectors.")
    special = np.random.default_rng(0).uniform(-0.5, 0.5, (len(_SPECIAL), width)).astype(np.float32)
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate([*_SPECIAL, *rows])}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(_SPECIAL)
    return tokenizer.to_str(), np.vstack([special, *rows.values()])
