import json

import networkx as nx
import pandas as pd
import pytest

from kg_embed.errors import KgqaError
from kg_embed.reading import ReadOptions, change_graph, read_graph
from kg_embed.reading.formats.batch import RDF_TYPE, XSD

RDF = RDF_TYPE.removesuffix("type")


def worded(graph):
    relations = [id.removeprefix(RDF) for id in graph.relations["id"].to_pylist()]
    return {(graph.name(head), relations[relation], graph.name(tail)) for head, relation, tail in graph.facts()}


def network():
    graph = nx.MultiDiGraph()
    graph.add_node("p1", type="Person", name="Ana Roth", born=1964)
    graph.add_node("p2", type="Person", name="Ben Tal")
    graph.add_node("m1", type="Movie", title="Salt Road")
    graph.add_edge("p1", "m1", relation="ACTED_IN", role="Pilot")
    graph.add_edge("p2", "m1", relation="DIRECTED")
    return graph


FILMS = {
    ("Ana Roth", "ACTED_IN", "Salt Road"),
    ("Ben Tal", "DIRECTED", "Salt Road"),
    ("Ana Roth", "type", "person"),
    ("Ben Tal", "type", "person"),
    ("Salt Road", "type", "movie"),
    ("Ana Roth", "name", "Ana Roth"),
    ("Ben Tal", "name", "Ben Tal"),
    ("Salt Road", "title", "Salt Road"),
    ("Ana Roth", "born", "1964"),
    (None, "subject", "Ana Roth"),
    (None, "object", "Salt Road"),
    (None, "type", "acted in"),
    (None, "role", "Pilot"),
}
NODES = "p1,Person,Ana Roth,,1964\np2,Person,Ben Tal,,\nm1,Movie,,Salt Road,\n"
EDGES = "p1,m1,ACTED_IN,Pilot\np2,m1,DIRECTED,\n"
FILES = {
    "neo4j": [":START_ID,:END_ID,:TYPE,role\n" + EDGES, ":ID,:LABEL,name,title,born:int\n" + NODES],
    "neo4j with id spaces": [
        ":ID(P),:LABEL,name,born:long,note:IGNORE\n1,Person,Ana Roth,1964,x\n2,Person,Ben Tal,,y\n",
        ":ID(M);:LABEL;title\n1;Movie;Salt Road\n",
        ":START_ID(P),:END_ID(M),:TYPE,role:string[]\n1,1,ACTED_IN,Pilot\n2,1,DIRECTED,\n",
    ],
    "neo4j in one file": [
        "_id,_labels,name,title,born,_start,_end,_type,role,name\n0,:Person,Ana Roth,,1964,,,,,\n"
        "1,:Person,Ben Tal,,,,,,,\n2,:Movie,,Salt Road,,,,,,\n,,,,,0,2,ACTED_IN,Pilot,\n,,,,,1,2,DIRECTED,,\n"
    ],
    "gremlin": [
        "~id,~label,name:String,title:String(single),born:Int\n" + NODES,
        "~id,~from,~to,~label,role:String\n" + "".join(f"e{n},{line}\n" for n, line in enumerate(EDGES.split())),
    ],
    "gephi": [
        "Id,Type,name,title,born,Label\n" + NODES.replace("\n", ",\n"),
        "Source,Target,Label,role,Type,Weight\n" + EDGES.replace("\n", ",Directed,1.0\n"),
    ],
    "graphml": ["\n".join(nx.generate_graphml(network()))],
    "graphml with no keys and no namespace": [
        '<graphml><graph edgedefault="directed"><node id="0"><data key="labels">:Person</data>'
        '<data key="name">Ana Roth</data><data key="born">1964</data></node><node id="1">'
        '<data key="labels">:Person</data><data key="name">Ben Tal</data></node><node id="2">'
        '<data key="labels">:Movie</data><data key="title">Salt Road</data></node><edge source="0" target="2">'
        '<data key="label">ACTED_IN</data><data key="role">Pilot</data></edge><edge source="1" target="2">'
        '<data key="label">DIRECTED</data></edge></graph></graphml>'
    ],
    "gml": ["\n".join(nx.generate_gml(network()))],
    "gexf": ["\n".join(nx.generate_gexf(network()))],
    "node-link": [json.dumps(nx.node_link_data(network()))],
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_property_graph(kind, save, tmp_path):
    paths = [save(text, f"part-{n}.txt") for n, text in enumerate(FILES[kind])]
    graph, _ = read_graph(paths)
    assert worded(graph) == FILMS
    assert graph.nodes["literal"][graph.find(f'"1964"^^<{XSD}integer>')].as_py()
    assert change_graph(graph, paths)[1].added == 0
    if len(paths) > 1:
        assert worded(read_graph(tmp_path)[0]) == FILMS


def test_networkx_itself_gives_it_too():
    assert worded(read_graph(network())[0]) == FILMS


def test_lists_several_labels_declared_text_and_unlisted_ends(save):
    nodes = save(":ID,:LABEL,name,tags:string[],zip:string,grade\na,Person;Actor,Ana,x;y,1234,b\nb,Person,Ben,,,b\n")
    graph, summary = read_graph([nodes, save(":START_ID,:END_ID,:TYPE\na,z,KNOWS\n", "edges.csv")])
    assert worded(graph) >= {
        ("Ana", "type", "actor"),
        ("Ana", "tags", "x"),
        ("Ana", "tags", "y"),
        ("Ana", "grade", "b"),
    }
    assert graph.find('"1234"') is not None
    assert "edges mention 1 unlisted node, as 'z'" in summary.describe()


def test_equal_edges_keep_their_own_properties(save):
    graph, _ = read_graph(save("~from,~to,~label,paid:int\na,b,pays,6\na,b,pays,6\n"))
    assert (
        len(graph.follow(graph.find(f'"6"^^<{XSD}integer>'), 2 * graph.relations["id"].to_pylist().index("paid") + 1))
        == 2
    )


def test_gephis_column_of_directions_is_no_relation(read):
    edges = "Source,Target,Type\nAna,Ben,Undirected\nBen,Cy,Directed\n"
    assert read(edges, relation="knows") == {("Ana", "knows", "Ben"), ("Ben", "knows", "Ana"), ("Ben", "knows", "Cy")}
    with pytest.raises(KgqaError, match=r"line 2: the relation is missing\. Name it with --relation"):
        read(edges)


def test_a_graph_with_no_relations_takes_the_option(facts_of):
    assert facts_of(read_graph(nx.DiGraph([(1, 2)]), ReadOptions(relation="next"))[0]) == {("1", "next", "2")}


def test_llama_index_stores(read, save, tmp_path):
    assert read('{"graph_dict": {"Ana": [["Works at", "Oak"]]}}', "simple.txt") == {("Ana", "Works at", "Oak")}
    nodes = {
        "Ana": {"label": "PERSON", "embedding": None, "properties": {"triplet_source_id": "c1"}, "name": "Ana"},
        "Oak": {"label": "entity", "embedding": [0.1], "properties": {"founded": 1998}, "name": "Oak"},
        "c1": {"label": "text_chunk", "properties": {}, "text": "Ana works at Oak.", "id_": "c1"},
    }
    relations = {"1": {"label": "works at", "source_id": "Ana", "target_id": "Oak", "properties": {}}}
    save(json.dumps({"nodes": nodes, "relations": relations, "triplets": []}), "property_graph_store.json")
    save('{"graph_dict": {}}', "graph_store.json")
    graph, summary = read_graph(tmp_path)
    assert worded(graph) == {("Ana", "works at", "Oak"), ("Ana", "type", "person"), ("Oak", "founded", "1998")}
    assert "left out 1 passage" in summary.describe()


def test_graphrag_folder(tmp_path):
    common = {"id": ["x"], "human_readable_id": [0], "text_unit_ids": [["t1", "t2"]]}
    edge = {"source": ["ANA"], "target": ["OAK"], "description": ["Ana founded Oak"], "weight": [8.0]}
    pd.DataFrame(common | edge).to_parquet(tmp_path / "relationships.parquet")
    entity = {"title": ["ANA"], "type": ["PERSON"], "description": ["A founder"]}
    pd.DataFrame(common | entity).to_parquet(tmp_path / "entities.parquet")
    pd.DataFrame(common).to_parquet(tmp_path / "communities.parquet")
    graph, summary = read_graph(tmp_path)
    expected = {("ANA", "Ana founded Oak", "OAK"), ("ANA", "type", "person"), ("ANA", "description", "A founder")}
    assert worded(graph) == expected
    assert graph.nodes["description"][graph.find("ANA")].as_py() == "A founder"
    assert "left out communities.parquet" in summary.describe()


def test_kgtk_labels_and_values(save):
    rows = ["Q1 P19 Q2", "Q1 label 'Ana'@en", "Q1 label 'Anna'@fi", 'Q2 label "Turku"', "P19 label 'birthplace'@en"]
    rows += ["Q1 P569 ^1964-00-00T00:00:00Z/9", "Q1 P2048 +1.7"]
    graph, summary = read_graph(save("node1\tlabel\tnode2\n" + "\n".join(rows).replace(" ", "\t")))
    assert summary.first_facts[0] == "Ana —birthplace→ Turku"
    assert graph.aliases["alias"].to_pylist() == ["Anna"]
    assert None not in map(graph.find, [f'"1964"^^<{XSD}gYear>', f'"1.7"^^<{XSD}decimal>'])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.gml", "graph [ node [ id 0 ] edge [ source 0 target 9 ] ]", "this is not valid gml"),
        ("g.json", '{"nodes": [], "links": [{"source": "a"}]}', "'target' is missing"),
        ("g.json", '{"nodes": [{"id": "a"},\n', "line 2: this is not valid JSON"),
        ("g.json", '{"graph_dict": {"a": [["r"]]}}', "not one of LlamaIndex's graph stores"),
        ("g.csv", "~id,~label\na,x\n,y\n", "line 3: the id is missing"),
        ("g.csv", ":START_ID,:END_ID,:TYPE\na,,R\n", "line 2: the tail is missing"),
    ],
)
def test_a_broken_file_is_named(name, content, message, read):
    with pytest.raises(KgqaError, match=f"{name}.*{message}"):
        read(content, name)


