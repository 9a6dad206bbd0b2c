import pandas as pd
import pytest

from candidates.linking.question import MAX_LINKS, QuestionLinker
from candidates.linking.spans import Span, Words
from candidates.linking.variations import Variation
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import read_graph

FACTS = """
Ana Roth|lives in|Germany; Ben Roth|lives in|Iraq; Ana Roth|sex|F; Ben Roth|sex|M; Ana Roth|plays|guitar
Ana Roth|studied at|San Jose State University; San Jose State University|state|CA; Ben Roth|studied|Comp. Sci.
Ben Roth|born in|USA; Alien|genre|Western; Alien|director|Ridley Scott; Apollo 13|genre|Drama; Ben Roth|age|41
Ana Roth|age|38; Ana Roth|grade|C+; Zurich|country|Switzerland; Ana Roth|born in|Kathmandu
Cal T. Webb Jr.|likes|comedy film; O|director|Tim Nelson
"""
VOCABULARY = {"iran", "aliens", "westerns", "lives", "which", "directed", "plays", "about", "people", "apollo"}


@pytest.fixture(scope="module")
def links():
    facts = [fact.strip().split("|") for line in FACTS.strip().splitlines() for fact in line.split(";")]
    typed = TypedGraph.of(read_graph([pd.DataFrame(facts, columns=["head", "relation", "tail"])])[0])

    def link(text):
        words = Words(text)
        found = QuestionLinker(typed, VOCABULARY).link(words)
        return [(words.wording(link.span), typed.graph.text(link.nodes[0]), link.variation) for link in found]

    return link


@pytest.mark.parametrize(
    ("text", "said", "name", "variation"),
    [
        ("where does ana roth live", "ana roth", "Ana Roth", Variation.NONE),
        ("What is in ZÜRICH?", "ZÜRICH", "Zurich", Variation.NONE),
        ("Who went to San Jose State?", "San Jose State", "San Jose State University", Variation.NONE),
        ("who went to sjsu", "sjsu", "San Jose State University", Variation.NONE),
        ("What does Cal Webb like?", "Cal Webb", "Cal T. Webb Jr.", Variation.NONE),
        ("Who likes comedies?", "comedies", "comedy film", Variation.NUMBER),
        ("Films by Scott", "Scott", "Ridley Scott", Variation.NONE),
        ("Films by Scott, Ridley", "Scott, Ridley", "Ridley Scott", Variation.DERIVED),
        ("List the Westerns", "Westerns", "Western", Variation.NUMBER),
        ("German people", "German", "Germany", Variation.DERIVED),
        ("Swiss towns", "Swiss", "Switzerland", Variation.DERIVED),
        ("Who was born in the US?", "US", "USA", Variation.DERIVED),
        ("oldest guitarist", "guitarist", "guitar", Variation.DERIVED),
        ("How many women?", "women", "F", Variation.CODE),
        ("Who are the sons?", "sons", "M", Variation.CODE),
        ("Colleges in California", "California", "CA", Variation.CODE),
        ("Who studied computer science?", "computer science", "Comp. Sci.", Variation.CODE),
        ("What is in Zuirch?", "Zuirch", "Zurich", Variation.TYPO),
        ("Who was born in Katmandu?", "Katmandu", "Kathmandu", Variation.TYPO),
    ],
)
def test_a_name_is_found_however_it_is_said(links, text, said, name, variation):
    assert (said, name, variation) in links(text)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Who lives in Iran?", "Iraq"),
        ("Who directed Aliens?", "Alien"),
        ("What is in Zorich?", "Zurich"),
        ("Who took which course?", "C+"),
        ("Where does Ana Roth live?", "Ben Roth"),
        ("Show us the people", "USA"),
        ("Who is 41?", "41"),
    ],
)
def test_what_is_not_meant_is_not_linked(links, text, name):
    assert name not in [linked for _, linked, _ in links(text)]


def test_a_shared_last_name_links_to_everyone_who_has_it(links):
    assert {name for _, name, _ in links("Where does Roth live?")} == {"Ana Roth", "Ben Roth"}


def test_links_are_limited(links):
    assert len(links("Ana Roth and Ben Roth, " * 20)) == MAX_LINKS


@pytest.mark.parametrize("text", ["", "?", "東京", "\u0301", "'\""])
def test_a_question_with_no_name_has_no_links(links, text):
    assert links(text) == []


def test_a_name_is_a_quotation_or_a_run_of_capitals():
    words = Words("Did Joan van write 'the long road' for Oak Mill's owner?")
    assert words.quoted == {Span(4, 7): "the long road"}
    assert [words.name_around(at) for at in (1, 3, 5, 9)] == ["Joan", "write", "the long road", "Oak Mill"]


def test_a_category_that_was_typed_in_two_cases_is_one_link():
    facts = [("Rex", "species", "Dog"), ("Bo", "species", "dog"), ("Tom", "species", "Cat")]
    typed = TypedGraph.of(read_graph([pd.DataFrame(facts, columns=["head", "relation", "tail"])])[0])
    (link,) = QuestionLinker(typed, VOCABULARY).link(Words("How many dogs?"))
    assert sorted(map(typed.graph.id, link.nodes)) == ["Dog", "dog"]


def test_a_one_letter_name_is_no_code_for_a_longer_one(links):
    assert links("Who directed Oppenheimer?") == []
