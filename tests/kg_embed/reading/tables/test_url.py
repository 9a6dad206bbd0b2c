"""PostgreSQL is read for real, from a server that listens only on a socket in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
import traceback
from pathlib import Path
from urllib.parse import quote

import pytest

from kg_embed.errors import KgqaError
from kg_embed.reading import read_graph
from kg_embed.reading.tables import read_tables, refresh, url

PASSWORD = "p@ss/w0rd?x"
SCRIPT = """
CREATE TYPE mood AS ENUM ('calm', 'wild');
CREATE TABLE "Owners" (id serial PRIMARY KEY, name text, "100% sure" boolean, born date, photo bytea, tags text[]);
INSERT INTO "Owners" VALUES (1, 'Ana Roth', true, '1964-02-01', 'x', '{vet,kind}'),
    (2, 'Bo Lind', NULL, 'infinity', NULL, '{vet}');
CREATE TABLE pets (id int, keeper int REFERENCES "Owners", weight numeric(5, 2), mood mood, chip uuid, seen timestamptz)
    PARTITION BY RANGE (id);
CREATE TABLE pets_early PARTITION OF pets FOR VALUES FROM (0) TO (100);
INSERT INTO pets VALUES (1, 2, 4.50, 'calm', '00000000-0000-0000-0000-00000000000a', '2024-01-31 09:30+00');
CREATE VIEW heavy AS SELECT * FROM pets;
CREATE SCHEMA archive;
CREATE TABLE archive.vets (id int PRIMARY KEY, name text);
INSERT INTO archive.vets VALUES (1, 'Cy Moor');
CREATE ROLE guest LOGIN PASSWORD 'guest';
GRANT SELECT ON pets TO guest;
"""


@pytest.fixture(scope="module")
def address():
    """The URL of a running database, with {} for the password."""
    found = [*filter(None, [shutil.which("initdb")]), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    if not found:
        pytest.skip("PostgreSQL is not installed.")
    import psycopg

    programs, user = (
        Path(found[-1]).resolve().parent,
        "nobody" if os.geteuid() == 0 else None,
    )  # It will not run as root.
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, f"{folder}/password") if user else ():
            shutil.chown(path, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "ana", "-A", "scram-sha-256", "--pwfile=password", "--no-sync", "-E", "UTF8", "--no-locale")
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-k {folder} -c listen_addresses='' -c timezone=UTC")
        try:
            with psycopg.connect(host=folder, user="ana", password=PASSWORD, dbname="postgres") as connection:
                connection.execute(SCRIPT)
            yield f"postgresql://ana:{{}}@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def test_postgresql_is_read_with_its_keys_and_types(address, tails, contents):
    source = address.format(quote(PASSWORD, safe=""))
    graph, summary = read_graph(source)
    assert [tails(graph, "pets/1", f"pets.{column}") for column in ("keeper", "weight", "mood", "chip", "seen")] == [
        ["Owners/2"],
        ['"4.5"^^<decimal>'],
        ['"calm"'],
        ['"00000000-0000-0000-0000-00000000000a"'],
        ['"2024-01-31T09:30:00+00:00"^^<dateTime>'],
    ]
    assert [tails(graph, "Owners/1", f"Owners.{column}") for column in ("100% sure", "born", "photo", "tags")] == [
        ['"true"^^<boolean>'],
        ['"1964-02-01"^^<date>'],
        [],
        ["kind", "vet"],
    ]
    assert tails(graph, "Owners/2", "Owners.born") == ['"infinity"']
    assert graph.find("table:pets_early") is None
    for note in ("the view 'heavy'", "1 table of the schema 'archive'", "the blobs in photo"):
        assert f"left out {note}" in summary.describe()
    refresh.remember(stored := {}, source, summary, {})
    assert stored and "w0rd" not in f"{summary}{stored}{contents(graph)}"


def test_other_schemas_are_read_where_the_search_path_has_no_tables(address):
    mapping = read_tables(address.format(quote(PASSWORD, safe="")) + "&options=-csearch_path%3Dnone")[1]
    assert list(mapping.tables) == ["Owners", "pets", "vets"]


def test_a_table_that_the_user_may_not_read_is_left_out_with_a_note(address):
    mapping = read_tables(address.replace("postgresql://ana", "postgresql+psycopg2://guest").format("guest"))[1]
    assert list(mapping.tables) == ["pets"] and "'Owners', which this user may not read" in mapping.notes[0]


def test_the_transaction_cannot_write(address, monkeypatch):
    monkeypatch.setattr(url, "_read_table", lambda inspector, _: inspector.bind.exec_driver_sql("DELETE FROM pets"))
    with pytest.raises(KgqaError, match="read-only transaction"):
        read_tables(address.format(quote(PASSWORD, safe="")))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda address: address.format("bad-w0rd"), "password authentication failed"),
        (lambda address: address.replace(":{}", "") + "&password=bad-w0rd", "password authentication failed"),
        (lambda address: address.format("p@w0rd"), "write an @ in the password as %40"),
        (lambda address: address.format("w0rd").replace("postgresql", "nosuch", 1), "does not know this kind of URL"),
        (lambda address: Path(address.format("w0rd")), "no such file"),
        (lambda address: "user=ana password=w0rd dbname=postgres", "no such file"),
    ],
)
def test_no_error_shows_the_password(address, spoil, message):
    source = spoil(address)
    with pytest.raises(KgqaError, match=message) as caught:
        read_graph(source)
    assert "w0rd" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://ana:w0rd@db.example:5432/shop?sslpassword=w0rd", "postgresql://db.example:5432/shop"),
        ("postgresql://ana:a@w0rd/x@db.example/shop", "postgresql://db.example/shop"),
        ("mssql+pyodbc:///?odbc_connect=PWD%3Dw0rd", "mssql+pyodbc:///"),
    ],
)
def test_a_url_is_shown_without_its_secrets(given, shown):
    assert url.shown_url(given) == shown
