"""A knowledge base and a ranker in format 1. Every later release must open these very files: never remake them.

The expected figures are those that release 0.2.0 gives. The tolerance allows for other processors' int8 arithmetic.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logit

from kgqa import KnowledgeBase
from kgqa.ranker.path_scorer import FactScorer

FIXTURE = Path(__file__).parent / "format-1"


@pytest.fixture
def kb(tmp_path, monkeypatch):
    monkeypatch.setenv("KGQA_MODELS", str(FIXTURE / "models"))
    return KnowledgeBase(shutil.copytree(FIXTURE / "kb", tmp_path / "moved"))


def test_the_graph_and_its_vectors_are_whole(kb):
    graph = kb.index.graph
    assert (kb.info().entities, kb.info().literals, kb.info().facts) == (4, 2, 5)
    assert graph.text(graph.find("http://example.org/fr")) == "France"
    assert kb.predict("France", "capital").results[0].text == "Paris"
    scores = [kb.predict("France", "capital", tail).results[0].score for tail in ("Paris", "Rome", "Italy")]
    assert scores == pytest.approx([-0.0007, -7.3478, -7.5623], abs=1e-3)


@pytest.mark.parametrize(
    ("question", "votes", "log_odds"),
    [
        ("what is the capital of france", 0, [0.465, 0.508, 0.126, 0.579, 0.205]),
        ("what is the capital of france", 1000, [1.31, 1.45, 0.952, 1.466, 1.118]),
        ("rome", 3, [0.015, 0.106, -0.827, 0.599, -0.041]),
    ],
)
def test_sentences_get_the_scores_that_they_got(kb, question, votes, log_odds):
    sentences = ["paris is the capital", "rome", "the capital of italy is rome", "france", "what is the the the"]
    answers = kb.ranker.rank(question, sentences, features=[[votes]] * len(sentences)).answers
    assert logit([answer.score for answer in sorted(answers, key=lambda a: a.id)]) == pytest.approx(log_odds, abs=0.05)


def test_paths_get_the_scores_that_they_got(kb):
    scorer, question = FactScorer(kb.stored), "what is the capital of [MASK]"
    paths, blank = [(0,), (1,), (2,), (1, 0), (2, 1, 0)], np.zeros((3, 3, scorer.knowledge_width), np.float32)
    steps = scorer.encode_steps(["capital", "reverse of capital", "is"], blank)
    pairs = [(question, 0, *pair) for pair in zip(paths, scorer.fits(question, paths, steps), strict=True)]
    scored = scorer.score(pairs, steps, blank, (blank[0, :1], np.zeros(1, np.float32)))
    assert [pair.logit for pair in scored] == pytest.approx([11.487, 5.736, 9.797, -16.928, 10.086], abs=0.3)


def test_its_graph_gives_candidates(kb):
    assert ["http://example.org/Paris"] in [found["answers"] for found in kb.candidates("the capital of france")]


def test_it_is_queried_without_its_source_files(kb):
    assert kb.query({"follow": "capital", "of": "France"}).rows == [["Paris"]]
    assert sum(relation.count for relation in kb.schema().relations) == 5 and kb.schema().kinds


def test_a_ranker_keeps_what_its_labels_taught_it(tmp_path, monkeypatch):
    """Release 0.2.0 trained it on 34 questions about other countries, in which "label" and "reverse" were jargon."""
    monkeypatch.setenv("KGQA_MODELS", str(FIXTURE / "models"))
    lands = ["Sula", "Tora", "Ulva", "Vela"]
    (tmp_path / "lands.tsv").write_text("".join(f"{x}\tcapital\t{x}ton\n{x}\tborders\t{x} Sea\n" for x in lands))
    kb = KnowledgeBase(KnowledgeBase.build(tmp_path / "lands.tsv", tmp_path / "kb").folder, FIXTURE / "labelled")
    for land in lands:
        assert kb.ask(f"what is the label of {land}").rows == [[f"{land} Sea"]]
        assert kb.ask(f"what is the reverse of {land}").rows == [[f"{land}ton"]]
