"""kgqa exports models and builds indexes in child processes, whose imports would take much of the suite's time.

Here that work is done in the test's own process. Tests that ask for `child_processes`, and those that start kgqa as a
program, use the real ones.
"""

import gc
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from kg_embed import indexing
from kg_embed.errors import KgqaError
from kgqa.ranker import runtime
from kgqa.ranker.stored import StoredRanker

_one_export_at_a_time = threading.Lock()


def _export_here(command, **_):
    import torch

    from kgqa.ranker.export import export

    ranker, part, folder = command[-3:]
    try:
        with _one_export_at_a_time, torch.random.fork_rng([]):
            export(StoredRanker.open(Path(ranker)), part, Path(folder))
    except KgqaError as error:
        return subprocess.CompletedProcess(command, 2, str(error))
    return subprocess.CompletedProcess(command, 0)


def _index_here(command, **_):
    indexing._main(*command[-4:])
    return subprocess.CompletedProcess(command, 0)


@pytest.fixture(scope="session", autouse=True)
def private_cache_and_no_child_processes(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGQA_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(runtime, "subprocess", SimpleNamespace(run=_export_here, DEVNULL=subprocess.DEVNULL))
        if sys.platform == "linux":  # On macOS, FAISS and PyTorch cannot share a process.
            patch.setattr(indexing, "subprocess", SimpleNamespace(run=_index_here))
        yield


@pytest.fixture(scope="module", autouse=True)
def quick_garbage_collection():
    """PyKEEN collects garbage after every epoch, and need not search all that has been loaded so far."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def child_processes(monkeypatch):
    for module in (runtime, indexing):
        monkeypatch.setattr(module, "subprocess", subprocess)
