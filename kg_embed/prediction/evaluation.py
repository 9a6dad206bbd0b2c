"""Filtered link prediction: how high a held-out fact's missing end ranks among all entities."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kg_embed import reading
from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.graph.splicing import are_stored, edges_of
from kg_embed.training.link_test import LinkTest
from kg_embed.training.step import entity_facts
from kg_embed.vectors import open_vectors

if TYPE_CHECKING:
    from kg_embed.prediction.predictor import Predictor


@dataclass(frozen=True)
class LinkMetrics:
    n: int
    mrr: float
    hits_at_1: float
    hits_at_10: float
    unseen: int  # Facts left out because an end or the relation is unknown, or an end is a literal.

    def as_json(self) -> dict[str, float]:
        return {name.replace("_at_", "@"): value for name, value in vars(self).items()}


@dataclass(frozen=True)
class PredictionMetrics(LinkMetrics):
    mrr_with_unseen: float  # Counting the facts that were left out as misses.
    calibration_error: float  # Of the first prediction for each distinct entity and relation.


def evaluate_links(kb: Path, links: Any, filters: Sequence[Any] = (), read: Any = None) -> LinkMetrics:
    """Rank both ends of each fact in `links`. Answers known from the graph, `links` or `filters` are not rivals."""
    graph, vectors = open_vectors(kb)
    read = read or reading.ReadOptions()
    facts, unseen = read_held_out(graph, links, read)
    known = [facts, *(reading.read_facts(graph, source, read)[0] for source in filters)]
    ranks = LinkTest(graph, facts, known).ranks(vectors.model, vectors.entities, vectors.relations)
    return LinkMetrics(len(facts), *_means(ranks), unseen)


def evaluate_predictions(
    predictor: "Predictor", links: Any, filters: Sequence[Any] = (), read: Any = None
) -> PredictionMetrics:
    """As `evaluate_links`, in the order that `predict` gives. An answer that it does not offer is a miss."""
    from kg_embed.prediction.calibration import calibration_error
    from kg_embed.prediction.shortlists import Gap

    graph, read = predictor.graph, read or reading.ReadOptions()
    facts, unseen = read_held_out(graph, links, read)
    if stored := int(are_stored(graph, facts).sum()):
        raise KgqaError(f"The graph holds {stored:,} of the facts in {links}, so it cannot predict them.")
    others = [reading.read_facts(graph, source, read)[0] for source in filters]
    wanted, true = _by_gap(facts), _by_gap(np.concatenate([facts, *others]))
    ranks, firsts = [], []
    for ranking in predictor.rank([Gap(*gap) for gap in wanted]):
        nodes, gap = ranking.nodes.tolist(), ranking.shortlist.gap[:2]
        is_wrong = np.array([node not in true[gap] for node in nodes], bool)
        places = dict(zip(nodes, (1 + is_wrong.cumsum()).tolist(), strict=True))
        ranks += [places.get(target, np.inf) for target in wanted[gap]]
        if nodes:
            firsts.append((ranking.probabilities[0], not is_wrong[0]))
    mrr, first, top_ten = _means(np.array(ranks))
    error = calibration_error(*np.array(firsts).T) if firsts else 0.0
    return PredictionMetrics(len(facts), mrr, first, top_ten, unseen, mrr * len(facts) / (len(facts) + unseen), error)


def _by_gap(facts: np.ndarray) -> dict[tuple[int, int], set[int]]:
    """In order of step, so that what the predictor works out for one is used while it is at hand."""
    targets, edges = defaultdict(set), edges_of(facts)
    for anchor, step, target in edges[np.argsort(edges[:, 1], kind="stable")].tolist():
        targets[anchor, step].add(target)
    return targets


def _means(ranks: np.ndarray) -> tuple[float, float, float]:
    return float(np.mean(1 / ranks)), float(np.mean(ranks <= 1)), float(np.mean(ranks <= 10))


def read_held_out(graph: Graph, source: Any, read: Any) -> tuple[np.ndarray, int]:
    """The facts that can be ranked, and how many cannot."""
    facts, unseen = reading.read_facts(graph, source, read)
    usable = entity_facts(facts, graph.nodes["literal"].to_numpy())
    if not len(usable):
        raise KgqaError(f"No fact in {source} joins two entities of the graph by one of its relations.")
    return usable, unseen + len(facts) - len(usable)
