"""Filtered link prediction: how high a held-out fact's missing end ranks among all entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kg_embed import reading
from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.training.link_test import LinkTest
from kg_embed.training.step import entity_facts
from kg_embed.vectors import open_vectors


@dataclass(frozen=True)
class LinkMetrics:
    n: int
    mrr: float
    hits_at_1: float
    hits_at_10: float
    unseen: int  # Facts left out because an end or the relation is unknown, or an end is a literal.

    def as_json(self) -> dict[str, float]:
        return {name.replace("_at_", "@"): value for name, value in vars(self).items()}


def evaluate_links(kb: Path, links: Any, filters: Sequence[Any] = (), read: Any = None) -> LinkMetrics:
    """Rank both ends of each fact in `links`. Answers known from the graph, `links` or `filters` are not rivals."""
    graph, vectors = open_vectors(kb)
    read = read or reading.ReadOptions()
    facts, unseen = read_held_out(graph, links, read)
    known = [facts, *(reading.read_facts(graph, source, read)[0] for source in filters)]
    ranks = LinkTest(graph, facts, known).ranks(vectors.model, vectors.entities, vectors.relations)
    mrr, first, top_ten = (float(np.mean(values)) for values in (1 / ranks, ranks <= 1, ranks <= 10))
    return LinkMetrics(len(facts), mrr, first, top_ten, unseen)


def read_held_out(graph: Graph, source: Any, read: Any) -> tuple[np.ndarray, int]:
    """The facts that can be ranked, and how many cannot."""
    facts, unseen = reading.read_facts(graph, source, read)
    usable = entity_facts(facts, graph.nodes["literal"].to_numpy())
    if not len(usable):
        raise KgqaError(f"No fact in {source} joins two entities of the graph by one of its relations.")
    return usable, unseen + len(facts) - len(usable)
