"""`kgqa train`: adapt a ranker, and install it only if it is no worse on dev than the one in use."""

import copy
import hashlib
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from kg_embed.errors import KgqaError
from kg_embed.machine import cache_folder
from kg_embed.progress import Progress, silent
from kg_embed.storage import store
from kg_embed.training.device import choose_device
from kg_embed.training.workers import join
from kgqa.answering.index import Index
from kgqa.ranker.config import PAPER, VIEWS
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.stored import SHIPPED, StoredRanker
from kgqa.training import validation
from kgqa.training.examples import FactSet, SentenceSet
from kgqa.training.loop import Schedule, fit
from kgqa.training.objective import Objective
from kgqa.training.opinions import weigh_opinions
from kgqa.training.options import DevScore, TrainOptions, TrainReport
from kgqa.training.tasks import (
    CANDIDATES,
    GENERATED,
    LabelledTask,
    read_paraphrases,
    read_tasks,
    with_columns,
    with_sample,
)
from kgqa.training.word_vectors import read_word_vectors

_CPU_STEPS = 64
_GENERATED_BLEND = 0.5  # Generated questions are narrower than real ones, which full training would partly forget.


def train(
    options: TrainOptions,
    out: Path,
    index: Index | None,
    start: StoredRanker,
    progress: Progress = silent,
) -> TrainReport | None:
    """Under torchrun, only the first worker writes and reports."""
    device = choose_device(options.device, int(os.environ.get("LOCAL_RANK", 0)))
    with join(device if device.type == "cuda" else None) as workers, torch.random.fork_rng(), ExitStack() as stack:
        torch.manual_seed(options.seed)
        start = StoredRanker.open(SHIPPED) if options.fresh else start
        if not options.from_scratch and not options.features:
            options = replace(options, features=list(start.config.features))
        network = _network(options, start)
        tasks = read_tasks(options, index, start, network.knowledge_width)
        if tasks[0].name == GENERATED and start.config.labelled_facts and not options.from_scratch:
            raise KgqaError(
                "This ranker has learned from labelled questions, and generated ones could undo that. "
                "Give --facts, or --fresh to start again from the shipped weights."
            )
        sources = [task.source for task in tasks] + read_paraphrases(options, tasks)
        transaction = stack.enter_context(store.write(out)) if workers.leads else None

        held = store.Snapshot.open(out) if (out / store.MANIFEST).is_file() else None
        in_use = held and (StoredRanker.within(held) or (StoredRanker.open(SHIPPED) if "graph" in held.parts else None))
        rival = in_use or start
        before = _measure_rival(rival, tasks, options, device)
        objective = Objective(network.to(device), _CPU_STEPS if device.type == "cpu" else 2048, CANDIDATES)
        _prepare(network, tasks, options)
        preset = network.config.preset
        rate = preset.generated_learning_rate if tasks[0].name == GENERATED else preset.learning_rate
        checks = int(np.clip(max(source.epochs for source in sources), 3, 20))
        checkpoint = _checkpoint(options, start, tasks)
        blend = _GENERATED_BLEND if tasks[0].name == GENERATED and not options.from_scratch else 0.0
        schedule = Schedule(rate, checks, patience=preset.patience, seed=options.seed, blend=blend)
        fit(objective, sources, schedule, lambda: _mean(_measure(objective, tasks)), checkpoint, progress)
        if not transaction:
            return None
        after = _finish(objective, tasks)
        installed = _mean(after) >= _mean(before) or (not in_use and not preset.pretrained)
        if installed or not held:
            (network.stored() if installed else rival).save(transaction)
    checkpoint.unlink(missing_ok=True)
    scores = [
        DevScore(
            task.name,
            "accuracy" if isinstance(task.dev, FactSet) else "map",
            len(task.source.data.examples),
            len(task.dev.examples),
            task.left_out,
            *(validation.quality(task.dev, predictions) for _, predictions in pair),
        )
        for task, *pair in zip(tasks, before, after, strict=True)
    ]
    return TrainReport(str(out), installed, scores)


Measured = list[tuple[LabelledTask, validation.Predictions]]


