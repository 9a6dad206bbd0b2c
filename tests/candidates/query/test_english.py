import pytest

from candidates.generation.random_queries import RandomQueries
from candidates.query.english import to_english
from candidates.query.json_form import from_json
from candidates.query.nouns import headings
from candidates.query.run import run

FACTS = """
A1|is a|flat; A2|is a|flat; Elm House|is a|building; Ann|is a|person; Leeds|is a|city; Ann|owns|A1; Ann|owns|A2
A1|building|Elm House; A2|building|Elm House; A1|has rent|500; A2|has rent|700; A1|furnished|yes; A2|furnished|no
A1|let on|2020-03-04; A2|let on|2021-01-15; Elm House|located in|Leeds; Ann|works at|Elm House; Ann|died in|Leeds
A1|feature|lift; A1|feature|garden; A2|feature|lift; A2|feature|cellar; Leeds|mayor|Ann; A1|near|Leeds; Ann|near|Leeds
A1|status|let; A2|status|free; A1|building code|Elm House
"""
FLATS, RENT = {"all": "flat"}, {"follow": "has rent"}
BY_BUILDING, SIZE = {"group": FLATS, "by": {"follow": "building"}}, {"count": "$members"}


@pytest.fixture(scope="module")
def town(typed_graph):
    return typed_graph([fact.strip().split("|") for fact in FACTS.strip().replace("\n", ";").split(";")])


def step(relation, of="$each", inverse=False):
    return {"follow": relation, "of": of, "inverse": inverse}


def keep(kind, operator, left, right):
    return {"keep": {"all": kind}, "where": {operator: [left, right]}}


@pytest.mark.parametrize(
    ("query", "english"),
    [
        (keep("building", "=", step("located in"), "Leeds"), "the buildings located in Leeds"),
        (step("located in", "Leeds", True), "the buildings located in Leeds"),
        (step("owns", "Ann"), "the flats that Ann owns"),
        (step("works at", "Elm House", True), "the people that work at Elm House"),
        (step("died in", "Leeds", True), "the people that died in Leeds"),
        (step("near", "Leeds", True), "the things that are near Leeds"),
        (step("feature", "lift", True), "the flats whose features include lift"),
        (step("building", "Elm House", True), "the flats of Elm House"),
        (step("status", "let", True), "the flats whose status is let"),
        (step("building code", "A1"), "the building of A1"),
        ({"exists": {"keep": "A1", "where": {"=": [step("furnished"), True]}}}, "whether A1 is furnished"),
        ({"exists": {"keep": "A1", "where": {">": [RENT, 600]}}}, "whether the rent of A1 is more than 600"),
        ({"exists": {"and": ["A1", step("owns", "Ann")]}}, "whether A1 is among the flats that Ann owns"),
        ({"exists": step("furnished", "A1")}, "whether “furnished” is given for A1"),
        (keep("flat", "<", RENT, 600), "the flats whose rent is less than 600"),
        (keep("flat", "=", step("furnished"), False), "the flats that are not furnished"),
        (keep("flat", "=", step("let on"), 2020), "the flats whose let-on date is in 2020"),
        (
            keep("building", "=", step("mayor", step("located in")), "Ann"),
            "the buildings located in some city whose mayor is Ann",
        ),
        ({"keep": BY_BUILDING, "where": {">": [SIZE, 1]}}, "the buildings with more than 1 flat"),
        ({"top": BY_BUILDING, "by": SIZE, "n": 2, "lowest": True}, "the 2 buildings with the fewest flats"),
        (
            {"table": BY_BUILDING, "columns": ["$each", {"sum": RENT | {"of": "$members"}}]},
            "the buildings, with the total rent of their flats",
        ),
        (
            {"except": [FLATS, {"keep": FLATS, "where": {"exists": step("owns", inverse=True)}}]},
            "the flats except those that some person owns",
        ),
        (
            {"top": {"group": FLATS, "by": step("owns", inverse=True)}, "by": SIZE, "n": 2},
            "of the people that own the flats, the 2 with the most flats",
        ),
        ({"=": [step("works at", "Ann"), "Elm House"]}, "whether Ann works at Elm House"),
        ({"exists": keep("flat", ">", RENT, 600)}, "whether there are any flats whose rent is more than 600"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_query_reads_as_english(town, query, english):
    assert to_english(from_json(query, town), town) == english


def test_columns_are_headed_by_their_relations_and_not_by_their_types(town):
    table = from_json({"table": FLATS, "columns": ["$each", RENT, step("let on")]}, town)
    assert headings(table, town) == ["flat", "rent", "let-on date"]


@pytest.mark.parametrize("as_rdf", [False, True])
def test_queries_that_read_alike_give_the_same_rows(random_graph, as_rdf):
    typed, _ = random_graph(3, as_rdf)
    first_by_text = {}
    for query in RandomQueries(typed, 3).queries(300):
        text = to_english(query, typed)
        assert text.count("(") == text.count(")") and "None" not in text
        if (other := first_by_text.setdefault(text, query)) != query and not as_rdf:  # In RDF, people share names.
            assert {*map(tuple, run(query, typed).rows)} == {*map(tuple, run(other, typed).rows)}, (query, other)
