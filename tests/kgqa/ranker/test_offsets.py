import random

import pytest
from tokenizers import Encoding, Tokenizer

from kgqa import Ranker
from kgqa.ranker.offsets import piece_offsets

FRAGMENTS = [
    *["Łódź", "Zu\u0308rich", "İstanbul", "ΟΔΟΣ", "straße", "ﬁn", "東京龘", "서울", "مَرْحَبًا", "हिन्दी", "🙂", "x" * 120],
    *["[MASK]", "[UNK]", "[mask]", "##", "unaffable", "don't", "3.14", "$", "—", "“", "€"],
    *[" ", " ", "  ", "\t", "\n", "\xa0", "\u200b", "\x00", "\x1c", "\x85", "\u2028", "\ufffd", "\xad"],
]


def test_offsets_point_at_the_original_characters():
    pieces = ["lodz", "is", "[UNK]", ",", "un", "##sure"]
    assert piece_offsets(" Lódź\u200b is 🙂x, unsure", pieces) == [
        (1, 5),
        (7, 9),
        (10, 12),
        (12, 13),
        (14, 16),
        (16, 20),
    ]


@pytest.mark.skipif(not hasattr(Encoding, "offsets"), reason="Only tokenizers before version 1 give offsets.")
def test_offsets_are_those_of_the_library():
    tokenizer, rng = Tokenizer.from_str(Ranker().stored.tokenizer_json()), random.Random(0)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    for _ in range(2000):
        text = "".join(rng.choices(FRAGMENTS, k=rng.randrange(12)))
        encoding = tokenizer.encode(text, add_special_tokens=False)
        assert piece_offsets(text, encoding.tokens) == encoding.offsets, text
