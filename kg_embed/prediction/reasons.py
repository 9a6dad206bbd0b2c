"""Why a node was predicted: the chains of stored facts that lead to it, and how often such chains are right."""

from dataclasses import dataclass

import numpy as np

from kg_embed.graph import Graph
from kg_embed.graph.steps import is_backward, opposite, relation_of
from kg_embed.prediction.patterns import confidence
from kg_embed.prediction.predictor import Predictor, Ranking
from kg_embed.prediction.results import Prediction, Reason, Triple
from kg_embed.prediction.walks import Trail, walk

Edge = tuple[int, int, int]  # A node, a step and its target.
MOST_REASONS = 3
_LEAST_CONFIDENCE = 0.02
_SEARCHED = 4096  # Nodes, for one that shows a shared fact.


@dataclass(frozen=True)
class Support:
    """One chain from the anchor to a predicted node."""

    chain: list[Edge]
    cases: int
    holds: int
    pattern: int | None  # Its number among the step's patterns, or None for a shared fact.

    @property
    def confidence(self) -> float:
        return float(confidence(np.array([[self.cases, self.holds]]))[0])


def find_support(predictor: Predictor, ranking: Ranking, places: list[int]) -> list[list[Support]]:
    """The strongest support for the nodes at these places of a ranking."""
    shortlist, rows = ranking.shortlist, ranking.rows[places]
    anchor, step, _ = shortlist.gap
    found = _paths(predictor, anchor, step, shortlist.nodes[rows])
    for row, supports in zip(rows.tolist(), found, strict=True):
        node = int(shortlist.nodes[row])
        for side in np.flatnonzero(shortlist.supported[row]).tolist():
            via, middle, cases, holds = shortlist.shared[row, side].tolist()
            near, far, along = (node, anchor, opposite(step)) if side else (anchor, node, step)
            chain = _through_peer(predictor.graph, near, via, middle, along, far)
            if chain and holds > 1 and (shared := Support(chain, cases, holds, None)).confidence >= _LEAST_CONFIDENCE:
                supports.append(shared)
        supports.sort(key=lambda support: -support.confidence)
        del supports[MOST_REASONS:]
    return found


def chance_that_missing(predictor: Predictor, anchor: int, step: int, supports: list[Support]) -> float:
    """That an answer is missing at all. A chain that nearly always comes with the fact raises it."""
    patterns = [support.pattern for support in supports if support.pattern is not None]
    return max([predictor.chance_of_gap(anchor, step), *(predictor.reliability(step, row) for row in patterns)])


def worded(predictor: Predictor, edge: Edge, supports: list[Support]) -> list[Reason]:
    """The reasons for a predicted edge."""
    anchor, step, node = edge
    if supports:
        return [_from_support(predictor, support) for support in supports]
    if predictor.vectors.have_fact(anchor, step, node):
        return [Reason("vectors", "No chain of facts supports this. It rests on the vectors alone.")]
    return [Reason("common", "No chain of facts supports this. It rests on how common the value is.")]


def as_stored(predictor: Predictor, edge: Edge) -> Reason:
    anchor, step, node = edge
    stored = next(other for other in predictor.typed.equivalents(step) if node in predictor.graph.follow(anchor, other))
    return Reason("stored", "The graph holds this fact.", None, None, *spelled(predictor, [(anchor, stored, node)]))


def as_prediction(predictor: Predictor, edge: Edge, probability: float, reasons: list[Reason]) -> Prediction:
    (anchor, step, node), graph, vectors = edge, predictor.graph, predictor.vectors
    score = float(vectors.score(anchor, step, np.array([node]))[0]) if vectors.have_fact(*edge) else None
    (ids,), (texts,) = spelled(predictor, [edge])
    known = bool(node in predictor.stored(anchor, step))
    return Prediction(graph.id(node), graph.text(node), score, known, float(probability), reasons, ids, texts)


def spelled(predictor: Predictor, edges: list[Edge]) -> tuple[list[Triple], list[Triple]]:
    """Edges as facts by id, and by name."""
    graph, ids, texts = predictor.graph, [], []
    for near, step, far in edges:
        head, tail = (far, near) if is_backward(step) else (near, far)
        relation = relation_of(step)
        ids.append((graph.id(head), graph.relations["id"][relation].as_py(), graph.id(tail)))
        texts.append((graph.text(head), predictor.typed.relation_words(relation), graph.text(tail)))
    return ids, texts


def fact_line(fact: Triple) -> str:
    return "{} —{}→ {}".format(*fact)


def _from_support(predictor: Predictor, support: Support) -> Reason:
    ids, texts = spelled(predictor, support.chain)
    lines, share = list(map(fact_line, texts)), f"{support.holds:,} of {support.cases:,}"
    if support.pattern is None:
        other = predictor.graph.text(support.chain[1][2])
        text = f"{lines[0]}. Of the others with this fact, {share} also have the predicted one, such as {other}."
        return Reason("shared", text, support.holds, support.cases, ids, texts)
    return Reason(
        "path", f"{'; '.join(lines)}. It holds in {share} such cases.", support.holds, support.cases, ids, texts
    )


def _paths(predictor: Predictor, anchor: int, step: int, nodes: np.ndarray) -> list[list[Support]]:
    patterns, counts = predictor.patterns.steps[step], predictor.patterns.counts[step]
    confidences, trail = confidence(counts), Trail.empty()
    found: dict[int, list[Support]] = {node: [] for node in nodes.tolist()}
    waiting = set(found)
    for row in np.argsort(-confidences, kind="stable").tolist():
        if not waiting or confidences[row] < _LEAST_CONFIDENCE:
            break
        level = walk(predictor.edges, anchor, patterns, row, False, trail)
        ends = trail.nodes[level, : trail.sizes[level]].tolist()
        for node in waiting.intersection(ends):
            chain = _chain(trail, patterns[row], level, ends.index(node))
            if _route(chain) not in (_route(support.chain) for support in found[node]):
                found[node].append(Support(chain, int(counts[row, 0]), int(counts[row, 1]), row))
            if len(found[node]) == MOST_REASONS:
                waiting.remove(node)
    return list(found.values())


def _route(chain: list[Edge]) -> list[tuple[int, int]]:
    """A chain without its directions. A symmetric relation would otherwise give the same reason twice."""
    return [(relation_of(step), node) for _, step, node in chain]


def _chain(trail: Trail, pattern: np.ndarray, last_level: int, position: int) -> list[Edge]:
    chain = []
    for level in range(last_level, 0, -1):
        node, position = trail.nodes[level, position], trail.parents[level, position]
        chain.append((int(trail.nodes[level - 1, position]), int(pattern[level - 1]), int(node)))
    return chain[::-1]


def _through_peer(graph: Graph, near: int, via: int, middle: int, step: int, far: int) -> list[Edge] | None:
    """The chain by way of another node that has `near`'s fact, and from which the step leads to `far`."""
    few, many = sorted((graph.follow(middle, opposite(via)), graph.follow(far, opposite(step))), key=len)
    few = few[:: max(1, len(few) // _SEARCHED)]
    peers = few[(many[many.searchsorted(few).clip(max=len(many) - 1)] == few) & (few != near)].tolist()
    return [(near, via, middle), (middle, opposite(via), peers[0]), (peers[0], step, far)] if peers else None
