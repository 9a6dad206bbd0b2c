"""Write a knowledge base's facts, vectors or model in formats that other tools read."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.settings import Recipe
from kg_embed.vectors import Vectors, open_vectors

_SLAB = 1 << 15


def export(kb: Path, out: Path, format: str = "tsv", vectors: str | None = None) -> None:
    """Facts as tsv or parquet; `vectors` ("entities" or "relations") as parquet or word2vec; or a pykeen folder."""
    if format not in ("tsv", "parquet", "word2vec", "pykeen"):
        raise KgqaError(f"Unknown format {format!r}. Choose one of tsv, parquet, word2vec, pykeen.")
    if vectors and (vectors not in ("entities", "relations") or format not in ("parquet", "word2vec")):
        raise KgqaError("--vectors takes entities or relations, and goes with --format parquet or word2vec.")
    graph, stored = open_vectors(kb)
    ids, table = (graph.relations, stored.relations) if vectors == "relations" else (graph.nodes, stored.entities)
    try:
        if format == "pykeen":
            _write_pykeen(graph, stored, out)
        elif format == "word2vec":
            _write_word2vec(ids, table, out)
        elif vectors:
            _write_parquet(ids, table, out)
        else:
            from kg_embed.export_facts import export_facts

            export_facts(graph, out, format)
    except OSError as error:
        raise KgqaError(f"Could not write {out}: {error}") from error


def _slabs(labels: pa.Table, table: np.ndarray) -> Iterator[pa.Table]:
    """id, name and vector of the rows that have one."""
    for start in range(0, len(table), _SLAB):
        slab = table[start : start + _SLAB]
        vectors = pa.FixedSizeListArray.from_arrays(slab.ravel(), slab.shape[1])
        yield (
            labels.select(["id", "name"]).slice(start, _SLAB).append_column("vector", vectors).filter(slab.any(axis=1))
        )


def _write_parquet(labels: pa.Table, table: np.ndarray, out: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(out, next(_slabs(labels, table)).schema, use_dictionary=False) as writer:
        for slab in _slabs(labels, table):
            writer.write_table(slab)


def _write_word2vec(labels: pa.Table, table: np.ndarray, out: Path) -> None:
    """The format ends a key at white space, so that and `%` are percent-encoded, which keeps keys distinct."""
    from urllib.parse import quote

    with out.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{np.count_nonzero(table.any(axis=1))} {table.shape[1]}\n")
        for slab in _slabs(labels, table):
            numbers = pc.binary_join(slab["vector"].cast(pa.list_(pa.string())), " ")
            for id, line in zip(slab["id"].to_pylist(), numbers.to_pylist(), strict=True):
                key = re.sub(r"[\s%]", lambda found: quote(found[0]), id)
                file.write(f"{key} {line}\n")


def _write_pykeen(graph: Graph, vectors: Vectors, out: Path) -> None:
    """The layout of PyKEEN's `save_to_directory`. These are PyKEEN's own pickles, which kgqa never reads."""
    import torch

    from kg_embed.training.models import make_model
    from kg_embed.training.step import entity_facts

    model = make_model(Recipe(**vectors.part.info["recipe"]), vectors.entities.copy(), vectors.relations.copy())
    from pykeen.triples import TriplesFactory

    entities, relations = (
        {id: n for n, id in enumerate(table["id"].to_pylist())} for table in (graph.nodes, graph.relations)
    )
    facts = entity_facts(graph.facts(), graph.nodes["literal"].to_numpy())
    out.mkdir(parents=True, exist_ok=True)
    with (out / "trained_model.pkl").open("wb") as file:
        torch.save(model, file)
    TriplesFactory(torch.from_numpy(facts), entities, relations).to_path_binary(out / "training_triples")
