import random
from datetime import date

import pytest

from candidates.linking.quantities import find_quantities
from candidates.linking.spans import Words
from candidates.query.tree import Date

TODAY = date(2024, 6, 15)


def read(text):
    """Each quantity as its value, or as a pair for a stretch."""

    def plain(bound):
        return bound.iso if isinstance(bound, Date) else bound.value

    found = find_quantities(Words(text), TODAY)
    return [plain(q.low) if q.low == q.high else (plain(q.low), plain(q.high)) for q in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5+ rooms", [5]),
        ("over $1,200.50", [1200.5]),
        ("below -3 degrees", [-3]),
        ("aged 20-30", [20, 30]),
        ("more than 1.1 million", [1_100_000]),
        ("under 40k", [40_000]),
        ("a mass of 2.3e+06", [2_300_000]),
        ("between 15 and 25 thousand", [15_000, 25_000]),
        ("between 500 and 2 million", [500, 2_000_000]),
        ("half a million plays", [500_000]),
        ("two hundred and five", [205]),
        ("ordered twice", [2]),
        ("the fifth grade", [5]),
        ("the first name", []),
        ("longer than an hour", [60]),
        ("room B12", []),
        ("which may be open", []),
    ],
)
def test_numbers(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("on 2020-03-04", ["2020-03-04"]),
        ("on the 4th of March 2020", ["2020-03-04"]),
        ("since March 1998", ["1998-03", 1998]),
        ("on 3/4/2020", ["2020-03-04", "2020-04-03"]),
        ("on 25/4/2020", ["2020-04-25"]),
        ("in December", ["2023-12"]),
        ("last year", [2023]),
        ("last month", ["2024-05"]),
        ("yesterday", ["2024-06-14"]),
        ("in the past 10 days", [("2024-06-05", "2024-06-15"), 10]),
        ("3 years ago", ["2021-06-15", 3]),
        ("in the eighties", [(1980, 1989)]),
        ("in their thirties", [(30, 39)]),
        ("in the cities", []),
    ],
)
def test_dates(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "stretch"), [("the 1990s", (1990, 1999)), ("a nineteenth-century mill", (1800, 1899))]
)
def test_an_era_is_a_stretch_of_years(text, stretch):
    assert read(text)[0] == stretch


def test_any_text_gives_quantities_within_its_words():
    rng = random.Random(0)
    pieces = "0 7 31 99 999 2020 0000 99999999999 1e+99 - / . , $ + ² ٣ May feb the of past last years ago to k".split()  # noqa: SIM905
    pieces += ["century", "th", "s", "twenty", "hundred", "half a", "million", "hour", "their", "twelfth"]
    for _ in range(1500):
        words = Words("".join(rng.choice(pieces) + rng.choice(("", " ", " ")) for _ in range(6)))
        for quantity in find_quantities(words, TODAY):
            assert 0 <= quantity.span.first < quantity.span.end <= len(words)
            if isinstance(quantity.low, Date):
                date.fromisoformat(f"{quantity.low.iso}-01"[:10])
