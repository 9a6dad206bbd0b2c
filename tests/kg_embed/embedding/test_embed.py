import json
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from kg_embed.embed import embed_kb
from kg_embed.errors import KgqaError
from kg_embed.info import describe_kb
from kg_embed.prediction.evaluation import evaluate_links
from kg_embed.settings import EmbedSettings, parse_size
from kg_embed.storage import store
from kg_embed.training import job
from kg_embed.update import update_kb
from kg_embed.vectors import open_vectors

KILLED_AT_EPOCH_25 = """
import os, sys
from kg_embed.embed import embed_kb
from kg_embed.settings import EmbedSettings
settings = EmbedSettings(dim=32, epochs=60, negatives=16, threads=1, device="cpu", checkpoint_seconds=0)
embed_kb(*sys.argv[1:], settings=settings, progress=lambda stage, done, total: done == 25 and os.kill(os.getpid(), 9))
"""


def add_parts(kb):
    with store.write(kb) as transaction:
        transaction.new_part("ranker").put_array("weights", np.ones(1))
        transaction.new_part("links", built_from=["graph", "vectors"]).put_array("names", np.ones(1))


def interrupt_at(epoch):
    def progress(stage, done, total):
        if done == epoch:
            raise KeyboardInterrupt

    return progress


def test_held_out_facts_are_predicted(grid, any_kb):
    """Chance is 0.03. DistMult cannot tell east from west, and TransE often ranks the entity itself first."""
    least = {"TransE": 0.45, "RotatE": 0.55, "DistMult": 0.3, "ComplEx": 0.65}[describe_kb(any_kb).model]
    assert evaluate_links(any_kb, grid.test).mrr > least


@pytest.mark.parametrize("size", [1, 3, 20])
def test_defaults_learn_a_handful_of_facts_without_a_warning(tmp_path, capfd, size):
    (tmp_path / "g.tsv").write_text("".join(f"person {i}\tlives in\ttown {i % 6}\n" for i in range(size)))
    embed_kb(tmp_path / "g.tsv", tmp_path / "kb")
    graph, vectors = open_vectors(tmp_path / "kb")
    for i in range(size):
        others = np.delete(np.arange(len(graph.nodes)), person := graph.find(f"person {i}"))
        assert graph.id(others[vectors.score(person, 0, others).argmax()]) == f"town {i % 6}"
    assert capfd.readouterr().err == ""


def test_a_killed_run_resumes_to_the_same_vectors(grid, embedded, tmp_path):
    kb = tmp_path / "kb"
    assert subprocess.run([sys.executable, "-c", KILLED_AT_EPOCH_25, grid.train, kb]).returncode == -9
    with pytest.raises(KgqaError, match="no knowledge base"):
        open_vectors(kb)
    (kb / "checkpoint.kgqa" / "mine.txt").write_text("not kgqa's")
    assert grid.embed(kb).training.resumed_after == 25
    assert np.array_equal(open_vectors(kb)[1].entities, open_vectors(embedded())[1].entities)
    assert [path.name for path in (kb / "checkpoint.kgqa").iterdir()] == ["mine.txt"]


@pytest.mark.parametrize("changes", [{"model": "RotatE"}, {"max_memory": 8000}], ids=["stock loop", "partitions"])
def test_an_interrupted_run_resumes_to_the_same_vectors(grid, tmp_path, changes):
    grid.embed(tmp_path / "whole", epochs=3, **changes)
    with pytest.raises(KeyboardInterrupt):
        grid.embed(tmp_path / "cut", interrupt_at(2), epochs=3, checkpoint_seconds=0, **changes)
    assert grid.embed(tmp_path / "cut", epochs=3, **changes).training.resumed_after == 2
    whole, cut = (open_vectors(tmp_path / name)[1] for name in ("whole", "cut"))
    assert np.array_equal(whole.entities, cut.entities) and np.array_equal(whole.relations, cut.relations)
    assert not (tmp_path / "cut" / "checkpoint.kgqa").exists()


def test_a_checkpoint_is_used_only_for_its_own_settings_and_when_whole(grid, kb):
    before = (kb / "manifest.json").read_text()
    with pytest.raises(KeyboardInterrupt):
        grid.embed(kb, interrupt_at(2), epochs=3, checkpoint_seconds=0)
    assert (kb / "manifest.json").read_text() == before
    file = next((kb / "checkpoint.kgqa").glob("*-entities.bin"))
    file.write_bytes(file.read_bytes()[::-1])
    assert grid.embed(kb, epochs=3).training.resumed_after == 0
    with pytest.raises(KeyboardInterrupt):
        grid.embed(kb, interrupt_at(2), epochs=3, checkpoint_seconds=0)
    assert grid.embed(kb, epochs=3, seed=1).training.resumed_after == 0


