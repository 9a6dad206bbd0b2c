"""Build the FAISS indexes of a vectors part.

The work is done in a child process, because FAISS and PyTorch each bring an OpenMP runtime, and on macOS a process
that runs both crashes.
"""

import math
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from kg_embed.errors import KgqaError
from kg_embed.scoring import METRICS

_MOST_FLAT = 50_000  # Rows. Above this, an inverted file of 8-bit codes.
_SLAB = 1 << 16


def build_indexes(folder: Path, model: str, previous: Path | None = None, previous_rows: int = 0) -> None:
    """Index `folder`'s two tables. `previous` is an index of the first entity rows, to extend instead of rebuilding."""
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    if "LOCAL_WORLD_SIZE" in environment:  # torchrun's limit of one thread is for workers, which have finished.
        environment.pop("OMP_NUM_THREADS", None)
    command = [sys.executable, "-P", "-m", __name__, str(folder), model, str(previous or ""), str(previous_rows)]
    child = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2] or f"it was killed by signal {-child.returncode}"
        raise KgqaError(f"Could not build the FAISS index: {cause}")


def _index(table: np.ndarray, model: str, previous: str = "", first_row: int = 0) -> Any:
    import faiss

    dim, metric = table.shape[1], faiss.METRIC_INNER_PRODUCT if METRICS[model] == "dot" else faiss.METRIC_L2
    index: Any
    if previous and first_row > _MOST_FLAT:
        index = faiss.read_index(previous)
    else:
        first_row = 0
        lists = math.isqrt(len(table))
        sample = table[np.sort(np.random.default_rng(0).permutation(len(table))[: 64 * lists])]
        sample = sample[sample.any(axis=1)]
        if len(table) <= _MOST_FLAT or len(sample) < 1000:
            index = faiss.index_factory(dim, "IDMap,Flat", metric)
        else:
            lists = min(lists, len(sample) // 40)
            index = faiss.index_factory(dim, f"IVF{lists},SQ8", metric)
            index.nprobe = max(32, lists // 32)
            index.train(sample)
    for start in range(first_row, len(table), _SLAB):
        slab = table[start : start + _SLAB]
        rows = np.flatnonzero(slab.any(axis=1))
        index.add_with_ids(slab[rows], start + rows)
    return index


def _main(folder: str, model: str, previous: str, previous_rows: str) -> None:
    import faiss

    for name, extend in (("entities", previous), ("relations", "")):
        table = np.load(Path(folder, f"{name}.npy"), mmap_mode="r")
        with Path(folder, f"{name}.faiss").open("wb") as file:
            writer = faiss.PyCallbackIOWriter(file.write)  # type: ignore[attr-defined]
            faiss.write_index(_index(table, model, extend, int(previous_rows)), writer)


if __name__ == "__main__":
    _main(*sys.argv[1:])
