from dataclasses import fields, is_dataclass
from typing import get_args

import pytest

from benchmarks.sparql_peer import Peer
from candidates.generation.random_queries import RandomQueries
from candidates.query import tree
from candidates.query.sparql import to_sparql
from kg_embed.export_ntriples import export_ntriples


def node_types(node):
    if isinstance(node, tuple):
        return set().union(*map(node_types, node))
    return (
        {type(node)}.union(*(node_types(getattr(node, f.name)) for f in fields(node))) if is_dataclass(node) else set()
    )


def peer_of(typed, file, tmp_path):
    if file is None:
        export_ntriples(typed, file := tmp_path / "graph.nt")
    return Peer(typed, file)


@pytest.mark.parametrize("as_rdf", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_random_queries_give_the_rows_that_pyoxigraph_gives(random_graph, tmp_path, seed, as_rdf):
    typed, file = random_graph(seed, as_rdf)
    peer, queries, with_rows = peer_of(typed, file, tmp_path), RandomQueries(typed, seed).queries(240), 0
    for query in queries:
        rows = peer.select(sparql := to_sparql(query, typed))
        assert peer.agrees(query, rows), f"{query}\n{sparql}\n{peer.rows(query)}\n{rows}"
        with_rows += bool(rows)
    assert with_rows > len(queries) * 0.7


def test_the_random_queries_have_every_node(random_graph):
    queries = RandomQueries(random_graph(0, True)[0]).queries(240)
    assert node_types(tuple(queries)) == {*get_args(tree.Query), tree.Order}
