"""How well questions are understood: python benchmarks/understanding.py --data DIR [SUITE...]

It prints figures only, so that a test suite stays blind. suites.py says which graphs are new to the parser.
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from suites import SUITES, Case, Suites
from written.domains import TODAY

from candidates.proposing.meanings import About, Related
from kgqa import Result
from kgqa.answering.from_graph import FactAnswerer
from kgqa.evaluation.metrics import f1
from kgqa.evaluation.rows import row_set

_ALL_ROWS = 100_000


class Outcome(NamedTuple):
    is_answerable: bool
    is_right: bool
    is_answered: bool
    seconds: float


def is_right(case: Case, result: Result) -> bool:
    """Exact rows. An unanswerable question is never right, so that answering it counts against precision."""
    if isinstance(case.meaning, About | Related) and case.rows is not None:
        is_of_the_form = (result.columns or [""])[0] == ("chain" if isinstance(case.meaning, Related) else "relation")
        return is_of_the_form and all(name in (result.understood or "") for name in case.subjects)
    if case.rows is None or result.rows is None:
        return False
    given, gold = row_set(result.rows), row_set(case.rows)
    return f1(given, gold) > 0.6 if case.is_loose else given == gold


def measure(answerer: FactAnswerer, case: Case) -> Outcome:
    started = time.perf_counter()
    result = answerer.answer(case.text, today=TODAY)
    seconds = time.perf_counter() - started
    if result.cut:
        result = answerer.answer(case.text, _ALL_ROWS, today=TODAY)
    return Outcome(case.rows is not None, is_right(case, result), result.status == "answered", seconds)


def summary(outcomes: list[Outcome]) -> dict[str, float]:
    answerable, right, answered = np.array([outcome[:3] for outcome in outcomes]).T
    median, slow = 1000 * np.percentile([outcome.seconds for outcome in outcomes], (50, 99))
    figures = {
        "n": len(outcomes),
        "exact": right[answerable].mean(),
        "answered": answered[answerable].mean(),
        "right among answered": right[answered].mean() if answered.any() else np.nan,
        **({"unanswerable answered": answered[~answerable].mean()} if not answerable.all() else {}),
        "median ms": median,
        "p99 ms": slow,
    }
    return {name: round(float(value), 3) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work"), help="where knowledge bases are kept")
    parser.add_argument("--dev", action="store_true", help="the suites that the judge was fitted on")
    parser.add_argument("--ranker", type=Path)
    parser.add_argument("--without-vectors", action="store_true", help="turn the knowledge channel off")
    given = parser.parse_args()
    suites = Suites(given.data, given.work, "dev" if given.dev else "test", given.ranker)
    for name in given.suites or SUITES[suites.split]:
        outcomes = []
        for kb, cases in suites[name]:
            answerer = FactAnswerer(kb.require_index(), knowledge=not given.without_vectors, predictions=False)
            outcomes += [measure(answerer, case) for case in cases]
        print(name, summary(outcomes), flush=True)


if __name__ == "__main__":
    main()
