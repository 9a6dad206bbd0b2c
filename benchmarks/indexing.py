"""Time `kgqa build-candidates` from nothing, and measure its peak memory.

    python benchmarks/indexing.py KB [--against CHECKOUT] [--without-predictor]

KB is left as it is: each run works on a hard-linked copy beside it, without its derived parts. CHECKOUT is another
version of this project, which is measured in the same way. `--without-predictor` builds only what questions need.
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


def measure(kb: Path, checkout: Path, without_predictor: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=kb.parent) as scratch:
        copy = Path(scratch, "kb")
        shutil.copytree(kb, copy, copy_function=os.link, ignore=shutil.ignore_patterns(store.LOCK))
        with store.write(copy) as transaction:
            for name in DERIVED:
                transaction.drop(name)
        command = [sys.executable, str(checkout / "cli.py"), "build-candidates", "--kb", str(copy)]
        if without_predictor:
            command = [sys.executable, "-P", "-c", _PREPARE, str(copy)]
        start = time.perf_counter()
        child = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(checkout)}, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"build-candidates failed in {checkout}.")
        parts = store.Snapshot.open(copy).parts
        size = sum(len(file) for name in DERIVED if name in parts for file in parts[name].files.values())
    return {
        "seconds": round(seconds, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_gb": round(usage.ru_maxrss * 1024 / 1e9, 2),
        "stored_gb": round(size / 1e9, 2),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kb", type=Path)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--without-predictor", action="store_true")
    arguments = parser.parse_args()
    for checkout in filter(None, (arguments.against, Path(__file__).parents[1])):
        figures = measure(arguments.kb.resolve(), checkout.resolve(), arguments.without_predictor)
        print(checkout, json.dumps(figures), flush=True)
