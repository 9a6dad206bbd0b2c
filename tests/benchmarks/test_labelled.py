"""Queries in other languages, as the trees that the parser learns from."""

import sqlite3
from contextlib import closing

import pytest
from labelled.overnight import says_its_operators
from labelled.patterns import Unreadable, read_grail, read_sparql
from labelled.spider import convert_all

from candidates.query import tree
from candidates.query.tree import All, Each, Follow

SCHOOL = """
CREATE TABLE person (id INTEGER PRIMARY KEY, name TEXT, city TEXT, age INTEGER);
CREATE TABLE student (id INTEGER PRIMARY KEY REFERENCES person, grade REAL);
CREATE TABLE club (id INTEGER PRIMARY KEY, title TEXT, fee INTEGER);
CREATE TABLE member (student INTEGER REFERENCES student, club INTEGER REFERENCES club);
CREATE TABLE fine (id INTEGER PRIMARY KEY, student INTEGER REFERENCES student, amount INTEGER);
INSERT INTO person VALUES (1, 'Ana', 'Leeds', 20), (2, 'Ben', 'York', 23), (3, 'Cara', 'Leeds', 23);
INSERT INTO person VALUES (4, 'Dev', 'Hull', 9);
INSERT INTO student VALUES (1, 3.5), (2, 2.5), (3, 3.0);
INSERT INTO club VALUES (7, 'Chess', 10), (8, 'Rowing', 40), (9, 'Choir', 5);
INSERT INTO member VALUES (1, 7), (2, 7), (1, 8);
INSERT INTO fine VALUES (1, 1, 6), (2, 1, 6), (3, 2, 9);
"""


@pytest.fixture
def convert(tmp_path):
    with closing(sqlite3.connect(tmp_path / "school.sqlite")) as connection:
        connection.executescript(SCHOOL)
    database = (tmp_path / "school.sqlite").read_bytes()
    return lambda *statements: convert_all(database, [{"db": "school", "sql": sql} for sql in statements])[1]


def test_a_tree_gives_the_rows_that_sqlite_does(convert):
    statements = [
        'SELECT name FROM person WHERE city = "Leeds" AND age BETWEEN 18 AND 21',
        "SELECT name, age FROM person WHERE name LIKE 'C%' OR age < 10 ORDER BY age",
        "SELECT city, count(*), avg(age) FROM person GROUP BY city HAVING count(*) > 1",
        "SELECT city, name, min(age) FROM person GROUP BY city",
        "SELECT title FROM club WHERE id NOT IN (SELECT club FROM member)",
        "SELECT title FROM club WHERE fee > (SELECT avg(fee) FROM club)",
        "SELECT student, sum(amount) FROM fine GROUP BY student",
        "SELECT sum(amount) FROM fine f JOIN student s ON f.student = s.id WHERE s.grade > 3",
        "SELECT city FROM person WHERE age > 21 INTERSECT SELECT city FROM person WHERE age < 21",
    ]
    assert [conversion.verdict for conversion in convert(*statements)] == ["exact"] * len(statements)


def test_the_row_with_the_most_is_the_top_by_a_count_of_a_step_back(convert):
    sql = "SELECT title FROM club c JOIN member m ON c.id = m.club GROUP BY c.id ORDER BY count(*) DESC LIMIT 1"
    assert convert(sql)[0].query == tree.Top(All("table:club"), tree.Count(Follow(Each(), "member.club", True)))


def test_only_a_tree_that_agrees_with_sqlite_is_kept(convert):
    tie, wrong = convert("SELECT name FROM person ORDER BY age DESC LIMIT 1", "SELECT count(*) FROM member")
    assert tie.query and tie.verdict == "SQL's limit cuts a tie"
    assert wrong.query is None


def test_sparql_and_s_expressions_of_one_meaning_give_one_tree():
    sparql = "SELECT ?x WHERE { ?x a ns:film ; ns:director ns:m.1 ; ns:length ?n } ORDER BY DESC(?n) LIMIT 1"
    patterns = read_sparql(sparql), read_grail("(ARGMAX (AND film (JOIN director m.1)) length)")
    films = tree.Keep(All("film"), tree.Exists(tree.And((Follow(Each(), "by"), tree.Entity("m.1")))))
    trees = {pattern.query({"director": "by", "length": "minutes"}) for pattern in patterns}
    assert trees == {tree.Top(films, Follow(Each(), "minutes"))}


def test_sparql_that_is_more_than_triples_is_refused():
    with pytest.raises(Unreadable):
        read_sparql("SELECT ?x WHERE { { ?x a ns:film } UNION { ?x a ns:book } }")


def test_a_paraphrase_must_say_its_comparison():
    query = tree.Keep(All("person"), tree.Compare(Follow(Each(), "born"), "<=", tree.Constant(2004)))
    assert says_its_operators("who was born no later than 2004", query)
    assert not says_its_operators("who was born in 2004", query)
    assert not says_its_operators("who was born before 2004", query)
