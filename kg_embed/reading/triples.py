"""Facts as text, from any kind of source."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.reading import freebase
from kg_embed.reading.columns import Column, Layout
from kg_embed.reading.formats import networks, openke, rdf, records
from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.formats.grid import Grid, is_nested
from kg_embed.reading.options import RDF, ReadOptions
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count
from kg_embed.reading.table import Rows, read_table, select_columns


def _fact_positions(grid: Grid) -> list[str | None] | None:
    """Head, relation and tail come first, unless the second column has too many values to be the relation."""
    columns = [column[:10_000] for column in grid.columns]
    rows = len(columns[0])
    numbered = len(columns) > 3 and columns[0].to_pylist() in ([str(n + s) for n in range(rows)] for s in (0, 1))
    order: list[str | None] = [*[None] * numbered, "head", "relation", "tail"]
    if any(map(is_nested, columns)):
        return order
    heads, relations, tails = (len(column.unique()) for column in columns[numbered : numbered + 3])
    if len(columns) > len(order):
        return order if relations <= min(heads, tails) or relations <= rows / 3 else None
    return None if relations > max(rows / 10, 10 * min(heads, tails), 50) else order


def _end(words: str, letters: str, number: str) -> str:
    """The header names for one end of a fact. A column of ids goes before a column of names."""
    word = f"({words})(entity|node)?"
    return f"{word}(id|uri|iri)? (entity|node|ent|e|item)({number})(id)? {letters} {word}(name|label|text)"


_RELATION = "(relation(ship)?|predicate?|predicado|pradikat|relacion|beziehung|property|rel|pred|edge|link)"
_TELLTALES = ("relation", "relationship", "relationtype", "predicate", "verb")
FACTS = Layout(
    "a graph",
    [
        Column("head", _end("head|subject|subj|source|src|from|start|subjekt|sujet|sujeto", "[hs] entity", "1|a")),
        Column(
            "relation",
            f"{_RELATION}(id|uri|iri|type)? {_RELATION}(name|label) [rp] verb attribute label type kind",
            telltales=_TELLTALES,
        ),
        Column("tail", _end("tail|object|obj|target|dst|destination|to|end|objekt|objet|objeto", "[to] value", "2|b")),
    ],
    _fact_positions,
    "Pick them with --columns HEAD,RELATION,TAIL, by name or by position.",
    recurring="relation",
)


@dataclass
class Triples:
    """The facts of some sources, in runs, with the account of how they were read."""

    runs: list[FactBatch] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)

    def record(self, name: str, digest: str, notes: Iterable[str]) -> None:
        self.notes.append(f"{name}: {'; '.join(notes)}.")
        self.hashes[name if name not in self.hashes else f"{name} ({len(self.hashes) + 1})"] = digest

    def record_file(self, source: Source, amount: str) -> None:
        is_text = source.format not in ("xlsx", "parquet")
        encoding = [f"decoded as {source.encoding}"] if is_text and not source.encoding.startswith("utf-8") else []
        self.record(source.name, source.sha256, [amount, *encoding, *source.notes])


def read_triples(sources: Any, options: ReadOptions, whole_graph: bool = False) -> Triples:
    """`whole_graph` says that these sources will meet no others, so a lone file's blank nodes keep their labels."""
    sources = list(sources) if isinstance(sources, list | tuple | Iterator) else [sources]
    chosen = _chosen_columns(options)
    triples = Triples()
    for item in sources:
        if not isinstance(item, str | os.PathLike):
            name, notes = f"the {type(item).__name__}", list[str]()
            runs = list(_from_object(item, name, notes, chosen))
            triples.record(name, _digest(runs), [_amount(name, runs), *notes])
        elif openke.is_openke(Path(item), options.format):
            files = openke.open_folder(Path(item), options.encoding)
            runs = [openke.read_openke(*files)]
            triples.record(str(item), _digest(runs), [_amount(str(item), runs), f"OpenKE's {Path(files[0].name).name}"])
        else:
            source = Source(Path(item), options.encoding, options.format)
            runs = list(_from_file(source, chosen, scoped=len(sources) > 1 or not whole_graph))
            triples.record_file(source, _amount(source.name, runs))
        triples.runs += runs
    return triples


def _from_file(source: Source, chosen: list[str], scoped: bool) -> Iterator[FactBatch]:
    if source.format in RDF:
        return rdf.read_rdf(source, scoped)
    if source.format == "graphml":
        return iter([networks.read_graphml(source, chosen)])
    if source.format == "parquet" and not chosen:
        first = next(records.parquet_batches(source), None)
        if first is not None and records.EXPORT_MARK in (first.schema.metadata or {}):
            return map(_as_exported, records.parquet_batches(source))
    return map(_from_rows, read_table(source, FACTS, chosen))


def _from_object(item: Any, name: str, notes: list[str], chosen: list[str]) -> Iterator[FactBatch]:
    if hasattr(item, "iloc") and hasattr(item, "columns"):
        yield from map(
            _from_rows,
            select_columns(
                name, notes, records.read_frame(item.reset_index() if any(item.index.names) else item), FACTS, chosen
            ),
        )
    elif hasattr(item, "is_multigraph"):
        yield networks.from_networkx(item, name, notes, chosen)
    elif hasattr(item, "mapped_triples"):
        yield networks.from_pykeen(item)
    else:
        kinds = "a path, a DataFrame, a networkx graph or a PyKEEN TriplesFactory"
        raise KgqaError(f"A graph is read from {kinds}, not from {name}.")


def _as_exported(batch: pa.RecordBatch) -> FactBatch:
    literals = batch["tail"].filter(batch["literal"]) if "literal" in batch.schema.names else None
    return FactBatch(batch["head"], batch["relation"].dictionary_encode(), batch["tail"], literals)


def _from_rows(rows: Rows) -> FactBatch:
    """A tail that is several Freebase ids with spaces between them is that many facts."""
    heads, relations, tails = rows.cells["head"], rows.cells["relation"].dictionary_encode(), rows.cells["tail"]
    if b" " in tails.buffers()[2].to_pybytes():
        grouped = pc.match_substring_regex(tails, f"^{freebase.ID}( +{freebase.ID})+$")
        if grouped.true_count:
            split = pc.ascii_split_whitespace(tails.filter(grouped))
            is_grouped = np.asarray(grouped)
            single = np.flatnonzero(~is_grouped)
            origin = np.r_[single, np.flatnonzero(is_grouped)[pc.list_parent_indices(split).to_numpy()]]
            tails = pa.concat_arrays([tails.take(single), split.flatten()])
            heads, relations = heads.take(origin), relations.take(origin)
    return FactBatch(heads, relations, tails)


def _chosen_columns(options: ReadOptions) -> list[str]:
    given = options.columns.split(",") if isinstance(options.columns, str) else options.columns or []
    chosen = [str(name).strip() for name in given]
    if chosen and (len(set(chosen)) != 3 or len(chosen) != 3 or not all(chosen)):
        raise KgqaError(f"--columns takes three different columns, HEAD,RELATION,TAIL, not {','.join(chosen)!r}.")
    return chosen


def _amount(name: str, runs: list[FactBatch]) -> str:
    if not (facts := sum(len(run.heads) for run in runs)):
        raise KgqaError(f"{name}: it is empty: there are no facts.")
    return count(facts, "fact")


def _digest(runs: list[FactBatch]) -> str:
    digest = hashlib.sha256()
    for run in runs:
        digest.update(pa.record_batch([run.heads, run.relations.cast(pa.string()), run.tails], list("hrt")).serialize())
    return digest.hexdigest()
