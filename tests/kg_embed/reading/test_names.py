import subprocess
import sys

import pytest

from kg_embed.errors import KgqaError
from kg_embed.reading import ReadOptions, find_node, find_relation, read_graph

SPELLINGS = ["www.freebase.com/m/0x_1", "/m/0x_1", "m.0x_1", "fb:m.0x_1", "http://rdf.freebase.com/ns/m.0x_1"]
GRAPH = "Q1\tP19\tQ2\nQ1\tP569\t1879\nQ1\tP19\tQ3\nQ1\tP1\tR2-D2\n"


def names(graph):
    return dict(zip(graph.nodes["id"].to_pylist(), graph.nodes["name"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "Q1\tEinstein, Albert\nQ2\tZürich\nQ1\tAE\nQ1\tAE\nQ1\tEinstein, Albert\nP19\tborn in\nQ3\t\nQ9\tElse\n",
        'Label,note,ID\r\n"Einstein, Albert",,Q1\r\nZ\\u00FCrich,,Q2\r\nAE,x,Q1\r\nborn in,,P19\r\nElse,,Q9\r\n',
    ],
)
def test_a_names_file_names_nodes_and_relations(text, save):
    options = ReadOptions(names=save(text, "names.txt"), descriptions=save("Q2\ta city\nQ2\tlater\n", "about.txt"))
    graph, summary = read_graph(save(GRAPH), options)
    assert names(graph) == {"1879": "1879", "Q1": "Einstein, Albert", "Q2": "Zürich", "Q3": None, "R2-D2": "R2-D2"}
    assert graph.aliases.to_pylist() == [{"node": graph.find("Q1"), "alias": "AE"}]
    assert graph.relations["name"].to_pylist() == [None, "born in", None]
    assert graph.nodes["description"].to_pylist() == [None, None, "a city", None, None]
    assert "1 row with an id not in the graph, as 'Q9'" in summary.describe()
    assert len(summary.input_hashes) == 3


def test_without_a_names_file_ids_are_names(save):
    graph, _ = read_graph(save("Q1\tr\t/m/0abc\nhttp://x.org/a#New_York\tr\thttp://x.org/\n_:b\tr\tsnake_case\n"))
    assert list(names(graph).values()) == [None, "Q1", None, "http://x.org/", "New York", "snake_case"]


def test_names_for_another_graph_are_refused(save):
    with pytest.raises(KgqaError, match=r"names\.txt: none of its ids is in the graph. Its first is 'Einstein'"):
        read_graph(save(GRAPH), ReadOptions(names=save("Einstein\tQ1\n", "names.txt")))


def test_a_name_with_an_unquoted_comma_is_not_cut_short(save):
    with pytest.raises(KgqaError, match=r"names\.txt, line 2: the row has more"):
        read_graph(save(GRAPH), ReadOptions(names=save("Q2,Ulm\nQ1,Einstein, Albert\nQ3,Rome, Italy\n", "names.txt")))


@pytest.mark.parametrize("in_graph", SPELLINGS)
def test_freebase_spellings_match(in_graph, save):
    given = "".join(f"{id}\tname {n}\n" for n, id in enumerate(SPELLINGS)) + "film.film.genre\tgenre\n"
    graph, _ = read_graph(save(f"{in_graph}\t/film/film/genre\tdrama\n"), ReadOptions(names=save(given, "names.txt")))
    assert names(graph)[in_graph] == "name 0"
    assert len(graph.aliases) == 4
    assert graph.relations["name"].to_pylist() == ["genre"]
    assert {find_node(graph, id) for id in SPELLINGS} == {graph.find(in_graph)}
    assert find_node(graph, "m.0other") is None
    assert find_relation(graph, "www.freebase.com/film/film/genre") == 0


def test_one_freebase_id_in_several_spellings_is_one_node(read):
    assert read("".join(f"{id}\tr\tx\n" for id in SPELLINGS)) == {("/m/0x_1", "r", "x")}


def test_the_query_path_loads_no_heavy_library(save):
    code = f"""
import sys
import kg_embed.graph, kg_embed.storage.store
from kg_embed.reading import ReadOptions, find_node
from kgqa.datasets import read_lines, read_questions
assert read_lines({str(save("Who?"))!r}) == [read_questions({str(save("Who?"))!r})[0].text]
print(sorted(sys.modules.keys() & {{"pandas", "torch", "numba", "networkx", "pykeen"}}))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
