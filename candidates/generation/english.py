"""Just enough English word forms to turn a relation's name into clauses."""

from collections.abc import Container
from dataclasses import dataclass

PREPOSITIONS = frozenset("about after as at by for from in into of on through to under with".split())  # noqa: SIM905
# Kinds of things, each with names of that kind, by which a graph's nodes can be recognised.
KINDS = {
    "person": "John Miller, Maria Rossi, David Cohen, Anne Dubois, Kenji Sato, Peter Olsen, Laura Kelly",
    "city": "Lyon, Denver, Osaka, Leeds, Porto",
    "country": "France, Kenya, Brazil, Canada, Japan",
    "place": "Bavaria, Kent County, Lake Erie, Central Park, Ontario",
    "year": "1984, 1923, 2007, 1961",
    "date": "1984-03-12, 2011-10-05, 5 May 1920",
    "number": "12, 7.5, 340, 86000",
    "animal": "tiger, sparrow, salmon, beetle",
    "award": "Nobel Prize, Grammy Award, Medal of Honor",
    "book": "Moby Dick novel, Pride and Prejudice, A Brief History of Time",
    "company": "Siemens, Acme Corporation, Boeing, Nestle",
    "currency": "euro, US dollar, yen",
    "disease": "asthma, lung cancer, malaria",
    "drug": "ibuprofen, insulin, metformin",
    "event": "Battle of Hastings, 1996 Summer Olympics, general election",
    "film": "The Long Goodbye, Night Train, A Perfect Murder, Casablanca, Love Story",
    "food": "bread, cheese, tomato soup",
    "gene": "BRCA1, TP53, EGFR",
    "genre": "jazz, comedy, science fiction, horror",
    "job": "lawyer, painter, engineer, singer",
    "language": "Spanish, Korean, Swahili, German",
    "organization": "United Nations, Labour Party, Royal Society",
    "product": "iPhone, Model T, PlayStation",
    "school": "Harvard University, Eton College, University of Tokyo",
    "song": "Let It Be, Dancing Queen, Bohemian Rhapsody",
    "sport": "tennis, football, swimming",
    "team": "Chicago Bulls, Arsenal F.C., national football team",
    "topic": "friendship, history, revenge, money",
}
QUESTION_WORDS = {"person": "who", "year": "when", "date": "when"} | dict.fromkeys(
    ("city", "country", "place"), "where"
)
SYNONYMS = {"film": "movie", "job": "profession", "school": "university", "place": "location", "genre": "type"}
_IRREGULAR = """become became become, begin began begun, build built built, buy bought bought, draw drew drawn,
    drive drove driven, eat ate eaten, fight fought fought, give gave given, grow grew grown, hold held held,
    know knew known, lead led led, lose lost lost, make made made, meet met met, pay paid paid, run ran run,
    sell sold sold, send sent sent, sing sang sung, speak spoke spoken, take took taken, teach taught taught,
    win won won, write wrote written, bear bore born"""
_NOUN_VERBS = {"birth": "born", "death": "died", "burial": "buried", "spouse": "married", "author": "written"}


@dataclass(frozen=True)
class Verb:
    base: str
    past: str
    participle: str


_VERBS = {form: Verb(*forms) for row in _IRREGULAR.split(",") for forms in [row.split()] for form in forms}


class English:
    """Guesses a word's other forms, and keeps the guesses that are in a vocabulary."""

    def __init__(self, vocabulary: Container[str]) -> None:
        self.vocabulary = vocabulary

    def verb(self, base: str) -> Verb | None:
        if base in _VERBS:
            return _VERBS[base]
        past = self._known(
            base + base[-1:] + "ed", base + "d" if base.endswith("e") else base + "ed", base[:-1] + "ied"
        )
        return Verb(base, past, past) if past and len(base) > 2 else None

    def inflected(self, word: str) -> Verb | None:
        """The verb of a past form or a participle."""
        if word in _VERBS and word != _VERBS[word].base:
            return _VERBS[word]
        if not word.endswith("ed") or len(word) < 4:
            return None
        bases = (word[:-3] + "y", word[:-3], word[:-1], word[:-2])
        forms = (self.verb(base) for base in bases if base in self.vocabulary)
        return next((verb for verb in forms if verb and verb.past == word), Verb(word[:-2], word, word))

    def agent(self, verb: Verb) -> str | None:
        """Direct gives director."""
        stem = verb.base.removesuffix("e")
        return self._known(stem + "or", stem + stem[-1] + "er", stem + "er")

    def deed(self, noun: str) -> Verb | None:
        """Director gives direct, and birth gives born."""
        if noun in _NOUN_VERBS:
            return self.inflected(_NOUN_VERBS[noun])
        if not noun.endswith(("er", "or")):
            return None
        bases = (base for base in (noun[:-2] + "e", noun[:-2], noun[:-3]) if base in self.vocabulary)
        return next(filter(None, map(self.verb, bases)), None)

    def _known(self, *words: str) -> str | None:
        return next((word for word in words if word in self.vocabulary), None)
