"""Replacing a file so that a crash leaves either the old one or the new one."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kg_embed.errors import KgqaError

_SWAP_ATTEMPTS = 20


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write, so that `path` gets the whole file or stays as it was. It keeps its permissions.

    A file that the user named goes through `output.Output`, which first checks that it may be replaced.
    """
    try:
        if path.exists() and not path.is_file():  # A pipe or a device cannot be swapped in.
            yield path
            return
        target = path.resolve()
        staging = staging_path(target)
        try:
            if target.exists():  # Before anything is written, so that a private file is never readable by others.
                staging.touch(0o600)
                shutil.copymode(target, staging)
            yield staging
            swap_in(staging, target)
        finally:
            staging.unlink(missing_ok=True)
    except OSError as error:
        raise KgqaError(f"Could not write {path}: {error.strerror or error}") from error


def staging_path(target: Path) -> Path:
    """An unused name beside `target`, and so on the same file system."""
    return target.with_name(f".{uuid.uuid4().hex}.partial")


def swap_in(staging: Path, target: Path) -> None:
    """Put a finished file in its place, durably."""
    sync_file(staging)
    for attempts_left in reversed(range(_SWAP_ATTEMPTS)):
        try:
            staging.replace(target)
            break
        except PermissionError:  # Windows refuses for as long as a reader has the old file open.
            if not attempts_left:
                raise
            time.sleep(0.05)
    sync_folder(target.parent)


def sync_file(path: Path) -> None:
    with path.open("r+b") as file:  # Windows syncs only handles that can write.
        os.fsync(file.fileno())


def sync_folder(path: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
