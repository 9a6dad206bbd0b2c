"""Predictions for the hops of a query that the graph lacks."""

import shutil
import threading

import pytest

from candidates.query import tree
from candidates.query.limits import OverBudget
from kg_embed.embed import retrain_kb
from kg_embed.graph.steps import backward, forward
from kgqa.answering import carrying, predicted
from kgqa.answering import index as indexing
from kgqa.answering.predicted import predicted_answers, with_predictions
from kgqa.api import EmbedSettings, KnowledgeBase, ReadOptions
from kgqa.interfaces.served import Served
from kgqa.results import Answer, Result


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


X = "http://example.org/"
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


def test_chains_that_rest_on_one_guess_are_no_likelier_than_it(index):
    guess = predicted._Member.guessed((0, 0, city := index.graph.find("city 5")), 0.3, [])
    lives_in, works_for = (index.typed.relation_number(name) for name in ("lives in", "works for"))
    residents = predicted._follow(index, {city: guess}, backward(lives_in))
    firm = predicted._follow(index, residents, forward(works_for))[index.graph.find("firm 11")]
    assert len(residents) > 10 and firm.probability == pytest.approx(0.3)
    other, later = (predicted._Member.guessed((number, 0, 0), 0.5, []) for number in (1, 2))
    assert guess.or_else(other).probability == pytest.approx(0.65)
    assert guess.along(later).or_else(other.along(later)).probability == pytest.approx(0.325)


def test_a_hop_that_only_leads_back_is_a_gap(index, tmp_path):
    """Ida is the only stored resident of her town, and Jo works where she does."""
    kb = KnowledgeBase(shutil.copytree(index.snapshot.folder, tmp_path / "kb"))
    facts = "Ida,lives in,Ayr;Ida,works for,Mill;Jo,works for,Mill;Mill,based in,Ayr;Jo,age,20;Jo,sex,Male;"
    (tmp_path / "new.tsv").write_text(facts.replace(",", "\t").replace(";", "\n"))
    kb.update(tmp_path / "new.tsv")
    residents = tree.Follow(tree.Follow(tree.Entity("Ida"), "lives in"), "lives in", inverse=True)
    assert texts(kb.index, tree.Except(residents, tree.Entity("Ida")))[0] == "Jo"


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


def test_a_persons_sex_and_age_are_not_offered_as_a_daughter(tmp_path):
    (tmp_path / "g.tsv").write_text("Omar\tis\tMale\nOmar\tis\t61\nLena\tisDaughter\tOmar\nLena\tis\t19\n")
    kb = KnowledgeBase.build(tmp_path / "g.tsv", tmp_path / "kb", settings=EmbedSettings(dim=8, epochs=2, threads=1))
    assert texts(kb.index, tree.Follow(tree.Entity("Omar"), "isDaughter")) == []
    assert not {"Male", "61"} & {found.text for found in kb.predict("Omar", "isDaughter").results}


def test_a_doubtful_reading_gets_predictions_behind_likelier_stored_answers(index):
    def listed(sureness, stored_score):
        runner_up = Answer("fact", "firm 5", "firm 5", stored_score, False)
        result = with_predictions(Result("?", "unsure", "Nothing fits.", [runner_up]), index, HOME, sureness, 5)
        return [(answer.text, answer.selected) for answer in result.answers]

    assert listed(0.7, 0.1) == [("city 5", True), ("firm 5", False)]
    assert listed(0.3, 0.4) == [("firm 5", False), ("city 5", False)]
    assert listed(0.09, 0.05) == [("firm 5", False)]


def test_the_predictor_outlasts_a_small_update_but_not_many(index, tmp_path, monkeypatch):
    monkeypatch.setitem(carrying._FITTED, "predictor", 100)
    kb = KnowledgeBase(shutil.copytree(index.snapshot.folder, tmp_path / "kb"))
    kb.prepare_predictions()
    for people, is_kept in ((range(120, 135), True), (range(135, 150), False)):
        (tmp_path / "new.tsv").write_text("".join(f"person {n}\tworks for\tfirm 0\n" for n in people))
        kb.update(tmp_path / "new.tsv")
        assert ("predictor" in kb.info().parts) == is_kept
        if is_kept:
            assert texts(kb.index, tree.Follow(tree.Entity("person 120"), "lives in")) == ["city 0"]


