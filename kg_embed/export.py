"""Write a knowledge base's facts, vectors or model in formats that other tools read."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.graph.typed import TypedGraph
from kg_embed.settings import Recipe
from kg_embed.storage.output import Output
from kg_embed.storage.sheets import write_table
from kg_embed.storage.store import Snapshot
from kg_embed.vectors import Vectors, open_vectors

_FACT_FORMATS = {".tsv": "tsv", ".txt": "tsv", "": "tsv", ".parquet": "parquet", ".csv": "csv", ".xlsx": "xlsx"}
_FACT_FORMATS[".nt"] = "ntriples"
_VECTOR_FORMATS = {".parquet": "parquet", ".txt": "word2vec", ".vec": "word2vec"}
FORMATS = tuple(dict.fromkeys([*_FACT_FORMATS.values(), *_VECTOR_FORMATS.values(), "pykeen"]))
_SLAB = 1 << 15


def export(
    kb: Path | Snapshot,
    out: Path,
    format: str | None = None,
    vectors: str | None = None,
    overwrite: bool = False,
    typed: TypedGraph | None = None,
) -> None:
    """Write the facts, the `vectors` of "entities" or "relations", or a pykeen folder.

    Without a `format`, the extension of `out` picks one. `typed` saves working out values and kinds for N-Triples.
    """
    if format and format not in FORMATS:
        raise KgqaError(f"Unknown format {format!r}. Choose one of {', '.join(FORMATS)}.")
    if vectors and (vectors not in ("entities", "relations") or format not in (None, *_VECTOR_FORMATS.values())):
        raise KgqaError("--vectors takes entities or relations, and goes with --format parquet or word2vec.")
    output = Output(Path(out), overwrite, folder=format == "pykeen")
    format = format or output.format(_VECTOR_FORMATS if vectors else _FACT_FORMATS)
    snapshot = kb if isinstance(kb, Snapshot) else Snapshot.open(kb)
    graph, stored = open_vectors(snapshot)
    snapshot.verify()
    if format in ("csv", "xlsx"):
        write_table(output, ["head", "relation", "tail"], _named_facts(graph), format)
        logging.getLogger("kgqa").info("This table shows the facts by name. Parquet keeps the whole graph.")
        return
    with output.writing() as path:
        if format == "pykeen":
            _write_pykeen(graph, stored, path)
        elif format == "word2vec":
            _write_word2vec(graph, stored, vectors or "entities", path)
        elif format == "ntriples":
            from kg_embed.export_ntriples import export_ntriples

            export_ntriples(typed or TypedGraph.of(graph), path)
        elif vectors:
            _write_parquet(graph, stored, vectors, path)
        else:
            from kg_embed.export_facts import export_facts

            export_facts(graph, path, format)


def _named_facts(graph: Graph) -> Iterator[tuple[str, ...]]:
    nodes, relations = (pc.coalesce(table["name"], table["id"]) for table in (graph.nodes, graph.relations))
    facts = graph.facts()
    for start in range(0, len(facts), _SLAB):
        columns = zip((nodes, relations, nodes), facts[start : start + _SLAB].T, strict=True)
        yield from zip(*(names.take(numbers).to_pylist() for names, numbers in columns), strict=True)


def _slabs(graph: Graph, vectors: Vectors, kind: str) -> Iterator[pa.Table]:
    """id, name and vector of the entities or relations that have a vector and have not been removed."""
    labels, table = graph.nodes if kind == "entities" else graph.relations, getattr(vectors, kind)
    for start in range(0, len(table), _SLAB):
        slab = table[start : start + _SLAB]
        column = pa.FixedSizeListArray.from_arrays(slab.ravel(), slab.shape[1])
        wanted = slab.any(axis=1) & vectors.are_present(kind, start + np.arange(len(slab)))
        yield labels.select(["id", "name"]).slice(start, _SLAB).append_column("vector", column).filter(wanted)


def _write_parquet(graph: Graph, vectors: Vectors, kind: str, out: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(out, next(_slabs(graph, vectors, kind)).schema, use_dictionary=False) as writer:
        for slab in _slabs(graph, vectors, kind):
            writer.write_table(slab)


def _write_word2vec(graph: Graph, vectors: Vectors, kind: str, out: Path) -> None:
    """The format ends a key at white space, so that and `%` are percent-encoded, which keeps keys distinct."""
    from urllib.parse import quote

    with out.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{sum(map(len, _slabs(graph, vectors, kind)))} {vectors.entities.shape[1]}\n")
        for slab in _slabs(graph, vectors, kind):
            numbers = pc.binary_join(slab["vector"].cast(pa.list_(pa.string())), " ")
            for id, line in zip(slab["id"].to_pylist(), numbers.to_pylist(), strict=True):
                key = re.sub(r"[\s%]", lambda found: quote(found[0]), id)
                file.write(f"{key} {line}\n")


def _write_pykeen(graph: Graph, vectors: Vectors, out: Path) -> None:
    """The layout of PyKEEN's `save_to_directory`. These are PyKEEN's own pickles, which kgqa never reads."""
    import torch

    from kg_embed.training.models import make_model
    from kg_embed.training.step import entity_facts

    nodes = np.flatnonzero(vectors.are_present("entities", np.arange(len(graph.nodes))))
    relations = np.flatnonzero(vectors.are_present("relations", np.arange(len(graph.relations))))
    model = make_model(Recipe(**vectors.part.info["recipe"]), vectors.entities[nodes], vectors.relations[relations])
    from pykeen.triples import TriplesFactory

    facts = entity_facts(graph.facts(), graph.nodes["literal"].to_numpy())
    facts[:, ::2], facts[:, 1] = nodes.searchsorted(facts[:, ::2]), relations.searchsorted(facts[:, 1])
    ids = [graph.nodes["id"].take(nodes).to_pylist(), graph.relations["id"].take(relations).to_pylist()]
    entity_numbers, relation_numbers = ({id: number for number, id in enumerate(labels)} for labels in ids)
    with (out / "trained_model.pkl").open("wb") as file:
        torch.save(model, file)
    TriplesFactory(torch.from_numpy(facts), entity_numbers, relation_numbers).to_path_binary(out / "training_triples")
    for name, labels in zip(("entity_to_id", "relation_to_id"), ids, strict=True):
        _warn_of_misread_ids(out / "training_triples" / f"{name}.tsv.gz", labels)


def _warn_of_misread_ids(path: Path, ids: list[str]) -> None:
    """PyKEEN reloads its ids with pandas' defaults, which take `nan` and `NA` for missing and `007` for a number."""
    import pandas as pd

    reloaded = pd.read_csv(path, sep="\t")["label"].tolist()
    if misread := [id for id, back in zip(ids, reloaded, strict=False) if id != back]:
        logging.getLogger("kgqa").warning(
            "PyKEEN's from_path_binary will misread %d of the ids in %s, such as %r. The file is right: read it with "
            'pandas.read_csv(path, sep="\\t", dtype={"label": str}, keep_default_na=False).',
            len(misread),
            path.name,
            misread[0],
        )
