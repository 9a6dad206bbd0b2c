"""Graphs from other libraries: networkx, its GraphML files, and PyKEEN."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from kg_embed.errors import KgqaError
from kg_embed.reading.columns import plain
from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.formats.grid import as_text
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count

_RELATION_KEYS = ("relation", "predicate", "relationship", "rel", "label", "labele", "type", "edgetype", "interaction")
_NAME_KEYS = ("name", "label", "title")


def read_graphml(source: Source, chosen: Sequence[str]) -> FactBatch:
    import networkx as nx

    source.notes.append("graphml")
    try:
        graph = nx.parse_graphml(source.text(), force_multigraph=True, edge_key_type=str)
    except ParseError as error:
        raise source.error(f"this is not valid XML: {error.msg.partition(':')[0]}.", error.position[0]) from error
    except (nx.NetworkXError, KeyError, ValueError, TypeError) as error:
        raise source.error(f"this is not valid GraphML: {error}") from error
    return from_networkx(graph, source.name, source.notes, chosen)


def from_networkx(graph: Any, name: str, notes: list[str], chosen: Sequence[str]) -> FactBatch:
    """An edge's relation is one of its attributes, or its key in a multigraph. `chosen[1]` names the attribute."""
    if graph.is_multigraph():
        edges = list(graph.edges(keys=True, data=True))
    else:
        edges = [(head, tail, None, data) for head, tail, data in graph.edges(data=True)]
    attributes = {plain(str(key)): key for *_, data in edges for key in data}
    wanted = [plain(chosen[1])] if chosen else [*_RELATION_KEYS, *_NAME_KEYS]
    attribute = next((attributes[key] for key in wanted if key in attributes), None)
    rows = []
    for head, tail, key, data in edges:
        keyed = attribute is None and not chosen and isinstance(key, str) and not key.lstrip("e").isdecimal()
        row = as_text(head), as_text(key if keyed else data.get(attribute)), as_text(tail)
        if not all(row):
            raise KgqaError(
                f"{name}: the edge from {head!r} to {tail!r} has no {'id at one end' if row[1] else 'relation'}. "
                "Give each edge a `relation` attribute, or name the attribute with --columns source,ATTRIBUTE,target."
            )
        rows.append(row)
    if not graph.is_directed():
        rows += [(tail, relation, head) for head, relation, tail in rows]
        notes.append("undirected, so each edge is a fact in both directions")
    if isolated := sum(degree == 0 for _, degree in graph.degree):
        notes.append(f"left out {count(isolated, 'node')} with no edge")
    names, descriptions = _node_texts(graph, _NAME_KEYS), _node_texts(graph, ("description",))
    return replace(FactBatch(*FactBatch.columns(rows)), names=names, descriptions=descriptions)


def _node_texts(graph: Any, keys: Sequence[str]) -> pa.Table:
    rows = []
    for node, data in graph.nodes(data=True):
        texts = {plain(str(key)): as_text(value) for key, value in data.items()}
        if text := next(filter(None, map(texts.get, keys)), None):
            rows.append({"id": as_text(node), "text": text})
    return pa.Table.from_pylist(rows, pa.schema({"id": pa.string(), "text": pa.string()}))


def from_pykeen(factory: Any) -> FactBatch:
    """A factory without labels gives its numbers as ids."""

    def labels(numbers: Any, attribute: str) -> pa.Array:
        known = getattr(factory, attribute, {})
        encoded = pa.array(numbers).dictionary_encode()
        texts = [as_text(known.get(number, number)) for number in encoded.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(encoded.indices)

    head, relation, tail = factory.mapped_triples.cpu().numpy().T
    relations = labels(relation, "relation_id_to_label").dictionary_encode()
    return FactBatch(labels(head, "entity_id_to_label"), relations, labels(tail, "entity_id_to_label"))
