"""A layer of changes must give what writing the graph whole and building everything again gives."""

import json
import shutil

import numpy as np
import pytest

from candidates.query import tree
from candidates.query.run import run
from kg_embed import update as updating
from kg_embed.errors import DamagedError, KgqaError
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import change_graph
from kg_embed.storage import layers, store
from kgqa.answering import carrying
from kgqa.api import EmbedSettings, KnowledgeBase, ReadOptions

X, RDFS = "http://example.org/", "http://www.w3.org/2000/01/rdf-schema#"
TYPE, LABEL = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>", f"<{RDFS}label>"
NAMES = ["Ada Byron", "Ada King", "Alan King", "Grace Hopper", "The Hopper"]
EDITED = {"graph", "pairs", "mediators", "names", "paths"}


def person(rng, n):
    me = f"<{X}p{n}>"
    return {
        (me, TYPE, f"<{X}{rng.choice(['Poet', 'Painter'])}>"),
        (me, LABEL, f'"{rng.choice(NAMES)}"'),
        (me, f"<{X}knows>", f"<{X}p{rng.integers(12)}>"),
        (me, f"<{X}livesIn>", f"<{X}town{rng.integers(4)}>"),
        *[(me, f"<{X}age>", f'"{rng.integers(20, 30)}"')] * bool(n % 3 == 0),
    }


def written(path, facts):
    path.write_text("".join(" ".join(fact) + " .\n" for fact in sorted(facts)))
    return [path] if facts else []


def derive_all(kb):
    return kb.index.typed.names, kb.index.typed.values, kb.index.walker


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("people"), np.random.default_rng(0)
    facts = set().union(*(person(rng, n) for n in range(30)))
    facts |= {(f"<{X}{kind}>", f"<{RDFS}subClassOf>", f"<{X}Artist>") for kind in ("Poet", "Painter")}
    facts |= {(f"<{X}town{n}>", TYPE, f"<{X}Borough>") for n in range(4)}
    settings = EmbedSettings(dim=8, epochs=2, threads=1)
    derive_all(KnowledgeBase.build(written(folder / "people.nt", facts), folder / "kb", settings=settings))
    return folder / "kb", facts


@pytest.fixture(autouse=True)
def small_arrays_are_looked_up_as_large_ones_are(monkeypatch):
    monkeypatch.setattr(layers.LayeredArray, "_affords", lambda self, cost: True)


@pytest.fixture
def layered(people, tmp_path, monkeypatch):
    monkeypatch.setattr(updating, "LEAST_FOR_LAYER", 0)
    return KnowledgeBase(shutil.copytree(people[0], tmp_path / "kb"))


def random_change(rng, facts, turn):
    """Newcomers, links, other names, and people who leave. Now and then also an age or another kind."""
    ordered, someone = sorted(fact for fact in facts if "subClassOf" not in fact[1]), f"<{X}p{rng.integers(30)}>"
    add = person(rng, 100 + 3 * rng.integers(3) + turn % 3) if rng.random() < 0.7 else set()
    add |= {(someone, f"<{X}knows>", f"<{X}p{rng.integers(30)}>"), (someone, LABEL, f'"{rng.choice(NAMES)}"')}
    add |= {(someone, f"<{X}livesIn>", f"<{X}town{rng.integers(7)}>")}
    remove = {ordered[at] for at in rng.integers(len(ordered), size=4) if ordered[at][1] != TYPE or turn == 3}
    leaving = f"<{X}p{rng.integers(12, 30)}>"
    return add, remove | {fact for fact in facts if leaving in fact[::2] and turn % 2}


