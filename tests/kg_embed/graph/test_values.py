import random
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from kg_embed.graph.inference.cells import MAY_BE_VALUE, Form, read_cell


@pytest.fixture
def column(from_facts):
    """The type, the unit and the plain values of a relation with these cells."""

    def read(relation, cells, *other_facts):
        typed = from_facts([*((f"row {at}", relation, cell) for at, cell in enumerate(cells)), *other_facts])
        number = typed.relation_number(relation)
        plain = [typed.values.plain(number, typed.graph.find(cell)) for cell in cells]
        return typed.values.type_of(number), typed.values.unit(number), plain

    return read


@pytest.mark.parametrize(
    ("relation", "cells", "type", "unit", "plain"),
    [
        ("stock", ["1,200", "15", "-3", "1.5e3", "1,00,000"], "number", None, [1200, 15, -3, 1500, 100_000]),
        ("stock", ["1.200", "3,5", "1.200,75"], "number", None, [1200, 3.5, 1200.75]),
        ("ratio", ["1.200", "0.125"], "number", None, [1.2, 0.125]),
        ("price", ["$19.99", "5 USD", "($4)", "$1.2M", "€3"], "number", "$", [19.99, 5, -4, 1_200_000, "€3"]),
        ("budget", ["$5m", "$1.5m", "$900k"], "number", "$", [5_000_000, 1_500_000, 900_000]),
        ("weight", ["12 kg", "3kg", "1,100 g", "2", "5 km"], "number", "kg", [12, 3, 1.1, 2, "5 km"]),
        ("power", ["2 W", "3 W", "500 mW", "1 MW"], "number", "w", [2, 3, 0.5, 1_000_000]),
        ("memory", ["2 GB", "512 MB", "1 gb", "100 Mb"], "number", "gb", [2, 0.512, 1, "100 Mb"]),
        ("fee", ["12 pounds", "1 pound"], "number", "pound", [12, 1]),
        ("decade", ["1980s", "1990s"], None, None, ["1980s", "1990s"]),
        ("edition", ["(2019)", "(1998)"], None, None, ["(2019)", "(1998)"]),
        ("share", ["15%", "2.5 %"], "number", "%", [15, 2.5]),
        ("has", ["3 rooms", "1 room", "12 rooms"], "number", "room", [3, 1, 12]),
        ("people", ["1.2 million", "35k"], "number", None, [1_200_000, 35_000]),
        ("age", ["12", "unknown", "n/a", "?", "40"], "number", None, [12, "unknown", "n/a", "?", 40]),
        ("serial", ["9007199254740993", "1"], "number", None, [9007199254740993, 1]),
        ("month", ["01", "02", "11"], "number", None, [1, 2, 11]),
        ("price", ["1979", "2001"], "number", None, [1979, 2001]),
        ("years_served", ["3", "12"], "number", None, [3, 12]),
        ("released", ["1979", "2001"], "year", None, [1979, 2001]),
        ("year_built", ["1066", "980", "1450"], "year", None, [1066, 980, 1450]),
        ("on", ["3/4/2020", "25/12/2019"], "date", None, ["2020-04-03", "2019-12-25"]),
        ("on", ["3/4/2020", "12/25/19"], "date", None, ["2020-03-04", "2019-12-25"]),
        ("on", ["3/4/2020", "12/25/2019", "25/12/2019"], "date", None, ["3/4/2020", "2019-12-25", "2019-12-25"]),
        ("born", ["07-JUN-64", "07-JUN-04", "2064-06-07"], "date", None, ["1964-06-07", "2004-06-07", "2064-06-07"]),
        ("due", ["07-JUN-64"], "date", None, ["2064-06-07"]),
        ("on", ["3.4.2020"], "date", None, ["2020-04-03"]),
        (
            "on",
            ["5 May 1920", "Sept. 3rd, 2001", "07-JUN-94"],
            "date",
            None,
            ["1920-05-05", "2001-09-03", "1994-06-07"],
        ),
        ("on", ["March 2020", "1920", "2020-02-29"], "date", None, ["2020-03", "1920", "2020-02-29"]),
        ("on", ["2021-01-05", "2021-02-29", "2021-03-01"], "date", None, ["2021-01-05", "2021-02-29", "2021-03-01"]),
        ("at", ["2020-03-02 19:03:21"], "date", None, ["2020-03-02T19:03:21"]),
        ("at", ["1/13/2020 12:05 AM"], "date", None, ["2020-01-13T00:05:00"]),
        ("at", ["2020-03-02T23:30:00.250-05:00"], "date", None, ["2020-03-03T04:30:00.250Z"]),
        ("active", ["Yes", "no", "TRUE"], "boolean", None, [True, False, True]),
        ("active", ["T", "F"], "boolean", None, [True, False]),
    ],
)
def test_a_relation_gives_its_cells_a_type(column, relation, cells, type, unit, plain):
    found = column(relation, cells)
    assert found == (type, unit, plain)
    assert [isinstance(value, bool) for value in found[2]] == [isinstance(value, bool) for value in plain]


