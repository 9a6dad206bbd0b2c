"""A text that is the query itself, such as a title, ranks above its near-copies.

The cross-encoder learned that an answer adds something to its question, so it prefers "Dune Messiah" for "Dune".
"""

from kg_embed.graph.words import fold

_MARGIN = 0.1  # In log-odds.


def prefer_identical(query: str, texts: list[str], logits: list[float]) -> list[float]:
    """Only the logits of identical texts change, and a sentence that answers the query is no near-copy of it."""
    asked, words = fold(query), list(map(fold, texts))
    if not asked or asked not in words:
        return logits
    near = [logit + _MARGIN for text, logit in zip(words, logits, strict=True) if _is_near_copy(asked, text)]
    return [max([logit, *near]) if text == asked else logit for text, logit in zip(words, logits, strict=True)]


def _is_near_copy(asked: list[str], text: list[str]) -> bool:
    """Whether it is the query with a few words added, or with one word changed, though not the first."""
    if len(text) == len(asked):
        return text[0] == asked[0] and sum(a != b for a, b in zip(asked, text, strict=True)) == 1
    remaining = iter(text)
    return len(text) <= 2 * len(asked) + 2 and all(word in remaining for word in asked)
