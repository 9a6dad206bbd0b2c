"""What a question wants done with the facts, from its English function words."""

import re

_SUPERLATIVES = """best biggest cheapest closest coldest deepest earliest fastest fewest greatest hardest heaviest
    highest hottest largest last latest least lightest longest lowest maximum minimum most nearest newest oldest poorest
    richest shortest slowest smallest strongest tallest weakest widest worst youngest first"""
_UNSUPPORTED = {
    "negation": r"\b(?:not|never|without|except|neither|nor|excluding|other than|cannot|no(?= [a-z]))\b|n['’]t\b",
    "a comparison": r"\b\w+ than\b|\b(?:before|after|since|until|over|under|above|below|between) (?:\d|\[mask\] ?\d)"
    r"|(?<!named )(?<!name )(?<!called )\b(?:before|after|since) \[mask\]"
    r"|\b(?:is|was|has) (?:more|less|\w{2,}er)\b.* or ",
    "a superlative": rf"\b(?:{'|'.join(_SUPERLATIVES.split())})\b(?! (?:names?|known|famous|describes?)\b)|\btop \d",
    "arithmetic": r"\b(?:average|sum of|median|percentage of|difference between)\b",
}
_YES_OR_NO = re.compile(
    r"\W*(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)\b(?! (?:you|i)\b)"
)
_ASKS = re.compile(r"\b(?:who|whom|whose|what|which|when|where|how)\b")
_COUNT = re.compile(r"\bhow many\b|^\W*count\b|(?:^\W*|\b(?:the|total) )(?:number|count) of\b")
_NUMBER = re.compile(r"[-+]?\d[\d,.]*(?:e[-+]?\d+)?", re.IGNORECASE)


def unsupported(question: str, relations: str = "") -> str | None:
    """Why a question cannot be answered, if so. Its names must be masked.

    `relations` are the words of its best path: "largest city" is no superlative where that is a relation.
    """
    question = question.lower()
    if _YES_OR_NO.match(question) and not _ASKS.search(question):
        return "This is a yes-or-no question. Ask for the thing itself, as in “who …” or “which …”."
    for need, pattern in _UNSUPPORTED.items():
        for match in re.finditer(pattern, question):
            if match.group().split()[0] not in relations.split():
                words = match.group().replace("[mask]", "…").strip()
                return f"“{words}” needs {need}, which kgqa does not do."
    return None


def wants_count(question: str, answers: list[str], relations: str) -> bool:
    """Not where the graph holds the number itself: "how many people live in …" asks for a population."""
    stored = len(answers) == 1 and _NUMBER.fullmatch(answers[0]) and not re.search(r"\b(?:year|date)", relations)
    return bool(_COUNT.search(question.lower())) and not stored
