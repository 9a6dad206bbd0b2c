"""Follow-ups with a pronoun: "and its price?", "which of those are in Lyon?"."""

from candidates.linking.spans import Span
from kg_embed.graph.words import STOP_WORDS, fold, plural, singular
from kgqa.answering.follow_ups.turn import Turn
from kgqa.results import Result

_POSSESSIVES, _ONE = {"its", "his", "her", "their"}, {"it", "its", "he", "him", "his", "she", "her"}
PRONOUNS = _POSSESSIVES | _ONE | {"they", "them", "those", "these"}
# These open a clause in which a pronoun may mean a noun before it, as in "products and who supplies them".
_JOINING = {"and", "or", "but", "that", "who", "which", "whose", "where", "when", "if", "with", "by"}


def find_pronoun(turn: Turn) -> int | None:
    """The first that refers to nothing in the question itself, unlike that of "customers and their cities"."""
    keys = turn.words.keys
    nouns = {singular(fold(kind.name)[-1]) for kind in turn.typed.schema.kinds if fold(kind.name)}
    for at in (at for at, key in enumerate(keys) if key in PRONOUNS):
        is_name = any(span.contains(Span(at, at + 1)) and len(span) > 1 for span in turn.names)
        is_defined = keys[at + 1 : at + 2] in (["who"], ["that"]) and keys[at - 1] not in ("of", "among")
        if is_name or turn.words.is_capitalised(at) or (keys[at] == "those" and is_defined):
            continue
        earlier = [span.end for span in turn.names if span.end <= at and keys[span.first] not in STOP_WORDS]
        earlier += [before + 1 for before in range(at) if singular(keys[before]) in nouns]
        is_own = _is_possessive(keys, at) or keys[at] in ("they", "he", "she")
        if not earlier or not (is_own or _JOINING.intersection(keys[min(earlier) : at])):
            return at
    return None


def answer_pronoun(turn: Turn, at: int) -> Result | None:
    words, keys, end = turn.words, turn.words.keys, at + 1
    kinds = ([plural(kind.name)] for kind in turn.typed.schema.kinds)
    if keys[at] in ("those", "these") and keys[end : end + 1] in kinds:
        end += 1  # As in "those customers".
    offset = words.places[turn.start][0] if turn.start <= at else 0
    first, last = words.place(Span(at, end))
    suffix, many = "'s" * _is_possessive(keys, at), keys[at] not in _ONE
    result = turn.ask(words.text[offset:], turn.referents((first - offset, last - offset), suffix, many))
    if keys[at] == "it" and turn.names and (result is None or result.status == "unsure"):
        return None  # It may be the empty "it" of "how long does it take".
    reason = f"No reading fits what “{words.typed[at]}” could stand for."
    return result or Result(words.text, "unsure", reason, unused=[words.typed[at]])


def _is_possessive(keys: list[str], at: int) -> bool:
    return keys[at] in _POSSESSIVES and (keys[at] != "her" or not STOP_WORDS.issuperset(keys[at + 1 : at + 2]))
