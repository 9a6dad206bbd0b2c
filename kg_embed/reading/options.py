"""What a user may say about their files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

DELIMITED = ("tsv", "csv", "psv", "delimited")
RDF = ("ntriples", "nquads", "turtle", "trig", "rdfxml", "jsonld")
TABULAR = (*DELIMITED, "xlsx", "parquet", "jsonl")
NETWORKS = ("graphml", "gexf", "gml", "nodelink", "llamaindex")
FORMATS = (*TABULAR, *RDF, *NETWORKS, "openke", "rows")


@dataclass(frozen=True)
class ReadOptions:
    """`format` and `columns` are about the graph files. `encoding` is about every text file."""

    names: Path | str | None = None  # A table of id, name. An id's later rows are its aliases.
    descriptions: Path | str | None = None  # A table of id, description.
    format: str | None = None  # One of FORMATS, or a file extension.
    columns: str | Sequence[str | int] | None = None  # Head, relation and tail, by name or by position from 1.
    encoding: str | None = None
    language: str | None = "en"  # The RDF labels to prefer.
    relation: str | None = None  # The relation of edges that do not name their own, as in a list of pairs.
    mapping: Path | str | dict | None = None  # Corrections to how tables of rows are read.
    write_mapping: Path | str | None = None  # Where to write how they were read.
