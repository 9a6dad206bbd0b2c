"""Time `kgqa build-candidates` from nothing, and measure its peak memory.

    python benchmarks/indexing.py KB [--against CHECKOUT] [--keep FOLDER]

The command builds the indexes that questions need and then fits the predictor, and the two stages are measured
apart. KB is left as it is: the work is done on a hard-linked copy beside it, without its derived parts, which `--keep`
keeps. CHECKOUT is another version of this project, which is measured in the same way.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psutil

from kg_embed.storage import store
from kgqa.answering.index import DERIVED


def measure(kb: Path, checkout: Path, keep: Path | None = None) -> None:
    with tempfile.TemporaryDirectory(dir=kb.parent) as scratch:
        copy = keep or Path(scratch, "kb")
        shutil.copytree(kb, copy, copy_function=os.link, ignore=shutil.ignore_patterns(store.LOCK))
        with store.write(copy) as transaction:
            for name in DERIVED:
                transaction.drop(name)
        command = [sys.executable, str(checkout / "cli.py"), "build-candidates", "--kb", str(copy)]
        for stage, figures in _watch(command, os.environ | {"PYTHONPATH": str(checkout)}, Path(scratch, "log")).items():
            print(checkout, stage, json.dumps({name: round(figure, 2) for name, figure in figures.items()}))
        print(checkout, f"stored {_derived_bytes(copy) / 1e9:.2f} GB", flush=True)


def _watch(command: list[str], environment: dict[str, str], log: Path) -> dict[str, dict[str, float]]:
    """Each stage's seconds and its peak memory: all that is resident, and without the mapped files."""
    stages = defaultdict[str, dict[str, float]](lambda: dict.fromkeys(("seconds", "resident_gb", "private_gb"), 0.0))
    with log.open("w") as file, psutil.Popen(command, env=environment, stdout=file, stderr=file) as child:
        last = time.perf_counter()
        while child.poll() is None:
            figures = stages["predictor" if "Indexing predictor" in log.read_text() else "indexes"]
            memory = child.memory_info()
            figures["resident_gb"] = max(figures["resident_gb"], memory.rss / 1e9)
            figures["private_gb"] = max(figures["private_gb"], (memory.rss - memory.shared) / 1e9)
            time.sleep(0.05)
            now = time.perf_counter()
            figures["seconds"] += now - last
            last = now
    if child.returncode:
        sys.exit(log.read_text())
    return stages


def _derived_bytes(kb: Path) -> int:
    parts = store.Snapshot.open(kb).parts
    return sum(len(file) for name in DERIVED if name in parts for file in parts[name].files.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kb", type=Path)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.against:
        measure(arguments.kb.resolve(), arguments.against.resolve())
    measure(arguments.kb.resolve(), Path(__file__).resolve().parents[1], arguments.keep)
