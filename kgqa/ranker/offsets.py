"""Where an uncased BERT tokenizer's pieces lie in their text. From version 1 on, `tokenizers` no longer says."""

import string
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_UNKNOWN = "[unk]"


def piece_offsets(text: str, pieces: Iterable[str]) -> list[tuple[int, int]]:
    """Each piece's first character in `text`, and the one after its last."""
    spellings = list(map(_normalised, text))
    normal = "".join(spellings)
    origins = [at for at, spelling in enumerate(spellings) for _ in spelling] or [0]
    offsets, end, last = [], 0, len(origins) - 1
    for piece in pieces:
        piece, start = piece.removeprefix("##").lower(), end
        while normal[start : start + 1] == " ":
            start += 1
        if piece == _UNKNOWN and not normal.startswith(piece, start):
            end = _end_of_word(normal, start)
        else:  # The search passes over a rare character that the tokenizer's Unicode tables drop and Python's keep.
            start = max(start, normal.find(piece, start, start + len(piece) + 8))
            end = start + len(piece)
        offsets.append((origins[min(start, last)], origins[min(end - 1, last)] + 1))
    return offsets


@lru_cache(maxsize=1 << 14)
def _normalised(character: str) -> str:
    """In lower case and without accents. Control characters vanish."""
    if character in "\t\n\r":
        return " "
    if character == "\ufffd" or unicodedata.category(character) in ("Cc", "Cf", "Co"):
        return ""
    if character.isspace():
        return " "
    return "".join(
        part for part in unicodedata.normalize("NFD", character) if unicodedata.category(part) != "Mn"
    ).lower()


def _end_of_word(normal: str, start: int) -> int:
    end = start + 1
    if start < len(normal) and not _stands_alone(normal[start]):
        while end < len(normal) and normal[end] != " " and not _stands_alone(normal[end]):
            end += 1
    return end


def _stands_alone(character: str) -> bool:
    """A punctuation mark or a Chinese character is a word of its own."""
    is_mark = character in string.punctuation or unicodedata.category(character).startswith("P")
    return is_mark or unicodedata.name(character, "").startswith("CJK UNIFIED")
