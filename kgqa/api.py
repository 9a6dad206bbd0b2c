"""The Python API. The command line and the server reach the rest of kgqa only through this module.

Whatever is slow to import is imported by the call that needs it.
"""

import logging
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kg_embed.errors import KgqaError
from kg_embed.info import Info, describe_kb
from kg_embed.machine import cores
from kg_embed.prediction import explore
from kg_embed.prediction.explore import Matches
from kg_embed.prediction.results import Predictions
from kg_embed.progress import Progress, silent
from kg_embed.reading import ChangeSummary, ReadOptions
from kg_embed.settings import EmbedSettings, parse_size
from kg_embed.storage import store
from kg_embed.storage.output import Output
from kg_embed.storage.sheets import TABLE_FORMATS, write_table
from kgqa.answering import limits
from kgqa.answering.lessons.stored import lessons_beside
from kgqa.answering.lessons.teachable import Teachable
from kgqa.answering.service import Service
from kgqa.operations import (
    EXAMPLE_GRAPH,
    embed,
    evaluate_questions,
    example_folder,
    gather_questions,
    parse_json,
    read_json_text,
    retrain_vectors,
    verify,
    write_candidates,
)
from kgqa.ranker.config import VIEWS
from kgqa.ranker.parallel import paced
from kgqa.ranker.stored import SHIPPED, StoredRanker
from kgqa.results import Answer, AnswerFrom, Guess, Result
from kgqa.training.options import TrainOptions, TrainReport

if TYPE_CHECKING:
    from candidates.passages.collection import Collection
    from candidates.passages.summary import DocumentSummary
    from candidates.query.tree import Query
    from kg_embed.graph.completions import Completer, Completion
    from kg_embed.graph.description import SchemaDescription
    from kgqa.answering.guess import Guesser
    from kgqa.answering.index import Index

# What users import.
__all__ = ["Answer", "EmbedSettings", "KgqaError", "KnowledgeBase", "Ranker", "ReadOptions", "Result", "TrainOptions"]
# What the interfaces need as well.
__all__ += ["TABLE_FORMATS", "VIEWS", "Output", "Progress", "cores", "paced", "parse_size", "write_table"]
__all__ += ["EXAMPLE_GRAPH", "embed", "evaluate_questions", "example_folder", "gather_questions"]
__all__ += ["parse_json", "read_json_text", "retrain_vectors", "verify", "write_candidates"]
_READ, _EMBED, _TRAIN = ReadOptions(), EmbedSettings(), TrainOptions()
Paths = str | Path | Sequence[str | Path]
log = logging.getLogger("kgqa")


class Ranker(Service):
    """Ranks sentences by their text alone. With no folder, it is the ranker that comes with kgqa."""

    def __init__(self, folder: str | Path | StoredRanker | None = None) -> None:
        self.stored = folder if isinstance(folder, StoredRanker) else StoredRanker.open(Path(folder or SHIPPED))

    def train(
        self, options: TrainOptions = _TRAIN, out: str | Path | None = None, progress: Progress = silent
    ) -> TrainReport | None:
        """Train from this ranker, write the result to `out`, and use it if it is no worse."""
        if not out:
            raise KgqaError("There is no knowledge base to put the ranker in. Give --out DIR, or --kb DIR.")
        report = _train(self, options, Path(out), progress)
        if report and report.installed:
            vars(self).clear()
            self.stored = StoredRanker.open(Path(out))
        return report


