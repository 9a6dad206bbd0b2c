"""Searching, looking up by name, updating and exporting."""

import logging
import subprocess
import sys
from urllib.parse import unquote

import numpy as np
import pyarrow.parquet as pq
import pytest

from kg_embed import vectors as vectors_module
from kg_embed.embed import retrain_kb
from kg_embed.errors import KgqaError
from kg_embed.export import export
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.indexing import build_indexes
from kg_embed.info import describe_kb
from kg_embed.prediction.explore import relation_called, similar_entities, similar_relations
from kg_embed.removals import _without
from kg_embed.scoring import query
from kg_embed.storage import store
from kg_embed.update import update_kb
from kg_embed.vectors import Vectors, open_vectors, scan

QUERY = """
import sys
from pathlib import Path
from kg_embed.vectors import open_vectors
vectors = open_vectors(Path(sys.argv[1]))[1]
vectors.score(0, 0, [1])
assert "faiss" not in sys.modules
assert len(vectors.near_entities(0, 3)[0]) == 3
assert not {"torch", "pykeen", "numba", "pandas"} & set(sys.modules)
"""


def update(kb, add="", remove=""):
    files = [kb.parent / "add.tsv", kb.parent / "remove.tsv"]
    return update_kb(
        kb, *([file] if file.write_text(text) else [] for file, text in zip(files, (add, remove), strict=True))
    )


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_a_search_finds_the_best_scores(any_kb, monkeypatch, platform):
    graph, vectors = open_vectors(any_kb)
    monkeypatch.setattr(vectors_module, "sys", type("System", (), {"platform": platform}))
    for node, step in [(7, 0), (80, 3)]:
        scores = vectors.score(node, step, np.arange(len(graph.nodes)))
        point = query(vectors.model, vectors.entities[node], vectors.relations[relation_of(step)], is_backward(step))
        found, found_scores = vectors.search("entities", point, 5, node)
        assert found.tolist() == [other for other in np.argsort(-scores) if other != node][:5]
        np.testing.assert_allclose(found_scores, scores[found], rtol=1e-5)
    assert sorted(vectors.near_relations(1, 99)[0]) == [0, 2, 3]
    assert bool(vectors._indexes) == (platform == "linux")


def test_a_query_imports_nothing_heavy(embedded):
    assert subprocess.run([sys.executable, "-c", QUERY, embedded()]).returncode == 0


def test_a_large_table_gets_an_inverted_file_that_can_be_extended(tmp_path, child_processes):
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(300, 16))[rng.integers(300, size=52_000)] + rng.normal(size=(52_000, 16)) / 2).astype("f")
    table[::7] = 0
    with store.write(tmp_path) as transaction:
        previous = ()
        for name, rows in [("first", 51_000), ("vectors", 52_000)]:
            part = transaction.new_part(name)
            part.info["recipe"] = {"model": "TransE"}
            part.put_array("entities", table[:rows])
            part.put_array("relations", table[:3])
            build_indexes(part.folder, "TransE", *previous)
            previous = part.folder / "entities.faiss", rows
    vectors = Vectors.load(store.Snapshot.open(tmp_path).parts["vectors"])
    nodes = np.flatnonzero(table.any(axis=1))[-30:]
    found = [np.isin(scan("TransE", table[n], table, 11)[1:], vectors.near_entities(n, 10)[0]) for n in nodes]
    assert np.mean(found) > 0.95
    index = vectors._index("entities")
    assert index.nprobe < index.nlist and index.ntotal == table.any(axis=1).sum()


def test_lookup_by_id_name_or_alias(embedded):
    kb = embedded()
    assert {similar_entities(kb, text).id for text in ("c0_0", "corner", "Origin")} == {"c0_0"}
    twin = similar_entities(kb, "twin", 1)
    assert (twin.id, twin.namesakes) == ("c5_5", ["c12_12"])
    assert twin.results[0].id in {f"c{x}_{y}" for x in (4, 5, 6) for y in (4, 5, 6)} - {"c5_5"}
    assert similar_relations(kb, "far_east", 1).results[0].id == "/grid/east"


def nearest(kb, head, relation, k):
    graph, vectors = open_vectors(kb)
    scores = vectors.score(graph.find(head), 2 * relation_called(graph, relation), np.arange(len(graph.nodes)))
    return [id for id in map(graph.id, np.argsort(-scores)) if id != head][:k]


def test_an_update_adds_vectors_and_moves_none(any_kb):
    old = open_vectors(any_kb)[1]
    update(any_kb, "new\t/grid/north\tc6_7\nnewer\t/grid/east\tnew\nc2_2\tlikes\tc9_9\nisle\tfaces\treef\n")
    graph, new = open_vectors(any_kb)
    for table, before in [(new.entities, old.entities), (new.relations, old.relations)]:
        assert np.array_equal(table[: len(before)], before) and len(table) > len(before)
        assert np.isfinite(table).all() and table.any(axis=1).all()
    for head, relation, tail in [("new", "north", "c6_7"), ("newer", "/grid/east", "new"), ("c2_2", "likes", "c9_9")]:
        assert tail in nearest(any_kb, head, relation, 5)
    assert graph.find("new") in new.near_entities(graph.find("newer"), 200)[0]


