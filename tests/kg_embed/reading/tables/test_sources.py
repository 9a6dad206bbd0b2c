import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import kgqa
from kg_embed.errors import KgqaError
from kg_embed.reading import ReadOptions, read_graph
from kg_embed.reading.tables import read_table_graph, read_tables

SHOP = Path(kgqa.__file__).parent / "example" / "shop"


@pytest.fixture(scope="module")
def frames():
    return {path.stem: pd.read_csv(path) for path in sorted(SHOP.glob("*.csv"))}


def test_the_example_is_read_with_its_links(tails):
    graph, summary = read_graph(SHOP)
    assert tails(graph, "products/2", "products.supplier_id") == ["suppliers/1"]
    assert tails(graph, "orders/101", "orders.date") == ['"2024-01-09"^^<date>']
    lines = summary.describe().splitlines()
    assert "products: 20 rows; kind 'product'; key id (inferred); named by name" in lines
    assert "  supplier_id -> suppliers.id (inferred)" in lines


@pytest.mark.parametrize("form", ["frames", "parquet", "jsonl", "workbook", "sqlite", "url", "files"])
def test_every_form_of_the_same_tables_gives_the_same_graph(form, frames, tmp_path, contents):
    source = {"frames": frames, "files": sorted(SHOP.iterdir())}.get(form, tmp_path)
    if form == "workbook":
        with pd.ExcelWriter(source := tmp_path / "shop.xlsx") as book:
            for name, frame in frames.items():
                frame.to_excel(book, sheet_name=name, index=False)
    for name, frame in frames.items():
        if form == "parquet":
            frame.to_parquet(tmp_path / f"{name}.parquet")
        elif form == "jsonl":
            frame.to_json(tmp_path / f"{name}.jsonl", orient="records", lines=True)
        elif form in ("sqlite", "url"):
            with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
                frame.to_sql(name, connection, index=False)
            source = f"{'sqlite:///' * (form == 'url')}{tmp_path / 'shop.db'}"
    assert contents(read_graph(source)[0]) == contents(read_graph(SHOP)[0])


def test_views_and_blobs_are_left_out_with_a_note_and_the_file_is_not_touched(database, tails):
    path = database(
        """CREATE TABLE "my ""pets" (id PRIMARY KEY, photo BLOB, tame BOOLEAN); CREATE VIEW v AS SELECT 1;
        INSERT INTO "my ""pets" VALUES (1, x'00ff', 1), (2, 'none', 0);""",
        "odd ?#% name.db",
    )
    before = path.read_bytes()
    graph, summary = read_graph(path)
    assert "left out the view 'v'" in summary.describe() and "left out 1 blob in photo" in summary.describe()
    assert [tails(graph, f'my "pets/{key}', 'my "pets.photo') for key in (1, 2)] == [[], ['"none"']]
    assert tails(graph, 'my "pets/1', 'my "pets.tame') == ['"true"^^<boolean>']
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_wal_database_in_a_read_only_folder_is_read_without_making_files(database, monkeypatch):
    path = database("PRAGMA journal_mode = WAL; CREATE TABLE pets (name); INSERT INTO pets VALUES ('Rex')")
    monkeypatch.setattr("os.access", lambda *_: False)  # Root may write anywhere.
    assert read_tables(path)[1].table("pets").rows == 1 and list(path.parent.iterdir()) == [path]


def test_a_database_with_no_rows_holds_its_kinds_but_an_empty_file_is_refused(database, folder):
    graph, _ = read_tables(database("CREATE TABLE songs (id, title)"))
    assert graph.name(graph.find("table:songs")) == "song"
    with pytest.raises(KgqaError, match="no rows"):
        read_tables(folder(songs="id,title"))


def test_a_damaged_database_is_refused(database):
    path = database("CREATE TABLE t (a); INSERT INTO t VALUES (1)")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(KgqaError, match="SQLite cannot read it"):
        read_tables(path)