def answers(typed):
    everyone = tree.All(f"{X}Artist")
    columns = (tree.Each(), tree.Follow(tree.Each(), f"{X}age"), tree.Follow(tree.Each(), f"{X}livesIn"))
    queries = [
        tree.Table(everyone, columns),
        tree.Count(tree.All(f"{X}Poet")),
        tree.Follow(tree.Follow(tree.All(f"{X}Painter"), f"{X}knows", inverse=True), f"{X}livesIn"),
        tree.Aggregate("sum", tree.Follow(everyone, f"{X}age")),
    ]
    declared = {kind.id: number for number, kind in enumerate(typed.schema.kinds) if kind.declared}
    counts = [typed.schema.source_kind_counts(step) for step in range(2 * len(typed.graph.relations))]
    kinds = {id: (typed.schema.kinds[n].count, [count.get(n) for count in counts]) for id, n in declared.items()}
    return [run(query, typed).rows for query in queries], [typed.named(name) for name in NAMES], kinds


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_updates_equals_a_rebuild(people, layered, tmp_path, seed):
    rng, facts, whole, schemas_kept = np.random.default_rng(seed), people[1], layered.index.graph, 0
    for turn in range(6):
        add, remove = random_change(rng, facts, turn)
        facts, sources = facts - remove | add, (written(tmp_path / "a.nt", add), written(tmp_path / "r.nt", remove))
        whole, wanted = change_graph(whole, *sources)
        assert layered.update(*sources) == wanted
        assert layered.info().format_version == 2 and layered.snapshot.parts.keys() >= EDITED
        schemas_kept += "schema" in layered.snapshot.parts
        for name, value in vars(whole).items():
            found = getattr(layered.index.graph, name)
            assert np.array_equal(found, value) if isinstance(value, np.ndarray) else found.equals(value)
        rebuilt = {}
        fresh = TypedGraph(
            whole, lambda name, build, r=rebuilt, g=whole: r.setdefault(name, TypedGraph.of(g).derive(name, build))
        )
        assert answers(layered.index.typed) == answers(fresh)
        type(layered.index.walker)(fresh)
        for name in EDITED - {"graph"}:
            for array, value in rebuilt[name].arrays.items():
                assert np.array_equal(layered.snapshot.parts[name].array(array), value), (name, array)
    assert schemas_kept
    vectors, graph = np.asarray(layered.index.vectors.entities), layered.index.graph
    assert np.array_equal(vectors.any(axis=1), ~graph.is_literal())
    if seed == 0:
        removed = layered.index.vectors.removals.facts
        layered.merge_updates()
        assert layered.info().format_version == 1 and answers(layered.index.typed) == answers(fresh)
        assert np.array_equal(layered.index.vectors.entities, vectors)
        assert sorted(layered.index.vectors.removals.facts.tolist()) == sorted(removed.tolist())


def test_a_newcomer_is_named_found_answered_and_predicted_for(own_kb, tmp_path, monkeypatch):
    monkeypatch.setattr(updating, "LEAST_FOR_LAYER", 0)
    monkeypatch.setattr(carrying, "_FITTED", dict.fromkeys(carrying._FITTED, 0))
    own_kb.prepare_predictions()
    own_kb.prepare(sentences=False)
    parts = set(own_kb.index.snapshot.open(own_kb.folder).parts) - {"clues"}
    (tmp_path / "new.tsv").write_text("f1\tdirected_by\tRidley Scott\nf1\tstarring\tTom Hanks\n")
    (tmp_path / "names.tsv").write_text("f1\tQuiet Harbour\n")
    own_kb.update(tmp_path / "new.tsv", read=ReadOptions(names=tmp_path / "names.tsv"))
    assert set(own_kb.snapshot.parts) >= parts
    assert own_kb.ask("Who directed Quiet Harbour?").answers[0].text == "Ridley Scott"
    schema, graph = own_kb.index.typed.schema, own_kb.index.graph
    assert schema.kinds_of(graph.find("f1")) == schema.kinds_of(graph.find("Alien"))
    assert "f1" in [match.id for match in own_kb.similar("Alien", 20).results]
    assert own_kb.predict("Quiet Harbour", "genre").results[0].score is not None


@pytest.mark.parametrize("fact", [(f"<{X}p1>", f"<{X}likes>", f"<{X}p2>"), ("_:b", f"<{X}knows>", f"<{X}p2>"), None])
def test_new_relations_blank_nodes_and_a_full_layer_are_written_whole(layered, tmp_path, monkeypatch, fact):
    monkeypatch.setattr(updating, "MOST_LAYERED", 100 if fact else 2)
    facts = layered.info().facts
    layered.update(written(tmp_path / "a.nt", {(f"<{X}new>", f"<{X}knows>", f"<{X}p1>")}))
    assert layered.info().format_version == 2
    layered.update(
        written(tmp_path / "b.nt", {fact} if fact else {(f"<{X}q{n}>", f"<{X}knows>", f"<{X}p1>") for n in (1, 2)})
    )
    assert (layered.info().format_version, layered.info().facts) == (1, facts + (2 if fact else 3))


def test_a_failed_update_changes_nothing_and_a_reader_keeps_its_state(layered, tmp_path, monkeypatch):
    reader, source = KnowledgeBase(layered.folder), written(tmp_path / "a.nt", person(np.random.default_rng(0), 101))
    before = {path: path.read_bytes() for path in layered.folder.rglob("*") if path.is_file()}
    with monkeypatch.context() as patch, pytest.raises(KgqaError, match="left as it was"):
        patch.setattr(store, "swap_in", lambda *paths: open(tmp_path / "no" / "such"))  # noqa: PTH123, SIM115
        layered.update(source)
    assert {path: path.read_bytes() for path in layered.folder.rglob("*") if path.is_file()} == before
    wanted = answers(layered.index.typed)
    layered.update(source)
    assert answers(reader.index.typed) == wanted != answers(reader.latest().index.typed)
    assert not store.verify(layered.folder).without_checksums


def test_a_layer_does_not_hide_damage_beneath_it(layered, tmp_path, monkeypatch):
    path = layered.folder / json.loads((layered.folder / "manifest.json").read_text())["parts"]["vectors"]["id"]
    data = (path / "entities.npy").read_bytes()
    (path / "entities.npy").write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    monkeypatch.setattr(store, "VERIFIED_ON_OPENING", 0)
    layered.update(written(tmp_path / "a.nt", person(np.random.default_rng(0), 101)))
    with pytest.raises(DamagedError, match="entities.npy"):
        store.verify(layered.folder)


