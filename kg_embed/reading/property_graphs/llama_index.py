"""LlamaIndex's two saved stores: `graph_store.json` and `property_graph_store.json`."""

import json
from typing import Any

from kg_embed.reading.property_graphs.graph import PropertyGraph
from kg_embed.reading.property_graphs.networks import add_networkx
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count

# What LlamaIndex records about the passage that an entity or a relation was found in.
_BOOKKEEPING = {"triplet_source_id", "page_label", "creation_date", "last_modified_date"}
_BOOKKEEPING |= {"file_path", "file_name", "file_type", "file_size"}


def add_store(target: PropertyGraph, source: Source) -> None:
    import networkx as nx

    graph = nx.MultiDiGraph()
    try:
        store = json.loads(source.json_text())
        for head, pairs in store.get("graph_dict", {}).items():
            graph.add_edges_from((head, tail, {"relation": relation}) for relation, tail in pairs)
        _add_property_store(graph, store, source.notes)
    except json.JSONDecodeError as error:
        raise source.error(f"this is not valid JSON ({error.msg}).", error.lineno) from error
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise source.error(f"this is not one of LlamaIndex's graph stores ({error!r}).") from error
    add_networkx(target, graph)


def _add_property_store(graph: Any, store: dict[str, Any], notes: list[str]) -> None:
    dropped: set[str] = set()

    def properties(element: dict[str, Any]) -> dict[str, Any]:
        given = element.get("properties") or {}
        dropped.update(given.keys() & _BOOKKEEPING)
        return {key: value for key, value in given.items() if key not in _BOOKKEEPING}

    passages = {id for id, node in store.get("nodes", {}).items() if "name" not in node}
    for id, node in store.get("nodes", {}).items():
        if id not in passages:
            label = None if node.get("label") == "entity" else node.get("label")  # "entity" is the default.
            graph.add_nodes_from([(id, properties(node) | {"labels": label})])
    for edge in store.get("relations", {}).values():
        if passages.isdisjoint((edge["source_id"], edge["target_id"])):
            graph.add_edges_from(
                [(edge["source_id"], edge["target_id"], properties(edge) | {"relation": edge["label"]})]
            )
    if passages:
        notes.append(f"left out {count(len(passages), 'passage')} of text, with their edges")
    if dropped:
        notes.append(f"left out the properties {', '.join(sorted(dropped))}")
