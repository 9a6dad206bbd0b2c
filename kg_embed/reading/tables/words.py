"""The words in the names of tables and columns."""

import re
from functools import lru_cache

from kg_embed.graph.words import singular

PREPOSITIONS = ("of", "in", "to", "at", "by", "for", "with", "on", "from")
# Unlike a relation's words, these keep `StuIDs` and `MPGRating` apart properly, and part `line1` from its number.
_BREAKS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-zA-Z]{2})(?=\d)|[\W_]+")
_TABLE_PREFIXES = ("tbl", "ref", "dim")


@lru_cache(maxsize=100_000)
def words(name: str) -> tuple[str, ...]:
    """`shipVia` and `SHIP_VIA` are both ("ship", "via")."""
    return tuple(word.lower() for word in _BREAKS.split(name) if word) or (name,)


@lru_cache(maxsize=100_000)
def kind_words(table: str) -> str:
    """What one row of a table is called: `OrderItems` holds an "order item", and `days_of_rest` a "day of rest"."""
    parts = list(words(table))
    if len(parts) > 1 and parts[0] in _TABLE_PREFIXES:
        del parts[0]
    head = next((at for at, word in enumerate(parts[1:]) if word in PREPOSITIONS), -1)
    parts[head] = singular(parts[head])
    return " ".join(parts)


def stands_for(short: tuple[str, ...], full: tuple[str, ...]) -> bool:
    """Whether words abbreviate the last words of a name: "cust" and "dept" do, and so does "oi" for "order item"."""
    if not short or len(short) > len(full):
        return False
    if len(short) == 1 and short[0] == "".join(word[:1] for word in full):
        return True
    return all(map(_abbreviates, short, full[-len(short) :]))


def _abbreviates(short: str, word: str) -> bool:
    letters = iter(word)
    return word.startswith(short) or (len(short) <= 4 and short[0] == word[:1] and all(c in letters for c in short))
