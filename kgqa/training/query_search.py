"""Finding the query that a question means, from its right answers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from candidates.linking.spans import Words
from candidates.paths.queries import path_query
from candidates.paths.supervision import label_paths
from candidates.proposing.chains import likely_topics, mention_of
from candidates.proposing.context import MAX_WORDS
from candidates.proposing.meanings import About, Related, lacking_names
from candidates.query.limits import BadQuery, Budget, OverBudget
from candidates.query.run import run
from candidates.query.tree import Query
from kgqa.answering.index import Index
from kgqa.answering.judge import Judge
from kgqa.answering.readings import QuestionReader, Readings
from kgqa.evaluation.rows import row_set
from kgqa.ranker.parser.runtime import Parse

BREADTHS = (8, 40)  # How many times wider than usual the parser's beam is, in turn.
_BUDGET = Budget(seconds=1.0, size=2_000_000)
_REPEATS = 20  # A result may have this many times the rows that are wanted, since repeated ones do not count.


class Wanted:
    """Either whole `rows`, or `answers`: the ids, names or values in the first column, or in a result's one row."""

    def __init__(self, index: Index, answers: Sequence[Any] = (), rows: Sequence[Sequence[Any]] | None = None) -> None:
        self._typed, self._has_rows, graph = index.typed, rows is not None, index.graph
        cells = [str(row[0]) for row in rows if len(row) == 1] if rows is not None else list(map(str, answers))
        self.nodes = np.unique([node for cell in cells for node in index.resolve(cell)]).astype(int)
        self._rows = row_set(rows if rows is not None else [[answer] for answer in answers])
        by_id = [None if self._has_rows else graph.find(cell) for cell in cells]
        self._named = row_set([c if n is None else graph.text(n)] for c, n in zip(cells, by_id, strict=True))

    def is_given_by(self, query: Query) -> bool:
        try:
            outcome = run(query, self._typed, _REPEATS * len(self._rows), _BUDGET)
        except (BadQuery, OverBudget):
            return False
        if not 0 < outcome.total <= _REPEATS * len(self._rows) or (outcome.total < len(self._rows) and self._has_rows):
            return False
        if self._has_rows:
            return row_set(outcome.rows) == self._rows
        views = [[row[:1] for row in outcome.rows], *[[[cell] for cell in outcome.rows[0]]] * (outcome.total == 1)]
        return any(row_set(view) in (self._rows, self._named) for view in views)


def find_query(
    reader: QuestionReader,
    judge: Judge,
    text: str,
    wanted: Wanted,
    today: str | None = None,
    breadths: Sequence[int] = BREADTHS,
) -> Query | None:
    """The likeliest query that gives just what is wanted: among the usual readings, or else in ever wider searches."""
    if not 0 < len(words := Words(text)) <= MAX_WORDS:
        return None
    readings, tried = reader.read(words, today), set[Query]()
    for query in _queries(reader, judge, readings, wanted, breadths):
        if query not in tried and wanted.is_given_by(query):
            return query
        tried.add(query)
    return None


def _queries(
    reader: QuestionReader, judge: Judge, readings: Readings, wanted: Wanted, breadths: Sequence[int]
) -> Iterator[Query]:
    yield from (ranked.reading.query for ranked in judge.rank(readings) if ranked.reading.is_query)
    context = readings.context
    for breadth in breadths:
        parses = reader.parser.parse(context, *reader.schema_vectors(context), breadth=breadth).found
        for parse in sorted(parses, key=_plausibility, reverse=True):
            if not isinstance(parse.meaning, About | Related) and not lacking_names(parse.meaning):
                yield parse.meaning
        if breadth == breadths[0]:
            yield from _chains(reader, readings, wanted)


def _plausibility(parse: Parse) -> float:
    """Many queries give a small count by chance. Those that leave words unexplained, or add parts, come later."""
    return parse.log_probability - np.logaddexp(0, -parse.part_odds).sum()


def _chains(reader: QuestionReader, readings: Readings, wanted: Wanted) -> Iterator[Query]:
    """Paths from a name to the answers. They reach the relations of a large schema that the parser was not shown."""
    words, index = readings.context.words, reader.index
    topics = [mention_of(link, words) for link in likely_topics(readings.context.links, readings.salience)]
    with suppress(OverBudget):
        if found := label_paths(index.walker, topics, reader.paths.hop_scores(words.text), wanted.nodes):
            topic, right, _ = found
            yield from (path_query(index.graph, topic.node, path) for path in right)
