"""Graph files in, knowledge base out."""

import gc
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed import reading
from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.indexing import build_indexes
from kg_embed.progress import Progress, silent
from kg_embed.reading import ReadOptions, ReadSummary
from kg_embed.settings import EmbedSettings, Training
from kg_embed.storage import store
from kg_embed.training import checkpoint
from kg_embed.training.workers import Workers, join

_READ, _SETTINGS = ReadOptions(), EmbedSettings()


@dataclass(frozen=True)
class EmbedSummary:
    kb: str
    read: ReadSummary
    training: Training
    valid_unseen: int  # Validation facts that could not be ranked.
    seconds: float

    def describe(self) -> str:
        unseen = [f"Validation facts left out for an unknown entity or relation: {self.valid_unseen:,}."]
        lines = [self.read.describe(), self.training.describe(), *unseen * bool(self.valid_unseen)]
        return "\n".join([*lines, f"Wrote {self.kb} in {self.seconds:.1f} s."])


def embed_kb(
    sources: Any,
    kb: Path,
    read: ReadOptions = _READ,
    settings: EmbedSettings = _SETTINGS,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> EmbedSummary | None:
    """Read, train and index, then switch the result in. Under torchrun, only the first worker gets the summary."""
    kb = Path(kb)
    with join() as workers:
        if workers.leads:
            return _lead(sources, kb, read, settings, overwrite, progress or silent, workers)
        from kg_embed.training.train import assist

        try:
            assist(settings, kb / checkpoint.FOLDER, workers)
        except OSError as error:
            raise KgqaError(f"Worker {workers.rank} could not write to {kb}: {error}") from error
    return None


def _lead(
    sources: Any,
    kb: Path,
    read: ReadOptions,
    settings: EmbedSettings,
    overwrite: bool,
    progress: Progress,
    team: Workers,
) -> EmbedSummary:
    started = time.monotonic()
    progress("Reading the graph", 0, None)
    graph, summary = reading.read_graph(sources, read)
    valid, unseen = None, 0
    if settings.valid is not None:
        from kg_embed.prediction.evaluation import read_held_out

        valid, unseen = read_held_out(graph, settings.valid, replace(read, names=None, descriptions=None))
    with store.write(kb) as transaction:
        if "graph" in transaction.entries and not _holds(transaction, graph, overwrite):
            if not overwrite:
                raise KgqaError(
                    f"{kb} holds a different graph. Add facts to it with `kgqa update`, choose another --kb, or "
                    "replace it and its trained ranker with --overwrite."
                )
            transaction.drop("ranker")
        part = transaction.new_part("graph")
        part.info["input_hashes"] = summary.input_hashes
        graph.save(part)
        del graph  # From here on it is mapped from disk, which leaves the memory to the vectors.
        pa.default_memory_pool().release_unused()

        progress("Preparing to train", 0, None)
        from kg_embed.training.train import train_vectors

        folder = kb / checkpoint.FOLDER
        embedding = train_vectors(Graph.load(transaction.read("graph")), settings, valid, folder, progress, team)
        training = embedding.training
        progress("Indexing the vectors", 0, None)
        part = transaction.new_part("vectors", built_from=["graph"])
        part.info |= asdict(training)
        part.put_array("entities", embedding.entities)
        part.put_array("relations", embedding.relations)
        del embedding
        gc.collect()  # PyKEEN's loop and its callbacks refer to each other, and to the table.
        build_indexes(part.folder, settings.model)
    checkpoint.discard(folder)
    return EmbedSummary(str(kb), summary, training, unseen, time.monotonic() - started)


def _holds(transaction: store.Transaction, graph: Graph, overwrite: bool) -> bool:
    """Whether the stored graph has the same facts. After an update, it numbers them differently."""
    try:
        old = Graph.load(transaction.read("graph"))
    except (KgqaError, FileNotFoundError) as error:
        if overwrite:
            return False
        raise KgqaError(f"{transaction.folder} is damaged. Replace it with --overwrite. ({error})") from error
    if old.num_facts != graph.num_facts:
        return False

    def numbers(stored: pa.Table, fresh: pa.Table) -> np.ndarray:
        if stored["id"].equals(fresh["id"]):
            return np.arange(len(fresh), dtype=np.int32)
        return pc.index_in(stored["id"], fresh["id"]).fill_null(-1).to_numpy()

    nodes, relations = numbers(old.nodes, graph.nodes), numbers(old.relations, graph.relations)
    facts, wanted = old.facts(), graph.facts()
    for column, renumber in enumerate((nodes, relations, nodes)):
        facts[:, column] = renumber[facts[:, column]]
    return np.array_equal(facts, wanted) or np.array_equal(facts[np.lexsort(facts.T[::-1])], wanted)
