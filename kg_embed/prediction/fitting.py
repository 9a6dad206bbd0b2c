"""Building the predictor's part: patterns, a network fitted on held-out facts, and its calibration."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kg_embed.graph.arrays import Writable
from kg_embed.graph.splicing import are_stored, edges_of
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.typed import TypedGraph
from kg_embed.prediction import rehearsal
from kg_embed.prediction.calibration import fit_calibration
from kg_embed.prediction.network import Examples, train_network
from kg_embed.prediction.patterns import mine_patterns
from kg_embed.prediction.shortlists import FEATURES, WIDTH, Gap, Shortlister
from kg_embed.prediction.space import Space
from kg_embed.vectors import Vectors

_MOST_HELD_OUT, _HELD_OUT_SHARE = 10_000, 0.07
_MOST_VALID = 20_000
_LARGE, _MOST_HELD_OUT_OF_LARGE = 1_000_000, 4000  # Facts. In a larger graph each shortlist costs several times more.
_ENOUGH = 500  # Held-out facts. A small graph is rehearsed several times, with different ones, to come near this.
_MOST_ROUNDS = 6
_SLIGHT = 0.04  # Holding out no more than this share of the facts leaves the patterns' counts good enough to keep.
_CALIBRATED_ON = 2000  # Shortlists, or a quarter of them if that is fewer.


def fit_predictor(typed: TypedGraph, vectors: Vectors, part: Writable) -> None:
    """The network learns from the validation facts that came with the vectors, or else from a rehearsal."""
    graph, valid = typed.graph, _validation_facts(typed, vectors)
    patterns = None
    if len(valid) >= _ENOUGH:
        patterns = mine_patterns(typed)
        rounds = [_examples(Shortlister(typed, Space(vectors), patterns), valid)]
    else:
        rounds = []
        most_rounds = _MOST_ROUNDS if vectors.model == "TransE" else 1  # The other models train slowly.
        for held_out in _draw(typed, most_rounds):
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
    part.info.update(facts=graph.num_facts, fitted_on="validation" if len(valid) >= _ENOUGH else "rehearsal")


def _validation_facts(typed: TypedGraph, vectors: Vectors) -> np.ndarray:
    """Those that an update has not added to the graph since."""
    facts = vectors.validation_facts
    return np.random.default_rng(0).permutation(facts[~are_stored(typed.graph, facts)])[:_MOST_VALID]


def _draw(typed: TypedGraph, most_rounds: int) -> Iterator[np.ndarray]:
    """The facts to hold out in each round. Names are never predicted, so they are not held out."""
    by_step, rng = typed.by_step, np.random.default_rng(0)
    steps = np.arange(len(by_step.fact_counts))
    is_name = np.array([typed.schema.role(relation) == "name" for relation in range(len(steps) // 2)])
    counts = np.where((is_backward(steps) == 1) | is_name[relation_of(steps)], 0, by_step.fact_counts)
    total = int(counts.sum())
    size = min(_MOST_HELD_OUT if total <= _LARGE else _MOST_HELD_OUT_OF_LARGE, int(_HELD_OUT_SHARE * total))
    rounds = min(most_rounds, -(-_ENOUGH // size)) if size else 0
    for drawn in rng.choice(total, (rounds, size), replace=False):
        step = counts.cumsum().searchsorted(drawn, "right")
        rows = by_step.starts[step + 1] - (counts.cumsum()[step] - drawn)
        yield np.c_[by_step.sources[rows], relation_of(step), by_step.targets[rows]].astype(np.int32)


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
