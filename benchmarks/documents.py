"""Answering from documents: python benchmarks/documents.py --data DIR TOPIC..."""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import Path

import numpy as np
import psutil
from passages import padding, sets
from passages.linked import linked
from speed import KGQA, command

from kgqa import Answer, KnowledgeBase, Result
from kgqa.datasets import read_sentence_questions
from kgqa.ranker.config import RankerConfig


def timed(run: Callable[[], object]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


class Documents:
    def __init__(self, data: Path, work: Path, sample: int | None, ranker: Path | None, graph: Path | None) -> None:
        self.data, self.work, self.sample, self.ranker, self.graph_kb = data, work, sample, ranker, graph
        self._squad = sets.public(data, "squad")
        self._held_out = self._squad.titles[sets.TRAINING_ARTICLES :]

    def squad(self) -> None:
        """All 24 articles are indexed, and the questions are on the last 8."""
        cases = self._squad.about(self._held_out, self.sample)
        kb = self._indexed(self._squad, "squad", "squad-16")
        for name in _reader_on_and_off(kb):
            print(f"SQuAD, {name}:", _quality(cases, _ask(kb, cases)))

    def stock(self) -> None:
        """The same beside the stock tools. They take turns, one question at a time."""
        from passages.stock import Stock

        kb, cases = (
            self._indexed(self._squad, "squad", "squad-16"),
            self._squad.about(self._held_out, self.sample or 300),
        )
        contenders = {"kgqa": lambda text: kb.ask(text).answers[0].text, "stock": Stock(kb.collection).first}
        rows: dict[str, list] = {name: [] for name in contenders}
        for case in [cases[0], *cases]:
            for name, first in contenders.items():
                started = time.perf_counter()
                rows[name].append((case.is_answered_by(first(case.question)), time.perf_counter() - started))
        for name, (_, *measured) in rows.items():
            right, seconds = np.mean(measured, axis=0)
            print(f"{name}: first sentence right {right:.3f} of {len(cases)}, in {seconds * 1000:.0f} ms")

    def abstention(self) -> None:
        """Every other one of the last 8 articles is removed."""
        removed, cases = self._held_out[::2], self._squad.about(self._held_out, self.sample)
        results = _ask(self._indexed(self._squad.without(removed), "squad-half", "squad"), cases)
        answered = np.array([result.status == "answered" for result in results])
        answerable = np.array([case.titles[0] not in removed for case in cases])
        right = answerable & [c.is_answered_by(r.answers[0].text) for c, r in zip(cases, results, strict=True)]
        print(f"Of those answered, {right[answered].mean():.3f} are right.", end=" ")
        print(f"Of the answerable, {answered[answerable].mean():.3f} are answered.")

    def hotpot(self) -> None:
        self._links_on_and_off(sets.public(self.data, "hotpot"), "hotpot")

    def linked(self) -> None:
        """Another invented encyclopaedia than the one that the weights were fitted on, from the same wordings."""
        self._links_on_and_off(linked(seed=1), "linked-1")

    def everyday(self) -> None:
        """Model-written documents and questions that share few words. These were neither trained nor fitted on."""
        corpus = sets.everyday()
        kb, cases = self._indexed(corpus, "everyday"), corpus.about(sets.everyday("everyday_test.txt").titles)
        for name in _reader_on_and_off(kb):
            print(f"Everyday, {name}:", _quality(cases, _ask(kb, cases)))

    def near(self) -> None:
        """Model-written documents that were not fitted on. Half the questions ask for what they nearly say."""
        corpus = sets.everyday("near_*.txt")
        kb, cases = self._indexed(corpus, "near"), corpus.about(sets.everyday("near_test.txt").titles)
        answerable, misses = [case for case in cases if case.answers], [case for case in cases if not case.answers]
        for name in _reader_on_and_off(kb):
            answered = sum(result.status == "answered" for result in _ask(kb, misses))
            print(f"Near misses answered, {name}: {answered} of {len(misses)}.", end=" ")
            print("The others:", _quality(answerable, _ask(kb, answerable)))

    def graph(self) -> None:
        """TREC QA's test sentences as one collection, with and without the help of the graph in --graph."""
        if not (folder := self.work / "with-graph").exists():
            shutil.copytree(self.graph_kb, folder)
        rows = [row for row in read_sentence_questions(self.data / "trecqa/test.tsv.gz") if any(row.labels)]
        texts = dict.fromkeys(text for row in rows for text in row.answers)
        kb = self._indexed(sets.Corpus([{"title": "News", "text": text} for text in texts], []), "with-graph")
        answerer, facts = kb.document_answerer, kb.ask_many([row.text for row in rows], source="graph")

        def measure(name: str, given: list[list[Answer]]) -> None:
            firsts = [answerer.answer(row.text, facts=f).answers[0].text for row, f in zip(rows, given, strict=True)]
            wanted = [" ".join(compress(row.answers, row.labels)) for row in rows]
            right = np.mean([first in text for first, text in zip(firsts, wanted, strict=True)])
            print(f"TREC QA, {name}: the first sentence is right for {right:.3f} of {len(rows)}")

        measure("with the graph's names and answers", [result.answers for result in facts])
        measure("with its names", [[]] * len(rows))
        answerer.linker = None
        measure("with no links", [[]] * len(rows))

    def indexing(self) -> None:
        """Ours is the whole job, from files to a stored index. Theirs only encodes the same passages."""
        from sentence_transformers import SentenceTransformer

        corpus = sets.Corpus(self._squad.documents[: self.sample or 8], [])
        model = SentenceTransformer(RankerConfig.fact_backbone.name, device="cpu")
        model.encode("warm")
        with tempfile.TemporaryDirectory() as scratch:
            sets.Corpus([{"title": "Warm", "text": "Warm."}], []).indexed(Path(scratch, "warm"))
            ours = timed(lambda: corpus.indexed(Path(scratch, "kb")))
            collection = KnowledgeBase(Path(scratch, "kb")).collection
            passages = [collection.passage(row) for row in range(len(collection))]
        theirs = timed(lambda: model.encode([f"{p.title}: {' '.join(p.sentences)}" for p in passages]))
        print(f"Passages a second: kgqa {len(passages) / ours:.0f}, sentence-transformers {len(passages) / theirs:.0f}")

    def scale(self) -> None:
        """SQuAD's articles among 100,000 synthetic passages."""
        import httpx

        files, folder = self.work / "padding", self.work / "large"
        if not folder.exists():
            shutil.copytree(self._indexed(self._squad, "squad", "squad-16").folder, folder)
            padding.write_padding(files, " ".join(document["text"] for document in self._squad.documents), 100_000)
            padding.index_padding(files, folder)
        kb, questions = (
            KnowledgeBase(folder),
            [c.question for c in self._squad.about(self._held_out, self.sample or 200)],
        )
        kb.ask("Warm?")
        median = np.median([timed(lambda text=text: kb.ask(text)) for text in questions])
        print(f"{len(kb.collection):,} passages. Python: median {median * 1000:.0f} ms")
        print("New process:", command([*KGQA, "rank", "--kb", folder, "--question", questions[0]]))
        with subprocess.Popen(
            [*KGQA, "serve", "--kb", folder, "--port", "0"], stderr=subprocess.PIPE, text=True
        ) as server:
            address = next(line for line in server.stderr if "Serving on" in line).split()[-1]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                times = [
                    timed(lambda q=q: client.post("/ask", json={"question": q}).raise_for_status()) for q in questions
                ]
            resident = psutil.Process(server.pid).memory_info().rss
            server.terminate()
        print(f"HTTP: median {np.median(times) * 1000:.0f} ms, {resident / 1e6:.0f} MB resident")
        with min(files.iterdir()).open("a", encoding="utf-8") as file:
            file.write(f"\n\nThis line was added at {time.time()}.")
        print("One changed file:", command([*KGQA, "build-candidates", "--kb", folder], repeats=1))

    def _indexed(self, corpus: sets.Corpus, name: str, like: str | None = None) -> KnowledgeBase:
        return corpus.indexed(self.work / name, self.ranker, self.work / like if like else None)

    def _links_on_and_off(self, corpus: sets.Corpus, name: str) -> None:
        kb, cases = self._indexed(corpus, name), corpus.cases[: self.sample]
        print(f"{name}, with links:", _quality(cases, _ask(kb, cases)))
        kb.document_answerer.linker = None
        print(f"{name}, with no links:", _quality(cases, _ask(kb, cases)))


def _reader_on_and_off(kb: KnowledgeBase) -> Iterator[str]:
    yield "with the span reader"
    kb.document_answerer.reader = None
    yield "without it"


def _ask(kb: KnowledgeBase, cases: list[sets.Case]) -> list[Result]:
    return list(kb.ask_many([case.question for case in cases], 8))


def _quality(cases: list[sets.Case], results: list[Result]) -> str:
    rows = [
        (
            case.is_answered_by(result.answers[0].text),
            {answer.source.title for answer in result.answers} >= set(case.titles),
            result.status == "answered",
        )
        for case, result in zip(cases, results, strict=True)
    ]
    right, listed, answered = np.array(rows).T
    return (
        f"{len(cases)} questions. First sentence right {right.mean():.3f}, all documents among the first 8 "
        f"{listed.mean():.3f}, answered {answered.mean():.3f}, of those right {right[answered].mean():.3f}"
    )


def main() -> None:
    topics = [name for name in vars(Documents) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="+", choices=topics)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work/documents"))
    parser.add_argument("--sample", type=int, help="Use at most this many questions.")
    parser.add_argument("--ranker", type=Path, help="Measure this ranker, not the shipped one.")
    parser.add_argument(
        "--graph", type=Path, help="A knowledge base of DIR/freebase/graph.txt.gz, for the topic graph."
    )
    options = parser.parse_args()
    benchmarks = Documents(options.data, options.work, options.sample, options.ranker, options.graph)
    for topic in options.topics:
        getattr(benchmarks, topic)()


if __name__ == "__main__":
    main()
