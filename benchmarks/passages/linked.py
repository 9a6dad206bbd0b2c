"""An invented encyclopaedia, with questions that need one of its entries, or two."""
# ruff: noqa: E501 (The table of wordings reads best with one sentence a line.)

import random
import re
from dataclasses import dataclass, field

from passages.sets import Case, Corpus

_SYLLABLES = "al bar cor dun el fen gar hol ir jas kel lor mar nor os pel ran sel tor ul ven wick yar zen ba di mo ta"
_FIRST = (
    "Anna Boris Clara David Edith Felix Greta Hugo Irene Jonas Karin Leo Mona Nils Olga Peter Rosa Simon Tessa Victor"
)
_ADJECTIVES = "Silent Broken Golden Last Hidden Winter Crimson Distant Hollow Burning Paper Midnight"
_NOUNS = "Harbour Garden Mirror Road Letter Island Crown River Promise Orchard Lantern Bridge"
_VALUES = {
    "nation": "Danish Irish Canadian Polish Chilean Australian Scottish Austrian",
    "genre": "comedy thriller western romance mystery adventure war fantasy",
    "style": "folk punk jazz metal blues pop",
    "goods": "bicycles radios furniture chocolate watches tractors cameras textiles",
    "instrument": "violin piano trumpet cello guitar flute",
    "crop": "barley apples hops tobacco olives flax",
    "bird": "heron falcon owl raven swan eagle",
}
# For each kind, its sentences. Each has the wordings of the sentence, the questions that it answers about "@", and
# the ways to describe what it names in braces, or (after "<") to describe the entry itself by it.
_KINDS = {
    "town": [
        ("@ is a market town in the province of {name}.|@ is a port and municipality in {name} County.", "In which region is @?|Where is @ located?", ""),
        ("It had {number} inhabitants at the last census.|The population was {number} in 2010.", "What is the population of @?|How many people live in @?", ""),
        ("The town received its charter in {old}.|It was settled in {old} by fishermen.", "When was @ founded?", ""),
        ("The surrounding farms grow mostly {crop}.|Its economy rests on {crop}.", "What crop is grown around @?", ""),
    ],
    "college": [
        ("@ is a private university in {town}.|@ is a public research institution based in {town}.", "In which town is @?", "the town where @ is located"),
        ("It was established in {old}.|Founded in {old}, it is among the oldest in the country.", "In what year was @ established?", ""),
        ("About {number} students are enrolled.", "How many students attend @?", ""),
        ("Its teams play under the sign of the {bird}.|The mascot is a {bird}.", "What is the mascot of @?", ""),
    ],
    "person": [
        ("@ (born {day}) is a {nation} writer, director and musician.|@ (born {day}) is a {nation} artist and entrepreneur.", "When was @ born?|What nationality is @?", ""),
        ("% grew up in {town}.|% was raised in {town}, the child of two teachers.", "Where did @ grow up?", "the town where @ grew up|the home town of @|<the artist who grew up in $"),
        ("% graduated from {college}.|% studied history at {college} before turning to the arts.", "Where did @ study?|Which university did @ attend?", "the university that @ attended|the alma mater of @"),
        ("% won the {name} Prize in {year}.|In {year} the {name} Medal followed.", "Which award did @ receive?", ""),
        ("% also plays the {instrument}.", "What instrument does @ play?", ""),
    ],
    "firm": [
        ("@ is a {nation} maker of {goods}.|@ is a company that manufactures {goods}.", "What does @ produce?", ""),
        ("It was founded in {year} by {person}.|{person} started the business in {year}.", "Who founded @?|When was @ founded?", "the founder of @|<the company founded by $"),
        ("Its headquarters are in {town}.|The firm is based in {town}.", "Where is @ headquartered?", "the town where @ has its head office|<the company based in $"),
        ("It employs {number} people.", "How many employees does @ have?", ""),
    ],
    "film": [
        ("@ is a {year} {nation} {genre} film directed by {person}.|@ is a {genre} film of {year}, written and directed by {person}.", "Who directed @?|In what year was @ released?", "the director of @|<the film directed by $"),
        ("It stars {person} as a retired detective.|{person} plays the lead.", "Who starred in @?", "the star of @|the actor who played the lead in @|<the film starring $"),
        ("The picture was shot in {town}.|Filming took place in {town} over six weeks.", "Where was @ filmed?", "the town where @ was shot"),
        ("The score is by {band}.|{band} recorded the soundtrack.", "Who made the music for @?", "the band that scored @|<the film with music by $"),
        ("It took {number} dollars in its first week.", "How much did @ earn in its opening week?", ""),
    ],
    "band": [
        ("@ are a {style} band formed in {town} in {year}.|@ is a {nation} {style} group from {town}.", "What kind of music does @ play?|Where was @ formed?", "the town that @ come from|<the band formed in $"),
        ("The group is fronted by {person}.|Its lead singer is {person}.", "Who is the singer of @?", "the lead singer of @|<the band fronted by $"),
        ("They are signed to {name} Records.", "Which label releases @?", ""),
        ("Their debut album sold {number} copies.", "How many copies did the first album of @ sell?", ""),
    ],
    "novel": [
        ("@ is a {year} {genre} novel by {person}.|@ is the second novel of {person}, published in {year}.", "Who wrote @?|When was @ published?", "the author of @|the writer of the novel @|<the novel by $"),
        ("The story is set in {town}.|It follows a widow who returns to {town}.", "Where is @ set?", "the town in which @ is set|<the novel set in $"),
        ("It was brought out by {name} Press.", "Who published @?", ""),
    ],
}  # fmt: skip
_COMPARISONS = {
    "person": "Who is older, @ or $?|Are @ and $ of the same nationality?",
    "film": "Which film came out first, @ or $?|Are @ and $ both thrillers?",
    "band": "Do @ and $ play the same kind of music?",
    "town": "Are @ and $ in the same region?",
    "novel": "Which was published earlier, @ or $?",
}


