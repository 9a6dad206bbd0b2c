"""Questions with their right rows, which the shipped parser has not learned from.

The `dev` suites fit the judge. The `test` suites are only ever measured. Their graphs are new too, with two exceptions.
The parser has learned from other questions about Freebase and Wikidata, which `freebase`, `counts` and `constraints`
ask about. And the `dev` and `test` halves of `counts`, `constraints` and `mediators` share their graphs.
"""

import gzip
import json
import random
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from labelled import freebase, spider
from questions import gold
from written.domains import domain_files, read_domain
from written.graphs import STYLES, Rendering
from written.real import RealQuestions, real_graphs

from candidates.proposing.meanings import About, Meaning, Related, lacking_names, nodes_of
from candidates.query.english import to_english
from candidates.query.limits import BadQuery
from candidates.query.run import run
from candidates.query.tree import Entity
from kg_embed.export_facts import export_facts
from kg_embed.reading import find_node
from kg_embed.storage.store import MANIFEST
from kgqa import KnowledgeBase, ReadOptions, datasets
from kgqa.datasets import FactQuestion

SUITES = {
    "dev": ("spider", "synonyms", "domains", "metaqa", "freebase", "counts", "constraints", "mediators", "real"),
    "test": ("spider", "hetionet", "bestiary", "domains", "counts", "constraints", "mediators"),
}
GRAPHS = gold.GRAPHS | {
    "hetionet": ("hetionet/graph.tsv.gz", "hetionet/names.tsv.gz"),
    "bestiary": ("bestiary/graph.rdf.gz", None),
}
_METAQA_SAMPLE = 200  # For each number of hops.


class Case(NamedTuple):
    """`rows` is None if the graph cannot answer. A request to describe or connect has a `meaning` and no rows."""

    text: str
    rows: list | None
    meaning: Meaning | None = None
    understood: str | None = None  # The right query in English, where it is known.
    is_loose: bool = False  # The gold rows come from another copy of the graph, so most of them are enough.
    subjects: tuple[str, ...] = ()  # The names of what is to be described or connected.


Suite = Iterator[tuple[KnowledgeBase, list[Case]]]