def test_neither_a_removed_facts_declared_inverse_nor_a_name_is_predicted(tmp_path):
    prefixes = "@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> . "
    facts = " ".join(f":a{n} :owns :b{n}, :b{n + 1} . :b{n + 2} :ownedBy :a{n} ." for n in range(6))
    facts += " ".join(f':a{n} :nick "a{n}" .' for n in range(6))
    (tmp_path / "all.ttl").write_text(f"{prefixes} :owns owl:inverseOf :ownedBy . {facts}")
    (tmp_path / "gone.ttl").write_text(f"{prefixes} :a3 :owns :b3 .")
    kb = KnowledgeBase.build(tmp_path / "all.ttl", tmp_path / "kb", settings=EmbedSettings(dim=8, epochs=2, threads=1))
    kb.update(remove=tmp_path / "gone.ttl")
    offered = {found.id for found in kb.predict(f"{X}b3", f"{X}ownedBy", top=50).results}
    assert f"{X}a0" in offered and f"{X}a3" not in offered
    (judged,) = kb.predict(f"{X}b3", f"{X}ownedBy", f"{X}a3").results
    assert (judged.probability, judged.reasons[0].text) == (0, "This fact was removed from the graph.")
    assert kb.predict(f"{X}a0", f"{X}nick", "a1").results[0].reasons[0].text == "A name is never predicted."


def test_a_removed_fact_is_not_predicted_after_retraining(index, tmp_path):
    kb = KnowledgeBase(shutil.copytree(index.snapshot.folder, tmp_path / "kb"))
    (tmp_path / "gone.tsv").write_text("person 6\tlives in\tcity 0\n")
    kb.update(remove=tmp_path / "gone.tsv")
    retrain_kb(kb.folder, settings=EmbedSettings(dim=16, epochs=20, threads=1))
    offered = {found.id for found in kb.latest().predict("person 6", "lives in", top=50).results}
    assert offered == {f"city {n}" for n in range(1, 6)}


def test_a_removed_id_does_not_hide_an_entity_with_that_name(tmp_path):
    for name, rows in (
        ("all", "Rex\tlikes\tAda\nd1\tlikes\tAda\n"),
        ("gone", "Rex\tlikes\tAda\n"),
        ("names", "d1\tRex\n"),
    ):
        (tmp_path / f"{name}.tsv").write_text(rows)
    read, settings = ReadOptions(names=tmp_path / "names.tsv"), EmbedSettings(dim=8, epochs=2, threads=1)
    kb = KnowledgeBase.build(tmp_path / "all.tsv", tmp_path / "kb", read, settings)
    assert kb.similar("Rex").id == "Rex"
    kb.update(remove=tmp_path / "gone.tsv")
    assert kb.similar("Rex").id == "d1"


def test_guesses_that_cost_too_much_to_check_are_left_out(index, monkeypatch):
    def refuse(*arguments):
        raise OverBudget("Too much.")

    monkeypatch.setattr(predicted, "_that_pass", refuse)
    assert texts(index, tree.Except(HOME, tree.Entity("city 1"))) == []


def test_a_question_waits_for_no_fitting_on_a_larger_graph_and_a_server_fits_after_an_update(
    index, tmp_path, monkeypatch
):
    monkeypatch.setattr(indexing, "MOST_FITTED_FOR_A_QUESTION", 100)
    (tmp_path / "new.tsv").write_text("person 120\tworks for\tfirm 0\n")
    kb, question = KnowledgeBase(shutil.copytree(index.snapshot.folder, tmp_path / "kb")), "Where does person 5 live?"
    (served := Served(KnowledgeBase(kb.folder))).prepare()
    kb.update(tmp_path / "new.tsv")
    assert kb.ask(question).status == "no_answer" and "predictor" not in kb.info().parts
    earlier = set(threading.enumerate())
    served.kb()
    (fitter,) = (thread for thread in set(threading.enumerate()) - earlier if "_fit_predictor" in thread.name)
    fitter.join()
    for asked in (served.kb(), KnowledgeBase(kb.folder)):
        assert [(answer.text, answer.predicted) for answer in asked.ask(question).answers] == [("city 5", True)]
