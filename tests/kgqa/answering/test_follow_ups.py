"""Follow-ups, on the example shop with the shipped ranker. Each starts from a query, so that only it is parsed."""

import shutil
from dataclasses import replace

import pytest

from kgqa import KnowledgeBase

PRODUCTS = {"all": "product"}
CHEAPEST = {"top": PRODUCTS, "by": {"follow": "price"}, "lowest": True}
OF_OAK_MILL = {"follow": "supplier", "inverse": True, "of": "Oak Mill"}
IN_MARCH = {"keep": {"all": "order"}, "where": {"=": [{"follow": "date"}, {"date": "2024-03"}]}}
LARGE_ORDERS = {"keep": {"all": "order"}, "where": {">": [{"follow": "quantity"}, 30]}}
OVER_40 = {"keep": PRODUCTS, "where": {">": [{"follow": "price"}, 40]}}
IN_LEEDS = {"follow": "city", "inverse": True, "of": "Leeds"}


@pytest.mark.parametrize(
    ("last", "question", "expected"),
    [
        (CHEAPEST, "and its price?", {2.5}),
        (CHEAPEST, "Who is its supplier?", {"Red Kiln"}),
        (CHEAPEST, "and the stock?", {900}),
        ({"follow": "price", "of": "pine board"}, "and its stock?", {140}),
        ({"follow": "price", "of": "pine board"}, "what about hand saw?", {27.5}),
        (IN_LEEDS, "what about York?", {"Elm Street Theatre", "Hilltop Farm"}),
        ({"count": IN_LEEDS}, "and in Bath?", {2}),
        ({"count": {"all": "customer"}}, "and in Bristol?", {3}),
        ({"count": OVER_40}, "what about 50?", {2}),
        ({"count": IN_MARCH}, "what about February?", {3}),
        ({"count": IN_MARCH}, "what about February 2020?", {0}),
        (OF_OAK_MILL, "Which of those has the lowest price?", {"pine board"}),
        (OF_OAK_MILL, "How many of them have a price over 15?", {2}),
        (IN_LEEDS, "How many are there?", {3}),
        ({"count": OF_OAK_MILL}, "Which ones?", {"pine board", "birch board", "wooden mallet"}),
        (IN_LEEDS, "what about York and Bath?", {"Elm Street Theatre", "Hilltop Farm", "Fern Nursery", "Ivy Cafe"}),
        ({"count": IN_LEEDS}, "what about York, Bath or Oxford?", {6}),
        ({"count": IN_LEEDS | {"of": {"or": ["Leeds", "York"]}}}, "and Bath?", {2}),
        ({"count": PRODUCTS}, "and suppliers?", {10}),
        (CHEAPEST, "and the highest?", {"oak beam"}),
        (OF_OAK_MILL, "and the cheapest?", {"pine board"}),
        ({"max": {"follow": "price", "of": OF_OAK_MILL}}, "and the total?", {58}),
        (OVER_40, "and under 4?", {"roof tile", "seed tray"}),
        (OVER_40, "only under 50", {"slate slab"}),
        ({"follow": "category", "of": "pine board"}, "Who is its supplier?", {"Oak Mill"}),
    ],
)
def test_it_follows_on(shop, last, question, expected):
    result = shop.ask(question, previous=shop.query(last))
    assert {row[0] for row in result.rows or ()} == expected, result.understood
    assert result.question == question and result.follows


@pytest.mark.parametrize(
    "question",
    [
        "List the customers and their cities.",
        "And who supplies pine board?",
        "Name those who are in Leeds.",
        "What is the price of clay pot?",
    ],
)
def test_a_whole_question_stands_by_itself(shop, question):
    assert shop.ask(question, previous=shop.query(CHEAPEST)) == shop.ask(question)


def test_several_names_get_a_row_each_and_a_yes_for_both_at_once_is_a_guess(shop):
    prices = shop.ask("what about hand saw and clay pot?", previous=shop.query({"follow": "price", "of": "oak beam"}))
    assert (prices.status, sorted(prices.rows)) == ("answered", [["clay pot", 7], ["hand saw", 27.5]])
    is_dear = shop.query({">": [{"follow": "price", "of": "oak beam"}, 20]})
    assert shop.ask("what about hand saw and clay pot?", previous=is_dear).status == "unsure"


def test_a_year_does_not_take_the_place_of_another_number(shop):
    large = shop.query({"count": LARGE_ORDERS})
    assert shop.ask("and in 2024?", previous=large).rows == large.rows != [[0]]
    assert shop.ask("what about 2024?", previous=large).status == "unsure"
    largest = shop.query({"top": {"all": "order"}, "by": {"follow": "quantity"}, "n": 3})
    assert shop.ask("and in 2024?", previous=largest).total == largest.total


def test_follow_ups_chain_through_their_json(shop):
    result = shop.query({"follow": "supplier", "of": "pine board"})
    for question, expected in (("and its country?", "Finland"), ("what about clay pot?", "Spain")):
        result = shop.ask(question, previous=result.to_dict())
        assert result.rows == [[expected]]


def test_what_follows_a_things_facts_is_about_that_thing(shop):
    assert shop.ask("and its country?", previous=shop.describe("Oak Mill")).rows == [["Finland"]]
    assert shop.ask("what about Red Kiln?", previous=shop.describe("Oak Mill")).rows == shop.describe("Red Kiln").rows


def test_a_name_that_the_graph_lacks_is_said_to_be_missing_and_nothing_follows_from_it(shop):
    missing = shop.ask("what about Lyon?", previous=shop.query(IN_LEEDS))
    assert (missing.status, missing.unused, missing.rows) == ("no_entity", ["Lyon"], None)
    assert shop.ask("and its country?", previous=missing).status == "unsure"


def test_what_follows_a_guess_is_a_guess(shop):
    assert shop.ask("what about York?", previous=replace(shop.query(IN_LEEDS), status="unsure")).status == "unsure"


def test_a_result_that_no_longer_fits_the_graph_spoils_no_other_question(shop):
    assert not shop.ask("List the customers and their cities.", previous={"query": {"all": "unicorn"}}).follows
    for question in ("and its price?", "How many are there?"):
        assert shop.ask(question, previous={"query": {"all": "unicorn"}}).status == "unsure"


def test_a_question_for_the_documents_is_not_lost_to_its_pronoun(shop, tmp_path):
    (tmp_path / "rules.txt").write_text("Staff claim their expenses by sending receipts to the office.")
    kb = KnowledgeBase.from_documents(tmp_path / "rules.txt", shutil.copytree(shop.folder, tmp_path / "kb"))
    result = kb.ask("How do staff claim their expenses?", previous=kb.query(IN_LEEDS))
    assert result.status == "answered" and "receipts" in result.answers[0].text and not result.follows