class Suites:
    """Knowledge bases are built in `work`, and kept there."""

    def __init__(self, data: Path, work: Path, split: str, ranker: Path | None = None) -> None:
        self.data, self.work, self.split, self.ranker = data, work, split, ranker

    def __getitem__(self, name: str) -> Suite:
        if name in ("hetionet", "bestiary"):
            return self._from_rows(name)
        if name in ("spider", "synonyms"):
            return self._spider("question" if name == "spider" else "synonym_question")
        return self._walked(name) if name in ("counts", "constraints", "mediators") else getattr(self, f"_{name}")()

    def public(self, name: str) -> KnowledgeBase:
        facts, names = (path and self.data / path for path in GRAPHS[name])
        return self._built(name, lambda scratch: facts, ReadOptions(names=names))

    def _built(self, name: str, source: Callable[[Path], Path], read: ReadOptions | None = None) -> KnowledgeBase:
        if not (self.work / name / MANIFEST).exists():
            with TemporaryDirectory() as scratch:
                KnowledgeBase.build(source(Path(scratch)), self.work / name, read or ReadOptions())
        return KnowledgeBase(self.work / name, self.ranker)

    @cached_property
    def _databases(self) -> list[tuple[bytes, list[dict]]]:
        return spider.databases(self.data, self.split)

    def _spider(self, wording: str) -> Suite:
        for database, cases in self._databases:

            def saved(scratch: Path, database: bytes = database) -> Path:
                (scratch / "database.sqlite").write_bytes(database)
                return scratch / "database.sqlite"

            reworded = [case for case in cases if wording == "question" or case.get(wording) != case["question"]]
            asked = [Case(case[wording], case["rows"]) for case in reworded if case.get(wording)]
            yield self._built(f"spider-{cases[0]['db']}", saved), asked

    def _from_rows(self, name: str) -> Suite:
        path = next((self.data / name).glob("questions.jsonl*"))
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            yield self.public(name), [Case(case["question"], case["rows"]) for case in map(json.loads, lines)]

    def _domains(self) -> Suite:
        """Each domain in one style, and the styles in turn."""
        for at, path in enumerate(domain_files(self.split)):
            yield self.domain(path, STYLES[at % len(STYLES)])

    def _terse(self) -> Suite:
        """The domains with no types and with every relation's name shortened, where the vectors should help most."""
        for path in domain_files(self.split):
            yield self.domain(path, "untyped triples", is_terse=True)

    def domain(self, path: Path, style: str, is_terse: bool = False) -> tuple[KnowledgeBase, list[Case]]:
        rendering = Rendering(read_domain(path), style, seed=0, terse=is_terse)

        def exported(scratch: Path) -> Path:
            export_facts(rendering.graph, scratch / "graph.parquet", "parquet")
            return scratch / "graph.parquet"

        asked = rendering.questions()
        if self.split == "dev":  # The judge must also see that the right reading may find nothing.
            asked += list(filter(None, map(rendering.about_one_without_the_fact, asked)))
        cases = (_written_case(question.text, question.meaning, rendering.typed) for question in asked)
        return self._built(f"{path.stem}-{'terse' if is_terse else style.split()[0]}", exported), list(
            filter(None, cases)
        )

    def _real(self) -> Suite:
        for name in real_graphs():
            kb = self.public(name)
            asked = RealQuestions(name, typed := kb.require_index().typed)
            cases = (
                _written_case(re.sub("[{}]", "", text), asked.meaning(query), typed) for _, text, query in asked.lines
            )
            yield kb, list(filter(None, cases))

    def _metaqa(self) -> Suite:
        kb, rng = self.public("metaqa"), random.Random(0)
        for hops in (1, 2, 3):
            questions = datasets.read_fact_questions(self.data / f"metaqa/{hops}-hop-{self.split}.txt.gz")
            yield kb, [_case(kb, question, is_loose=True) for question in rng.sample(questions, _METAQA_SAMPLE)]

    def _freebase(self) -> Suite:
        kb = self.public("freebase")
        yield kb, [_case(kb, question, is_loose=True) for question in freebase.questions_on_the_graph(self.data, "dev")]

    def _walked(self, name: str) -> Suite:
        opened: dict[str, KnowledgeBase] = {}

        def graph(name: str) -> Any:
            return (opened.get(name) or opened.setdefault(name, self.public(name))).require_index().graph

        rows = gold.load(f"{name}-dev" if self.split == "dev" else name, graph)
        for own, kb in opened.items():
            yield kb, [_case(kb, question, is_count=name == "counts") for other, question in rows if other == own]


def _case(kb: KnowledgeBase, question: FactQuestion, is_loose: bool = False, is_count: bool = False) -> Case:
    graph = kb.require_index().graph
    nodes = [None if is_count else find_node(graph, answer) for answer in question.answers]
    rows = [
        [answer if node is None else graph.text(node)] for answer, node in zip(question.answers, nodes, strict=True)
    ]
    return Case(re.sub(r"[][]", "", question.text), rows, is_loose=is_loose)


def _written_case(text: str, meaning: Meaning | None, typed: Any) -> Case | None:
    """None for a query that cannot be put in this graph's terms, as when an untyped graph has no such kind."""
    if meaning is None or lacking_names(meaning):
        return Case(text, None, meaning)
    if isinstance(meaning, About | Related):
        nodes = (typed.graph.find(part.id) for part in nodes_of(meaning) if isinstance(part, Entity))
        return Case(text, [], meaning, subjects=tuple(map(typed.graph.text, nodes)))
    try:
        return Case(text, run(meaning, typed).rows, meaning, to_english(meaning, typed))
    except BadQuery:
        return None
