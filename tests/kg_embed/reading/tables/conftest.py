import sqlite3
from contextlib import closing

import pytest


@pytest.fixture
def database(tmp_path):
    """Run SQL on a SQLite file, and return its path."""

    def database(script, name="data.sqlite"):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript(script)
        return tmp_path / name

    return database


@pytest.fixture
def folder(tmp_path):
    """A folder with a CSV file for each keyword. A slash ends a row."""

    def folder(**tables):
        (tmp_path / "tables").mkdir(exist_ok=True)
        for name, text in tables.items():
            (tmp_path / "tables" / f"{name}.csv").write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        return tmp_path / "tables"

    return folder


@pytest.fixture(scope="session")
def tails(facts_of):
    """The sorted ids that a relation leads to from one node, with XSD's namespace left out."""

    def tails(graph, head, relation):
        found = (tail for *start, tail in facts_of(graph) if start == [head, relation])
        return sorted(tail.replace("http://www.w3.org/2001/XMLSchema#", "") for tail in found)

    return tails
