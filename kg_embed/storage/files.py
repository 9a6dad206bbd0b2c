"""Writing a single file for the user."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kg_embed.errors import KgqaError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write, so that `path` gets the whole file or stays as it was."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device cannot be swapped in.
            yield path
            return
        staging = path.resolve().with_name(f".{uuid.uuid4().hex}.partial")
        try:
            yield staging
            staging.replace(path.resolve())
        finally:
            staging.unlink(missing_ok=True)
    except OSError as error:
        raise KgqaError(f"Could not write {path}: {error.strerror or error}") from error
