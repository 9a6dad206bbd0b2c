"""The files of one part of a knowledge base: written once, then memory-mapped."""

import io
import mmap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kg_embed.errors import KgqaError


@dataclass(frozen=True)
class Part:
    """A stored part. Its files are mapped already, so it outlives a writer that replaces them."""

    id: str
    info: dict[str, Any]
    files: dict[str, mmap.mmap]

    def array(self, name: str) -> np.ndarray:
        """A read-only view of `name.npy`."""
        data = self.files[f"{name}.npy"]
        header = io.BytesIO(data[:4096])
        try:
            np.lib.format.read_magic(header)
            shape, _, dtype = np.lib.format.read_array_header_1_0(header)
            return np.frombuffer(data, dtype, offset=header.tell()).reshape(shape)
        except ValueError as error:
            raise KgqaError(f"{self.id}/{name}.npy is damaged: {error}") from error

    def table(self, name: str) -> pa.Table:
        """A view of `name.arrow`."""
        try:
            return pa.ipc.open_file(pa.py_buffer(self.files[f"{name}.arrow"])).read_all()
        except (pa.ArrowException, OSError) as error:
            raise KgqaError(f"{self.id}/{name}.arrow is damaged: {error}") from error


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
