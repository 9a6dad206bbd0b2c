"""A property graph, gathered from one or more inputs, and the facts that it becomes."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.formats.batch import RDF_TYPE, FactBatch
from kg_embed.reading.property_graphs.edge_nodes import ID_START, KIND_START, OBJECT, SUBJECT
from kg_embed.reading.property_graphs.properties import EDGES, Properties, PropertyTables
from kg_embed.reading.summary import count
from kg_embed.reading.tables.words import words

_MAX_TABLES = 100


@dataclass(frozen=True)
class Nodes:
    ids: pa.Array
    labels: pa.ListArray
    properties: Properties
    names: pa.Array | None = None  # Where the format keeps them apart from the properties.
    space: str = ""  # Neo4j's ids are unique only within a named space.


@dataclass(frozen=True)
class Edges:
    heads: pa.Array
    relations: pa.Array
    tails: pa.Array
    properties: Properties = field(default_factory=Properties)
    undirected: np.ndarray | bool = False
    spaces: tuple[str, str] = ("", "")  # Of the heads and of the tails.


@dataclass
class PropertyGraph:
    default_relation: str | None = None  # For the edges that name none.
    tables: PropertyTables = field(default_factory=PropertyTables)
    names: list[str] = field(default_factory=list)  # Of the inputs.
    notes: list[str] = field(default_factory=list)
    parts: list[Nodes | Edges] = field(default_factory=list)
    _start: int = 0  # The current input's first part.

    def begin(self, name: str) -> None:
        self.names.append(name)
        self._start = len(self.parts)

    def amount(self) -> str:
        """How much the current input held."""
        parts = self.parts[self._start :]
        nodes = sum(len(part.ids) for part in parts if isinstance(part, Nodes))
        edges = sum(len(part.heads) for part in parts if isinstance(part, Edges))
        return " and ".join(count(n, noun) for n, noun in ((nodes, "node"), (edges, "edge")) if n) or "empty"

    def digest(self) -> str:
        """For a current input that is no file."""
        digest = hashlib.sha256()
        for part in self.parts[self._start :]:
            own = [part.ids, part.labels] if isinstance(part, Nodes) else [part.heads, part.relations, part.tails]
            for column in (*own, *part.properties.columns.values()):
                digest.update(pa.record_batch([column], [""]).serialize())
        return digest.hexdigest()

    def batches(self) -> Iterator[FactBatch]:
        nodes = [part for part in self.parts if isinstance(part, Nodes) and len(part.ids)]
        edges = [part for part in self.parts if isinstance(part, Edges) and len(part.heads)]
        spaces = {part.space for part in nodes}

        def spaced(ids: pa.Array, space: str) -> pa.Array:
            # A space that no list of nodes declares refers to the lists that declare none.
            is_named = space and (space in spaces or "" not in spaces)
            return pc.binary_join_element_wise(space, ids, ":") if is_named else ids

        ends = [(spaced(part.heads, part.spaces[0]), spaced(part.tails, part.spaces[1])) for part in edges]
        ids = [spaced(part.ids, part.space) for part in nodes]
        linked = pa.chunked_array([end for pair in ends for end in pair], pa.string()).unique()
        listed = pa.chunked_array(ids, pa.string()).unique()
        taken = pa.concat_arrays([linked, listed])
        edges = [replace(part, heads=heads, tails=tails) for part, (heads, tails) in zip(edges, ends, strict=True)]
        for part in edges:
            yield from _edge_facts(part)
        if edges:
            yield from self._edge_property_facts(edges, taken)
        if any(np.any(part.undirected) for part in edges):
            self.notes.append("each undirected edge is a fact in both directions")
        if nodes:
            yield from self._node_facts(nodes, pa.concat_arrays(ids), linked, taken)
        if nodes and len(unlisted := linked.filter(pc.invert(pc.is_in(linked, listed)))):
            self.notes.append(f"edges mention {count(len(unlisted), 'unlisted node')}, as {unlisted[0].as_py()!r}")
        self.tables.check_all_were_used()
        self.notes += self.tables.notes()

    def _edge_property_facts(self, parts: list[Edges], taken: pa.Array) -> Iterator[FactBatch]:
        """An edge's properties belong to a nameless node beside it, which points at both its ends."""
        properties = Properties.concat([(part.properties, len(part.heads)) for part in parts]).without_unit_weights()
        has_some = properties.filled(sum(len(part.heads) for part in parts))
        if not has_some.any():
            return
        columns = zip(*((part.heads, part.relations, part.tails) for part in parts), strict=True)
        heads, relations, tails = (pa.concat_arrays(list(column)).filter(has_some) for column in columns)
        properties = properties.filter(has_some)
        left_out = self.tables.corrections.about(EDGES).leave_out
        kept = {name: column for name, column in properties.columns.items() if name not in left_out}
        ids = _edge_ids([heads, relations, tails, *kept.values()])
        facts = self.tables.facts(EDGES, ids, properties, taken)
        if not kept:
            return
        for relation, end in ((SUBJECT, heads), (OBJECT, tails)):
            yield FactBatch(ids, pa.repeat(relation, len(ids)).dictionary_encode(), end)
        yield _kind_facts(ids, relations)
        yield facts
        self.notes.append(f"a nameless node beside each edge holds its {', '.join(kept)}")

    def _node_facts(self, parts: list[Nodes], ids: pa.Array, linked: pa.Array, taken: pa.Array) -> Iterator[FactBatch]:
        """The nodes of each first label are read as the rows of one table."""
        labels = pa.concat_arrays([part.labels for part in parts])
        properties = Properties.concat([(part.properties, len(part.ids)) for part in parts])
        names = pa.concat_arrays([part.names or pa.nulls(len(part.ids), pa.string()) for part in parts])
        owners, kinds = ids.take(pc.list_parent_indices(labels)), labels.flatten()
        yield _kind_facts(owners, kinds, pa.table({"id": ids, "text": names}))
        first_labels = _without_rare(pc.binary_join(pc.list_slice(labels, 0, 1), "")).dictionary_encode()
        has_some = properties.filled(len(ids))
        for at, kind in enumerate(first_labels.dictionary.to_pylist()):
            if (chosen := (first_labels.indices.to_numpy() == at) & has_some).any():
                all_labels = labels.filter(chosen).flatten().unique().to_pylist()
                yield self.tables.facts(
                    kind or "node", ids.filter(chosen), properties.filter(chosen), taken, all_labels
                )
        is_used = pc.or_(pc.is_in(ids, linked), pc.is_in(ids, owners))
        if len(bare := ids.filter(~np.asarray(is_used) & ~has_some)):
            amount = count(len(bare), "node")
            self.notes.append(f"left out {amount} with no edge, label or property, as {bare[0].as_py()!r}")


