"""One small clinic, as tables and as triples with no declared kinds."""

from datetime import date

import pandas as pd
import pytest

from candidates.linking.quantities import find_quantities
from candidates.linking.question import QuestionLinker
from candidates.linking.spans import Words
from candidates.proposing.context import choose_context
from candidates.proposing.outline import Outline
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import read_graph
from kg_embed.reading.tables import read_tables

TODAY = "2024-06-15"
TABLES = {
    "owner": """id,first_name,last_name,city,since
1,Ana,Roth,Leeds,1998
2,Ben,Roth,York,2005
3,Cara,Lind,Leeds,2012
4,Dev,Shah,Hull,1991""",
    "pet": """id,name,species,weight,born,neutered,owner_id,tag
1,Biscuit,dog,12.5,2019-04-02,yes,1,AB-11
2,Pepper,dog,14,2015-11-20,no,1,AB-12
3,Mog,cat,4,2021-01-09,yes,2,CD-13
4,Tibbs,cat,5.5,2018-07-30,no,3,CD-14
5,Hop,rabbit,2,2022-03-15,no,3,EF-15""",
    "visit": """id,pet_id,fee,day
301,1,45,2023-03-02
302,1,45,2023-05-10
303,3,120,2024-01-20
304,4,30,2024-02-11""",
}


def frames():
    rows = {name: [line.split(",") for line in text.splitlines()] for name, text in TABLES.items()}
    return {name: pd.DataFrame(lines[1:], columns=lines[0]) for name, lines in rows.items()}


def contexts(graph):
    typed = TypedGraph.of(graph)
    outline, linker = Outline(typed), QuestionLinker(typed, ())

    def context(text):
        words = Words(text)
        quantities = find_quantities(words, date.fromisoformat(TODAY))
        return choose_context(outline, words, linker.link(words), quantities, TODAY)

    return context


@pytest.fixture(scope="session")
def in_tables():
    """A question to its context."""
    return contexts(read_tables(frames())[0])


@pytest.fixture(scope="session")
def in_triples():
    owners, pets = (frames()[name].to_dict("records") for name in ("owner", "pet"))
    names = {owner["id"]: f"{owner['first_name']} {owner['last_name']}" for owner in owners}
    facts = [(names[owner["id"]], column, owner[column]) for owner in owners for column in ("city", "since")]
    facts += [(pet["name"], c, pet[c]) for pet in pets for c in ("species", "weight", "born", "neutered")]
    facts += [(names[pet["owner_id"]], "owns", pet["name"]) for pet in pets]
    facts += [("Biscuit", "mother", "Pepper"), ("Mog", "mother", "Tibbs")]
    return contexts(read_graph([pd.DataFrame(facts, columns=["head", "relation", "tail"])])[0])
