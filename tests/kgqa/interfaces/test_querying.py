"""`query`, `describe`, `connect` and tables, through the command line and HTTP."""

import json
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd
import pyoxigraph
import pytest
from fastapi.testclient import TestClient

from kgqa.interfaces import display, output
from kgqa.interfaces.web.server import Access, create_app
from kgqa.results import Result

YEAR = {"follow": "release year"}
FILMS = {"follow": "directed by", "inverse": True, "of": "Christopher Nolan"}
TABLE = {"table": FILMS, "columns": ["$each", YEAR], "order": [{"by": YEAR, "descending": True}]}
QUERY = f"query '{json.dumps(TABLE)}' --example"


@pytest.mark.parametrize(
    ("name", "read"), [("t.csv", pd.read_csv), ("t.xlsx", pd.read_excel), ("t.parquet", pd.read_parquet)]
)
def test_a_file_holds_every_row_though_the_terminal_lists_few(kgqa, example, monkeypatch, name, read):
    expected = example.query(TABLE).to_table()
    monkeypatch.setattr("kgqa.answering.reporting.MAX_LISTED", 1)
    printed = kgqa(f"{QUERY} --out {name}").out
    assert "Interstellar  2014" in printed and f"1 of {len(expected)} rows" in printed
    assert read(name).equals(expected)


def test_a_query_is_read_from_a_file_and_its_sparql_runs_on_the_export(kgqa):
    Path("q.json").write_text(json.dumps(TABLE), encoding="utf-16")
    rows = json.loads(kgqa("query q.json --example --json").out)["rows"]
    kgqa("export --example --format ntriples --out graph.nt")
    (store := pyoxigraph.Store()).load(path="graph.nt")
    assert [int(row[1].value) for row in store.query(kgqa(f"{QUERY} --sparql").out)] == [row[1] for row in rows]


def test_http_gives_what_the_commands_give(kgqa, example):
    client = TestClient(create_app(example, Access("127.0.0.1", None, ())), base_url="http://localhost")
    for command, path, body in [
        (QUERY, "/query", {"query": TABLE}),
        ("describe Paris --example", "/describe", {"name": "Paris"}),
        ("connect Paris Berlin --example", "/connect", {"first": "Paris", "second": "Berlin"}),
    ]:
        result = client.post(path, json=body).json()
        assert result == json.loads(kgqa(f"{command} --json").out) and result["status"] == "answered"
    for text in ('{"count": "Paris", "count": "Rome"}', '{"count": "\\ud800"}', "[" * 5_000 + "]" * 5_000, "NaN"):
        reply = client.post("/query", content=f'{{"query": {text}}}', headers={"content-type": "application/json"})
        assert reply.status_code == 400
    assert "nearest is 'Paris'" in client.post("/describe", json={"name": "Pariss"}).json()["detail"]


def test_a_guess_does_not_look_like_an_answer(example, capsys, tmp_path):
    guess = replace(example.query(TABLE), question="Which sequels?", status="unsure", unused=["sequels"])
    display.print_result(guess, as_json=False)
    printed = capsys.readouterr().out
    assert "not an answer" in printed and "Words not used: sequels" in printed and "Understood" not in printed
    output.write_result(guess, output.table_file(tmp_path / "guess.csv", overwrite=False))
    written = pd.read_csv(tmp_path / "guess.csv")
    assert set(written["status"]) == {"unsure"} and written[["answer", "column 2"]].values.tolist() == guess.rows


def test_a_file_has_dates_as_dates_and_units_in_its_headings(tmp_path):
    rows = [["2020-01-02", "2020-01-02", "2020-01-02T03:04:05Z", 3, "1850-01-02"]] * 2
    rows[1] = ["2020-01-02", "2021-05-06", None, 4, "unknown"]
    types, units = [None, "date", "date", "number", "date"], [None, None, None, "kg", None]
    result = Result("", "answered", columns=list("abcde"), rows=rows, types=types, units=units)
    for name in ("t.csv", "t.xlsx", "t.parquet"):
        output.write_result(result, output.table_file(tmp_path / name, False))
    assert pd.read_csv(tmp_path / "t.csv").iloc[0].tolist() == rows[0]
    sheet, parquet = pd.read_excel(tmp_path / "t.xlsx", engine="openpyxl"), pd.read_parquet(tmp_path / "t.parquet")
    assert list(sheet.columns) == list(parquet.columns) == ["a", "b", "c", "d (kg)", "e"]
    assert sheet.iloc[0].tolist() == [
        "2020-01-02",
        datetime(2020, 1, 2),
        datetime(2020, 1, 2, 3, 4, 5),
        3,
        "1850-01-02",
    ]
    moment = datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert parquet.iloc[0].tolist() == ["2020-01-02", date(2020, 1, 2), moment, 3, "1850-01-02"]
