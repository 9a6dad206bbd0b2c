"""Ways to ask for, and to refer to, what one step leads to. They follow from the form of the relation's name alone."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import cache

from candidates.generation.english import PREPOSITIONS, English, Verb
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.words import plural, singular

# Slots: the node that the step starts from, a kind of thing for what it leads to, and a question word that fits it.
X, KIND, KINDS, WH = "<x>", "<kind>", "<kinds>", "<wh>"


@dataclass
class Phrases:
    questions: list[str] = field(default_factory=list)  # "who directed <x>"
    references: list[str] = field(default_factory=list)  # "the director of <x>"
    filters: list[str] = field(default_factory=list)  # "that directed <x>"
    roles: list[str] = field(default_factory=list)  # "director"
    deeds: list[str] = field(default_factory=list)  # "directed": what the targets did to the source


def fill(pattern: str, kind: str, question_word: str) -> str:
    return pattern.replace(KINDS, plural(kind)).replace(KIND, kind).replace(WH, question_word)


def step_phrases(relation_words: Callable[[int], str], vocabulary: Container[str]) -> Callable[[int], Phrases]:
    """The phrases of each step of a graph, made when first asked for."""
    both_ways = cache(lambda relation: relation_phrases(relation_words(relation), English(vocabulary)))
    return lambda step: both_ways(relation_of(step))[is_backward(step)]


def relation_phrases(relation: str, english: English) -> tuple[Phrases, Phrases]:
    """Phrases for the step from head to tail, and for the step back."""
    tails, heads = Phrases(), Phrases()
    words = relation.rpartition(": ")[2].split() or ["link"]
    owned = words[0] in ("has", "have", "had")
    while len(words) > 1 and words[0] in ("has", "have", "had", "is", "was", "are", "a", "the"):
        words.pop(0)
    first, last, verb = words[0], words[-1], english.inflected(words[0])
    linking = next((at for at, word in enumerate(words) if word in PREPOSITIONS), None)
    if verb and words[1:] == ["by"]:
        _verb(tails, heads, verb)
        if agent := english.agent(verb):
            _role(heads, tails, agent)
    elif last in PREPOSITIONS or (linking == 1 and (verb or first.endswith("s")) and words[1] != "of"):
        acting = verb or (english.verb(first[:-1]) if first.endswith("s") and last != "of" else None)
        if acting and last != "by":
            _verb(heads, tails, acting, " ".join(words[1:]))
        if verb or not acting or last == "by":
            _state(heads, tails, " ".join(words))
        if last == "of" and len(words) > 1 and not verb:
            _role(tails, heads, " ".join(words[:-1]))
        elif last not in PREPOSITIONS:
            _role(heads, tails, last)
    elif verb and len(words) == 1:
        _verb(heads, tails, verb)
    else:
        if linking == 0:
            _state(heads, tails, first)
        elif acting := verb or english.inflected(last):
            _verb(heads, tails, acting)
            _state(tails, heads, f"{acting.participle} in")
            _role(heads, tails, " ".join(words))
        elif len(words) == 1 and not owned and first.endswith("s") and (acting := english.verb(first[:-1])):
            _verb(heads, tails, acting)
        nouns = [word for word in words[linking == 0 :] if not english.inflected(word)] or words
        noun = " ".join([*nouns[:-1], singular(nouns[-1])])
        _role(heads, tails, noun)
        if len(nouns) == 1 and (deed := english.deed(noun)):
            for doing in filter(None, (deed, verb)):
                _verb(tails, heads, doing)
                _verb(tails, heads, doing, "in")
        elif len(nouns) == 1 and owned and (giving := english.verb(noun)):
            _state(heads, tails, f"{giving.participle} with")
        elif len(nouns) > 1 and (event := english.deed(last) or english.deed(first) or english.verb(first)):
            _state(heads, tails, f"{event.participle} in")
            tails.questions += [f"{WH} was {X} {event.participle}", f"{WH} did {X} {event.base}"]
    for phrases in (tails, heads):
        phrases.references += [f"{start} {KINDS} {tail}" for tail in phrases.filters for start in ("the", "the", "")]
        phrases.references += [f"the {KIND} {tail}" for tail in phrases.filters]
    return tails, heads


def _verb(subjects: Phrases, objects: Phrases, verb: Verb, rest: str = "") -> None:
    """A subject does this to an object."""
    past, base = f"{verb.past} {rest}".strip(), f"{verb.base} {rest}".strip()
    subjects.questions += [f"{start} {past} {X}" for start in (WH, WH, f"which {KIND}", f"what {KINDS}")]
    subjects.filters += [f"that {past} {X}"]
    subjects.deeds += [past]
    objects.questions += [f"{start} did {X} {base}" for start in (WH, f"which {KINDS}", f"what {KIND}")]
    objects.questions += [f"what does {X} {base}", f"{X} {past} which {KINDS}"]
    objects.filters += [f"that {X} {past}", f"{X} {past}"]
    if not rest:
        _state(objects, subjects, f"{verb.participle} by")
        objects.references += [f"{X} {verb.participle} {KINDS}"]


def _state(subjects: Phrases, objects: Phrases, state: str) -> None:
    """A subject is this to an object: "located in", "part of"."""
    subjects.questions += [f"{start} {state} {X}" for start in (f"{WH} is", f"which {KINDS} are", f"what {KIND} was")]
    subjects.filters += [f"{state} {X}", f"{state} {X}", f"that are {state} {X}"]
    objects.questions += [f"{WH} was {X} {state}", f"what {KIND} is {X} {state}", f"{X} is {state} which {KINDS}"]
    objects.filters += [f"that {X} is {state}"]


def _role(owners: Phrases, holders: Phrases, role: str) -> None:
    """A holder is the owner's something: its capital, its genre."""
    roles = plural(role)
    holders.roles += [role]
    holders.references += [f"the {role} of {X}", f"the {roles} of {X}"] * 2 + [f"{X}'s {role}", f"{X} {roles}"]
    holders.questions += [f"{WH} is the {role} {link} {X}" for link in ("of", "of", "for", "in")]
    holders.questions += [f"{WH} are the {roles} of {X}", f"{WH} is {X}'s {role}", f"what {role} is {X}"]
    holders.questions += [f"which {roles} does {X} have", f"{X} has what {role}", f"what {roles} are in {X}"]
    holders.questions += [f"what {roles} are {X}", f"what {roles} is {X} in", f"{X} are in which {roles}"]
    owners.filters += [f"whose {role} is {X}", f"with {role} {X}", f"that have {X} as {role}", f"with {X}"]
    owners.questions += [f"which {KINDS} have the {role} {X}", f"{X} is the {role} of which {KINDS}"]
    owners.questions += [f"{WH} is {X} the {role} of", f"which {KIND} has {X} as its {role}"]


def peer_references(out: Phrases, back: Phrases) -> list[str]:
    """For a step and its reverse in a row, which lead to the things that have something in common with the topic."""
    found = []
    for role in out.roles:
        found += [f"the {KINDS} that share {plural(role)} with {X}", f"the {KINDS} with the same {role} as {X}"]
        found += [f"the {KINDS} whose {plural(role)} also {deed} {X}" for deed in out.deeds[:2]]
        found += [f"other {KINDS} whose {role} is also the {role} of {X}"]
    found += [f"the {KINDS} that {deed} {way} {X}" for deed in back.deeds for way in ("something with", "the same as")]
    found += [f"the {prefix}{plural(role)} of {X}" for role in back.roles for prefix in ("co-", "fellow ")]
    return found + [f"the {KINDS} who co-{deed} with {X}" for deed in back.deeds[:2]]
