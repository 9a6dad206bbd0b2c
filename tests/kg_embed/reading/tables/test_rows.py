import random
import sqlite3
from collections import Counter
from contextlib import closing

import pandas as pd
import pytest

from kg_embed.reading.formats.batch import RDF_TYPE
from kg_embed.reading.tables import read_tables

SCHOOL = """
CREATE TABLE Students (id INTEGER PRIMARY KEY, firstName TEXT, lastName TEXT, city TEXT, tutor_id REFERENCES students);
INSERT INTO Students VALUES (1, 'Ana', 'Roth', 'Turku', NULL), (2, 'Bo', NULL, 'Turku', 1), (3, '', NULL, 'Oulu', 9);
CREATE TABLE courses (code TEXT PRIMARY KEY, title TEXT);
INSERT INTO courses VALUES ('M/1', 'Algebra'), ('P1', 'Optics');
"""


def name(graph, id):
    return graph.name(graph.find(id))


def test_a_row_is_an_entity_of_its_kind_with_a_fact_for_each_filled_cell(database, facts_of, tails):
    graph, mapping = read_tables(database(SCHOOL))
    students = mapping.table("STUDENTS")
    assert tails(graph, "Students/1", RDF_TYPE) == [students.kind_id]
    assert name(graph, students.kind_id) == "student"
    assert tails(graph, "Students/1", "Students.id") == ['"1"^^<integer>']
    assert tails(graph, "Students/1", "Students.firstName") == ['"Ana"']
    assert tails(graph, "Students/2", students.relation("TUTOR_ID").id) == ["Students/1"]
    assert {relation for head, relation, _ in facts_of(graph) if head == "Students/3"} == {
        RDF_TYPE,
        "Students.id",
        "Students.city",
        "Students.tutor_id",
    }
    wordings = dict(zip(*graph.relations.to_pydict().values(), strict=True))
    assert (wordings["Students.firstName"], wordings["Students.tutor_id"]) == ("first name", "tutor")


def test_rows_are_named_by_their_names_or_else_by_kind_and_key(database):
    graph, _ = read_tables(database(SCHOOL + "INSERT INTO Students VALUES (4, 'Cy', 'Vale', NULL, NULL)"))
    assert [name(graph, f"Students/{key}") for key in (1, 2, 3)] == ["Ana Roth", "Bo", "student 3"]
    assert name(graph, "courses/M%2F1") == "Algebra"
    assert {"node": graph.find("courses/P1"), "alias": "P1"} in graph.aliases.to_pylist()


def test_a_dangling_key_keeps_its_value_and_is_counted(database, tails):
    graph, mapping = read_tables(database(SCHOOL))
    assert tails(graph, "Students/3", "Students.tutor_id") == ['"9"^^<integer>']
    assert mapping.table("students").notes == ["tutor_id has 1 value with no row in Students, as '9'"]


def test_repeated_text_is_one_entity_in_every_column(database, tails):
    extra = "CREATE TABLE trips (id, stop); INSERT INTO trips VALUES (1, 'Turku'), (2, 'Riga');"
    graph, _ = read_tables(database(SCHOOL + extra))
    assert tails(graph, "Students/1", "Students.city") == tails(graph, "trips/1", "trips.stop") == ["Turku"]
    assert not graph.nodes["literal"][graph.find("Turku")].as_py()
    assert tails(graph, "trips/2", "trips.stop") == ['"Riga"']


@pytest.mark.parametrize("text", ["t/1", "table:t", '"1"', "_:b"])
def test_text_that_looks_like_an_id_stays_text(text, tails):
    graph, _ = read_tables({"t": pd.DataFrame({"id": [1, 2], "note": [text, text]})})
    assert tails(graph, "t/2", "t.note") == [f'"{text}"']


def test_prose_is_a_literal_and_the_description(tails):
    prose = "A long tale about a lighthouse keeper, who writes to the mainland every day and never gets a reply."
    graph, _ = read_tables({"books": pd.DataFrame({"id": [1, 2], "blurb": [prose, prose]})})
    assert graph.nodes["description"][graph.find("books/1")].as_py() == prose
    assert tails(graph, "books/1", "books.blurb") == [f'"{prose}"']


def test_a_link_table_becomes_edges_even_with_a_dangling_key(database, tails):
    table = """CREATE TABLE student_courses (course REFERENCES courses, student REFERENCES Students);
        INSERT INTO student_courses VALUES ('P1', 1), ('M/1', 1), ('P1', 7);"""
    graph, mapping = read_tables(database(SCHOOL + table))
    edges = mapping.table("student_courses").edges
    assert (edges.head.target, edges.wording, edges.tail.target) == ("Students", "course", "courses")
    assert tails(graph, "Students/1", edges.id) == ["courses/M%2F1", "courses/P1"]
    assert tails(graph, "Students/#missing 7", edges.id) == ["courses/P1"]
    assert graph.find("table:student_courses") is None


