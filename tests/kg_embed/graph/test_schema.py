import json
import pickle
import random
from collections import Counter
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest

from kg_embed.errors import KgqaError
from kg_embed.graph.description import describe_schema
from kg_embed.graph.inference import classes
from kg_embed.graph.inference.build import MAX_INDUCED_KINDS
from kg_embed.graph.steps import backward, forward
from kg_embed.graph.typed import TypedGraph

EX = "http://example.org/"
BAKERY = """
    Elm Farm|supplies|rye flour
    Elm Farm|supplies|oats
    Bee Hill|supplies|honey
    rye flour|price|3
    honey|price|9.5
    oats|category|grain
    rye flour|category|grain
    Elm Farm|based_in|Ghent
    Ghent|in_country|Belgium
    batch 7|uses|oats
    batch 8|uses|honey
    batch 7|baked_on|2024-05-01
    batch 8|baked_on|2024-05-02
    Ann|works_for|Elm Farm
    Ann|reports_to|Bo
"""


def members(typed):
    return {
        kind.name: {typed.graph.text(node) for node in typed.schema.members(number)}
        for number, kind in enumerate(typed.schema.kinds)
    }


def test_kinds_are_induced_and_named(from_facts):
    assert members(from_facts(BAKERY)) == {
        "product": {"rye flour", "oats", "honey"},
        "supplier": {"Elm Farm", "Bee Hill"},
        "batch": {"batch 7", "batch 8"},
        "person": {"Ann", "Bo"},
        "category": {"grain"},
        "place": {"Ghent"},
        "country": {"Belgium"},
    }


@pytest.mark.parametrize(
    ("relation", "name"),
    [
        ("directed_by", "director"),
        ("ownedBy", "owner"),
        ("has_tags", "tag"),
        ("spoken_languages", "language"),
        ("primary_color", "primary color"),
        ("place_of_burial", "place"),
        ("next_to", "thing"),
        ("author_writes_paper", "paper"),
    ],
)
def test_the_tails_of_a_relation_are_named_by_its_words(from_facts, relation, name):
    typed = from_facts([("Alpha", relation, "Beta")])
    assert [typed.schema.kinds[kind].name for kind in typed.schema.target_kinds(forward(0))] == [name]


def test_overlapping_roles_are_one_kind_and_a_shared_name_does_not_join_kinds(from_facts):
    facts = [(f"F{n}", "directed_by", f"P{n % 40}") for n in range(300)]
    facts += [(f"F{n}", "has_actor", f"P{30 + n % 50}") for n in range(300)]
    facts += [(f"F{n}", "genre", f"G{n % 9}") for n in range(299)] + [("F299", "genre", "F0")]
    typed = from_facts(facts)
    assert {kind.name: kind.count for kind in typed.schema.kinds} == {"film": 300, "person": 80, "genre": 10}
    assert {"director", "actor"} <= set(typed.schema.kinds[typed.kind_number("kind:person")].related_words)


def test_a_relation_that_everything_has_does_not_join_kinds(from_facts):
    own = {"ship": ["tonnage", "draught"], "mine": ["ore", "shaft"]}
    facts = [(f"{kind} {n}", r, f"{r} x{n % 3}") for kind in own for n in range(20) for r in [*own[kind], "country"]]
    found = members(from_facts(facts))
    assert (len(found["ship"]), len(found["mine"])) == (20, 20)


def test_a_role_of_a_few_members_does_not_name_their_kind(from_facts):
    typed = from_facts([*((f"T{n}", "mayor", f"M{n}") for n in range(10)), ("Land", "seat", "T0")])
    (kind,) = typed.schema.kinds_of(typed.graph.find("T0"))
    assert typed.schema.kinds[kind].name != "seat"
    assert "seat" in typed.schema.kinds[kind].related_words


def test_subclasses_give_members_and_the_rest_get_induced_kinds(from_turtle):
    typed = from_turtle("""
        :GuideDogs rdfs:subClassOf :Dog . :Dog rdfs:subClassOf :Animal, owl:Thing . :Animal rdfs:subClassOf :Dog2 .
        :Dog2 rdfs:subClassOf :Animal .
        :rex a :GuideDogs, owl:NamedIndividual ; :keeper :ann ; rdfs:label "Rex" ; :motto "Sit" ; :age 4 .
        :tom a :Animal .
    """)
    schema, found = typed.schema, members(typed)
    assert (found["guide dog"], found["dog"], found["animal"], found["keeper"]) == (
        {"Rex"},
        {"Rex"},
        {"Rex", "tom"},
        {"ann"},
    )
    guide = schema.kinds[typed.kind_number(EX + "GuideDogs")]
    assert (guide.declared, guide.count, guide.parents) == (True, 1, (typed.kind_number(EX + "Dog"),))
    assert [schema.kinds[kind].name for kind in schema.kinds_of(typed.graph.find(EX + "rex"))][2:] == ["dog2", "animal"]
    roles = {schema.words(relation): schema.role(relation) for relation in range(len(typed.graph.relations))}
    assert roles == {
        "instance of": "kind",
        "sub class of": "link",
        "keeper": "link",
        "label": "name",
        "motto": "text",
        "age": "value",
    }


