"""Takes each question to the part that answers it: the graph, the documents, or the sentence ranker."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from kg_embed.errors import KgqaError
from kgqa.answering import limits
from kgqa.answering.merging import is_understood, merge
from kgqa.ranker.parallel import in_parallel
from kgqa.ranker.stored import StoredRanker
from kgqa.results import AnswerFrom, Result

if TYPE_CHECKING:
    from candidates.passages.collection import Collection
    from kgqa.answering.from_documents import DocumentAnswerer
    from kgqa.answering.index import Index
    from kgqa.answering.lessons.answerer import TaughtAnswerer
    from kgqa.answering.lessons.stored import Lesson
    from kgqa.answering.sentences import SentenceRanker
    from kgqa.datasets import Question

_BATCH = 64


class Service:
    """A ranker's weights at work, with or without a graph. Models are imported and loaded when first needed."""

    stored: StoredRanker

    @cached_property
    def index(self) -> "Index | None":
        """The graph with what is derived from it, if there is a graph."""
        return None

    @cached_property
    def collection(self) -> "Collection | None":
        """The indexed documents, if there are any."""
        return None

    @cached_property
    def document_answerer(self) -> "DocumentAnswerer":
        from kgqa.answering.from_documents import DocumentAnswerer
        from kgqa.ranker.reader import SpanReader
        from kgqa.ranker.runtime import TextEmbedder

        if self.collection is None:
            raise KgqaError("No documents are indexed. Run `kgqa build-candidates --documents PATH`.")
        typed = self.index.typed if self.index else None
        # A graph's own texts are not worth the span reader's download.
        reader = SpanReader(self.stored) if self.collection.has_files else None
        return DocumentAnswerer(self.collection, self.sentence_ranker.scorer, TextEmbedder(self.stored), reader, typed)

    @cached_property
    def answerer(self) -> "TaughtAnswerer":
        from kgqa.answering.lessons.answerer import TaughtAnswerer

        return TaughtAnswerer(self.require_index(), self.lessons_in_use())

    @cached_property
    def sentence_ranker(self) -> "SentenceRanker":
        from kgqa.answering.sentence_scorer import SentenceScorer
        from kgqa.answering.sentences import SentenceRanker

        return SentenceRanker(SentenceScorer(self.stored), self.index)

    def lessons_in_use(self) -> "Sequence[Lesson]":
        return ()

    def require_index(self) -> "Index":
        if self.index is None:
            raise KgqaError("Facts need a knowledge base with a graph. Run `kgqa embed-kb GRAPH`, or try --example.")
        return self.index

    def prepare(self, facts: bool | None = None, sentences: bool = True, documents: bool | None = None) -> None:
        """Load the models and build whatever is missing now, instead of at the first question.

        By default, facts are prepared if there is a graph, and documents if there are any.
        """
        if facts or (facts is None and self.index):
            _ = self.answerer
        if documents or (documents is None and self.collection is not None):
            _ = self.document_answerer
        if sentences:
            _ = self.sentence_ranker, self.index and (self.index.linker, self.index.knowledge)

    def prepare_predictions(self) -> None:
        """Fit the predictor now, if the graph has none. Questions wait for that only on a very small graph."""
        _ = self.index and self.index.predictor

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
        answers in the same list, and raises a document that names one of them.
        """
        sentences = list(_items(documents, "documents", ("document", "sentence", "answer", "text")))
        if not all(isinstance(sentence, str) for sentence in sentences):
            raise KgqaError("Every document must be a text. Drop or fill the empty ones.")
        limits.check(query, sentences, top_k)
        ranker = replace(self.sentence_ranker, answerer=self.answerer) if with_facts else self.sentence_ranker
        result = ranker.rank(query, sentences, self._feature_table(features, len(sentences)), explain)
        if with_facts:
            both = [result, self.answerer.answer(query, top_k, explain)]
            answers = sorted((answer for part in both for answer in part.answers), key=lambda answer: -answer.score)
            result = replace(max(both, key=lambda part: part.answers[0].score if part.answers else 0), answers=answers)
        return replace(result, answers=result.answers[:top_k])

    def ask_many(
        self,
        questions: "Iterable[str | Question]",
        top: int | None = None,
        *,
        with_facts: bool = False,
        explain: bool = False,
        source: AnswerFrom = "both",
    ) -> Iterator[Result]:
        """Results in the questions' order, using every core.

        A `Question` may bring its own sentences or candidates. Of a DataFrame, the column `question` is asked.
        Other questions go to `source`. "both" means whichever of the graph and the documents there are.
        """
        if source not in get_args(AnswerFrom):
            raise KgqaError(f"Answers come from {', '.join(get_args(AnswerFrom))}, not from {source!r}.")
        documents = source == "documents" or (source == "both" and self.collection is not None)
        graph = not documents or (source == "both" and self.index is not None)

        def one(question: "Question") -> Result:
            if question.answers is not None:
                return self.rank(question.text, question.answers, top, with_facts=with_facts, explain=explain)
            if not documents or question.candidates is not None:
                return self._from_graph(question, top, explain)
            return self._from_documents(question, top, explain, graph)

        waiting = map(_as_question, _items(questions, "questions", ("question", "query", "text")))
        while batch := list(islice(waiting, _BATCH)):
            self.prepare(
                facts=with_facts or (graph and any(question.answers is None for question in batch)),
                sentences=any(question.answers is not None for question in batch),
                # A lone question races no other thread, and loads the documents' models only if it comes to need them.
                documents=documents and len(batch) > 1 and any(question.answers is None for question in batch),
            )
            yield from in_parallel(one, batch)

    def _from_documents(self, question: "Question", top: int | None, explain: bool, with_graph: bool) -> Result:
        limits.check(question.text, top=top)
        if not with_graph:
            return self.document_answerer.answer(question.text, top, explain)
        facts = self._from_graph(question, top, explain)
        # With no files there are only the graph's own texts, which count only where its facts are at a loss.
        has_files = self.collection is not None and self.collection.has_files
        if not has_files and is_understood(facts):
            return facts
        sentences = self.document_answerer.answer(question.text, top, explain, facts.answers)
        return merge(facts, sentences, top) if has_files or sentences.status == "answered" else facts

    def _from_graph(self, question: "Question", top: int | None, explain: bool) -> Result:
        limits.check(question.text, top=top)
        if question.candidates is None:
            return self.answerer.answer(question.text, top, explain)
        from kgqa.answering.candidate_file import listed_among

        return self.answerer.answer(question.text, top, explain, listed_among(question.text, question.candidates))

    def _follow_up(self, question: str, previous: Result | Mapping[str, Any], top: int | None) -> Result | None:
        from kgqa.answering.follow_ups.following import follow_up

        limits.check(question, top=top)
        last = previous.to_dict() if isinstance(previous, Result) else previous
        return follow_up(self.answerer, question, last, top) if self.index else None

    def _feature_table(self, features: ArrayLike | None, rows: int) -> np.ndarray | None:
        if features is None:
            return None
        columns = list(self.stored.config.features)
        mistake = KgqaError(f"Each document needs a number for each of this ranker's feature columns: {columns}.")
        try:
            numbers = np.asarray(features, float)
        except (TypeError, ValueError) as error:  # Rows of unequal length, or not numbers.
            raise mistake from error
        if numbers.shape != (rows, len(columns)) or not np.isfinite(numbers).all():
            raise mistake
        return numbers


def _items(given: Any, what: str, column_names: tuple[str, ...]) -> Iterable[Any]:
    """Iterating over a text, a table or a dict would give its letters, its column names or its keys."""
    if isinstance(given, str | Mapping):
        raise KgqaError(f"Give the {what} as a list of texts, not as one {'text' if type(given) is str else 'dict'}.")
    if not hasattr(given, "columns"):
        return given
    columns = list(given.columns)
    named = [column for column in columns if str(column).strip().lower().removesuffix("s") in column_names]
    if len(chosen := named or columns) != 1:
        raise KgqaError(f'Give the column that holds the {what}, as in table["{column_names[0]}"].')
    return given[chosen[0]]


def _as_question(item: Any) -> "Question":
    from kgqa.datasets import Question

    if not isinstance(item, str | Question):
        raise KgqaError(f"Every question must be a text, and {item!r:.50} is not.")
    return Question(item) if isinstance(item, str) else item
