"""The shortlist for a question: link it, let the parser propose queries, score them with the network and run them."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import NamedTuple, TypeGuard, cast

import numpy as np

from candidates.linking.mentions import Mention
from candidates.linking.quantities import find_quantities
from candidates.linking.question import Link
from candidates.linking.spans import Words
from candidates.paths.search import HopScores, path_score
from candidates.paths.walker import MAX_HOPS, Path
from candidates.proposing.actions import OPS, Program, pointed, pointed_items
from candidates.proposing.chains import likely_topics, mention_of, propose_chains
from candidates.proposing.context import MAX_RELATIONS, Context, choose_context
from candidates.proposing.meanings import About, Meaning, Related, lacking_names
from candidates.proposing.outline import Outline
from candidates.query.limits import BadQuery, OverBudget
from candidates.query.run import run
from candidates.query.tree import Query
from kg_embed.graph.steps import backward, forward, opposite, relation_of, step_along
from kg_embed.storage.parts import NewPart
from kgqa.answering.index import Index
from kgqa.answering.path_ranking import PathRanker
from kgqa.answering.reporting import BUDGET
from kgqa.ranker.parallel import meanwhile
from kgqa.ranker.parser.runtime import Parse, Parser
from kgqa.ranker.runtime import Scored

_TRIAL_BUDGET = replace(BUDGET, size=100_000)  # A larger query is run only if it wins.
_COMPARED_ROWS = 60
_NETWORK_MARGIN = 6.0  # The network scores the chains, and the parses that are at most this much less likely.


class Trial(NamedTuple):
    """What came of running a query. `rows` is None if it was not run, or has too many rows to compare."""

    total: int | None = None
    rows: frozenset[tuple] | None = None
    refusal: str | None = None  # Why the query cannot be run on this graph.


@dataclass(frozen=True, eq=False)
class Reading:
    parse: Parse
    links: list[Link]  # Those that it uses, in its own order.
    topic: Mention | None  # The name that it starts from.
    path: Path  # Its first steps.
    scored: Scored | None  # The network's verdict on `topic` and `path`.
    reverse_lead: float  # By how much the first stage prefers `path` with its first step reversed.
    trial: Trial

    @property
    def meaning(self) -> Meaning:
        return self.parse.meaning

    @property
    def is_query(self) -> bool:
        return _is_query(self.meaning)

    @property
    def query(self) -> Query:
        """The meaning of a reading that `is_query`."""
        return cast(Query, self.meaning)


class Readings(NamedTuple):
    context: Context
    salience: np.ndarray  # (words,) the log-odds of being part of a name
    lacking: np.ndarray  # (words,) the log-odds that the schema has nothing for it
    none_log_probability: float
    found: list[Reading]  # The parser's likeliest first.
    refusal: str | None = None  # Why the likeliest parse cannot be run. It is then not among `found`.


class QuestionReader:
    """`knowledge` can be turned off, to measure what the graph's vectors add."""

    def __init__(self, index: Index, knowledge: bool = True) -> None:
        self.index, self.outline = index, Outline(index.typed)
        self.paths, self.parser = PathRanker(index, knowledge), Parser(index.ranker)
        self._names = index.derive("terms", self.parser.key, self._encode_names).array("names")
        _ = index.typed.names, index.walker  # Whatever a question needs is built now, and not by the first question.

    def read(self, words: Words, today: str | None = None) -> Readings:
        """`today` is the ISO day from which "last year" and ages are counted."""
        today = today or date.today().isoformat()
        with meanwhile(lambda: self.parser.states(words.text)):
            links, salience = self.paths.link(words)
        topics = likely_topics(links, salience)
        mentions = [mention_of(link, words) for link in topics]
        hop_scores = self.paths.hop_scores(words.text, mentions)
        chains = propose_chains(self.index.walker, words, topics, hop_scores)
        context = choose_context(
            self.outline,
            words,
            links,
            find_quantities(words, date.fromisoformat(today)),
            today,
            self._relevance(hop_scores, mentions),
            wanted=[relation_of(step) for chain in chains for step in chain.path],
        )
        given, tried = [chain.start(context) for chain in chains], cache(self._try)
        parses = self.parser.parse(context, *self.schema_vectors(context), given, foresee=tried)
        trials = {parse.program: tried(parse.meaning) for parse in parses.found}
        runnable = [parse for parse in parses.found if not trials[parse.program].refusal]
        starts = [_start(parse.program, context) for parse in runnable]
        scored = self._score(words.text, hop_scores, runnable, starts)
        found = []
        for parse, (topic, path) in zip(runnable, starts, strict=True):
            lead = _reverse_lead(hop_scores(topic), path) if topic and (topic, path) in scored else 0.0
            used, trial = _links_of(parse.program, context), trials[parse.program]
            found.append(Reading(parse, used, topic, path, scored.get((topic, path)), lead, trial))
        refusal = trials[parses.found[0].program].refusal if parses.found else None
        return Readings(context, salience, parses.lacking, parses.none_log_probability, found, refusal)

    def _encode_names(self, part: NewPart) -> None:
        part.put_array("names", self.parser.encode_names(self.outline.terms()))

    def schema_vectors(self, context: Context) -> tuple[np.ndarray, np.ndarray]:
        """The encoded names of the kinds and relations in view, and what each relation's two ends are like."""
        relations = np.array(context.relations, int)
        names = self._names[np.r_[np.array(context.kinds, int), self.outline.kind_count + relations]]
        ends = np.zeros(names.shape, np.float32)
        if self.index.ranker.config.fact_backbone == self.index.ranker.parser.config.backbone:
            # Otherwise the graph's vectors were mapped into a space that the parser does not know.
            ends[len(context.kinds) :] = self.paths.step_knowledge[forward(relations), ::2]
        return names, ends

    def _relevance(self, hop_scores: HopScores, topics: list[Mention]) -> np.ndarray | None:
        """For a schema that is too large to be seen whole, how near each relation is to the question, from 0 to 1."""
        if self.outline.relation_count <= MAX_RELATIONS:
            return None
        by_step, relations = (
            hop_scores(topics[0] if topics else None).max(axis=0),
            np.arange(self.outline.relation_count),
        )
        by_relation = np.maximum(by_step[forward(relations)], by_step[backward(relations)])
        relevance = np.zeros(len(by_relation))
        nearest = np.argpartition(-by_relation, MAX_RELATIONS)[:MAX_RELATIONS]
        relevance[nearest[(-by_relation[nearest]).argsort()]] = np.linspace(1, 0, MAX_RELATIONS) ** 2
        return relevance

    def _try(self, meaning: Meaning) -> Trial:
        if not _is_query(meaning):
            return Trial()
        try:
            outcome = run(meaning, self.index.typed, _COMPARED_ROWS, _TRIAL_BUDGET)
        except OverBudget:
            return Trial()
        except BadQuery as refusal:
            return Trial(refusal=str(refusal))
        return Trial(outcome.total, frozenset(map(tuple, outcome.rows)) if outcome.total <= _COMPARED_ROWS else None)

    def _score(
        self, question: str, hop_scores: HopScores, parses: list[Parse], starts: list[tuple[Mention | None, Path]]
    ) -> dict[tuple[Mention | None, Path], Scored]:
        """Questions seldom word the step into a mediator, so a path through one is also scored without that step."""
        ways = {}
        for parse, (topic, path) in zip(parses, starts, strict=True):
            if path and (parse.is_given or parse.log_probability > parses[0].log_probability - _NETWORK_MARGIN):
                is_unsaid = len(path) > 1 and self.index.walker.to_mediator[path[0]]
                ways[topic, path] = [(topic, path), (topic, path[1:])] if is_unsaid else [(topic, path)]
        paths = list(dict.fromkeys(way for each in ways.values() for way in each))
        scored = dict(zip(paths, self.paths.score(question, hop_scores, paths), strict=True))
        return {start: max((scored[way] for way in each), key=lambda pair: pair.logit) for start, each in ways.items()}


def _is_query(meaning: Meaning) -> TypeGuard[Query]:
    """Whether it is a query tree that names only what the graph holds."""
    return not (isinstance(meaning, About | Related) or lacking_names(meaning))


def _reverse_lead(scores: np.ndarray, path: Path) -> float:
    return path_score(scores, (opposite(path[0]), *path[1:])) - path_score(scores, path)


def _links_of(program: Program, context: Context) -> list[Link]:
    items = dict.fromkeys(pointed_items(program))
    return [context.links[item - context.link_items.start] for item in items if item in context.link_items]


def steps_of(program: Program, context: Context) -> Path:
    pointers, items = (pointed(action) for action in program if action >= OPS), context.relation_items
    return tuple(step_along(context.relations[at - items.start], inverse) for at, inverse in pointers if at in items)


def _start(program: Program, context: Context) -> tuple[Mention | None, Path]:
    topics = _links_of(program[:1], context)
    return mention_of(topics[0], context.words) if topics else None, steps_of(program, context)[:MAX_HOPS]
