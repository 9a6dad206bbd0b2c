from datetime import date

import pytest

from candidates.linking.quantities import find_quantities
from candidates.linking.spans import Words
from candidates.proposing.context import choose_context
from candidates.proposing.outline import Outline
from candidates.proposing.units import foreign_units, in_the_graphs_units
from candidates.query.tree import All, Compare, Constant, Each, Follow, Keep

COLUMNS = {"weight_kg": "{}", "min_age": "{}", "length": "{} cm", "hours_per_week": "{}", "area_m2": "{}", "days": "{}"}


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
        ("min_age", "2 years", 2, []),
        ("hours_per_week", "2 hours", 2, []),
    ],
)
def test_a_number_is_converted_to_its_relations_unit_or_marked(outline, column, said, number, foreign):
    def over(bound):
        return Keep(All("crates"), Compare(Follow(Each(), column), ">", Constant(float(bound))))

    words = Words(f"crates over {said}")
    context = choose_context(outline, words, [], find_quantities(words, date(2024, 6, 15)), "2024-06-15")
    assert in_the_graphs_units(over(2), context) == over(number)
    assert list(map(words.wording, foreign_units(over(2), context))) == foreign
