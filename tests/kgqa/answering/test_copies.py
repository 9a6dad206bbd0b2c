import pytest


@pytest.mark.parametrize(
    ("query", "best", "others"),
    [
        ("The Matrix", "the matrix", ["The Matrix Reloaded", "The Matrix (1999 film)"]),
        ("Annual report 2023", "Annual report 2023", ["Annual report 2022", "Annual report 2023 draft"]),
        ("who wrote Dune", "Herbert wrote Dune.", ["Who wrote Dune?"]),
    ],
)
def test_an_identical_title_beats_its_near_copies_but_not_an_answer(example, query, best, others):
    assert example.rank(query, [*others, best]).answers[0].text == best