@pytest.mark.parametrize(
    ("relation", "cells"),
    [
        ("agent", ["007", "008", "12"]),
        ("zip_code", ["90210", "10001"]),
        ("card_number", ["4707949584519"]),
        ("course", ["050.102", "520.432"]),
        ("remake", ["9", "300", "Heat", "Up"]),
        ("remake", ["12 Monkeys", "101 Dalmatians"]),
        ("remake", ["12 monkeys", "101 dalmatians"]),
        ("seat", ["4A", "12C", "3rd"]),
        ("network", ["4G", "5G"]),
        ("build", ["1.2.10", "1.3.11"]),
        ("host", ["10.0.0.1", "192.168.1.20"]),
        ("sex", ["F", "M"]),
        ("sex", ["F"]),
        ("facing", ["N", "Y", "S"]),
        ("on", ["3/4/2020", "5/6/2020"]),
        ("note", ["unknown", "n/a"]),
    ],
)
def test_names_codes_and_unsettled_dates_stay_text(column, relation, cells):
    assert column(relation, cells) == (None, None, cells)


def test_another_relation_may_settle_the_order_of_day_and_month(column):
    assert column("sent", ["3/4/2020"], ("row 0", "paid", "28/4/2020"))[2] == ["2020-04-03"]


def test_numbers_with_facts_of_their_own_are_things(column):
    assert column("cites", ["12", "15"], ("12", "title", "On Bees"), ("15", "title", "On Ants"))[0] is None


def test_one_node_is_read_by_each_relation_in_its_own_way(from_facts):
    typed = from_facts("1984|released|1956\nDune|released|1984\nUp|released|2009\nDune|cost|1984\nBrazil|echoes|1984")
    node = np.array([typed.graph.find("1984")])
    relations = [typed.relation_number(id) for id in ("released", "cost", "echoes")]
    assert [typed.values.type_of(relation) for relation in relations] == ["year", "number", None]
    assert np.isnan(typed.values.numbers(relations[2], node)).all()


def test_datatypes_decide_for_rdf(from_turtle):
    typed = from_turtle("""
        :a :id 7 ; :mass "1.200"^^xsd:decimal ; :open "1"^^xsd:boolean ; :built "-0044"^^xsd:gYear ;
           :seen "2020-03"^^xsd:gYearMonth ; :size 1.5e2 ; :code "7" .
        :b :id "+008"^^xsd:int ; :open false ; :built "1979"^^xsd:gYear ;
           :size "INF"^^xsd:double, "1e999"^^xsd:double, 3 .
    """)

    def read(name):
        relation = typed.relation_number(f"http://example.org/{name}")
        nodes, _ = typed.values.ordered(relation)
        return typed.values.type_of(relation), [typed.values.plain(relation, node) for node in nodes]

    assert read("id") == ("number", [7, 8])
    assert read("mass") == ("number", [1.2])
    assert read("open") == ("boolean", [False, True])
    assert read("built") == ("year", [-44, 1979])
    assert read("seen") == ("date", ["2020-03"])
    assert read("size") == ("number", [3, 150])
    assert read("code") == (None, [])


@pytest.mark.parametrize("seed", range(8))
def test_ranges_and_lookups_agree_with_the_cells(from_facts, seed):
    rng = random.Random(seed)
    write = rng.choice(["{:.2f}".format, "{:,.2f}".format, "${:,.2f}".format, "{:.2f} kg".format])
    numbers = [rng.randrange(-500_000, 500_000) / 100 for _ in range(rng.randrange(3, 200))]
    cells = {write(number): number for number in numbers}
    unknown = rng.randrange(4)
    typed = from_facts([(f"row {at}", "size", cell) for at, cell in enumerate([*cells, *["unknown"] * unknown])])
    values, graph = typed.values, typed.graph
    expected = np.array([cells.get(graph.id(node), np.nan) for node in range(len(graph.nodes))])
    np.testing.assert_array_equal(values.numbers(0, np.arange(len(expected))), expected)
    np.testing.assert_array_equal([values.numbers(0, np.array([node]))[0] for node in range(len(expected))], expected)
    low, high = sorted(rng.sample(numbers, 2))
    assert expected[values.between(0, low, high)].tolist() == sorted(n for n in cells.values() if low <= n <= high)
    assert values.extremes(0) == (min(numbers), max(numbers))
    assert values.unfit_count(0) == unknown


@pytest.mark.parametrize(
    "format",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%B %d, %Y",
        "%a, %d %b %Y",
        "%Y-%m-%d %H:%M:%S",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_dates_come_back_as_they_were_written(from_facts, format):
    rng = random.Random(format)
    cells = [(datetime(1900, 1, 1) + timedelta(seconds=rng.randrange(5 * 10**9))).strftime(format) for _ in range(100)]
    typed = from_facts([(f"row {at}", "on", cell) for at, cell in enumerate(cells)])
    for cell in cells:
        moment, node = datetime.strptime(cell, format), typed.graph.find(cell)
        assert datetime.fromisoformat(typed.values.plain(0, node)) == moment
        assert typed.values.numbers(0, np.array([node]))[0] // 1 == (moment.date() - date(1970, 1, 1)).days


def test_any_text_can_be_read_and_the_quick_test_misses_no_value():
    rng = random.Random(0)
    pieces = [*"0179 .,-+/:$€%()e", "12", "2020", "may", "kg", "T", "pm", "usd", "999", "٣", "²", "\u00a0", "−"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(1, 7))) for _ in range(20_000)]
    read = [text for text in texts if read_cell(text).form not in (Form.OTHER, Form.MISSING) and "٣" not in text]
    passed = pc.match_substring_regex(pa.array(read), MAY_BE_VALUE).to_pylist()
    assert len(read) > 500
    assert [text for text, ok in zip(read, passed, strict=True) if not ok] == []
