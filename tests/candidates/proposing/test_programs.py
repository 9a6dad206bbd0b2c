import random
from collections import Counter

import numpy as np
import pytest

from candidates.proposing.actions import OPS, Op, pointer
from candidates.proposing.grammar import MAX_ACTIONS, Fit, Grammar, State
from candidates.proposing.meanings import About, lacking_name, nodes_of, unknown_name
from candidates.proposing.writing import Inexpressible, write_program
from candidates.query import tree
from candidates.query.run import run
from candidates.query.tree import Aggregate, All, Compare, Constant, Count, Each, Entity, Follow, Keep, Members

PETS, OWNERS, VISITS = All("table:pet"), All("table:owner"), All("table:visit")
QUESTION = "Is Biscuit, Mog or a dog of Ana Roth in Leeds over 3, 12.5 or 45, from March 2019 or the 1990s?"


def column(relation, of=None):
    return Follow(of or Each(), relation)


def back(relation, of=None):
    return Follow(of or Each(), relation, inverse=True)


def where(of, relation, operator, value):
    return Keep(of, Compare(column(relation), operator, value if isinstance(value, tree.Date) else Constant(value)))


def read_back(query, context):
    state = Grammar(context).read(write_program(query, context))
    assert state, "the grammar forbids the program"
    return state.meaning


def rows(query, context):
    return sorted(run(query, context.outline.typed).rows, key=str)


BY_SPECIES = tree.Group(PETS, column("pet.species"))
CASES = {
    "dogs": (where(PETS, "pet.species", "=", "dog"), [["Biscuit"], ["Pepper"]]),
    "pets that are not neutered": (where(PETS, "pet.neutered", "=", "no"), [["Hop"], ["Pepper"], ["Tibbs"]]),
    "pets of 5 kg or less": (where(PETS, "pet.weight", "<=", 5), [["Hop"], ["Mog"]]),
    "pets born since March 2021": (where(PETS, "pet.born", ">=", tree.Date("2021-03")), [["Hop"]]),
    "owners from before the 2000s": (where(OWNERS, "owner.since", "<", 2000), [["Ana Roth"], ["Dev Shah"]]),
    "owners with no pet": (tree.Except(OWNERS, column("pet.owner_id", PETS)), [["Dev Shah"]]),
    "city of Ana Roth": (
        column("owner.city", where(where(OWNERS, "owner.first_name", "=", "Ana"), "owner.last_name", "=", "Roth")),
        [["Leeds"]],
    ),
    "fee of appointment 303": (column("visit.fee", Entity("visit/303")), [[120]]),
    "weight of CD-14": (column("pet.weight", where(PETS, "pet.tag", "=", "CD-14")), [[5.5]]),
    "total fees": (Aggregate("sum", column("visit.fee", VISITS)), [[240]]),
    "least and greatest weight": (
        tree.Row(tuple(Aggregate(end, column("pet.weight", PETS)) for end in ("min", "max"))),
        [[2, 14]],
    ),
    "two heaviest pets": (tree.Top(PETS, column("pet.weight"), 2), [["Biscuit"], ["Pepper"]]),
    "pet with the most visits": (tree.Top(PETS, Count(back("visit.pet_id"))), [["Biscuit"]]),
    "pets per species": (tree.Table(BY_SPECIES, (Each(), Count(Members()))), [["cat", 2], ["dog", 2], ["rabbit", 1]]),
    "pets heavier than Biscuit": (
        Keep(PETS, Compare(column("pet.weight"), ">", column("pet.weight", Entity("pet/1")))),
        [["Pepper"]],
    ),
    'pets with "bb" in their name': (Keep(PETS, tree.Contains(Each(), "bb")), [["Tibbs"]]),
    "Is Mog a dog?": (Compare(column("pet.species", Entity("pet/3")), "=", Constant("dog")), [[False]]),
    "Is Mog a pet?": (tree.Exists(tree.And((Entity("pet/3"), PETS))), [[True]]),
    "Is Mog an owner?": (tree.Exists(tree.And((Entity("pet/3"), OWNERS))), [[False]]),
    "Did Biscuit cost over 60 in all?": (
        Compare(
            Aggregate("sum", column("visit.fee", tree.And((back("visit.pet_id", Entity("pet/1")), VISITS)))),
            ">",
            Constant(60),
        ),
        [[True]],
    ),
}


