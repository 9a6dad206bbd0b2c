"""Training a ranker, and installing it only if it is no worse on dev than the one in use."""

import copy
import hashlib
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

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
from kgqa.training import labels as labelling
from kgqa.training import validation
from kgqa.training.choosing import GraphLabels
from kgqa.training.examples import FactSet, SentenceSet
from kgqa.training.labels import Label
from kgqa.training.loop import Schedule, Source, fit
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


class _Fitted(NamedTuple):
    ranker: StoredRanker
    is_no_worse: bool  # On dev, than the one in use.
    scores: list[DevScore]
    checkpoint: Path


def fit_ranker(
    options: TrainOptions,
    out: Path,
    index: Index | None,
    start: StoredRanker,
    labels: dict[str, list[Label]],
    progress: Progress = silent,
) -> TrainReport | None:
    """`labels` are the questions about the graph, by file. Under torchrun, the first worker alone tunes the parser."""
    device = choose_device(options.device, int(os.environ.get("LOCAL_RANK", 0)))
    with join(device if device.type == "cuda" else None) as workers, torch.random.fork_rng(), ExitStack() as stack:
        torch.manual_seed(options.seed)
        start = StoredRanker.open(SHIPPED) if options.fresh else start
        if not options.from_scratch and not options.features:
            options = replace(options, features=list(start.config.features))
        network, graph_labels = _network(options, start), None
        questions = {name: [label.question for label in group] for name, group in labels.items()}
        if index and labels and not options.from_scratch:
            graph_labels = GraphLabels(index, start, labels, options.seed, progress)
            questions = graph_labels.for_the_network()
        tasks = read_tasks(options, index, start, network.knowledge_width, questions)
        paraphrases = read_paraphrases(options, tasks)
        transaction = stack.enter_context(store.write(out)) if workers.leads else None

        held = store.Snapshot.open(out) if (out / store.MANIFEST).is_file() else None
        in_use = held and (StoredRanker.within(held) or (StoredRanker.open(SHIPPED) if "graph" in held.parts else None))
        rival, fitted = in_use or start, None
        if tasks:
            fitted = _fit_network(network, start, rival, tasks, paraphrases, options, device, workers.leads, progress)
        if not transaction:
            return None
        is_first_of_its_kind = not in_use and not network.config.preset.pretrained
        chosen = fitted.ranker if fitted and (fitted.is_no_worse or is_first_of_its_kind) else None
        scores = fitted.scores if fitted else []
        if graph_labels:
            # Whole answers say nothing about sentences, so a network that learned those too is taken or left whole.
            has_sentences = any(isinstance(task.dev, SentenceSet) for task in tasks)
            networks = [*filter(None, [chosen]), *[start] * (not (has_sentences and chosen))]
            chosen, whole = graph_labels.choose(networks, rival, options, device, progress)
            scores += whole
        if chosen or not held:
            (chosen or rival).save(transaction)
    if fitted:
        fitted.checkpoint.unlink(missing_ok=True)
    return TrainReport(str(out), chosen is not None, scores)


def _fit_network(
    network: Network,
    start: StoredRanker,
    rival: StoredRanker,
    tasks: list[LabelledTask],
    paraphrases: list[Source],
    options: TrainOptions,
    device: torch.device,
    leads: bool,
    progress: Progress,
) -> _Fitted | None:
    """Only the worker that leads gets the result."""
    before = _measure_rival(rival, tasks, options, device)
    objective = Objective(network.to(device), _CPU_STEPS if device.type == "cpu" else 2048, CANDIDATES)
    _prepare(network, tasks, options)
    preset, sources = network.config.preset, [task.source for task in tasks] + paraphrases
    checks = int(np.clip(max(source.epochs for source in sources), 3, 20))
    checkpoint = _checkpoint(options, start, tasks)
    schedule = Schedule(preset.learning_rate, checks, patience=preset.patience, seed=options.seed)
    fit(objective, sources, schedule, lambda: _mean(_measure(objective, tasks)), checkpoint, progress)
    if not leads:
        return None
    after = _finish(objective, tasks)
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
    ranker = replace(network.stored(), own_parser=start.own_parser)
    return _Fitted(ranker, _mean(after) >= _mean(before), scores, checkpoint)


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
            network.configure(calibration=network.config.calibration | {name: fitted})
    facts = [task for task in tasks if isinstance(task.dev, FactSet) and task.name != GENERATED]
    if sum(len(task.source.data.examples) + len(task.dev.examples) for task in facts) >= labelling.LEAST_TO_TRAIN:
        network.configure(labelled_facts=True)
    return measured


def _checkpoint(options: TrainOptions, start: StoredRanker, tasks: list[LabelledTask]) -> Path:
    """Named after everything that decides the run, so that only the same run resumes it."""
    digest = hashlib.sha256(f"{replace(options, facts=(), sentences=(), features=())} {start.digest}".encode())
    for task in tasks:
        for example in task.source.data.examples:
            digest.update(repr(example).encode())
    cache_folder().mkdir(parents=True, exist_ok=True)
    return cache_folder() / f"training-{digest.hexdigest()[:32]}.safetensors"
