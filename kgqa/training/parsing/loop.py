"""The parser's training loop. It resumes from its checkpoint, and ends with a running mean of its weights."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from kg_embed.progress import Progress, silent
from kg_embed.storage.files import replacing
from kgqa.ranker.parser.network import ParserNetwork
from kgqa.training.parsing.batches import ParseBatch, Placed, collate
from kgqa.training.parsing.examples import ParseSet
from kgqa.training.parsing.objective import Losses, ParseObjective

log = logging.getLogger("kgqa")
_SORTED_TOGETHER = 4  # Batches that are drawn at once and then split by size, which saves padding.
_ADAPTER_RATE, _WARM_UP, _AVERAGED = 0.5, 0.06, 0.1


@dataclass(frozen=True)
class ParseSchedule:
    steps: int
    batch_size: int
    learning_rate: float
    checks: int = 4  # How often dev is measured and a checkpoint is written.
    seed: int = 0
    loaders: int = 0  # Processes that make batches.


class Corpus:
    """Named groups of sets, with one table of all their names. `embed` turns texts into unit vectors."""

    def __init__(self, groups: Mapping[str, Sequence[ParseSet]], embed: Callable[[list[str]], np.ndarray]) -> None:
        self.names, self.groups = [""], {name: list[Placed]() for name in groups}
        ends: list[tuple[list[str], list[str]]] = [([], [])]
        for name, sets in groups.items():
            for each in sets:
                self.groups[name] += [Placed(example, len(self.names)) for example in each.examples]
                self.names += each.names
                ends += each.ends
        texts = {text: at for at, text in enumerate(dict.fromkeys(t for pair in ends for end in pair for t in end))}
        rows = [[texts[text] for text in end] for pair in ends for end in pair]
        flat, starts = [at for row in rows for at in row], np.cumsum([0, *map(len, rows[:-1])])
        means = torch.nn.functional.embedding_bag(
            torch.tensor(flat), torch.from_numpy(embed(list(texts))), torch.from_numpy(starts)
        )
        self.ends = torch.nn.functional.normalize(means, dim=1).half().unflatten(0, (-1, 2))


class _Batches(Dataset):
    """Each step's batch depends on the seed and the step alone."""

    def __init__(self, corpus: Corpus, shares: Mapping[str, float], schedule: ParseSchedule, mask_id: int) -> None:
        self.groups = [corpus.groups[name] for name in shares]
        self.shares = np.array(list(shares.values())) / sum(shares.values())
        self.schedule, self.mask_id = schedule, mask_id

    def __getitem__(self, step: int) -> ParseBatch:
        size, (draw, place) = self.schedule.batch_size, divmod(step, _SORTED_TOGETHER)
        rng = np.random.default_rng([self.schedule.seed, draw])
        counts = rng.multinomial(size * _SORTED_TOGETHER, self.shares)
        drawn = [
            group[at] for group, n in zip(self.groups, counts, strict=True) for at in rng.integers(len(group), size=n)
        ]
        drawn.sort(key=lambda placed: len(placed.example.traits))
        start = size * rng.permutation(_SORTED_TOGETHER)[place]
        return collate(drawn[start : start + size], np.random.default_rng([self.schedule.seed, step, 1]), self.mask_id)


def fit_parser(
    network: ParserNetwork,
    corpus: Corpus,
    shares: Mapping[str, float],
    schedule: ParseSchedule,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> None:
    """Batches are drawn from the groups in `shares`. The corpus's other groups are dev, and are measured and logged."""
    device = next(network.parameters()).device
    objective = ParseObjective(network, corpus.names, corpus.ends).to(device)
    adapters = list(network.backbone.parameters())
    others = [parameter for name, parameter in network.named_parameters() if not name.startswith("backbone.")]
    optimiser = torch.optim.AdamW(
        [{"params": adapters}, {"params": others}], betas=(0.9, 0.98), weight_decay=0.05, fused=True
    )
    parameters: list[Tensor] = [*adapters, *others]
    mean, done = [parameter.detach().clone() for parameter in parameters], 0
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        mean, done = saved["mean"], saved["done"]
        log.info("Resuming from step %d of %d.", done, schedule.steps)
    steps = range(done, schedule.steps)
    batches = _Batches(corpus, shares, schedule, network.tokens.mask)
    loader = DataLoader(batches, None, sampler=steps, num_workers=schedule.loaders, pin_memory=device.type == "cuda")
    for step, batch in zip(steps, loader, strict=True):
        ramp = min((step + 1) / (_WARM_UP * schedule.steps), 1.05 - step / schedule.steps)
        for group, rate in zip(optimiser.param_groups, (_ADAPTER_RATE, 1), strict=True):
            group["lr"] = schedule.learning_rate * rate * ramp
        losses = _run(objective.train(), batch)
        losses.total.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 2.0)
        optimiser.step()
        optimiser.zero_grad()
        with torch.no_grad():
            torch._foreach_lerp_(mean, parameters, min(1.0, 1 / (_AVERAGED * (step + 1))))
        progress("Training the parser", step + 1, schedule.steps)
        if (step + 1) * schedule.checks // schedule.steps > step * schedule.checks // schedule.steps:
            log.info("Step %d, loss %.2f. %s", step + 1, losses.total.item(), _report(objective, corpus, shares))
            if checkpoint:
                state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "mean": mean}
                with replacing(checkpoint) as path:
                    torch.save(state | {"done": step + 1}, path)
    with torch.no_grad():
        torch._foreach_copy_(parameters, mean)
    log.info("With the mean weights: %s", _report(objective, corpus, shares))


def _run(objective: ParseObjective, batch: ParseBatch) -> Losses:
    device = objective.ends.device
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
        return objective(ParseBatch(*(tensor.to(device, non_blocking=True) for tensor in batch)))


@torch.no_grad()
def _report(objective: ParseObjective, corpus: Corpus, trained: Mapping[str, float]) -> str:
    """For each dev group: how often greedy decoding writes just the right program, and the checker's accuracy."""
    lines = []
    for name, group in corpus.groups.items():
        if name not in trained and group:
            losses = [_run(objective.eval(), collate(group[at : at + 128])) for at in range(0, len(group), 128)]
            exact, checked = torch.cat([part.exact for part in losses]), torch.stack([part.checked for part in losses])
            lines.append(f"{name} {exact.float().mean():.3f} (checker {checked.mean():.2f})")
    return ", ".join(lines)