class KnowledgeBase(Teachable):
    """A folder of knowledge, and the ranker that reads it: its own, unless `ranker` names another folder."""

    def __init__(self, folder: str | Path = "kb", ranker: str | Path | None = None) -> None:
        self._open(Path(folder), Path(ranker) if ranker else None)

    @classmethod
    def build(
        cls,
        graph: Any,
        folder: str | Path = "kb",
        read: ReadOptions = _READ,
        settings: EmbedSettings = _EMBED,
        overwrite: bool = False,
    ) -> "KnowledgeBase":
        """`graph` is one or a list of: a file, a folder of tables, a database URL, a DataFrame, a dict of DataFrames,
        a networkx graph, a PyKEEN TriplesFactory.
        """
        embed(graph, Path(folder), read, settings, overwrite)
        return cls(folder)

    @classmethod
    def from_documents(cls, paths: Paths, folder: str | Path = "kb") -> "KnowledgeBase":
        """Index files and folders of documents into a knowledge base, which is made if there is none."""
        for problem in index_documents(paths, Path(folder)).problems:
            log.warning("%s: %s.", problem.path, problem.reason)
        return cls(folder)

    @classmethod
    def example(cls) -> "KnowledgeBase":
        """A few hundred everyday facts."""
        return cls(example_folder())

    @cached_property
    def index(self) -> "Index | None":
        from kgqa.answering.index import Index

        return Index(self.snapshot, self.stored) if "graph" in self.snapshot.parts else None

    @cached_property
    def collection(self) -> "Collection | None":
        if "documents" not in self.snapshot.parts:
            return None
        from candidates.passages.collection import Collection

        return Collection(self.snapshot.parts["documents"])

    def ask(
        self,
        question: str,
        top: int | None = None,
        *,
        explain: bool = False,
        source: AnswerFrom = "both",
        previous: Result | Mapping[str, Any] | None = None,
    ) -> Result:
        """By default, every answer of the best reading, then runners-up to make five, and eight sentences.

        With the `previous` result, or its JSON, a question such as "and its price?" follows on from that.
        """
        following = self._follow_up(question, previous, top) if previous and source != "documents" else None
        if following and (following.status in ("answered", "no_answer") or self.collection is None):
            return following
        alone = next(self.ask_many([question], top, explain=explain, source=source))
        if following is None:
            return alone
        # In "How do staff claim their expenses?", the pronoun refers to a noun that only the documents know.
        has_sentence = alone.answers and alone.answers[0].source
        return alone if has_sentence and (alone.status == "answered" or not following.answers) else following

    def index_documents(
        self, paths: Paths = (), *, forget: Paths = (), encoding: str | None = None
    ) -> "DocumentSummary":
        """Bring the documents up to date: these paths, those indexed before, and the graph's long texts."""
        summary = index_documents(paths, self.folder, forget, encoding, self._ranker_folder)
        self._open(self.folder, self._ranker_folder)
        return summary

    def candidates(self, question: str) -> list[dict[str, Any]]:
        from kgqa.answering.candidate_file import describe_candidates

        limits.check(question)
        return describe_candidates(self.answerer, question)

    def example_questions(self) -> list[str]:
        """A few questions that the graph answers."""
        from kgqa.answering.examples import example_questions

        return example_questions(self.answerer) if self.index else []

    def guess(self, clues: str) -> list[Guess]:
        """The entity that the clues describe, as guessed after each sentence."""
        limits.check(clues)
        return self._guesser.guess(clues)

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        top: int = 10,
        *,
        unlikely: bool = False,
    ) -> Predictions:
        """With one end, the likeliest other ends. With both, how likely the fact is. With neither, the relation's
        likeliest missing facts, or the stored ones that are most `unlikely`.
        """
        from kg_embed.prediction import completion

        limits.check_top(top)
        return completion.predict(self.require_index().predictor, head, relation, tail, top, unlikely)

    def missing_facts(self, name: str, top: int = 10) -> Predictions:
        """The likeliest facts that the graph lacks about an entity, over the relations that others of its kind have."""
        from kg_embed.prediction.gaps import missing_about

        limits.check_top(top)
        return missing_about(self.require_index().predictor, name, top)

    def similar(self, name: str, top: int = 10, *, relation: bool = False) -> Matches:
        return (explore.similar_relations if relation else explore.similar_entities)(self.snapshot, name, top)

    def schema(self) -> "SchemaDescription":
        """The graph's kinds and relations, with their counts and an example each."""
        from kg_embed.graph.description import describe_schema

        return describe_schema(self.require_index().typed)

    def query(self, query: Any, top: int | None = None) -> Result:
        """Run a query tree, given as JSON text or as parsed JSON. docs/queries.md describes it."""
        from kgqa.answering.reporting import report

        limits.check_top(top)
        return report("", self._read_query(query), self.require_index().typed, top=top)

    def rows(self, query: Any) -> list[list[Any]]:
        """Every row of a query, however many, without evidence."""
        from candidates.query.run import run

        return run(self._read_query(query), self.require_index().typed).rows

    def whole_table(self, query: Any, most: int) -> Result:
        """Every row of a query with its `ids`, without answers or evidence. More than `most` rows are refused."""
        from kgqa.answering.reporting import whole_table

        return whole_table(self._read_query(query), self.require_index().typed, most)

    def complete(self, text: str, top: int = 8) -> "list[Completion]":
        """Entities whose name or alias has a word that starts as the text ends, the best connected first."""
        limits.check_top(top)
        return self._completer.complete(text, top)

    def describe(self, name: str, top: int | None = None) -> Result:
        """The facts about an entity, given by name or id. `top` is how many to list for each relation."""
        from kgqa.answering.exploring import by_names, describe

        limits.check_top(top)
        return by_names(describe, [name], self.require_index().typed, top)

    def connect(self, first: str, second: str, top: int | None = None) -> Result:
        """The shortest chains of facts between two entities, given by name or id."""
        from kgqa.answering.exploring import by_names, connect

        limits.check_top(top)
        return by_names(connect, [first, second], self.require_index().typed, top)

    def info(self) -> Info:
        return describe_kb(self.folder)

    def export(
        self, out: str | Path, format: str | None = None, vectors: str | None = None, overwrite: bool = False
    ) -> None:
        """Write the facts, or the `vectors` of "entities" or "relations". By default the extension picks the format."""
        from kg_embed.export import export

        export(self.snapshot, Path(out), format, vectors, overwrite, self.index.typed if self.index else None)

    def update(self, add: Any = (), remove: Any = (), read: ReadOptions = _READ) -> ChangeSummary:
        from kg_embed.update import update_kb
        from kgqa.answering.carrying import carry_parts

        summary = update_kb(self.folder, add, remove, read, carry_parts)
        self._open(self.folder, self._ranker_folder)
        return summary

    def merge_updates(self) -> None:
        """Write a large graph whole, if updates have left it a layer of changes. It then opens quickest."""
        if store.format_version(part.files for part in self.snapshot.parts.values()) == store.LAYERED_VERSION:
            from kg_embed.update import merge_layer
            from kgqa.answering.carrying import carry_parts

            log.info("Merging the updates.")
            merge_layer(self.folder, carry_parts)
            self._open(self.folder, self._ranker_folder)

    def retrain_vectors(self, settings: EmbedSettings = _EMBED) -> None:
        """Learn the vectors afresh from the stored facts, and keep everything else."""
        retrain_vectors(self.folder, settings=settings)
        self._open(self.folder, self._ranker_folder)

    def train(
        self, options: TrainOptions = _TRAIN, out: str | Path | None = None, progress: Progress = silent
    ) -> TrainReport | None:
        """Train from this ranker, write the result to `out` or else this folder, and use it if it is no worse."""
        folder = Path(out or self.folder)
        self.snapshot.verify()
        report = _train(self, options, folder, progress)
        if report and (report.installed or report.lessons):
            own = None if report.installed else self._ranker_folder
            self._open(self.folder, own if folder == self.folder else folder)
        return report

    def latest(self) -> "KnowledgeBase":
        """This knowledge base with the newest lessons, opened again if its graph, ranker or documents were replaced."""
        if not self.snapshot.is_current(("graph", "vectors", "ranker", "documents")):
            return KnowledgeBase(self.folder, self._ranker_folder)
        self._catch_up_on_lessons()
        return self

    @cached_property
    def _guesser(self) -> "Guesser":
        from kgqa.answering.guess import Guesser

        return Guesser(self.require_index())

    @cached_property
    def _completer(self) -> "Completer":
        from kg_embed.graph.completions import Completer

        return Completer(self.require_index().typed)

    def _read_query(self, query: Any) -> "Query":
        from candidates.query.json_form import read_query

        return read_query(query, self.require_index().typed)

    def _open(self, folder: Path, ranker: Path | None) -> None:
        snapshot = store.Snapshot.open(folder)
        loaded = Ranker(ranker or StoredRanker.within(snapshot))
        vars(self).clear()  # Forget whatever was made from the earlier state.
        self.folder, self.snapshot, self._ranker_folder = folder, snapshot, ranker
        self.ranker: Ranker = loaded
        self.stored = loaded.stored
        self.ranker_lessons = lessons_beside(ranker) if ranker and not ranker.samefile(folder) else ()


