"""Tables that list nodes or edges, as Neo4j, Gremlin, Neptune, Gephi and GraphRAG write them. Headers tell which."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.reading.columns import Column, Rows, select
from kg_embed.reading.formats.grid import is_nested
from kg_embed.reading.property_graphs.graph import Edges, Nodes, PropertyGraph, label_lists
from kg_embed.reading.property_graphs.properties import Properties
from kg_embed.reading.table import OpenTable

_SPACE = r"(\((?P<space>[^)]*)\))?(\{.*\})?"
_TYPES = {
    "number": "float|double",
    "": "int|integer|long|byte|short",  # Whole numbers are told by their spelling, so that 1.400 does not become 1.4.
    "date": "date|datetime|localdatetime",
    "boolean": "bool|boolean",
    "text": "string|char|point|time|localtime|duration",
}
_TYPED = rf"(?i)(?P<name>.+):(?P<type>{'|'.join(_TYPES.values())})(\(\w+\))?(?P<list>\[\])?(\{{.*\}})?"
_DIRECTIONS = ("directed", "undirected", "mutual")


@dataclass(frozen=True)
class _Dialect:
    """`roles` has a pattern for each header cell that is no property. Each set in `needs` makes a table its own."""

    name: str
    roles: dict[str, str]
    needs: Sequence[set[str]] = ({"id"}, {"head", "tail"})
    separators: str = ";"  # Between a node's labels.
    has_properties: bool = True

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Empty if the header is not in this dialect."""
        found = {}
        for role, pattern in self.roles.items():
            matches = (at for at, cell in enumerate(header) if len(cell) < 200 and re.fullmatch(pattern, cell, re.I))
            if (at := next(matches, None)) is not None:
                found[role] = at
        return found if any(found.keys() >= needed for needed in self.needs) else {}


_DIALECTS = [
    _Dialect(
        "Neo4j's bulk CSV",
        {
            "id": rf"(?P<name>[^:]*):(?-i:ID|id(?=\(|$)(?<=^:id)){_SPACE}",
            "labels": "[^:]*:(?-i:LABEL)",
            "head": f"[^:]*:START_ID{_SPACE}",
            "relation": "[^:]*:(?-i:TYPE)",
            "tail": f"[^:]*:END_ID{_SPACE}",
        },
    ),
    _Dialect(
        "Neo4j's export",
        {"id": "_id", "labels": "_labels", "head": "_start", "relation": "_type", "tail": "_end"},
        [{"id", "labels"}, {"head", "relation", "tail"}],
        separators=":",
    ),
    _Dialect("Gremlin's CSV", {"id": "~id", "labels": "~label", "head": "~from", "relation": "~label", "tail": "~to"}),
    _Dialect(
        "GraphRAG's relationships",
        {"head": "source", "relation": "description", "tail": "target", "mark": "human_readable_id"},
        [{"head", "relation", "tail", "mark"}],
        has_properties=False,
    ),
    _Dialect(
        "GraphRAG's entities",
        {"id": "title|name", "labels": "type", "description": "description", "mark": "human_readable_id"},
        [{"id", "labels", "description", "mark"}],
        separators="",
        has_properties=False,
    ),
]
# Gephi's headers are ordinary words, so they count only beside each other, or with its column of directions.
_GEPHI_NODES = _Dialect("a list of nodes", {"id": "id", "name": "label", "labels": "type|kind"}, [{"id", "name"}], "")
_NAMED_NODES = replace(_GEPHI_NODES, needs=[{"id"}])  # In a file or a sheet that is called nodes.
_GEPHI_EDGES = _Dialect(
    "a list of edges",
    {"id": "id", "head": "source", "tail": "target", "direction": "type", "relation": "relation(ship)?|label|kind"},
    [{"head", "tail"}],
)


def is_header(row: Sequence[str]) -> bool:
    return any(dialect.positions(row) for dialect in _DIALECTS)


def has_node_list(tables: Sequence[OpenTable]) -> bool:
    """Whether the tables have both of Gephi's lists."""
    others = [table for table in tables if not _GEPHI_EDGES.positions(_header(table))]
    return len(others) < len(tables) and any(_node_dialect(table).positions(_header(table)) for table in others)


def reader_for(table: OpenTable, with_nodes: bool) -> Callable[[PropertyGraph, OpenTable], None] | None:
    """What adds this table to a graph, if it lists nodes or edges. `with_nodes` is what `has_node_list` said."""
    dialects = _DIALECTS + [_GEPHI_EDGES, _node_dialect(table)] * with_nodes + [_GEPHI_EDGES] * _has_directions(table)
    dialect = next((dialect for dialect in dialects if dialect.positions(_header(table))), None)
    return None if dialect is None else partial(_add, dialect=dialect)


