import pytest

from kg_embed.embed import embed_kb
from kg_embed.errors import KgqaError
from kg_embed.export_facts import export_facts
from kg_embed.graph import Graph
from kg_embed.reading import ReadOptions
from kg_embed.reading.tables.sources import UNKNOWN, source_name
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


@pytest.mark.parametrize("least_for_layer", [0, 1000], ids=["as a layer", "written whole"])
def test_facts_that_were_added_since_are_not_dropped_unasked(
    least_for_layer, embed, folder, save, tmp_path, monkeypatch
):
    monkeypatch.setattr("kg_embed.update.LEAST_FOR_LAYER", least_for_layer)
    embed(source := folder(pets=PETS), PRIVATE)
    update_kb(tmp_path / "kb", [save("head\trelation\ttail\npets/1\tpets.owner\tpets/2\n")])
    with pytest.raises(KgqaError, match="different graph"):
        embed(source)
    assert "pets.phone" not in embed(source, overwrite=True).relations["id"].to_pylist()


def test_an_update_from_the_same_tables_keeps_their_columns_left_out(embed, folder, tmp_path):
    embed(folder(pets=PETS), PRIVATE)
    summary = update_kb(tmp_path / "kb", [folder(pets=f"{PETS} / 3,Kit,K,Ana,555 03")])
    assert (summary.added, summary.new_relations) == (5, 0)


def test_the_stored_mapping_follows_its_tables_to_another_path(embed, folder, save, tmp_path):
    embed(folder(pets=PETS, log="at,what / 1,fed"), PRIVATE | {"leave_out": ["log"]})
    moved = save(f"{PETS} / 3,Kit,K,Ana,555 03".replace(" / ", "\n"), "pets.csv")
    summary = update_kb(tmp_path / "kb", [moved])
    assert (summary.added, summary.new_relations) == (5, 0)
    for overwrite in (True, False):
        assert "pets.phone" not in embed(moved, overwrite=overwrite).relations["id"].to_pylist()


def test_a_left_out_column_does_not_come_back_in_a_renamed_table(embed, folder, save, tmp_path):
    embed(folder(pets=PETS), PRIVATE)
    with pytest.raises(KgqaError, match="leaves out 'phone' of pets, and more-pets has such a column"):
        update_kb(tmp_path / "kb", [save(PETS.replace(" / ", "\n"), "more-pets.csv")])


def test_embedding_an_export_keeps_the_stored_mapping(embed, folder, tmp_path):
    export_facts(embed(source := folder(pets=PETS), PRIVATE), tmp_path / "facts.tsv")
    embed(tmp_path / "facts.tsv")
    assert "pets.phone" not in embed(source).relations["id"].to_pylist()


def test_an_update_does_not_mix_new_rows_into_those_with_the_same_numbers(embed, folder, save, tmp_path):
    embed(folder(visits="age,town,fee / 31,Oslo,5 / 31,Oslo,6"))
    with pytest.raises(KgqaError, match="visits has no key"):
        update_kb(tmp_path / "kb", [save("age,town,fee\n50,Riga,9\n50,Riga,8\n", "visits.csv")])


def test_an_update_does_not_turn_a_link_into_numbers(embed, folder, save, tmp_path):
    embed(folder(owners="id,name / 1,Ana / 2,Bo", pets="id,name,owner_id / 1,Rex,2 / 2,Tom,2"))
    with pytest.raises(KgqaError, match=r"pets\.owner_id leads to rows of another table"):
        update_kb(tmp_path / "kb", [save("id,name,owner_id\n3,Kit,1\n4,Pip,1\n", "pets.csv")])
    assert update_kb(tmp_path / "kb", [folder(pets="id,name,owner_id / 3,Kit,1 / 4,Pip,1")]).added == 8


