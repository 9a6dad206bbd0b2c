"""The files of one part of a knowledge base: written once, then memory-mapped."""

import io
import mmap
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
import xxhash

from kg_embed.errors import DamagedError
from kg_embed.storage import layers
from kg_embed.storage.files import sync_file

_SLAB = 1 << 24
PIECES, OWN = ".pieces", ".own"  # What the two files of a layer add to the name.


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

    _assembled: dict[str, Any] = field(default_factory=dict)

    def verify(self, *files: str) -> None:
        """Check the named files, or all of them. A file that has passed is not read again."""
        for name in files or self.files:
            if (expected := self.unverified.get(name)) and checksum(self.files[name]) != expected:
                raise DamagedError(f"{self.id}/{name} is damaged: it does not match its checksum.")
            self.unverified.pop(name, None)

    def array(self, name: str) -> np.ndarray:
        """A read-only view of `name.npy`. If that has a layer of edits, it is something that reads like an array."""
        return self._with_layer(name, self.stored_array, layers.LayeredArray)

    def table(self, name: str) -> pa.Table:
        """A view of `name.arrow`. If that has a layer of edits, the two are put together in memory."""
        return self._with_layer(name, self.stored_table, layers.assemble_table)

    def has_layer(self, name: str) -> bool:
        return f"{name}{PIECES}.npy" in self.files

    def _with_layer(self, name: str, read: Callable[[str], Any], assemble: Callable[..., Any]) -> Any:
        if not self.has_layer(name):
            return read(name)
        if name not in self._assembled:
            self._assembled[name] = assemble(read(name), read(name + OWN), self.stored_array(name + PIECES))
        return self._assembled[name]

    def stored_array(self, name: str) -> np.ndarray:
        data = self.files[f"{name}.npy"]
        header = io.BytesIO(data[:4096])
        try:
            np.lib.format.read_magic(header)
            shape, _, dtype = np.lib.format.read_array_header_1_0(header)
            return np.frombuffer(data, dtype, offset=header.tell()).reshape(shape)
        except ValueError as error:
            raise DamagedError(f"{self.id}/{name}.npy is damaged: {error}") from error

    def stored_table(self, name: str) -> pa.Table:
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
        np.save(self._unused(f"{name}.npy"), np.ascontiguousarray(array), allow_pickle=False)

    def put_table(self, name: str, table: pa.Table) -> None:
        with pa.ipc.new_file(self._unused(f"{name}.arrow"), table.schema) as writer:
            writer.write_table(table.combine_chunks())

    def _unused(self, file: str) -> Path:
        return self.folder / file


class RevisedPart(NewPart):
    """A part that starts as another, whose files it shares through hard links. It never writes into one of those."""

    def __init__(self, folder: Path, old: Part) -> None:
        super().__init__(folder, dict(old.info))
        self.old, self.shared = old, set(old.files)
        self._layers: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for file in old.files:
            try:
                os.link(folder.parent / old.id / file, folder / file)
            except OSError:  # Some file systems have no links.
                shutil.copyfile(folder.parent / old.id / file, folder / file)
                sync_file(folder / file)

    def edit_array(self, name: str, edit: layers.Edit) -> None:
        """Once for each array. The edit's positions are those of `old.array(name)`."""
        base = self.old.stored_array(name)
        own = self.old.stored_array(name + OWN) if self.old.has_layer(name) else base[:0]
        rows = np.concatenate([own, edit.rows], dtype=base.dtype, casting="unsafe")
        self._layers[name] = rows, self._put_pieces(name, len(base), len(own), edit)
        if len(edit.starts):
            self.put_array(name + OWN, rows)

    def edit_table(self, name: str, edit: layers.Edit) -> None:
        base = self.old.stored_table(name)
        own = self.old.stored_table(name + OWN) if self.old.has_layer(name) else base.slice(0, 0)
        if len(edit.starts):
            self._put_pieces(name, len(base), len(own), edit)
            self.put_table(name + OWN, pa.concat_tables([own, cast(pa.Table, edit.rows).cast(base.schema)]))

    def array(self, name: str) -> np.ndarray:
        """An array as `edit_array` has left it."""
        return cast(np.ndarray, layers.LayeredArray(self.old.stored_array(name), *self._layers[name]))

    def _put_pieces(self, name: str, base_rows: int, own_rows: int, edit: layers.Edit) -> np.ndarray:
        pieces = self.old.stored_array(name + PIECES) if self.old.has_layer(name) else layers.whole(base_rows)
        pieces = layers.edited(pieces, own_rows, edit)
        if len(edit.starts):
            self.put_array(name + PIECES, pieces)
        return pieces

    def _unused(self, file: str) -> Path:
        self.shared.discard(file)
        (self.folder / file).unlink(missing_ok=True)
        return self.folder / file
