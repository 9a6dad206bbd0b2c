"""Longer questions, made by putting one question in the place of a name in another (Jia and Liang 2016).

"Who runs Oak Mill?" and "Which mill is the oldest?" give "Who runs the mill that is the oldest?".
"""

import ast
import random
import re
from collections import defaultdict
from dataclasses import replace

from written.domains import Domain
from written.notation import holds_of

_LONGEST = 26  # Words.
_AUXILIARY = "(?:does|do|did)"
_WHICH = r"(?:which|what) (?!(?:else|other|is|was|are|were|has|got|gets) )(\w+)"
_AS_NOUN_PHRASE = (
    (r"(?:who|what|which) (?:is|was|are|were) (the \S+ .+|\S+'s .+)", r"\1"),
    (rf"{_WHICH} {_AUXILIARY} (?!not )(.+)", r"the \1 that \2"),
    (rf"{_WHICH} ((?:is|was|are|were|has|have) (?:the|in|on|at|from|a|an|no|more|\w+ed) .+)", r"the \1 that \2"),
    (rf"{_WHICH} (\w+ed .+)", r"the \1 that \2"),
    (rf"who (?!is |was |are |were |has |have |else |{_AUXILIARY} )(\w+(?:ed|s) .+)", r"whoever \1"),
    (r"(?:list|show|find|name) (?:all )?(the \w+ (?:that|who|with|whose|from|in) .+)", r"\1"),
)  # fmt: skip


def nested(domain: Domain, count: int, rng: random.Random) -> Domain:
    """The domain with at most `count` such questions in place of its own."""
    phrases = defaultdict(list)
    for _, text, query in domain.questions:
        if (phrase := _noun_phrase(text)) and "unknown(" not in query:
            phrases[holds_of(domain, query)].append((phrase, query))
    made = []
    for line, text, query in domain.questions:
        name = _starting_name(text, query)
        for phrase, inner in phrases[holds_of(domain, f'"{name}"')] if name else ():
            if name not in inner and len(f"{text} {phrase}".split()) <= _LONGEST:
                made.append((line, text.replace(name, phrase), query.replace(f'"{name}"', f"({inner})")))
    return replace(domain, questions=rng.sample(made, min(count, len(made))))


def _noun_phrase(question: str) -> str | None:
    if re.search(r"[,:;]|[.?!] ", question):
        return None
    for pattern, phrase in _AS_NOUN_PHRASE:
        if match := re.fullmatch(pattern, question.rstrip("?."), re.IGNORECASE):
            return match.expand(phrase)
    return None


def _starting_name(text: str, query: str) -> str | None:
    """The one name that a query starts from, if the question has it where a longer phrase could stand."""
    match = re.match(r'(?:count\(|sum\(|avg\()?"([^"]+)"\.', query)
    if not match or query.count(f'"{match[1]}"') > 1 or isinstance(ast.parse(query, mode="eval").body, ast.Compare):
        return None
    before = "(?:of|in|on|at|by|to|for|from|with|is|was|does|did|has|[a-z]+ed|[a-z]{3,}s)"
    return match[1] if re.search(rf"\b{before} {re.escape(match[1])}(?: \w+)?(?: \w\w)?[?.]?$", text) else None
