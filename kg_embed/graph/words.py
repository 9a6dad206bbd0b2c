"""The words of names and relations, and their English forms."""

import re
import unicodedata
from urllib.parse import unquote

import pyarrow as pa

STOP_WORDS = frozenset(
    """a about all also am an and any are as at be been but by can could did do does for from had has have he her him
    his how i if in into is it its me my no not of on one or our s she so some t than that the their them then there
    these they this those to us was we were what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W_\u3040-\u30ff\u3400-\u9fff]|[\u0300-\u036f])+")
_ASCII_WORD = re.compile("[a-z0-9]+")  # The same as WORD in lower-case ASCII, and quicker.
_WITHOUT_DECOMPOSITION = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_HOST = re.compile(r"^(?:\w+://)?(?:www|rdf)\.freebase\.com/(?:ns/)?")
_STANDARD = {"http://www.w3.org/1999/02/22-rdf-syntax-ns#type": "instance of"}
_IRREGULAR_PLURALS = dict(
    pair.split(":")
    for pair in """person:people child:children man:men woman:women foot:feet tooth:teeth mouse:mice goose:geese
    wife:wives life:lives knife:knives leaf:leaves half:halves shelf:shelves wolf:wolves thief:thieves calf:calves
    hero:heroes potato:potatoes tomato:tomatoes volcano:volcanoes quiz:quizzes criterion:criteria analysis:analyses
    diagnosis:diagnoses thesis:theses crisis:crises alumnus:alumni genus:genera bus:buses gas:gases lens:lenses
    alias:aliases atlas:atlases movie:movies cookie:cookies calorie:calories zombie:zombies rookie:rookies
    cache:caches niche:niches headache:headaches epoch:epochs monarch:monarchs menu:menus cpu:cpus sku:skus
    use:uses excuse:excuses fuse:fuses abuse:abuses""".split()  # noqa: SIM905
)
_IRREGULAR_SINGULARS = {many: one for one, many in _IRREGULAR_PLURALS.items()}
_SAME_IN_PLURAL = frozenset(
    """aircraft data deer equipment fish information news series sheep species staff analytics athletics economics
    electronics logistics mathematics physics politics""".split()  # noqa: SIM905
)


def fold(text: str) -> list[str]:
    """The words of a text without case and accents."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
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


class RelationWords:
    """`relation_words` by a relation's number, worked out when first asked for."""

    def __init__(self, relations: pa.Table) -> None:
        self._ids, self._names = relations["id"], relations["name"]
        self._known: dict[int, str] = {}

    def __call__(self, relation: int) -> str:
        if relation not in self._known:
            self._known[relation] = relation_words(self._ids[relation].as_py(), self._names[relation].as_py())
        return self._known[relation]

    def all(self) -> list[str]:
        return [self(relation) for relation in range(len(self._ids))]


def last_words(relation: str) -> list[str]:
    """The words of `relation_words` that name the relation itself, without its table or type."""
    return relation.rpartition(": ")[2].split()


def plural(noun: str) -> str:
    """Of a lower-case noun or noun phrase: "place of birth" gives "places of birth". A plural stays as it is."""
    before, word, after = _around_head(noun)
    if not word or word in _SAME_IN_PLURAL or singular(word) != word:
        return noun
    if word in _IRREGULAR_PLURALS:
        word = _IRREGULAR_PLURALS[word]
    elif word.endswith("y") and word[-2:-1] not in "aeiou":
        word = word[:-1] + "ies"
    else:
        word += "es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s"
    return before + word + after


def singular(noun: str) -> str:
    """Of a lower-case noun or noun phrase. A singular stays as it is."""
    before, word, after = _around_head(noun)
    if word in _IRREGULAR_SINGULARS:
        word = _IRREGULAR_SINGULARS[word]
    elif word in _IRREGULAR_PLURALS or word in _SAME_IN_PLURAL or len(word) < 3 or word.endswith(("ss", "us", "is")):
        return noun
    elif word.endswith("ies") and len(word) > 4:
        word = word[:-3] + "y"
    elif re.search(r"(ss|x|[tz]z|ch|sh|[^aeo]us)es$", word):
        word = word[:-2]
    else:
        word = word.removesuffix("s")
    return before + word + after


def _around_head(phrase: str) -> tuple[str, str, str]:
    """A noun phrase split around the word that takes the plural."""
    start = re.split(" (?:of|in|with|to|for|by) ", phrase, maxsplit=1)[0]
    before, space, word = start.rpartition(" ")
    return before + space, word, phrase[len(start) :]
