import pandas as pd
import pytest

from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import read_graph

PREFIXES = """
@prefix : <http://example.org/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


@pytest.fixture(scope="session")
def from_facts():
    """Triples, or a text with one `head|relation|tail` a line, to a TypedGraph."""

    def build(facts):
        if isinstance(facts, str):
            facts = [line.strip().split("|") for line in facts.strip().splitlines()]
        return TypedGraph.of(read_graph([pd.DataFrame(facts, columns=["head", "relation", "tail"])])[0])

    return build


@pytest.fixture
def from_turtle(tmp_path):
    def build(text):
        path = tmp_path / "graph.ttl"
        path.write_text(PREFIXES + text, encoding="utf-8")
        return TypedGraph.of(read_graph([path])[0])

    return build
