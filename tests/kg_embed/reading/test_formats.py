import datetime
import gzip
import json

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

from kg_embed.errors import KgqaError
from kg_embed.reading import ReadOptions, read_facts, read_graph

ROWS = [("Zürich", "in", "Switzerland"), ("007", "in", "nan"), ("Zürich", "near", "Switzerland"), ("nan", "is", "nan")]
FRAME = pd.DataFrame(ROWS, columns=["head", "relation", "tail"])


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def network(rows=ROWS):
    return nx.MultiDiGraph([(head, tail, {"relation": relation}) for head, relation, tail in rows])


def openke(folder):
    entities, relations = ["nan", "Zürich", "Switzerland", "007"], ["near", "is", "in"]
    files = {
        "entity": [f"{id}\t{number}" for number, id in enumerate(entities)],
        "relation": [f"{id} {number}" for number, id in enumerate(relations)],
        "train": [f"{entities.index(h)} {entities.index(t)} {relations.index(r)}" for h, r, t in ROWS],
        "test": ["3 1 0"],
    }
    folder.mkdir()
    for stem, lines in files.items():
        (folder / f"{stem}2id.txt").write_text("\n".join([str(len(lines)), *lines]), encoding="utf-8")
    return folder


def factory(path):
    from pykeen.triples import TriplesFactory

    return TriplesFactory.from_labeled_triples(np.array(ROWS), create_inverse_triples=True)


def written(write):
    return lambda path: (write(path), path)[1]


SOURCES = {
    "xlsx": lambda path: workbook(path, About=[["Notes", "by", "Ann"]], Facts=[["Places"], [], list(FRAME), *ROWS]),
    "xlsx in two sheets with no header": lambda path: workbook(path, A=ROWS[:2], B=ROWS[2:], Notes=[["draft"]]),
    "parquet": written(FRAME[["tail", "head", "relation"]].astype({"relation": "category"}).to_parquet),
    "gzipped parquet": written(lambda path: path.write_bytes(gzip.compress(FRAME.to_parquet()))),
    "json lines": written(
        lambda path: FRAME.assign(extra=[[{"a": 1}]] * 4).to_json(path, orient="records", lines=True)
    ),
    "json array": written(lambda path: FRAME.to_json(path, orient="records", indent=2)),
    "json array of arrays": written(lambda path: path.write_text(json.dumps(ROWS))),
    "json lines of arrays": written(lambda path: path.write_text("\n".join(map(json.dumps, ROWS)))),
    "graphml": written(lambda path: nx.write_graphml(network(), path)),
    "openke": openke,
    "dataframe": lambda _: FRAME,
    "dataframe with no names": lambda _: pd.DataFrame(ROWS),
    "networkx": lambda _: network(),
    "networkx with keys": lambda _: nx.MultiDiGraph([(h, t, r, {}) for h, r, t in ROWS]),
    "pykeen": factory,
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_format_gives_the_same_graph(kind, tmp_path, save, contents, monkeypatch):
    monkeypatch.setenv("PYKEEN_HOME", str(tmp_path))
    graph, summary = read_graph(SOURCES[kind](tmp_path / "no-extension"))
    assert contents(graph) == contents(read_graph(save(FRAME.to_csv(sep="\t", index=False)))[0])
    assert summary.facts == 4
    assert len(summary.input_hashes) == 1


def test_typed_cells_read_as_a_person_writes_them(tmp_path, facts_of):
    rows = [("Alien", "year", 1979), ("Alien", "rating", 8.5), ("Alien", "released", datetime.date(1979, 5, 25))]
    expected = {("Alien", "year", "1979"), ("Alien", "rating", "8.5"), ("Alien", "released", "1979-05-25")}
    assert facts_of(read_graph(workbook(tmp_path / "g.xlsx", Facts=rows))[0]) == expected
    assert facts_of(read_graph(pd.DataFrame(rows))[0]) == expected


def test_json_numbers_stay_as_written(read):
    text = '{"s": 7, "p": "r", "o": 7.0}\n{"S": 12345678901234567890123, "P": "r", "O": true}'
    assert read(text) == {("7", "r", "7.0"), ("12345678901234567890123", "r", "true")}


def test_an_openke_split_is_read_by_its_file(tmp_path):
    graph, _ = read_graph(openke(tmp_path / "openke"))
    facts, unseen = read_facts(graph, tmp_path / "openke" / "test2id.txt")
    assert (facts.tolist(), unseen) == ([[graph.find("007"), 2, graph.find("Zürich")]], 0)


def test_networkx_attributes_and_direction(facts_of):
    source = nx.Graph([(1, 2, {"tie": "married to"})])
    source.add_nodes_from([(1, {"name": "Marie", "description": "a physicist"}), (3, {})])
    graph, summary = read_graph(source, ReadOptions(columns="source,tie,target"))
    assert facts_of(graph) == {
        ("1", "married to", "2"),
        ("2", "married to", "1"),
        ("1", "name", '"Marie"'),
        ("1", "description", '"a physicist"'),
    }
    assert graph.nodes.to_pylist()[graph.find("1")] == {
        "id": "1",
        "name": "Marie",
        "description": "a physicist",
        "literal": False,
    }
    assert "left out 1 node with no edge" in summary.describe()
    with pytest.raises(KgqaError, match="the edge from 1 to 2 has no relation"):
        read_graph(source)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "g.jsonl",
            '{"s": "a", "p": "r", "o": "b"}\n\n{"s": "a", "p": "r", "o": }',
            ", line 3: this is not valid JSON",
        ),
        ("g.jsonl", '{"s": "a", "p": "r", "o": "b"}\n{"s": "a", "p": "r", "o": null}', ", line 2: the tail is missing"),
        (
            "g.jsonl",
            '{"s": "a", "p": "r", "o": "b"}\n{"s": "a", "p": "r", "o": [1, 2]}',
            ", line 2: the tail is a list",
        ),
        ("g.jsonl", '{"s": "a", "p": "r", "o": "b"}\n7', ", line 2: expected a JSON object"),
        ("g.json", '[{"s": "a", "p": "r", "o": "b"},\n', ", line 2: the JSON array is not closed"),
        ("g.json", "[" * 100_000 + "]", ", line 1: it is nested more deeply than the limit"),
        ("g.xlsx", b"PK\x03\x04 cut short", ": it is damaged, or is not a spreadsheet"),
        ("g.parquet", FRAME.to_parquet()[:-9], ": it is damaged, or is not Parquet"),
        ("g.graphml", "<graphml>\n<graph>\n</graphml>", ", line 3: this is not valid XML"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_broken_file_is_named(name, content, message, read):
    with pytest.raises(KgqaError, match=name + message):
        read(content, name)


def test_a_missing_cell_is_named_by_its_row(tmp_path):
    with pytest.raises(KgqaError, match="the DataFrame, row 2: the tail is missing"):
        read_graph(pd.DataFrame([("a", "r", "b"), ("a", "r", float("nan"))]))
    with pytest.raises(KgqaError, match="sheet 'Facts', row 3: the head is missing"):
        read_graph(workbook(tmp_path / "g.xlsx", Facts=[ROWS[0], [], [None, "r", "b"]]))


@pytest.mark.parametrize(
    ("text", "message"), [("2\n0 1 0", "line 1: it promises 2 rows"), ("1\n0 9 0", "line 2: the number '9'")]
)
def test_a_broken_openke_folder_is_named(text, message, tmp_path):
    (openke(tmp_path / "openke") / "train2id.txt").write_text(text)
    with pytest.raises(KgqaError, match=f"train2id.txt, {message}"):
        read_graph(tmp_path / "openke")
