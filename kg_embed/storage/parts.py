"""The files of one part of a knowledge base: written once, then memory-mapped."""

import io
import mmap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from kg_embed.errors import DamagedError

_SLAB = 1 << 24


def checksum(data: mmap.mmap) -> str:
    digest = xxhash.xxh3_64()
    with memoryview(data) as view:
        for start in range(0, len(data), _SLAB):
            digest.update(view[start : start + _SLAB])
            if len(data) > _SLAB and hasattr(mmap, "MADV_DONTNEED"):  # Do not keep a large file resident.
                data.madvise(mmap.MADV_DONTNEED, start, _SLAB)
    return digest.hexdigest()


@dataclass(frozen=True)
class Part:
    """A stored part. Its files are mapped already, so it outlives a writer that replaces them."""

    id: str
    info: dict[str, Any]
    files: dict[str, mmap.mmap]
    unverified: dict[str, str] = field(default_factory=dict)  # The checksums of the files not yet checked.

    def verify(self, *files: str) -> None:
        """Check the named files, or all of them. A file that has passed is not read again."""
        for name in files or self.files:
            if (expected := self.unverified.get(name)) and checksum(self.files[name]) != expected:
                raise DamagedError(f"{self.id}/{name} is damaged: it does not match its checksum.")
            self.unverified.pop(name, None)

    def array(self, name: str) -> np.ndarray:
        """A read-only view of `name.npy`."""
        data = self.files[f"{name}.npy"]
        header = io.BytesIO(data[:4096])
        try:
            np.lib.format.read_magic(header)
            shape, _, dtype = np.lib.format.read_array_header_1_0(header)
            return np.frombuffer(data, dtype, offset=header.tell()).reshape(shape)
        except ValueError as error:
            raise DamagedError(f"{self.id}/{name}.npy is damaged: {error}") from error

    def table(self, name: str) -> pa.Table:
        """A view of `name.arrow`."""
        try:
            return pa.ipc.open_file(pa.py_buffer(self.files[f"{name}.arrow"])).read_all()
        except (pa.ArrowException, OSError) as error:
            raise DamagedError(f"{self.id}/{name}.arrow is damaged: {error}") from error


@dataclass
class NewPart:
    """A part being written. Any non-empty file put directly in `folder` belongs to it; `info` goes in the manifest."""

    folder: Path
    info: dict[str, Any] = field(default_factory=dict)

    def put_array(self, name: str, array: np.ndarray) -> None:
        np.save(self.folder / f"{name}.npy", np.ascontiguousarray(array), allow_pickle=False)

    def put_table(self, name: str, table: pa.Table) -> None:
        with pa.ipc.new_file(self.folder / f"{name}.arrow", table.schema) as writer:
            writer.write_table(table.combine_chunks())
