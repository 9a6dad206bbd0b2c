from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from candidates.linking.linker import Link
from candidates.readings import propose
from hypothesis import given, settings
from hypothesis import strategies as st

from candidates.paths.search import path_score, search_paths
from candidates.paths.supervision import label_paths
from candidates.paths.walker import Constraint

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
def test_walks_evidence_and_search_agree_with_brute_force(indexed, facts, seed):
    _, walker = indexed(facts)
    graph, steps = walker.graph, range(2 * len(walker.graph.relations))
    scores, stored = np.random.default_rng(seed).normal(size=(6, len(steps))), set(map(tuple, graph.facts().tolist()))
    found = {path: score for score, path in search_paths(walker, 0, scores, 1000, 1000, np.inf)}
    for path in (path for hops in (1, 2, 3) for path in product(steps, repeat=hops)):
        walk = walker.walk(0, path)
        assert set(walk.answers.tolist()) == by_brute_force(graph, 0, path)
        for answer in walk.answers.tolist():
            assert found[path] == pytest.approx(path_score(scores, path))
            assert set(walker.evidence(walk, answer)) <= stored
    assert search_paths(walker, 0, scores, 1, 1000, 0.001)[0][1] == max(found, key=found.get)


def test_a_hub_is_cut_and_says_so(indexed, monkeypatch):
    monkeypatch.setattr("candidates.paths.walker.MAX_NODES", 10)
    _, walker = indexed([(f"n{at}", "in", "hub") for at in range(50)] + [("n49", "is", "last")])
    graph = walker.graph
    step, other = (int(walker.steps_of(np.array([graph.find(id)]))[0]) for id in ("hub", "last"))
    walk = walker.walk(graph.find("hub"), (step,))
    assert (len(walk.answers), walk.cut) == (10, True)
    narrowed = walker.walk(graph.find("hub"), (step,), Constraint(graph.find("last"), (other,), 1))
    assert (narrowed.answers.tolist(), narrowed.cut) == ([graph.find("n49")], False)


def test_a_second_mention_constrains_the_answers(indexed):
    _, walker = indexed(FILMS)
    graph, scores = walker.graph, np.zeros((6, 4))
    scores[1:] = -20
    links = [Link(graph.find("Spielberg"), 0, 5, 8.0, 4.0), Link(graph.find("Williams"), 9, 14, 7.0, 4.0, run=1)]
    best = propose(walker, links, lambda link: scores, predict=False)[0]
    walk = walker.walk(best.topic.node, best.path, best.constraint)
    assert walk.answers.tolist() == [graph.find("Hook")]
    assert len(walker.evidence(walk, graph.find("Hook"))) == 2
    halves_of_one_name = [links[0], replace(links[1], run=0)]
    assert not propose(walker, halves_of_one_name, lambda link: scores, predict=False)[0].constraint


def test_paths_are_found_from_answers_alone(indexed):
    _, walker = indexed(FILMS)
    graph = walker.graph
    links = [Link(graph.find("Jaws"), 0, 4)]
    _, right, wrong = label_paths(walker, links, lambda link: np.zeros((6, 4)), np.array([graph.find("Williams")]))
    assert [[(graph.relations["id"][s >> 1].as_py(), s & 1) for s in path] for path in right] == [
        [("by", 0), ("by", 1), ("with", 0)]
    ]
    assert right[0][:1] in wrong
