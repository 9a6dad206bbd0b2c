"""A knowledge base and a ranker in format 1. Every later release must open these very files: never remake them."""

import shutil
from pathlib import Path

import pytest

from kgqa import KnowledgeBase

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


def test_the_ranker_gives_the_scores_that_it_gave(kb):
    ranked = kb.rank("what is the capital of france", ["paris is the capital", "rome"], features=[[3], [0]])
    assert [answer.score for answer in sorted(ranked.answers, key=lambda a: a.id)] == pytest.approx(
        [0.656, 0.625], abs=0.02
    )
    assert ["http://example.org/Paris"] in [found["answers"] for found in kb.candidates("the capital of france")]
