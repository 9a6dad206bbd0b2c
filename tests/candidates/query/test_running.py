"""Queries over a small shop, whose results were worked out on paper."""

import pytest

from candidates.query import limits
from candidates.query.json_form import from_json, parse_json
from candidates.query.limits import BadQuery, Budget, OverBudget
from candidates.query.run import run
from kgqa.answering.reporting import report

PRODUCTS, PRICE, LAUNCHED = {"all": "products"}, {"follow": "price"}, {"follow": "launched"}
PRICES = PRICE | {"of": PRODUCTS}
OF_OAK_MILL = {"follow": "maker", "inverse": True, "of": "Oak Mill"}
BY_CATEGORY = {"group": PRODUCTS, "by": {"follow": "category"}}


@pytest.mark.parametrize(
    ("query", "rows", "left_out"),
    [
        ({"count": PRODUCTS}, [[5]], 0),
        ({"sum": PRICES}, [[54]], 1),
        ({"row": [{"min": PRICES}, {"mean": PRICES}]}, [[6, 13.5]], 1),
        ({"top": PRODUCTS, "by": PRICE, "lowest": True}, [["glue"], ["nails"]], 1),
        ({"keep": PRODUCTS, "where": {">": [PRICE, {"mean": PRICES}]}}, [["birch board"]], 1),
        ({"keep": PRODUCTS, "where": {">": [LAUNCHED, "2020-03"]}}, [["glue"], ["nails"]], 0),
        ({"keep": PRODUCTS, "where": {"=": [{"follow": "code"}, 7]}}, [], 0),
        ({"keep": PRODUCTS, "where": {"=": [{"follow": "code"}, "007"]}}, [["saw"]], 0),
        ({"keep": OF_OAK_MILL, "where": {"contains": "BOARD"}}, [["birch board"], ["pine board"]], 0),
        ({"except": [PRODUCTS, OF_OAK_MILL]}, [["nails"], ["saw"]], 0),
        ({"follow": "located in", "of": "York", "transitive": True}, [["England"], ["Yorkshire"]], 0),
        ({"-": [LAUNCHED | {"of": "nails"}, LAUNCHED | {"of": "glue"}]}, [[74]], 0),
        ({"exists": {"and": [{"all": "tool"}, OF_OAK_MILL]}}, [[False]], 0),
        (
            {"table": BY_CATEGORY, "columns": ["$each", {"sum": PRICE | {"of": "$members"}}]},
            [["metal", 6], ["supplies", 12], ["timber", 42]],
            1,
        ),
    ],
)
def test_rows_and_what_was_left_out(shop, query, rows, left_out):
    result = report("", from_json(query, shop), shop)
    assert (sorted(result.rows), result.left_out) == (rows, left_out)
    assert result.status == ("answered" if rows else "no_answer")


