"""What a knowledge base holds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from kg_embed.graph import Graph
from kg_embed.removals import Removals
from kg_embed.storage.store import FORMAT_VERSION, Snapshot, format_version


@dataclass(frozen=True)
class Info:
    entities: int
    literals: int
    relations: int
    facts: int
    model: str | None  # None, like the counts of zero, means that there is no graph.
    dim: int
    epochs: int
    parts: list[str]
    bytes: int
    format_version: int
    passages: int = 0  # Of the indexed documents.


def describe_kb(kb: Path) -> Info:
    """Entities and relations whose facts have all been removed are not counted."""
    parts = Snapshot.open(kb).parts
    size = sum(len(file) for part in parts.values() for file in part.files.values())
    passages = parts["documents"].info["passages"] if "documents" in parts else 0
    if "graph" not in parts:
        return Info(0, 0, 0, 0, None, 0, 0, list(parts), size, FORMAT_VERSION, passages)
    graph, training, removals = Graph.load(parts["graph"]), parts["vectors"].info, Removals(parts["graph"])
    nodes = graph.nodes["literal"].filter(_as_arrow(graph.offsets[1:] > graph.offsets[:-1]))
    literals = sum(chunk.true_count for chunk in nodes.chunks)
    suspects = np.unique(removals.facts[:, 1])
    emptied = np.count_nonzero(~removals.has_facts("relations", suspects)) if len(suspects) else 0
    return Info(
        entities=len(nodes) - literals,
        literals=literals,
        relations=len(graph.relations) - int(emptied),
        facts=graph.num_facts,
        model=training["recipe"]["model"],
        dim=training["recipe"]["dim"],
        epochs=training["epoch"],
        parts=list(parts),
        bytes=size,
        format_version=format_version(part.files for part in parts.values()),
        passages=passages,
    )


def _as_arrow(mask: np.ndarray) -> pa.Array:
    """`pa.array` would import pandas, which takes longer than the rest of the command."""
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, pa.py_buffer(np.packbits(mask, bitorder="little"))])
