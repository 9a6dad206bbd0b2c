"""Time `kgqa build-candidates` from nothing, and measure its peak memory.

    python benchmarks/indexing.py KB [--against CHECKOUT] [--keep FOLDER]

The indexes that questions need are built first. The command then has only the predictor left to fit, so that is timed
apart. KB is left as it is: the work is done on a hard-linked copy beside it, without its derived parts, which `--keep`
keeps. CHECKOUT is another version of this project, which is measured in the same way.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kg_embed.storage import store
from kgqa.answering.index import DERIVED

_PREPARE = "import sys, kgqa; kgqa.KnowledgeBase(sys.argv[1]).prepare(sentences=False)"


def measure(kb: Path, checkout: Path, keep: Path | None = None) -> None:
    with tempfile.TemporaryDirectory(dir=kb.parent) as scratch:
        copy = keep or Path(scratch, "kb")
        shutil.copytree(kb, copy, copy_function=os.link, ignore=shutil.ignore_patterns(store.LOCK))
        with store.write(copy) as transaction:
            for name in DERIVED:
                transaction.drop(name)
        stages = {
            "indexes": ["-P", "-c", _PREPARE, str(copy)],
            "predictor": [str(checkout / "cli.py"), "build-candidates", "--kb", str(copy)],
        }
        for stage, arguments in stages.items():
            figures = _run(arguments, checkout) | {"stored_gb": round(_derived_bytes(copy) / 1e9, 2)}
            print(checkout, stage, json.dumps(figures), flush=True)


def _run(arguments: list[str], checkout: Path) -> dict[str, float]:
    start, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(checkout)}
    child = subprocess.Popen([sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"Indexing failed in {checkout}.")
    return {
        "seconds": round(time.perf_counter() - start, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_gb": round(usage.ru_maxrss * 1024 / 1e9, 2),
    }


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