@dataclass
class _Entry:
    kind: str
    name: str
    title: str
    sentences: list[str] = field(default_factory=list)
    links: dict[int, "_Entry"] = field(default_factory=dict)  # By sentence.


def linked(seed: int = 0, each: int = 40, questions: int = 400) -> Corpus:
    """`each` entries of every kind. A quarter of the questions need one entry."""
    rng = random.Random(seed)
    entries = _entries(rng, each)
    cases: dict[str, Case] = {}
    while len(cases) < questions:
        make = rng.choices([_single, _bridge, _comparison], [0.25, 0.6, 0.15])[0]
        if case := make(rng, entries, rng.choice(entries)):
            cases[case.question] = case
    return Corpus([{"title": e.title, "text": " ".join(e.sentences)} for e in entries], list(cases.values()))


def _entries(rng: random.Random, each: int) -> list[_Entry]:
    def word() -> str:
        return "".join(rng.sample(_SYLLABLES.split(), rng.choice([2, 3]))).title()

    def pick(words: str) -> str:
        return rng.choice(words.split())

    namers = {
        "town": word,
        "college": lambda: f"{word()} {pick('University College Institute')}",
        "person": lambda: f"{pick(_FIRST)} {word()}",
        "firm": lambda: f"{word()} {pick('Works Industries Group')}",
        "band": lambda: f"The {word()} {pick(_NOUNS)}s",
    }
    by_name: dict[str, _Entry] = {}
    for count, kind in enumerate(_KINDS, 1):
        while len(by_name) < count * each:
            name = namers[kind]() if kind in namers else f"{pick(_ADJECTIVES)} {pick(_NOUNS)}"
            by_name.setdefault(name, _Entry(kind, name, f"{name} ({kind})" if rng.random() < 0.2 else name))
    entries = list(by_name.values())
    values = {
        "name": word,
        "number": lambda: f"{rng.randrange(1_000, 90_000):,}",
        "old": lambda: str(rng.randrange(1400, 1900)),
        "year": lambda: str(rng.randrange(1960, 2020)),
        "day": lambda: f"{rng.randrange(1, 29)} {pick('March June October')} {rng.randrange(1920, 1960)}",
    }
    for entry in entries:
        pronoun = pick("He She")
        for at, (wordings, _, _) in enumerate(_KINDS[entry.kind]):
            text = rng.choice(wordings.split("|")).replace("@", entry.name).replace("%", pronoun)
            for slot in re.findall(r"\{(\w+)\}", text):
                if slot in _KINDS:
                    entry.links[at] = rng.choice([other for other in entries if other.kind == slot])
                value = (
                    entry.links[at].name
                    if slot in _KINDS
                    else values[slot]()
                    if slot in values
                    else pick(_VALUES[slot])
                )
                text = text.replace(f"{{{slot}}}", value)
            entry.sentences.append(text)
    return entries


def _ask(rng: random.Random, entry: _Entry, called: str, needs: list[_Entry], avoid: int = -1) -> Case:
    at = rng.choice([at for at in range(len(entry.sentences)) if at != avoid])
    question = rng.choice(_KINDS[entry.kind][at][1].split("|")).replace("@", called)
    return Case(question, [other.title for other in (*needs, entry)], [entry.sentences[at]])


def _single(rng: random.Random, entries: list[_Entry], entry: _Entry) -> Case:
    """Half say what kind of thing it is, as questions that need two entries do."""
    return _ask(rng, entry, rng.choice([entry.name, f"the {entry.kind} {entry.name}"]), [])


def _bridge(rng: random.Random, entries: list[_Entry], entry: _Entry) -> Case | None:
    if not entry.links:
        return None
    at, other = rng.choice(list(entry.links.items()))
    description = rng.choice(_KINDS[entry.kind][at][2].split("|"))
    if description.startswith("<"):
        if sum(e.kind == entry.kind and e.links.get(at) is other for e in entries) > 1:
            return None
        return _ask(rng, entry, description[1:].replace("$", other.name), [other], at)
    called = entry.name
    if entry.kind in ("film", "novel") and rng.random() < 0.4:  # Then the question names neither entry.
        facts = re.findall(rf"\b(?:\d{{4}}|{_VALUES['genre'].replace(' ', '|')})\b", entry.sentences[0])
        called = f"the {' '.join(sorted(facts))} {entry.kind}"
    return _ask(rng, other, description.replace("@", called), [entry])


def _comparison(rng: random.Random, entries: list[_Entry], entry: _Entry) -> Case | None:
    if entry.kind not in _COMPARISONS:
        return None
    other = rng.choice([other for other in entries if other.kind == entry.kind and other is not entry])
    question = rng.choice(_COMPARISONS[entry.kind].split("|")).replace("@", entry.name).replace("$", other.name)
    return Case(question, [entry.title, other.title], [entry.sentences[0], other.sentences[0]])
