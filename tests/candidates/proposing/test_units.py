from datetime import date

import pytest

from candidates.linking.quantities import find_quantities
from candidates.linking.spans import Words
from candidates.proposing.context import choose_context
from candidates.proposing.outline import Outline
from candidates.proposing.units import foreign_units, in_the_graphs_units
from candidates.query.tree import All, Compare, Constant, Each, Follow, Keep

COLUMNS = {"weight_kg": "{}", "min_age": "{}", "length": "{} cm", "hours_per_week": "{}", "area_m2": "{}", "days": "{}"}
COLUMNS |= {"power": "{} W", "size_gb": "{}", "hours": "{}", "minutes": "{}"}


@pytest.fixture(scope="module")
def outline(indexed):
    rows = [(f"crate {n}", column, cell.format(n + 0.5)) for column, cell in COLUMNS.items() for n in range(2, 9)]
    return Outline(indexed(rows))


@pytest.mark.parametrize(
    ("column", "said", "number", "foreign"),
    [
        ("weight_kg", "2 tonnes", 2000, []),
        ("length", "2km", 200_000, []),
        ("weight_kg", "2 kilos", 2, []),
        ("weight_kg", "2 in all", 2, []),
        ("length", "2 metres", 200, []),
        ("area_m2", "2 square km", 2_000_000, []),
        ("area_m2", "2 feet", 2, ["feet"]),
        ("days", "2 weeks", 14, []),
        ("days", "2 months", 2, ["months"]),
        ("weight_kg", "2 and 5 tonnes", 2000, []),
        ("length", "2-5km", 200_000, []),
        ("weight_kg", "2 kg and 5 tonnes", 2, []),
        ("power", "2 mW", 0.002, []),
        ("power", "2 MW", 2_000_000, []),
        ("size_gb", "2 MB", 0.002, []),
        ("size_gb", "2 Mb", 2, ["Mb"]),
        ("size_gb", "2 Gb", 2, []),
        ("min_age", "2 years", 2, []),
        ("hours_per_week", "2 hours", 2, []),
    ],
)
def test_a_number_is_converted_to_its_relations_unit_or_marked(outline, column, said, number, foreign):
    context = context_of(outline, said)
    assert in_the_graphs_units(over(column, 2), context) == over(column, number)
    assert list(map(context.words.wording, foreign_units(over(column, 2), context))) == foreign


@pytest.mark.parametrize(("column", "number"), [("hours", 1), ("minutes", 60)])
def test_an_hour_is_sixty_only_in_minutes(outline, column, number):
    assert in_the_graphs_units(over(column, 60), context_of(outline, "an hour")) == over(column, number)


def over(column, bound):
    return Keep(All("crates"), Compare(Follow(Each(), column), ">", Constant(float(bound))))


def context_of(outline, said):
    words = Words(f"crates over {said}")
    return choose_context(outline, words, [], find_quantities(words, date(2024, 6, 15)), "2024-06-15")
