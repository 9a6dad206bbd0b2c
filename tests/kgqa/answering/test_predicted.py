"""Predictions for the hops of a query that the graph lacks."""

import pytest

from candidates.query import tree
from kgqa.answering.predicted import predicted_answers
from kgqa.api import EmbedSettings, KnowledgeBase


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """People live where their firm is, but that of person 5 is not stored. Only the women are daughters."""
    folder, facts = tmp_path_factory.mktemp("firms"), []
    facts += [(f"firm {n}", "based in", f"city {n % 6}") for n in range(12)]
    facts += [(f"city {n}", "country", f"country {n % 3}") for n in range(6)]
    for n in range(120):
        facts += [(f"person {n}", "works for", f"firm {n % 12}"), (f"person {n}", "age", 20 + n % 7)]
        facts += [(f"person {n}", "sex", ["Male", "Female"][n % 2])]
        facts += [(f"person {n}", "lives in", f"city {n % 6}")] * (n != 5)
    facts += [(f"person {n}", "daughter", f"person {(n * n + 7 * n) % 120 + 1}") for n in range(20, 30)]
    (folder / "facts.tsv").write_text("".join("{}\t{}\t{}\n".format(*fact) for fact in facts))
    settings = EmbedSettings(dim=16, epochs=20, threads=1)
    return KnowledgeBase.build(folder / "facts.tsv", folder / "kb", settings=settings).index


HOME = tree.Follow(tree.Entity("person 5"), "lives in")


def texts(index, query):
    return [answer.text for answer in predicted_answers(index, query)]


def test_a_missing_fact_is_predicted_and_says_why(index):
    (answer,) = predicted_answers(index, HOME)
    assert (answer.text, answer.predicted, answer.evidence) == ("city 5", True, [("person 5", "lives in", "city 5")])
    assert 0.7 < answer.score < 1 and "firm 5 —based in→ city 5" in " ".join(answer.reasons)


def test_any_hop_may_be_the_missing_one(index):
    (answer,) = predicted_answers(index, tree.Follow(HOME, "country"))
    assert answer.evidence == [("person 5", "lives in", "city 5"), ("city 5", "country", "country 2")]
    staff = tree.Follow(tree.Entity("firm 5"), "works for", inverse=True)
    assert texts(index, tree.Follow(tree.And((staff, tree.Entity("person 5"))), "lives in")) == ["city 5"]
    assert texts(index, tree.Table(tree.Entity("person 5"), (tree.Follow(tree.Each(), "lives in"),))) == ["city 5"]


def test_constraints_hold_for_predictions_too(index):
    for country, wanted in (("country 2", ["city 5"]), ("country 1", [])):
        there = tree.Compare(tree.Follow(tree.Each(), "country"), "=", tree.Entity(country))
        assert texts(index, tree.Keep(HOME, there)) == wanted
        assert texts(index, tree.And((HOME, tree.Follow(tree.Entity(country), "country", inverse=True)))) == wanted
    assert texts(index, tree.Except(HOME, tree.Entity("city 5"))) == []


def test_nothing_is_offered_if_it_is_stored_improbable_or_counted(index):
    assert texts(index, tree.Follow(tree.Entity("person 6"), "lives in")) == []
    assert texts(index, tree.Follow(tree.Entity("person 6"), "daughter")) == []
    assert texts(index, tree.Follow(tree.Entity("city 1"), "works for")) == []
    assert texts(index, tree.Count(HOME)) == texts(index, tree.Exists(HOME)) == []
