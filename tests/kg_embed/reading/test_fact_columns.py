"""The rules that tell facts from rows, and the refusals where they cannot."""

import pandas as pd
import pytest

from kg_embed.errors import KgqaError
from kg_embed.reading import ReadOptions, change_graph, read_facts, read_graph

FILMS = "Salt Road,directed_by,Ana Roth\nLow Tide,directed_by,Ben Tal\nLow Tide,genre,drama\n"
WEIGHTED = "Ana\tBen\t1\nBen\tCy\t2.5\nCy\tDi\t1\n"
KNOWS = {("Ana", "knows", "Ben"), ("Ben", "knows", "Cy"), ("Cy", "knows", "Di")}


def worded(graph):
    relations = [row["name"] or row["id"] for row in graph.relations.to_pylist()]
    return {(graph.text(head), relations[relation], graph.text(tail)) for head, relation, tail in graph.facts()}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "Film,Role,Person\n" + FILMS,
            "--columns Film,Role,Person, the first fact is Salt Road —directed_by→ Ana Roth",
        ),
        ("name,field,content\n" + FILMS, "may be a header.*--format rows"),
        ("person,relation,firm,start,end\nAna,works_at,Oak,2019,2021\n", "the first fact is Ana —works_at→ Oak"),
        ("person,relation,firm,from,to\nAna,works_at,Oak,2019,2021\n", "--columns person,relation,firm"),
        ("country,relation,value,source\nPeru,capital,Lima,Atlas\n", "the first fact is Peru —capital→ Lima"),
        (
            "e/1\tused_for\tknife\tcutting\t{}\ne/2\tused_for\tspoon\teating\t{}\n",
            "--columns 3,2,4, .* knife —used_for→",
        ),
        ("/a/IsA/x/y\tIsA\tx\ty\t{}\n/a/HasA/z/w\tHasA\tz\tw\t{}\n", "--columns 3,2,4, the first fact is x —IsA→ y"),
        ("Peru\tcapital\tLima\t1\nPeru\tcapital\tOslo\t-1\n", "unclear which columns"),
        ("head,relation,tail,label\nPeru,capital,Lima,1\nPeru,capital,Oslo,-1\n", "mark some rows as false"),
        (WEIGHTED, "With --relation NAME, the first fact is Ana —NAME→ Ben"),
        (WEIGHTED.lower(), "With --relation NAME"),
        ("".join(f"u{n % 9}\ti{n % 40}\t{n % 5}\n" for n in range(300)), "With --relation NAME"),
        ("source,target\nAna,Ben\n", "With --relation NAME, the first fact is Ana —NAME→ Ben"),
        ("Ana,Ben,knows\nBen,Cy,knows\n", "unclear which columns.*--columns 1,3,2, the first fact is Ana —knows→ Ben"),
        ("Nation,Seat,Money\nPeru,Lima,Sol\nChile,Santiago,Peso\n", "--format rows"),
    ],
    ids=lambda value: value[:24],
)
def test_a_table_with_uncertain_roles_is_refused_with_the_option_that_settles_it(content, message, read):
    with pytest.raises(KgqaError, match=f"graph.txt, line 1: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (WEIGHTED, None),
        ("Ana,Ben\nBen,Cy\nCy,Di\n", None),
        ("Ana Ben\nBen Cy\nCy Di\n", None),
        ("weight,target,source\n1,Ben,Ana\n2,Cy,Ben\n1,Di,Cy\n", None),
        ("person\tfriend\tyears\n" + WEIGHTED, "person,friend"),
        ("Ana,knows,Ben\nBen,knows,Cy\nCy,knows,Di\n", None),
    ],
)
def test_the_relation_of_a_list_of_pairs_is_given(content, columns, read):
    assert read(content, relation="knows", columns=columns) == KNOWS


