"""What the graph probably lacks about one entity, whatever the relation."""

from dataclasses import replace

import numpy as np

from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.prediction.completion import predict
from kg_embed.prediction.explore import nodes_called
from kg_embed.prediction.predictor import Predictor
from kg_embed.prediction.results import Predictions

LEAST_PROBABILITY = 0.05
_PEERS, _MOST_RELATIONS, _EACH_RELATION = 50, 8, 6


def missing_about(predictor: Predictor, name: str, top: int) -> Predictions:
    """Unlike in `predict`, each probability includes the chance that the relation lacks an answer at all."""
    graph = predictor.graph
    node, *namesakes = nodes_called(graph, name, predictor.typed.names)
    found = []
    for step in _likeliest_gaps(predictor, node):
        relation = graph.relations["id"][relation_of(step)].as_py()
        predictions = predict(predictor, graph.id(node), relation, None, _EACH_RELATION)
        unknown = (each for each in predictions.results if not each.known)
        found += [replace(each, probability=each.probability * (predictions.missing or 0)) for each in unknown]
    found = sorted((each for each in found if each.probability >= LEAST_PROBABILITY), key=lambda p: -p.probability)
    return Predictions(graph.id(node), graph.text(node), list(map(graph.id, namesakes)), found[:top])


def _likeliest_gaps(predictor: Predictor, node: int) -> list[int]:
    """Of the links that lead from the node or from others of its smallest kind, those that may lack an answer."""
    graph, schema, peers = predictor.graph, predictor.typed.schema, [node]
    for kind in schema.kinds_of(node)[:1]:
        peers += schema.members(kind)[:: max(1, len(schema.members(kind)) // _PEERS)].tolist()
    steps = np.unique(np.concatenate([graph.steps_at(peer) for peer in peers]))
    links = (step for step in steps.tolist() if not is_backward(step) and schema.role(relation_of(step)) == "link")
    chances = {step: predictor.chance_of_gap(node, step) for step in links if not predictor.obstacle(node, step)}
    return sorted(chances, key=lambda step: -chances[step])[:_MOST_RELATIONS]
