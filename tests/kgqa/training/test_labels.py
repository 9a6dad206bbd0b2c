"""What `train` does with no labels, with a few and with many, on the example shop with the shipped ranker."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from kgqa import KnowledgeBase, TrainOptions


@pytest.fixture
def kb(shop, tmp_path):
    return KnowledgeBase(shutil.copytree(shop.folder, tmp_path / "kb"))


def write_rows(path, labels):
    path.write_text("".join(json.dumps({"question": text, "rows": rows}) + "\n" for text, rows in labels))
    return path


@pytest.fixture
def many(shop, tmp_path, monkeypatch):
    """In this shop, what a product is "worth" is its stock, and not its price."""
    monkeypatch.setattr("kgqa.training.labels.LEAST_TO_TRAIN", 30)
    monkeypatch.setattr("kgqa.training.choosing._REHEARSALS", 32)
    monkeypatch.setattr("kgqa.training.choosing._CHANCE_LOSS", 0.3)  # So few are held out.
    stocks = shop.rows({"table": {"all": "product"}, "columns": ["$each", {"follow": "stock"}]})
    labels = [(f"Which products are worth over {n + 1}?", [[p] for p, s in stocks if s > n + 1]) for _, n in stocks]
    labels += [(f"Which products are worth under {n + 2}?", [[p] for p, s in stocks if s < n + 2]) for _, n in stocks]
    return write_rows(tmp_path / "many.jsonl", labels)


def test_with_no_labels_the_ranker_is_left_alone(kgqa, kb):
    before = (kb.folder / "manifest.json").read_bytes()
    assert "left as it was" in kgqa("train").out
    assert (kb.folder / "manifest.json").read_bytes() == before
    assert not json.loads(kgqa("train --out copy --json").out)["installed"]
    assert KnowledgeBase(kb.folder, "copy").stored.digest == kb.stored.digest


@pytest.mark.parametrize("out", [None, "elsewhere"])
def test_a_few_labels_become_lessons(kb, tmp_path, out):
    labels = [("How deep is clay pot?", [[95]]), ("What is the price of pine board?", [[12]]), ("Who?", [["Nobody"]])]
    start = kb.stored.digest
    report = kb.train(TrainOptions(facts=[write_rows(tmp_path / "few.jsonl", labels)]), out and tmp_path / out)
    assert (report.installed, report.lessons, kb.stored.digest) == (False, 1, start)
    assert kb.ask("How deep is hemp rope?").rows == [[210]]
    assert len(KnowledgeBase(kb.folder).lessons()) == (0 if out else 1)


def test_many_labels_of_rows_tune_the_parser(kb, many):
    report = kb.train(TrainOptions(facts=[many]))
    whole = next(score for score in report.scores if score.name == "whole answers")
    assert report.installed and whole.after > whole.before and not kb.lessons()
    assert kb.stored.own_parser and not kb.stored.config.labelled_facts
    result = kb.ask("Which products are worth over 400?")
    assert sorted(result.rows) == [["copper nails"], ["roof tile"]]
    assert kb.ask("Which product has the highest price?").rows == [["oak beam"]]


def test_a_parser_that_answers_worse_is_not_installed(kb, many, monkeypatch):
    def contrary(start, *_):
        return replace(
            start, judge=start.judge | {name: (-np.array(start.judge[name])).tolist() for name in ("direct", "output")}
        )

    monkeypatch.setattr("kgqa.training.choosing.adapt_parser", contrary)
    report = kb.train(TrainOptions(facts=[many]))
    assert not report.installed and report.scores[-1].after < report.scores[-1].before
    assert "ranker" not in KnowledgeBase(kb.folder).snapshot.parts