def test_a_mapping_is_written_and_corrected_as_for_tables(save, tmp_path, contents):
    files = [save(text, f"{at}.csv") for at, text in enumerate(FILES["neo4j"])]
    plain, _ = read_graph(files, ReadOptions(write_mapping=(path := tmp_path / "films.toml")))
    assert worded(plain) == FILMS
    assert contents(read_graph(files, ReadOptions(mapping=path))[0]) == contents(plain)
    mapping = {"Person": {"leave_out": "born"}, "Movie": {"wording": {"title": "called"}}}
    graph, _ = read_graph(files, ReadOptions(mapping={"tables": mapping | {"(edges)": {"leave_out": "role"}}}))
    assert worded(graph) == {fact for fact in FILMS if fact[0] and fact[1] != "born"}
    assert "called" in graph.relations["name"].to_pylist()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"person": {"name": "name"}}, "Did you mean 'Person'"),
        ({"Person": {"leave_out": "birth"}}, "'birth' is not a column of Person"),
        ({"Person": {"key": "name"}}, "'key' is not a setting for a property graph"),
    ],
)
def test_a_mapping_that_does_not_fit_the_graph_is_refused(tables, message):
    with pytest.raises(KgqaError, match=message):
        read_graph(network(), ReadOptions(mapping={"tables": tables}))