def test_ragged_rows_and_mixed_types_are_counted_and_lose_nothing(folder, tails):
    source = folder(pets="id,name,age / 1,Rex,3 / 2,Tom,4,shy / 3,Kit / 4,Bo,old / 5,Al,2 / 6,Jo,9 / 7,Ed,1")
    graph, summary = read_table_graph(source, ReadOptions())
    assert tails(graph, "pets/2", "pets.column 4") == ['"shy"']
    assert tails(graph, "pets/3", "pets.name") == ['"Kit"']
    assert tails(graph, "pets/4", "pets.age") == ['"old"']
    assert "1 row with more cells than the header, as in line 3" in summary.describe()
    assert "age holds numbers, except for 1 cell kept as text, as 'old'" in summary.describe()


@pytest.mark.parametrize(("amount", "rows"), [("$7.50", 2), ("$9", 3)])
def test_a_last_row_of_totals_is_left_out_only_if_it_adds_up(folder, amount, rows):
    graph, mapping = read_tables(folder(firms=f"name,sales / Shell,$3 / Esso,$4.50 / Total,{amount}"))
    assert mapping.table("firms").rows == rows and "last row" in mapping.table("firms").notes[0]
    assert ("Total" in graph.nodes["name"].to_pylist()) == (rows == 3)


def test_null_is_no_fact_and_na_is_one_only_among_text(folder, tails):
    graph, _ = read_tables(folder(t=r"id,country,size / 1,NA,NA / 2,NULL,3 / 3,FI,\N"))
    assert [tails(graph, f"t/{key}", "t.country") for key in (1, 2, 3)] == [['"NA"'], [], ['"FI"']]
    assert [tails(graph, f"t/{key}", "t.size") for key in (1, 2, 3)] == [[], ['"3"^^<integer>'], []]


def test_a_frames_types_index_and_lists_are_read(tails):
    frame = pd.DataFrame(
        {
            "seen": pd.to_datetime(["2024-01-31 09:30", None]).tz_localize("UTC"),
            "size": pd.array([None, 2], "Int64"),
            "tags": [["red", "old"], ["red"]],
            "sort": pd.Categorical(["van", "van"]),
        },
        index=pd.Index(["A1", "B2"], name="plate"),
    )
    graph, _ = read_tables({"cars": frame})
    assert tails(graph, "cars/A1", "cars.seen") == ['"2024-01-31T09:30:00Z"^^<dateTime>']
    assert tails(graph, "cars/A1", "cars.tags") == ["old", "red"]
    assert [tails(graph, "cars/B2", f"cars.{c}") for c in ("seen", "size", "sort")] == [[], ['"2"^^<integer>'], ["van"]]


def test_columns_with_one_name_or_none_are_all_kept(folder):
    assert list(read_tables(folder(t="id,a,a, / 1,x,y,z"))[1].table("t").relations) == ["id", "a", "a 2", "column 4"]


def test_a_folder_notes_other_files_and_refuses_two_tables_of_one_name(folder):
    source = folder(pets="id,name / 1,Rex")
    (source / "README.txt").write_text("Our pets.")
    assert read_tables(source)[1].notes == [f"{source}: left out what is no table: README.txt."]
    (source / "pets.tsv").write_text("id\tname\n2\tTom\n")
    with pytest.raises(KgqaError, match="another table is already called 'pets'"):
        read_tables(source)


@pytest.mark.parametrize("others", [{}, {"tickets.jsonl": '{"body": "Hello"}\nnot JSON\n'}])
def test_a_folder_of_documents_is_refused_with_the_command_for_them(tmp_path, others):
    for name, text in ({"leave.md": "# Leave", "pay.md": "# Pay"} | others).items():
        (tmp_path / name).write_text(text)
    with pytest.raises(KgqaError, match="build-candidates --documents"):
        read_tables(tmp_path)


def test_excels_windows_csv_is_decoded(save):
    rows = "".join(f"A-{at};Tür {letter};{at}2,50 €;{at}\n" for at, letter in enumerate("abcdefgh", 1))
    graph, mapping = read_tables(save(f"id;name;Preis;Größe\n{rows}".encode("cp1252"), "doors.csv"))
    assert graph.name(graph.find("doors/A-1")) == "Tür a"
    assert "decoded as windows-1252" in mapping.notes[0]