def open_ranker(kb: Path | None, ranker: Path | None = None) -> Ranker | KnowledgeBase:
    """The named knowledge base. With none named, the one in ./kb if there is one, or else the ranker alone."""
    if kb or Path("kb", store.MANIFEST).is_file():
        return KnowledgeBase(kb or "kb", ranker)
    return Ranker(ranker)


def index_documents(
    paths: Paths,
    folder: Path,
    forget: Paths = (),
    encoding: str | None = None,
    ranker: Path | None = None,
    progress: Progress = silent,
) -> "DocumentSummary":
    from candidates.passages import indexing
    from candidates.passages.vectors import Encoder
    from kgqa.ranker.runtime import TextEmbedder

    def listed(given: Paths) -> list[Path]:
        return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))

    opened = KnowledgeBase(folder, ranker) if (folder / store.MANIFEST).is_file() else Ranker(ranker)
    graph = opened.index.graph if opened.index else None
    embedder = cache(lambda: TextEmbedder(opened.stored))  # It is loaded only if a passage is new.
    encoder = Encoder(opened.stored.config.fact_backbone.sha256, lambda texts: embedder().many(texts))
    return indexing.index_documents(folder, listed(paths), encoder, graph, listed(forget), encoding, progress)


def has_documents(kb: KnowledgeBase) -> bool:
    """Whether `build-candidates` indexes documents unasked: some are indexed, or the graph has a few long texts."""
    from candidates.passages.reading.graph_texts import has_few_texts

    return "documents" in kb.snapshot.parts or has_few_texts(kb.require_index().graph)


def evaluate_links(
    folder: Path, links: Path, filters: Sequence[Path], read: ReadOptions = _READ, predictions: bool = False
) -> dict[str, float]:
    """The order of the vectors alone, or with `predictions` the order that `predict` gives."""
    from kg_embed.prediction import evaluation

    if predictions:
        predictor = KnowledgeBase(folder).require_index().predictor
        return evaluation.evaluate_predictions(predictor, links, filters, read).as_json()
    return evaluation.evaluate_links(folder, links, filters, read).as_json()


def _train(start: Service, options: TrainOptions, out: Path, progress: Progress) -> TrainReport | None:
    from kgqa.training.train import train

    return train(options, out, start.index, start.stored, start.lessons_in_use(), progress)
