import pytest

from candidates.linking.mentions import SentenceLinker
from candidates.linking.question import QuestionLinker
from candidates.linking.spans import Words
from kg_embed.graph.words import relation_words

NAMES = ["Gabriel García Márquez", "Spider-Man", "New_York_City", "John Krasinski", "It", "comedy", "Apollo 13", "東京"]
NAMES += ["Pineapple Express (film)", "The Beatles", "J. R. R. Tolkien", "Søren Kierkegaard", "Alien", "Aliens"]


@pytest.fixture(scope="module")
def typed(indexed):
    return indexed([(name, "near", "somewhere") for name in NAMES])


def link(typed, marked):
    """Brackets stand in for the ranker, which marks the words that look like a name."""
    words = Words(marked.replace("[", "").replace("]", ""))
    salience = [5 if marked.index("[") <= start < marked.index("]") - 1 else -5 for start, _ in words.places]
    return QuestionLinker(typed, {"where", "was", "born"}).link(words, salience)


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("what did [GABRIEL garcia marquez] write", "Gabriel García Márquez"),
        ("who plays [spiderman]?", "Spider-Man"),
        ("where is [new york city]", "New_York_City"),
        ("[John Krasinski]'s films", "John Krasinski"),
        ("where was [Krasinski] born", "John Krasinski"),
        ("where was [Jhon Krasinski] born", "John Krasinski"),
        ("list some [comedies]", "comedy"),
        ("who wrote [It]", "It"),
        ("is it [Pineapple Express] that he wrote", "Pineapple Express (film)"),
        ("who is in [beatles]", "The Beatles"),
        ("books by [JRR Tolkien]", "J. R. R. Tolkien"),
        ("[soren kierkegaard] wrote what", "Søren Kierkegaard"),
        ("who directed [Aliens]", "Aliens"),
        ("who directed [Alien]", "Alien"),
        ("[東京]はどこ", "東京"),
    ],
)
def test_mentions_are_found(typed, question, name):
    assert typed.graph.id(link(typed, question)[0].nodes[0]) == name


def test_another_number_is_another_name(typed):
    assert not any(found.is_whole for found in link(typed, "who flew [Apollo 12]"))


def test_sentences_link_whole_names_and_no_stop_words(typed):
    mentions = SentenceLinker(typed.names).link_sentence("It was John Krasinski, not Tolkien, in New York City.")
    assert {typed.graph.id(found.node) for found in mentions} == {"John Krasinski", "New_York_City"}


@pytest.mark.parametrize(
    ("id", "name", "words"),
    [
        ("birthPlace", None, "birth place"),
        ("directed_by", None, "directed by"),
        ("http://schema.org/awardDate", None, "award date"),
        ("dbo:baseHPValue", None, "base hp value"),
        ("www.freebase.com/film/actor/film", None, "film actor: film"),
        ("film.actor.film", None, "film actor: film"),
        ("P19", "place of birth", "place of birth"),
        ("->", None, "->"),
    ],
)
def test_relations_are_spelled_out(id, name, words):
    assert relation_words(id, name) == words
