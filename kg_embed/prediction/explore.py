"""Nearest neighbours, for entities and relations given by name or id."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.graph.names import NameIndex, named
from kg_embed.reading import find_node, find_relation
from kg_embed.storage.store import Snapshot
from kg_embed.vectors import Vectors, open_vectors


@dataclass(frozen=True)
class Match:
    id: str
    text: str
    score: float  # The model's own score. Higher is better.
    known: None = None  # Only predictions can be known facts.


@dataclass(frozen=True)
class Matches:
    id: str  # The entity or relation that was looked up.
    text: str
    namesakes: list[str]  # Ids of other entities with that name. The one with the most facts was taken.
    results: list[Match]


def similar_entities(kb: Path | Snapshot, entity: str, top: int = 10) -> Matches:
    graph, vectors = open_vectors(kb)
    node, *namesakes = nodes_called(graph, entity)
    if graph.nodes["literal"][node].as_py():
        raise KgqaError(f"{entity!r} is a literal, which has no vector.")
    found = zip(*vectors.near_entities(node, top), strict=True)
    results = [Match(graph.id(n), graph.text(n), float(score)) for n, score in found]
    return Matches(graph.id(node), graph.text(node), [graph.id(n) for n in namesakes], results)


def similar_relations(kb: Path | Snapshot, relation: str, top: int = 10) -> Matches:
    graph, vectors = open_vectors(kb)
    labels = [(row["id"], row["name"] or row["id"]) for row in graph.relations.to_pylist()]
    number = relation_called(graph, relation)
    _require_vector(vectors, number, relation)
    found = zip(*vectors.near_relations(number, top), strict=True)
    return Matches(*labels[number], [], [Match(labels[n][0], labels[n][1], float(score)) for n, score in found])


def _require_vector(vectors: Vectors, number: int, relation: str) -> None:
    if not vectors.are_present("relations", np.array([number]))[0]:
        raise KgqaError(f"Every fact of the relation {relation!r} has been removed.")
    if not vectors.relations[number].any():
        raise KgqaError(f"The relation {relation!r} leads only to literals, so it has no vector.")


def nodes_called(graph: Graph, text: str, index: NameIndex | None = None) -> list[int]:
    """The node with this id, or else up to ten with this name or alias, the best connected first. Entities win."""
    found = find_node(graph, text)
    nodes = named(graph, text if found is None else graph.id(found), index)
    nodes = [node for node in nodes if graph.offsets[node + 1] > graph.offsets[node]]  # The others were removed.
    if not nodes:
        raise KgqaError(f"No entity is called {text!r}.")
    entities = {node for node in nodes if not graph.nodes["literal"][node].as_py()} or set(nodes)
    return sorted(entities, key=lambda node: (graph.offsets[node] - graph.offsets[node + 1], node))[:10]


def relation_called(graph: Graph, text: str) -> int:
    """The relation with this id or name, or whose id ends in these words."""
    if (number := find_relation(graph, text)) is not None:
        return number
    ids, names, wanted = graph.relations["id"].to_pylist(), graph.relations["name"].to_pylist(), _words(text)
    found = [n for n, id in enumerate(ids) if wanted in (_words(id), _words(names[n] or id))]
    found = found or [n for n, id in enumerate(ids) if _words(id).endswith(f" {wanted}")]
    if len(found) == 1:
        return found[0]
    if found:
        raise KgqaError(f"{text!r} fits {len(found)} relations. Give an id: {', '.join(ids[n] for n in found[:10])}")
    raise KgqaError(f"No relation is called {text!r}. The closest are: {', '.join(get_close_matches(text, ids, 5, 0))}")


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text).strip().lower()
