"""Each view against its equation, written out position by position."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from kgqa.ranker.config import VIEWS, RankerConfig
from kgqa.ranker.network.attention import MultiViewAttention, Side
from kgqa.ranker.network.head import KnowledgeEncoder, overlap

CONFIG = RankerConfig(embedding_dim=3, knowledge_dim=4, word_dim=5, filters=3, shared_dim=1)


def softmax(values):
    return np.exp(values) / np.exp(values).sum()


def side(length):
    """Two positions of padding hold noise, which must not matter."""
    return Side((torch.arange(length + 2) < length)[None], *(torch.randn(1, length + 2, w) for w in (3, 4, 5, 6, 2)))


@pytest.fixture
def worked():
    torch.manual_seed(0)
    attention = MultiViewAttention(CONFIG).requires_grad_(False)
    for parameter in attention.parameters():
        parameter.normal_(std=0.5)
    q, a = side(3), side(4)
    return attention, q, a, *(weights[0].numpy() for weights in attention(q, a))


@pytest.mark.parametrize(
    ("view", "level"), [("word", "word_embeddings"), ("knowledge", "knowledge_embeddings"), ("co-attention", "shared")]
)
def test_two_way_views_follow_equations_10_to_12_and_19_to_21(worked, view, level):
    attention, q, a, q_weights, a_weights = worked
    u = attention.views[view].u.numpy()
    m = np.array(
        [[np.tanh(x @ u @ y) for y in getattr(a, level)[0, :4].numpy()] for x in getattr(q, level)[0, :3].numpy()]
    )
    assert q_weights[VIEWS.index(view)] == pytest.approx([*softmax(m.max(axis=1)), 0, 0], abs=1e-6)
    assert a_weights[VIEWS.index(view)] == pytest.approx([*softmax(m.max(axis=0)), 0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("view", "level", "pool"), [("semantic", "words", np.mean), ("knowledge-semantic", "knowledge", np.max)]
)
def test_semantic_views_follow_equations_13_to_18(worked, view, level, pool):
    attention, q, a, q_weights, a_weights = worked
    big_q, big_a, small_q, small_a = (parameter.numpy() for parameter in attention.views[view].parameters())
    h_q, h_a = getattr(q, level)[0, :3].numpy(), getattr(a, level)[0, :4].numpy()
    for_q = [small_q[0] @ np.tanh(big_a @ pool(h_a, axis=0) + big_q @ h) for h in h_q]
    for_a = [small_a[0] @ np.tanh(big_q @ pool(h_q, axis=0) + big_a @ h) for h in h_a]
    assert q_weights[VIEWS.index(view)] == pytest.approx([*softmax(for_q), 0, 0], abs=1e-6)
    assert a_weights[VIEWS.index(view)] == pytest.approx([*softmax(for_a), 0, 0], abs=1e-6)


def test_fusion_follows_equation_22(worked):
    a_weights = worked[-1]
    assert a_weights[5] == pytest.approx([*softmax(a_weights[:5, :4].sum(axis=0)), 0, 0], abs=1e-6)


def test_no_views_is_average_pooling():
    q_weights, _ = MultiViewAttention(replace(CONFIG, views=()))(side(4), side(2))
    assert q_weights.tolist() == [[[0.25, 0.25, 0.25, 0.25, 0, 0]]]


def test_knowledge_encoder_follows_equations_3_to_6():
    torch.manual_seed(0)
    encoder, x = KnowledgeEncoder(CONFIG).requires_grad_(False), torch.randn(3, 4)
    two, three = encoder.filters
    maps = [(two.weight * x[1:3].T).sum((1, 2)) + two.bias, (three.weight * x.T).sum((1, 2)) + three.bias]
    assert torch.allclose(encoder(x[None])[0, 1], encoder.join(torch.cat(maps).tanh()), atol=1e-6)


def test_overlap_is_the_weighted_share_of_the_question():
    weights = torch.tensor([[0.0, 0], [1, 1], [1, 3], [1, 4]])
    assert overlap(torch.tensor([[1, 2, 0]]), torch.tensor([[2, 3, 2, 0]]), weights).tolist() == [[0.5, 0.75]]
