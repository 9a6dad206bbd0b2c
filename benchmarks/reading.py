"""Time reading and storing a graph, beside PyKEEN's loader. Each runs in a fresh process, and imports are not timed.

python benchmarks/synthetic.py FOLDER
python benchmarks/reading.py --data FOLDER
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path


@dataclass(frozen=True)
class Run:
    facts: int
    seconds: float
    gigabytes: float


def finished(facts: int, start: float) -> Run:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(facts, time.perf_counter() - start, peak / 1e9)


def with_kgqa(graph_file: Path, names: Path | None, scratch: Path) -> Run:
    from kg_embed.reading import ReadOptions, read_graph
    from kg_embed.storage.store import write

    start = time.perf_counter()
    graph, _ = read_graph(graph_file, ReadOptions(names=names))
    with write(scratch) as transaction:
        graph.save(transaction.new_part("graph"))
    return finished(graph.num_facts, start)


def with_pykeen(graph_file: Path, _: None, scratch: Path) -> Run:
    """Reading alone: it has no names, and stores nothing."""
    os.environ["PYKEEN_HOME"] = str(scratch)
    from pykeen.triples import TriplesFactory

    start = time.perf_counter()
    return finished(TriplesFactory.from_path(graph_file).num_triples, start)


def scaling(scratch: Path) -> None:
    """Random facts in each kind of file, at a usual size and at ten times that."""
    import numpy as np

    from kg_embed.reading import read_graph

    lines = {
        "tsv": "entity {}\trelation {}\tentity {}\n",
        "csv": '"entity, {}",relation {},"entity, {}"\n',
        "jsonl": '{{"head": "entity {}", "relation": "relation {}", "tail": "entity {}"}}\n',
        "nt": "<http://example.org/e{}> <http://example.org/r{}> <http://example.org/e{}> .\n",
    }
    for extension, line in lines.items():
        file, seconds = scratch / f"graph.{extension}", []
        for size in (1_000, 100_000, 1_000_000):  # The first warms up.
            facts = np.random.default_rng(0).integers([size // 5, 50, size // 5], size=(size, 3))
            file.write_text("".join(line.format(*fact) for fact in facts.tolist()))
            start = time.perf_counter()
            read_graph(file)
            seconds.append(time.perf_counter() - start)
        print(f"{extension:6} 100,000 facts {seconds[1]:5.2f} s, 1,000,000 facts {seconds[2]:5.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with graph.tsv and names.tsv; without it, time each format")
    parser.add_argument("--skip-pykeen", action="store_true")
    args = parser.parse_args()
    if args.data is None:
        with tempfile.TemporaryDirectory() as scratch:
            scaling(Path(scratch))
        return
    readers = {"kgqa": (with_kgqa, None), "kgqa with names": (with_kgqa, args.data / "names.tsv")}
    if not args.skip_pykeen:
        readers["PyKEEN"] = (with_pykeen, None)
    for label, (reader, names) in readers.items():
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn")) as process:
            run = process.submit(reader, args.data / "graph.tsv", names, Path(scratch)).result()
        print(f"{label:16} {run.facts:>12,} facts {run.seconds:7.1f} s {run.gigabytes:6.2f} GB", flush=True)


if __name__ == "__main__":
    main()
