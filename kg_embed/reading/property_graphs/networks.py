"""What networkx holds, and the files that it reads: GraphML, GEXF, GML and node-link JSON."""

import io
import json
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from kg_embed.errors import KgqaError
from kg_embed.reading.columns import plain
from kg_embed.reading.formats.grid import MAX_COLUMNS, as_text, check_area
from kg_embed.reading.formats.xml import checked_blocks
from kg_embed.reading.property_graphs.graph import Edges, Nodes, PropertyGraph
from kg_embed.reading.property_graphs.node_link import read_node_link
from kg_embed.reading.property_graphs.properties import Properties
from kg_embed.reading.source import Source
from kg_embed.reading.tables.cells import arrow_column, as_texts

# Attributes, as `plain` spells them. Best first.
_RELATION_KEYS = ("relation", "predicate", "relationship", "rel", "label", "labele", "type", "edgetype", "interaction")
_WORDING_KEYS = ("name", "title", "description")  # These word an edge that has no relation.
_KIND_KEYS = ("labels", "labelv", "entitytype", "nodetype", "type", "kind")
_DRAWING_KEYS = ("viz", "graphics", "labelgraphics")
_GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"


def read_network(source: Source) -> Any:
    """The file as a networkx graph."""
    import networkx as nx

    readers = {"graphml": _graphml, "gexf": _gexf, "gml": _gml, "nodelink": read_node_link}
    try:
        return readers[source.format](source)
    except json.JSONDecodeError as error:
        raise source.error(f"this is not valid JSON ({error.msg}).", error.lineno) from error
    except RecursionError as error:
        raise source.too_deep() from error
    except (nx.NetworkXError, LookupError, ValueError, TypeError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise source.error(f"this is not valid {source.format}: {cause}.") from error


def add_networkx(target: PropertyGraph, graph: Any, chosen: Sequence[str] = ()) -> None:
    """An edge's relation is one of its attributes, or its key in a multigraph. `chosen[1]` names the attribute."""
    if graph.is_multigraph():
        edges = list(graph.edges(keys=True, data=True))
    else:
        edges = [(head, tail, None, data) for head, tail, data in graph.edges(data=True)]
    wanted = (
        [plain(chosen[1])] if len(chosen) == 3 else [*_RELATION_KEYS, *_WORDING_KEYS * (not target.default_relation)]
    )
    attribute = _first_key([data for *_, data in edges], wanted)
    rows = []
    for head, tail, key, data in edges:
        keyed = attribute is None and not chosen and isinstance(key, str) and not key.lstrip("e").isdecimal()
        relation = as_text(key if keyed else data.get(attribute)) or target.default_relation or ""
        rows.append((as_text(head), relation, as_text(tail)))
        if not all(rows[-1]):
            raise KgqaError(
                f"{target.names[-1]}: the edge from {head!r} to {tail!r} has no "
                f"{'id at one end' if relation else 'relation'}. Give each edge a `relation` attribute, name the "
                "attribute with --columns source,ATTRIBUTE,target, or name one for all with --relation NAME."
            )
    heads, relations, tails = (pa.array([row[at] for row in rows], pa.string()) for at in range(3))
    properties = _properties(target, [data for *_, data in edges], {attribute, "id", "networkx_key"})
    target.parts.append(Edges(heads, relations, tails, properties, not graph.is_directed()))
    target.parts.append(_nodes(target, graph))


def _nodes(target: PropertyGraph, graph: Any) -> Nodes:
    ids = [as_text(node) for node in graph]
    # A label that only repeats the id, as networkx writes one in GEXF, says nothing.
    records = [
        {key: value for key, value in data.items() if key != "label" or as_text(value) != id}
        for id, data in zip(ids, graph.nodes.values(), strict=True)
    ]
    kind = _first_key(records, _KIND_KEYS)

    def labels(value: Any) -> list[str]:
        is_several = isinstance(value, list | tuple | set | frozenset)
        texts = sorted(map(as_text, value)) if is_several else [as_text(value)]
        return [label for text in texts for label in (text.split(":") if text.startswith(":") else [text]) if label]

    kinds = pa.array([labels(data.get(kind)) for data in records], pa.list_(pa.string()))
    return Nodes(pa.array(ids, pa.string()), kinds, _properties(target, records, {kind}))


def _first_key(records: list[dict[Any, Any]], wanted: Sequence[str]) -> Any:
    keys = {plain(str(key)): key for key in dict.fromkeys(key for data in records for key in data)}
    return next((keys[word] for word in wanted if word in keys), None)


def _properties(target: PropertyGraph, records: list[dict[Any, Any]], used: set[Any]) -> Properties:
    keys = [key for key in dict.fromkeys(key for data in records for key in data) if key not in used]
    if len(keys) > MAX_COLUMNS:
        raise KgqaError(f"{target.names[-1]}: it has more than the limit of {MAX_COLUMNS:,} different attributes.")
    check_area(target.names[-1], len(records), len(keys), sum(map(len, records)))
    columns = {}
    for key in keys:
        if plain(str(key)) in _DRAWING_KEYS or key == "embedding":
            target.notes.append(f"left out the attribute {key}, which holds no facts")
        else:
            columns[as_text(key)] = as_texts(arrow_column([data.get(key) for data in records])).cast(pa.string())
    return Properties(columns)


def _xml_text(source: Source) -> str:
    return "".join(block for _, block in checked_blocks(source))


def _graphml(source: Source) -> Any:
    """Neo4j writes data whose keys it never declares, and some programs no namespace. networkx needs both."""
    import networkx as nx

    root = ElementTree.fromstring(_xml_text(source))
    for element in root.iter():
        if "}" not in element.tag:
            element.tag = _GRAPHML + element.tag
    declared = {key.get("id") for key in root.iter(f"{_GRAPHML}key")}
    for id in sorted({data.get("key", "") for data in root.iter(f"{_GRAPHML}data")} - declared):
        ElementTree.SubElement(root, f"{_GRAPHML}key", {"id": id})
    for key in root.iter(f"{_GRAPHML}key"):
        key.attrib = {"attr.type": "string", "attr.name": key.get("id", "")} | key.attrib
    if len(root.findall(f"{_GRAPHML}graph")) > 1:
        raise source.error("it holds several graphs. Save each in a file of its own, and give them all.")
    graph = nx.parse_graphml(ElementTree.tostring(root), force_multigraph=True, edge_key_type=str)
    for kind, records in (("node", graph.nodes.values()), ("edge", graph.edges.values())):
        for data in records:
            data.update(graph.graph.get(f"{kind}_default", {}) | data)
    return graph


def _gexf(source: Source) -> Any:
    import networkx as nx

    return nx.read_gexf(io.BytesIO(_xml_text(source).encode()))


def _gml(source: Source) -> Any:
    """The labels are the ids, as networkx writes them, unless they are missing or repeat."""
    import networkx as nx

    # networkx refuses parallel edges unless the file announces them.
    graph = nx.parse_gml(source.text().replace("[", "[ multigraph 1 ", 1), label=None)
    labels = {node: as_text(data.get("label")) for node, data in graph.nodes.items()}
    return nx.relabel_nodes(graph, labels) if len(set(labels.values()) - {""}) == len(labels) else graph