def test_a_table_is_ordered_cut_read_out_and_backed_by_facts(shop):
    timber = {"keep": OF_OAK_MILL, "where": {"=": [{"follow": "category"}, "timber"]}}
    table = {"table": timber, "columns": ["$each", PRICE], "order": [{"by": PRICE, "descending": True}]}
    result = report("", from_json(table, shop), shop, top=1)
    assert (result.columns, result.rows, result.total, result.cut) == (
        ["product", "price"],
        [["birch board", 30]],
        2,
        True,
    )
    assert "whose category is timber, with their price" in result.understood
    assert {fact[1:] for fact in result.answers[0].evidence} == {
        ("maker", "Oak Mill"),
        ("category", "timber"),
        ("price", "$30"),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"cont": "glue"}', "At query: .* nearest are .*count"),
        ('{"count": {"follow": "makr", "of": "glue"}}', "At query.count: .* nearest is 'maker'"),
        ('{"and": ["glue", {"all": "prodcut"}]}', r"At query.and\[1\]: .* 'product'"),
        ('{"follow": "price", "of": "Oak Mil"}', "At query.of: .* 'Oak Mill'"),
        ('{"count": {"count": "glue"}}', '"count" needs a set'),
        ('{"follow": "price"}', 'need an "of"'),
        ('{">": [1, "$1,000"]}', "write '.1,000' as a plain number"),
        ('{">": [1, {"text": "$30"}]}', "write '.30' as a plain number"),
        ('{"=": [1, "13/4/2020"]}', "as a date such as"),
        ('{"top": "glue", "by": 1, "n": "2"}', '"n" must be a whole number'),
        ('{"keep": "glue", "where": 1, "where": 2}', "twice"),
        ('{"date": "2021-02-30"}', "2021-02-30"),
        ('{"count": ', "not valid JSON"),
        ('{"count":' * 40 + '"glue"' + "}" * 40, "32 deep"),
        ("[" * 100_000, "32 deep"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_query_is_told_where_and_what_is_nearest(shop, text, message):
    with pytest.raises(BadQuery, match=message):
        from_json(parse_json(text), shop)


@pytest.mark.parametrize("budget", [Budget(size=3), Budget(seconds=-1)])
def test_a_query_past_its_budget_is_refused_and_not_cut(shop, budget):
    with pytest.raises(OverBudget, match="limit"):
        run(from_json({"count": PRICES}, shop), shop, budget=budget)


@pytest.mark.parametrize(
    ("relation", "ordered"), [("id", ["9", "10", "100"]), ("duration", ["9:58", "9:58.5", "10:02", "1:00:03"])]
)
def test_ids_and_times_stay_names_and_sort_by_their_figures(typed_graph, relation, ordered):
    typed = typed_graph([(f"song {name}", relation, name) for name in ordered])
    own = {"follow": relation}
    query = from_json({"table": {"all": typed.schema.kinds[0].id}, "columns": [own], "order": [own]}, typed)
    assert [name for (name,) in run(query, typed).rows] == ordered


def test_two_spellings_of_a_value_are_one_value(typed_graph):
    typed = typed_graph([("glue", "price", "$6"), ("nails", "price", "6.00"), ("saw", "price", "$1,200")])
    prices = PRICE | {"of": PRODUCTS}
    groups = {"table": {"group": PRODUCTS, "by": PRICE}, "columns": ["$each", {"count": "$members"}]}
    results = [report("", from_json(query, typed), typed) for query in (prices, {"count": prices}, groups)]
    assert [result.rows for result in results] == [[[6], [1200]], [[2]], [[6, 2], [1200, 1]]]
    assert len(results[2].answers[0].evidence) == 2


@pytest.mark.parametrize("written", ["2017-04-16 12:19:25", "2017-04-16T12:19:25"])
def test_a_time_is_joined_to_its_date_as_it_was_written(typed_graph, written):
    typed = typed_graph([("order", "placed", written)])
    assert run(from_json({"follow": "placed", "of": "order"}, typed), typed).rows == [[written]]


def test_dates_that_could_be_read_either_way_are_not_sorted_as_text(typed_graph):
    typed = typed_graph([("glue", "launched", "3/4/2020"), ("saw", "launched", "10/2/2021")])
    with pytest.raises(BadQuery, match="whether the day or the month comes first"):
        from_json({"top": {"or": ["glue", "saw"]}, "by": LAUNCHED}, typed)


def test_time_spent_giving_way_is_not_taken_from_the_budget(shop, monkeypatch):
    clock = []
    monkeypatch.setattr(limits, "monotonic", lambda: sum(clock))
    budget = Budget(seconds=1, give_way=lambda: clock.append(60))
    assert run(from_json({"sum": PRICES}, shop), shop, budget=budget).rows == [[54]] and clock


def test_a_declared_kind_wins_over_an_induced_one_of_its_name(typed_graph):
    facts = [(name, "is a", "Person") for name in ("Ana", "Bo")] + [
        (name, "works at", "Acme") for name in ("Ana", "Cy")
    ]
    typed = typed_graph(facts)
    assert [kind.name for kind in typed.schema.kinds].count("person") == 2
    assert run(from_json({"count": {"all": "people"}}, typed), typed).rows == [[2]]


def test_columns_have_their_types_and_units(shop):
    result = report("", from_json({"table": PRODUCTS, "columns": ["$each", PRICE, LAUNCHED]}, shop), shop)
    assert (result.types, result.headings) == ([None, "number", "date"], ["product", "price ($)", "launched date"])
    figures = report("", from_json({"row": [{"sum": PRICES}, {"count": PRICES}]}, shop), shop)
    assert figures.units == ["$", None]


def test_the_evidence_of_a_sum_starts_with_what_was_added_up(shop):
    whole, some = (report("", from_json({"sum": PRICE | {"of": of}}, shop), shop) for of in (PRODUCTS, OF_OAK_MILL))
    assert [fact[1] for fact in whole.answers[0].evidence] == ["price"] * 4
    assert [fact[1] for fact in some.answers[0].evidence] == ["price"] * 3 + ["maker"] * 3


def test_a_blank_node_is_shown_by_its_facts(typed_graph, tmp_path):
    (path := tmp_path / "graph.ttl").write_text(
        '@prefix : <http://x.org/> . :ann :home [:city :Ghent; :street "Dam"] .'
    )
    typed = typed_graph(path)
    result = report("", from_json({"follow": "home", "of": "ann"}, typed), typed)
    assert result.rows == [["[Ghent, Dam]"]] and result.ids[0][0].startswith("_:")
    assert result.answers[0].evidence_text == [("ann", "home", "[Ghent, Dam]")]


@pytest.mark.parametrize(("subject", "found"), [("$each", ["ELM", "elm"]), ({"follow": "after"}, ["elm 0", "elm 1"])])
def test_a_name_in_a_large_kind_is_looked_up_and_not_searched_for(typed_graph, subject, found):
    names = ["elm", "ELM", *(f"elm {at}" for at in range(2500))]
    facts = [(name, "is a", "tree") for name in names] + [
        (b, "after", a) for a, b in zip(names, names[2:9], strict=False)
    ]
    typed = typed_graph(facts)
    query = from_json({"keep": {"all": "tree"}, "where": {"=": [subject, {"text": "Elm"}]}}, typed)
    assert sorted(name for (name,) in run(query, typed, budget=Budget(size=100)).rows) == found
