"""What a knowledge base holds."""

from dataclasses import dataclass
from pathlib import Path

from kg_embed.graph import Graph
from kg_embed.storage.store import FORMAT_VERSION, Snapshot


@dataclass(frozen=True)
class Info:
    entities: int
    literals: int
    relations: int
    facts: int
    model: str
    dim: int
    epochs: int
    parts: list[str]
    bytes: int
    format_version: int


def describe_kb(kb: Path) -> Info:
    parts = Snapshot.with_graph(kb).parts
    graph, training = Graph.load(parts["graph"]), parts["vectors"].info
    literals = sum(chunk.true_count for chunk in graph.nodes["literal"].chunks)
    return Info(
        entities=len(graph.nodes) - literals,
        literals=literals,
        relations=len(graph.relations),
        facts=graph.num_facts,
        model=training["recipe"]["model"],
        dim=training["recipe"]["dim"],
        epochs=training["epoch"],
        parts=list(parts),
        bytes=sum(len(file) for part in parts.values() for file in part.files.values()),
        format_version=FORMAT_VERSION,
    )
