"""Teach the failures among half of each Spider dev database's questions: python benchmarks/teaching.py --data DIR

Lessons are held in memory, so the knowledge bases stay as they are.
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

import numpy as np
from labelled import spider
from suites import Case, Suites
from understanding import is_right

from candidates.linking.spans import Words
from candidates.query.json_form import from_json
from candidates.query.tree import Query
from kgqa import KgqaError, KnowledgeBase, Result
from kgqa.answering.lessons import teaching
from kgqa.answering.lessons.answerer import TaughtAnswerer
from kgqa.answering.lessons.stored import Lesson
from kgqa.answering.readings import Readings

_ALL_ROWS = 100_000
SECONDS: dict[str, list[float]] = {"query": [], "answer": []}  # What each lesson took, by what was taught.


def ask(answerer: TaughtAnswerer, case: Case) -> Result:
    result = answerer.answer(case.text)
    return answerer.answer(case.text, _ALL_ROWS) if result.cut else result


def lesson_for(answerer: TaughtAnswerer, case: Case, query: Query | None) -> Lesson | None:
    try:
        if query:
            return teaching.of_query(answerer, case.text, query)
        return teaching.of_answers(answerer, case.text, rows=case.rows)
    except KgqaError:
        return None


def measure(kb: KnowledgeBase, database: bytes, labels: list[dict], seed: int, counts: dict[str, Counter]) -> None:
    """A question is `paired` if one in the taught half has the same SQL."""
    answerer = TaughtAnswerer(kb.require_index(), predictions=False)
    read, known = answerer.reader.read, {}

    def read_once(words: Words, today: str) -> Readings:
        """Every question is asked several times, and lessons change none of the parser's readings."""
        return known.get(words.text) or known.setdefault(words.text, read(words, today))

    answerer.reader.read = read_once
    cases = [Case(label["question"], label["rows"]) for label in labels]
    converted, typed = spider.convert_all(database, labels)[1], answerer.index.typed
    before = [is_right(case, ask(answerer, case)) for case in cases]
    order = random.Random(seed).sample(range(len(cases)), len(cases))
    taught, other = order[::2], order[1::2]
    failures, taught_sql = [at for at in taught if not before[at]], {labels[at]["sql"] for at in taught}
    for way, count in counts.items():
        lessons, answerer.reader.read = [], read
        for at in failures:
            started = time.process_time()
            lessons.append(lesson_for(answerer, cases[at], converted[at].query if way == "query" else None))
            SECONDS[way].append(time.process_time() - started)
        answerer.reader.read = read_once
        answerer.learn(list(filter(None, lessons)))
        for at, case in enumerate(cases):
            result = ask(answerer, case)
            group = "taught" if at not in other else "paired" if labels[at]["sql"] in taught_sql else "unpaired"
            is_now_right = is_right(case, result)
            count[group, before[at], is_now_right] += 1
            if at in failures:
                query = result.query is not None and from_json(result.query, typed)
                count["agrees", is_now_right or bool(query and spider.agreement(query, typed, case.rows))] += 1
            if group != "taught" and "was taught" in (result.reason or ""):
                count["carried over", is_now_right] += 1
        answerer.learn([])


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(1, whole):.1%})"


def summary(count: Counter) -> dict[str, str]:
    def errors(*groups: str) -> str:
        before = sum(count[group, False, now] for group in groups for now in (False, True))
        after = sum(count[group, was, False] for group in groups for was in (False, True))
        return f"{before} to {after} ({after / max(1, before) - 1:+.1%})"

    groups = ("taught", "paired", "unpaired")
    lost, kept = (sum(count[group, True, now] for group in groups) for now in (False, True))
    mended, unmended = count["taught", False, True], count["taught", False, False]
    carried = count["carried over", True] + count["carried over", False]
    return {
        "taught failures that come right": share(mended, mended + unmended),
        "  with dates compared by value, and ties kept whole": share(count["agrees", True], mended + unmended),
        "errors in the other half": errors("paired", "unpaired"),
        "  with a paraphrase in the first half": errors("paired"),
        "  without one": errors("unpaired"),
        "right answers lost": share(lost, lost + kept),
        "right where a lesson carried over": share(count["carried over", True], carried),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work"), help="where knowledge bases are kept")
    parser.add_argument("--ranker", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="which half is taught")
    parser.add_argument("--by", nargs="+", choices=list(SECONDS), default=list(SECONDS), help="what is taught")
    given = parser.parse_args()
    counts = {way: Counter() for way in given.by}
    opened = Suites(given.data, given.work, "dev", given.ranker)["spider"]
    for (kb, _), (database, labels) in zip(opened, spider.databases(given.data, "dev"), strict=True):
        measure(kb, database, labels, given.seed, counts)
    for way, count in counts.items():
        median, slow = 1000 * np.percentile(SECONDS[way], (50, 95))
        print(f"By {way}: {median:.0f} ms of CPU a lesson, and {slow:.0f} ms at the 95th percentile")
        print(*(f"  {name}: {figure}" for name, figure in summary(count).items()), sep="\n")


if __name__ == "__main__":
    main()