@pytest.mark.parametrize(("kind", "subkind"), [("P31", "P279"), ("is_a", "subclass_of"), ("type", "subtype of")])
def test_plain_graphs_declare_kinds_too(from_facts, kind, subkind):
    typed = from_facts(f"Rex|{kind}|Dog\nRex|keeper|Ann\nAnn|{kind}|Human\nAnn|job|vet\nDog|{subkind}|Animal")
    assert members(typed)["animal"] == {"Rex"}
    assert typed.schema.role(typed.relation_number(kind)) == "kind"
    assert len(typed.schema.kinds_of(typed.graph.find("Ann"))) == 1


def test_a_type_that_is_an_attribute_stays_a_link(from_facts):
    facts = [(f"tea {n}", "type", ("green", "black", "white")[n % 3]) for n in range(9)]
    typed = from_facts(facts + [(f"tea {n}", "strength", str(n)) for n in range(9)])
    assert typed.schema.role(typed.relation_number("type")) == "link"
    assert (len(members(typed)["tea"]), len(members(typed)["green"])) == (9, 3)


def test_a_type_declares_nothing_where_kinds_are_declared(from_turtle):
    typed = from_turtle(':a a :Tea ; :type "green" . :b a :Tea ; :type "black" .')
    assert [kind.name for kind in typed.schema.kinds if kind.declared] == ["tea"]


def test_declared_properties_are_honoured(from_turtle):
    typed = from_turtle("""
        :mother rdfs:subPropertyOf :unused . :unused rdfs:subPropertyOf :parent . :child owl:inverseOf :parent .
        :spouse a owl:SymmetricProperty .
        :a :mother :b ; :parent :c . :d :child :e . :a :spouse :f . :a a :Infant . :e a :Adult .
    """)
    mother, parent, child, spouse = (typed.relation_number(EX + id) for id in ("mother", "parent", "child", "spouse"))
    assert typed.equivalents(forward(mother)) == [forward(mother)]
    assert sorted(typed.equivalents(forward(parent))) == sorted([forward(parent), forward(mother), backward(child)])
    assert sorted(typed.equivalents(forward(child))) == sorted([forward(child), backward(parent), backward(mother)])
    assert typed.equivalents(backward(spouse)) == [backward(spouse), forward(spouse)]
    assert typed.kind_number(EX + "Adult") in typed.schema.source_kinds(forward(parent))
    assert typed.schema.is_single_valued(forward(spouse))
    assert not typed.schema.is_single_valued(forward(parent))


def test_too_deep_a_hierarchy_is_refused(from_facts, monkeypatch):
    monkeypatch.setattr(classes, "MAX_ANCESTORS", 100)
    typed = from_facts(
        [fact for n in range(20) for fact in [(f"x{n}", "is a", f"C{n}"), (f"C{n}", "subclass of", f"C{n + 1}")]]
    )
    with pytest.raises(KgqaError, match="more than 100 ancestors"):
        _ = typed.schema


def test_the_number_of_induced_kinds_is_bounded(from_facts):
    typed = from_facts([(f"a{n}", f"r{n}", f"b{n}") for n in range(MAX_INDUCED_KINDS)])
    assert len({kind.id for kind in typed.schema.kinds}) == len(typed.schema.kinds) == MAX_INDUCED_KINDS
    assert all(typed.schema.kinds_of(node) for node in range(len(typed.graph.nodes)))


