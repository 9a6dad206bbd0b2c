"""Lessons, on the example shop with the shipped ranker."""

import json
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from candidates.generation.random_queries import RandomQueries
from candidates.query.json_form import from_json, to_json
from kg_embed.storage import store
from kgqa import KgqaError, KnowledgeBase
from kgqa.answering.lessons.recognising import Match
from kgqa.answering.lessons.slots import filled, leaves
from kgqa.answering.lessons.wanted import Wanted
from kgqa.api import EXAMPLE_GRAPH

SHOP = EXAMPLE_GRAPH.parent / "shop"
PRODUCTS = {"all": "product"}


def supplied_by(name):
    return {"follow": "supplier", "inverse": True, "of": name}


def dearer_than(price):
    return {"keep": PRODUCTS, "where": {">": [{"follow": "price"}, price]}}


def names(result):
    return {row[0] for row in result.rows or ()}


@pytest.fixture
def kb(shop, tmp_path):
    return KnowledgeBase(shutil.copytree(shop.folder, tmp_path / "kb"))


def test_a_taught_question_carries_over_to_other_names_of_its_kind(kb):
    flagship = {"top": supplied_by("Oak Mill"), "by": {"follow": "price"}}
    lesson = kb.teach("What is the flagship of Oak Mill?", query=flagship)
    taught = kb.ask("what is the flagship of oak mill")
    assert (taught.status, names(taught)) == (
        "answered",
        {"birch board"},
    ) and f"lesson {lesson.number}" in taught.reason
    assert names(kb.ask("What is the flagship of Northfield Forge?")) == {"garden spade"}
    for other in ("What is the flagship of Leeds?", "What is the country of Oak Mill?"):
        assert "lesson" not in (kb.ask(other).reason or "")


def test_quantities_are_slots_and_signs_are_part_of_the_wording(kb):
    kb.teach("wares > 40", query=dearer_than(40))
    assert names(kb.ask("wares > 50")) == {"oak beam", "chisel set"}
    assert "lesson" not in (kb.ask("wares < 50").reason or "")


def test_two_slots_of_one_kind_keep_their_order(kb):
    kb.teach(
        "edge of Oak Mill over Red Kiln", query={"-": [{"count": supplied_by(n)} for n in ("Oak Mill", "Red Kiln")]}
    )
    assert kb.ask("edge of Red Kiln over Oak Mill").rows == [[-1]]
    assert kb.ask("edge of Northfield Forge over Slate Valley").rows == [[2]]


def test_an_age_is_counted_until_the_day_of_asking(kb):
    lesson = kb.teach("staleness of orders", query={"age": {"follow": "date", "of": {"all": "order"}}})
    assert date.today().isoformat() not in json.dumps(lesson.query)


def test_a_paraphrase_follows_the_lesson_and_its_opposite_does_not(kb):
    fullest = {"top": PRODUCTS, "by": {"follow": "stock"}}
    kb.teach("Which product do we have the most of?", query=fullest)
    result = kb.ask("What product do we have most of?")
    assert names(result) == {"roof tile"} and "lesson 1" in result.reason
    for other in ("Which product do we have the least of?", "Which product do we have the most orders of?"):
        assert "lesson" not in (kb.ask(other).reason or "")


def test_a_paraphrase_that_finds_nothing_only_casts_doubt_on_an_answer(kb, monkeypatch):
    lesson = kb.teach("Which wares are priceless?", query=dearer_than(1000))
    match = Match(lesson, from_json(lesson.query, kb.index.typed), closeness=2.0)
    monkeypatch.setattr(kb.answerer.recogniser, "paraphrase", lambda text, today: match)
    result = kb.ask("What is the price of pine board?")
    assert (result.status, result.rows, result.readings[0].query) == ("unsure", [[12]], lesson.query)


def test_unknown_words_are_not_taken_for_each_other(kb):
    kb.teach("Which products are our whales?", query={"top": PRODUCTS, "by": {"follow": "price"}})
    assert "lesson" not in (kb.ask("Which products are our minnows?").reason or "")


def test_the_query_is_found_from_the_answers(kb):
    kb.teach("Where is Oak Mill's yard?", answers=["fínland"])
    assert kb.ask("Where is Red Kiln's yard?").status == "answered"
    assert names(kb.ask("Where is Red Kiln's yard?")) == {"Spain"}
    kb.teach("How are we doing for clay pot?", rows=[[95]])
    assert kb.ask("How are we doing for hemp rope?").rows == [[210]]
    with pytest.raises(KgqaError, match="nothing called “Atlantis”"):
        kb.teach("Where is Oak Mill?", answers=["Atlantis"])
    assert len(kb.lessons()) == 2


