from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from candidates.paths.search import SHORTLIST
from kgqa import KgqaError
from kgqa.answering.sentence_scorer import SentenceScorer
from kgqa.datasets import SentenceQuestion
from kgqa.ranker.backbone import Backbone
from kgqa.ranker.config import PAPER
from kgqa.ranker.network.bert import Batch, Bert
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.path_scorer import FactScorer
from kgqa.ranker.runtime import TextEmbedder
from kgqa.training.data import sentence_set
from kgqa.training.examples import FactExample, FactSet, SentenceExample, SentenceSet
from kgqa.training.objective import Objective
from kgqa.training.scores import ABSENT
from kgqa.training.validation import outputs, predict

KNOWLEDGE = np.pad(np.random.default_rng(0).normal(size=(2, 32)), ((1, 0), (0, 0))).astype(np.float32)
texts = st.lists(
    st.sampled_from(["who", "wrote", "paris", "is", "the", "capital", "qqq"]), min_size=1, max_size=40
).map(" ".join)


def sentence_logits(network, questions, linked=True):
    examples = [
        SentenceExample(
            q, a, np.ones(len(a), bool), [[(0, 2, 1)] * linked] * (len(a) + 1), np.zeros(len(a)), np.zeros((len(a), 0))
        )
        for q, a in questions
    ]
    with torch.no_grad():
        return (
            Objective(network).score(SentenceSet(examples, KNOWLEDGE, np.float32([0, 1, 1])), examples).logits.numpy()
        )


@pytest.fixture(scope="module")
def paper_network(tiny_config):
    return Network(replace(PAPER, fact_backbone=tiny_config.fact_backbone, word_dim=8, shared_dim=4)).eval()


def test_bert_agrees_with_transformers(tiny_config):
    from transformers import AutoModel, AutoModelForSequenceClassification

    ids = torch.tensor([[2, 9, 14, 3, 20, 3], [2, 7, 3, 0, 0, 0]])
    types, mask = torch.tensor([[0, 0, 0, 0, 1, 1], [0] * 6]), ids > 0
    inputs = {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}
    theirs = AutoModel.from_pretrained(tiny_config.fact_backbone.name)(**inputs).last_hidden_state[mask]
    assert torch.allclose(Bert(tiny_config.fact_backbone, 4)(ids, types, Batch(mask))[1], theirs, atol=0.01)
    scores = AutoModelForSequenceClassification.from_pretrained(tiny_config.sentence_backbone.name)(**inputs).logits
    ours = Bert(tiny_config.sentence_backbone, scores_pairs=True)(ids, types, Batch(mask))[2]
    assert torch.allclose(ours, scores[:, 0], atol=0.01)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(pair=st.tuples(texts, texts), others=st.lists(st.tuples(texts, texts), min_size=1, max_size=3))
def test_a_score_depends_on_neither_padding_nor_the_batch(busy_network, paper_network, pair, others):
    for network in (busy_network, paper_network):
        alone = sentence_logits(network, [(pair[0], [pair[1]])])
        together = sentence_logits(network, [(q, [a]) for q, a in (*others, pair)])
        assert together[-1, 0] == pytest.approx(alone[0, 0], abs=1e-4)


def test_linked_entities_change_the_score(busy_network):
    pair = [("who wrote", ["paris is the capital"])]
    assert abs(sentence_logits(busy_network, pair) - sentence_logits(busy_network, pair, linked=False)) > 1e-3


def test_onnx_gives_the_torch_scores_for_sentences(busy_network):
    answers = ["paris is the capital", "who", "the capital " * 30]
    expected = sentence_logits(busy_network, [("who wrote", answers)], linked=False)[0]
    scored = SentenceScorer(busy_network.stored()).score("who wrote", answers)
    assert [pair.logit for pair in scored] == pytest.approx(expected, abs=0.05)


def test_only_loose_matches_get_a_second_opinion(busy_network):
    answers = ["paris is the capital", "who wrote the book"]
    plain = busy_network.stored()
    asking = replace(plain, config=replace(plain.config, second_opinion_below=100.0, second_opinion_overlap=0.4))
    before, after = ([pair.logit for pair in SentenceScorer(r).score("who wrote it", answers)] for r in (plain, asking))
    assert abs(after[0] - before[0]) > 0.2 and after[1] == pytest.approx(before[1], abs=1e-4)
    question = SentenceQuestion("who wrote it", answers, [True, False], np.zeros((2, 0)))
    pairs = sentence_set([question], None, 32, TextEmbedder(plain))
    assert predict(Objective(Network.load(asking)), pairs).logits[0] == pytest.approx(after, abs=0.05)


def test_validation_shortlists_paths_by_the_current_weights(busy_network):
    steps = [
        "capital",
        "written by",
        "language",
        "born",
        "film",
        "river",
        "book",
        "paris",
        "london",
        "who",
        "the",
        "is",
    ]
    pool = FactSet([FactExample("who wrote [MASK]", [(step,) for step in range(len(steps))], len(steps))], steps)
    one_right = replace(pool, examples=[replace(pool.examples[0], gold=1)])
    objective = Objective(Network.load(busy_network.stored()))
    for _ in range(2):
        (output,) = outputs(objective, pool)
        best = output.first_stage.scores()[0].topk(SHORTLIST).indices.sort().values
        assert (output.logits[0] > ABSENT).nonzero()[:, 0].tolist() == best.tolist()
        assert predict(objective, one_right).logits[0] == pytest.approx(output.logits[0, best].numpy(), abs=1e-4)
        objective.network.facts.similarity.weight.data *= -1


def test_onnx_gives_the_torch_scores_for_paths(busy_network, child_processes):
    steps, paths, question = (
        ["capital", "reverse of written by", "language"],
        [(0,), (1, 2), (2, 1, 0)],
        "who wrote [MASK]",
    )
    step_knowledge = np.random.default_rng(1).normal(size=(3, 3, 32)).astype(np.float32)
    examples = [FactExample(question, paths, 1, 2), FactExample("is [MASK] the capital of paris", [(1,)], 1, 1)]
    with torch.no_grad():
        output = Objective(busy_network).score(FactSet(examples, steps, step_knowledge, KNOWLEDGE), examples)
    assert output.logits[1, 1] == ABSENT
    scorer = FactScorer(busy_network.stored())
    pairs = [(question, 2, path, fit) for path, fit in zip(paths, output.first_stage.scores()[0].tolist(), strict=True)]
    scored = scorer.score(
        pairs, scorer.encode_steps(steps, step_knowledge), step_knowledge, (KNOWLEDGE, np.float32([0, 1, 1]))
    )
    assert [pair.logit for pair in scored] == pytest.approx(output.logits[0].tolist(), abs=0.02)


def test_a_changed_backbone_is_named(busy_network, child_processes):
    stored = busy_network.stored()
    changed = replace(stored.config, fact_backbone=replace(stored.config.fact_backbone, sha256="0" * 64))
    with pytest.raises(KgqaError, match="has changed since this ranker was trained"):
        FactScorer(replace(stored, config=changed))


def test_damaged_weights_are_named(busy_network):
    with pytest.raises(KgqaError, match="damaged"):
        Network.load(replace(busy_network.stored(), weights=b"not safetensors"))


def test_models_are_found_in_a_folder_and_a_missing_one_says_what_to_do(tmp_path, monkeypatch):
    def offline(*arguments):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setenv("KGQA_MODELS", str(tmp_path))
    with pytest.raises(KgqaError, match="KGQA_MODELS=DIR"):
        Backbone("maker/model").file("config.json")
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text("{}")
    assert Backbone("maker/model").file("config.json") == tmp_path / "model/config.json"
