"""Where training runs. Embedding and the ranker both choose here."""

import logging
from functools import cache

import torch

from kg_embed.errors import KgqaError
from kg_embed.training.step import Rule, Tables

GPU_QUALITY_MEASURED = False  # Whether training on a GPU has been shown to give the quality that the CPU gives.
_CPU = torch.device("cpu")


def choose_device(name: str, local_rank: int = 0, needs_kernel: bool = False) -> torch.device:
    """`name` is auto, cpu or cuda. `auto` takes a GPU only where it is known to work.

    `needs_kernel` says that the work cannot run on a GPU without our Triton kernel.
    """
    if name == "cpu" or (name == "auto" and not (GPU_QUALITY_MEASURED and torch.cuda.is_available())):
        return _CPU
    if not torch.cuda.is_available():
        raise KgqaError("--device cuda was asked for, but PyTorch sees no GPU. Use --device cpu.")
    gpu = torch.device("cuda", local_rank % torch.cuda.device_count())
    if (name == "auto" or needs_kernel) and (problem := _kernel_problem(gpu)):
        if name != "auto":
            raise KgqaError(f"The GPU's kernel does not compile here ({problem}). Use --device cpu.")
        logging.getLogger("kgqa").info("Using the CPU, since the GPU's kernel does not compile here (%s).", problem)
        return _CPU
    return gpu


@cache
def _kernel_problem(gpu: torch.device) -> str | None:
    """Train on one fact. That needs Triton, a C compiler, Python's headers and a GPU that Triton supports."""
    try:
        from kg_embed.training.gpu_kernel import train_bucket

        tables = Tables(*(torch.ones(shape, device=gpu) for shape in ((2, 32), (1, 32), (2,), (1,))))
        facts, pool = (torch.tensor(rows, dtype=torch.int32, device=gpu) for rows in ([[0, 0, 1]], [0, 1]))
        train_bucket(tables, facts, pool, 2, Rule(margin=1.0, temperature=1.0, rate=0.1), seed=0)
    except Exception as error:  # Each missing piece raises an error of its own kind.
        return f"{type(error).__name__}: {str(error).strip()[:200]}"
    return None
