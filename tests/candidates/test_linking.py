import numpy as np
import pytest

from kg_embed.graph.words import relation_words
from kg_embed.reading import ReadOptions

NAMES = ["Gabriel García Márquez", "Spider-Man", "New_York_City", "John Krasinski", "It", "comedy", "Apollo 13", "東京"]
NAMES += ["Pineapple Express (film)", "The Beatles", "J. R. R. Tolkien", "Søren Kierkegaard", "Alien", "Aliens"]


@pytest.fixture(scope="module")
def linker(indexed):
    return indexed([(name, "kind", "thing") for name in NAMES])[0]


def link(linker, marked):
    """Brackets stand in for the ranker, which marks the words that look like a name."""
    text = marked.replace("[", "").replace("]", "")
    salience = np.full(len(text), -5.0)
    salience[marked.index("[") : marked.index("]") - 1] = 5
    return linker.link_question(text, salience)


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
def test_mentions_are_found(linker, question, name):
    links = link(linker, question)
    assert linker.graph.id(links.found[0].node) == name
    assert links.found[0].score > links.unknown.score


@pytest.mark.parametrize("question", ["who flew [Apollo 12]", "where is it that [John Blorp] was born"])
def test_an_unknown_name_beats_a_partial_match(linker, question):
    links = link(linker, question)
    assert all(found.score < links.unknown.score for found in links.found)


def test_context_tells_namesakes_apart(indexed, tmp_path):
    (tmp_path / "names.tsv").write_text("p1\tParis\np2\tParis\n")
    facts = [("p1", "in", "France"), ("p1", "on", "Seine"), ("p2", "in", "Texas")]
    linker, _ = indexed(facts, ReadOptions(names=tmp_path / "names.tsv"))
    for question, wanted in (("who runs [Paris]", "p1"), ("who runs [Paris, Texas]", "p2")):
        ids = [linker.graph.id(found.node) for found in link(linker, question).found]
        assert next(id for id in ids if id.startswith("p")) == wanted


def test_sentences_link_whole_names_and_no_stop_words(linker):
    links = linker.link_sentence("It was John Krasinski, not Tolkien, in New York City.")
    assert {linker.graph.id(found.node) for found in links} == {"John Krasinski", "New_York_City"}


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