def test_a_thousands_point_in_a_whole_number_is_no_decimal_point(save):
    graph, _ = read_graph(save("~from;~to;~label;dist:int\n1;2;route;1.400\n2;3;route;840\n"))
    assert {"1.400", "840"} <= set(graph.nodes["name"].to_pylist())


def test_headers_in_files_of_their_own(save, tmp_path):
    for name, text in zip(("roles", "nodes"), FILES["neo4j"], strict=True):
        header, first, rest = text.split("\n", 2)
        for suffix, content in (("header", header), ("part1", first), ("part2", rest)):
            save(content, f"{name}_{suffix}.csv")
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        assert worded(read_graph(source)[0]) == FILMS


def test_a_part_under_a_separate_header_keeps_its_encoding(save, tmp_path, facts_of):
    save(":START_ID,:END_ID,:TYPE", "roads_header.csv"), save("Köln,Zürich,NEAR\n".encode("utf-16"), "roads.csv")
    assert facts_of(read_graph(tmp_path)[0]) == {("Köln", "NEAR", "Zürich")}


def test_lists_of_nodes_and_edges_with_plain_headers(save, tmp_path):
    save("id,type,name,title,born\n" + NODES, "nodes.csv"), save("source,target,relation,role\n" + EDGES, "edges.csv")
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        assert worded(read_graph(source)[0]) == FILMS