def test_a_query_that_may_give_the_answer_by_chance_is_trusted_for_nothing_else(kb, tmp_path):
    assert kb.teach("Is clay pot a bargain?", answers=["yes"]).guessed_from == [[True]]
    kb.export_lessons(tmp_path / "lessons.jsonl")
    kb.import_lessons(tmp_path / "lessons.jsonl")
    assert kb.ask("Is clay pot a bargain?").status == "answered"
    other = kb.ask("Is oak beam a bargain?")
    assert other.status == "unsure" and "by chance" in other.reason
    kb.teach("Is clay pot a bargain?", query={"<": [{"follow": "price", "of": "clay pot"}, 10]})
    other = kb.ask("Is oak beam a bargain?")
    assert (other.status, other.rows) == ("answered", [[False]])


@pytest.mark.parametrize(
    ("given", "found", "is_same"),
    [
        ("C++", "C#", False),
        ("A+", "A-", False),
        (1234567, 1234571, False),
        ("8.46", 8.4567, True),
        (40.528999999999996, 40.529, True),
        (12.0, 12, True),
        (" oak  MILL", "Oak Mill", True),
        ("2012-04-13 06:37:09", "2012-04-13T06:37:09", True),
    ],
)
def test_answers_are_compared_by_value(shop, given, found, is_same):
    assert Wanted(shop.index, rows=[[given]]).is_just([[found]]) == is_same


def test_one_of_a_tie_teaches_the_query_that_gives_them_all(kb):
    kb.teach("Which city has the most customers?", answers=["Leeds"])
    assert names(kb.ask("Which city has the most customers?")) == {"Leeds", "Bristol"}


def test_a_question_is_taught_by_a_plainer_one_or_by_the_english_of_a_reading(kb):
    kb.teach("How broad is Oak Mill?", means="How many products does Oak Mill supply?")
    result = kb.ask("How broad is Slate Valley?")
    assert (result.status, result.rows) == ("answered", [[1]])
    picked = kb.ask("Which product is the grumpiest?").readings[0]
    assert kb.teach("Which product is the grumpiest?", means=picked.understood).query == picked.query
    with pytest.raises(KgqaError, match="not surely understood"):
        kb.teach("Which product is the jolliest?", means="Which product is the healthiest?")


def test_a_lesson_rests_once_the_id_of_its_induced_kind_has_passed_to_other_things(kb):
    lesson = kb.teach(alias="burg", means="city")
    assert "Leeds" in next(iter(lesson.members.values())) and kb.listed_lessons()[0]["fits"]
    kb._keep([replace(lesson, members={lesson.id: ["Spain", "Finland"]})])
    assert kb.answerer.spelled_out("burgs") == "burgs" and not kb.listed_lessons()[0]["fits"]


def test_a_lesson_waits_for_another_writer(kb):
    kb.prepare(sentences=False)
    with ThreadPoolExecutor() as threads, store.write(kb.folder):
        teaching = threads.submit(kb.teach, alias="zorp", means="price")
        time.sleep(0.3)
    assert teaching.result().number == 1


def test_an_answer_may_be_rounded_or_spelled_as_in_the_source(own_kb):
    facts = [("Alien", "premiere", "25 May 1979"), ("Jaws", "premiere", "20 June 1975")]
    facts += [("Alien", "rating", "8.4567"), ("Jaws", "rating", "8.1234")]
    own_kb.update([pd.DataFrame(facts, columns=["head", "relation", "tail"])])
    own_kb.teach("When was Alien unveiled?", answers=["25 May 1979"])
    own_kb.teach("How loved is Alien?", answers=["8.46"])
    assert own_kb.ask("When was Jaws unveiled?").rows == [["1975-06-20"]]
    assert own_kb.ask("How loved is Jaws?").rows == [[8.1234]]


def test_aliases_add_to_names(kb):
    kb.teach(alias="the Finns", means="Oak Mill")
    kb.teach(alias="zorp", means="price")
    kb.teach(alias="punter", means="customer")
    expected = names(kb.query(supplied_by("Oak Mill")))
    assert names(kb.ask("Which products come from the Finns?")) == names(kb.ask("Which products come from Oak Mill?"))
    assert names(kb.ask("Which products does the Finns supply?")) == expected
    assert kb.ask("What is the zorp of pine board?").rows == kb.ask("What is the price of pine board?").rows == [[12]]
    result = kb.ask("How many punters are there?")
    assert (result.rows, result.question) == ([[12]], "How many punters are there?") and "lesson 3" in result.reason


def test_an_alias_leaves_a_longer_name_alone(kb):
    kb.teach(alias="kiln", means="Oak Mill")
    assert names(kb.ask("What is the country of Red Kiln?")) == {"Spain"}


