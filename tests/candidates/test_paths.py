from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from candidates.linking.mentions import Mention
from candidates.paths.queries import path_query
from candidates.paths.search import path_score, search_paths
from candidates.paths.supervision import label_paths
from candidates.paths.walker import Constraint, Walker
from candidates.query.run import run
from kg_embed.graph.steps import backward, forward

node = st.sampled_from("abcdef")
graphs = st.lists(st.tuples(node, st.sampled_from(["r", "s"]), node), min_size=1, max_size=14)
FILMS = [
    ("Jaws", "by", "Spielberg"),
    ("Hook", "by", "Spielberg"),
    ("Hook", "with", "Williams"),
    ("Toys", "with", "Williams"),
]


def by_brute_force(graph, topic, path):
    edges = [edge for h, r, t in graph.facts().tolist() for edge in ((h, 2 * r, t), (t, 2 * r + 1, h))]
    reached = {topic}
    for step in path:
        reached = {t for h, s, t in edges if h in reached and s == step} - ({topic} if len(path) > 1 else set())
    return reached


@settings(max_examples=25, deadline=None, derandomize=True)
@given(graphs, st.integers(0, 99))
def test_walks_and_search_agree_with_brute_force(indexed, facts, seed):
    walker = Walker(indexed(facts))
    graph, steps = walker.graph, range(2 * len(walker.graph.relations))
    scores = np.random.default_rng(seed).normal(size=(6, len(steps)))
    found = {path: score for score, path in search_paths(walker, 0, scores, 1000, 1000, np.inf)}
    for path in (path for hops in (1, 2, 3) for path in product(steps, repeat=hops)):
        assert set(walker.walk(0, path).tolist()) == by_brute_force(graph, 0, path)
        if by_brute_force(graph, 0, path):
            assert found[path] == pytest.approx(path_score(scores, path))
    assert search_paths(walker, 0, scores, 1, 1000, 0.001)[0][1] == max(found, key=found.get)


def test_a_path_as_a_query_leaves_out_its_topic_and_meets_its_constraint(indexed):
    typed = indexed(FILMS)
    graph, by, starring = typed.graph, typed.relation_number("by"), typed.relation_number("with")
    siblings = path_query(graph, graph.find("Jaws"), (forward(by), backward(by)))
    assert run(siblings, typed).rows == [["Hook"]]
    with_williams = Constraint(graph.find("Williams"), (backward(starring),), hop=1)
    assert run(path_query(graph, graph.find("Spielberg"), (backward(by),), with_williams), typed).rows == [["Hook"]]


def test_paths_are_found_from_answers_alone(indexed):
    walker = Walker(indexed(FILMS))
    graph = walker.graph
    links = [Mention(graph.find("Jaws"), 0, 4)]
    _, right, wrong = label_paths(walker, links, lambda link: np.zeros((6, 4)), np.array([graph.find("Williams")]))
    assert [[(graph.relations["id"][s >> 1].as_py(), s & 1) for s in path] for path in right] == [
        [("by", 0), ("by", 1), ("with", 0)]
    ]
    assert right[0][:1] in wrong
