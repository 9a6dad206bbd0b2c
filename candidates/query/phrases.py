"""Pieces of English that know whether they need brackets when more words follow."""

from typing import NamedTuple


class Phrase(NamedTuple):
    text: str
    closed: str  # The same, for a place where more words follow.
    many: bool = False  # Whether it takes a plural verb.

    def after(self, words: str) -> "Phrase":
        return Phrase(words + self.text, words + self.closed)


def plain(text: str, many: bool = False) -> Phrase:
    return Phrase(text, text, many)


def open_ended(text: str, many: bool = False) -> Phrase:
    """A phrase that ends in a clause, which words after it would seem to belong to."""
    return Phrase(text, f"({text})", many)


def joined(phrases: list[Phrase], word: str) -> Phrase:
    return phrases[-1].after("".join(f"{phrase.closed} {word} " for phrase in phrases[:-1]))


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
