"""Files as their publishers and programs really write them."""

import json
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kg_embed.errors import KgqaError
from kg_embed.reading import read_graph
from kg_embed.reading.tables import read_tables


@pytest.mark.parametrize("last", ["Oslo", '"Oslo"'])
def test_an_unquoted_comma_does_not_shift_a_row(folder, tails, last):
    source = folder(shops=f"id,street,town / 1,Via Po 3,Turin / 2,24, rue Haute,Lille / 3,Storgata,{last}")
    graph, summary = read_graph(source)
    assert [tails(graph, "shops/2", f"shops.{c}") for c in ("street", "town")] == [['"24, rue Haute"'], ['"Lille"']]
    assert "1 row with more cells than the header, as in line 3" in summary.describe()


def test_a_row_with_more_commas_than_it_can_spare_is_not_mended(folder, tails):
    graph, _ = read_tables(folder(shops="id,street,town / 1,Via Po,Turin / 2,24, rue Haute, Lille / 3,Gata,Oslo"))
    assert tails(graph, "shops/2", "shops.column 4") == ['"Lille"']


@pytest.mark.parametrize(
    ("cells", "type", "note"),
    [
        ("3 4 unknown", "number", "size holds numbers, except for 1 cell kept as text, as 'unknown'"),
        ("3 big small", "text", "size holds words, and 1 number kept as text, as '3'"),
        ("3 4 4b", "text", None),
    ],
)
def test_a_short_column_of_mixed_types_is_counted(folder, cells, type, note):
    rows = " / ".join(f"{at},{cell}" for at, cell in enumerate(cells.split()))
    mapped = read_tables(folder(boxes=f"id,size / {rows}"))[1].table("boxes")
    assert (mapped.relations["size"].type, mapped.notes) == (type, [note] if note else [])


@pytest.mark.parametrize(
    "text",
    [
        "Country,Continent,Capital / Peru,America,Lima / Chad,Africa,Ndjamena",
        "Land,2019,2020,2021 / Peru,1.5,2.5,3.5 / Chad,1.1,2.2,3.3",
        "Place,,Size, / land,seat,area,people / Peru,Lima,3,9 / Chad,Ndjamena,4,5",
        ",Land,size / 0,Peru,3 / 1,Chad,4",
    ],
)
def test_a_wide_table_needs_no_option(save, text):
    graph, _ = read_graph(save(text.replace(" / ", "\n"), "lands.csv"))
    assert graph.name(graph.find("lands/Peru")) == "Peru"


def test_subject_type_and_value_among_other_columns_are_no_fact(save, tails):
    graph, _ = read_graph(save("id,subject,teacher,type,value\n1,Maths,Ana,core,5\n2,Art,Bo,extra,3\n", "courses.csv"))
    assert tails(graph, "courses/1", "courses.teacher") == ['"Ana"']


@pytest.mark.parametrize("text", ["1,Riga,LV / 2,Oslo,NO", "BT,RIX,OSL / BT,RIX,HEL"])
def test_a_first_row_of_data_is_not_taken_for_the_header(folder, text):
    mapping = read_tables(folder(routes=text))[1]
    assert mapping.table("routes").rows == 2 and "line 1 is no header" in mapping.notes[0]


def test_a_folders_text_files_are_tables_unless_they_are_prose(save, tmp_path):
    save("stop_id,stop_name\nS1,Park\nS2,Quay\n", "stops.txt")
    save("Our stops, as of May.\nUse them, and enjoy.\n", "README.txt")
    assert list(read_tables(tmp_path)[1].tables) == ["stops"]


def test_partitioned_parquet_is_one_table_and_a_struct_gives_columns(tmp_path, tails):
    orders = pd.DataFrame({"id": [1, 2], "year": [2023, 2024], "ship": [{"town": "Riga"}, {"town": "Oslo"}]})
    orders.to_parquet(tmp_path / "orders", partition_cols=["year"])
    for source in (tmp_path, tmp_path / "orders"):
        graph, _ = read_graph(source)
        assert tails(graph, "orders/2", "orders.year") == ['"2024"^^<integer>']
        assert tails(graph, "orders/2", "orders.ship.town") == ['"Oslo"']


def test_each_list_in_a_json_object_is_a_table(save, tails):
    people = [{"id": 1, "name": "Ana", "home": {"town": "Riga"}}]
    whole = {"people": people, "pets": [{"id": 7, "personId": 1}], "version": 2}
    graph, summary = read_graph(save(json.dumps(whole), "db.json"))
    assert tails(graph, "pets/7", "pets.personId") == ["people/1"]
    assert tails(graph, "people/1", "people.home.town") == ['"Riga"']
    assert "no list of objects: version" in summary.describe()


def test_a_merged_cell_belongs_to_each_row_and_a_formula_with_no_result_is_noted(tmp_path, tails):
    book = openpyxl.Workbook()
    for row in [["id", "team", "pay"], [1, "Sales", 5], [2, None, "=C2*2"], [3, None, 6]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "staff.xlsx")
    graph, summary = read_graph(tmp_path / "staff.xlsx")
    assert [tails(graph, f"staff/{key}", "staff.team") for key in (1, 2, 3)] == [["Sales"], ["Sales"], []]
    assert "1 formula with no saved result, as in C3" in summary.describe()


def test_an_archive_and_a_script_are_refused_with_the_next_step(save, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("pets.csv", "id,name\n1,Rex\n")
    with pytest.raises(KgqaError, match="Unpack it"):
        read_graph(tmp_path / "data.zip")
    with pytest.raises(KgqaError, match="Load it into a database"):
        read_graph(save("INSERT INTO pets VALUES (1, 'Rex', 3);", "dump.sql"))


def test_a_header_without_a_cell_for_the_row_names_stays_above_its_columns(save, tails):
    graph, _ = read_tables(save('"mpg"\t"cyl"\n"Mazda"\t21\t6\n"Datsun"\t22.8\t4\n', "cars.tsv"))
    assert tails(graph, "cars/Datsun", "cars.cyl") == ['"4"^^<integer>']


def test_a_table_called_relationships_does_not_hide_the_others(tmp_path):
    pq.write_table(pa.table({"id": [1, 2], "name": ["Ana", "Bo"]}), tmp_path / "people.parquet")
    pq.write_table(pa.table({"id": [1], "person_id": [2]}), tmp_path / "relationships.parquet")
    graph, _ = read_graph(tmp_path)
    assert graph.name(graph.find("people/2")) == "Bo"
