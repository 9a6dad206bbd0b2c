import numpy as np
import pyarrow as pa
import pytest

from kg_embed.graph import Graph, build
from kg_embed.storage.store import Snapshot, write


@pytest.mark.parametrize("key_bits", [63, 0], ids=["packed", "wide"])
@pytest.mark.parametrize(("nodes", "relations"), [(1, 1), (8, 2), (31, 5), (70_000, 300)])
def test_a_stored_graph_has_each_fact_from_both_ends(nodes, relations, key_bits, tmp_path, monkeypatch):
    monkeypatch.setattr(build, "_KEY_BITS", key_bits)
    facts = np.random.default_rng(0).integers([nodes, relations, nodes], size=(200, 3))
    tables = [pa.table({"id": [f"n{n}" for n in range(size)]}) for size in (nodes, 1, relations)]
    with write(tmp_path) as transaction:
        build.build_graph(facts, *tables).save(transaction.new_part("graph"))
    graph = Graph.load(Snapshot.open(tmp_path).parts["graph"])
    distinct = np.unique(facts, axis=0)
    assert graph.facts().tolist() == distinct.tolist()
    for head, relation, tail in distinct.tolist():
        assert graph.follow(head, 2 * relation).tolist() == [
            t for h, r, t in distinct.tolist() if (h, r) == (head, relation)
        ]
        assert head in graph.follow(tail, 2 * relation + 1)
        assert graph.find(f"n{head}") == head
    assert graph.find("absent") is None