def _node_dialect(table: OpenTable) -> _Dialect:
    name = table.sheet or re.split(r"[/\\]", table.place)[-1]
    return _NAMED_NODES if re.search(r"(?i)(?<![a-z])(nodes?|vertices)(?![a-z])", name) else _GEPHI_NODES


def _header(table: OpenTable) -> list[str]:
    return table.header or table.top(1)[0]


def _has_directions(table: OpenTable) -> bool:
    at = _GEPHI_EDGES.positions(_header(table)).get("direction")
    return at is not None and all(row[at].lower() in _DIRECTIONS for row in table.headed().top())


def _add(graph: PropertyGraph, table: OpenTable, dialect: _Dialect) -> None:
    header = table.header or []
    roles = {role: at for role, at in dialect.positions(header).items() if role != "mark"}
    if "direction" in roles and not _has_directions(table):
        roles.setdefault("relation", roles.pop("direction"))
    matches = {role: re.fullmatch(dialect.roles[role], header[at], re.I) for role, at in roles.items()}
    parts = {role: match.groupdict() for role, match in matches.items() if match}
    # A column is known by its position, since Neo4j's export repeats a name that nodes and edges both use.
    properties = {
        str(at): cell
        for at, cell in enumerate(header)
        if cell and dialect.has_properties and at not in roles.values() and not cell.endswith(":IGNORE")
    }
    if own_name := parts.get("id", {}).get("name"):  # `personId:ID` is a property too.
        properties[str(roles["id"])] = f"{own_name}:string"
    if "description" in roles:
        properties[str(roles["description"])] = "description"
    positions = roles | {key: int(key) for key in properties}
    columns = [Column(key, may_be_empty=True, may_be_list=key not in roles) for key in positions]
    table.notes.append(dialect.name)
    for rows in select(table, columns, positions, are_listed=False):
        spaces = {role: part.get("space") or "" for role, part in parts.items()}
        graph.parts += _elements(rows, _properties(rows, properties), spaces, dialect, graph.default_relation)


def _elements(
    rows: Rows, properties: Properties, spaces: dict[str, str], dialect: _Dialect, default_relation: str | None
) -> Iterator[Nodes | Edges]:
    def cells(role: str) -> pa.Array:
        return rows.cells.get(role) or pa.repeat("", len(rows.lines))

    def required(role: str, chosen: np.ndarray, default: str | None = None) -> pa.Array:
        texts = pc.if_else(pc.equal(cells(role), ""), default, cells(role)).filter(chosen).cast(pa.string())
        if texts.null_count:
            line = rows.lines[chosen][np.asarray(texts.is_null()).argmax()]
            advice = " Name it with --relation NAME." * (role == "relation")
            raise KgqaError(f"{rows.place} {line}: the {role} is missing.{advice}")
        return texts

    is_edge = np.full(len(rows.lines), "head" in rows.cells)
    if {"head", "id", "labels"} <= rows.cells.keys() and dialect.roles["labels"] != dialect.roles["relation"]:
        is_edge = np.asarray(pc.not_equal(cells("head"), ""))  # One file lists both.
    if not is_edge.all():
        labels = label_lists(cells("labels").filter(~is_edge), dialect.separators)
        names = rows.cells["name"].filter(~is_edge) if "name" in rows.cells else None
        yield Nodes(required("id", ~is_edge), labels, properties.filter(~is_edge), names, spaces["id"])
    if is_edge.any():
        yield Edges(
            required("head", is_edge),
            required("relation", is_edge, default_relation),
            required("tail", is_edge),
            properties.filter(is_edge),
            np.asarray(pc.is_in(pc.utf8_lower(cells("direction")), pa.array(_DIRECTIONS[1:])))[is_edge],
            (spaces["head"], spaces["tail"]),
        )


def _properties(rows: Rows, headers: dict[str, str]) -> Properties:
    """A header such as `dist:int` or `roles:string[]` gives a name, a type, and whether a cell holds a list."""
    properties = Properties()
    for key, name in headers.items():
        cells = rows.cells[key]
        if typed := re.fullmatch(_TYPED, name):
            name, declared = typed["name"], typed["type"].lower()
            properties.types[name] = next(type for type, names in _TYPES.items() if declared in names.split("|"))
            if typed["list"] and not is_nested(cells):
                cells = pc.split_pattern(cells, ";")
        if is_nested(cells):
            arrays = (json.dumps(items) if any(items) else "" for items in cells.to_pylist())
            cells = pa.array(arrays, pa.string())
        if name in properties.columns:
            cells = pc.if_else(pc.equal(cells, ""), properties.columns[name], cells)
        properties.columns[name] = cells
    return properties
