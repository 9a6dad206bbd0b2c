"""A knowledge base's folder: immutable parts, and one manifest that is switched atomically."""

import json
import mmap
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kg_embed.errors import KgqaError
from kg_embed.storage.parts import NewPart, Part

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_PART_FOLDER = re.compile(r"[a-z]+-[0-9a-f]{32}\.kgqa")


@dataclass(frozen=True)
class Snapshot:
    """One whole state of a knowledge base."""

    folder: Path
    parts: dict[str, Part]

    @classmethod
    def open(cls, folder: Path) -> "Snapshot":
        while True:
            entries = _read_manifest(folder)
            if not entries:
                raise KgqaError(f"There is no knowledge base in {folder}. Make one with `kgqa embed-kb GRAPH`.")
            try:
                return cls(folder, {name: _map(folder, entry) for name, entry in entries.items()})
            except FileNotFoundError as error:
                if _read_manifest(folder) == entries:  # Otherwise a writer switched states under us.
                    raise KgqaError(f"The knowledge base is damaged: {error.filename} is missing.") from error
            except OSError as error:
                raise KgqaError(f"Could not open the knowledge base in {folder}: {error}") from error

    @classmethod
    def with_graph(cls, folder: Path) -> "Snapshot":
        if "graph" not in (snapshot := cls.open(folder)).parts:
            raise KgqaError(
                f"{folder} holds a ranker but no graph. Use it with --ranker, or add one with `kgqa embed-kb`."
            )
        return snapshot

    def is_current(self, names: Sequence[str]) -> bool:
        """Whether the folder still holds these parts as they are here."""
        stored = {entry["id"] for name, entry in _read_manifest(self.folder).items() if name in names}
        return stored == {part.id for name, part in self.parts.items() if name in names}


class Transaction:
    """Changes that become visible together. A part goes when a part that it was built from is replaced."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries = _read_manifest(folder)
        self._old = list(self.entries.values())
        self._new: dict[str, NewPart] = {}

    def new_part(self, name: str, built_from: Sequence[str] = ()) -> NewPart:
        self.drop(name)
        part = self._new[name] = NewPart(self.folder / f"{name}-{uuid.uuid4().hex}.kgqa")
        part.folder.mkdir()
        self.entries[name] = {"id": part.folder.name, "built_from": {n: self.entries[n]["id"] for n in built_from}}
        return part

    def drop(self, name: str) -> None:
        self.entries.pop(name, None)
        self._new.pop(name, None)
        for dependant in [n for n, entry in self.entries.items() if name in entry["built_from"]]:
            self.drop(dependant)

    def read(self, name: str) -> Part:
        """A part as it stands in this transaction, new or old."""
        if new := self._new.get(name):
            files = {file.name: file.stat().st_size for file in sorted(new.folder.iterdir())}
            self.entries[name] |= {"info": new.info, "files": files}
        return _map(self.folder, self.entries[name])

    def _commit(self) -> None:
        for name, part in self._new.items():
            for path in [*(part.folder / file for file in self.read(name).files), part.folder]:
                _sync(path)
        staging = self.folder / f"manifest-{uuid.uuid4().hex}.kgqa"
        staging.mkdir()
        manifest = {"format_version": FORMAT_VERSION, "parts": self.entries}
        (staging / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        _sync(staging / MANIFEST)
        (staging / MANIFEST).replace(self.folder / MANIFEST)
        _sync(self.folder)
        for entry in self._old:
            if entry not in self.entries.values():
                _spare_foreign_files(self.folder / entry["id"], entry["files"])


@contextmanager
def write(folder: Path) -> Iterator[Transaction]:
    """Hold the folder's one write lock, and commit if the block ends without an error."""
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".kgqa.lock", timeout=0):
            transaction = Transaction(folder)
            _sweep(folder)
            try:
                yield transaction
                transaction._commit()
            finally:
                _sweep(folder)
    except Timeout as error:
        raise KgqaError(f"Another process is writing to {folder}. Try again when it has finished.") from error
    except OSError as error:
        raise KgqaError(f"Could not write to {folder}, which is left as it was: {error}") from error


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise KgqaError(
                f"{folder} has format version {manifest['format_version']}, and this kgqa reads up to "
                f"{FORMAT_VERSION}. Upgrade kgqa."
            )
        for entry in manifest["parts"].values():
            if not _PART_FOLDER.fullmatch(entry["id"]) or any(Path(name).name != name for name in entry["files"]):
                raise ValueError("it names a file outside the knowledge base")
            if not isinstance(entry["info"], dict) or not isinstance(entry["built_from"], dict):
                raise ValueError("a part is not described")
    except PermissionError as error:
        raise KgqaError(f"Could not read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise KgqaError(f"{path} is damaged, or is not a kgqa manifest ({error}).") from error
    return dict(manifest["parts"])


def _map(folder: Path, entry: dict[str, Any]) -> Part:
    files = {}
    for name, size in entry["files"].items():
        path = folder / entry["id"] / name
        with path.open("rb") as file:
            if (found := os.fstat(file.fileno()).st_size) != size:
                raise KgqaError(f"{path} is truncated or damaged: it has {found:,} bytes instead of {size:,}.")
            files[name] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return Part(entry["id"], entry["info"], files)


def _spare_foreign_files(folder: Path, ours: Iterable[str]) -> None:
    """If someone put files in a replaced part's folder, empty it of ours and give it a name that is never swept."""
    with suppress(OSError):
        if {path.name for path in folder.iterdir()} - set(ours):
            spared = folder.rename(folder.with_suffix(".other-files"))
            for name in ours:
                (spared / name).unlink(missing_ok=True)


def _sweep(folder: Path) -> None:
    """Remove replaced parts and what killed writers left. Nothing else in the folder is ours to delete."""
    live = {entry["id"] for entry in _read_manifest(folder).values()}
    for path in folder.iterdir():
        if _PART_FOLDER.fullmatch(path.name) and path.name not in live:
            shutil.rmtree(path, ignore_errors=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
