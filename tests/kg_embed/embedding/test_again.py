"""Embedding a knowledge base's own facts again, choosing the device, and compiling kernels again."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from kg_embed import simd
from kg_embed.embed import embed_kb, retrain_kb
from kg_embed.errors import DamagedError, KgqaError
from kg_embed.reading import ReadOptions
from kg_embed.storage import store
from kg_embed.training import device
from kg_embed.vectors import open_vectors


def labels(kb, id):
    graph = open_vectors(kb)[0]
    node = graph.find(id)
    aliases = [row["alias"] for row in graph.aliases.to_pylist() if row["node"] == node]
    return graph.name(node), aliases, graph.nodes["description"][node].as_py()


def test_the_same_facts_keep_what_the_new_files_do_not_mention(grid, kb, tmp_path):
    quick, (names, descriptions) = replace(grid.settings, epochs=1), (tmp_path / "n.tsv", tmp_path / "d.tsv")
    names.write_text("c5_5\tMiddle\nc5_5\tCentre\n")
    descriptions.write_text("c0_0\tWhere the grid starts\n")
    embed_kb(grid.train, kb, ReadOptions(names, descriptions), quick)
    before = open_vectors(kb)[0]
    embed_kb(grid.train, kb, settings=quick, overwrite=True)
    assert labels(kb, "c0_0") == ("Corner", ["Origin"], "Where the grid starts")
    assert labels(kb, "c5_5") == ("Middle", ["Centre"], None)
    assert open_vectors(kb)[0].nodes.equals(before.nodes)


def test_the_summary_shows_the_names_that_were_kept(grid, tmp_path):
    codes, names, quick = tmp_path / "codes.tsv", tmp_path / "names.tsv", replace(grid.settings, epochs=1)
    codes.write_text("Q1\tP1\tQ2\n")
    names.write_text("Q1\tPeru\nQ2\tLima\nP1\tcapital\n")
    embed_kb(codes, tmp_path / "kb", ReadOptions(names), quick)
    summary = embed_kb(codes, tmp_path / "kb", settings=quick).describe()
    assert "Peru —capital→ Lima" in summary and "only a code" not in summary


def test_retraining_mends_the_vectors_and_keeps_everything_else(grid, kb):
    with store.write(kb) as transaction:
        transaction.new_part("ranker").put_array("weights", np.ones(3))
    before = {name: part.id for name, part in store.Snapshot.open(kb).parts.items()}
    file = next(kb.glob("vectors-*/entities.npy"))
    file.write_bytes(file.read_bytes()[:-4] + bytes(4))
    with pytest.raises(DamagedError, match="--retrain"):
        open_vectors(kb)
    assert "Trained TransE of dimension 8" in retrain_kb(kb, settings=replace(grid.settings, dim=8)).describe()
    assert [name for name, part in store.Snapshot.open(kb).parts.items() if part.id != before[name]] == ["vectors"]
    assert open_vectors(kb)[1].entities.shape[1] == 8
    with pytest.raises(KgqaError, match="no graph"):
        retrain_kb(kb / "absent")


def test_a_cached_kernel_is_compiled_again_when_its_building_blocks_change(tmp_path):
    package = shutil.copytree(
        Path(simd.__file__).parent, tmp_path / "kg_embed", ignore=shutil.ignore_patterns("__py*__")
    )
    source, script = (package / "simd.py").read_text(), tmp_path / "user.py"
    script.write_text("from kg_embed import simd\n@simd.kernel\ndef get(): return simd.BLOCK\nprint(get())")
    for value in ("1", "22"):
        (package / "simd.py").write_text(f"{source}\nBLOCK = {value}\n")
        run = subprocess.run(
            [sys.executable, script], env=os.environ | {"PYTHONPATH": ""}, capture_output=True, text=True
        )
        assert run.stdout.strip() == value


@pytest.fixture
def gpu(monkeypatch):
    """PyTorch sees two GPUs, and Triton is missing."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setitem(sys.modules, "kg_embed.training.gpu_kernel", None)
    yield
    device._kernel_problem.cache_clear()


@pytest.mark.parametrize("measured", [False, True])
@pytest.mark.parametrize("compiles", [False, True])
def test_auto_takes_a_gpu_only_if_it_is_known_to_work(gpu, monkeypatch, measured, compiles):
    with monkeypatch.context() as patch:
        patch.setattr(device, "GPU_QUALITY_MEASURED", measured)
        if compiles:
            patch.setattr(device, "_kernel_problem", lambda gpu: None)
        assert str(device.choose_device("auto", 3)) == ("cuda:1" if measured and compiles else "cpu")


def test_cuda_is_refused_only_where_the_missing_kernel_is_needed(gpu):
    assert device.choose_device("cuda").type == "cuda"
    with pytest.raises(KgqaError, match="does not compile"):
        device.choose_device("cuda", needs_kernel=True)


def test_refreshed_tables_keep_the_ranker_and_replace_their_own_names(grid, tmp_path):
    table, kb, quick = tmp_path / "films.csv", tmp_path / "kb", replace(grid.settings, epochs=1)
    rows = "id,title,director,year\n1,Alien,Scott,1979\n2,Jaws,Spielberg,1975\n3,Heat,Mann,1995\n"
    table.write_text(rows)
    embed_kb(table, kb, settings=quick)
    with store.write(kb) as transaction:
        transaction.new_part("ranker").put_array("weights", np.ones(3))
    for changed in (rows.replace("Heat", "Thief"), rows + "4,Up,Docter,2009\n"):
        table.write_text(changed)
        assert embed_kb(table, kb, settings=quick).refreshed
        assert "ranker" in store.Snapshot.open(kb).parts and not len(open_vectors(kb)[0].aliases)
