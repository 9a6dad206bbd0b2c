"""Other ways in which a question may write a name. Each gives keys to look up, most of which will match nothing."""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import product

from candidates.linking.spans import Span, Words
from kg_embed.graph.words import plural


class Variation(IntEnum):
    NONE = 0
    NUMBER = 1  # The singular for the plural, or the reverse.
    DERIVED = 2  # "German" for Germany, "cancel" for cancelled, or "Roth, Ana" for Ana Roth.
    CODE = 3  # "female" for F, "New York" for NY, or "computer science" for Comp. Sci.
    TYPO = 4


_PEOPLE_ENDINGS = ("ian", "ean", "an", "n", "ese", "nese", "ish", "i", "ic")
_PLACE_ENDINGS = ("", "a", "e", "o", "y", "ia", "ey", "en", "um", "ium", "on", "land")
_WORD_ENDINGS = (
    *("", "s", "e", "y", "ed", "ied", "led", "ing", "al", "er", "or", "ist", "ism"),
    *("ion", "ation", "ure", "ment", "ness", "ful", "ly", "ern", "erly"),
)
_PROPER_ENDINGS = ("", "ern", "ist", "ism")  # "Western" is of the West, but "Miller" is not of a mill.
# Peoples whose names are not their country's with another ending.
_PEOPLES = {
    "american": ("unitedstates", "unitedstatesofamerica", "usa", "us"),
    "british": ("unitedkingdom", "uk", "greatbritain", "britain"),
    "cypriot": ("cyprus",),
    "czech": ("czechia", "czechrepublic"),
    "danish": ("denmark",),
    "dutch": ("netherlands", "holland"),
    "english": ("england",),
    "filipino": ("philippines",),
    "finnish": ("finland",),
    "french": ("france",),
    "german": ("germany",),
    "greek": ("greece",),
    "irish": ("ireland",),
    "norwegian": ("norway",),
    "peruvian": ("peru",),
    "polish": ("poland",),
    "portuguese": ("portugal",),
    "scottish": ("scotland",),
    "spanish": ("spain",),
    "swiss": ("switzerland",),
    "thai": ("thailand",),
    "welsh": ("wales",),
}
_STATE_CODES = dict(
    pair.split(":")
    for pair in """alabama:al alaska:ak arizona:az arkansas:ar california:ca colorado:co connecticut:ct delaware:de
    florida:fl georgia:ga hawaii:hi idaho:id illinois:il indiana:in iowa:ia kansas:ks kentucky:ky louisiana:la maine:me
    maryland:md massachusetts:ma michigan:mi minnesota:mn mississippi:ms missouri:mo montana:mt nebraska:ne nevada:nv
    newhampshire:nh newjersey:nj newmexico:nm newyork:ny northcarolina:nc northdakota:nd ohio:oh oklahoma:ok oregon:or
    pennsylvania:pa rhodeisland:ri southcarolina:sc southdakota:sd tennessee:tn texas:tx utah:ut vermont:vt virginia:va
    washington:wa westvirginia:wv wisconsin:wi wyoming:wy""".split()  # noqa: SIM905
)
# The first word of each is the usual value, and the others imply it.
_SEXES = (
    ("female", "woman", "girl", "lady", "mother", "grandmother", "daughter", "sister", "aunt", "niece", "wife"),
    ("male", "man", "boy", "gentleman", "father", "grandfather", "son", "brother", "uncle", "nephew", "husband"),
)
_SEX_OF = {form: names for names in _SEXES for name in names for form in (name, plural(name), f"{name}s")}
_SAME_COUNTRY = {
    name: sorted({people, *places} - {name}) for people, places in _PEOPLES.items() for name in (people, *places)
}
_SHORTEST_ROOT = 3


def varied_keys(words: Words, span: Span) -> list[tuple[str, Variation]]:
    keys, has_initials = (
        words.keys[span.first : span.end],
        all(w[0].isupper() for w in words.typed[span.first : span.end]),
    )
    return _remembered(tuple(keys), words.is_capitalised(span.first), has_initials, words.wording(span).isupper())


def _vary(
    keys: tuple[str, ...], is_capitalised: bool, has_initials: bool, is_upper: bool
) -> Iterator[tuple[str, Variation]]:
    """`has_initials` says that every word starts with a capital, and `is_upper` that no letter is small."""
    key = "".join(keys)
    yield from ((other, Variation.NUMBER) for other in _other_number(key))
    if len(keys) <= 3:
        yield from ((other, Variation.DERIVED) for other in _SAME_COUNTRY.get(key, ()))
    if names := _SEX_OF.get(key):
        values = {form for name in names[:3] for form in (name, plural(name))}
        yield from ((other, Variation.DERIVED) for other in sorted(values - {key}))
        yield names[0][0], Variation.CODE
    if len(keys) == 1 and key.isalpha() and len(key) > _SHORTEST_ROOT:
        word_endings = _PROPER_ENDINGS if is_capitalised else _WORD_ENDINGS
        for endings, others in (
            (_PEOPLE_ENDINGS, _PLACE_ENDINGS),
            (_PLACE_ENDINGS, _PEOPLE_ENDINGS),
            (word_endings, word_endings),
        ):
            derived = _swap_endings(key.removesuffix("s"), endings, others) | _swap_endings(key, endings, others)
            yield from ((other, Variation.DERIVED) for other in sorted(derived - {key, *_other_number(key)}))
        yield from ((key[:length], Variation.CODE) for length in (1, 3, 4) if length < len(key))
    if len(keys) == 2 and has_initials:
        yield keys[1] + keys[0], Variation.DERIVED
    if key in _STATE_CODES:
        yield _STATE_CODES[key], Variation.CODE
    if is_upper:
        yield from ((state, Variation.DERIVED) for state, code in _STATE_CODES.items() if code == key)
    if 1 < len(keys) <= 3 and key.isalpha():
        clipped = product(*({word, word[:3], word[:4]} for word in keys))
        yield from ((other, Variation.CODE) for other in sorted(set(map("".join, clipped)) - {key}))
    if 1 < len(keys) <= 4 and has_initials:
        yield "".join(word[:1] for word in keys), Variation.CODE


_remembered = lru_cache(maxsize=4096)(lambda *wording: list(_vary(*wording)))  # Most words come again and again.


def _other_number(key: str) -> list[str]:
    if len(key) < 3 or not key[-1].isalpha():
        return []
    if key.endswith("es"):
        return [key[:-1], key[:-2], key[:-3] + "y", key[:-3] + "f", key[:-3] + "fe"]
    if key.endswith("men"):
        return [key[:-3] + "man"]
    return [key[:-1]] if key.endswith("s") else [key + "s", key[:-1] + "ies"]


def _swap_endings(key: str, endings: tuple[str, ...], others: tuple[str, ...]) -> set[str]:
    roots = {key.removesuffix(ending) for ending in endings if key.endswith(ending)}
    return {root + other for root in roots if len(root) >= _SHORTEST_ROOT for other in others}
