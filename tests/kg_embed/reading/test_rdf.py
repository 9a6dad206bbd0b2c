import pyarrow.parquet as pq
import pyoxigraph as ox
import pytest

from kg_embed.errors import KgqaError
from kg_embed.export_facts import export_facts
from kg_embed.reading import ReadOptions, change_graph, read_graph

PREFIXES = """@prefix : <http://x.org/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
TURTLE = (
    PREFIXES
    + r"""
:Q1 rdfs:label "München"@de, "Munich"@en-GB ; skos:altLabel "Minga" ; rdfs:comment "a city"@en, "eine Stadt"@de ;
    :P1 <http://x.org/St._Anna%2C_Le\u0068el> ; :code "007"^^xsd:integer, "7"^^xsd:integer ;
    :motto " say \"hi\"\n\tthere ", "" ; :mayor _:term .
_:term :holder :Q1 .
:P1 rdfs:label "has church" .
"""
)


def node(graph, id):
    return graph.nodes.to_pylist()[graph.find(id)]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("extension", ["nt", "nq", "ttl", "trig", "rdf", "jsonld"])
def test_every_syntax_gives_the_same_graph(extension, named, save, contents):
    data = ox.serialize(ox.parse(TURTLE, ox.RdfFormat.TURTLE), format=ox.RdfFormat.from_extension(extension))
    graph, _ = read_graph(save(data, f"graph.{extension}" if named else "graph"))
    assert contents(graph) == contents(read_graph(save(TURTLE, "clean.ttl"))[0])


def test_labels_name_nodes_and_relations_and_stay_facts(save):
    graph, summary = read_graph(save(TURTLE))
    assert (summary.facts, summary.literals) == (13, 10)
    assert node(graph, "http://x.org/Q1") | {"id": ""} == {
        "id": "",
        "name": "Munich",
        "description": "a city",
        "literal": False,
    }
    assert graph.aliases["alias"].to_pylist() == ["Minga", "München"]
    assert {"id": "http://x.org/P1", "name": "has church"} in graph.relations.to_pylist()
    assert node(graph, "http://x.org/St._Anna%2C_Lehel")["name"] == "St. Anna, Lehel"
    assert node(graph, "_:term")["name"] is None
    german = node(read_graph(save(TURTLE), ReadOptions(language="de"))[0], "http://x.org/Q1")
    assert (german["name"], german["description"]) == ("München", "eine Stadt")


def test_the_words_of_a_labelled_iri_are_an_alias(save):
    graph, _ = read_graph(save(PREFIXES + ':Big_Apple rdfs:label "New York" . :Rome rdfs:label "rome" .'))
    assert graph.aliases.to_pylist() == [{"node": graph.find("http://x.org/Big_Apple"), "alias": "Big Apple"}]


def test_literals_are_kept_as_written(save):
    values = {row["name"] for row in read_graph(save(TURTLE))[0].nodes.to_pylist() if row["literal"]}
    assert values >= {"007", "7", ' say "hi"\n\tthere ', ""}


def test_relative_iris_and_anonymous_nodes_read_the_same_every_time(read):
    facts = read("<Ann> <knows> [ <age> 3 ], <#bob> .", "g.ttl")
    assert facts == read("<Ann> <knows> [ <age> 3 ], <#bob> .", "other.ttl")
    assert {("Ann", "knows", "#bob"), ("Ann", "knows", "_:#1")} < facts


def test_blank_nodes_of_different_files_stay_apart(save):
    files = [save(f"_:b <http://x.org/is> <http://x.org/{name}> .", f"{name}.nt") for name in "ab"]
    assert read_graph(files)[1].entities == 4
    assert change_graph(read_graph(files[0])[0], files[1:])[1].new_nodes == 2


def test_labels_come_and_go_with_their_facts(save):
    graph, _ = read_graph(save(TURTLE))
    gone = save(
        PREFIXES + ':Q1 rdfs:label "Munich"@en-GB ; skos:altLabel "Minga" ; rdfs:comment "a city"@en .', "gone.ttl"
    )
    new = save(PREFIXES + '<http://x.org/St._Anna%2C_Lehel> rdfs:label "St Anne\'s" .', "new.ttl")
    changed, _ = change_graph(graph, [new], [gone])
    assert node(changed, "http://x.org/St._Anna%2C_Lehel")["name"] == "St Anne's"
    city = node(changed, "http://x.org/Q1")
    assert (city["name"], city["description"]) == ("München", "eine Stadt")
    assert not {"Munich", "Minga"} & set(changed.aliases["alias"].to_pylist())


def test_parquet_export_keeps_literals_and_their_names(save, tmp_path, contents):
    graph, _ = read_graph(save(TURTLE))
    export_facts(graph, tmp_path / "out.parquet", "parquet")
    assert pq.read_table(tmp_path / "out.parquet").num_rows == 13
    assert contents(read_graph(tmp_path / "out.parquet")[0]) == contents(graph)


def test_json_ld_loses_no_key_and_knows_schema_org(read):
    assert read('{"@id": "ann", "job": "cook"}') == {("ann", "job", '"cook"')}
    text = '{"@context": "https://schema.org", "@graph": [{"@id": "ann", "name": "Ann"}]}'
    assert read(text) == {("ann", "http://schema.org/name", '"Ann"')}


XML = '<?xml version="1.0" encoding="ISO-8859-1"?>\n<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="http://x.org/">\n'
CITY = '<rdf:Description rdf:about="http://x.org/a"><x:name>Zürich\nWest</x:name></rdf:Description>\n'


def test_xml_in_another_encoding(read):
    assert read((XML + CITY + "</rdf:RDF>").encode("latin-1")) == {
        ("http://x.org/a", "http://x.org/name", '"Zürich\nWest"')
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.ttl", PREFIXES + ":a :b :c .\n:a nope:b :c .", ", line 4: this is not valid turtle: .*nope"),
        ("g.nt", "<http://a> <http://b> <http://c> .\n<http://a> <http://b>", ", line 2: this is not valid"),
        ("g.rdf", XML + CITY, ", line 5: this is not valid XML"),
        ("g.rdf", XML + CITY + "<rdf:li/>\n</rdf:RDF>", ", line 5: this is not valid rdfxml"),
        ("g.jsonld", '{"@context": "context.jsonld", "@id": "a", "name": "A"}', ": its @context is a URL"),
        ("g.ttl", PREFIXES, ": it is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_rdf_is_named(name, content, message, read):
    with pytest.raises(KgqaError, match=name + message):
        read(content, name)


def test_json_ld_numbers_are_spelled_as_people_write_them(read):
    facts = read('{"@id": "tea", "price": 19.99, "code": "1.5E3"}')
    assert {tail.split("^^")[0] for _, _, tail in facts} == {'"19.99"', '"1.5E3"'}


@pytest.mark.parametrize(("encoding", "name"), [("ISO-8859-2", "Łódź"), ("ISO-8859-1", "Ã©"), ("KOI8-R", "Да")])
def test_the_encoding_that_xml_declares_holds(encoding, name, read):
    text = XML.replace("ISO-8859-1", encoding) + CITY.replace("Zürich\nWest", name) + "</rdf:RDF>"
    assert read(text.encode(encoding)) == {("http://x.org/a", "http://x.org/name", f'"{name}"')}


def test_wikidatas_properties_take_the_labels_of_their_entities(save):
    prefixes = "@prefix wd: <http://www.wikidata.org/entity/> . @prefix wdt: <http://www.wikidata.org/prop/direct/> ."
    summary = read_graph(save(PREFIXES + prefixes + 'wd:Q1 wdt:P19 wd:Q2 . wd:P19 rdfs:label "birthplace"@en .'))[1]
    assert summary.first_facts[0] == "Q1 —birthplace→ Q2"
    assert "only a code" not in summary.describe()
