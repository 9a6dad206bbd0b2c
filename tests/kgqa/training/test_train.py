"""Mechanics, on tiny backbones."""

import csv
import json
import random
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load

from kg_embed.storage import store
from kgqa import KgqaError, KnowledgeBase, Ranker, TrainOptions
from kgqa.api import EXAMPLE_GRAPH
from kgqa.ranker.config import PAPER
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.stored import StoredRanker
from kgqa.training.examples import Examples, Paraphrase, SentenceExample, SentenceSet
from kgqa.training.objective import Objective
from kgqa.training.opinions import weigh_opinions
from kgqa.training.validation import Predictions, calibrate, fit_weight, predict

QUESTIONS, SENTENCES = EXAMPLE_GRAPH.with_name("questions.tsv"), EXAMPLE_GRAPH.with_name("sentences.tsv")


@pytest.fixture(scope="module")
def tiny(tiny_config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    with store.write(folder) as transaction:
        Network(tiny_config).stored().save(transaction)
    return folder


@pytest.fixture(autouse=True)
def narrow_paper_model(monkeypatch):
    widths = dict.fromkeys(("word_dim", "knowledge_dim", "filters", "shared_dim", "hidden_dim"), 8)
    monkeypatch.setattr("kgqa.training.fitting.PAPER", replace(PAPER, **widths))


@pytest.fixture
def kb(own_kb, tiny):
    with store.write(own_kb.folder) as transaction:
        StoredRanker.open(tiny).save(transaction)
    return KnowledgeBase(own_kb.folder)


@pytest.fixture(scope="module")
def votes(tmp_path_factory):
    """Only the `votes` column tells the right answer."""
    path, rng = tmp_path_factory.mktemp("votes") / "votes.csv", random.Random(0)
    words = ["paris", "london", "river", "film", "capital", "book", "born"]
    with path.open("w", newline="") as file:
        csv.writer(file).writerow(["question", "answer", "label", "votes"])
        for question, answer in ((q, a) for q in range(80) for a in range(4)):
            row = [
                f"what is {question}",
                " ".join([*rng.choices(words, k=4), str(answer)]),
                int(answer == question % 4),
            ]
            csv.writer(file).writerow([*row, 50 * row[2] + rng.randrange(5)])
    return path


def changed(before, after):
    old, new = load(before.weights), load(after.weights)
    return {key.removeprefix("heads.").split(".")[0] for key in old if not np.array_equal(old[key], new[key])}


@pytest.fixture
def network_alone(monkeypatch):
    """However few the labels, they train the network, and its own dev decides. test_labels.py covers the rest."""
    monkeypatch.setattr("kgqa.training.labels.LEAST_TO_TRAIN", 2)
    monkeypatch.setattr("kgqa.training.fitting.GraphLabels", lambda index, start, labels, *_: _Unchosen(labels))


class _Unchosen:
    def __init__(self, labels):
        self.for_the_network = lambda: {name: [label.question for label in labels[name]] for name in labels}

    def __bool__(self):
        return False


def test_generated_questions_teach_the_papers_model(kb, tmp_path):
    (tmp_path / "same.tsv").write_text("who wrote it\twho is its author\nwhere was he born\twhat is his birthplace\n")
    report = kb.train(
        TrainOptions(preset="paper", generated=200, epochs=1, paraphrases=tmp_path / "same.tsv"), tmp_path / "out"
    )
    assert report.installed and [score.name for score in report.scores] == ["generated questions"]
    assert kb.stored.config.encoder == "lstm" and not kb.stored.config.labelled_facts


def test_both_tasks_train_together(kb, network_alone):
    start = kb.stored
    report = kb.train(TrainOptions(facts=[QUESTIONS], sentences=[SENTENCES], epochs=8))
    assert report.installed and [score.metric for score in report.scores] == ["accuracy", "map"]
    assert changed(start, kb.stored) == {"facts", "sentences", "shared"} and kb.stored.config.labelled_facts


def test_task_trains_one_task_of_the_two_that_have_files(kgqa, tiny, votes, tmp_path):
    (tmp_path / "relations.txt").write_text("capital\nwritten by\n")
    pools = (f"1\t2\twhat is the capital {at} of <e>\n2\t1\twho wrote {at} <e>\n" for at in range(20))
    (tmp_path / "pools.txt").write_text("".join(pools))
    files = f"--facts pools.txt --relations relations.txt --sentences {votes}"
    for task, metric, more in (("facts", "accuracy", ""), ("sentences", "map", "--feature votes")):
        report = json.loads(kgqa(f"train --ranker {tiny} {files} {more} --task {task} --out {task} --json").out)
        assert [score["metric"] for score in report["scores"]] == [metric]
        assert changed(StoredRanker.open(tiny), StoredRanker.open(tmp_path / task)) == {task}
    assert "needs a file given with --sentences" in kgqa(f"train --ranker {tiny} --task sentences --out x", 2).err


def test_fresh_starts_from_the_shipped_weights(kgqa, tiny, busy_network, votes, tmp_path, monkeypatch):
    monkeypatch.setattr("kgqa.training.fitting.SHIPPED", tiny)
    with store.write(tmp_path / "own") as transaction:
        busy_network.stored().save(transaction)
    for option, start in (("", tmp_path / "own"), ("--fresh", tiny)):
        kgqa(f"train --ranker own --sentences {votes} --feature votes --epochs 1 --out out{option} {option}")
        assert changed(StoredRanker.open(start), StoredRanker.open(tmp_path / f"out{option}")) <= {"sentences"}
    assert "facts" in changed(StoredRanker.open(tiny), StoredRanker.open(tmp_path / "own"))


def test_feature_columns_join_the_head(tiny, votes, tmp_path):
    ranker = Ranker(tiny)
    report = ranker.train(TrainOptions(sentences=[votes], features=["votes"], epochs=6), tmp_path / "out")
    assert report.scores[0].before < 0.8 < report.scores[0].after
    assert ranker.rank("what is it", ["paris", "paris"], features=[[1], [52]]).answers[0].id == 1
    calibration = {task: tuple(values) for task, values in ranker.stored.config.calibration.items()}
    assert calibration["facts"] == (1, 0) and calibration["sentences"] != pytest.approx((1, 0), abs=0.05)
    again = ranker.train(TrainOptions(sentences=[votes], preset="paper", epochs=0.1), tmp_path / "out")
    assert again.scores[0].before == pytest.approx(report.scores[0].after, abs=0.03) and not again.installed


@pytest.mark.parametrize("label", [0, 1])
def test_sentences_of_one_label_are_refused(tiny, tmp_path, label):
    rows = "".join(f"what is {at},{answer},{label}\n" for at in range(9) for answer in ("paris", "rome"))
    (tmp_path / "faq.csv").write_text("question,answer,label\n" + rows)
    with pytest.raises(KgqaError, match="a right and a wrong sentence"):
        Ranker(tiny).train(TrainOptions(sentences=[tmp_path / "faq.csv"]), tmp_path / "out")


def test_paraphrases_are_refused_where_their_effect_would_go_unmeasured(tiny, votes, tmp_path):
    with pytest.raises(KgqaError, match="fact task"):
        Ranker(tiny).train(TrainOptions(sentences=[votes], paraphrases=votes), tmp_path / "out")


@pytest.mark.parametrize("helps", [True, False])
def test_dev_decides_how_much_the_other_opinions_count(tiny, helps):
    network, labels = Network.load(StoredRanker.open(tiny)), np.array([True, False])
    network.configure(graph_vote=1.0, second_opinion_below=-100.0 if helps else 100.0)
    signal, blank = (labels == helps).astype("f"), np.zeros((1, 32), "f")
    by_meaning = SentenceExample("who", ["paris"] * 2, labels, [[]] * 3, signal, np.zeros((2, 0)))
    by_graph = replace(by_meaning, similarity=signal * 0, votes=signal)
    weigh_opinions(Objective(network), [SentenceSet([by_meaning, by_graph] * 10, blank, np.zeros(1, "f"))])
    assert (network.config.second_opinion_below > 0) == helps
    assert network.config.graph_vote > 1 if helps else network.config.graph_vote == 0


def test_the_graphs_vote_changes_no_score_on_dev(tiny):
    network, labels = Network.load(StoredRanker.open(tiny)), np.array([True, False])
    network.configure(graph_vote=5.0)
    example = SentenceExample("who", ["paris"] * 2, labels, [[]] * 3, np.zeros(2), np.zeros((2, 0)), labels * 1.0)
    (logits,) = predict(Objective(network), SentenceSet([example], np.zeros((1, 32)), np.zeros(1, "f"))).logits
    assert logits[0] == pytest.approx(logits[1], abs=1e-4)


def test_a_worse_ranker_is_not_installed(own_kb, tmp_path, network_alone):
    report = own_kb.train(TrainOptions(facts=[QUESTIONS], preset="paper", epochs=0.01))
    assert report.scores[0].after < report.scores[0].before and not report.installed
    assert "ranker" not in own_kb.info().parts and own_kb.stored.config.encoder == "transformer"
    Ranker().train(TrainOptions(sentences=[SENTENCES], preset="paper", epochs=0.01), tmp_path / "weak")
    from_weak = KnowledgeBase(own_kb.folder, tmp_path / "weak").train(TrainOptions(facts=[QUESTIONS], epochs=0.01))
    assert from_weak.scores[0].before > 0.5 and not from_weak.installed


def test_the_paper_preset_reads_word_vectors(kb, tmp_path):
    rng = random.Random(0)
    words = ["the", "capital", "of", "\xa0", "who", "wrote"]
    lines = (f"{word} {rng.random()} {rng.random()} {rng.random()}\n" for word in words)
    (tmp_path / "glove.txt").write_text("".join(lines), encoding="utf-8")
    options = TrainOptions([QUESTIONS], [SENTENCES], preset="paper", word_vectors=tmp_path / "glove.txt", epochs=1)
    kb.train(replace(options, without_views=["word"]), tmp_path / "paper")
    assert (kb.stored.config.encoder, kb.stored.config.word_vectors) == ("lstm", (10, 3))
    assert len(kb.rank("who wrote it", ["the capital", "zzz"], explain=True).explanation.answer.views) == 5
    assert kb.candidates("What is the capital of France?")
    (tmp_path / "glove.txt").write_text("the 1 2 3\nof 1 x 3\n")
    with pytest.raises(KgqaError, match="line 2"):
        kb.train(options, tmp_path / "other")


KILLED = """import os, signal, sys, kgqa
def progress(stage, done, total):
    if done > total / 2:
        os.kill(os.getpid(), signal.SIGKILL)
kgqa.Ranker(sys.argv[1]).train(kgqa.TrainOptions(sentences=[sys.argv[2]], features=["votes"]), sys.argv[1], progress)
"""


def test_a_killed_run_keeps_the_old_ranker_and_resumes_to_the_same_result(tiny, votes, tmp_path):
    killed, whole = (shutil.copytree(tiny, tmp_path / name) for name in ("killed", "whole"))
    assert subprocess.run([sys.executable, "-c", KILLED, killed, votes]).returncode == -signal.SIGKILL
    assert StoredRanker.open(killed).digest == StoredRanker.open(tiny).digest
    options, steps = TrainOptions(sentences=[str(votes)], features=["votes"]), []
    Ranker(killed).train(options, killed, lambda stage, done, total: steps.append(done))
    Ranker(whole).train(options, whole)
    assert steps[0] > 1
    assert StoredRanker.open(killed).weights == StoredRanker.open(whole).weights != StoredRanker.open(tiny).weights


def test_two_workers_train_one_ranker_and_resume_after_one_dies(tiny, votes, tmp_path):
    def torchrun(*arguments):
        launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
        return subprocess.run([sys.executable, *launch, *arguments], capture_output=True, text=True, timeout=200)

    out = shutil.copytree(tiny, tmp_path / "out")
    (tmp_path / "killed.py").write_text(KILLED.replace("total / 2", "total / 2 and os.environ['RANK'] == '1'"))
    assert torchrun(tmp_path / "killed.py", out, votes).returncode
    assert StoredRanker.open(out).digest == StoredRanker.open(tiny).digest
    done = torchrun(
        "-m", "cli", "train", "--ranker", out, "--sentences", votes, "--feature", "votes", "--out", out, "--json"
    )
    assert done.returncode == 0 and "Resuming from step" in done.stderr, done.stderr
    assert json.loads(done.stdout)["scores"][0]["after"] > 0.8


def test_an_opinion_weighs_what_it_is_worth():
    rng = np.random.default_rng(0)
    labels = [np.arange(5) == 0] * 400
    logits, useful, useless = ([(size * row + rng.normal(size=5)).astype("f") for row in labels] for size in (1, 2, 0))
    assert fit_weight(Predictions(logits, labels), useful, 10) == pytest.approx(2, abs=0.5)
    assert fit_weight(Predictions(logits, labels), useless, 10) == pytest.approx(0, abs=0.2)


def test_calibration_finds_the_scale_and_bias_that_drew_the_labels():
    rng = np.random.default_rng(0)
    logits = rng.normal(scale=3, size=(2000, 4)).astype("f")
    sentences = rng.random(logits.shape) < 1 / (1 + np.exp(1 - 0.5 * logits))
    assert calibrate(Predictions([*logits], [*sentences]), False, (1, 0)) == pytest.approx((0.5, -1), abs=0.06)
    # One path is right, or none, which has the logit 0. Gumbel noise draws from the softmax.
    right = (np.pad(0.5 * logits, ((0, 0), (0, 1))) + rng.gumbel(size=(2000, 5))).argmax(axis=1)
    paths = right[:, None] == np.arange(4)
    assert calibrate(Predictions([*logits], [*paths]), True, (1, 0.3)) == pytest.approx((0.5, 0.3), abs=0.06)
    one_question = Predictions([np.float32([1, -1])], [np.array([False, True])])
    assert calibrate(one_question, False, (1, 2)) == pytest.approx((1, 2), abs=0.15)


def test_no_question_is_in_both_parts():
    examples = [Paraphrase(text, "") for at in range(50) for text in (f"Question {at}?", f"question {at}")]
    for count in (4, 100):
        train, dev = Examples(examples[:count]).split(0.1)
        assert train.examples and dev.examples and len(dev.examples) % 2 == 0
        assert not {e.question for e in train.examples} & {e.question.lower().rstrip("?") for e in dev.examples}