@pytest.mark.parametrize("seed", range(30))
def test_the_schema_agrees_with_the_facts_of_a_random_graph(from_facts, seed):
    rng = random.Random(seed)
    relations = rng.sample(["type", "is_a", "subclass_of", "owns", "country", "made_by", "near", "part_of", "size"], 6)
    size = rng.randrange(2, 60)

    def node(relation):
        return f"n{(5 * relations.index(relation) + rng.randrange(rng.choice([4, size]))) % size}"

    chosen = rng.choices(relations, k=rng.randrange(1, 150))
    typed = from_facts(
        [(node(r), r, str(rng.randrange(9)) if r == "size" else node(rng.choice(relations))) for r in chosen]
    )
    schema, graph = typed.schema, typed.graph
    facts = graph.facts().tolist()
    kinds_of = [set(schema.kinds_of(node)) for node in range(len(graph.nodes))]
    assert [bool(kinds) for kinds in kinds_of] == [graph.id(node).startswith("n") for node in range(len(graph.nodes))]
    for number, kind in enumerate(schema.kinds):
        assert schema.members(number).tolist() == [node for node, kinds in enumerate(kinds_of) if number in kinds]
        assert (typed.kind_number(kind.id), kind.count) == (number, len(schema.members(number)))
        assert all(np.isin(schema.members(number), schema.members(parent)).all() for parent in kind.parents)
    for relation in range(len(graph.relations)):
        own = [(head, tail) for head, r, tail in facts if r == relation]
        assert schema.fact_count(relation) == len(own)
        assert schema.example(relation) in own
        for step, pairs in ((forward(relation), own), (backward(relation), [pair[::-1] for pair in own])):
            assert list(zip(*typed.pairs(step), strict=True)) == sorted(pairs)
            sources = {source for source, _ in pairs}
            assert schema.is_single_valued(step) == (len(sources) == len(pairs))
            counts = Counter(kind for source in sources for kind in kinds_of[source])
            assert [counts[kind] for kind in schema.source_kinds(step)] == sorted(counts.values(), reverse=True)


def test_the_description_is_plain_data_and_survives_pickling(from_facts):
    typed = from_facts(BAKERY)
    description = describe_schema(typed)
    assert typed.named("OATS")
    assert describe_schema(pickle.loads(pickle.dumps(typed))) == description
    price = next(row for row in json.loads(json.dumps(asdict(description)))["relations"] if row["id"] == "price")
    assert (price["head_kinds"], price["value_type"], price["range"]) == (["kind:product"], "number", [3, 9.5])
    assert price["example"] in (["rye flour", 3], ["honey", 9.5])


def towns_and_clubs():
    """Both have a country, and some of each have one more relation of their own, or one that the other has too."""
    rng, facts = random.Random(0), []
    for at in range(400):
        facts += [(f"{name} {at}x", "country", f"land {at % 5}") for name in ("town", "club")]
        facts += [(f"town {at}x", rng.choice(["twin town", "twin town", "elects"]), f"town {rng.randrange(400)}x")]
        facts += [(f"club {at}x", rng.choice(["rival club", "rival club", "elects"]), f"club {rng.randrange(400)}x")]
    return facts


def test_vectors_split_a_kind_that_its_relations_leave_nameless(from_facts):
    typed = from_facts(towns_and_clubs())
    assert len(members(typed)["thing"]) == 800
    is_town = np.array([typed.graph.text(node).startswith("town") for node in range(len(typed.graph.nodes))])
    noise = np.random.default_rng(0).normal(size=(len(is_town), 16))
    found = members(TypedGraph.of(typed.graph, SimpleNamespace(entities=noise + is_town[:, None])))
    for word in ("town", "club"):
        (nodes,) = (nodes for name, nodes in found.items() if name.endswith(word))
        assert 0.8 * len(nodes) < sum(node.startswith(word) for node in nodes) > 250


def test_kinds_that_rest_on_the_vectors_are_marked_as_rough(from_facts):
    graph = from_facts(towns_and_clubs()).graph
    is_town = np.array([graph.text(node).startswith("town") for node in range(len(graph.nodes))])
    typed = TypedGraph.of(graph, SimpleNamespace(entities=np.c_[is_town, ~is_town].astype(float)))
    starts = {kind.name.split()[-1]: kind.id.partition(":")[0] for kind in typed.schema.kinds}
    assert starts == {"town": "rough", "club": "rough", "land": "kind"}


@pytest.mark.parametrize("relations", [("birth date", "breed"), ("pet friendly", "stars"), ("motherboard", "memory")])
def test_other_things_are_not_counted_among_people(from_facts, relations):
    people = {"Ann", "Bob", "Cy", "Di"}
    facts = [(name, "works at", "Acme") for name in people]
    facts += [(name, relation, f"some {relation}") for name in ("Rex", "Max", "Lady") for relation in relations]
    typed = from_facts(facts)
    assert [kind.count for kind in typed.schema.kinds if kind.name == "person"] == [len(people)]