@pytest.mark.parametrize(
    ("more", "rows"),
    [(", grade", "(1, 'P1', 5), (2, 'P1', 4)"), ("", "(1, 'P1'), (1, 'P1')"), ("", "(1, 'P1'), (2, NULL)")],
)
def test_a_link_table_stays_rows_where_edges_would_lose_something(database, facts_of, more, rows):
    table = f"CREATE TABLE takes (s REFERENCES Students, c REFERENCES courses {more}); INSERT INTO takes VALUES {rows}"
    graph, mapping = read_tables(database(SCHOOL + table))
    assert mapping.table("takes").edges is None
    assert sum(tail == "table:takes" for _, _, tail in facts_of(graph)) == 2


def test_a_composite_foreign_key_is_one_edge(database, tails):
    graph, mapping = read_tables(
        database("""
        CREATE TABLE rooms (house, number, seats, PRIMARY KEY (house, number));
        INSERT INTO rooms VALUES ('A', 1, 10), ('A', 2, 20), ('B', 1, 30);
        CREATE TABLE talks (id PRIMARY KEY, h, n, FOREIGN KEY (h, n) REFERENCES rooms);
        INSERT INTO talks VALUES (1, 'B', 1), (2, 'B', 2), (3, 'A', NULL);""")
    )
    assert [tails(graph, f"talks/{key}", "talks.h+n") for key in (1, 2, 3)] == [["rooms/B/1"], [], []]
    assert tails(graph, "talks/2", "talks.n") == ['"2"^^<integer>']
    assert mapping.table("talks").relations["h+n"].wording == "room"
    assert mapping.table("talks").notes == ["h+n has 1 value with no row in rooms, as 'B 2'"]


def test_rows_whose_key_is_empty_or_repeated_stay_apart(database, facts_of):
    script = "CREATE TABLE t (k TEXT PRIMARY KEY, v); INSERT INTO t VALUES ('a', 1), ('a ', 2), (NULL, 3), ('#1', 4)"
    graph, mapping = read_tables(database(script))
    assert {head for head, _, _ in facts_of(graph)} == {"t/#1", "t/#2", "t/#3", "t/%231"}
    assert mapping.table("t").notes == ["the key is empty or repeated in 3 rows, as in row 1"]


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["3.0", "2.50", "-1e+20"], ['"3"^^<integer>', '"2.5"^^<decimal>', '"-1e+20"^^<double>']),
        (["007", "12"], ['"007"', '"12"']),
        (["1.200", "980"], ['"1.200"', '"980"']),
        (["$5", "$5"], ['"$5"', '"$5"']),
        (["3.1", "3.10"], ['"3.1"', '"3.10"']),
        (["TRUE", "false"], ['"true"^^<boolean>', '"false"^^<boolean>']),
        (["2024-01-31 00:00:00", "2024-02-01"], ['"2024-01-31"^^<date>', '"2024-02-01"^^<date>']),
        (
            ["2024-01-31 00:00:00", "2024-02-01 09:30:00"],
            [f'"2024-{t}:00"^^<dateTime>' for t in ("01-31T00:00", "02-01T09:30")],
        ),
        (["9", "Alien"], ['"9"', '"Alien"']),
        (["1", "2", "3", "4", "unknown"], [*(f'"{n}"^^<integer>' for n in range(1, 5)), '"unknown"']),
    ],
)
def test_a_column_is_typed_only_where_it_plainly_has_one_type(cells, ids, tails):
    graph, _ = read_tables({"t": pd.DataFrame({"id": range(len(cells)), "v": cells})})
    assert [tails(graph, f"t/{row}", "t.v")[0] for row in range(len(cells))] == ids


@pytest.mark.parametrize("seed", range(15))
def test_facts_agree_with_sql_on_random_tables(seed, database):
    """Each child comes back with its own value and with those of the parents that a join gives it."""
    rng = random.Random(seed)
    path = database("CREATE TABLE p (a, b, x); CREATE TABLE c (a, b, y, FOREIGN KEY (a, b) REFERENCES p (a, b))")
    with closing(sqlite3.connect(path)) as connection, connection:
        for table in "pc":
            rows = [[rng.choice([None, 1, 2, "é", "p/1"]) for _ in "ab"] + [rng.randrange(4)] for _ in range(25)]
            connection.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)
        wanted = connection.execute("SELECT y || '', x || '' FROM c LEFT JOIN p USING (a, b)").fetchall()
    graph, _ = read_tables(path)
    relations = graph.relations["id"].to_pylist()
    facts = [(head, relations[relation], tail) for head, relation, tail in graph.facts()]
    value = {head: graph.name(tail) for head, relation, tail in facts if relation in ("p.x", "c.y")}
    found = []
    for child in (head for head, relation, _ in facts if relation == "c.y"):
        parents = [value[tail] for head, relation, tail in facts if (head, relation) == (child, "c.a+b")]
        found += [(value[child], parent) for parent in parents or [None]]
    assert Counter(found) == Counter(wanted)
