import random

import networkx
import numpy as np
import pytest

from candidates.query.access import access_to
from candidates.query.chains import ChainFinder
from candidates.query.limits import BadQuery, Budget, Meter
from kgqa.answering.exploring import by_names, connect, describe


@pytest.mark.parametrize("seed", range(4))
def test_the_shortest_chains_are_those_that_networkx_finds_the_least_connected_first(typed_graph, seed):
    rng = random.Random(seed)
    typed = typed_graph([(f"n{rng.randrange(60)}", rng.choice("pqr"), f"n{rng.randrange(60)}") for _ in range(90)])
    access, peer = access_to(typed), networkx.Graph(typed.graph.facts()[:, ::2].tolist())
    finder = ChainFinder(access, np.ones(6, bool), Meter(Budget()))
    for _ in range(60):
        start, end = rng.sample(sorted(peer), 2)
        expected = list(networkx.all_shortest_paths(peer, start, end)) if networkx.has_path(peer, start, end) else []
        chains, total = finder.shortest(start, end, 100)
        assert sorted(chains) == sorted(expected) and total == len(expected)
        costs = [access.degrees(np.array(chain)).prod() for chain in chains]
        assert costs == sorted(costs)


def test_a_chain_through_a_shared_kind_is_followed_by_one_of_links(shop):
    result = by_names(connect, ["Oak Mill", "iron works"], shop, None)
    assert result.rows[0] == ["Oak Mill —is a→ firm ←is a— Iron Works", 2]
    assert ["Oak Mill —city→ Leeds —located in→ Yorkshire ←located in— York ←city— Iron Works", 4] in result.rows
    assert result.answers[0].evidence == [("Oak Mill", "is a", "firm"), ("Iron Works", "is a", "firm")]


def test_things_that_nothing_joins_have_no_answer(typed_graph):
    typed = typed_graph([("a", "likes", "b"), ("c", "likes", "d")])
    assert [by_names(connect, ["a", other], typed, None).status for other in "abc"] == [
        "no_answer",
        "answered",
        "no_answer",
    ]


def test_describe_lists_facts_both_ways_and_counts_what_it_cuts(shop):
    result = by_names(describe, ["oak mill"], shop, 2)
    assert result.rows[:3] == [["is a", "firm", 1], *result.rows[1:3]] and ["founded", 1950, 1] in result.rows
    assert [row[::2] for row in result.rows[3:]] == [["products whose maker is Oak Mill", 3]] * 2
    assert (result.total, result.cut, len(result.answers[0].evidence)) == (6, True, 5)


def test_describe_spells_out_a_blank_node_and_names_the_namesakes(typed_graph, tmp_path):
    (file := tmp_path / "people.ttl").write_text(
        '@prefix : <http://e.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . :a rdfs:label "Ann" ;'
        ' :address [ :street "High St" ] ; :knows :b . :b rdfs:label "Ann" .'
    )
    result = by_names(describe, ["Ann"], typed_graph(file), None)
    assert ["address", "street: High St", 1] in result.rows
    assert "Also called that: 'http://e.org/b'" in result.reason


def test_describe_says_which_unit_a_value_was_converted_to(typed_graph):
    typed = typed_graph([("Rex", "weight", "800 g"), ("Tom", "weight", "4 kg"), ("Kit", "weight", "3 kg")])
    assert ["weight (kg)", 0.8, 1] in describe("", typed.graph.find("Rex"), typed).rows


def test_a_name_that_is_no_text_is_refused(shop):
    with pytest.raises(BadQuery, match="must be a text, and 5 is not"):
        by_names(describe, [5], shop, None)
