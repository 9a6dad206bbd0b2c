"""A knowledge base's folder: immutable parts, and one manifest that is switched atomically."""

import json
import logging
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

import xxhash

from kg_embed.errors import DamagedError, KgqaError
from kg_embed.storage.files import swap_in, sync_file, sync_folder
from kg_embed.storage.parts import OWN, NewPart, Part, RevisedPart, checksum

FORMAT_VERSION = 1
LAYERED_VERSION = 2  # For as long as some part has a layer of edits, which a reader of format 1 would overlook.
MANIFEST = "manifest.json"
LOCK = ".kgqa.lock"
VERIFIED_ON_OPENING = 64_000_000  # Bytes, spent on the smallest files first.
_PART_FOLDER = re.compile(r"[a-z]+-[0-9a-f]{32}\.kgqa")
_REMEDIES = {
    "graph": "Restore a copy, or embed the source files again with `kgqa embed-kb GRAPH --overwrite`.",
    "vectors": "`kgqa embed-kb --retrain` makes the vectors again and keeps everything else.",
    "ranker": "Restore a copy, or remove it with `kgqa verify --drop ranker` and train again.",
}
Entries = dict[str, dict[str, Any]]  # The manifest's description of each part.
log = logging.getLogger("kgqa")


@dataclass(frozen=True)
class Verification:
    """The names of a folder's parts, by what checking them showed."""

    intact: list[str]
    without_checksums: list[str]  # Written by a release that stored none. Only their sizes were checked.
    dropped: list[str]


@dataclass(frozen=True)
class Snapshot:
    """One whole state of a knowledge base."""

    folder: Path
    parts: dict[str, Part]

    @classmethod
    def open(cls, folder: Path) -> "Snapshot":
        """Small files are verified. A damaged derived part is left out, so that whoever needs it builds it again."""
        while True:
            entries = _existing_entries(folder)
            parts, damage = _open_parts(folder, entries, VERIFIED_ON_OPENING)
            if not damage or _read_manifest(folder) == entries:  # Otherwise a writer switched states under us.
                break
        _refuse_lasting_damage(folder, entries, damage)
        for name, problem in damage.items():
            log.info("%s It will be built again.", problem)
            _drop(entries, name)
        return cls(folder, {name: parts[name] for name in entries})

    @classmethod
    def with_graph(cls, folder: Path) -> "Snapshot":
        snapshot = cls.open(folder)
        snapshot.require_graph()
        return snapshot

    def require_graph(self) -> None:
        if "graph" not in self.parts:
            hint = "use its ranker with --ranker, or " * ("ranker" in self.parts)
            raise KgqaError(f"{self.folder} holds no graph: {hint}add one with `kgqa embed-kb GRAPH`.")

    def verify(self) -> None:
        """Check the large files too. Call this before writing anything that is made from them."""
        try:
            for part in self.parts.values():
                part.verify()
        except DamagedError as error:
            verify(self.folder)
            raise DamagedError(f"{error} It has been dropped. Run the command again to rebuild it.") from error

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

    def revise(self, name: str, old: Part, built_from: Sequence[str] = ()) -> RevisedPart:
        """A new part that starts as a copy of one from the state before this transaction."""
        part = self._new[name] = RevisedPart(self.new_part(name, built_from).folder, old)
        return part

    def drop(self, name: str) -> None:
        _drop(self.entries, name)
        self._new = {kept: part for kept, part in self._new.items() if kept in self.entries}

    def read(self, name: str) -> Part:
        """A part as it stands in this transaction, new or old. An old one is verified in full."""
        if new := self._new.get(name):
            files = {file.name: file.stat().st_size for file in sorted(new.folder.iterdir())}
            self.entries[name] |= {"info": new.info, "files": files}
        parts, damage = _open_parts(self.folder, {name: self.entries[name]})
        if damage:
            raise _damaged(self.folder, name, damage[name])
        return parts[name]

    def _commit(self) -> None:
        for name, new in self._new.items():
            shared, checksums = new.shared if isinstance(new, RevisedPart) else set(), {}
            for file, data in self.read(name).files.items():
                if file not in shared:
                    checksums[file] = checksum(data)
                    sync_file(new.folder / file)
            if isinstance(new, RevisedPart):  # Its shared files have not been read, so they keep their old checksums.
                (old,) = (entry.get("checksums", {}) for entry in self._old if entry["id"] == new.old.id)
                checksums |= {file: old[file] for file in sorted(shared) if file in old}
            self.entries[name] |= {"checksums": checksums, "info_checksum": _info_checksum(new.info)}
            sync_folder(new.folder)
        staging = self.folder / f"manifest-{uuid.uuid4().hex}.kgqa"
        staging.mkdir()
        manifest = {
            "format_version": format_version(entry["files"] for entry in self.entries.values()),
            "parts": self.entries,
        }
        (staging / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        swap_in(staging / MANIFEST, self.folder / MANIFEST)
        for entry in self._old:
            if entry not in self.entries.values():
                _spare_foreign_files(self.folder / entry["id"], entry["files"])


@contextmanager
def write(folder: Path, wait: float = 0) -> Iterator[Transaction]:
    """Hold the folder's one write lock, or fail after `wait` seconds. Commit if the block ends without an error."""
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK, timeout=wait):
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


