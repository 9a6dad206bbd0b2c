"""What `predict` says, and that held-out facts stay out of it."""

import re

import numpy as np
import pytest

from kg_embed.embed import embed_kb
from kg_embed.errors import KgqaError
from kg_embed.graph.splicing import are_stored
from kg_embed.prediction import fitting, rehearsal, shortlists, space, survey
from kg_embed.prediction.completion import predict
from kg_embed.prediction.evaluation import evaluate_links, evaluate_predictions
from kg_embed.prediction.gaps import missing_about
from kg_embed.prediction.network import Examples, _untrained, shares
from kg_embed.prediction.patterns import mine_patterns
from kg_embed.settings import EmbedSettings
from kg_embed.vectors import open_vectors


def first(predictor, head, relation, tail=None):
    return predict(predictor, head, relation, tail, 1).results[0]


def test_a_rule_gives_a_probable_answer_with_its_chain(town, predictor):
    found = first(predictor, "Person 12", "lives in")
    assert (found.id, found.known, found.fact) == ("city 4", False, ("person 12", "lives in", "city 4"))
    assert found.probability > 0.8 and found.score < 0
    reason = found.reasons[0]
    assert reason.evidence == [("person 12", "works for", "firm 12"), ("firm 12", "based in", "city 4")]
    assert (reason.holds, reason.cases) == (219, 220) and "219 of 220" in reason.text


def test_every_reason_cites_only_stored_facts(town, predictor):
    results = [
        found for head, relation, _ in town.missing for found in predict(predictor, head, relation, None, 5).results
    ]
    reasons = [reason for found in results for reason in found.reasons]
    assert {reason.kind for reason in reasons} >= {"path", "shared", "vectors"}
    assert {fact for reason in reasons for fact in reason.evidence} <= set(town.stored)
    assert all(found.reasons for found in results)


def test_a_symmetric_relation_is_learned_and_chance_is_not(predictor):
    spouse = first(predictor, "person 33", "married to")
    assert spouse.id == "person 133" and spouse.probability > 0.8
    assert first(predictor, "person 0", "hobby").probability < 0.4


def test_kinds_and_single_values_are_respected(predictor):
    assert {found.id.split()[0] for found in predict(predictor, "person 12", "lives in", None, 50).results} == {"city"}
    full = predict(predictor, "person 0", "lives in", None, 10)
    assert [(found.id, found.known, found.probability) for found in full.results] == [("city 0", True, 1)]
    assert "one value" in full.note and full.missing == 0
    assert predict(predictor, "hobby 1", "lives in", None, 10).results == []
    residents = predict(predictor, None, "lives in", "city 4", 6).results
    assert [found.known for found in residents] == [True] * 3 + [False] * 3
    assert {found.id for found in residents[3:]} == {"person 12", "person 20", "person 28"}


def test_a_whole_fact_gets_its_probability(predictor):
    assert first(predictor, "person 12", "lives in", "city 4").probability > 0.8
    assert first(predictor, "person 12", "lives in", "city 5").probability < 0.1
    assert first(predictor, "person 0", "lives in", "city 0").known
    for tail in ("city 1", "hobby 1", "person 0"):
        found = first(predictor, "person 0", "lives in", tail)
        assert (found.probability, found.reasons[0].kind) == (0, "ruled_out")


@pytest.mark.parametrize("relation", ["lives in", "married to"])
def test_a_relations_likeliest_missing_facts(town, predictor, relation):
    found = predict(predictor, None, relation, None, 20).results
    assert {result.fact for result in found} == {fact for fact in town.missing if fact[1] == relation}


def test_the_least_likely_stored_fact_is_the_mistake(predictor):
    (found,) = predict(predictor, None, "lives in", None, 1, unlikely=True).results
    assert found.fact == ("person 7", "lives in", "city 3") and found.probability < 0.1
    assert found.reasons[0].text.startswith("city 7 is likelier")


@pytest.mark.parametrize("checked_whole", [0, 3000])
def test_an_unlikely_fact_is_less_likely_than_its_rival(predictor, monkeypatch, checked_whole):
    monkeypatch.setattr(survey, "_CHECKED_WHOLE", checked_whole)
    results = predict(predictor, None, None, None, 20, unlikely=True).results
    assert ("person 7", "lives in", "city 3") in [found.fact for found in results[:5]]
    for found in results:
        assert found.probability <= float(re.search(r"likelier.*?\((.*?)\)", found.reasons[0].text)[1]) + 0.005


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("moon", "speaks", None, 5), "No entity is called 'moon'"),
        (("person 1", "spekas", None, 5), "closest are: speaks"),
        (("person 1", "in", None, 5), "fits 2 relations"),
        (("person 1", None, None, 5), "Give --relation"),
        (("person 1", "speaks", None, 5, True), "takes no --head"),
    ],
)
def test_a_failed_lookup_says_why(predictor, arguments, message):
    with pytest.raises(KgqaError, match=message):
        predict(predictor, *arguments)


