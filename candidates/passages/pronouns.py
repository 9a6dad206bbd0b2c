"""Saying who "she" is, so that a sentence can be read alone."""

import re

from kg_embed.graph.words import STOP_WORDS, fold

# "It" and "they" count only at the start. Further on, they mostly stand for something in their own sentence.
# In "It is said that", it stands for nothing.
_PRONOUN = re.compile(r"^(?!It (?:\w+ ){2,4}(?:that|to)\b)(?:It|Its|They|Their|Her)\b|\b(?:[Hh]e|[Ss]he|[Hh]is)\b")
_POSSESSIVE = ("its", "their", "his", "her")
_OPENING_NAME = re.compile(r"(?:The )?(?:[^\W\d_a-z][\w.&-]* )*[^\W\d_a-z][\w&-]*")
_EARLY = 40  # Characters. A later pronoun is likely to follow a name in its own sentence.


def resolved(title: str, sentences: list[str]) -> list[str]:
    """Each sentence, with a pronoun near its start replaced by the name that last opened a sentence."""
    subject, results = "", []
    for sentence in sentences:
        pronoun, name = _PRONOUN.search(sentence), _opening_name(title, sentence)
        if subject and not name and pronoun and pronoun.start() < _EARLY:
            named = subject + "'s" * (pronoun[0].lower() in _POSSESSIVE)
            sentence = sentence[: pronoun.start()] + named + sentence[pronoun.end() :]
        elif name or not pronoun:
            subject = name
        results.append(sentence)
    return results


def _opening_name(title: str, sentence: str) -> str:
    """Any sentence starts with a capital, so one word is a name only if the title has it."""
    found = _OPENING_NAME.match(sentence)
    words = fold(found[0].removeprefix("The ")) if found else []
    is_name = words and words[0] not in STOP_WORDS and (len(words) > 1 or words[0] in fold(title))
    return found[0] if found and is_name else ""
