import numpy as np
import pytest
import pytrec_eval

from kgqa.evaluation.metrics import RankingMetrics, calibration_error, f1, ranking_metrics


@pytest.mark.parametrize("seed", range(5))
def test_ranking_metrics_agree_with_trec_eval(seed):
    rng = np.random.default_rng(seed)
    scores = [rng.integers(4, size=size).astype(float) for size in rng.integers(1, 15, 40)]
    labels = [rng.random(len(score)) < 0.25 for score in scores]
    # trec_eval breaks ties by name, downwards: these names put the wrong candidates first.
    names = [[f"{'a' if correct else 'z'}{n}" for n, correct in enumerate(label)] for label in labels]

    def by_name(rows, kind):
        return {str(q): dict(zip(names[q], map(kind, row), strict=True)) for q, row in enumerate(rows)}

    measures = ["map", "recip_rank", "P_1"]
    results = pytrec_eval.RelevanceEvaluator(by_name(labels, int), measures).evaluate(by_name(scores, float))
    ours = ranking_metrics(scores, labels)
    assert ours.n == len(results) == 40
    assert [ours.map, ours.mrr, ours.p_at_1] == pytest.approx(
        [np.mean([r[m] for r in results.values()]) for m in measures]
    )


@pytest.mark.parametrize("score", [0.0, np.nan])
@pytest.mark.parametrize("labels", [[1, 0, 0, 0], [0, 0, 0, 1]])
def test_a_tie_never_helps(labels, score):
    assert ranking_metrics([np.full(4, score)], [labels]) == RankingMetrics(1, 0.25, 0.25, 0)


def test_questions_without_a_correct_candidate_count_zero():
    assert ranking_metrics([[1], [1], [], [1]], [[1], [0], [], [0]]) == RankingMetrics(4, 0.25, 0.25, 0.25)
    assert ranking_metrics([], []) == RankingMetrics(0, 0, 0, 0)


def test_f1():
    assert [f1({1, 2, 3}, {3, 4}), f1(set(), {1}), f1({1}, set()), f1(set(), set())] == [0.4, 0, 0, 1]


def test_calibration_error_weighs_bins_by_size():
    assert calibration_error([0.25] * 4, [1, 0, 0, 0]) == 0
    assert calibration_error([1.0, 0.9, 0.1, 0.15], [1, 0, 1, 0]) == pytest.approx((0.9 + 0.75) / 4)
