"""The stored facts, written so that reading the file gives them back."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.reading.formats.exported import CONTROL, FORMULA, NO_NAME, PARQUET_MARK, escaped
from kg_embed.reading.freebase import GROUPED_IDS
from kg_embed.reading.inputs import first_fact
from kg_embed.reading.naming import default_names
from kg_embed.reading.numbering import TEXT
from kg_embed.reading.source import ESCAPED_HEADER, tidy

_BATCH = 1 << 19
_ROLES = ("head", "relation", "tail")


def export_facts(graph: Graph, path: Path | str, format: str = "tsv") -> None:
    """Write every fact as `tsv`, or the whole graph as `parquet`."""
    writers = {"tsv": _write_tsv, "parquet": _write_parquet}
    if format not in writers:
        raise KgqaError(f"Facts are exported as tsv or parquet, not as {format!r}.")
    writers[format](graph, Path(path))


def _write_tsv(graph: Graph, path: Path) -> None:
    """Three bare columns, as other tools expect, if they read back as they are. Otherwise a header and escapes."""
    facts, literal = graph.facts(), graph.nodes["literal"].combine_chunks()
    nodes, relations = (table["id"].cast(TEXT).combine_chunks() for table in (graph.nodes, graph.relations))
    is_bare = not literal.true_count and _are_plain(nodes) and _are_plain(relations)
    if is_bare:
        _write_lines(path, "", _columns(facts, nodes, relations))
        head, relation, tail = facts[0]
        is_bare = first_fact(path) == (graph.id(head), relations[relation].as_py(), graph.id(tail))
    if not is_bare:
        _write_lines(path, ESCAPED_HEADER, _columns(facts, escaped(nodes), escaped(relations), literal.cast(TEXT)))
    if left_out := [*_node_labels(graph), *["relation names"] * _has_values(graph.relations["name"])]:
        logging.getLogger("kgqa").warning(
            "TSV holds only facts, and leaves out the graph's %s. Parquet keeps them.",
            ", ".join({"name": "names", "description": "descriptions"}.get(label, label) for label in left_out),
        )


def _are_plain(ids: pa.Array) -> bool:
    """Whether a table's reader would take each id exactly as it is written, and a spreadsheet as text."""
    if pc.match_substring_regex(ids, f'{CONTROL}|{FORMULA}|^"|{GROUPED_IDS}').true_count:
        return False
    accented = ids.filter(pc.invert(pc.string_is_ascii(ids))).to_pylist()
    return pc.utf8_trim_whitespace(ids).equals(ids) and all(tidy(id) == id for id in accented)


def _columns(facts: np.ndarray, nodes: pa.Array, relations: pa.Array, *of_tail: pa.Array) -> Iterator[list[pa.Array]]:
    for start in range(0, len(facts), _BATCH):
        head, relation, tail = facts[start : start + _BATCH].T
        yield [nodes.take(head), relations.take(relation), *(column.take(tail) for column in (nodes, *of_tail))]


def _write_lines(path: Path, header: str, batches: Iterator[list[pa.Array]]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(header)
        for columns in batches:
            lines = pc.binary_join_element_wise(*columns, pa.scalar("\t", TEXT))
            file.writelines(f"{line}\n" for line in lines.to_pylist())


def _write_parquet(graph: Graph, path: Path) -> None:
    """What is known of a node or a relation stands once, in the first row that has it."""
    facts, labels = graph.facts(), _node_labels(graph)
    relation_labels = {"name": graph.relations["name"]} if _has_values(graph.relations["name"]) else {}
    has_literals = pc.any(graph.nodes["literal"]).as_py()
    ids = {"head": graph.nodes["id"], "relation": graph.relations["id"], "tail": graph.nodes["id"]}
    seen_nodes, seen_relations = np.zeros(len(graph.nodes), bool), np.zeros(len(graph.relations), bool)

    def table(part: np.ndarray) -> pa.Table:
        numbers = dict(zip(_ROLES, part.T, strict=True))
        columns = {role: ids[role].take(numbers[role]).cast(pa.string()) for role in _ROLES}
        if has_literals:
            columns["literal"] = graph.nodes["literal"].take(numbers["tail"])
        for role in _ROLES:
            known, seen = (relation_labels, seen_relations) if role == "relation" else (labels, seen_nodes)
            firsts = _first_uses(numbers[role], seen) if known else None
            for label, texts in known.items():
                type = pa.list_(pa.string()) if label == "aliases" else pa.string()
                columns[f"{role}_{label}"] = texts.take(firsts).cast(type)
        return pa.table(columns, metadata={PARQUET_MARK: b"facts"})

    with path.open("wb") as file, pq.ParquetWriter(file, table(facts[:0]).schema, compression="zstd") as writer:
        for start in range(0, len(facts), _BATCH):
            writer.write_table(table(facts[start : start + _BATCH]))


def _first_uses(numbers: np.ndarray, seen: np.ndarray) -> pa.Array:
    """The numbers, with null for each that came before. They are added to `seen`."""
    is_first = np.zeros(len(numbers), bool)
    is_first[np.unique(numbers, return_index=True)[1]] = True
    is_first &= ~seen[numbers]
    seen[numbers] = True
    return pa.array(numbers, mask=~is_first)


def _node_labels(graph: Graph) -> dict[str, pa.Array]:
    """Each node's name, description and aliases. A label is left out if the ids alone give it for every node."""
    nodes, labels = graph.nodes, {}
    names = nodes["name"].cast(TEXT).combine_chunks()
    if not names.equals(default_names(nodes["id"].cast(TEXT).combine_chunks(), nodes["literal"].to_numpy())):
        labels["name"] = names.fill_null(NO_NAME)
    if _has_values(nodes["description"]):
        labels["description"] = nodes["description"].combine_chunks()
    if len(graph.aliases):
        aliases = graph.aliases.sort_by("node")
        offsets = aliases["node"].to_numpy().searchsorted(np.arange(len(nodes) + 1))
        labels["aliases"] = pa.LargeListArray.from_arrays(offsets, aliases["alias"].combine_chunks())
    return labels


def _has_values(column: pa.ChunkedArray) -> bool:
    return column.null_count < len(column)
