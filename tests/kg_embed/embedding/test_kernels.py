"""One contract for both kernels: PyKEEN's loss, autograd's gradient, and Adagrad's step."""

import os

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.settings import Recipe
from kg_embed.training import cpu_kernel
from kg_embed.training.models import make_model, weights_of
from kg_embed.training.partitions import rounds
from kg_embed.training.step import FROZEN_SUM, Bucket, Rule, Tables, block_size

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import, which other tests cause by way of torch.

RULE = Rule(margin=3.0, temperature=2.0, rate=0.01, floor=0.0)


@pytest.fixture(params=["numba", "triton"])
def train(request):
    """Train copies of the tables, and return them with the loss. Without a GPU, Triton's interpreter runs."""
    device, function = "cpu", cpu_kernel.train_edges
    if request.param == "triton":
        device = "cuda" if torch.cuda.is_available() else "cpu"
        function = pytest.importorskip("kg_embed.training.gpu_kernel").train_edges

    def run(tables, edges, negatives, rule):
        tables = Tables(*(torch.tensor(table, device=device) for table in tables))
        inputs = [np.array(rows, np.int32) for rows in (edges, negatives)]
        if request.param == "triton":
            inputs = [torch.tensor(rows, device=device) for rows in inputs]
        loss = function(tables, *inputs, rule)
        return Tables(*(table.cpu().numpy() for table in tables)), loss

    return run


def random_tables(dim, entities=80, total=0.1):
    rng = np.random.default_rng(dim)
    vectors = [(rng.normal(size=(rows, dim)) * 2.5 / dim).astype(np.float32) for rows in (entities, 3)]
    return Tables(*vectors, *(np.full(len(table), total, np.float32) for table in vectors))


def reference_step(tables, edge, negatives):
    """Update the tables in place with PyKEEN's model and loss, and return the loss."""
    recipe = Recipe("TransE", tables.entities.shape[1], 1, len(negatives), *RULE[:3], 0)
    model = make_model(recipe, tables.entities, tables.relations)
    anchor, step, target = edge
    facts = torch.tensor([[anchor, relation_of(step), end] for end in (target, *negatives)])
    scores = model.score_hrt(facts.flip(1) if is_backward(step) else facts)
    loss = model.loss.process_slcwa_scores(scores[:1], scores[1:].T)
    (2 * loss).backward()  # PyKEEN halves the sum of the two terms.
    for weight, table, sums in zip(weights_of(model), tables[:2], tables[2:], strict=True):
        gradient = weight.grad.numpy()
        sums += (gradient**2).mean(axis=1)
        table -= RULE.rate * gradient / np.sqrt(sums)[:, None]
    return loss.item()


@pytest.mark.parametrize(("dim", "k"), [(100, 1), (7, 3), (256, 41)])
def test_a_step_is_pykeens_loss_and_autograds_gradient(train, dim, k):
    expected = random_tables(dim)
    edges = [(0, 2, 1), (2, 5, 0), (1, 3, 3)]
    negatives = 4 + np.random.default_rng(0).permutation(76)[: 3 * k if k == 1 else k].reshape(-1, k)
    found, loss = train(expected, edges, negatives, RULE)
    losses = [reference_step(expected, edge, negatives[i // block_size(k)]) for i, edge in enumerate(edges)]
    assert loss == pytest.approx(losses[0], rel=1e-3)
    for table, wanted, start in zip(found, expected, random_tables(dim), strict=True):
        assert np.abs(wanted - start).max() > 1e-3
        np.testing.assert_allclose(table - start, wanted - start, rtol=5e-3, atol=2e-5)


def test_the_true_answer_is_not_its_own_negative(train):
    tables = random_tables(16)
    with_answer, _ = train(tables, [(0, 0, 1)], [[5, 1, 6]], RULE)
    without, _ = train(tables, [(0, 0, 1)], [[5, 6]], RULE)
    np.testing.assert_allclose(with_answer.entities, without.entities, atol=1e-6)


def test_sampling_light_negatives_keeps_their_total_push(train):
    tables = random_tables(16, total=1e4)
    edges, negatives = [(0, 0, 1)] * 16, [range(10, 74)]
    exact, sampled = (
        np.abs(train(tables, edges, negatives, RULE._replace(floor=floor))[0].entities - tables.entities)[10:].sum(1)
        for floor in (0.0, 0.1)
    )
    assert np.count_nonzero(sampled) < np.count_nonzero(exact)
    assert sampled.sum() == pytest.approx(exact.sum(), rel=0.03)


def test_frozen_rows_stay_exactly(train):
    tables = random_tables(16, total=FROZEN_SUM)
    tables.entity_sums[0] = 0.1
    found, _ = train(tables, [(0, 0, 1)], [[5, 6]], RULE)
    assert (found.entities != tables.entities).any(axis=1).nonzero()[0].tolist() == [0]
    assert np.array_equal(found.relations, tables.relations)


def test_gpu_programs_share_out_every_fact_once(monkeypatch):
    gpu_kernel = pytest.importorskip("kg_embed.training.gpu_kernel")
    monkeypatch.setattr(gpu_kernel, "_FACTS_A_PROGRAM", 8)
    monkeypatch.setattr(gpu_kernel, "_CHUNK", 29)
    device, start = "cuda" if torch.cuda.is_available() else "cpu", random_tables(4, entities=81)
    start.entities[80] = 1e3  # The one negative is too far away to matter.
    facts = np.int32([[2 * i, i, 2 * i + 1] for i in range(40)])
    start = start._replace(relations=start.entities[:40] / 2, relation_sums=start.entity_sums[:40].copy())
    found = Tables(*(torch.tensor(table, device=device) for table in start))
    inputs = [torch.tensor(array, device=device) for array in (facts, np.int32([80]))]
    gpu_kernel.train_bucket(found, *inputs, 3, RULE, seed=0)
    cpu_kernel.train_bucket(start, Bucket(facts, np.int32([80])), 3, RULE, seed=0, threads=1)
    for table, wanted in zip(found, start, strict=True):
        np.testing.assert_allclose(table.cpu(), wanted, rtol=1e-3, atol=1e-5)


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.integers(1, 3000), st.integers(0, 2**32))
def test_an_epoch_visits_every_fact_once(count, seed):
    facts = np.arange(3 * count, dtype=np.int32).reshape(-1, 3)
    keys = np.random.default_rng(seed).integers(2**63, size=4, dtype=np.uint64)
    edges = np.empty_like(facts)
    cpu_kernel._draw_edges(facts, 0, keys, edges[: count // 2])
    cpu_kernel._draw_edges(facts, count // 2, keys, edges[count // 2 :])
    backward = is_backward(edges[:, 1]) == 1
    edges[:, 1] >>= 1
    edges[backward] = edges[backward, ::-1]
    assert np.array_equal(edges[edges[:, 0].argsort()], facts)
    if count > 500:
        assert 0.4 < backward.mean() < 0.6
        assert abs(np.corrcoef(edges[:, 0], facts[:, 0])[0, 1]) < 0.2


@given(st.integers(1, 20))
@settings(derandomize=True)
def test_rounds_hold_every_pair_once_and_no_partition_twice(half):
    schedule = rounds(2 * half)
    assert all(sorted(np.ravel(pairs)) == list(range(2 * half)) for pairs in schedule)
    assert len({pair for pairs in schedule for pair in pairs}) == half * (2 * half - 1) == half * len(schedule)
