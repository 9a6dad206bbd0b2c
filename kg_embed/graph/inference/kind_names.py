"""Naming an induced kind from the words of its members' steps, and from what the members' own names share."""

import re
from collections import Counter, defaultdict
from functools import lru_cache

from kg_embed.graph.steps import is_backward
from kg_embed.graph.words import STOP_WORDS, last_words, singular

PERSON, NAMELESS = "person", "thing"
_RELATED_WORDS = 8
_PREPOSITIONS = frozenset(
    "about after as at before by for from in into of on through to under with".split()  # noqa: SIM905
)
_FILLERS = frozenset("a an are had has have is the was were".split())  # noqa: SIM905
# Each with the stem to which "er" is added to say who does it, or none if that makes no word.
_PAST_FORMS = {
    "written": "write", "wrote": "write", "made": "make", "built": "build", "sold": "sell", "bought": "buy",
    "taught": "teach", "won": "winn", "led": "lead", "held": "hold", "sung": "sing", "driven": "drive", "sent": "send",
    "spoken": "speak", "paid": "pay", "run": "runn", "born": "", "known": "", "found": "",
}  # fmt: skip
# Everyday relations say what their heads and tails are, though no word of theirs names it. Each kind has a pattern
# for the relations that it heads, and one for those that lead to it.
_EVERYDAY_KINDS = {
    PERSON: (
        r"born|birth ?(date|place|year|day)|of (birth|death)|died|gender|nationality|occupation|profession|spouse|"
        r"married|works? (for|at)|reports to|lives in|employer|studied|educated|father|mother|sibling|friend",
        r"spouse|married to|reports to|father|mother|sibling|friend|employs|^child|starring|cast member",
    ),
    "organization": (r"headquarter|\bceo\b|employs|industry", r"works? (for|at)|employed (by|at)"),
    "place": (r"population", r"birthplace|hometown|(based|located|born|died|lives|headquartered|held|made) (in|at)"),
    "country": (r"^(capital|continent|official language)$", r"citizen(ship)? of|country of"),
    "product": (r"price|in stock|\bsku\b|manufacturer", r"^(supplies|sells|manufactures|stocks)$"),
    "film": (r"directed by|starring|starred|cast member|box office", r"^directed$|(acted|starred|stars) in"),
    "book": (r"\bisbn\b|^pages$", r"^wrote$"),
    "work": (r"(written|painted|composed|created) by|^(author|composer)$", r"^(painted|composed|created)$"),
    "type": (r"subclass of|sub class of", r"instance of|^is an?$|subclass of|sub class of"),
}
# A pattern must reach the end of a word, so that "motherboard" and "pet friendly" say nothing of people.
_EVERYDAY = {
    kind: [re.compile(rf"(?:{pattern})(?:s|ed|ren)?\b") for pattern in patterns]
    for kind, patterns in _EVERYDAY_KINDS.items()
}
# Animals and firms have births and parents too, but people have none of these.
_NOT_OF_PEOPLE = re.compile(r"\b(breed|species|pedigree|owner|owned by|founder|founded|price)$")
# How much a step's vote for a name counts, by where the name comes from.
_TYPE_SEGMENT, _NOUN, _COMMON_KNOWLEDGE, _AGENT, _ROLE = 1.5, 1.0, 0.5, 0.7, 0.4
_LAST_WORD, _LEAST_VOTE, _MOST_MEMBERS = 0.8, 0.03, 0.75
_PEOPLE = re.compile(r"\w{2,}(er|or|ist)$")
# A lone word that ends in s may be a verb or a plural. These endings and words are verbs.
_VERB = re.compile(
    r"\w+(ifies|plies|izes|ulates|duces|tains|cludes|quires|ceives|vides|ploys)|(own|use|sell|buy|make|teache|treat|"
    r"cause|like|love|know|follow|manage|lead|write|direct|play|cite|visit|speak|eat|serve|support|operate|offer|"
    r"create|manufacture|publishe|run|need|affect|border|attend|hold|cover|call|import|export|inhibit)s"
)

# The commonest steps of a kind's members, each with its relation's words and the share of members that have it.
Steps = list[tuple[int, str, float]]


