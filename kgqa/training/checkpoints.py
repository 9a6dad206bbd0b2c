"""A training run's state on disk, so that the same command can resume it."""

import logging
from pathlib import Path

import torch
import xxhash
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from kg_embed.storage.files import replacing

State = dict[str, Tensor]
_CHECKSUM = "checksum"


def write_checkpoint(path: Path, state: State) -> None:
    with replacing(path) as staging:
        staging.write_bytes(save(state | {_CHECKSUM: torch.tensor(_checksum(state), dtype=torch.uint8)}))


def read_checkpoint(path: Path) -> State:
    """Empty if there is none, or if it is damaged. Training then starts from the beginning."""
    if not path.exists():
        return {}
    try:
        state = load(path.read_bytes())
        if state.pop(_CHECKSUM).tolist() == _checksum(state):
            return state
    except (SafetensorError, KeyError):
        pass
    logging.getLogger("kgqa").info("The checkpoint of an earlier run is damaged, so training starts again.")
    return {}


def _checksum(state: State) -> list[int]:
    return list(xxhash.xxh3_64_digest(save(dict(sorted(state.items())))))
