"""A large collection: real documents, padded with synthetic ones."""

import re
from pathlib import Path

import numpy as np

from candidates.passages.indexing import index_documents
from candidates.passages.vectors import Encoder
from kgqa import Ranker
from kgqa.ranker.runtime import TextEmbedder

PASSAGES_A_FILE, SENTENCES, WORDS = 20, 4, 24


def write_padding(folder: Path, text: str, passages: int) -> None:
    """Words are drawn as often as `text` has them, so a search by words meets long lists of passages."""
    words, rng = np.array(re.findall(r"\w+", text.lower()), object), np.random.default_rng(0)
    folder.mkdir(parents=True)
    for number in range(passages // PASSAGES_A_FILE):
        paragraphs = rng.choice(words, (PASSAGES_A_FILE, SENTENCES, WORDS))
        lines = (" ".join(f"The {' '.join(sentence)}." for sentence in paragraph) for paragraph in paragraphs)
        (folder / f"{' '.join(rng.choice(words, 3))} {number}.txt").write_text("\n\n".join(lines), encoding="utf-8")


def index_padding(folder: Path, kb: Path) -> None:
    """The padding gets random vectors, since encoding it takes long and an exhaustive search costs the same."""
    stored, rng = Ranker().stored, np.random.default_rng(0)
    width = len(TextEmbedder(stored)("width"))

    def encode(texts: list[str]) -> np.ndarray:
        return rng.standard_normal((len(texts), width), np.float32) / width**0.5

    index_documents(kb, [folder], Encoder(stored.config.fact_backbone.sha256, encode))