def test_neo4js_json_lines(save):
    numbers, lines = {node: str(at) for at, node in enumerate(network())}, []
    for node, data in network().nodes.items():
        lines.append({"type": "node", "id": numbers[node], "labels": [data.pop("type")], "properties": data})
    for head, tail, data in network().edges(data=True):
        ends = {"start": {"id": numbers[head]}, "end": {"id": numbers[tail]}}
        lines.append({"type": "relationship", "label": data.pop("relation"), "properties": data, **ends})
    assert worded(read_graph(save("\n".join(map(json.dumps, lines)), "all.json"))[0]) == FILMS


def test_a_numbered_node_with_no_name_is_called_by_a_short_description_or_its_code(save):
    rows = "1,port,RIX,Riga Airport\n2,port,OSL,Oslo Gardermoen\n3,land,LV,\n4,land,NO,\n"
    graph, _ = read_graph(save("~id,~label,code:string,desc:string\n" + rows))
    assert [graph.name(graph.find(id)) for id in "13"] == ["Riga Airport", "LV"]
    assert graph.aliases["alias"].to_pylist() == ["RIX", "OSL"]


def test_a_weight_of_1_is_kept_if_any_other_edge_has_another(save):
    header = "Source,Target,Type,Weight\n"
    files = [save(f"{header}a,b,Directed,1\n", "light.csv"), save(f"{header}a,c,Directed,2\n", "heavy.csv")]
    graph, _ = read_graph(files, ReadOptions(relation="calls"))
    assert sorted(graph.nodes.filter(graph.nodes["literal"])["name"].to_pylist()) == ["1", "2"]


def test_a_removed_edge_takes_its_properties_along(save, facts_of):
    header = ":START_ID,:END_ID,:TYPE,since:int\n"
    others = "ana,oak,OWNS,2001\nana,elm,WORKS_AT,2019\n"
    graph, _ = read_graph(save(header + "ana,oak,WORKS_AT,2019\nana,oak,WORKS_AT,2022\n" + others, "edges.csv"))
    changed, summary = change_graph(graph, [], [save("ana\tWORKS_AT\toak\n")])
    assert facts_of(changed) == facts_of(read_graph(save(header + others, "edges.csv"))[0])
    assert (summary.removed, summary.not_found) == (9, 0)


def test_removing_one_of_two_parallel_edges_keeps_the_other(save, facts_of):
    header, first, second = ":START_ID,:END_ID,:TYPE,since:int\n", "ana,oak,WORKS_AT,2019\n", "ana,oak,WORKS_AT,2022\n"
    other = "ana,elm,OWNS,2001\n"
    graph, _ = read_graph(save(header + first + second + other, "edges.csv"))
    for removed, left in ((first, second + other), (first, second + other), (second, other)):
        graph, _ = change_graph(graph, [], [save(header + removed, "edges.csv")])
        assert facts_of(graph) == facts_of(read_graph(save(header + left, "edges.csv"))[0])