def verify(folder: Path, drop: Sequence[str] = ()) -> Verification:
    """Check every file. Damaged derived parts are dropped, and so are the damaged parts that `drop` names."""
    entries = _existing_entries(folder)
    if damage := _open_parts(folder, entries)[1]:
        with write(folder) as transaction:
            if transaction.entries != entries:
                raise KgqaError(f"{folder} changed while it was being checked. Try again.")
            for name, entry in entries.items():
                if name in damage and (name in drop or _is_derived(name, entry)):
                    transaction.drop(name)
        left = transaction.entries
        _refuse_lasting_damage(folder, left, {name: damage[name] for name in left if name in damage})
    else:
        left = entries
    return Verification(
        intact=[name for name, entry in left.items() if _has_checksums(entry)],
        without_checksums=[name for name, entry in left.items() if not _has_checksums(entry)],
        dropped=[name for name in entries if name not in left],
    )


def format_version(files_of_parts: Iterable[Iterable[str]]) -> int:
    return LAYERED_VERSION if any(f"{OWN}." in file for files in files_of_parts for file in files) else FORMAT_VERSION


def _has_checksums(entry: dict[str, Any]) -> bool:
    return "checksums" in entry and entry["checksums"].keys() >= entry["files"].keys()


def part_info(folder: Path, name: str) -> dict[str, Any]:
    """What the manifest says of a part, even if its files are damaged. It is empty if there is no such part."""
    return _read_manifest(folder).get(name, {}).get("info", {})


def is_store(folder: Path) -> bool:
    """Whether a folder holds a knowledge base or a ranker, whole or not."""
    return (folder / MANIFEST).is_file() and any(_PART_FOLDER.fullmatch(path.name) for path in folder.glob("*.kgqa"))


def _existing_entries(folder: Path) -> Entries:
    if not (entries := _read_manifest(folder)):
        raise KgqaError(f"There is no knowledge base in {folder}. Make one with `kgqa embed-kb GRAPH`.")
    return entries


