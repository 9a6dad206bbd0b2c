"""Training state on disk: generations of raw arrays, and one JSON file that names the last whole generation."""

import hashlib
import json
import logging
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import xxhash

from kg_embed.errors import KgqaError
from kg_embed.training.workers import Workers

FOLDER = "checkpoint.kgqa"
SCRATCH = 0  # The generation of files that every run writes afresh.
_OURS = re.compile(r"(\d+)-[a-z0-9_-]+\.bin|(state|next|job)\.json")


@dataclass
class State:
    key: str  # A hash of the facts and settings. Another key's checkpoint is of no use.
    generation: int = 0
    epoch: int = 0
    best_generation: int = 0
    best_epoch: int = 0
    best_mrr: float = 0.0
    checksums: dict[str, str] = field(default_factory=dict)  # Of the files of those two generations.


class Checkpoint:
    """Arrays are written to the working generation, which `commit` makes the one to resume from."""

    def __init__(self, folder: Path, key: str) -> None:
        self.folder = folder
        self.state = State(key)
        with suppress(FileNotFoundError, ValueError, TypeError):
            if (stored := State(**json.loads((folder / "state.json").read_bytes()))).key == key:
                self.state = stored
        self._unsynced: set[Path] = set()

    @property
    def working(self) -> int:
        return self.state.generation + 1

    def restart_if_damaged(self) -> None:
        if any(_checksum(self.folder / name) != expected for name, expected in self.state.checksums.items()):
            logging.getLogger("kgqa").info("The checkpoint is damaged, so training starts again.")
            self.state = State(self.state.key)

    def path(self, name: str, generation: int) -> Path:
        return self.folder / f"{generation}-{name}.bin"

    def put(self, name: str, array: np.ndarray, generation: int | None = None) -> None:
        path = self.path(name, self.working if generation is None else generation)
        with path.open("r+b" if path.exists() else "wb") as file:  # Overwriting in place reuses the cached pages.
            file.write(array.reshape(-1).data)
        if generation is None:
            self._unsynced.add(path)

    def get(self, name: str, generation: int, out: np.ndarray, first_row: int = 0) -> np.ndarray:
        """Fill a contiguous array with consecutive stored rows."""
        path = self.path(name, generation)
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(first_row and first_row * out[:1].nbytes)
            if file.readinto(out.reshape(-1).data) == out.nbytes:
                return out
        raise KgqaError(f"The checkpoint is damaged: {path} is missing or truncated. Delete {self.folder} to restart.")

    def commit(self, epoch: int, workers: Workers) -> None:
        for path in self._unsynced:
            with path.open("r+b") as file:
                os.fsync(file)
        self._unsynced.clear()
        workers.wait()
        self.state.generation, self.state.epoch = self.working, epoch
        if workers.leads:
            best = f"{self.state.best_generation}-"
            kept = {name: value for name, value in self.state.checksums.items() if name.startswith(best)}
            written = self.folder.glob(f"{self.state.generation}-*.bin")
            self.state.checksums = kept | {path.name: _checksum(path) for path in written}
            with (self.folder / "next.json").open("w") as text:
                json.dump(asdict(self.state), text)
                text.flush()
                os.fsync(text)
            (self.folder / "next.json").replace(self.folder / "state.json")
            for path in self.folder.iterdir():
                generation = int(ours[1]) if (ours := _OURS.fullmatch(path.name)) and ours[1] else SCRATCH
                if SCRATCH < generation < self.state.generation and generation != self.state.best_generation:
                    with suppress(PermissionError):  # On Windows, while it is mapped. The next commit gets it.
                        path.unlink()


def _checksum(path: Path) -> str:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()  # type: ignore[arg-type]
    return ""


def discard(folder: Path) -> None:
    """Remove a checkpoint's files, and its folder unless someone else put something there."""
    with suppress(OSError):
        (folder / "state.json").unlink(missing_ok=True)
        for path in folder.iterdir():
            if _OURS.fullmatch(path.name):
                path.unlink()
        folder.rmdir()
