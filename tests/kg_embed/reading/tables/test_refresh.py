import pytest

from kg_embed.embed import embed_kb
from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.reading import ReadOptions
from kg_embed.settings import EmbedSettings
from kg_embed.storage import store
from kg_embed.update import update_kb

PETS = "id,name,nick,owner,phone / 1,Rex,R,Ana,555 01 / 2,Tom,T,Ana,555 02"
PRIVATE = {"tables": {"pets": {"leave_out": ["phone"]}}}


@pytest.fixture
def embed(tmp_path):
    def embed(source, mapping=None, overwrite=False):
        settings = EmbedSettings(dim=8, epochs=1, device="cpu", threads=1)
        embed_kb(source, tmp_path / "kb", ReadOptions(mapping=mapping), settings, overwrite)
        return Graph.load(store.Snapshot.open(tmp_path / "kb").parts["graph"])

    return embed


def test_the_same_command_refreshes_with_the_stored_mapping_and_keeps_the_ranker(embed, folder, tmp_path):
    embed(folder(pets=PETS), PRIVATE)
    with store.write(tmp_path / "kb") as transaction:
        transaction.new_part("ranker").info["mark"] = 1
    graph = embed(folder(pets=PETS.replace("2,Tom", "3,Kit")))
    assert graph.name(graph.find("pets/3")) == "Kit" and graph.find("pets/2") is None
    assert "pets.phone" not in graph.relations["id"].to_pylist()
    assert store.Snapshot.open(tmp_path / "kb").parts["ranker"].info["mark"] == 1


def test_a_correction_that_changes_no_fact_takes_effect(embed, folder):
    embed(source := folder(pets=PETS))
    graph = embed(source, {"tables": {"pets": {"name": [], "aliases": [], "wording": {"owner": "keeper"}}}})
    assert graph.name(graph.find("pets/1")) == "pet 1"
    assert "keeper" in graph.relations["name"].to_pylist() and not len(graph.aliases)


def test_a_left_out_column_that_is_renamed_stops_the_refresh(embed, folder):
    embed(folder(pets=PETS), PRIVATE)
    with pytest.raises(KgqaError, match="stored in the knowledge base.*'phone' is not a column"):
        embed(folder(pets=PETS.replace("phone", "mobile")))


def test_other_tables_are_no_refresh(embed, folder, database):
    embed(folder(pets=PETS))
    with pytest.raises(KgqaError, match="different graph"):
        embed(database("CREATE TABLE pets (id, name); INSERT INTO pets VALUES (5, 'Jo')"))


def test_facts_that_were_added_since_are_not_dropped_unasked(embed, folder, save, tmp_path):
    embed(source := folder(pets=PETS), PRIVATE)
    update_kb(tmp_path / "kb", [save("head\trelation\ttail\npets/1\tchases\tpets/2\n")])
    with pytest.raises(KgqaError, match="different graph"):
        embed(source)
    assert "pets.phone" not in embed(source, overwrite=True).relations["id"].to_pylist()


def test_an_update_from_the_same_tables_keeps_their_columns_left_out(embed, folder, tmp_path):
    embed(folder(pets=PETS), PRIVATE)
    summary = update_kb(tmp_path / "kb", [folder(pets=f"{PETS} / 3,Kit,K,Ana,555 03")])
    assert (summary.added, summary.new_relations) == (5, 0)
