"""The Python API, which the command line and the server also go through."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kg_embed.errors import KgqaError
from kg_embed.info import Info, describe_kb
from kg_embed.machine import cache_folder
from kg_embed.progress import Progress, silent
from kg_embed.reading import ChangeSummary, ReadOptions
from kg_embed.settings import EmbedSettings
from kg_embed.storage.store import FORMAT_VERSION, MANIFEST, Snapshot
from kgqa.answering import limits
from kgqa.answering.candidate_file import describe_candidates, read_candidates
from kgqa.answering.from_graph import FactAnswerer
from kgqa.answering.index import Index
from kgqa.answering.sentence_scorer import SentenceScorer
from kgqa.answering.sentences import SentenceRanker
from kgqa.datasets import Question
from kgqa.ranker.runtime import in_parallel
from kgqa.ranker.stored import SHIPPED, StoredRanker
from kgqa.results import Answer, Guess, Result
from kgqa.training.options import TrainOptions, TrainReport

if TYPE_CHECKING:
    from kg_embed.prediction.explore import Matches
    from kgqa.answering.guess import Guesser

__all__ = ["Answer", "EmbedSettings", "KgqaError", "KnowledgeBase", "Ranker", "ReadOptions", "Result", "TrainOptions"]
EXAMPLE_GRAPH = Path(__file__).parent / "example" / "graph.tsv"
_READ, _EMBED, _TRAIN = ReadOptions(), EmbedSettings(), TrainOptions()
_BATCH = 64


class Ranker:
    """Ranks sentences. With no folder, it is the ranker that comes with kgqa."""

    index: Index | None = None

    def __init__(self, folder: str | Path | None = None) -> None:
        self.stored = StoredRanker.open(Path(folder or SHIPPED))

    @cached_property
    def sentence_ranker(self) -> SentenceRanker:
        voting = self.index and self.stored.config.graph_vote
        return SentenceRanker(SentenceScorer(self.stored), self.index, self.answerer if voting else None)

    @property
    def answerer(self) -> FactAnswerer:
        raise KgqaError("Facts need a knowledge base. Make one with `kgqa embed-kb GRAPH`, or try --example.")

    def rank(
        self,
        query: str,
        documents: Iterable[str],
        top_k: int | None = None,
        *,
        features: ArrayLike | None = None,
        with_facts: bool = False,
        explain: bool = False,
    ) -> Result:
        """Order the documents by how likely each is to answer the query.

        `features` is (documents, columns), for a ranker trained with feature columns. `with_facts` puts the graph's
        answers in the same list.
        """
        if isinstance(documents, str):
            raise KgqaError("Give the documents as a list of texts, not as one text.")
        sentences, columns = list(documents), list(self.stored.config.features)
        limits.check(query, sentences, top_k)
        try:
            numbers = None if features is None else np.asarray(features, float)
        except (TypeError, ValueError):  # Rows of unequal length, or not numbers.
            numbers = np.array(np.nan)
        if numbers is not None and (numbers.shape != (len(sentences), len(columns)) or not np.isfinite(numbers).all()):
            raise KgqaError(f"Each document needs a number for each of this ranker's feature columns: {columns}.")
        result = self.sentence_ranker.rank(query, sentences, numbers, explain)
        if with_facts:
            both = [result, self.answerer.answer(query, top_k, explain)]
            answers = sorted((answer for part in both for answer in part.answers), key=lambda answer: -answer.score)
            result = replace(max(both, key=lambda part: part.answers[0].score if part.answers else 0), answers=answers)
        return replace(result, answers=result.answers[:top_k])

    def ask_many(
        self,
        questions: Iterable[str | Question],
        top: int | None = None,
        *,
        with_facts: bool = False,
        explain: bool = False,
    ) -> Iterator[Result]:
        """Results in the questions' order, using every core. A `Question` may bring its own sentences or candidates."""

        def one(question: Question) -> Result:
            if question.answers is not None:
                return self.rank(question.text, question.answers, top, with_facts=with_facts, explain=explain)
            limits.check(question.text, top=top)
            given = question.candidates
            readings = None if given is None else read_candidates(self.answerer, question.text, given)
            return self.answerer.answer(question.text, top, explain, readings)

        if isinstance(questions, str):
            raise KgqaError("Give the questions as a list of texts, not as one text.")
        waiting = (Question(q) if isinstance(q, str) else q for q in questions)
        while batch := list(islice(waiting, _BATCH)):
            self.prepare(
                facts=with_facts or any(question.answers is None for question in batch),
                sentences=any(question.answers is not None for question in batch),
            )
            yield from in_parallel(one, batch)

    def prepare(self, facts: bool = True, sentences: bool = True) -> None:
        """Load the models and build whatever is missing now, instead of at the first question."""
        if facts:
            _ = self.answerer
        if sentences:
            _ = self.sentence_ranker, self.index and (self.index.linker, self.index.knowledge)

    def train(
        self, options: TrainOptions = _TRAIN, out: str | Path | None = None, progress: Progress = silent
    ) -> TrainReport | None:
        """Train from this ranker, write the result to `out` or else the knowledge base, and use it if installed."""
        from kgqa.training.train import train

        folder = Path(out) if out else self.index and self.index.snapshot.folder
        if not folder:
            raise KgqaError("There is no knowledge base to put the ranker in. Give --out DIR, or --kb DIR.")
        report = train(options, folder, self.index, self.stored, progress)
        if report and report.installed:
            self._use(folder)
        return report

    def _use(self, ranker: Path) -> None:
        vars(self).clear()
        self.stored = StoredRanker.open(ranker)


