"""Graphs in JSON that list their nodes and edges, as networkx, D3, Cytoscape and Neo4j's APOC write them."""

import json
import re
from typing import Any

from kg_embed.reading.formats.grid import as_text
from kg_embed.reading.formats.records import is_list_of_objects, json_records
from kg_embed.reading.source import APOC_START, Source

_EDGE_LISTS = ("links", "edges", "relationships")
_LINK_KEYS = ("id", "labels", "source", "target", "relation", "key")
Element = dict[str, Any]


def read_node_link(source: Source) -> Any:
    """The file as a networkx graph. An edge has a direction unless the file says otherwise."""
    import networkx as nx

    text = source.json_text()
    document = _apoc_document(source) if re.match(APOC_START, text) else json.loads(text)
    if isinstance(document, list):
        document = {"elements": document}
    nodes, edges = _elements(document, source.notes)
    ends = [(as_text(edge.pop("source")), as_text(edge.pop("target"))) for edge in edges]
    ids = _node_ids(nodes, {end for pair in ends for end in pair})
    id_of = dict(ids)
    graph = nx.MultiDiGraph() if document.get("directed", True) else nx.MultiGraph()
    graph.add_nodes_from((id, node) for (_, id), node in zip(ids, nodes, strict=True))
    for (head, tail), edge in zip(ends, edges, strict=True):
        graph.add_edges_from([(id_of.get(head, head), id_of.get(tail, tail), edge.pop("key", None), edge)])
    return graph


def _elements(document: dict[str, Any], notes: list[str]) -> tuple[list[Element], list[Element]]:
    """The nodes and the edges. Cytoscape has them under `elements`, either in two lists or mixed in one."""
    others = [key for key in document if key not in ("elements", "nodes", *_EDGE_LISTS)]
    notes += [f"left out the list {key!r}" for key in others if is_list_of_objects(document[key])]
    groups = document.get("elements", document)
    if isinstance(groups, list):
        mixed = list(map(_unwrapped, groups))
        return [element for element in mixed if not _is_edge(element)], list(filter(_is_edge, mixed))
    edges = [edge for key in _EDGE_LISTS for edge in groups.get(key, [])]
    return list(map(_unwrapped, groups.get("nodes", []))), list(map(_unwrapped, edges))


def _is_edge(element: Element) -> bool:
    return "source" in element and "target" in element


def _unwrapped(element: Element) -> Element:
    """Cytoscape puts an element's attributes under `data`, and beside that only how it is drawn."""
    is_wrapped = isinstance(element.get("data"), dict) and element.keys().isdisjoint(("id", "source"))
    return element["data"] if is_wrapped else element


def _node_ids(nodes: list[Element], ends: set[str]) -> list[tuple[str, str]]:
    """What the edges call each node, and its id. They may use its `id`, its position, its `key` or its `name`.

    The `id` is taken out of the node's attributes.
    """
    positions = list(map(str, range(len(nodes))))
    ids = [as_text(node.pop("id", at)) for at, node in enumerate(nodes)]
    spellings = [ids, positions, *([as_text(node.get(key)) for node in nodes] for key in ("key", "name"))]
    called = next((names for names in spellings if len(set(names)) == len(nodes) and ends <= set(names)), ids)
    return list(zip(called, called if ids == positions else ids, strict=True))


def _apoc_document(source: Source) -> dict[str, Any]:
    """Neo4j's JSON Lines in the shape of node-link JSON. The graph's own keys are not confused with properties."""
    nodes, edges = [], []
    for _, line in json_records(source, numbers_as_text=False):
        own = {f"own {key}" if key in _LINK_KEYS else key: v for key, v in line.get("properties", {}).items()}
        if line["type"] == "node":
            nodes.append(own | {"id": line["id"], "labels": line.get("labels", [])})
        else:
            edges.append(own | {"source": line["start"]["id"], "target": line["end"]["id"], "relation": line["label"]})
    return {"nodes": nodes, "edges": edges}
