"""How a relation's name works in a sentence: as a noun ("the price of X") or as a verb ("X is directed by Y")."""

import re
from typing import NamedTuple

from kg_embed.graph.words import plural, singular


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PREPOSITIONS = _words(
    """about after against as at before between by during for from in into near of on over since through to under until
    via with within"""
)
# Verbs whose form in -s is seldom a plural noun. Any other such name, like "reviews", is taken for a noun.
_VERBS = _words(
    """accept activate admire advise affect allow apply approve attend belong bind block border borrow bring build buy
    call carry cause cite coach collaborate compete connect consume contain contribute control cover create cross
    define deliver depend depict describe detect develop direct distribute eat edit employ enable exclude extend feed
    follow found fund generate govern hate hold host implement import include influence inherit inhibit interact know
    lead like live love maintain make manage manufacture mention mentor need offer operate oppose oversee own
    participate perform play precede prefer prescribe prevent produce protect provide publish receive recommend refer
    regulate replace represent require resemble run sell send serve speak sponsor star study succeed supersede
    supervise supply support teach treat trust use visit want win work write"""
)
_IRREGULAR_PASTS = _words("bought built drew gave held knew led lost made met paid ran sang sent sold taught won wrote")
# Before a preposition other than "by", these tell what the head did, and not what was done to it.
_ACTIVE_PASTS = _words(
    """acted appeared arrived belonged collaborated competed contributed departed died emigrated ended fought graduated
    happened joined lived moved occurred originated participated played replied resided served starred started studied
    voted worked wrote"""
)
_AUXILIARIES = {"is": "are", "was": "were", "has": "have", "does": "do", "had": "had", "can": "can"}
_ADJECTIVE = re.compile(r"\w{2,}(ed|ic|ble|ive|ous|ful|less)")


class Wording(NamedTuple):
    """Exactly one of `noun` and `verb` is given, except that a boolean may have both."""

    noun: str | None = None
    verb: tuple[str, str] | None = None  # After one thing, and after several: "is part of" and "are part of".


def wording(name: str, value_type: str | None) -> Wording:
    """A relation that leads to values is always a noun, so that it can be compared and sorted by."""
    name = re.sub(r"^(\w{3,}ed)(by|to|from|with)$", r"\1 \2", name)
    first, _, rest = name.partition(" ")
    last = name.rpartition(" ")[2]
    ends_in_preposition = bool(rest) and last in _PREPOSITIONS
    if value_type == "boolean":
        if rest and first in _AUXILIARIES:
            return Wording(f"“{name}”", _verb(first, rest))
        return Wording(name, _verb("is", name) if _ADJECTIVE.fullmatch(last) else None)
    if rest and first in ("has", "have") and not ends_in_preposition and not _is_past(rest.split()[0]):
        return Wording(re.sub("^(an?|the) ", "", rest))
    if value_type:
        if ends_in_preposition and value_type in name.split():
            return Wording(f"“{name}”")
        if ends_in_preposition:
            stem = rest if first in _AUXILIARIES else name
            return Wording(f"{stem.replace(' ', '-')} {'value' if value_type == 'number' else value_type}")
        is_event = value_type != "number" and not rest and (_is_past(name) or name == "born")
        return Wording(f"{name} {value_type}" if is_event else name)
    if rest and first in _AUXILIARIES:
        return Wording(verb=_verb(first, rest))
    base = first[:-1] if first.endswith("ves") else singular(first)  # As a noun, "lives" would give "life".
    if base != first and last != "of" and (ends_in_preposition or base in _VERBS):
        return Wording(verb=(name, f"{base} {rest}".strip()))
    if ends_in_preposition or name in _PREPOSITIONS:
        if first in _VERBS and last not in ("of", "by"):
            return Wording(verb=(f"{plural(first)} {rest}", name))
        if first in _ACTIVE_PASTS and last != "by":
            return Wording(verb=(name, name))
        return Wording(verb=_verb("was" if first == "born" else "is", name))
    if not rest and _is_past(name):
        return Wording(verb=(name, name))
    return Wording(rest if rest and first in ("in", "at", "for") else name)


def _verb(auxiliary: str, rest: str) -> tuple[str, str]:
    return f"{auxiliary} {rest}", f"{_AUXILIARIES[auxiliary]} {rest}"


def _is_past(word: str) -> bool:
    return word in _IRREGULAR_PASTS or (len(word) > 4 and word.endswith("ed") and not word.endswith("eed"))


def is_plural(noun: str) -> bool:
    return singular(noun) != noun