def _read_manifest(folder: Path) -> Entries:
    path = folder / MANIFEST
    if not path.is_file():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format_version"] > LAYERED_VERSION:
            raise KgqaError(
                f"{folder} has format version {manifest['format_version']}, and this kgqa reads up to "
                f"{LAYERED_VERSION}. Upgrade kgqa."
            )
        for entry in manifest["parts"].values():
            if not _PART_FOLDER.fullmatch(entry["id"]) or any(Path(name).name != name for name in entry["files"]):
                raise ValueError("it names a file outside the knowledge base")
            if not isinstance(entry["info"], dict) or not isinstance(entry["built_from"], dict):
                raise ValueError("a part is not described")
    except PermissionError as error:
        raise KgqaError(f"Could not read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(f"{path} is damaged, or is not a kgqa manifest ({error}).") from error
    return dict(manifest["parts"])


def _open_parts(folder: Path, entries: Entries, budget: float = float("inf")) -> tuple[dict[str, Part], dict[str, str]]:
    """The parts that could be mapped, and what is wrong with each damaged one. `budget` bytes are verified."""
    parts, damage = {}, {}
    for name, entry in entries.items():
        try:
            parts[name] = _map(folder, entry)
        except FileNotFoundError as error:
            damage[name] = f"{error.filename} is missing."
        except DamagedError as error:
            damage[name] = str(error)
        except OSError as error:
            raise KgqaError(f"Could not open the knowledge base in {folder}: {error}") from error
    files = sorted((len(data), name, file) for name, part in parts.items() for file, data in part.files.items())
    for size, name, file in files:
        if (budget := budget - size) < 0:
            break
        try:
            parts[name].verify(file)
        except DamagedError as error:
            damage[name] = str(error)
    return parts, damage


def _map(folder: Path, entry: dict[str, Any]) -> Part:
    if "info_checksum" in entry and entry["info_checksum"] != _info_checksum(entry["info"]):
        raise DamagedError(f"The settings of {entry['id']} in {MANIFEST} do not match their checksum.")
    files = {}
    for name, size in entry["files"].items():
        path = folder / entry["id"] / name
        with path.open("rb") as file:
            if (found := os.fstat(file.fileno()).st_size) != size:
                raise DamagedError(f"{path} is truncated or damaged: it has {found:,} bytes instead of {size:,}.")
            files[name] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return Part(entry["id"], entry["info"], files, dict(entry.get("checksums", {})))


def _info_checksum(info: dict[str, Any]) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(info).encode())


def _is_derived(name: str, entry: dict[str, Any]) -> bool:
    """Whether a part is built again when it is missing. What was trained is not."""
    return bool(entry["built_from"]) and name not in ("vectors", "parser")


def _refuse_lasting_damage(folder: Path, entries: Entries, damage: dict[str, str]) -> None:
    for name, entry in entries.items():
        if name in damage and not _is_derived(name, entry):
            raise _damaged(folder, name, damage[name])


def _damaged(folder: Path, name: str, problem: str) -> DamagedError:
    remedy = _REMEDIES.get(name, f"Restore a copy, or remove this part with `kgqa verify --drop {name}`.")
    return DamagedError(f"In {folder}, the part `{name}` is damaged. {problem} {remedy}")


def _drop(entries: Entries, name: str) -> None:
    """Remove a part and all that were built from it."""
    entries.pop(name, None)
    for dependant in [other for other, entry in entries.items() if name in entry["built_from"]]:
        _drop(entries, dependant)


def _spare_foreign_files(folder: Path, ours: Iterable[str]) -> None:
    """Move whatever someone put in a replaced part's folder to one that is never swept.

    The folder itself cannot be renamed on Windows while a reader has its files mapped.
    """
    with suppress(OSError):
        for name in {path.name for path in folder.iterdir()} - set(ours):
            spared = folder.with_suffix(".other-files")
            spared.mkdir(exist_ok=True)
            (folder / name).rename(spared / name)


def _sweep(folder: Path) -> None:
    """Remove replaced parts and what killed writers left. Nothing else in the folder is ours to delete.

    Windows refuses to delete a file that a reader has mapped. A later sweep gets it.
    """
    live = {entry["id"] for entry in _read_manifest(folder).values()}
    for path in folder.iterdir():
        if _PART_FOLDER.fullmatch(path.name) and path.name not in live:
            shutil.rmtree(path, ignore_errors=True)
