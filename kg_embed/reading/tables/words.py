"""The words in the names of tables and columns."""

import re
from functools import lru_cache

_BREAKS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-zA-Z]{2})(?=\d)|[\W_]+")
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman", "criteria": "criterion"}
_ENDINGS = [
    (r"(ss|us|is|ics|series|species|news|\bgas|\bhas|\balias)$", r"\1"),
    (r"(movie|cookie|calorie|zombie|\b[dlpt]ie)s$", r"\1"),
    (r"ies$", "y"),
    (r"(ss|x|sh|[^a]ch|[eo]ach|tz|\bbus|status|campus|bonus|virus|alias|hero)es$", r"\1"),
    (r"(?<=\w\w)s$", ""),
]


@lru_cache(maxsize=100_000)
def words(name: str) -> tuple[str, ...]:
    """`shipVia` and `SHIP_VIA` are both ("ship", "via")."""
    return tuple(word.lower() for word in _BREAKS.split(name) if word) or (name,)


@lru_cache(maxsize=100_000)
def singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    return next((re.sub(plural, one, word) for plural, one in _ENDINGS if re.search(plural, word)), word)


def kind_words(table: str) -> str:
    """What one row of a table is called: `OrderItems` holds an "order item", and `days_of_rest` a "day of rest"."""
    parts = list(words(table))
    if len(parts) > 1 and parts[0] in ("tbl", "ref", "dim"):
        del parts[0]
    head = next((at for at, word in enumerate(parts[1:]) if word in ("of", "in", "with", "to", "for", "by")), -1)
    parts[head] = singular(parts[head])
    return " ".join(parts)


def stands_for(short: tuple[str, ...], full: tuple[str, ...]) -> bool:
    """Whether words abbreviate the last words of a name: "cust" and "dept" do, and so does "oi" for "order item"."""
    if not short or len(short) > len(full):
        return False
    if len(short) == 1 and short[0] == "".join(word[0] for word in full):
        return True
    return all(map(_abbreviates, short, full[-len(short) :]))


def _abbreviates(short: str, word: str) -> bool:
    letters = iter(word)
    return word.startswith(short) or (len(short) <= 4 and short[0] == word[0] and all(c in letters for c in short))
