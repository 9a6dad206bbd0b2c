"""From a graph to its vectors."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from kg_embed.graph import Graph
from kg_embed.progress import Progress, silent
from kg_embed.settings import EmbedSettings, Training
from kg_embed.training.checkpoint import Checkpoint, discard
from kg_embed.training.job import Job
from kg_embed.training.link_test import LinkTest
from kg_embed.training.partitions import write_buckets
from kg_embed.training.session import Session, pick_device
from kg_embed.training.step import Bucket, entity_facts
from kg_embed.training.workers import ALONE, Workers

_DEFAULTS = EmbedSettings()
_VALIDATION_WORK = 2e10  # Facts times table cells in one validation: a few seconds.


@dataclass(frozen=True)
class Embedding:
    entities: np.ndarray  # (nodes, dim) float32. A literal's row is zero.
    relations: np.ndarray  # (relations, dim). So is that of a relation that leads only to literals.
    training: Training


def train_vectors(
    graph: Graph,
    settings: EmbedSettings = _DEFAULTS,
    valid: np.ndarray | None = None,
    folder: Path | None = None,
    progress: Progress = silent,
    workers: Workers = ALONE,
) -> Embedding:
    """`valid` is (n, 3) held-out facts. With a `folder` for checkpoints, a run that was cut short is resumed."""
    literal = graph.nodes["literal"].to_numpy()
    facts = entity_facts(graph.facts(), literal)
    job = Job.plan(facts, literal, len(graph.relations), valid, settings, workers)
    unused = np.bincount(facts[:, 1], minlength=job.relations) == 0
    device = pick_device(settings, workers)
    job.check_memory(workers, torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else None)
    validate = None
    if valid is not None:
        size = int(np.clip(_VALIDATION_WORK / (job.nodes * job.recipe.dim), 100, 2000))
        test = LinkTest(graph, np.random.default_rng(0).permutation(valid)[:size], [valid])
        validate = partial(test.mrr, job.recipe.model)

    with ExitStack() as stack:
        folder = folder or Path(stack.enter_context(TemporaryDirectory()))
        checkpoint = Checkpoint(folder, job.key)
        checkpoint.restart_if_damaged()
        if not (resumed_after := checkpoint.state.epoch):
            discard(folder)
        folder.mkdir(exist_ok=True)
        job.check_disk(folder)
        bucket = None
        if job.partitions == 1:
            bucket = Bucket(facts, np.flatnonzero(~literal).astype(np.int32))
        else:
            write_buckets(job, facts, literal, checkpoint)
            job.save(folder)
        del facts
        workers.wait()
        session = Session(job, settings, checkpoint, workers)
        session.run(bucket, validate, progress)
        state = checkpoint.state
        entities, relations = session.tables(state.best_generation)
    entities[literal], relations[unused] = 0, 0
    epoch, mrr = (state.best_epoch, state.best_mrr) if job.validates else (job.recipe.epochs, None)
    return Embedding(entities, relations, Training(job.recipe, device.type, epoch, resumed_after, mrr))


def assist(settings: EmbedSettings, folder: Path, workers: Workers) -> None:
    """What the other workers do while the leader is in `train_vectors`."""
    workers.wait()
    job = Job.load(folder)
    Session(job, settings, Checkpoint(folder, job.key), workers).run(None, None, silent)
