"""Words of names, questions and relations."""

import re
import unicodedata
from urllib.parse import unquote

MASK = "[MASK]"  # Stands for the topic's mention in a question.
STOP_WORDS = frozenset(
    """a about all also am an and any are as at be been but by can could did do does for from had has have he her him
    his how i if in into is it its me my no not of on one or our s she so some t than that the their them then there
    these they this those to us was we were what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W_\u3040-\u30ff\u3400-\u9fff]|[\u0300-\u036f])+")
_WITHOUT_DECOMPOSITION = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_HOST = re.compile(r"^(?:\w+://)?(?:www|rdf)\.freebase\.com/(?:ns/)?")
_STANDARD = {"http://www.w3.org/1999/02/22-rdf-syntax-ns#type": "instance of"}


def fold(text: str) -> list[str]:
    """The words of a text without case and accents."""
    if text.isascii():
        return WORD.findall(text.lower())
    words = (unicodedata.normalize("NFKD", word).casefold() for word in WORD.findall(text))
    return ["".join(filter(str.isalnum, word.translate(_WITHOUT_DECOMPOSITION))) for word in words]


def relation_words(id: str, name: str | None = None) -> str:
    """A relation as words: `birthPlace` is "birth place", and `/film/actor/film` is "film actor: film"."""
    text = name or _STANDARD.get(id) or _HOST.sub("", id)
    if not name and "://" in text:
        text = unquote(re.split(r"[/#]", text.rstrip("/#"))[-1])
    segments = [text] if " " in text else re.split(r"[/.]", re.sub(r"^\w+:", "", text))
    spelled = [words for segment in segments if (words := " ".join(WORD.findall(_CAMEL.sub(" ", segment))).lower())]
    if not spelled:
        return text
    *context, last = spelled
    return f"{' '.join(dict.fromkeys(context))}: {last}" if context else last


def step_words(relation: str, inverse: bool) -> str:
    return f"reverse of {relation}" if inverse else relation