def class_name(text: str) -> str:
    """A declared class's name as plain singular words: `OrderItems` is "order item"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", re.sub(r"^[a-z]+:(?=\w)", "", text[:200]))
    return singular(" ".join(spaced.lower().split())) or text


def induced_name(steps: Steps, member_names: list[str], is_sparse: bool = False) -> str:
    """A name must suit most members. Cities are not "capital" because some of them are capitals.

    An everyday name needs less support. So does any name if the kind `is_sparse`: its members have few steps each.
    """
    votes, covered = _votes(steps)
    if shared := _shared_word(member_names):
        return shared
    # Directors, writers and actors that are one kind are people, and no one of those words names them all.
    roles = [name for name in list(votes)[:3] if _PEOPLE.search(name) and covered[name] > 0.1]
    if len(roles) > 1 and roles[0] == next(iter(votes)) and covered[roles[0]] < _MOST_MEMBERS:
        return PERSON
    # What has a country is no country, whatever a few of its fellow members are.
    had = {" ".join(last_words(relation)) for step, relation, share in steps if share > 0.5 and not is_backward(step)}
    lenient = votes.keys() - had if is_sparse else _EVERYDAY.keys()
    if any(map(_NOT_OF_PEOPLE.search, had)):
        votes.pop(PERSON, None)
    suitable = (name for name in votes if covered[name] >= (_MOST_MEMBERS / 3 if name in lenient else _MOST_MEMBERS))
    return next(suitable, None) or _shared_last_word(member_names) or NAMELESS


def related_words(steps: Steps, name: str) -> tuple[str, ...]:
    """What else a kind's members are called, and then what they have."""
    names = [other for other, weight in _votes(steps)[0].items() if weight >= _LEAST_VOTE]
    properties = [" ".join(last_words(relation)) for step, relation, _ in steps if not is_backward(step)]
    related = [*names[: _RELATED_WORDS // 2], *properties, *names]
    return tuple(dict.fromkeys(word for word in related if word != name))[:_RELATED_WORDS]


def _votes(steps: Steps) -> tuple[dict[str, float], dict[str, float]]:
    """The names that the steps suggest, the best supported first, and for each the summed shares of its steps."""
    covered: dict[str, float] = defaultdict(float)
    votes: dict[str, float] = defaultdict(float)
    for step, relation, share in steps:
        for name, weight in _names_of_sources(relation, bool(is_backward(step))):
            votes[name] += weight * share
            covered[name] += share
    return dict(sorted(votes.items(), key=lambda vote: -vote[1])), covered


@lru_cache(maxsize=4096)
def _names_of_sources(relation: str, are_tails: bool) -> list[tuple[str, float]]:
    """What the heads or the tails of a relation may be called."""
    words = last_words(relation)
    own = " ".join(words)
    names = [(kind, _COMMON_KNOWLEDGE) for kind, patterns in _EVERYDAY.items() if patterns[are_tails].search(own)]
    if not are_tails and (context := relation.rpartition(": ")[0]):
        names.append((singular(context.split()[-1]), _TYPE_SEGMENT))
    owned = bool(words) and words[0] in ("has", "have", "had")
    while len(words) > 1 and words[0] in _FILLERS:
        words = words[1:]
    if not words or not words[0].isalpha():
        return names
    first, last = words[0], words[-1]
    verb = next((at for at in range(1, len(words) - 1) if words[at] == "has" or _VERB.fullmatch(words[at])), None)
    if verb and _PREPOSITIONS.isdisjoint(words):  # A whole sentence, such as `author writes paper`.
        name, weight = singular(" ".join(words[verb + 1 :] if are_tails else words[:verb])), _NOUN
    elif last == "by" and len(words) > 1:
        name, weight = _agent(words[-2]) if are_tails else "", _AGENT
    elif last == "of" and len(words) > 1 and not _is_past(words[-2]):  # The head of `capital of` is a capital.
        name, weight = "" if are_tails else singular(" ".join(words[:-1])), _AGENT
    elif last in _PREPOSITIONS:
        name, weight = "", 0.0
    elif len(words) == 1 and not owned and (_is_past(first) or (_VERB.fullmatch(first) and ": " not in relation)):
        name, weight = "" if are_tails else _agent(first), _AGENT
    else:
        # A noun such as "birthplace" or "father" is a role, and gives way to the kind that is known to fill it.
        name, weight = _noun(words) if are_tails else "", _ROLE if names else _NOUN
    if " " in name:  # Alone, `primary color` names its kind. With `secondary color` beside it, "color" does.
        return [*names, (name, weight), (name.split()[-1], _LAST_WORD * weight)]
    return [*names, (name, weight)] if name else names


def _noun(words: list[str]) -> str:
    """What a relation's tail is: "in country" gives "country", and "place of birth" gives "place"."""
    while len(words) > 1 and (words[0] in _PREPOSITIONS or _is_past(words[0]) or _VERB.fullmatch(words[0])):
        words = words[1:]
    end = next((at for at, word in enumerate(words) if at and word in _PREPOSITIONS), len(words))
    words = [word for word in words[:end] if word not in STOP_WORDS]
    return singular(" ".join(words)) if words and not _is_past(words[-1]) else ""


def _is_past(word: str) -> bool:
    return word in _PAST_FORMS or (len(word) > 4 and word.endswith("ed") and not word.endswith("eed"))


def _agent(verb: str) -> str:
    """Who does it: "directed" gives "director", and "supplies" gives "supplier"."""
    stem = _PAST_FORMS.get(verb, re.sub(r"(ed|es|s)$", "", verb)).removesuffix("e")
    if not stem or not (_is_past(verb) or verb.endswith("s")):
        return ""
    if stem.endswith("or"):  # "authored"
        return stem
    return stem + ("or" if re.search(r"(ct|[^e]at|creat|edit|isit|ibit|vent|vest|ervis|ibut)$", stem) else "er")


def _shared_last_word(names: list[str]) -> str | None:
    """The word that most names end in, as in "North Sea" and "Black Sea"."""
    found = Counter(words[-1].lower() for name in names if len(words := name.split()) > 1 and words[-1].isalpha())
    return next((singular(word) for word, count in found.items() if count >= max(3, 0.6 * len(names))), None)


def _shared_word(names: list[str]) -> str | None:
    """The word that nearly all names have beside a number, as in "job 501"."""
    found = Counter(match[1].lower() for name in names if (match := re.fullmatch(r"([^\W\d_]{3,})[ _#:/-]*\d+", name)))
    return next((singular(word) for word, count in found.items() if count >= max(2, 0.8 * len(names))), None)
