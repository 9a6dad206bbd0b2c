import json

import pytest

RELATIONS = ["place of birth", "directed by", "capital", "Capital", *(f"chemical property {at}" for at in range(12))]


@pytest.mark.parametrize(
    ("pools", "hits"),
    [
        (["1\t2 3\twhere was <e> born", "2\t1 3\twho directed <e>"], 1),
        (["1\t2 3\twhere was <e> born", "3\t1 2\twho directed <e>"], 0.5),
        ([f"2\t{' '.join(map(str, range(5, 17)))}\twho directed <e>"], 1),  # More relations than are shortlisted.
        (["3\t4\twhat is the capital of <e>"], 0),  # A tie is no hit.
    ],
)
def test_a_pool_is_a_hit_when_a_gold_relation_scores_highest(kgqa, tmp_path, pools, hits):
    (tmp_path / "relations.txt").write_text("\n".join(RELATIONS))
    (tmp_path / "pools.txt").write_text("\n".join(pools))
    report = json.loads(kgqa("evaluate --facts pools.txt --relations relations.txt --json").out)
    assert (report["n"], report["hits@1"], report["f1"]) == (len(pools), hits, hits)
    if hits == 1:
        assert report["answered"] == 1 and report["calibration_error"] < 0.3
