"""JSON as other programs write graphs and tables."""

import json

import pytest

from kg_embed.reading import ReadOptions, read_graph

ROWS = ReadOptions(format="Rows")
ANA, BO = {"id": "a", "name": "Ana"}, {"id": "b", "name": "Bo"}
KNOWS = {"source": "a", "target": "b", "label": "knows"}
NODES, EDGES = [{"data": ANA, "position": {"x": 1, "y": 2}}, {"data": BO}], [{"data": KNOWS | {"id": "e1"}}]
GRAPHS = {
    "Cytoscape": {"format_version": "1.0", "data": {"name": "net"}, "elements": {"nodes": NODES, "edges": EDGES}},
    "Cytoscape from networkx": {"data": [], "directed": True, "elements": {"nodes": NODES, "edges": EDGES}},
    "Cytoscape's mixed elements": {"elements": EDGES + NODES},
    "Cytoscape's bare elements": NODES + EDGES,
    "Cytoscape's bare groups": {"nodes": NODES, "edges": EDGES},
    "ends by position": {"nodes": [ANA, BO], "links": [KNOWS | {"source": 0, "target": 1}]},
    "ends by name": {"nodes": [{"name": "Ana"}, {"name": "Bo"}], "links": [KNOWS | {"source": "Ana", "target": "Bo"}]},
    "relationships": {"nodes": [ANA, BO], "relationships": [KNOWS]},
}


def worded(graph):
    relations = graph.relations["id"].to_pylist()
    return {(graph.text(head), relations[relation], graph.text(tail)) for head, relation, tail in graph.facts()}


@pytest.mark.parametrize("shape", GRAPHS)
def test_each_shape_of_nodes_and_edges_gives_the_same_graph(shape, save):
    graph, _ = read_graph(save(json.dumps(GRAPHS[shape], indent=1), "graph.json"))
    assert worded(graph) == {("Ana", "knows", "Bo"), ("Ana", "name", "Ana"), ("Bo", "name", "Bo")}


def test_a_list_beside_the_nodes_and_edges_is_named(save):
    _, summary = read_graph(save(json.dumps({"nodes": [ANA, BO], "links": [KNOWS], "groups": [ANA]}), "graph.json"))
    assert "left out the list 'groups'" in summary.describe()


@pytest.mark.parametrize(
    "document",
    [{"response": {"found": 2, "people": [ANA, BO]}}, {"ana": {"name": "Ana"}, "bo": {"name": "Bo"}}],
    ids=["in an inner object", "by their keys"],
)
def test_the_records_within_one_object_are_rows(document, save):
    graph, _ = read_graph(save(json.dumps(document), "people.json"))
    assert {("Ana", "people.name", "Ana"), ("Bo", "people.name", "Bo")} <= worded(graph)


def test_keys_of_one_record_that_differ_in_case_keep_both_values(save):
    graph, _ = read_graph(save('{"name": "Ana", "t": 5, "T": 70, "age": 3}\n{"name": "Bo", "T": 80}\n', "trades.jsonl"))
    assert {("Ana", "trades.t", "5"), ("Ana", "trades.T", "70"), ("Bo", "trades.T", "80")} <= worded(graph)


def test_links_that_are_no_edges_make_no_graph_of_nodes(save):
    document = {"links": [{"rel": "self", "href": "/people"}], "people": [ANA, BO]}
    assert ("Bo", "people.name", "Bo") in worded(read_graph(save(json.dumps(document), "page.json"))[0])


def test_an_object_in_a_list_keeps_its_accents(save):
    graph, _ = read_graph(save('{"name": "Ana", "homes": [{"in": "Zürich"}]}\n{"name": "Bo"}\n', "a.jsonl"), ROWS)
    assert ("Ana", "a.homes", '{"in": "Zürich"}') in worded(graph)