@pytest.mark.parametrize(
    "rows",
    [
        [("Ana", "Knows", "Ben"), ("Ben", "Knows", "Cy")],
        [("Ana", "WORKS_AT", "Oak"), ("Ben", "LivesIn", "Oslo")],
        [("Q1", "P19", "Q2"), ("Q3", "P20", "Q4")],
        [("Ana", "relationship", "Ben"), ("Cy", "relationship", "Di")],
        [("Ana", "age", "31"), ("Ben", "height", "1.8"), ("Cy", "floor", "2")],
        [(str(n), str(n % 3), str(n * 7 % 50)) for n in range(50)],
    ],
)
def test_three_columns_with_a_plain_relation_need_no_header(rows, read):
    assert read("".join("\t".join(row) + "\n" for row in rows)) == set(rows)


def test_a_relation_that_the_graph_has_is_plainly_one(save):
    graph, _ = read_graph(save("Ana,Knows,Ben\nBen,Knows,Cy\n"))
    assert change_graph(graph, [save("Cy,Knows,Di\n")])[1].first_facts == ("Cy —Knows→ Di",)


@pytest.mark.parametrize(
    ("content", "format"),
    [
        ("name,team,boss\nAna,Sales,Cy\nBen,Sales,Cy\n", None),
        ("Person,Team,Age,Town\nAna,Sales,31,Oslo\nBen,Legal,42,Rome\n", None),
        ("Our Sales staff\n\nname;team\nAna;Sales\nBen;Legal\n", "rows"),
        ("| Name | Team |\n|---|---|\n| Ana | Sales |\n| Ben | Legal |\n", None),
        ("Name,Team,relation\nAna,Sales,aunt\nBen,Legal,son\n", "rows"),
    ],
)
def test_a_table_of_other_columns_is_read_as_rows(content, format, save):
    graph, summary = read_graph(save(content, "staff.csv"), ReadOptions(format=format))
    assert any(relation == "team" and tail == "Sales" for _, relation, tail in worded(graph))
    assert summary.first_facts


def test_rows_and_facts_make_one_graph(save):
    staff = pd.DataFrame({"name": ["Ana", "Ben"], "team": ["Sales", "Sales"]})
    facts = save("Sales\tbased in\tOslo\n")
    both, _ = read_graph([staff, facts])
    assert worded(both) >= {("Ana", "team", "Sales"), ("Sales", "based in", "Oslo")}
    assert worded(change_graph(read_graph(facts)[0], [staff])[0]) == worded(both)


def test_columns_are_not_ignored_for_a_database(save):
    database, options = {"staff": pd.DataFrame({"name": ["Ana"], "team": ["Sales"]})}, ReadOptions(columns="1,2,3")
    with pytest.raises(KgqaError, match="--columns picks .* a database"):
        read_graph(database, options)
    assert "--columns does not apply to databases" in read_graph([database, save(FILMS)], options)[1].describe()


def test_a_folder_of_splits_is_not_merged_unasked(save, tmp_path):
    save(FILMS, "train.csv"), save(FILMS, "test.csv")
    with pytest.raises(KgqaError, match=r"holds files of facts, such as test\.csv"):
        read_graph(tmp_path)


def test_the_summary_shows_the_first_facts_as_stored(save):
    names = save("Q1\tPeru\nQ2\tLima\nP1\tcapital\n", "names.tsv")
    summary = read_graph(save("Q1\tP1\tQ2\nQ1\tP2\tQ2\n"), ReadOptions(names=names))[1]
    assert summary.describe().endswith("as stored:\n  Peru —capital→ Lima\n  Peru —P2→ Lima")
    assert "1 relation with only a code, as 'P2'. To name them, give --names" in summary.describe()


def test_a_column_that_is_filled_only_far_down_is_named(save, monkeypatch, caplog):
    monkeypatch.setattr("kg_embed.reading.source.BLOCK", 64)
    path = save("head,relation,tail,note\n" + "a,r,b,\n" * 99 + "a,r,c,late\n")
    graph, summary = read_graph(path)
    assert "left out column note" in summary.describe()
    read_facts(graph, path)
    assert "left out column note" in caplog.text