@pytest.mark.parametrize("least_for_layer", [0, 10**6])
def test_a_new_entity_gets_facts_that_it_was_not_given(kb, monkeypatch, least_for_layer):
    monkeypatch.setattr("kg_embed.update.LEAST_FOR_LAYER", least_for_layer)
    update(kb, "copy\t/grid/north\tc6_7\nc5_6\t/grid/east\tcopy\nc5_5\t/grid/north_east\tcopy\n")
    assert "c8_6" in nearest(kb, "copy", "far east", 3)


def test_a_removed_fact_is_remembered_unless_it_is_added_again(grid, kb):
    def is_barred():
        graph, vectors = open_vectors(kb)
        step = 2 * relation_called(graph, "north east")
        return graph.find("c1_1") in vectors.removals.targets(graph.find("c0_0"), step)

    fact = "c0_0\t/grid/north_east\tc1_1\n"
    assert update(kb, remove=fact).removed == 1
    assert is_barred()
    update(kb, "new\t/grid/north\tc6_7\n")
    retrain_kb(kb, settings=grid.settings)
    assert is_barred()
    update(kb, fact)
    assert not is_barred()


def test_what_has_no_facts_left_is_gone(kb, tmp_path):
    before, facts = describe_kb(kb), "ghost\thaunts\tc6_7\nghost\t/grid/north\tc6_7\n"
    update(kb, facts)
    assert "ghost" in [match.id for match in similar_entities(kb, "c6_6", 999).results]
    update(kb, remove=facts)
    assert len(similar_entities(kb, "c6_6", 999).results) == before.entities - 1
    assert len(similar_relations(kb, "north", 9).results) == before.relations - 1
    assert (describe_kb(kb).entities, describe_kb(kb).relations) == (before.entities, before.relations)
    with pytest.raises(KgqaError, match="No entity"):
        similar_entities(kb, "ghost")
    for kind, count in (("entities", before.entities), ("relations", before.relations)):
        export(kb, tmp_path / f"{kind}.vec", vectors=kind)
        header, *lines = (tmp_path / f"{kind}.vec").read_text().splitlines()
        assert (header, len(lines)) == (f"{count} 32", count)


@pytest.mark.parametrize("seed", range(20))
def test_the_difference_of_two_sets_of_facts(seed):
    these, those = (np.unique(rows, axis=0) for rows in np.random.default_rng(seed).integers(5, size=(2, 40, 3)))
    assert _without(these, those).tolist() == [fact for fact in these.tolist() if fact not in those.tolist()]


def test_a_pykeen_export_drops_removed_entities_and_names_ids_that_will_be_misread(kb, tmp_path, caplog):
    import pandas as pd

    update(kb, "ghost\t/grid/north\tc6_7\nnan\t/grid/north\tc6_7\n")
    update(kb, remove="ghost\t/grid/north\tc6_7\n")
    with caplog.at_level(logging.WARNING, "kgqa"):
        export(kb, tmp_path / "out", "pykeen")
    assert "misread 1 of the ids" in caplog.text and "'nan'" in caplog.text
    folder = tmp_path / "out" / "training_triples"
    labels = pd.read_csv(folder / "entity_to_id.tsv.gz", sep="\t", keep_default_na=False)["label"]
    assert "ghost" not in set(labels)
    facts = pd.read_csv(folder / "numeric_triples.tsv.gz", sep="\t").to_numpy()
    assert [labels[tail] for head, _, tail in facts if labels[head] == "nan"] == ["c6_7"]


def test_an_update_needs_facts_and_a_knowledge_base(kb):
    with pytest.raises(KgqaError, match="Give a file"):
        update(kb)
    with pytest.raises(KgqaError, match="no knowledge base"):
        update(kb.parent / "absent", "a\tb\tc\n")
    assert not (kb.parent / "absent").exists()


def test_exported_vectors_are_exact(kb, tmp_path):
    update(kb, "New York 100%\t/grid/north\tc6_7\n")
    graph, vectors = open_vectors(kb)
    for kind, labels in [("entities", graph.nodes), ("relations", graph.relations)]:
        export(kb, tmp_path / "v.parquet", vectors=kind, overwrite=True)
        table = pq.read_table(tmp_path / "v.parquet").to_pydict()
        export(kb, tmp_path / "v.txt", vectors=kind, overwrite=True)
        header, *lines = (line.split() for line in (tmp_path / "v.txt").read_text().splitlines())
        assert table["id"] == [unquote(line[0]) for line in lines] == labels["id"].to_pylist()
        assert header == [str(len(labels)), "32"]
        for found in (table["vector"], [line[1:] for line in lines]):
            assert np.array_equal(np.array(found, np.float32), getattr(vectors, kind))
    with pytest.raises(KgqaError, match="Could not write"):
        export(kb, tmp_path / "no" / "v.txt", "word2vec")