@pytest.mark.parametrize("max_memory", [None, 12_000])
def test_validation_stops_early_and_keeps_the_best_epoch(grid, tmp_path, max_memory):
    """The validation facts are false, so training can only make their MRR wander."""
    valid, epochs = tmp_path / "valid.tsv", []
    valid.write_text("".join(f"c{i}_2\t/grid/east\tc{i}_11\n" for i in range(12)) + "moon\t/grid/east\tc1_1\n")
    summary = grid.embed(
        tmp_path / "kb", lambda stage, done, total: epochs.append(done), valid=valid, epochs=20, max_memory=max_memory
    )
    assert max(epochs) == summary.training.epoch + 4 < 20
    assert evaluate_links(tmp_path / "kb", valid).mrr == pytest.approx(summary.training.valid_mrr)
    assert summary.valid_unseen == 1


def test_only_overwrite_replaces_a_different_graph_and_its_ranker(grid, kb):
    add_parts(kb)
    (kb / "notes.txt").write_text("mine")
    quick = replace(grid.settings, epochs=1)
    with pytest.raises(KgqaError, match="different graph.*--overwrite"):
        embed_kb(grid.test, kb, settings=quick)
    with pytest.raises(KgqaError, match="missing.tsv"):
        embed_kb(kb / "missing.tsv", kb, settings=quick, overwrite=True)
    assert set(describe_kb(kb).parts) == {"graph", "vectors", "ranker", "links"}
    embed_kb(grid.train, kb, settings=quick, overwrite=True)
    assert set(describe_kb(kb).parts) == {"graph", "vectors", "ranker"}
    embed_kb(grid.test, kb, settings=quick, overwrite=True)
    assert set(describe_kb(kb).parts) == {"graph", "vectors"} and describe_kb(kb).facts == 40
    assert (kb / "notes.txt").read_text() == "mine"


def test_an_updated_graph_is_the_same_graph_as_its_files(grid, kb, tmp_path):
    add_parts(kb)
    (tmp_path / "more.tsv").write_text("a\t/a/on\tc1_1\n")
    update_kb(kb, [tmp_path / "more.tsv"])
    assert set(describe_kb(kb).parts) == {"graph", "vectors", "ranker"}
    embed_kb([grid.train, tmp_path / "more.tsv"], kb, settings=replace(grid.settings, epochs=1))
    assert "ranker" in describe_kb(kb).parts
    (tmp_path / "more.tsv").write_text("a\t/a/on\tc1_2\n")
    with pytest.raises(KgqaError, match="different graph"):
        embed_kb([grid.train, tmp_path / "more.tsv"], kb)


@pytest.mark.parametrize("changes", [{}, {"max_memory": 300}, {"model": "RotatE"}])
@pytest.mark.parametrize("linked", [True, False])
def test_literals_get_no_vector(tmp_path, changes, linked):
    facts = ':a :age 41 . :b :age 7 . :c :age "old" .' + " :a :knows :b . :b :knows :c ." * linked
    (tmp_path / "g.ttl").write_text(f"@prefix : <http://example.org/> . {facts}")
    embed_kb(tmp_path / "g.ttl", tmp_path / "kb", settings=EmbedSettings(dim=16, epochs=2, **changes))
    graph, vectors = open_vectors(tmp_path / "kb")
    literal, a = graph.nodes["literal"].to_numpy(), graph.find("http://example.org/a")
    assert literal.sum() == 3 and np.array_equal(vectors.entities.any(axis=1), ~literal)
    near = vectors.near_entities(a, 10)[0]
    assert len(near) == 2 and not literal[near].any()
    assert not vectors.relations[0].any()


def test_what_cannot_fit_is_refused_before_training(grid, kb, monkeypatch):
    with pytest.raises(KgqaError, match="GB of memory.*--max-memory"):
        grid.embed(kb, dim=10**11)
    with pytest.raises(KgqaError, match="too small"):
        grid.embed(kb, max_memory=10)
    monkeypatch.setattr(job.shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(KgqaError, match="of disk"):
        grid.embed(kb)
    assert describe_kb(kb).dim == 32


def test_the_manifest_records_settings_and_inputs(grid, kb, tmp_path):
    parts = json.loads((shutil.move(kb, tmp_path / "moved") / "manifest.json").read_text())["parts"]
    assert parts["vectors"]["info"]["recipe"]["negatives"] == 16
    assert str(grid.train) in parts["graph"]["info"]["input_hashes"]


def test_training_leaves_the_global_generators_alone(grid, tmp_path):
    before = torch.get_rng_state(), np.random.get_state()[1], torch.get_num_threads()
    grid.embed(tmp_path / "kb", model="DistMult", epochs=1)
    assert torch.equal(before[0], torch.get_rng_state()) and np.array_equal(before[1], np.random.get_state()[1])
    assert before[2] == torch.get_num_threads()


@pytest.mark.parametrize(
    "wrong", [{"dim": 0}, {"margin": float("nan")}, {"model": "GPT"}, {"device": "tpu"}, {"model": "rotate", "dim": 3}]
)
def test_wrong_settings_are_named(wrong):
    with pytest.raises(KgqaError, match=list(wrong)[-1]):
        EmbedSettings(**wrong)


def test_sizes():
    assert [parse_size(text) for text in ("12", "1.5g", "500 MB", "1KiB")] == [12, 1_500_000_000, 500_000_000, 1024]
    with pytest.raises(KgqaError):
        parse_size("lots")
