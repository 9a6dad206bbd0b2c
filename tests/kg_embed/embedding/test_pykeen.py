"""Agreement with PyKEEN: its scores, its evaluator's ranks, and its pipeline."""

import numpy as np
import pytest
import torch

from kg_embed.export import export
from kg_embed.prediction.evaluation import evaluate_links
from kg_embed.reading import read_facts
from kg_embed.training.link_test import LinkTest
from kg_embed.training.models import import_pykeen
from kg_embed.vectors import open_vectors


def test_the_exported_model_has_our_scores_and_ranks(grid, any_kb, tmp_path):
    export(any_kb, tmp_path / "out", "pykeen")
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.triples import TriplesFactory

    model = torch.load(tmp_path / "out" / "trained_model.pkl", weights_only=False)
    factory = TriplesFactory.from_path_binary(tmp_path / "out" / "training_triples")
    assert b"kg_embed" not in (tmp_path / "out" / "trained_model.pkl").read_bytes()
    graph, vectors = open_vectors(any_kb)
    node, relation = factory.entity_to_id["c3_4"], factory.relation_to_id["/grid/north"]
    assert graph.id(node) == "c3_4"
    theirs = [model.predict_t(torch.tensor([[node, relation]])), model.predict_h(torch.tensor([[relation, node]]))]
    for backward, scores in enumerate(theirs):
        ours = vectors.score(node, 2 * relation + backward, np.arange(len(graph.nodes)))
        np.testing.assert_allclose(ours, scores[0].detach(), rtol=1e-4, atol=1e-5)

    facts, evaluator = read_facts(graph, grid.test)[0], RankBasedEvaluator(clear_on_finalize=False)
    options = {"additional_filter_triples": factory.mapped_triples, "batch_size": 16, "use_tqdm": False}
    result = evaluator.evaluate(model, torch.from_numpy(facts).long(), **options)
    ranks = LinkTest(graph, facts, []).ranks(vectors.model, vectors.entities, vectors.relations)
    assert (
        ranks.tolist()
        == np.concatenate([*evaluator.ranks["tail", "realistic"], *evaluator.ranks["head", "realistic"]]).tolist()
    )
    metrics = evaluate_links(any_kb, grid.test).as_json()
    for name in ("mrr", "hits@1", "hits@10"):
        assert metrics[name] == pytest.approx(result.get_metric(name))


def test_ties_take_their_mean_rank_and_known_answers_are_no_rivals(embedded):
    graph, vectors = open_vectors(embedded())
    head, relation, tail = graph.facts()[0]
    wrong = [node for node in range(5) if node != tail]
    facts, known = np.array([[head, relation, wrong[0]]]), np.array([[head, relation, wrong[1]]])
    ranks = LinkTest(graph, facts, [known]).ranks("TransE", np.ones_like(vectors.entities), vectors.relations)
    assert ranks[0] == (1 + len(graph.nodes) - 2) / 2


@pytest.mark.filterwarnings("ignore:FusedTrainingLoop trains with the NSSA loss")
@pytest.mark.parametrize("loss", [{}, {"loss": "nssa", "loss_kwargs": {"margin": 3, "adversarial_temperature": 2}}])
def test_the_loop_runs_in_pykeens_pipeline(grid, loss):
    import_pykeen()
    from pykeen.pipeline import pipeline
    from pykeen.triples import TriplesFactory

    from kg_embed.training.loop import FusedTrainingLoop

    training = TriplesFactory.from_path(grid.train)
    testing = TriplesFactory.from_path(
        grid.test, entity_to_id=training.entity_to_id, relation_to_id=training.relation_to_id
    )
    options = {"training": training, "testing": testing, "training_loop": FusedTrainingLoop, "random_seed": 0}
    stopping = {"validation": testing, "stopper": "early", "stopper_kwargs": {"frequency": 30}} if loss else {}
    result = pipeline(model="TransE", epochs=60, use_tqdm=False, **options, **loss, **stopping)
    assert result.get_metric("mrr") > 0.4 and result.losses[-1] < result.losses[0]
    with pytest.raises(ValueError, match="trains TransE"):
        pipeline(model="DistMult", epochs=1, **options)
