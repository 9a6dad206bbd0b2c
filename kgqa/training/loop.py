"""The training loop: interleaved tasks, early stopping and checkpoints, alone or under torchrun."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel

from kg_embed.progress import Progress, silent
from kgqa.training.checkpoints import read_checkpoint, write_checkpoint
from kgqa.training.examples import Examples
from kgqa.training.objective import Objective

log = logging.getLogger("kgqa")
T = TypeVar("T")
Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Source:
    data: Examples
    epochs: float
    batch_size: int
    weight: float = 1.0  # Equation 9's lambda.


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    checks: int = 4  # How often dev quality is measured and a checkpoint is written.
    patience: int = 2
    seed: int = 0
    sentence_rate: float = 1.0  # Of the sentence adapter, relative to the rest.
    blend: float = 0.0  # The share of the starting weights in the result.


def fit(
    objective: Objective,
    sources: list[Source],
    schedule: Schedule,
    measure: Callable[[], float],
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> None:
    """Leaves the network with the weights for which `measure` was highest, blended with its first."""
    plan = _plan(sources, schedule.seed)
    named: Weights = {name: parameter for name, parameter in objective.named_parameters() if parameter.requires_grad}
    start = {name: parameter.detach().cpu().clone() for name, parameter in named.items()}
    optimiser, rates = _optimiser(objective, named, schedule)
    rank, workers = (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
    state = _from_leader(read_checkpoint(checkpoint) if checkpoint and not rank else {})
    done, best_score, checks_without_gain = state["progress"].tolist() if state else (0, -math.inf, 0)
    best = _section(state, "best/")
    if state:
        log.info("Resuming from step %d of %d.", done, len(plan))
        objective.load_state_dict(_section(state, "now/"), strict=False)
        moments = {at: kept for at, name in enumerate(named) if (kept := _section(state, f"adam/{name}/"))}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    model = (
        DistributedDataParallel(objective, find_unused_parameters=True, broadcast_buffers=False)
        if workers > 1
        else objective
    )

    stops = {math.ceil(len(plan) * check / schedule.checks) for check in range(1, schedule.checks + 1)}
    for step in range(int(done), len(plan)):
        if checks_without_gain >= schedule.patience:
            break
        source, picks = plan[step]
        random = np.random.default_rng([schedule.seed, step, rank])
        torch.manual_seed(random.integers(1 << 60))
        ramp = _ramp(step, len(plan)) if objective.preset.warms_up_and_decays else 1
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * ramp
        model.train()
        mine = picks[rank::workers] if len(picks) >= workers else picks
        (source.weight * model(source.data, [source.data.examples[at] for at in mine], random)).backward()
        if objective.preset.largest_gradient:
            torch.nn.utils.clip_grad_norm_(named.values(), objective.preset.largest_gradient)
        optimiser.step()
        optimiser.zero_grad()
        progress("Training the ranker", step + 1, len(plan))
        if step + 1 in stops:
            now = {name: parameter.detach().cpu().clone() for name, parameter in named.items()}
            score = _from_leader(measure())
            checks_without_gain += 1
            if score >= best_score:
                best, best_score, checks_without_gain = now, score, 0
            if checkpoint and not rank:
                state = {"progress": torch.tensor([step + 1, best_score, checks_without_gain], dtype=torch.float64)}
                state |= {f"now/{k}": v for k, v in now.items()} | {f"best/{k}": v.clone() for k, v in best.items()}
                state |= {f"adam/{n}/{k}": v.cpu() for n, p in named.items() for k, v in optimiser.state[p].items()}
                write_checkpoint(checkpoint, state)
    objective.load_state_dict(
        {name: value.lerp(start[name], schedule.blend) for name, value in best.items()}, strict=False
    )


def _plan(sources: list[Source], seed: int) -> list[tuple[Source, np.ndarray]]:
    """Every batch of the run, each source's spread evenly over it."""
    random, timed = np.random.default_rng(seed), []
    for source in (source for source in sources if source.data.examples):
        count = len(source.data.examples)
        order = np.concatenate([random.permutation(count) for _ in range(math.ceil(source.epochs))])
        order = order[: math.ceil(source.epochs * count)]
        batches = np.array_split(order, math.ceil(len(order) / min(source.batch_size, count)))
        timed += [((at + random.random()) / len(batches), source, batch) for at, batch in enumerate(batches)]
    return [(source, batch) for _, source, batch in sorted(timed, key=lambda item: item[0])]


def _optimiser(objective: Objective, named: Weights, schedule: Schedule) -> tuple[torch.optim.Optimizer, list[float]]:
    """The optimiser, and the peak learning rate of each of its groups.

    A group holds neighbours in `named`, so that the optimiser numbers the parameters in the order of `named`.
    """

    def rate(name: str) -> float:
        if name.endswith((".columns", ".backbones")):  # A handful of weights that may have far to go.
            return 20.0
        return schedule.sentence_rate if ".sentences.words.bert." in name else 1.0

    runs = [(factor, [named[name] for name in names]) for factor, names in groupby(named, rate)]
    groups = [{"params": parameters} for _, parameters in runs]
    kind = getattr(torch.optim, objective.preset.optimiser)
    optimiser = kind(groups, weight_decay=objective.preset.weight_decay, fused=True)
    return optimiser, [schedule.learning_rate * factor for factor, _ in runs]


def _ramp(step: int, steps: int) -> float:
    """The share of the peak learning rate. It rises over the first 6% of the steps, and falls over the last 70%."""
    return min((step + 1) / (0.06 * steps + 1), (steps - step) / (0.7 * steps), 1)


def _section(state: Weights, prefix: str) -> Weights:
    return {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}


def _from_leader(value: T) -> T:
    """Under torchrun, the first worker's value, so that all take the same decision."""
    values = [value]
    if distributed.is_initialized():
        distributed.broadcast_object_list(values)
    return values[0]
