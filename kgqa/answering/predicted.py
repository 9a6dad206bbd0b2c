"""Probable answers to a query, where the graph lacks a fact at some hop of it.

A node gets predicted answers for a hop if it has no stored one, or only the node that its chain came from. A chain's
probability is the product of its guesses. Several chains to one answer add to it only as far as their guesses differ.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from candidates.query import tree
from candidates.query.limits import OverBudget
from candidates.query.run import run
from kg_embed.graph.steps import step_along
from kg_embed.prediction import reasons
from kg_embed.prediction.reasons import Edge
from kg_embed.prediction.shortlists import Gap
from kgqa.answering.index import Index
from kgqa.results import Answer, Result

LEAST_PROBABILITY = 0.1
_ANSWERABLE_ODDS = 4  # How many times likelier a question is to be asked if it has an answer than if it has none.
_NEGLIGIBLE = 0.001
_MOST_TESTED = 100
_MOST_GAPS, _MOST_GUESSES, _MOST_FOLLOWED = 12, 32, 2000  # At one hop: nodes guessed for, guesses each, nodes walked.


_Way = frozenset[tuple[Edge, float]]  # The guesses that a chain rests on, with their probabilities.


@dataclass(frozen=True)
class _Member:
    """How a node comes to be in a set: all the ways, and the likeliest chain."""

    ways: frozenset[_Way] = frozenset({_Way()})
    chain: tuple[Edge, ...] = ()
    chain_probability: float = 1.0
    guesses: tuple[tuple[Edge, tuple[reasons.Support, ...]], ...] = ()  # The chain's predicted edges.

    @classmethod
    def guessed(cls, edge: Edge, probability: float, supports: list[reasons.Support]) -> "_Member":
        return cls(frozenset({_Way({(edge, probability)})}), (edge,), probability, ((edge, tuple(supports)),))

    @cached_property
    def probability(self) -> float:
        return _chance_of_any(self.ways)

    def along(self, other: "_Member") -> "_Member":
        ways = frozenset(own | theirs for own in self.ways for theirs in other.ways) if other.guesses else self.ways
        probability = self.chain_probability * other.chain_probability
        return _Member(ways, self.chain + other.chain, probability, self.guesses + other.guesses)

    def or_else(self, other: "_Member | None") -> "_Member":
        if other is None:
            return self
        best = max(self, other, key=lambda member: member.chain_probability)
        return replace(best, ways=self.ways | other.ways) if best.guesses else best


def _chance_of_any(ways: Collection[_Way]) -> float:
    """Ways that share a guess stand or fall with it, so each is grouped with others by its most widely shared one."""
    if not all(ways):
        return 1.0
    uses, groups = Counter(guess for way in ways for guess in way), defaultdict(list)
    for way in ways:
        shared = max(way, key=lambda guess: (uses[guess], guess))
        groups[shared].append(way - {shared})
    return 1 - math.prod(1 - probability * _chance_of_any(rest) for (_, probability), rest in groups.items())


Members = dict[int, _Member]


def with_predictions(result: Result, index: Index, query: tree.Query, sureness: float, top: int) -> Result:
    """For a question whose best reading found nothing. `sureness` is that reading's probability.

    The rows stay empty, since the graph holds none. Where another reading's stored answer is likelier, it stays ahead.
    """
    found = predicted_answers(index, query, top, LEAST_PROBABILITY / sureness)
    if not (guesses := [replace(answer, score=answer.score * sureness) for answer in found]):
        return result
    best_of_each = {answer.id: answer for answer in sorted(guesses + result.answers, key=lambda answer: answer.score)}
    first, *rest = sorted(best_of_each.values(), key=lambda answer: -answer.score)[:top]
    answers = [replace(first, selected=first.predicted), *(replace(answer, selected=False) for answer in rest)]
    if not any(answer.predicted for answer in answers):
        return result
    reason = f"{result.reason} Predictions are listed instead."
    return replace(result, status="unsure", reason=reason, answers=answers)


def predicted_answers(index: Index, query: tree.Query, top: int = 5, least: float = LEAST_PROBABILITY) -> list[Answer]:
    """The probable answers that the query's exact result lacks, the likeliest first. Each is marked as predicted.

    Counts, sums, superlatives and yes-or-no questions get none, since a guess must not feed them.
    """
    if (wanted := _as_set(query)) is None or not _may_have_gaps(wanted):
        return []
    try:
        found = _members(index, wanted)
    except OverBudget:  # The exact query may have stopped early, at the very hop that guesses get past.
        return []
    members = [(node, member) for node, member in found.items() if member.guesses and member.probability >= least]
    members.sort(key=lambda item: -item[1].probability)
    answers = []
    for place, (node, member) in enumerate(members[:top]):
        ids, texts = reasons.spelled(index.predictor, list(member.chain))
        why = [line for edge, supports in member.guesses for line in _why(index, edge, list(supports))]
        id, text, probability = index.graph.id(node), index.graph.text(node), min(member.probability, 0.99)
        answers.append(Answer("fact", id, text, probability, not place, True, ids, texts, reasons=why))
    return answers


def _why(index: Index, edge: Edge, supports: list[reasons.Support]) -> list[str]:
    fact = reasons.fact_line(reasons.spelled(index.predictor, [edge])[1][0])
    return [f"{fact} is predicted. {reason.text}" for reason in reasons.worded(index.predictor, edge, supports)]


def _as_set(query: tree.Query) -> tree.Set | None:
    """A table whose one column follows relations from each member stands for the set that they lead to."""
    if isinstance(query, tree.Table) and len(query.columns) == 1 and query.limit is None:
        return _starting_at(query.of, query.columns[0])
    return query if isinstance(query, tree.Set) else None


def _starting_at(start: tree.Set, column: tree.Operand) -> tree.Set | None:
    if isinstance(column, tree.Follow):
        return (inner := _starting_at(start, column.of)) and replace(column, of=inner)
    return start if isinstance(column, tree.Each) else None


def _may_have_gaps(node: tree.Set) -> bool:
    if isinstance(node, tree.And | tree.Or):
        return any(map(_may_have_gaps, node.parts))
    if isinstance(node, tree.Except | tree.Keep):
        return _may_have_gaps(node.of)
    return isinstance(node, tree.Follow) and not node.transitive


def _members(index: Index, node: tree.Set) -> Members:
    match node:
        case _ if not _may_have_gaps(node):
            return dict.fromkeys(_exact(index, node, _MOST_FOLLOWED), _Member())
        case tree.Follow():
            relation = index.typed.relation_number(node.relation)
            return (
                {} if relation is None else _follow(index, _members(index, node.of), step_along(relation, node.inverse))
            )
        case tree.Or():
            found: Members = {}
            for part in node.parts:
                found |= {key: member.or_else(found.get(key)) for key, member in _members(index, part).items()}
            return found
        case tree.And():
            found, *others = (_members(index, part) for part in node.parts if _may_have_gaps(part))
            for other in others:
                found = {key: member.along(other[key]) for key, member in found.items() if key in other}
            exact = tuple(part for part in node.parts if not _may_have_gaps(part))
            return _that_pass(index, found, lambda these: tree.And((these, *exact))) if exact else found
    assert isinstance(node, tree.Except | tree.Keep)
    return _that_pass(index, _members(index, node.of), lambda these: replace(node, of=these))


def _exact(index: Index, node: tree.Set, limit: int | None = None) -> list[int]:
    return [found for found in run(node, index.typed, limit).nodes if found is not None]


def _that_pass(index: Index, members: Members, test: Callable[[tree.Set], tree.Set]) -> Members:
    """The members that remain in the query that `test` builds around them."""
    likeliest = sorted(members, key=lambda node: -members[node].probability)[:_MOST_TESTED]
    entities = tuple(tree.Entity(index.graph.id(node)) for node in likeliest)
    passing = _exact(index, test(tree.Or(entities) if len(entities) > 1 else entities[0])) if entities else []
    return {node: members[node] for node in passing}


def _follow(index: Index, sources: Members, step: int) -> Members:
    found: Members = {}
    gaps = []
    for source in sorted(sources, key=lambda node: -sources[node].probability):
        stored = [(other, index.graph.follow(source, other)) for other in index.typed.equivalents(step)]
        behind = [edge[0] for edge in sources[source].chain[-1:]]
        if all(targets[:2].tolist() in ([], behind) for _, targets in stored):
            gaps.append(Gap(source, step))
        for other, targets in stored:
            for target in targets[: max(0, _MOST_FOLLOWED - len(found))].tolist():
                found[target] = (
                    sources[source].along(_Member(chain=((source, other, target),))).or_else(found.get(target))
                )
    if gaps:
        predictor = index.predictor
        for ranking in predictor.rank(gaps[:_MOST_GAPS]):
            source = ranking.shortlist.gap.anchor
            places = np.flatnonzero(ranking.probabilities[:_MOST_GUESSES] > _NEGLIGIBLE).tolist()
            for place, supports in enumerate(reasons.find_support(predictor, ranking, places)):
                missing = reasons.chance_that_missing(predictor, source, step, supports)
                missing_if_asked = _ANSWERABLE_ODDS * missing / (_ANSWERABLE_ODDS * missing + 1 - missing)
                probability = float(ranking.probabilities[place]) * missing_if_asked
                edge = source, step, (target := int(ranking.nodes[place]))
                guess = _Member.guessed(edge, probability, supports)
                found[target] = sources[source].along(guess).or_else(found.get(target))
    return found
