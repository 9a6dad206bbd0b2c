"""A small shop with known answers, and random graphs that have every feature a query can meet."""

import random

import pandas as pd
import pytest

from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import read_graph

SHOP = """
pine board|price|$12; pine board|category|timber; pine board|maker|Oak Mill; pine board|launched|2019-03-04
birch board|price|$30; birch board|category|timber; birch board|maker|Oak Mill; birch board|launched|2020-03-20
glue|price|$6; glue|category|supplies; glue|maker|Oak Mill; glue|launched|2020-11-02
nails|price|$6; nails|category|supplies; nails|category|metal; nails|maker|Iron Works; nails|launched|2021-01-15
saw|price|unknown; saw|category|metal; saw|maker|Iron Works; saw|code|007; nails|code|12
Oak Mill|founded|1950; Iron Works|founded|1987; Oak Mill|city|Leeds; Iron Works|city|York
Leeds|located in|Yorkshire; York|located in|Yorkshire; Yorkshire|located in|England
pine board|is a|product; birch board|is a|product; glue|is a|product; nails|is a|product; saw|is a|tool
tool|subclass of|product; Oak Mill|is a|firm; Iron Works|is a|firm
"""
TURTLE_PREFIXES = """@prefix : <http://example.org/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
"""


@pytest.fixture(scope="session")
def typed_graph():
    """Facts, or an RDF file, to a TypedGraph."""

    def build(facts):
        source = pd.DataFrame(facts, columns=["head", "relation", "tail"]) if isinstance(facts, list) else facts
        return TypedGraph.of(read_graph([source])[0])

    return build


@pytest.fixture(scope="session")
def shop(typed_graph):
    return typed_graph([fact.strip().split("|") for fact in SHOP.strip().replace("\n", ";").split(";")])


@pytest.fixture(scope="session")
def random_graph(typed_graph, tmp_path_factory):
    """A seed and a form to a TypedGraph, and the Turtle file that it was read from, if any."""

    def build(seed, as_rdf):
        facts = _random_facts(random.Random(seed), as_rdf)
        if not as_rdf:
            return typed_graph(facts), None
        path = tmp_path_factory.mktemp("rdf") / "graph.ttl"
        path.write_text(TURTLE_PREFIXES + "".join(f"{head} {relation} {tail} .\n" for head, relation, tail in facts))
        return typed_graph(path), path

    return build


def _random_facts(rng, as_rdf):
    """No two spellings stand for one value, since RDF would make them one term."""
    prefix, facts = ":" * as_rdf, []
    people, firms, towns = (
        [f"{prefix}{stem}_{letter}" for letter in "abcdefghijklmn"[:count]]
        for stem, count in (("ann", 14), ("Firm", 6), ("town", 5))
    )

    def add(heads, relation, tail, most=1):
        for head in heads:
            facts.extend((head, prefix + relation, tail()) for _ in range(rng.choice([0, *[1] * 4, most])))

    def literal(text, datatype=None):
        return (f'"{text}"^^xsd:{datatype}' if datatype else f'"{text}"') if as_rdf else str(text)

    def day():
        return f"{rng.choice([1999, 2000, 2004])}-{rng.choice([2, 3, 12]):02}-{rng.randint(13, 28)}"

    def sometimes_unknown(tail):
        return lambda: literal("unknown") if rng.random() < 0.12 else tail()

    def opened():
        written = [literal(day(), "date"), literal(f"{day()}T06:00:00", "dateTime"), literal("2001-07", "gYearMonth")]
        return rng.choice(written)

    add(people, "employer", lambda: rng.choice(firms), 2)
    add(people, "friend", lambda: rng.choice(people), 3)
    add(people, "boss", lambda: rng.choice(people))
    add(firms, "site", lambda: rng.choice(towns), 2)
    add(people, "score", sometimes_unknown(lambda: literal(rng.randint(-3, 6), "integer")), 2)
    add(people, "height", lambda: literal(rng.choice([1.25, 1.5, 1.75]), "decimal"))
    add(people, "born", sometimes_unknown(lambda: literal(day(), "date")), 2)
    add(people, "retired", lambda: literal(rng.choice(["true", "false"]), "boolean"))
    add(people, "code", lambda: literal(rng.choice(["007", "41", "42", "x9"])))
    add(people, "lap", sometimes_unknown(lambda: literal(rng.choice(["9:58", "10:02", "1:00:03", "9:58.5", "7:01"]))))
    add(firms, "founded", lambda: literal(rng.randint(1998, 2002), "gYear"))
    add(firms, "revenue", lambda: literal(rng.choice(["$1,200", "$19.5", "$300", "$2 million"])), 2)
    add(firms, "motto", lambda: literal(rng.choice(["Go on", "go far", "Été"])))
    add(towns, "opened", opened, 2)
    if rng.random() < 0.6:
        is_a, subclass = ("a", "rdfs:subClassOf") if as_rdf else ("is a", "subclass of")
        facts += [(person, is_a, prefix + rng.choice(["Person", "Chef"])) for person in people]
        facts += [(f"{prefix}Chef", subclass, f"{prefix}Person"), *((firm, is_a, f"{prefix}Company") for firm in firms)]
    if as_rdf:
        add(firms, "staff", lambda: rng.choice(people), 2)
        facts += [(":staff", "owl:inverseOf", ":employer"), (":friend", "a", "owl:SymmetricProperty")]
        facts += [(":boss", "rdfs:subPropertyOf", ":friend")]
        for person in people[:9]:
            facts += [
                (person, "rdfs:label", f'"{rng.choice(["Bo", "Cy", "Di"])}"@en'),
                (person, "rdfs:label", '"Zé"@fr'),
            ]
    return facts
