"""`predict`, for entities and relations given by name or id."""

from dataclasses import replace

import numpy as np

from kg_embed.errors import KgqaError
from kg_embed.graph.steps import backward, forward, opposite, relation_of
from kg_embed.prediction import reasons, survey
from kg_embed.prediction.explore import nodes_called, relation_called
from kg_embed.prediction.predictor import Predictor
from kg_embed.prediction.results import Prediction, Predictions, Reason
from kg_embed.prediction.shortlists import WIDTH, Gap

_MOST_CANDIDATES = 4000


def predict(
    predictor: Predictor, head: str | None, relation: str | None, tail: str | None, top: int, unlikely: bool = False
) -> Predictions:
    graph, number = predictor.graph, None if relation is None else _relation(predictor, relation)
    if unlikely and (head is not None or tail is not None):
        raise KgqaError("--unlikely looks at all stored facts, or those of --relation. It takes no --head or --tail.")
    if number is None:
        if not unlikely:
            raise KgqaError("Give --relation, or --unlikely to list the stored facts that look least likely.")
        return survey.unlikely_facts(predictor, None, top)
    if head is None and tail is None:
        found = (survey.unlikely_facts if unlikely else survey.missing_facts)(predictor, number, top)
        return replace(found, id=graph.relations["id"][number].as_py(), text=predictor.typed.relation_words(number))
    ends = [nodes_called(graph, text, predictor.typed.names) for text in (head, tail) if text is not None]
    if len(ends) == 2:
        found = Predictions(None, None, [], [_judge(predictor, ends[0][0], forward(number), ends[1][0])])
    else:
        found = _complete(predictor, ends[0][0], backward(number) if head is None else forward(number), top)
    namesakes = [graph.id(node) for nodes in ends for node in nodes[1:]]
    return replace(found, id=graph.id(ends[0][0]), text=graph.text(ends[0][0]), namesakes=namesakes)


def _relation(predictor: Predictor, text: str) -> int:
    number = relation_called(predictor.graph, text)
    if not any(predictor.typed.by_step.fact_counts[step] for step in predictor.typed.equivalents(forward(number))):
        raise KgqaError(f"Every fact of the relation {text!r} has been removed.")
    return number


def _complete(predictor: Predictor, anchor: int, step: int, top: int) -> Predictions:
    """The stored answers come first, but take at most half of the places that predictions could fill."""
    stored = predictor.stored(anchor, step)
    (ranking,) = predictor.rank([Gap(anchor, step)], min(max(WIDTH, 2 * top), _MOST_CANDIDATES))
    places = list(range(min(len(ranking.rows), top - min(len(stored), top // 2))))
    results = [_stored(predictor, anchor, step, node) for node in stored[: top - len(places)].tolist()]
    supports = reasons.find_support(predictor, ranking, places)
    for node, probability, found in zip(ranking.nodes.tolist(), ranking.probabilities, supports, strict=False):
        edge = anchor, step, node
        results.append(reasons.as_prediction(predictor, edge, probability, reasons.worded(predictor, edge, found)))
    missing = reasons.chance_that_missing(predictor, anchor, step, supports[0]) if supports else 0.0
    obstacle = predictor.obstacle(anchor, step)
    return Predictions(None, None, [], results, missing, obstacle and f"{predictor.graph.text(anchor)} {obstacle}.")


def _stored(predictor: Predictor, anchor: int, step: int, node: int) -> Prediction:
    edge = anchor, step, node
    return reasons.as_prediction(predictor, edge, 1.0, [reasons.as_stored(predictor, edge)])


def _judge(predictor: Predictor, head: int, step: int, tail: int) -> Prediction:
    edge = head, step, tail
    if tail in predictor.stored(head, step):
        return _stored(predictor, *edge)
    if (objection := _objection(predictor, head, step, tail)) is not None:
        return reasons.as_prediction(predictor, edge, 0.0, [Reason("ruled_out", objection)])
    (both,) = predictor.from_both_ends(np.array([[head, relation_of(step), tail]]))
    ranking = max(both, key=lambda ranking: ranking.probability_of_asked)
    asked = ranking.shortlist.gap.asked
    (supports,) = reasons.find_support(predictor, ranking, np.flatnonzero(ranking.nodes == asked).tolist()) or [[]]
    return reasons.as_prediction(
        predictor, edge, ranking.probability_of_asked, reasons.worded(predictor, edge, supports)
    )


def _objection(predictor: Predictor, head: int, step: int, tail: int) -> str | None:
    if tail in predictor.removed(head, step):
        return "This fact was removed from the graph."
    if predictor.typed.schema.role(relation_of(step)) == "name":
        return "A name is never predicted."
    if head == tail:
        return "A fact that joins a node to itself is never predicted."
    for node, along in ((head, step), (tail, opposite(step))):
        if obstacle := predictor.obstacle(node, along):
            return f"{predictor.graph.text(node)} {obstacle}."
    return None
