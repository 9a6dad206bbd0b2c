import csv

from kgqa.interfaces.display import print_result
from kgqa.interfaces.output import table_file, write_results
from kgqa.results import Answer, Attention, Explanation, Result


def test_attention_gets_no_bars_for_rounding_noise(capsys):
    weights = Attention(list("abcd"), {"flat": [0.250001, 0.25, 0.249999, 0.25], "peaked": [0.05, 0.85, 0.05, 0.05]})
    print_result(Result("q", "answered", explanation=Explanation(weights, weights)), as_json=False, explain=True)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["a", "0.25", "0.05"] in lines and ["b", "0.25", "██", "0.85"] in lines


def test_a_value_has_its_unit_and_an_answer_has_no_unlikely_rivals(capsys):
    answers = [Answer("value", "7.5", "7.5", 0.9, True), Answer("value", "56.25", "56.25", 0.02, False)]
    for unit, shown in (("£", "£7.5"), ("kg", "7.5 kg")):
        print_result(Result("q", "answered", answers=answers, columns=["mean"], rows=[[7.5]], units=[unit]), False)
        assert shown in (printed := capsys.readouterr().out) and "56.25" not in printed


def test_a_file_of_several_results_says_their_units(tmp_path):
    answers = [Answer("value", "0.8", "0.8", 0.9, True)]
    weight = Result("q", "answered", answers=answers, columns=["weight"], rows=[[0.8]], units=["kg"])
    write_results([Result("r", "no_entity"), weight], table_file(tmp_path / "a.csv", False))
    lines = (tmp_path / "a.csv").read_text("utf-8").splitlines()
    assert [row[-1] for row in csv.reader(lines)] == ["units", "", "weight (kg)"]
