from kgqa.interfaces.display import print_result
from kgqa.results import Attention, Explanation, Result


def test_attention_gets_no_bars_for_rounding_noise(capsys):
    weights = Attention(list("abcd"), {"flat": [0.250001, 0.25, 0.249999, 0.25], "peaked": [0.05, 0.85, 0.05, 0.05]})
    print_result(Result("q", "answered", explanation=Explanation(weights, weights)), as_json=False, explain=True)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["a", "0.25", "0.05"] in lines and ["b", "0.25", "██", "0.85"] in lines
