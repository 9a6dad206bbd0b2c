"""Which facts are held out, and the probabilities that are fitted on them."""

import numpy as np
import pandas as pd
import pytest

from kg_embed.graph.splicing import are_stored
from kg_embed.graph.typed import TypedGraph
from kg_embed.prediction import rehearsal
from kg_embed.prediction.calibration import calibrated, fit_calibration
from kg_embed.prediction.held_out import draw_rounds
from kg_embed.prediction.network import Examples, _rule_of_thumb
from kg_embed.prediction.shortlists import BEST_PATTERN, FEATURES, STORED_ANSWERS
from kg_embed.reading import ReadOptions, read_graph


def test_facts_that_their_companions_give_away_are_seldom_held_out_alone():
    """Owning is always stored from both ends, marriage mostly, and liking never."""
    facts = [(f"a{n}", "likes", f"b{n}") for n in range(3000)]
    facts += [fact for n in range(1500) for fact in [(f"a{n}", "owns", f"c{n}"), (f"c{n}", "owner", f"a{n}")]]
    facts += [(f"a{n}", "spouse", f"d{n}") for n in range(1600)] + [(f"d{n}", "spouse", f"a{n}") for n in range(1400)]
    graph = read_graph(pd.DataFrame(facts, columns=["head", "relation", "tail"]), ReadOptions())[0]
    (held_out,) = draw_rounds(TypedGraph.of(graph), 6)
    assert are_stored(graph, held_out).all() and len(np.unique(held_out, axis=0)) == len(held_out)
    pairs_left = set(map(frozenset, rehearsal.without(graph, held_out).facts()[:, ::2].tolist()))
    given_away = np.array([frozenset(ends) in pairs_left for ends in held_out[:, ::2].tolist()])
    relations = np.array(graph.relations["id"].to_pylist())[held_out[:, 1]]
    assert 0.05 < given_away[relations == "owns"].mean() < 0.3
    assert 0.15 < given_away[relations == "spouse"].sum() / (relations == "likes").sum() < 0.35


def test_calibration_mends_an_overconfident_network_and_allows_for_several_missing_answers():
    rng, network = np.random.default_rng(0), _rule_of_thumb(1)
    features = np.zeros((4000, 1, FEATURES), np.float16)
    features[..., BEST_PATTERN] = rng.normal(0, 4, (4000, 1))
    logits = network.logits(features, steps := np.zeros(4000, int))
    share, missing = 1 / (1 + np.exp(1 - logits / 2)), rng.choice([1, 3], 4000)
    right = rng.binomial(missing[:, None], share) > 0
    weights = fit_calibration(network, Examples(features, np.ones_like(right), right, missing, steps))
    assert calibrated(weights, logits, features) == pytest.approx(share, abs=0.05)
    features[..., STORED_ANSWERS] = np.log1p(10)
    assert calibrated(weights, logits, features) == pytest.approx(1 - (1 - share) ** 3, abs=0.05)
