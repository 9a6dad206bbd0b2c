from itertools import pairwise

import pytest

from kg_embed.reading.tables import linking, read_tables
from kg_embed.reading.tables.naming import edge_wording
from kg_embed.reading.tables.table import Link
from kg_embed.reading.tables.words import kind_words


def links(source):
    tables = read_tables(source)[1].tables.values()
    return {f"{table.table}.{link.columns[0]}": link.target for table in tables for link in table.links}


def test_links_are_found_by_name_by_a_hint_and_by_a_hierarchy(folder):
    source = folder(
        customers="customerID,companyName / ALF,Alder Foods / BON,Bon Bread",
        shippers="shipperID,companyName / 1,Swift / 2,Steady / 3,Slow",
        employees="employeeID,lastName,firstName,reportsTo / 1,Roth,Ana,2 / 2,Vale,Cy,NULL / 3,Lind,Bo,2",
        orders="orderID,customerID,employeeID,shipVia,quantity / 10248,ALF,1,3,1 / 10249,BON,1,1,2 / 10250,ALF,3,1,3",
    )
    assert links(source) == {
        "orders.customerID": "customers",
        "orders.employeeID": "employees",
        "orders.shipVia": "shippers",
        "employees.reportsTo": "employees",
    }
    graph, mapping = read_tables(source)
    assert [mapping.table(name).key for name in ("customers", "orders")] == [("customerID",), ("orderID",)]
    assert [graph.name(graph.find(id)) for id in ("customers/ALF", "orders/10248")] == ["Alder Foods", "order 10248"]


@pytest.mark.parametrize(("column", "expected"), [("date_of_birth", {"jobs.checked_by": "fitters"}), ("since", {})])
def test_a_table_that_lacks_some_values_is_no_target_for_a_name_that_only_points(folder, column, expected):
    source = folder(
        clients="id,name / " + " / ".join(f"{at},Firm {at}" for at in range(1, 21)),
        fitters=f"id,name,{column} / " + " / ".join(f"{at},Fitter {at},1990-01-{at:02}" for at in range(1, 25)),
        jobs="id,checked_by / " + " / ".join(f"J{at},{1 + at % 21}" for at in range(42)),
    )
    assert links(source) == expected


def test_particular_values_make_a_link_whatever_the_name(folder):
    source = folder(
        airports="code,name / HEL,Helsinki / RIX,Riga / OSL,Oslo",
        pilots="id,name / 7301,Ana / 7544,Bo / 7980,Cy",
        flights="id,origin,captain / 1,HEL,7301 / 2,RIX,7980 / 3,HEL,7301",
    )
    assert links(source) == {"flights.origin": "airports", "flights.captain": "pilots"}


def test_small_numbers_and_other_tables_ids_are_no_links(folder):
    source = folder(
        films="id,title,stars,rank,studio_id / 1,Alien,3,1,2 / 2,Heat,1,2,2 / 3,Up,2,3,1",
        songs="id,title,disc / 1,One,1 / 2,Two,1 / 3,Three,2",
    )
    assert links(source) == {}


def test_a_column_that_fits_two_tables_equally_is_left_and_noted(folder):
    people = "id,name / 1,Ana / 2,Bo / 3,Cy"
    mapping = read_tables(folder(staff=people, users=people, tickets="id,closed_by / 1,2 / 2,2 / 3,1"))[1]
    assert mapping.table("tickets").links == []
    assert mapping.table("tickets").notes == ["closed_by is read as values, though it may point at staff or users"]


def test_a_table_that_extends_another_points_at_it_and_not_the_reverse(folder):
    source = folder(users="user_id,name / 1,Ana / 2,Bo", profiles="user_id,age / 1,30 / 2,41")
    assert links(source) == {"profiles.user_id": "users"}


def test_of_two_tables_with_the_same_keys_the_one_with_names_is_the_target(folder):
    source = folder(films="ref,title / t1,Alien / t2,Heat", scores="ref,votes / t1,9 / t2,7")
    assert links(source) == {"scores.ref": "films"}


def test_an_id_that_ends_with_its_own_tables_last_word_points_at_that_table(folder):
    source = folder(bug_reports="id,copy_of_report_id / 1, / 2,1 / 3,2")
    assert links(source) == {"bug_reports.copy_of_report_id": "bug_reports"}