def test_predictions_beat_the_vectors_and_are_calibrated(town, predictor):
    figures = evaluate_predictions(predictor, town.folder / "missing.tsv")
    assert figures.mrr > evaluate_links(town.folder / "kb", town.folder / "missing.tsv").mrr + 0.1
    assert figures.n == len(town.missing) and figures.calibration_error < 0.15
    with pytest.raises(KgqaError, match="cannot predict them"):
        evaluate_predictions(predictor, town.folder / "train.tsv")


@pytest.mark.parametrize("with_valid", [False, True])
def test_the_facts_that_the_network_learns_from_reach_no_count_or_feature(town, predictor, monkeypatch, with_valid):
    kb = town.embed("with-valid", valid=town.folder / "missing.tsv") if with_valid else town.folder / "kb"
    examples, relearn, rounds, trained_on = fitting._examples, rehearsal.relearn, [], []

    def spy(shortlister, held_out):
        rounds.append((shortlister, held_out))
        return examples(shortlister, held_out)

    monkeypatch.setattr(fitting, "ENOUGH", 50)
    monkeypatch.setattr("kg_embed.prediction.held_out.ENOUGH", 50)
    monkeypatch.setattr(fitting, "_examples", spy)
    monkeypatch.setattr(rehearsal, "relearn", lambda graph, *rest: trained_on.append(graph) or relearn(graph, *rest))
    fitted, part = town.fit(kb)
    ((shortlister, held_out),) = rounds
    assert part.info["fitted_on"] == ("validation" if with_valid else "rehearsal")
    assert len(held_out) >= 50 and not are_stored(shortlister.typed.graph, held_out).any()
    assert np.array_equal(shortlister.patterns.counts.items, mine_patterns(shortlister.typed).counts.items)
    assert trained_on == ([] if with_valid else [shortlister.typed.graph])
    assert np.array_equal(fitted.patterns.counts.items, predictor.patterns.counts.items)


def test_relearned_vectors_owe_nothing_to_the_stored_ones(town, predictor):
    graph, other = open_vectors(town.folder / "kb")
    held_out, nodes = graph.facts()[::20], np.arange(len(graph.nodes))
    other.entities, other.relations = 2 * other.entities, 2 * other.relations
    reduced = rehearsal.without(graph, held_out)
    assert reduced.facts().tolist() == [fact for fact in graph.facts().tolist() if fact not in held_out.tolist()]
    these, those = (rehearsal.relearn(reduced, vectors, held_out).of(nodes) for vectors in (predictor.vectors, other))
    assert np.array_equal(these, those)


def test_a_large_graph_relearns_only_some_vectors_and_searches_through_faiss(town, predictor, monkeypatch):
    monkeypatch.setattr(rehearsal, "_MOST_RELEARNED", 1000)
    monkeypatch.setattr(space, "_MOST_SCANNED", 10)
    monkeypatch.setattr("kg_embed.prediction.held_out.ENOUGH", 200)
    graph, stored = predictor.graph, predictor.vectors.entities
    held_out = graph.facts()[::200]
    relearned = rehearsal.relearn(rehearsal.without(graph, held_out), predictor.vectors, held_out)
    moved = (relearned.of(np.arange(len(stored))) != stored).any(axis=1)
    assert moved[held_out[:, 0]].all() and not moved.all()
    assert first(town.fit(town.folder / "kb")[0], "person 12", "lives in").id == "city 4"


@pytest.mark.parametrize("turtle", [":a :knows :b .", ":a :age 4 . :b :age 7 . :c :knows :a . :b :knows :a ."])
def test_a_handful_of_facts_gives_no_confident_prediction(town, tmp_path, turtle):
    (tmp_path / "g.ttl").write_text(f"@prefix : <http://example.org/> . {turtle}")
    embed_kb(tmp_path / "g.ttl", tmp_path / "kb", settings=EmbedSettings(dim=8, epochs=2))
    tiny = town.fit(tmp_path / "kb")[0]
    for relation in tiny.graph.relations["id"].to_pylist():
        for head, unlikely in (("a", False), (None, False), (None, True)):
            found = predict(tiny, head, relation, None, 5, unlikely).results
            assert all(result.known or result.probability < 0.1 for result in found)
    assert first(tiny, None, "knows", "b" if "age" not in turtle else "a").known


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    features, right = rng.normal(size=(3, 5, shortlists.FEATURES)).astype(np.float16), np.eye(3, 5, dtype=bool)
    batch = Examples(features, np.ones((3, 5), bool), right, np.ones(3, int), np.array([0, 1, 1]))
    network = _untrained(batch, 2, rng)

    def loss():
        return -np.log(shares(network.logits(batch.features, batch.steps))[right]).mean()

    for name, gradient in network.gradients(batch).items():
        before, size = loss(), 0.003 / np.linalg.norm(gradient)
        network.weights[name] -= size * gradient
        assert before - loss() == pytest.approx(size * (gradient**2).sum(), rel=0.05)
        network.weights[name] += size * gradient


def test_what_is_missing_about_an_entity_needs_no_relation(predictor):
    best, *others = missing_about(predictor, "person 12", 10).results
    assert best.fact == ("person 12", "lives in", "city 4") and not best.known
    assert all(found.probability < 0.2 < best.probability for found in others)
    assert all(found.probability < 0.2 for found in missing_about(predictor, "person 0", 10).results)
