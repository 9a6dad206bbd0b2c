"""The words of a question that no other word can stand in for, and the kind of answer that it wants."""

import re

from candidates.passages.lexical import terms
from candidates.passages.passage import MONTHS
from kg_embed.graph.words import WORD

_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_ORDINALS = "second third fourth fifth sixth seventh eighth ninth tenth"
_CALENDAR_AND_RANKS = frozenset(terms(f"{' '.join(MONTHS)} {_DAYS} {_ORDINALS}")) - {"may"}
_WANTS_FIGURE = re.compile(
    r"(?i)^when\b|\bhow (?:many|much|long|old|often|far|big|large|high|tall|wide|deep|heavy)\b"
    r"|\b(?:what|which) (?:year|date|time|century|decade|age|number|percent\w*)\b"
)
_FIGURE = re.compile(
    r"\d+|\b(?:(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand|million|billion"
    r"|(?:twen|thir|fou?r|fif|six|seven|eigh|nine)(?:teen|ty)|dozen|half|once|twice|noon)"
    rf"|{'|'.join([*MONTHS, *_DAYS.split()])})s?\b"
)


def figures_named(question: str) -> set[str]:
    """The terms that are numbers, codes such as "E4", days, months or ranks."""
    return {term for term in terms(question) if term in _CALENDAR_AND_RANKS or any(map(str.isdigit, term))}


def names_in(question: str) -> set[str]:
    """The terms that have a capital, though they do not open the question."""
    words = WORD.findall(question)[1:]
    if not any(word.islower() for word in words):
        return set()
    return {term for word in words if word != word.lower() for term in terms(word)}


def wants_figure(question: str) -> bool:
    return bool(_WANTS_FIGURE.search(question))


def has_new_figure(sentence: str, question: str) -> bool:
    asked = set(re.findall(r"\d+|[a-z]+", question.lower()))
    return any(figure.lower() not in asked for figure in _FIGURE.findall(sentence))
