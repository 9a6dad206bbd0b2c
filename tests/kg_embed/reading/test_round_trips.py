"""What `export` writes is read back as the same graph, and reading a file again adds nothing."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from kg_embed import export_facts as exporting
from kg_embed.errors import KgqaError
from kg_embed.export_facts import export_facts
from kg_embed.reading import ReadOptions, change_graph, read_graph
from kg_embed.reading.formats.exported import PARQUET_MARK

PIECES = ["a", "B", "7", " ", "\t", "\n", "\r", '"', "\\", "\\n", "=", "-", "#", ",", "|", "\xa0", "u\u0308", "\x1b"]
WORDS = ["head", "relation", "tail", "name", "/m/01 /m/02", "---", "tail_is_literal", "true", "\ufeffa", "~id", "a:ID"]
ID = st.sampled_from(WORDS) | st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)
TAME = st.sampled_from([*WORDS[:4], "a", "B", "7", "a,b", "# a", "a|b", "---"])
BLANKS = """@prefix : <http://x.org/> .
:film :year 1979 ; :award [ :prize "Oscar" ; :by [ :city :LA ] ], [ :prize "Oscar" ; :by [ :city :LA ] ] ;
    :cast (:a :a :a :a :a :a :a :a :a :a :a :a :a :a :a :a :a :a :a :a :b) ; :crew _:crew .
_:crew :motto "one\\ntwo, \\"three\\"" .
"""


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.one_of(*(st.lists(st.tuples(id, id, id), min_size=1, max_size=5) for id in (ID, TAME))))
@example(rows=[("head", "~id", "head")])
@example(rows=[("head", "relation", "head")])
def test_any_ids_survive_both_formats(tmp_path, facts_of, contents, rows):
    columns = dict(zip(("head", "relation", "tail"), zip(*rows, strict=True), strict=True))
    pq.write_table(pa.table(columns, metadata={PARQUET_MARK: b"facts"}), tmp_path / "exact.parquet")
    graph, _ = read_graph(tmp_path / "exact.parquet")
    assert facts_of(graph) == set(rows)
    for format in ("tsv", "parquet"):
        export_facts(graph, tmp_path / f"out.{format}", format)
        assert contents(read_graph(tmp_path / f"out.{format}")[0]) == contents(graph)


def test_plain_facts_are_three_bare_columns(save, tmp_path, caplog):
    text = '007\tsize\t12" single\nZürich\tlow\t-3.5\nnan\tpath\tC:\\new\n'
    export_facts(read_graph(save(text))[0], tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_bytes() == text.encode()
    assert not caplog.text


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    export_facts(read_graph(pd.DataFrame([("=1+1", "is", "@x"), ("-a", "is", '"=2"')]))[0], tmp_path / "out.tsv")
    cells = pd.read_csv(tmp_path / "out.tsv", sep="\t", dtype=str).to_numpy().ravel()
    assert len(cells) == 8
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_a_damaged_line_of_an_escaped_file_is_named(read):
    with pytest.raises(KgqaError, match="line 3: expected a head, a relation, a tail"):
        read("head\trelation\ttail\ttail_is_literal\na\tr\tb\tfalse\na\tr\n")


def test_parquet_keeps_all_labels_and_tsv_says_that_it_does_not(save, tmp_path, contents, caplog, monkeypatch):
    monkeypatch.setattr(exporting, "_BATCH", 2)
    names = save("Q1\tPeru\nQ1\tPerú\nQ1\tPiruw\nQ2\tLima\nQ2\tCity of Kings\nP1\tcapital\n", "names.tsv")
    options = ReadOptions(names=names, descriptions=save("Q2\ta city\n", "about.tsv"))
    graph, _ = read_graph([save("Q1\tP1\tQ2\nQ3\tP1\tQ4\nQ4\tP2\tQ1\n"), save(BLANKS, "film.ttl")], options)
    assert graph.name(graph.find("Q3")) is None
    export_facts(graph, tmp_path / "out.parquet", "parquet")
    assert contents(read_graph(tmp_path / "out.parquet")[0]) == contents(graph)
    export_facts(graph, tmp_path / "out.tsv")
    assert "leaves out the graph's names, descriptions, aliases, relation names" in caplog.text
    assert read_graph(tmp_path / "out.tsv")[0].nodes.select(["id", "literal"]) == graph.nodes.select(["id", "literal"])


def test_blank_nodes_are_recognised_by_their_facts(save, contents):
    graph, _ = read_graph(save(BLANKS, "film.ttl"))
    same, summary = change_graph(graph, [save(BLANKS, "film.ttl")])
    assert (summary.added, contents(same)) == (0, contents(graph))
    edited = save(BLANKS.replace(":year 1979", ':note [ :prize "Oscar" ] ; :year 1979'), "edited.ttl")
    changed, summary = change_graph(graph, [edited])
    assert (summary.added, summary.new_nodes) == (2, 1)
    assert change_graph(changed, [edited])[1].added == 0
    assert change_graph(changed, [], [save(BLANKS, "film.ttl")])[0].num_facts == 2


def test_a_group_of_blank_nodes_that_differs_anywhere_is_another(save):
    graph, _ = read_graph(save(BLANKS, "film.ttl"))
    assert change_graph(graph, [save(BLANKS.replace(":b)", ":c)"), "other.ttl")])[1].new_nodes == 21 + 1
