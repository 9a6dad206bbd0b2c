"""Building the predictor's part: patterns, a network fitted on held-out facts, and its calibration."""

from collections import defaultdict

import numpy as np

from kg_embed.graph.arrays import Writable
from kg_embed.graph.splicing import are_stored, edges_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.prediction import rehearsal
from kg_embed.prediction.calibration import fit_calibration
from kg_embed.prediction.held_out import ENOUGH, MOST, draw_rounds
from kg_embed.prediction.network import Examples, train_network
from kg_embed.prediction.patterns import mine_patterns
from kg_embed.prediction.shortlists import FEATURES, WIDTH, Gap, Shortlister
from kg_embed.prediction.space import Space
from kg_embed.vectors import Vectors

_MOST_ROUNDS = 6
_SLIGHT = 0.04  # Holding out no more than this share of the facts leaves the patterns' counts good enough to keep.
_CALIBRATED_ON = 2000  # Shortlists, or a quarter of them if that is fewer.


def fit_predictor(typed: TypedGraph, vectors: Vectors, part: Writable) -> None:
    """The network learns from the validation facts that came with the vectors, or else from a rehearsal."""
    graph, valid = typed.graph, _validation_facts(typed, vectors)
    patterns = None
    if len(valid) >= ENOUGH:
        patterns = mine_patterns(typed)
        rounds = [_examples(Shortlister(typed, Space(vectors), patterns), valid)]
    else:
        rounds = []
        most_rounds = _MOST_ROUNDS if vectors.model == "TransE" else 1  # The other models train slowly.
        for held_out in draw_rounds(typed, most_rounds):
            # Its kinds are induced without the stored vectors, which have seen the held-out facts.
            reduced = TypedGraph.of(rehearsal.without(graph, held_out))
            counted = mine_patterns(reduced)
            space = rehearsal.relearn(reduced.graph, vectors, held_out)
            rounds.append(_examples(Shortlister(reduced, space, counted), held_out))
            patterns = counted if len(held_out) <= _SLIGHT * graph.num_facts else None
    (patterns or mine_patterns(typed)).save(part)

    examples = Examples.joined(rounds)
    kept_back = min(_CALIBRATED_ON, len(examples) // 4)
    order = np.random.default_rng(0).permutation(len(examples))
    network = train_network(examples[order[kept_back:]], 2 * len(graph.relations))
    network.save(part)
    part.put_array("calibration", fit_calibration(network, examples[order[:kept_back]]))
    part.info.update(facts=graph.num_facts, fitted_on="validation" if len(valid) >= ENOUGH else "rehearsal")


def _validation_facts(typed: TypedGraph, vectors: Vectors) -> np.ndarray:
    """Those that an update has not added to the graph since."""
    facts = vectors.validation_facts
    return np.random.default_rng(0).permutation(facts[~are_stored(typed.graph, facts)])[:MOST]


def _examples(shortlister: Shortlister, held_out: np.ndarray) -> Examples:
    graph = shortlister.typed.graph
    answers = defaultdict(list)
    for anchor, step, target in edges_of(held_out).tolist():
        if graph.offsets[anchor + 1] > graph.offsets[anchor] and anchor != target:
            answers[Gap(anchor, step)].append(target)
    gaps = sorted(answers, key=lambda gap: gap.step)
    features = np.zeros((len(gaps), WIDTH, FEATURES), np.float16)
    present, right = np.zeros((2, len(gaps), WIDTH), bool)
    for row, shortlist in enumerate(shortlister.lists(gaps)):
        size = len(shortlist.nodes)
        features[row, :size], present[row, :size] = shortlist.features, True
        right[row, :size] = (shortlist.nodes[:, None] == answers[shortlist.gap]).any(axis=1)
    counts = np.array([len(answers[gap]) for gap in gaps], int)
    return Examples(features, present, right, counts, np.array([gap.step for gap in gaps], int))