def _measure(objective: Objective, tasks: list[LabelledTask]) -> Measured:
    return [(task, validation.predict(objective, task.dev)) for task in tasks]


def _measure_rival(
    rival: StoredRanker, tasks: list[LabelledTask], options: TrainOptions, device: torch.device
) -> Measured:
    """It reads its own feature columns, if the files have them."""
    config = rival.config
    if list(config.features) != list(options.features):
        try:
            tasks = [with_columns(task, list(config.features), options.encoding) for task in tasks]
        except KgqaError:
            config = replace(config, features={})
    return _measure(Objective(Network.load(rival, config).to(device)), tasks)


def _mean(measured: Measured) -> float:
    return float(np.mean([validation.quality(task.dev, predictions) for task, predictions in measured]))


def _network(options: TrainOptions, start: StoredRanker) -> Network:
    if unknown := set(options.without_views) - set(VIEWS):
        raise KgqaError(f"There is no view called {min(unknown)}. The views are {', '.join(VIEWS)}.")
    config = replace(PAPER, fact_backbone=start.config.fact_backbone) if options.from_scratch else start.config
    config = replace(config, views=tuple(view for view in config.views if view not in options.without_views))
    if options.sentences and options.task != "facts" and list(options.features) != list(config.features):
        config = replace(config, features=dict.fromkeys(options.features, (0.0, 1.0)))
    if not options.from_scratch:
        if options.word_vectors:
            raise KgqaError("--word-vectors goes with --preset paper.")
        return Network.load(start, config)
    if not options.word_vectors:
        return Network(config)
    vocabulary, vectors = read_word_vectors(Path(options.word_vectors), options.encoding)
    return Network(config, vocabulary, torch.from_numpy(vectors))


def _prepare(network: Network, tasks: list[LabelledTask], options: TrainOptions) -> None:
    """Settle what stays frozen, and the columns' scales."""
    sentences = [task for task in tasks if isinstance(task.dev, SentenceSet)]
    if not options.from_scratch and len(sentences) in (0, len(tasks)):
        network.shared.requires_grad_(False)  # The other task, which is not being trained, relies on them.
    if sentences:
        values = np.arcsinh(np.concatenate([e.features for task in sentences for e in task.source.data.examples]))
        scales = zip(values.mean(axis=0).tolist(), (values.std(axis=0) + 1e-6).tolist(), strict=True)
        network.configure(features=dict(zip(network.config.features, scales, strict=True)))


def _finish(objective: Objective, tasks: list[LabelledTask]) -> Measured:
    """Refit the opinions on sentences, and the similarity matrix if that helps. Then calibrate on real questions."""
    if objective.preset.pretrained and (dev := [task.dev for task in tasks if isinstance(task.dev, SentenceSet)]):
        weigh_opinions(objective, dev)
    network, measured = objective.network, _measure(objective, tasks)
    if samples := list(filter(None, (with_sample(task, 600 // len(tasks)) for task in tasks))):
        kept = copy.deepcopy(network.facts.similarity)
        validation.fit_similarity(objective, samples)
        if _mean(refitted := _measure(objective, tasks)) >= _mean(measured):
            measured = refitted
        else:
            network.facts.similarity = kept
    for name, kind in (("facts", FactSet), ("sentences", SentenceSet)):
        if real := [p for task, p in measured if isinstance(task.dev, kind) and task.name != GENERATED]:
            fitted = validation.calibrate(
                validation.Predictions.joined(real), kind is FactSet, network.config.calibration[name]
            )
            labelled = network.config.labelled_facts or kind is FactSet
            network.configure(calibration=network.config.calibration | {name: fitted}, labelled_facts=labelled)
    return measured


def _checkpoint(options: TrainOptions, start: StoredRanker, tasks: list[LabelledTask]) -> Path:
    """Named after everything that decides the run, so that only the same run resumes it."""
    digest = hashlib.sha256(f"{replace(options, facts=(), sentences=(), features=())} {start.digest}".encode())
    for task in tasks:
        for example in task.source.data.examples:
            digest.update(repr(example).encode())
    cache_folder().mkdir(parents=True, exist_ok=True)
    return cache_folder() / f"training-{digest.hexdigest()[:32]}.safetensors"
