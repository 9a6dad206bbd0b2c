"""Finding the query that a question means, from its right answers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from candidates.linking.spans import Words
from candidates.paths.queries import path_query
from candidates.paths.supervision import label_paths
from candidates.proposing.chains import likely_topics, mention_of
from candidates.proposing.context import MAX_WORDS
from candidates.proposing.meanings import About, Related, lacking_names
from candidates.query.limits import OverBudget
from candidates.query.tree import Query
from kgqa.answering.judge import Judge
from kgqa.answering.lessons.wanted import Wanted
from kgqa.answering.readings import QuestionReader, Readings
from kgqa.ranker.parser.runtime import Parse

BREADTHS = (8, 40)  # How many times wider than usual the parser's beam is, in turn.


def find_query(
    reader: QuestionReader,
    judge: Judge,
    text: str,
    wanted: Wanted,
    today: str | None = None,
    breadths: Sequence[int] = BREADTHS,
) -> Query | None:
    """The likeliest query that gives just what is wanted: among the usual readings, or else in ever wider searches.

    The likeliest reading of all may also give what ties with it. Any other that gave fewer would do so by chance.
    """
    if not 0 < len(words := Words(text)) <= MAX_WORDS:
        return None
    readings, tried = reader.read(words, today), set[Query]()
    for query in _queries(reader, judge, readings, wanted, () if wanted.is_commonplace else breadths):
        if query not in tried and wanted.is_given_by(query):
            return query
        if not tried and wanted.is_tied_in(query):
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
