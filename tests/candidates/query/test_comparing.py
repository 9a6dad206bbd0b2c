"""Comparisons where a careless reading of the values gives a believable but wrong result."""

import pytest

from benchmarks.sparql_peer import Peer
from candidates.query.json_form import from_json
from candidates.query.limits import BadQuery
from candidates.query.sparql import to_sparql
from kg_embed.export_ntriples import export_ntriples
from kgqa.answering.reporting import report

COLUMNS = {
    "is a": ("item", "item"),
    "version": ("1.1", "1.10"),
    "id": ("1234567890123456788", "1234567890123456789"),
    "reply": ("2234567890123456788", "2234567890123456789"),
    "season": ("1997-98", "1998-99"),
    "weight": ("2 kg", "3 kg"),
    "allowance": ("2500 g", "3000 g"),
    "price": ("$5", "$7"),
    "cost": ("€4", "€8"),
    "sold": ("3/4/2020", "10/2/2021"),
    "lap": ("9:58", "10:02"),
    "colour": ("red", "café noir"),
}
ITEMS = {"all": "item"}


@pytest.fixture(scope="module")
def items(typed_graph):
    return typed_graph([(head, name, cells[at]) for name, cells in COLUMNS.items() for at, head in enumerate("ab")])


@pytest.fixture(scope="module")
def peer(items, tmp_path_factory):
    export_ntriples(items, file := tmp_path_factory.mktemp("export") / "graph.nt")
    return Peer(items, file)


def own(relation, of="$each"):
    return {"follow": relation, "of": of}


def keep(relation, operator, right):
    return {"keep": ITEMS, "where": {operator: [own(relation), right]}}


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (keep("version", "=", "1.10"), [["b"]]),
        (keep("version", "!=", "1.10"), [["a"]]),
        (keep("season", "=", "1998-99"), [["b"]]),
        (keep("id", "=", "1234567890123456789"), [["b"]]),
        (keep("id", "=", 1234567890123456789), [["b"]]),
        (keep("reply", "=", "2234567890123456789"), [["b"]]),
        (keep("sold", "=", {"text": "3/4/2020"}), [["a"]]),
        (keep("colour", "=", {"text": " red"}), []),
        (keep("colour", "=", {"text": "cafe\u0301\u00a0noir"}), [["b"]]),
        ({"keep": ITEMS, "where": {"contains": "fe\u0301", "of": own("colour")}}, [["b"]]),
        (keep("weight", "<", own("allowance")), [["a"]]),
        (keep("weight", "=", own("allowance")), [["b"]]),
        (keep("weight", ">", {"mean": own("allowance", ITEMS)}), [["b"]]),
        ({"-": [own("allowance", "a"), own("weight", "a")]}, [[500]]),
        ({"/": [own("price", "a"), own("weight", "a")]}, [[2.5]]),
    ],
)
def test_names_that_look_like_values_and_values_in_other_units(items, peer, query, rows):
    query = from_json(query, items)
    assert report("", query, items).rows == rows
    assert peer.agrees(query, peer.select(to_sparql(query, items)))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (keep("sold", "=", 2020), "day or the month"),
        (keep("sold", "=", "2020-03"), "day or the month"),
        ({"age": own("sold", "a")}, "day or the month"),
        (keep("lap", "<", "10:02"), "held as text"),
        ({"min": own("lap", ITEMS)}, "held as text"),
        (keep("price", ">", own("cost")), r"\$ on one side and € on the other"),
    ],
)
def test_what_cannot_be_compared_is_refused_and_not_answered_with_nothing(items, query, message):
    with pytest.raises(BadQuery, match=message):
        from_json(query, items)
