import pytest

from kg_embed.errors import KgqaError
from kg_embed.graph.typed import TypedGraph
from kg_embed.reading import ReadOptions, read_graph
from kg_embed.reading.tables import read_table_graph, read_tables


@pytest.fixture
def club(folder):
    return folder(
        members="ssn,name,zip,hobbies,likes / 901-1,Ana,10115,chess; golf,1;2 / 902-2,Bo,20095,golf,2",
        teams="id,name,captain / 1,Owls,901-1 / 2,Bats,902-2",
        plays_in="ssn,team_id / 901-1,1 / 901-1,2 / 902-2,1",
    )


CORRECTIONS = {
    "members": {
        "kind": "player",
        "key": "name",
        "types": {"zip": "text"},
        "lists": {"hobbies": ";", "likes": ";"},
        "links": {"likes": "teams"},
        "wording": {"zip": 'post "code"'},
    },
    "teams": {"links": {"captain": False}, "name": []},
    "plays_in": {"edges_from": "team_id", "wording": {"ssn": "fields"}, "links": {"ssn": "members.ssn"}},
}


def test_corrections_are_followed(club, tails):
    graph, mapping = read_tables(club, {"tables": CORRECTIONS})
    assert graph.name(graph.find("table:members")) == "player"
    assert graph.name(graph.find("teams/1")) == "team 1"
    assert tails(graph, "members/Ana", "members.zip") == ['"10115"^^<urn:kgqa:text>']
    assert tails(graph, "members/Ana", "members.hobbies") == ["chess", "golf"]
    assert tails(graph, "members/Ana", "members.likes") == ["teams/1", "teams/2"]
    assert tails(graph, "teams/1", "teams.captain") == ['"901-1"']
    assert tails(graph, "teams/1", "plays_in.ssn") == ["members/Ana", "members/Bo"]
    assert mapping.table("plays_in").edges.wording == "fields"


@pytest.mark.parametrize("given", [None, {"tables": CORRECTIONS}, {"tables": {"plays_in": {"edges_from": ""}}}])
def test_a_written_mapping_gives_the_same_graph(club, tmp_path, contents, given):
    graph, _ = read_table_graph(club, ReadOptions(mapping=given, write_mapping=tmp_path / "m.toml"))
    assert contents(read_tables(club, tmp_path / "m.toml")[0]) == contents(graph)


def test_a_key_that_is_left_out_is_nowhere_in_the_graph_but_still_links(club, tmp_path, contents, tails):
    path = tmp_path / "m.toml"
    read_table_graph(club, ReadOptions(write_mapping=path))
    start, heading, rest = path.read_text().partition("[tables.members]")
    path.write_text(start + heading + rest.replace("leave_out = []", 'leave_out = ["ssn"]', 1))
    graph, summary = read_table_graph(club, ReadOptions(mapping=path))
    assert "901" not in f"{contents(graph)}{summary.describe().replace(str(tmp_path), '')}"
    assert tails(graph, "teams/2", "teams.captain") == ["members/2"]


def test_a_table_that_is_left_out_is_not_read(club):
    (club / "drafts.csv").write_text('a,b\n"never closed')
    _, mapping = read_tables(club, {"leave_out": ["drafts", "teams"]})
    assert list(mapping.tables) == ["members", "plays_in"]


def test_an_edited_mapping_is_not_written_over(club, tmp_path):
    path = tmp_path / "m.toml"
    for _ in range(2):
        read_table_graph(club, ReadOptions(write_mapping=path))
    path.write_text(edited := '[tables.teams]\nkind = "side"\n')
    with pytest.raises(KgqaError, match="exists already"):
        read_table_graph(club, ReadOptions(write_mapping=path))
    assert path.read_text() == edited
    read_table_graph(club, ReadOptions(mapping=path, write_mapping=path))
    assert 'kind = "side"' in path.read_text() and "[tables.members]" in path.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tables.teams\n", "not valid TOML.*line 1"),
        ("[teams]\n", "'teams' is not a setting"),
        ("[tables.team]\n", "Did you mean 'teams'"),
        ("leave_out = ['member']", "Did you mean 'members'"),
        ("leave_out = ['members', 'teams', 'plays_in']", "every table is left out"),
        ("[tables.teams]\nleaveout = []", "Did you mean 'leave_out'"),
        ("[tables.teams]\nleave_out = ['Captain']", "not a column of teams. Did you mean 'captain'"),
        ("[tables.teams]\nkey = 1", "key of teams must be"),
        ("[tables.teams]\nlinks = {captain = true}", "links of teams must be"),
        ("[tables.teams]\nlinks = {captain = 'members.sn'}", "Did you mean 'ssn'"),
        ("[tables.teams]\ntypes = {id = 'int'}", "'int' is not a type"),
    ],
)
def test_a_mistake_is_named(club, save, text, message):
    with pytest.raises(KgqaError, match=f"m.toml: .*{message}"):
        read_tables(club, save(text, "m.toml"))


def test_asking_for_a_mapping_does_not_turn_facts_into_rows(save, tmp_path):
    facts = save("head,relation,tail\nAna,keeps,Rex\n", "facts.csv")
    with pytest.raises(KgqaError, match="these inputs hold facts"):
        read_graph(facts, ReadOptions(write_mapping=tmp_path / "mapping.toml"))
    pets = save("id,name,phone\n1,Rex,555\n", "pets.csv")
    graph, _ = read_graph([facts, pets], ReadOptions(mapping={"tables": {"pets": {"leave_out": "phone"}}}))
    assert graph.relations["id"].to_pylist()[1:] == ["keeps", "pets.id", "pets.name"]


def test_a_type_holds_for_values_that_are_typed_later(folder):
    source = folder(rooms="id,name,door,rent / 1,Elm,2013,$5 / 2,Oak,2015,$7 / 3,Ash,2019,TBD")
    graph, mapping = read_tables(source, {"tables": {"rooms": {"types": {"door": "text", "rent": "number"}}}})
    typed = TypedGraph.of(graph)
    assert not typed.values.types[typed.relation_number("rooms.door")]
    assert typed.values.unit(typed.relation_number("rooms.rent")) == "$"
    assert mapping.tables["rooms"].notes == ["rent holds numbers, except for 1 cell kept as text, as 'TBD'"]
