"""Graph files in, knowledge base out."""

import gc
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kg_embed import reading
from kg_embed.errors import DamagedError, KgqaError
from kg_embed.graph import Graph
from kg_embed.indexing import build_indexes
from kg_embed.progress import Progress, silent
from kg_embed.reading import ReadOptions, ReadSummary
from kg_embed.reading.tables import refresh
from kg_embed.relabelling import have_same_facts, relabelled
from kg_embed.removals import Removals
from kg_embed.settings import EmbedSettings, Training
from kg_embed.storage import store
from kg_embed.storage.parts import Part
from kg_embed.training import checkpoint
from kg_embed.training.workers import Workers, join

_READ, _SETTINGS = ReadOptions(), EmbedSettings()


@dataclass(frozen=True)
class EmbedSummary:
    kb: str
    read: ReadSummary | None  # None if the stored graph was used.
    training: Training
    valid_unseen: int  # Validation facts that could not be ranked.
    seconds: float
    refreshed: bool = False  # Whether the knowledge base held an earlier state of the same tables.

    def describe(self) -> str:
        unseen = [f"Validation facts left out for an unknown entity or relation: {self.valid_unseen:,}."]
        lines = [
            *([self.read.describe()] if self.read else []),
            self.training.describe(),
            *unseen * bool(self.valid_unseen),
        ]
        return "\n".join([*lines, f"{'Refreshed' if self.refreshed else 'Wrote'} {self.kb} in {self.seconds:.1f} s."])


def embed_kb(
    sources: Any,
    kb: Path,
    read: ReadOptions = _READ,
    settings: EmbedSettings = _SETTINGS,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> EmbedSummary | None:
    """Read, train and index, then switch the result in. Under torchrun, only the first worker gets the summary."""
    kb, report = Path(kb), progress or silent
    sources = list(sources) if isinstance(sources, Iterator) else sources

    def lead(workers: Workers) -> EmbedSummary:
        started = time.monotonic()
        report("Reading the graph", 0, None)
        graph, summary = reading.read_graph(sources, refresh.with_stored_mapping(read, sources, kb))
        valid, unseen = _held_out(graph, settings, read)
        with store.write(kb) as transaction:
            old = transaction.entries.get("graph")
            refreshed = old is not None and refresh.is_refresh(old["info"], sources, summary)
            same = _same_graph(transaction, graph, overwrite, refreshed) if old else None
            part = transaction.new_part("graph")
            part.info["input_hashes"] = summary.input_hashes
            refresh.remember(part.info, sources, summary, same.info if same else {})
            # Refreshed tables say all that there is to say, unless the last run also had a file of names.
            if same and not (refreshed and same.info["input_hashes"].keys() <= summary.input_hashes.keys()):
                # The facts keep their numbering, and the nodes their names.
                graph = relabelled(Graph.load(same), graph, has_names_file=read.names is not None)
                summary = reading.reworded(summary, graph)
                valid, unseen = _held_out(graph, settings, read)
                Removals(same).save(part)
            graph.save(part)
            del graph, same  # From here on it is mapped from disk, which leaves the memory to the vectors.
            pa.default_memory_pool().release_unused()
            training = _put_vectors(transaction, settings, valid, report, workers)
        return EmbedSummary(str(kb), summary, training, unseen, time.monotonic() - started, refreshed)

    return _with_workers(lead, kb, settings)


def retrain_kb(
    kb: Path, read: ReadOptions = _READ, settings: EmbedSettings = _SETTINGS, progress: Progress = silent
) -> EmbedSummary | None:
    """Learn the stored graph's vectors afresh, and keep everything else. `read` is about the validation file."""
    kb = Path(kb)

    def lead(workers: Workers) -> EmbedSummary:
        started = time.monotonic()
        missing = KgqaError(f"There is no graph in {kb} to retrain. Make one with `kgqa embed-kb GRAPH`.")
        if not (kb / store.MANIFEST).is_file():  # Before the lock makes the folder.
            raise missing
        with store.write(kb) as transaction:
            if "graph" not in transaction.entries:
                raise missing
            valid, unseen = _held_out(Graph.load(transaction.read("graph")), settings, read)
            training = _put_vectors(transaction, settings, valid, progress, workers)
        return EmbedSummary(str(kb), None, training, unseen, time.monotonic() - started)

    return _with_workers(lead, kb, settings)


def _with_workers(lead: Callable[[Workers], EmbedSummary], kb: Path, settings: EmbedSettings) -> EmbedSummary | None:
    """The first worker runs `lead`, and any others help with its training."""
    with join() as workers:
        if workers.leads:
            summary = lead(workers)
            checkpoint.discard(kb / checkpoint.FOLDER)
            return summary
        from kg_embed.training.train import assist

        try:
            assist(settings, kb / checkpoint.FOLDER, workers)
        except OSError as error:
            raise KgqaError(f"Worker {workers.rank} could not write to {kb}: {error}") from error
    return None


def _held_out(graph: Graph, settings: EmbedSettings, read: ReadOptions) -> tuple[np.ndarray | None, int]:
    if settings.valid is None:
        return None, 0
    from kg_embed.prediction.evaluation import read_held_out

    return read_held_out(
        graph, settings.valid, replace(read, names=None, descriptions=None, mapping=None, write_mapping=None)
    )


def _same_graph(transaction: store.Transaction, graph: Graph, overwrite: bool, refreshed: bool) -> Part | None:
    """The stored graph part, if it has the same facts. Any other must be one that may be replaced."""
    try:
        stored = transaction.read("graph")
        if have_same_facts(Graph.load(stored), graph):
            return stored
    except DamagedError:
        if not (overwrite or refreshed):
            raise
    if not refreshed:
        if not overwrite:
            raise KgqaError(
                f"{transaction.folder} holds a different graph. Add facts to it with `kgqa update`, choose another "
                "--kb, or replace it and its trained ranker with --overwrite."
            )
        transaction.drop("ranker")
    return None


def _put_vectors(
    transaction: store.Transaction,
    settings: EmbedSettings,
    valid: np.ndarray | None,
    progress: Progress,
    workers: Workers,
) -> Training:
    progress("Preparing to train", 0, None)
    from kg_embed.training.train import train_vectors

    graph, folder = Graph.load(transaction.read("graph")), transaction.folder / checkpoint.FOLDER
    embedding = train_vectors(graph, settings, valid, folder, progress, workers)
    training = embedding.training
    progress("Indexing the vectors", 0, None)
    part = transaction.new_part("vectors", built_from=["graph"])
    part.info |= asdict(training)
    part.put_array("entities", embedding.entities)
    part.put_array("relations", embedding.relations)
    if valid is not None:  # The predictor learns from them how missing facts look.
        part.put_array("valid", valid)
    is_large = embedding.entities.nbytes > 100e6
    del embedding, graph
    if is_large:  # PyKEEN's loop and its callbacks refer to each other, and to the table. Finding them takes a second.
        gc.collect()
    build_indexes(part.folder, settings.model)
    return training