def test_columns_that_two_tables_share_make_one_composite_link(folder):
    source = folder(rooms="house,room,seats / A,1,9 / A,2,9 / B,1,5", talks="id,house,room / 1,A,2 / 2,B,1 / 3,A,2")
    mapping = read_tables(source)[1]
    assert mapping.table("talks").links == [Link(("house", "room"), "rooms", ("house", "room"), inferred=True)]
    assert (mapping.table("rooms").key, mapping.table("rooms").links) == (("house", "room"), [])


def test_two_foreign_keys_make_a_key_and_equal_rows_have_none(folder):
    shared = {"films": "id,title / 1,Alien / 2,Heat", "people": "id,name / 1,Ana / 2,Bo"}
    for last_row, key in (("2,1,Cop", ("film_id", "person_id")), ("1,1,Pilot", ())):
        source = folder(roles=f"film_id,person_id,part / 1,1,Pilot / 1,2,Cook / {last_row}", **shared)
        assert read_tables(source)[1].table("roles").key == key


@pytest.mark.parametrize(
    ("table", "text", "name"),
    [
        ("employees", "id,title,first_name,last_name / 1,Dr,Ana,Roth / 2,Ms,Bo,Lind", ("first_name", "last_name")),
        ("products", "id,supplier_name,product_name / 1,Oak Mill,board / 2,Red Kiln,pot", ("product_name",)),
        ("countries", "code,country / FI,Finland / LV,Latvia", ("country",)),
        ("films", "Film,Director,Year / Alien,Ridley Scott,1979 / Heat,Michael Mann,1995", ("Film",)),
        ("films", "title,year / 1917,2019 / 300,2006", ("title",)),
        ("moves", "id,identifier,power / 1,pound,40 / 2,karate-chop,50", ("identifier",)),
        ("parts", "id,identifier / 1,X17 / 2,X18", ()),
        ("orders", "id,status / 1,open / 2,sent", ()),
        ("orders", "id,customer_id,ship_name / 1,1,Alder Foods / 2,2,Bon Bread", ()),
    ],
)
def test_which_columns_name_a_row(folder, table, text, name):
    assert read_tables(folder(**{table: text}))[1].table(table).name == name


def test_kinds_are_singular():
    tables = ["OrderItems", "categories", "ADDRESSES", "people", "movies", "order_status", "days_of_rest", "tblBoxes"]
    kinds = ["order item", "category", "address", "person", "movie", "order status", "day of rest", "box"]
    assert list(map(kind_words, tables)) == kinds


@pytest.mark.parametrize(
    ("table", "head", "column", "tail", "wording"),
    [
        ("PlaylistTrack", "Playlist", "TrackId", "Track", "track"),
        ("member_of", "students", "club_id", "clubs", "member of"),
        ("has_pet", "students", "pet_id", "pets", "has pet"),
        ("follows", "users", "user2", "users", "follows"),
        ("enrolments", "students", "course_id", "courses", "enrolment course"),
    ],
)
def test_a_link_table_is_worded_from_its_name_and_its_columns(table, head, column, tail, wording):
    assert edge_wording(table, Link(("a",), head, ("id",)), Link((column,), tail, ("id",))) == wording


def test_a_column_is_graded_against_few_of_many_tables(folder, monkeypatch):
    graded, evidence = [], linking._evidence
    monkeypatch.setattr(linking, "_evidence", lambda *pair: graded.append(pair) or evidence(*pair))
    names = [f"{letter}ox" for letter in "bcdfghjklmnpqrtvwz"]
    tables = {name: f"id,grade,{other}_id / 1,1,2 / 2,1,2 / 3,2,1" for name, other in pairwise(names)}
    assert len(links(folder(**tables))) == len(tables) - 1
    assert len(graded) < 5 * len(tables)


def test_a_column_finds_its_key_in_a_file_with_an_export_s_name(folder):
    owners = {"Owners Export 2024": "Owner ID,Name / 1,Ana / 2,Bo / 3,Cy"}
    mapping = read_tables(folder(**owners, pets="PetNo,Name,Owner / 1,Rex,2 / 2,Tom,2 / 3,Kit,1"))[1]
    owner = mapping.tables["pets"].relations["Owner"]
    assert (owner.link.target, owner.wording) == ("Owners Export 2024", "owner")
