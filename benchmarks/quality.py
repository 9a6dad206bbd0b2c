"""Answer quality: python benchmarks/quality.py --data DIR TOPIC... With --dev, on the splits used for tuning."""

import argparse
import random
import re
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import semeval
from questions import gold
from shipped_data import held_out_pools

from candidates.linking.spans import Words
from kg_embed.storage.store import MANIFEST
from kgqa import KnowledgeBase, Ranker, ReadOptions, TrainOptions
from kgqa import datasets as files
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.sentences import graph_votes
from kgqa.evaluation.reports import evaluate, evaluate_facts, evaluate_sentences
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.runtime import TextEmbedder, in_parallel
from kgqa.training import validation
from kgqa.training.data import pool_set, sentence_set
from kgqa.training.objective import Objective

GRAPHS = gold.GRAPHS | {
    "with-gold": ("freebase/graph-with-gold.txt.gz", "freebase/names-with-gold.tsv.gz"),
    "fb15k-237": ("fb15k-237/train.txt.gz", "fb15k-237/names.tsv.gz"),
}


class Benchmarks:
    def __init__(self, data: Path, work: Path, dev: bool, sample: int, ranker: Path | None) -> None:
        self.data, self.work, self.dev, self.sample, self.ranker = data, work, dev, sample, ranker
        self.kb = cache(self._kb)
        work.mkdir(parents=True, exist_ok=True)

    def sentences(self) -> None:
        """The ranker as it is, with no knowledge base."""
        for name, path in self._sentence_files().items():
            show(name, evaluate(Ranker(self.ranker), None, None, path))

    def knowledge(self) -> None:
        """TREC QA with no graph, with linked entities, and with the graph's vote too. Few test questions get a vote."""
        kb, paths = self.kb("freebase"), (self._sentence_files()["trecqa"], self.data / "trecqa/train-all.tsv.gz")
        test, train = map(files.read_sentence_questions, paths)
        parts = {"all": test} | {
            name: [
                row for row in rows if len(row.answers) <= 200 and any(graph_votes(kb.answerer, row.text, row.answers))
            ]
            for name, rows in (("voted", test), ("voted in train-all", train))
        }
        for name, index, answerer in (
            ("no graph", None, None),
            ("linked", kb.index, None),
            ("vote", kb.index, kb.answerer),
        ):
            for questions, part in parts.items():
                show(
                    f"trecqa, {questions}, {name}",
                    evaluate_sentences(replace(kb.sentence_ranker, index=index, answerer=answerer), part),
                )

    def relations(self) -> None:
        """Always on test. ship.py holds the dev parts out, and prints their figures."""
        for name in ("simplequestions", "webqsp"):
            show(f"{name} relations", evaluate(Ranker(self.ranker), *held_out_pools(self.data, name), None))

    def unquantised(self) -> None:
        """TREC QA and WebQSP through the torch network, to compare with `sentences` and `relations`."""
        stored = Ranker(self.ranker).stored
        objective = Objective(Network.load(stored))
        rows = files.read_sentence_questions(self._sentence_files()["trecqa"])
        for name, examples in (
            ("trecqa MAP", sentence_set(rows, None, objective.network.knowledge_width, TextEmbedder(stored))),
            ("webqsp accuracy", pool_set(files.read_relation_pools(*held_out_pools(self.data, "webqsp")))),
        ):
            print(f"{name}, torch: {validation.quality(examples, validation.predict(objective, examples)):.4f}")

    def freebase(self) -> None:
        for knowledge in (True, False):
            answerer = FactAnswerer(self.kb("freebase").index, knowledge=knowledge)
            for name in ("simplequestions-valid",) if self.dev else ("simplequestions-test", "webqsp-test"):
                questions = files.read_fact_questions(self.data / f"freebase/{name}.tsv.gz")
                show(f"{name}, knowledge {knowledge}", evaluate_facts(answerer, questions))

    def metaqa(self, kb: KnowledgeBase | None = None) -> None:
        for hops in (1, 2, 3):
            show(f"metaqa {hops}-hop", evaluate_facts((kb or self.kb("metaqa")).answerer, self._metaqa(hops)))

    def labelled(self) -> None:
        self.metaqa(self._trained("metaqa", "labelled", TrainOptions(facts=[self._metaqa_labels()])))

    def tuned_sentences(self) -> None:
        forum = semeval.convert(self.data / "semeval/2016-train-part2.xml.gz", self.work / "semeval-train.csv")
        tests, yahoo, wiki = (
            self._sentence_files(),
            self.data / "yahooqa/train.tsv.gz",
            self.data / "wikiqa/WikiQA-train.tsv.gz",
        )
        for name, path in (("wikiqa", wiki), ("yahooqa", yahoo), ("semeval", forum)):
            show(
                f"{name}, trained",
                evaluate(self._trained(None, name, TrainOptions(sentences=[path])), None, None, tests[name]),
            )

    def fusion(self) -> None:
        train, dev = (
            semeval.convert(self.data / f"semeval/2016-{part}.xml.gz", self.work / f"semeval-{part[:5]}.csv")
            for part in ("train-part2", "dev")
        )
        for name, features in (("semeval", ()), ("semeval-features", semeval.FEATURES)):
            ranker = self._trained(None, name, TrainOptions(sentences=[train], features=features))
            show(f"{name}, dev", evaluate(ranker, None, None, dev))

    def linking(self) -> None:
        answerer, rng = self.kb("with-gold").answerer, random.Random(0)
        path = self.data / f"simplequestions/annotated_fb_data_{'valid' if self.dev else 'test'}.txt.gz"
        questions = rng.sample(files.read_fact_questions(path), self.sample)
        topics = [answerer.index.resolve(question.topic)[0] for question in questions]

        def with_typo(text: str, name: str) -> str:
            start = text.lower().find(name.lower())
            letters = [at for at in range(start, start + len(name) - 1) if start >= 0 and text[at].isalpha()]
            if not letters:
                return text
            at, letter = rng.choice(letters), rng.choice("abcdefghijklmnopqrstuvwxyz")
            edit = rng.choice(
                (text[at + 1], letter + text[at + 1], letter + text[at : at + 2], text[at + 1] + text[at])
            )
            return text[:at] + edit + text[at + 2 :]

        typed = [question.text for question in questions]
        misspelt = [
            with_typo(text, answerer.index.graph.text(topic)) for text, topic in zip(typed, topics, strict=True)
        ]
        for name, texts in (("as typed", typed), ("one typo", misspelt)):
            found = in_parallel(
                lambda text: [link.nodes[0] for link in answerer.reader.paths.link(Words(text))[0]], texts
            )
            print(f"subject among the links, {name}: {np.mean(list(map(list.__contains__, found, topics))):.3f}")

    def guess(self) -> None:
        questions = files.read_fact_questions(self.data / f"qanta/{'buzz' if self.dev else 'guess'}dev.tsv.gz")
        right = [self.kb("fb15k-237").guess(question.text)[-1].id in question.answers for question in questions]
        print(f"qanta: n {len(right)}, accuracy {np.mean(right):.3f}")

    def _kb(self, name: str) -> KnowledgeBase:
        graph, names = (path and self.data / path for path in GRAPHS[name])
        descriptions = next(graph.parent.glob("descriptions.*"), None)
        if not (self.work / name / MANIFEST).exists():
            KnowledgeBase.build(graph, self.work / name, ReadOptions(names, descriptions))
        return KnowledgeBase(self.work / name, self.ranker)

    def _trained(self, graph: str | None, name: str, options: TrainOptions) -> Ranker:
        out = self.work / f"ranker-{name}"
        if not (out / MANIFEST).exists():
            started, start = time.monotonic(), self._kb(graph) if graph else Ranker(self.ranker)
            print(start.train(options, out), f"in {time.monotonic() - started:.0f} s")
        return KnowledgeBase(self.work / graph, out) if graph else Ranker(out)

    def _sentence_files(self) -> dict[str, Path]:
        part = "dev" if self.dev else "test"
        found = {"trecqa": self.data / f"trecqa/{part}.tsv.gz", "wikiqa": self.data / f"wikiqa/WikiQA-{part}.tsv.gz"}
        if self.dev:
            return found | {
                "semeval": semeval.convert(self.data / "semeval/2016-dev.xml.gz", self.work / "semeval-dev.csv")
            }
        return found | {"yahooqa": self.data / "yahooqa/test.tsv.gz", "semeval": self.data / "semeval/2016-test.tsv.gz"}

    def _metaqa(self, hops: int, labels: bool = False) -> list[files.FactQuestion]:
        """A seeded sample. The labels are the last 1,000 of the shuffled dev file, and dev figures use its first."""
        questions = files.read_fact_questions(
            self.data / f"metaqa/{hops}-hop-{'dev' if self.dev or labels else 'test'}.txt.gz"
        )
        random.Random(hops).shuffle(questions)
        questions = questions[-1000:] if labels else questions[: self.sample]
        return [replace(q, text=re.sub(r"[][]", "", q.text)) for q in questions]

    def _metaqa_labels(self) -> Path:
        rows = (f"{q.text}\t{'|'.join(q.answers)}\n" for hops in (1, 2, 3) for q in self._metaqa(hops, labels=True))
        (self.work / "metaqa-labels.tsv").write_text("".join(rows), encoding="utf-8")
        return self.work / "metaqa-labels.tsv"


def show(name: str, report) -> None:
    print(f"{name}:", ", ".join(f"{key} {round(value, 3)}" for key, value in report.to_dict().items()), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="+", choices=[name for name in vars(Benchmarks) if name[0] != "_"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work"), help="where knowledge bases and rankers are kept")
    parser.add_argument("--ranker", type=Path)
    parser.add_argument("--sample", type=int, default=2000, help="questions drawn from each large file")
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_args()
    benchmarks = Benchmarks(arguments.data, arguments.work, arguments.dev, arguments.sample, arguments.ranker)
    for topic in arguments.topics:
        getattr(benchmarks, topic)()
