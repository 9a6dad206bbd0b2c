"""Time queries on a knowledge base.

    python benchmarks/queries.py peer KB [--rdf FILE] [--count 1000] [--jobs 1]
    python benchmarks/queries.py large KB

`peer` runs random queries of every form, here and as SPARQL in pyoxigraph's in-memory store, and compares their rows.
pyoxigraph reads FILE, or else KB's N-Triples export. Each side gives all rows, and its time is the CPU time of the best
of three runs. kgqa looks up names, while pyoxigraph only gives terms. It is stopped after `--patience` seconds.
`--jobs` shares the queries out between so many processes.

`large` needs the catalogue of `synthetic.py --catalogue`. It times whole results, with evidence, English and SPARQL.
"""

import argparse
import json
import multiprocessing
import signal
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from sparql_peer import Peer

from candidates.generation.random_queries import RandomQueries
from candidates.query import tree
from candidates.query.json_form import to_json
from candidates.query.limits import OverBudget
from candidates.query.run import run
from candidates.query.sparql import NoSparql, to_sparql
from kgqa.api import KnowledgeBase

PRODUCTS, PRICE = {"all": "product"}, {"follow": "price"}
IN_RANGE = {"keep": PRODUCTS, "where": [{">=": [PRICE, 100]}, {"<": [PRICE, 500]}]}
LARGE = {
    "range filter": IN_RANGE,
    "narrow range filter": {"keep": PRODUCTS, "where": {">": [PRICE, 990]}},
    "range of dates": {"keep": PRODUCTS, "where": {">=": [{"follow": "launched"}, "2010-03"]}},
    "superlative": {"top": PRODUCTS, "by": PRICE},
    "grouped count": {
        "table": {"group": PRODUCTS, "by": {"follow": "department"}},
        "columns": ["$each", {"count": "$members"}],
    },
}
REPEATS = 3
_MOST_ROWS = 200_000  # Past this, comparing the rows takes too long.


class Timing(NamedTuple):
    verdict: str  # equal, different, or why the rows were not compared
    ours: float = 0.0
    theirs: float = 0.0


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """Slow work is run only once."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < 0.1:
        start = time.thread_time()
        result = work()
        times.append(time.thread_time() - start)
    return min(times), result


def time_queries(queries: list[tree.Query], peer: Peer, pipe: Connection, patience: float) -> None:
    """Send a Timing for each query. The process ends itself when pyoxigraph has had its time."""
    for query in queries:
        try:
            if run(query, peer.typed, 1).total > _MOST_ROWS:
                raise OverBudget("")
            ours, _ = best_time(lambda query=query: run(query, peer.typed).rows)
            sparql = to_sparql(query, peer.typed)
        except (OverBudget, NoSparql) as error:
            pipe.send(Timing("too large" if isinstance(error, OverBudget) else "no SPARQL"))
            continue
        pipe.send(Timing("peer stopped", ours, patience))  # This stands unless a verdict follows.
        signal.setitimer(signal.ITIMER_PROF, patience + 0.1)
        theirs, rows = best_time(lambda sparql=sparql: peer.select(sparql))
        signal.setitimer(signal.ITIMER_PROF, 0)
        pipe.send(Timing("equal" if peer.agrees(query, rows) else "different", ours, theirs))
    pipe.close()


def timings(queries: list[tree.Query], peer: Peer, patience: float) -> Iterator[Timing]:
    """pyoxigraph cannot be interrupted, so it runs in a forked process, and a new one takes over when that ends."""
    done = 0
    while done < len(queries):
        receiving, sending = multiprocessing.Pipe(duplex=False)
        arguments = queries[done:], peer, sending, patience
        (child := multiprocessing.get_context("fork").Process(target=time_queries, args=arguments)).start()
        sending.close()
        try:
            while done < len(queries):
                timing = Timing("failed")
                if (timing := receiving.recv()).verdict == "peer stopped":
                    timing = receiving.recv()
                done += 1
                yield timing
        except EOFError:
            done += 1
            child.join()
            yield timing if child.exitcode == -signal.SIGPROF else Timing("failed")
        child.join()


def shared_timings(queries: list[tree.Query], peer: Peer, patience: float, jobs: int) -> list[Timing]:
    """As `timings`, in forked processes that each take an equal run of the queries."""
    forking, size = multiprocessing.get_context("fork"), -(-len(queries) // jobs)
    queues = {start: forking.SimpleQueue() for start in range(0, len(queries), size)}

    def work(start: int) -> None:
        queues[start].put(list(timings(queries[start : start + size], peer, patience)))

    for start in queues:
        forking.Process(target=work, args=(start,)).start()
    return [timing for queue in queues.values() for timing in queue.get()]


def against_peer(kb: KnowledgeBase, rdf: Path | None, count: int, patience: float, jobs: int) -> None:
    typed = kb.require_index().typed
    _ = typed.names  # Or else each forked process would build it.
    with tempfile.TemporaryDirectory() as scratch:
        if rdf is None:
            kb.export(rdf := Path(scratch, "graph.nt"))
        peer = Peer(typed, rdf)
    queries, by_form, verdicts = RandomQueries(typed).queries(count), defaultdict(list), Counter[str]()
    for query, timing in zip(queries, shared_timings(queries, peer, patience, jobs), strict=True):
        verdicts[timing.verdict] += 1
        if timing.verdict in ("different", "failed"):
            print(timing.verdict, json.dumps(to_json(query)), flush=True)
        elif timing.theirs:
            by_form[type(query).__name__].append(timing)
    print(dict(verdicts))
    print(f"{'root':12}{'queries':>8}{'kgqa ms':>10}{'peer ms':>10}{'ratio of medians':>18}{'median ratio':>14}")
    everything = [one for found in by_form.values() for one in found]
    for form, found in [*sorted(by_form.items()), ("all", everything)]:
        ours, theirs = median(one.ours for one in found), median(one.theirs for one in found)
        ratio = median(one.theirs / one.ours for one in found)
        print(f"{form:12}{len(found):8}{1e3 * ours:10.3f}{1e3 * theirs:10.3f}{theirs / ours:18.1f}{ratio:14.1f}")


def large(kb: KnowledgeBase) -> None:
    print(f"{kb.query({'count': PRODUCTS}).rows} products")
    for name, query in LARGE.items():
        times = []
        for _ in range(6):
            start, start_cpu = time.perf_counter(), time.thread_time()
            total = kb.query(query).total
            times.append((1e3 * (time.perf_counter() - start), 1e3 * (time.thread_time() - start_cpu)))
        wall, cpu = map(median, zip(*times[1:], strict=True))
        print(f"{name}: {total:,} rows, first {times[0][0]:.0f} ms, then {wall:.0f} ms ({cpu:.0f} ms of CPU)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["peer", "large"])
    parser.add_argument("kb", type=KnowledgeBase)
    parser.add_argument("--rdf", type=Path, metavar="FILE")
    parser.add_argument("--count", type=int, default=1_000)
    parser.add_argument("--patience", type=float, default=2.0)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.benchmark == "large":
        large(arguments.kb)
    else:
        against_peer(arguments.kb, arguments.rdf, arguments.count, arguments.patience, arguments.jobs)
