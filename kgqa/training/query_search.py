"""Finding the query that a question means, from its right answers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from candidates.linking.spans import Words
from candidates.paths.queries import path_query
from candidates.paths.supervision import label_paths
from candidates.proposing.chains import likely_topics, mention_of
from candidates.proposing.context import MAX_WORDS
from candidates.proposing.meanings import About, Related, lacking_names, nodes_of
from candidates.query.limits import BadQuery, Budget, OverBudget
from candidates.query.run import run
from candidates.query.tree import And, Arithmetic, Keep, Or, Query
from kg_embed.graph.steps import is_backward, relation_of
from kgqa.answering.index import Index
from kgqa.answering.judge import Judge
from kgqa.answering.readings import QuestionReader, Readings
from kgqa.evaluation.rows import row_set
from kgqa.ranker.parser.runtime import Parse

BREADTHS = (8, 40)  # How many times wider than usual the parser's beam is, in turn.
_BUDGET = Budget(seconds=1.0, size=2_000_000)
_DECIMALS = re.compile(r"-?\d*\.(\d+)")
_REPEATS = 20  # A result may have this many times the rows that are wanted, since repeated ones do not count.


class Wanted:
    """Either whole `rows`, or `answers`: the ids, names or values in the first column, or in a result's one row."""

    def __init__(self, index: Index, answers: Sequence[Any] = (), rows: Sequence[Sequence[Any]] | None = None) -> None:
        self._typed, self._has_rows = index.typed, rows is not None
        cells = [str(row[0]) for row in rows if len(row) == 1] if rows is not None else list(map(str, answers))
        self.nodes = np.unique([node for cell in cells for node in index.resolve(cell)]).astype(int)
        given = rows if rows is not None else [[answer] for answer in answers]
        self._rows = row_set(given)
        self._shown = row_set([_as_shown(cell, index, not self._has_rows) for cell in row] for row in given)
        decimals = (_DECIMALS.fullmatch(str(cell)) for row in given for cell in row)
        self._decimals = max((len(found[1]) for found in decimals if found), default=None)

    def is_given_by(self, query: Query) -> bool:
        try:
            outcome = run(query, self._typed, _REPEATS * len(self._rows), _BUDGET)
        except (BadQuery, OverBudget):
            return False
        if not 0 < outcome.total <= _REPEATS * len(self._rows) or (outcome.total < len(self._rows) and self._has_rows):
            return False
        views = [outcome.rows if self._has_rows else [row[:1] for row in outcome.rows]]
        if outcome.total == 1 and not self._has_rows:
            views.append([[cell] for cell in outcome.rows[0]])
        if self._decimals:
            views += [[list(map(self._rounded, row)) for row in view] for view in views]
        return any(row_set(view) in (self._rows, self._shown) for view in views)

    def _rounded(self, cell: Any) -> Any:
        """People give an average of 19.333… as 19.33."""
        return round(cell, self._decimals) if isinstance(cell, float) else cell


def _as_shown(cell: Any, index: Index, may_be_id: bool) -> Any:
    """As a result would show it: a name for an id, and an ISO date or a number for a value as the source spells it."""
    graph = index.graph
    for node in index.resolve(cell) if isinstance(cell, str) and any(map(str.isdigit, cell)) else ():
        for step in np.unique(graph.steps[graph.offsets[node] : graph.offsets[node + 1]]).tolist():
            if is_backward(step) and index.typed.values.type_of(relation_of(step)):
                return index.typed.values.plain(relation_of(step), node)
    found = graph.find(str(cell)) if may_be_id else None
    return cell if found is None else graph.text(found)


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
        if query not in tried and not _repeats_itself(query) and wanted.is_given_by(query):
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


def _repeats_itself(query: Query) -> bool:
    """Nobody means "the count plus the count", however well it fits the answer."""
    for node in nodes_of(query):
        match node:
            case Arithmetic(left=one, right=other) | Keep(Keep(where=one), other) if one == other:
                return True
            case And(parts) | Or(parts) if len(set(parts)) < len(parts):
                return True
    return False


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
