"""What `train` gains from labels: python benchmarks/adapting.py --data DIR

Half of a graph's questions in benchmarks/questions/real are given to `train` with their rows, and the other half is
measured before and after. The parser has not learned from these two graphs.
"""

import argparse
import json
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from suites import Case, Suites
from understanding import measure, summary

from kgqa import KnowledgeBase, TrainOptions

GRAPHS = ("nobel", "pokemon")
HANDFUL = 5


def figures(kb: KnowledgeBase, cases: list[Case]) -> dict[str, float]:
    return summary([measure(kb.answerer, case) for case in cases])


def trained(kb: KnowledgeBase, labels: list[Case], scratch: Path) -> KnowledgeBase:
    lines = (json.dumps({"question": case.text, "rows": case.rows}) + "\n" for case in labels)
    (scratch / "labels.jsonl").write_text("".join(lines), encoding="utf-8")
    started = time.monotonic()
    report = kb.train(TrainOptions(facts=[scratch / "labels.jsonl"]), scratch / "ranker")
    print(report, f"in {time.monotonic() - started:.0f} s")
    return KnowledgeBase(kb.folder, scratch / "ranker")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", default=GRAPHS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work"), help="where knowledge bases are kept")
    parser.add_argument("--ranker", type=Path)
    given = parser.parse_args()
    for kb, cases in Suites(given.data, given.work, "dev", given.ranker)["real"]:
        if kb.folder.name not in given.graphs:
            continue
        random.Random(0).shuffle(cases)
        labels, held_out = [case for case in cases[::2] if case.rows], cases[1::2]
        print(kb.folder.name, "no labels", figures(kb, held_out), flush=True)
        for count in (HANDFUL, len(labels)):
            with TemporaryDirectory() as scratch:
                after = figures(trained(kb, labels[:count], Path(scratch)), held_out)
            print(kb.folder.name, count, "labels", after, flush=True)


if __name__ == "__main__":
    main()