def label_lists(cells: pa.Array, separators: str) -> pa.ListArray:
    """`:Person:Actor` or `Person;Actor` as a list."""
    encoded = cells.fill_null("").dictionary_encode()
    split = pc.split_pattern_regex(encoded.dictionary, f"[{separators}]") if separators else None
    lists = split.to_pylist() if split is not None else [[text] for text in encoded.dictionary.to_pylist()]
    kept = [[label.strip() for label in labels if label.strip()] for labels in lists]
    return pa.array(kept, pa.list_(pa.string())).take(encoded.indices)


def _without_rare(labels: pa.Array) -> pa.Array:
    """Each table takes a moment to plan, so all but the commonest labels share the table of nodes that have none."""
    counts = labels.value_counts()
    common = counts.field("values").take(np.argsort(-counts.field("counts").to_numpy(), kind="stable")[:_MAX_TABLES])
    return pc.if_else(pc.is_in(labels, common), labels, "")


def _edge_facts(part: Edges) -> Iterator[FactBatch]:
    yield FactBatch(part.heads, part.relations.dictionary_encode(), part.tails)
    both = np.broadcast_to(part.undirected, len(part.heads)).copy()
    if both.any():
        relations = part.relations.filter(both).dictionary_encode()
        yield FactBatch(part.tails.filter(both), relations, part.heads.filter(both))


def _kind_facts(ids: pa.Array, kinds: pa.Array, names: pa.Table | None = None) -> FactBatch:
    distinct = kinds.unique().to_pylist()
    texts = {"id": [KIND_START + kind for kind in distinct], "text": [" ".join(words(kind)) for kind in distinct]}
    kind_names = pa.table(texts, pa.schema({"id": pa.string(), "text": pa.string()}))
    return FactBatch(
        ids,
        pa.repeat(RDF_TYPE, len(ids)).dictionary_encode(),
        pc.binary_join_element_wise(KIND_START, kinds, ""),
        names=kind_names if names is None else pa.concat_tables([kind_names, names]),
    )


def _edge_ids(columns: Sequence[pa.Array]) -> pa.Array:
    """Made from all that an edge holds, so that it has the same id whenever it is read. Equal edges stay apart."""
    seen: Counter[str] = Counter()
    ids = []
    for row in zip(*(column.to_pylist() for column in columns), strict=True):
        digest = hashlib.blake2b(json.dumps([cell for cell in row if cell]).encode(), digest_size=8).hexdigest()
        seen[digest] += 1
        ids.append(f"{ID_START}{digest}-{seen[digest]}")
    return pa.array(ids, pa.string())
