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


def test_names_in_escaped_iris_and_induced_kinds_are_found_in_the_users_file(typed_graph, tmp_path):
    names = ["%C3%89lie", "Zo%C3%AB", "Ann_%24%28b%29", "Bea", "100%25", *(f"p{number}" for number in range(30))]
    facts = [f"<http://e.org/me> <http://e.org/knows> <http://e.org/{name}> ." for name in names]
    facts.append("<http://e.org/Bea> a <http://e.org/Chef> .")
    (file := tmp_path / "people.ttl").write_text("\n".join(facts))
    peer = Peer(typed := typed_graph(file), file)
    known = tree.Follow(tree.Entity("http://e.org/me"), "http://e.org/knows")
    queries = [tree.Top(known, tree.Each(), lowest=lowest) for lowest in (False, True)]
    queries += [tree.Keep(known, tree.Contains(tree.Each(), text)) for text in ("é", "a", "$(", "0%", "9")]
    queries += [tree.All(kind.id) for kind in typed.schema.kinds]
    for query in queries:
        assert peer.agrees(query, peer.select(to_sparql(query, typed))), query
    assert "MINUS" in to_sparql(tree.All(typed.schema.kinds[0].id), typed)
