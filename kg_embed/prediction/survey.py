"""Looking over many facts: the likeliest missing ones, and the least likely stored ones.

Each first narrows a bounded sample down by a quick measure, and then gives those that are left to the predictor.
"""

from dataclasses import replace

import numpy as np

from kg_embed.graph.arrays import ranges
from kg_embed.graph.steps import backward, forward, is_backward, opposite, relation_of
from kg_embed.prediction import reasons
from kg_embed.prediction.patterns import confidence
from kg_embed.prediction.predictor import Predictor, Ranking
from kg_embed.prediction.results import Prediction, Predictions, Reason
from kg_embed.prediction.shortlists import Gap
from kg_embed.prediction.walks import Trail, best_unstored, read_only
from kg_embed.scoring import match, query

MOST_ANCHORS, MOST_FACTS = 50_000, 1_000_000  # Looked at. Beyond these, an evenly spread sample is.
_LEAST_RANKED = 300
_CHECKED_WHOLE = 3000  # Facts. Of more, only those that fit the vectors worst are checked.
_LEAST_CHECKED = 600
_QUICK_PATTERNS = 8
_FROM_ONE_ANCHOR = 3
_SLAB = 1 << 13


def missing_facts(predictor: Predictor, relation: int, top: int) -> Predictions:
    """A fact's probability here includes the chance that its anchor lacks an answer at all."""
    found: dict[reasons.Edge, tuple[float, list[reasons.Support]]] = {}
    is_sample = False
    for step in (forward(relation), backward(relation)):
        anchors = _possible_anchors(predictor, step)
        is_sample |= len(anchors) > MOST_ANCHORS
        anchors = _promising(predictor, step, anchors[:: 1 + len(anchors) // (MOST_ANCHORS + 1)])
        gaps = [Gap(anchor, step) for anchor in anchors[: max(_LEAST_RANKED, 2 * top)].tolist()]
        rankings = [ranking for ranking in predictor.rank(gaps) if len(ranking.rows)]
        for ranking in sorted(rankings, key=lambda ranking: -ranking.probabilities[0])[: 50 + 2 * top]:
            anchor, places = ranking.shortlist.gap.anchor, list(range(min(_FROM_ONE_ANCHOR, len(ranking.rows))))
            for place, supports in enumerate(reasons.find_support(predictor, ranking, places)):
                node = int(ranking.nodes[place])
                chance = ranking.probabilities[place] * reasons.chance_that_missing(predictor, anchor, step, supports)
                edge = (node, opposite(step), anchor) if is_backward(step) else (anchor, step, node)
                if chance > found.get(edge, (0, []))[0]:
                    found[edge] = chance, supports
    results = [
        reasons.as_prediction(predictor, edge, chance, reasons.worded(predictor, edge, supports))
        for edge, (chance, supports) in _without_rivals(predictor, relation, found)[:top]
    ]
    note = f"Only a sample of {MOST_ANCHORS:,} entities at each end was searched." if is_sample else None
    return Predictions(None, None, [], results, note=note)


def _possible_anchors(predictor: Predictor, step: int) -> np.ndarray:
    schema, sources = predictor.typed.schema, predictor.typed.sources(step)
    is_possible = np.zeros(len(predictor.graph.nodes), bool)
    for kind in schema.source_kinds(step):
        is_possible[schema.members(kind)] = True
    is_possible[sources] = not schema.is_single_valued(step)
    return np.flatnonzero(is_possible).astype(np.int32)


def _promising(predictor: Predictor, step: int, anchors: np.ndarray) -> np.ndarray:
    """First the anchors from which a strong pattern leads to something new, and among equals those with no answer."""
    confidences = confidence(predictor.patterns.counts[step])
    rows = np.sort(np.argsort(-confidences)[:_QUICK_PATTERNS])
    promise, patterns = np.zeros(len(anchors), np.float32), read_only(predictor.patterns.steps[step][rows])
    best_unstored(predictor.edges, anchors, step, patterns, confidences[rows], Trail.empty(), promise)
    return anchors[np.lexsort((np.isin(anchors, predictor.typed.sources(step)), -promise))]


def _without_rivals(predictor: Predictor, relation: int, found: dict) -> list:
    """The likeliest first, with only one fact for each node at a single-valued end."""
    is_single = [predictor.typed.schema.is_single_valued(step(relation)) for step in (forward, backward)]
    kept, taken = [], set[tuple[int, int]]()
    for edge, rest in sorted(found.items(), key=lambda item: -item[1][0]):
        places = {(end, node) for end, node in enumerate(edge[::2]) if is_single[end]}
        if not places & taken:
            kept.append((edge, rest))
            taken |= places
    return kept


def unlikely_facts(predictor: Predictor, relation: int | None, top: int) -> Predictions:
    """Each fact's probability is the one that it would get if the graph lacked it.

    They are ordered by how far they fall behind their likeliest rivals, or a relation that cannot be predicted at all
    would fill the list.
    """
    facts, is_sample = _checkable_facts(predictor, relation)
    if len(facts) > _CHECKED_WHOLE:
        facts = facts[np.argsort(_fit_to_vectors(predictor, facts), kind="stable")[: max(_LEAST_CHECKED, 4 * top)]]
    facts = facts[np.argsort(facts[:, 1], kind="stable")]
    standings = [_standing(head) * _standing(tail) for head, tail in predictor.from_both_ends(facts)]
    least = facts[np.argsort(standings, kind="stable")[:top]]
    results = [_doubted(predictor, *both) for both in predictor.from_both_ends(least)]
    note = f"Only a sample of {MOST_FACTS:,} facts was searched. --relation narrows the search." if is_sample else None
    return Predictions(None, None, [], results, note=note)


def _standing(ranking: Ranking) -> float:
    """The asked node's odds, as a share of the first one's. So a rival that is nearly sure counts for much."""
    asked, first = ranking.probability_of_asked, ranking.probabilities.max(initial=1e-30)
    return asked / (1 - asked) / (first / (1 - first))


def _checkable_facts(predictor: Predictor, relation: int | None) -> tuple[np.ndarray, bool]:
    """Nothing speaks for or against a name, a number, or the only fact of a node. Also says if they are a sample."""
    by_step, schema, offsets = predictor.typed.by_step, predictor.typed.schema, predictor.graph.offsets
    relations = range(len(predictor.graph.relations)) if relation is None else [relation]
    steps = forward(np.array([number for number in relations if schema.role(number) not in ("name", "value")], int))
    every = 1 + int(by_step.fact_counts[steps].sum()) // (MOST_FACTS + 1)
    rows = ranges(-(-by_step.starts[steps] // every), -(-by_step.starts[steps + 1] // every)) * every
    facts = np.c_[
        by_step.sources[rows], relation_of(by_step.starts.searchsorted(rows, "right") - 1), by_step.targets[rows]
    ]
    ends = facts[:, ::2]
    return facts[(offsets[ends + 1] - offsets[ends] > 1).all(axis=1) & (ends[:, 0] != ends[:, 1])], every > 1


def _fit_to_vectors(predictor: Predictor, facts: np.ndarray) -> np.ndarray:
    """Each fact's score, in standard deviations from its relation's mean. A fact without vectors gets a random one."""
    vectors, scores = predictor.vectors, np.empty(len(facts))
    for start in range(0, len(facts), _SLAB):
        heads, relations, tails = facts[start : start + _SLAB].T
        points, rows = (
            query(vectors.model, vectors.entities[heads], vectors.relations[relations], 0),
            vectors.entities[tails],
        )
        noise = np.random.default_rng(start).normal(size=len(rows))
        scores[start : start + _SLAB] = np.where(rows.any(axis=1), match(vectors.model, points, rows), noise)
    relations = facts[:, 1]
    counts = np.bincount(relations).clip(min=1)
    scores -= (np.bincount(relations, scores) / counts)[relations]
    return scores / (np.sqrt(np.bincount(relations, scores**2) / counts)[relations] + 1e-9)


def _doubted(predictor: Predictor, from_head: Ranking, from_tail: Ranking) -> Prediction:
    """The stored fact, with the tail that the predictor would have put in its place, or else with such a head.

    Its probability is from the same end as its rival's, so that the two can be compared.
    """
    fact = from_head.shortlist.gap
    for ranking in (from_head, from_tail):
        anchor, step, asked = ranking.shortlist.gap
        if len(ranking.rows) and (rival := int(ranking.nodes[0])) != asked:
            (supports,) = reasons.find_support(predictor, ranking, [0])
            best = reasons.worded(predictor, (anchor, step, rival), supports)[0]
            place = " as the head" if is_backward(step) else ""
            text = f"{predictor.graph.text(rival)} is likelier{place} ({ranking.probabilities[0]:.2f}). {best.text}"
            found = [replace(best, kind="rival", text=text)]
            return reasons.as_prediction(predictor, fact, ranking.probability_of_asked, found)
    found = [Reason("stored", "No other answer is likelier.")]
    return reasons.as_prediction(predictor, fact, from_head.probability_of_asked, found)
