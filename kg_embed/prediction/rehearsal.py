"""A graph with some facts held out, and vectors that have not seen them: a place to learn how missing facts look.

The stored vectors were trained on every fact, so they would make the held-out ones look far too easy. The vectors of
the nodes around those facts are therefore learned again from nothing. In a small graph that is all of them.
"""

from dataclasses import replace

import numpy as np

from kg_embed.graph import Graph
from kg_embed.graph.arrays import ranges
from kg_embed.graph.splicing import edges_of, positions
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.machine import cores
from kg_embed.prediction.space import Space
from kg_embed.settings import EmbedSettings, Recipe
from kg_embed.training.step import FROZEN_SUM, INITIAL_SUM, Bucket, Rule, Tables, entity_facts, falling, randomise
from kg_embed.vectors import Vectors

_MOST_RELEARNED = 400_000  # Facts.
_HUB = 100  # Facts. In a large graph, one of them hardly moves the vector of a node that has more, so that is kept.
_RIVALS = 50_000  # Other entities, which serve as negatives.


def without(graph: Graph, facts: np.ndarray) -> Graph:
    """The graph less some of its facts, which are distinct."""
    gone = np.sort(positions(graph, edges_of(facts)))
    offsets = graph.offsets - gone.searchsorted(graph.offsets)
    return replace(graph, offsets=offsets, steps=np.delete(graph.steps, gone), targets=np.delete(graph.targets, gone))


def relearn(graph: Graph, vectors: Vectors, held_out: np.ndarray) -> Space:
    """`graph` lacks the held-out facts already."""
    recipe, literal = Recipe(**vectors.part.info["recipe"]), graph.is_literal()
    if recipe.model != "TransE":
        return _train_whole(graph, vectors, recipe)
    from kg_embed.training.cpu_kernel import train_bucket

    is_whole = graph.num_facts <= _MOST_RELEARNED
    moving = np.arange(len(literal)) if is_whole else _around(graph, held_out)
    facts = entity_facts(_facts_of(graph, moving), literal)
    rivals = np.random.default_rng(recipe.seed).integers(len(literal), size=_RIVALS)
    rows = np.unique(np.r_[moving, facts[:, 0], facts[:, 2], rivals])
    facts[:, ::2] = rows.searchsorted(facts[:, ::2])
    moves, table = np.isin(rows, moving), np.empty((len(rows), recipe.dim), np.float32)
    randomise(table, recipe.margin, (recipe.seed, 0))
    table[~moves] = vectors.entities[rows[~moves]]
    relations = vectors.relations.copy()
    if is_whole:
        randomise(relations, recipe.margin, (recipe.seed, 1))
    if len(facts):
        flags = (moves, np.full(len(relations), is_whole))
        tables = Tables(table, relations, *(np.where(f, INITIAL_SUM, FROZEN_SUM).astype(np.float32) for f in flags))
        bucket = Bucket(facts, np.flatnonzero(~literal[rows]).astype(np.int32))
        threads = cores() if len(facts) > 20_000 else 1
        for epoch in range(1, recipe.epochs + 1):
            rule = Rule(recipe.margin, recipe.temperature, falling(recipe.learning_rate, epoch, recipe.epochs))
            train_bucket(tables, bucket, recipe.negatives, rule, epoch, threads)
    table[literal[rows]], relations[~vectors.relations.any(axis=1)] = 0, 0
    return Space(vectors, moving, table[moves], relations)


def _train_whole(graph: Graph, vectors: Vectors, recipe: Recipe) -> Space:
    from kg_embed.training.train import train_vectors

    chosen = {name: value for name, value in vars(recipe).items() if name != "temperature"}
    embedding = train_vectors(graph, EmbedSettings(**chosen))
    return Space(vectors, np.arange(len(graph.nodes)), embedding.entities, embedding.relations)


def _around(graph: Graph, facts: np.ndarray) -> np.ndarray:
    """The facts' ends but for hubs, and then those of their neighbours that have the fewest facts of their own."""
    degrees = np.diff(graph.offsets)
    ends = np.unique(facts[:, ::2])
    ends = ends[degrees[ends] <= _HUB]
    others = np.setdiff1d(graph.targets[ranges(graph.offsets[ends], graph.offsets[ends + 1])], ends)
    others = others[np.argsort(degrees[others], kind="stable")]
    return np.union1d(ends, others[degrees[others].cumsum() <= _MOST_RELEARNED - degrees[ends].sum()])


def _facts_of(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Each fact that has an end among the sorted nodes, once."""
    starts, ends = graph.offsets[nodes], graph.offsets[nodes + 1]
    edges, near = ranges(starts, ends), nodes.repeat(ends - starts)
    steps, far = graph.steps[edges], graph.targets[edges]
    is_tail = is_backward(steps) == 1
    facts = np.c_[np.where(is_tail, far, near), relation_of(steps), np.where(is_tail, near, far)]
    return facts[~is_tail | ~np.isin(far, nodes)].astype(np.int32)