def test_a_property_is_left_out_whichever_of_a_nodes_labels_says_so(embed, save):
    nodes = save(":ID,:LABEL,name,phone\n1,Person,Ana,555 01\n2,Actor;Person,Bo,555 02\n", "nodes.csv")
    graph = embed(nodes, {"tables": {"Person": {"leave_out": ["phone"]}}})
    assert "phone" not in graph.relations["id"].to_pylist()


def test_two_schemas_of_one_database_are_two_sources():
    url = "postgresql://ana:w0rd@db.example/shop?options=-csearch_path%3D"
    assert source_name(url + "sales") != source_name(url + "hr")
    assert source_name("mssql+pyodbc:///?odbc_connect=DSN%3Dshop") == UNKNOWN


def test_refreshing_a_damaged_graph_keeps_its_columns_left_out(embed, folder, tmp_path):
    embed(source := folder(pets=PETS), PRIVATE)
    next((tmp_path / "kb").glob("graph-*/steps.npy")).unlink()
    assert "pets.phone" not in embed(source).relations["id"].to_pylist()


@pytest.fixture
def update(tmp_path, save):
    def update(add="", remove=""):
        texts = {"add.csv": add, "remove.csv": remove}
        files = [[save(f"head,relation,tail\n{text}\n", name)] if text else [] for name, text in texts.items()]
        summary = update_kb(tmp_path / "kb", *files)
        return Graph.load(store.Snapshot.open(tmp_path / "kb").parts["graph"]), summary

    return update


@pytest.mark.parametrize("least_for_layer", [0, 1000], ids=["as a layer", "written whole"])
def test_an_update_may_call_rows_columns_and_values_by_name(least_for_layer, embed, update, folder, tails, monkeypatch):
    monkeypatch.setattr("kg_embed.update.LEAST_FOR_LAYER", least_for_layer)
    embed(folder(pets="id,name,BirthYear,vet_id / 1,Rex,2013,7 / 2,Tom,2015,7", vets="id,name / 7,Kim / 8,Lund"))
    graph, summary = update("Rex,vet,Lund\nRex,birth year,2015\nLund,name,Doc", remove="Rex,birth year,2013")
    assert (summary.added, summary.removed, summary.new_nodes, summary.new_relations) == (3, 1, 1, 0)
    assert tails(graph, "pets/1", "pets.vet_id") == ["vets/7", "vets/8"]
    assert tails(graph, "pets/1", "pets.BirthYear") == ['"2015"^^<integer>']
    assert "Doc" in tails(graph, "vets/8", "vets.name")


def test_an_update_refuses_a_name_that_two_rows_have(embed, update, folder):
    embed(folder(pets="id,name,age / 1,Max,3 / 2,Max,4 / 3,Tom,5"))
    with pytest.raises(KgqaError, match="Several things.*'Max'.*'pets/1', 'pets/2'"):
        update("Max,friend of,Tom")


def test_an_update_names_the_table_that_a_corrected_link_needs(embed, folder, save, tmp_path):
    mapping = {"tables": {"pets": {"links": {"seen": "vets.id"}}}}
    embed(folder(pets="id,name,seen / 1,Rex,7 / 2,Tom,7", vets="id,name / 7,Kim / 8,Lund"), mapping)
    with pytest.raises(KgqaError, match="seen points at vets.id.*Give that table too"):
        update_kb(tmp_path / "kb", [save("id,name,seen\n3,Kit,8\n", "pets.csv")], read=ReadOptions(format="rows"))


def test_a_knowledge_base_in_the_folder_of_its_tables_is_not_read_as_one(folder):
    source, settings = folder(pets=PETS), EmbedSettings(dim=8, epochs=1, device="cpu", threads=1)
    for _ in range(2):
        embed_kb(source, source, ReadOptions(), settings, False)
    graph = Graph.load(store.Snapshot.open(source).parts["graph"])
    assert [id for id in graph.nodes["id"].to_pylist() if id.startswith("table:")] == ["table:pets"]
