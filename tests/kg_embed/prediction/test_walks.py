"""The compiled walks, against plain Python."""

import numpy as np
import pyarrow as pa
import pytest

from kg_embed.graph.build import build_graph
from kg_embed.graph.typed import TypedGraph
from kg_embed.prediction.patterns import mine_patterns
from kg_embed.prediction.walks import NO_STEP, Edges, Trail, read_only, walk


def graph_of(facts):
    nodes = pa.table({"id": [str(n) for n in range(facts[:, ::2].max() + 1)]})
    return build_graph(facts, nodes, pa.table({}), pa.table({"id": list("abc"), "name": list("abc")}))


def ends(graph, start, pattern):
    chains = [[start]]
    for step in pattern[pattern != NO_STEP]:
        chains = [[*chain, node] for chain in chains for node in graph.follow(chain[-1], step) if node not in chain]
    return {chain[-1] for chain in chains}


@pytest.mark.parametrize("seed", range(4))
def test_counts_are_exact_on_a_small_graph(seed):
    typed = TypedGraph.of(graph_of(np.random.default_rng(seed).integers([20, 3, 20], size=(45, 3))))
    graph, patterns = typed.graph, mine_patterns(typed)
    assert set((patterns.steps.items != NO_STEP).sum(axis=1)) >= {4}
    for step in range(6):
        for pattern, counts in zip(patterns.steps[step][::3], patterns.counts[step][::3].tolist(), strict=True):
            pairs = [(start, end) for start in typed.sources(step) for end in ends(graph, start, pattern)]
            assert counts == [len(pairs), sum(end in graph.follow(start, step) for start, end in pairs)]
            assert counts[1] >= 2


def test_a_walk_through_a_hub_is_a_bounded_sample():
    graph, trail = graph_of(np.array([(n, 0, 0) for n in range(1, 20_000)])), Trail.empty()
    pattern = read_only(np.array([[0, 1, NO_STEP, NO_STEP]], np.int32))
    level = walk(Edges.of(graph), 5, pattern, 0, False, trail)
    found = trail.nodes[level, : trail.sizes[level]]
    assert 200 < len(set(found)) <= 256 and found.max() > 19_000 and 5 not in found
