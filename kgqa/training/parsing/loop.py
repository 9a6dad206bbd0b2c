"""The parser's training loop. It resumes from its checkpoint, and ends with a running mean of its weights."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.data import DataLoader, Dataset

from kg_embed.progress import Progress, silent
from kg_embed.storage.files import replacing
from kgqa.ranker.parser.network import ParserNetwork
from kgqa.training.parsing.batches import ParseBatch, collate
from kgqa.training.parsing.corpus import Corpus
from kgqa.training.parsing.objective import Losses, ParseObjective

log = logging.getLogger("kgqa")
_SORTED_TOGETHER = 8  # Batches that are drawn at once and then split by size, which saves padding.
_MOST_DEV = 1200  # Examples of each dev group that are measured.
_ADAPTER_PACE, _WARM_UP, _AVERAGED = 0.5, 0.03, 0.06


@dataclass(frozen=True)
class ParseSchedule:
    steps: int
    batch_size: int
    learning_rate: float
    checks: int = 4  # How often dev is measured and a checkpoint is written.
    seed: int = 0
    loaders: int = 0  # Processes that make batches.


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
    objective = ParseObjective(network, corpus.terms)
    optimisers, parameters = _optimisers(network), list[Tensor](network.parameters())
    mean, done = [parameter.detach().clone() for parameter in parameters], 0
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        mean, done = saved["mean"], saved["done"]
        log.info("Resuming from step %d of %d.", done, schedule.steps)
    steps = range(done, schedule.steps)
    batches = _Batches(corpus, shares, schedule, network.tokens.mask)
    loader = DataLoader(batches, None, sampler=steps, num_workers=schedule.loaders, pin_memory=device.type == "cuda")
    for step, batch in zip(steps, loader, strict=True):
        ramp = min((step + 1) / (_WARM_UP * schedule.steps), 1.05 - step / schedule.steps)
        losses = _run(objective.train(), batch)
        losses.total.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 2.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * group["pace"] * ramp
            optimiser.step()
            optimiser.zero_grad()
        with torch.no_grad():
            torch._foreach_lerp_(mean, parameters, min(1.0, 1 / (_AVERAGED * (step + 1))))
        progress("Training the parser", step + 1, schedule.steps)
        if (step + 1) * schedule.checks // schedule.steps > step * schedule.checks // schedule.steps:
            log.info("Step %d, loss %.2f. %s", step + 1, losses.total.item(), _report(objective, corpus, shares))
            if checkpoint:
                state = {"network": network.state_dict(), "optimisers": [each.state_dict() for each in optimisers]}
                with replacing(checkpoint) as path:
                    torch.save(state | {"mean": mean, "done": step + 1}, path)
    with torch.no_grad():
        torch._foreach_copy_(parameters, mean)
    log.info("With the mean weights: %s", _report(objective, corpus, shares))


def _optimisers(network: ParserNetwork) -> list[torch.optim.Optimizer]:
    """Muon for the large matrices, which it teaches in fewer steps, and AdamW for the adapters and the rest."""
    adapters, matrices, others = (list[Tensor]() for _ in range(3))
    for name, parameter in network.named_parameters():
        is_matrix = parameter.ndim == 2 and min(parameter.shape) >= network.config.width // 2
        (adapters if name.startswith("backbone.") else matrices if is_matrix else others).append(parameter)
    groups = [{"params": adapters, "pace": _ADAPTER_PACE}, {"params": others, "pace": 1.0}]
    return [
        torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.05, fused=True),
        torch.optim.Muon([{"params": matrices, "pace": 1.0}], ns_steps=4, adjust_lr_fn="match_rms_adamw"),
    ]


@cache
def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies such numbers itself. Emulating them would be slower than not using them."""
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def _run(objective: ParseObjective, batch: ParseBatch) -> Losses:
    device = objective.terms.ends.device
    # For texts this short, plain attention is quicker than the fused kernels.
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)), sdpa_kernel(SDPBackend.MATH):
        return objective(ParseBatch(*(tensor.to(device, non_blocking=True) for tensor in batch)))


@torch.no_grad()
def _report(objective: ParseObjective, corpus: Corpus, trained: Mapping[str, float]) -> str:
    """For each dev group: how often greedy decoding writes just the right program, and the checker's accuracy."""
    lines = []
    for name, group in corpus.groups.items():
        if name not in trained and group:
            sample = group[:: 1 + len(group) // _MOST_DEV]
            losses = [_run(objective.eval(), collate(sample[at : at + 32])) for at in range(0, len(sample), 32)]
            exact, checked = torch.cat([part.exact for part in losses]), torch.stack([part.checked for part in losses])
            lines.append(f"{name} {exact.float().mean():.3f} (checker {checked.mean():.2f})")
    return ", ".join(lines)