@pytest.mark.parametrize("seed", range(20))
def test_edits_pile_up_as_they_would_on_the_array_itself(seed):
    rng = np.random.default_rng(seed)
    base = rng.integers(100, size=rng.integers(20))
    wanted, own, pieces = base.tolist(), base[:0], layers.whole(len(base))
    for _ in range(5):
        starts, ends = np.sort(rng.integers(len(wanted) + 1, size=6)).reshape(3, 2).T
        lengths, shifts = rng.integers(3, size=(2, 3))
        edit = layers.Edit(starts, ends, lengths, rng.integers(100, size=lengths.sum()), shifts)
        old, wanted, rows = np.array(wanted, int), wanted[: starts[0]], np.split(edit.rows, lengths.cumsum())
        for at, until in enumerate([*starts[1:], len(old)]):
            wanted += [*rows[at], *(old[ends[at] : until] + shifts[: at + 1].sum())]
        pieces, own = layers.edited(pieces, len(own), edit), np.r_[own, edit.rows]
        array, rows = (
            layers.LayeredArray(base, own, pieces),
            rng.integers(-len(wanted), len(wanted), min(len(wanted), 4)),
        )
        start, stop = rng.integers(-3, 20, size=2)
        assert array[start:stop].tolist() == wanted[start:stop] and array[rows].tolist() == [wanted[n] for n in rows]
        assert array._whole is None and array.tolist() == wanted


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_layered_array_is_searched_without_being_put_together(side):
    base, new, values = np.arange(0, 40, 2).repeat(2), np.array([-1, 4, 4, 5, 38, 41]), np.arange(-2, 44)
    edit = layers.Edit.of_rows(np.array([7, 20]), base.searchsorted(new), new)
    array = layers.LayeredArray(base, new, layers.edited(layers.whole(len(base)), 0, edit))
    found = array.searchsorted(values, side).tolist()
    assert array._whole is None and found == np.asarray(array).searchsorted(values, side).tolist()


@pytest.mark.parametrize("least_for_layer", [0, 10**6])
def test_names_alone_add_to_the_names(tmp_path, monkeypatch, least_for_layer):
    monkeypatch.setattr("kg_embed.update.LEAST_FOR_LAYER", least_for_layer)
    (tmp_path / "facts.tsv").write_text("Oak Mill\tsells\tP1\nred_kiln\tsells\tP2\nOak Mill\tsells\tP2\n")
    kb = KnowledgeBase.build(tmp_path / "facts.tsv", tmp_path / "kb")
    for rows in ("Oak Mill\tthe Finns\nred_kiln\tRed Kiln\nP1\tpine board\n", "P1\tplank\nOak Mill\tOM\n"):
        (tmp_path / "names.tsv").write_text(rows)
        kb.update(read=ReadOptions(names=tmp_path / "names.tsv"))
    graph, typed = kb.index.graph, kb.index.typed
    found = [graph.name(node) for name in ("the Finns", "OM", "red kiln", "plank", "P2") for node in typed.named(name)]
    assert found == ["Oak Mill", "Oak Mill", "Red Kiln", "pine board", "P2"]


def test_every_export_of_a_layered_graph_is_that_of_the_merged_one(layered, people, tmp_path):
    add, remove = random_change(np.random.default_rng(1), people[1], 1)
    add |= person(np.random.default_rng(0), 200)
    layered.update(written(tmp_path / "a.nt", add), written(tmp_path / "r.nt", remove))

    def seen(version):
        assert layered.info().format_version == version
        files = [tmp_path / f"{version}.{kind}" for kind in ("tsv", "csv", "nt", "parquet", "vec")]
        for file in files:
            layered.export(file, vectors="entities" if file.suffix == ".vec" else None)
        alike = layered.similar(f"{X}p200", 100), layered.similar(f"{X}p1", 100)
        return [file.read_bytes() for file in files], alike, layered.schema().relations, layered.complete("ada", 50)

    before = seen(2)
    layered.merge_updates()
    assert seen(1) == before and b"p200" in before[0][0] and b"p200" in before[0][-1]


def test_retraining_a_layered_graph_keeps_its_changes(layered, tmp_path):
    layered.update(written(tmp_path / "a.nt", person(np.random.default_rng(0), 101)))
    wanted = answers(layered.index.typed)
    layered.retrain_vectors(EmbedSettings(dim=4, epochs=1, threads=1))
    assert answers(layered.index.typed) == wanted
    layered.update(written(tmp_path / "a.nt", person(np.random.default_rng(0), 102)))
    layered.merge_updates()
    assert np.array_equal(layered.index.vectors.entities.any(axis=1), ~layered.index.graph.is_literal())
    assert {f"{X}p101", f"{X}p102"} <= {match.id for match in layered.similar(f"{X}p1", 100).results}
