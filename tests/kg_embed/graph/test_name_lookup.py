import pandas as pd
import pytest

from kg_embed.graph.names import MAX_NAMESAKES, Spelling, called, named
from kg_embed.graph.words import plural, singular
from kg_embed.reading.graphs import change_graph

LONG = " ".join(["word"] * 200)
GRAPH = f"""
    :us rdfs:label "United States of America" ; skos:altLabel "The States" ; :motto "{LONG}" ; :grade "+" .
    :p1 rdfs:label "Paris" ; :in :us . :p2 rdfs:label "PARIS" ; :in :fr ; :near :z, :p1 . :z rdfs:label "Zürich" .
"""


@pytest.mark.parametrize("indexed", [False, True])
def test_a_name_is_found_alike_with_and_without_the_index(from_turtle, indexed):
    typed = from_turtle(GRAPH)

    def ids(text):
        nodes = named(typed.graph, text, typed.names if indexed else None)
        return [typed.graph.id(node).removeprefix("http://example.org/") for node in nodes]

    assert ids("http://example.org/p1") == ["p1"]
    assert ids(" paris ")[:2] == ["p2", "p1"]
    assert ids("ZÜRICH")[0] == "z"
    assert ids("+") == ['"+"']
    assert ids(LONG.upper()) == [f'"{LONG}"']
    assert "us" in ids("the states")
    assert ids("America") == ids("USA") == ids("") == []


def test_accents_may_be_left_out(from_turtle):
    typed = from_turtle(GRAPH)
    assert typed.named("zurich") == [typed.graph.find("http://example.org/z")]


def test_initials_are_a_spelling(from_turtle):
    typed = from_turtle(GRAPH)
    ((_, hits),) = typed.names.find(["usa"])
    assert (typed.graph.find("http://example.org/us"), Spelling.INITIALS) in hits


def test_every_namesake_is_found(from_turtle):
    typed = from_turtle("\n".join(f':n{n} rdfs:label "Ann Lee" .' for n in range(2 * MAX_NAMESAKES)))
    assert typed.called("ann lee").tolist() == called(typed.graph, "ann lee").tolist()
    assert len(typed.called("ann lee")) == 2 * MAX_NAMESAKES + 1  # The label is a node too.


@pytest.mark.parametrize(
    "pair",
    """film:films city:cities day:days person:people address:addresses status:statuses box:boxes batch:batches
    movie:movies house:houses course:courses cause:causes prize:prizes series:series species:species analysis:analyses
    order_item:order_items place_of_birth:places_of_birth sales_person:sales_people""".split(),  # noqa: SIM905
)
def test_singular_and_plural(pair):
    one, many = pair.replace("_", " ").split(":")
    assert (singular(many), singular(one), plural(one), plural(many)) == (one, one, many, many)


def test_an_id_whose_facts_were_removed_does_not_hide_a_name(from_turtle):
    graph, fact = (
        from_turtle(GRAPH).graph,
        [pd.DataFrame([("Zürich", "on", "lake")], columns=["head", "relation", "tail"])],
    )
    graph = change_graph(change_graph(graph, fact)[0], remove_sources=fact)[0]
    assert graph.id(named(graph, "Zürich")[0]) == "http://example.org/z"