def test_a_phrase_stands_for_its_set(kb):
    kb.teach(alias="premium lines", query=dearer_than(40))
    assert names(kb.ask("premium lines")) == {"oak beam", "chisel set", "slate slab"}
    assert kb.ask("How many premium lines are there?").rows == [[3]]
    assert names(kb.ask("Which premium line has the lowest price?")) == {"slate slab"}
    assert names(kb.ask("Which premium lines have the category tools?")) == {"chisel set"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alias": "the", "means": "price"}, "too many questions"),
        ({"alias": "?", "means": "price"}, "no words"),
        ({"alias": "x1", "means": "prize"}, "no kind, relation or entity.*price"),
        ({"alias": "headcount", "query": {"count": PRODUCTS}}, "as a question"),
        ({"question": "why", "answers": []}, "empty answer"),
        ({"question": "why", "answers": "Finland"}, "a list of its answers"),
        ({"question": "why", "answers": ["Spain"], "query": PRODUCTS}, "either"),
        ({"question": "why " * 65, "query": PRODUCTS}, "limit is 64"),
        ({"question": "why", "query": {"all": "unicorn"}}, "no kind"),
    ],
)
def test_a_bad_lesson_is_refused(shop, arguments, message):
    with pytest.raises(KgqaError, match=message):
        shop.teach(**arguments)
    assert not shop.lessons()


def test_lessons_outlast_changes_to_the_graph(tmp_path):
    tables = shutil.copytree(SHOP, tmp_path / "shop")
    kb = KnowledgeBase.build(tables, tmp_path / "own")
    kb.teach("Where is Green Acre's yard?", query={"follow": "country", "of": "Green Acre"})
    lessons, suppliers = kb.lessons(), tables / "suppliers.csv"
    suppliers.write_text(suppliers.read_text().replace("8,Green Acre,Netherlands", "11,New Leaf,Wales"))
    kb = KnowledgeBase.build(tables, kb.folder)
    (tmp_path / "more.tsv").write_text("a\tknows\tb\n")
    kb.update(tmp_path / "more.tsv")
    kb.retrain_vectors()
    kb = KnowledgeBase.build(tables, kb.folder, overwrite=True)
    assert kb.lessons() == lessons
    assert names(kb.ask("Where is New Leaf's yard?")) == {"Wales"}
    assert kb.ask("Where is Green Acre's yard?").status != "answered" and not kb.listed_lessons()[0]["fits"]


def test_another_process_sees_a_lesson_and_loses_none(kb):
    other = KnowledgeBase(kb.folder)
    kb.teach(alias="zorp", means="price")
    assert other.teach(alias="punter", means="customer").number == 2 == len(other.lessons())
    answerer = kb.answerer
    assert "lesson 2" in kb.latest().ask("How many punters are there?").reason and kb.latest().answerer is answerer


def test_lessons_that_are_taught_at_once_all_take_effect(kb, monkeypatch):
    learn, learning = kb.answerer.learn, threading.Event()

    def slow_at_first(lessons):
        if not learning.is_set():
            learning.set()
            time.sleep(0.5)
        learn(lessons)

    monkeypatch.setattr(kb.answerer, "learn", slow_at_first)
    with ThreadPoolExecutor() as threads:
        threads.submit(kb.teach, alias="zorp", means="price")
        assert learning.wait(60)
        kb.teach(alias="punter", means="customer")
    assert kb.answerer.spelled_out("punters and zorp") == "customers and price"


def test_a_taught_question_is_no_follow_up(kb):
    kb.teach("What do they rave about?", query=dearer_than(50))
    result = kb.ask("What do they rave about?", previous=kb.query({"all": "customer"}))
    assert names(result) == {"oak beam", "chisel set"} and not result.follows


def test_the_command_lists_forgets_exports_and_imports(kgqa, kb):
    assert "Lesson 1: “zorp” means stock" in kgqa("teach --alias zorp --means stock").out
    kgqa("teach --alias Zorp --means price")
    kgqa(f"teach --alias 'premium lines' --query '{json.dumps(dearer_than(40))}'")
    kgqa('teach --question "Where is the yard of Oak Mill?" --answer Finland')
    listed = [json.loads(line) for line in kgqa("teach --list --json").out.splitlines()]
    assert [(lesson["number"], lesson["kind"]) for lesson in listed] == [
        (2, "relation"),
        (3, "phrase"),
        (4, "question"),
    ]
    kgqa("teach --export lessons.jsonl")
    assert "exists" in kgqa("teach --export lessons.jsonl", 2).err
    for number in (2, 3, 4):
        kgqa(f"teach --forget {number}")
    assert "no lesson 4" in kgqa("teach --forget 4", 2).err and not kgqa("teach --list").out
    again = [json.loads(line) for line in kgqa("teach --import lessons.jsonl --json").out.splitlines()]
    assert [lesson | {"number": lesson["number"] - 3, "fits": True} for lesson in again] == listed
    assert "Give one of" in kgqa("teach --list --forget 5", 2).err


def test_any_value_of_a_query_can_be_put_back_in_its_place(shop):
    typed = shop.index.typed
    for query in RandomQueries(typed, seed=0).queries(200):
        written = to_json(query)
        found = list(leaves(written))
        blanked = filled(written, ((leaf.way, "?") for leaf in found))
        values = [{leaf.form: leaf.value} if leaf.form in ("entity", "text", "date") else leaf.value for leaf in found]
        changes = random.Random(0).sample(list(zip((leaf.way for leaf in found), values, strict=True)), len(found))
        assert {leaf.value for leaf in leaves(blanked)} <= {"?"}
        assert from_json(filled(blanked, changes), typed) == query
