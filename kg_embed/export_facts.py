"""The stored facts, written back with their ids."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.reading.formats.records import EXPORT_MARK
from kg_embed.storage.files import replacing

_BATCH = 1 << 19
_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}


def export_facts(graph: Graph, path: Path | str, format: str = "tsv") -> None:
    """Write every fact as `tsv` or `parquet`. The file appears whole or not at all."""
    writers = {"tsv": _write_tsv, "parquet": _write_parquet}
    if format not in writers:
        raise KgqaError(f"Facts are exported as tsv or parquet, not as {format!r}.")
    with replacing(Path(path)) as staging:
        writers[format](graph, staging)


def _batches(graph: Graph, nodes: pa.ChunkedArray, relations: pa.ChunkedArray) -> Iterator[pa.Table]:
    facts = graph.facts()
    for start in range(0, max(len(facts), 1), _BATCH):
        head, relation, tail = facts[start : start + _BATCH].T
        columns = {"head": nodes.take(head), "relation": relations.take(relation), "tail": nodes.take(tail)}
        yield pa.table(columns | {"literal": graph.nodes["literal"].take(tail)})


def _write_tsv(graph: Graph, path: Path) -> None:
    nodes, relations = graph.nodes["id"], graph.relations["id"]
    for character, escape in _ESCAPES.items():
        nodes, relations = (pc.replace_substring(ids, character, escape) for ids in (nodes, relations))
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for batch in _batches(graph, nodes, relations):
            lines = pc.binary_join_element_wise(*batch.columns[:3], pa.scalar("\t", nodes.type))
            file.writelines(f"{line}\n" for line in lines.to_pylist())


def _write_parquet(graph: Graph, path: Path) -> None:
    fields = [(name, pa.string()) for name in ("head", "relation", "tail")]
    if pc.any(graph.nodes["literal"]).as_py():
        fields.append(("literal", pa.bool_()))
    schema = pa.schema(fields, metadata={EXPORT_MARK: b"facts"})
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in _batches(graph, graph.nodes["id"], graph.relations["id"]):
            writer.write_table(batch.select(schema.names).cast(schema))