@pytest.mark.parametrize("question", CASES)
def test_a_written_program_gives_the_right_rows(in_tables, question):
    query, expected = CASES[question]
    assert rows(read_back(query, in_tables(question)), in_tables(question)) == expected


def test_trees_of_one_meaning_have_one_program(in_tables):
    context = in_tables("pets whose owner is in Leeds")
    from_pets = Keep(PETS, Compare(column("owner.city", column("pet.owner_id")), "=", Constant("Leeds")))
    nested = Keep(PETS, tree.Exists(where(column("pet.owner_id"), "owner.city", "=", "Leeds")))
    from_leeds = back("pet.owner_id", back("owner.city", Entity("Leeds")))
    assert len({write_program(query, context) for query in (from_pets, nested, from_leeds)}) == 1


def test_a_name_that_the_graph_lacks_is_kept(in_tables):
    context = in_tables("Tell me about Joan Smith")
    assert read_back(About(unknown_name("Joan Smith")), context) == About(unknown_name("Joan Smith"))


@pytest.mark.parametrize(
    "query", [where(PETS, "pet.weight", ">", 7), where(PETS, "pet.species", "=", "cat"), column("pet.colour", PETS)]
)
def test_what_the_question_or_the_graph_lacks_cannot_be_written(in_tables, query):
    with pytest.raises(Inexpressible):
        write_program(query, in_tables("dogs over 5 kg"))


def test_types_forbid_a_step_but_missing_facts_do_not(in_tables):
    context = in_tables("Hop")
    grammar, hop = Grammar(context), pointer(context.link_items[0])

    def step(id, inverse=False):
        return pointer(context.relation_items[context.outline.typed.relation_number(id)], inverse)

    assert rows(grammar.read((hop, step("visit.pet_id", inverse=True), Op.END)).meaning, context) == []
    assert grammar.read((hop, step("owner.city"), Op.END)) is None
    assert grammar.read((hop, step("pet.species"), Op.SUM, Op.END)) is None
    assert grammar.read((hop, step("pet.species"))) is None


def random_queries(context, count, worst=Fit.UNLIKELY):
    """Those of `count` random walks through the grammar that end in a query about things of the graph."""
    grammar, rng = Grammar(context), random.Random(0)
    for _ in range(count):
        state = State()
        for _ in range(MAX_ACTIONS // 2):
            weights = (grammar.options(state) >= worst) * np.where(np.arange(grammar.size) < OPS, 2.0, 1.0)
            weights[Op.END] *= 6
            weights[OPS : pointer(context.link_items.start)] *= 0.1
            if not weights.any():
                break
            state = grammar.advance(state, rng.choices(range(grammar.size), weights)[0])
            if not state.open:
                unknown = any(isinstance(node, Entity) and lacking_name(node) for node in nodes_of(state.meaning))
                if isinstance(state.meaning, tree.Query) and not unknown:
                    yield state.meaning
                break


@pytest.fixture(params=["in_tables", "in_triples"])
def context(request):
    return request.getfixturevalue(request.param)(QUESTION)


def test_every_walk_through_the_grammar_gives_a_query_that_runs(context):
    seen = Counter()
    for query in random_queries(context, 1200):
        run(query, context.outline.typed)
        seen.update({type(node) for node in nodes_of(query)})
    assert all(seen[node] for node in (tree.Top, tree.Group, tree.Table, Aggregate, Compare, tree.Except, tree.Or))


def test_a_written_program_reads_back_as_a_query_with_the_same_rows(context):
    def filled(query):
        return {tuple(row) for row in rows(query, context) if set(row) != {None}}

    written = 0
    for query in random_queries(context, 1200, Fit.FITS):
        try:
            state = Grammar(context).read(write_program(query, context))
        except Inexpressible:
            continue
        if state:
            assert filled(state.meaning) == filled(query), query
            written += 1
    assert written > 200
