"""A graph's descriptions and long literals, as documents."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from candidates.passages.passage import IN_GRAPH, Passage
from kg_embed.graph import Graph
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.graph.words import RelationWords, last_words

LONG_LITERAL = 15  # Words.
FEW_TEXTS, FEW_CHARACTERS = 5_000, 2_000_000  # Up to so many entities and characters are indexed unasked.


class GraphText(NamedTuple):
    path: str
    title: str  # The entity that it is about.
    heading: str  # The relation that leads to a literal.
    text: str


def graph_texts(graph: Graph) -> Iterator[GraphText]:
    for node in _owners(graph):
        yield from texts_of(graph, node)


def has_few_texts(graph: Graph) -> bool:
    """Whether it has texts, and few enough to index without being asked."""
    owners = _owners(graph)
    lengths = (len(text.text) for node in owners for text in texts_of(graph, node))
    if len(owners) > FEW_TEXTS or any(total > FEW_CHARACTERS for total in accumulate(lengths)):
        logging.getLogger("kgqa").info("The graph has many long texts. Add --documents to index them.")
        return False
    return any(graph_passages(texts_of(graph, node)) for node in owners)


def _owners(graph: Graph) -> list[int]:
    """The entities that may have a text."""
    import pyarrow.compute as pc

    long = pc.greater_equal(pc.count_substring(graph.nodes["name"], " "), LONG_LITERAL - 1).fill_null(False)
    owners = set(np.flatnonzero(pc.is_valid(graph.nodes["description"]).to_numpy()).tolist())
    for literal in np.flatnonzero(pc.and_(long, graph.nodes["literal"]).to_numpy()):
        owners.update(graph.targets[graph.offsets[literal] : graph.offsets[literal + 1]].tolist())
    return sorted(owners)


def texts_of(graph: Graph, node: int) -> Iterator[GraphText]:
    """An entity's description and long literals. One whose facts have all been removed has none."""
    edges = slice(graph.offsets[node], graph.offsets[node + 1])
    path, title = IN_GRAPH + graph.id(node), graph.text(node)
    description = graph.nodes["description"][node].as_py()
    if description and edges.stop > edges.start:
        yield GraphText(path, title, "", description)
    words = RelationWords(graph.relations)
    for step, target in zip(graph.steps[edges].tolist(), graph.targets[edges].tolist(), strict=True):
        text = graph.text(target) if not is_backward(step) and graph.nodes["literal"][target].as_py() else ""
        if text.count(" ") >= LONG_LITERAL - 1 and text != description:
            yield GraphText(path, title, " ".join(last_words(words(relation_of(step)))), text)


def graph_passages(texts: Iterable[GraphText]) -> list[Passage]:
    from candidates.passages.reading.plain import from_text
    from candidates.passages.reading.splitting import split

    passages: list[Passage] = []
    for text in texts:
        headings = [text.heading] if text.heading else []
        passages += (replace(p, headings=headings) for p in split(from_text(text.title, text.text), text.path, 0))
    return passages


def is_stale(graph: Graph | None, passage: Passage) -> bool:
    """Whether a passage came from a text that the graph has lost since it was indexed."""
    if not passage.path.startswith(IN_GRAPH):
        return False
    node = graph.find(passage.path.removeprefix(IN_GRAPH)) if graph else None
    return graph is None or node is None or passage not in graph_passages(texts_of(graph, node))
