import pytest

from candidates.passages.particulars import has_new_figure
from candidates.passages.passage import Passage


@pytest.mark.parametrize(
    ("sentence", "has_one"),
    [
        ("It cost 5 euros.", True),
        ("Eighty came.", True),
        ("It opens in May.", True),
        ("It was dear in 2015.", False),
        ("You may eat in the canteen.", False),
    ],
)
def test_a_figure_is_new_if_the_question_lacks_it(sentence, has_one):
    assert has_new_figure(sentence, "How much was it in 2015?") == has_one


def test_no_extension_counts_among_the_words_of_a_files_name():
    assert Passage("/a/board.md.gz", 0, "Minutes", [], None, ["Text."], [0], [0]).file_words == ["board"]