class KnowledgeBase(Ranker):
    """A graph with its vectors, and its own ranker unless `ranker` names another folder."""

    index: Index

    def __init__(self, folder: str | Path = "kb", ranker: str | Path | None = None) -> None:
        self.folder, self._ranker = Path(folder), ranker and Path(ranker)
        snapshot = Snapshot.with_graph(self.folder)
        own = None if ranker else StoredRanker.within(snapshot)
        self.stored = own or StoredRanker.open(Path(ranker or SHIPPED))
        self.index = Index(snapshot, self.stored)

    @classmethod
    def build(
        cls,
        graph: Any,
        folder: str | Path = "kb",
        read: ReadOptions = _READ,
        settings: EmbedSettings = _EMBED,
        overwrite: bool = False,
    ) -> "KnowledgeBase":
        """`graph` is a path, a DataFrame, a networkx graph, a PyKEEN TriplesFactory, or a list of those."""
        from kg_embed.embed import embed_kb

        embed_kb(graph, Path(folder), read, settings, overwrite)
        return cls(folder)

    @classmethod
    def example(cls) -> "KnowledgeBase":
        """A few hundred everyday facts."""
        return cls(example_folder())

    @cached_property
    def answerer(self) -> FactAnswerer:
        return FactAnswerer(self.index)

    def ask(self, question: str, top: int | None = None, *, explain: bool = False) -> Result:
        """By default, every answer of the best reading, then runners-up to make five."""
        return next(self.ask_many([question], top, explain=explain))

    def candidates(self, question: str) -> list[dict[str, Any]]:
        limits.check(question)
        return describe_candidates(self.answerer, question)

    def guess(self, clues: str) -> list[Guess]:
        """The entity that the clues describe, as guessed after each sentence."""
        limits.check(clues)
        return self._guesser.guess(clues)

    def predict(self, head: str | None, relation: str, tail: str | None = None, top: int = 10) -> "Matches":
        """Complete a fact whose head or tail is None."""
        from kg_embed.prediction import explore

        return explore.predict(self.folder, head, relation, tail, top)

    def similar(self, name: str, top: int = 10, *, relation: bool = False) -> "Matches":
        from kg_embed.prediction import explore

        return (explore.similar_relations if relation else explore.similar_entities)(self.folder, name, top)

    def update(self, add: Any = (), remove: Any = (), read: ReadOptions = _READ) -> ChangeSummary:
        from kg_embed.update import update_kb

        summary = update_kb(self.folder, add, remove, read)
        self._use(self._ranker or self.folder)
        return summary

    def info(self) -> Info:
        return describe_kb(self.folder)

    def latest(self) -> "KnowledgeBase":
        """This knowledge base, opened again if its graph, vectors or ranker have been replaced since."""
        current = self.index.snapshot.is_current(("graph", "vectors", "ranker"))
        return self if current else KnowledgeBase(self.folder, self._ranker)

    @cached_property
    def _guesser(self) -> "Guesser":
        from kgqa.answering.guess import Guesser

        return Guesser(self.index)

    def _use(self, ranker: Path) -> None:
        folder = self.folder
        vars(self).clear()
        KnowledgeBase.__init__(self, folder, None if ranker == folder else ranker)


def example_folder() -> Path:
    """The example graph's knowledge base, which is built in the cache on first use."""
    version = hashlib.sha256(EXAMPLE_GRAPH.read_bytes()).hexdigest()[:16]
    folder = cache_folder() / f"example-{FORMAT_VERSION}-{version}"
    if not (folder / MANIFEST).is_file():
        logging.getLogger("kgqa").info("Embedding the example graph. This happens once.")
        KnowledgeBase.build(EXAMPLE_GRAPH, folder, settings=EmbedSettings(device="cpu", threads=1))  # Repeatable.
    return folder


def open_ranker(kb: Path | None, ranker: Path | None = None) -> Ranker:
    """The named knowledge base. With none named, the one in ./kb if there is one, or else the ranker alone."""
    if kb or Path("kb", MANIFEST).is_file():
        return KnowledgeBase(kb or "kb", ranker)
    return Ranker(ranker)
