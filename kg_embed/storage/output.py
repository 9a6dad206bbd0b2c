"""The one way to write a file or folder that the user named."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kg_embed.errors import KgqaError
from kg_embed.storage import store
from kg_embed.storage.files import replacing, staging_path


@dataclass(frozen=True)
class Output:
    """A place to write to. It is checked when it is made, so make it before the work starts."""

    path: Path
    overwrite: bool = False
    inputs: Sequence[Path | str | None] = ()  # The files that the command reads. None stands for one not given.
    folder: bool = False  # Whether the output is a folder of files.

    def __post_init__(self) -> None:
        try:
            self._check()
        except OSError as error:
            raise KgqaError(f"Could not write {self.path}: {error.strerror or error}") from error

    def format(self, by_extension: Mapping[str, str]) -> str:
        """The format that the file's extension stands for."""
        if (extension := self.path.suffix.lower()) not in by_extension:
            choices = ", ".join(filter(None, by_extension))
            raise KgqaError(f"The extension picks the format, so {self.path} must end in one of {choices}.")
        return by_extension[extension]

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Where to write. The result takes its place only if the block ends without an error."""
        with self._filling() if self.folder else replacing(self.path) as staging:
            yield staging
            self._check()  # Something may have been put there meanwhile.

    @contextmanager
    def _filling(self) -> Iterator[Path]:
        """A new folder appears whole. In an existing one each file is replaced whole, and other files stay."""
        target = self.path.resolve()
        staging = staging_path(target)
        try:
            staging.mkdir(parents=True)
            yield staging
            if not target.exists():
                staging.rename(target)
                return
            for file in filter(Path.is_file, sorted(staging.rglob("*"))):
                place = target / file.relative_to(staging)
                place.parent.mkdir(parents=True, exist_ok=True)
                with replacing(place) as copy:
                    shutil.copyfile(file, copy)
        except OSError as error:
            raise KgqaError(f"Could not write {self.path}: {error.strerror or error}") from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _check(self) -> None:
        path = self.path
        if _within_store(path.resolve()):
            raise KgqaError(f"{path} is inside a knowledge base, where only kgqa's own files belong. Write elsewhere.")
        if not path.exists():
            if not self.folder and not path.resolve().parent.is_dir():
                raise KgqaError(f"Could not write {path}: there is no folder {path.parent}.")
            return
        if path.is_dir() != self.folder:
            raise KgqaError(f"Could not write {path}: it is {'not ' * self.folder}a folder.")
        if not (any(path.iterdir()) if self.folder else path.is_file()):
            return  # An empty folder, a pipe or a device holds nothing to lose.
        if any(source and Path(source).exists() and path.samefile(source) for source in self.inputs):
            raise KgqaError(f"{path} is also an input of this command. Write to another file.")
        if not self.overwrite:
            raise KgqaError(f"{path} exists already. Choose another name, or replace it with --overwrite.")
        if not os.access(path, os.W_OK):
            raise KgqaError(f"Could not write {path}: it is read-only.")


def _within_store(path: Path) -> bool:
    """With `--kb .` a knowledge base shares the working folder, and only its own names are out of bounds there."""
    if store.is_store(path) or any(place.suffix == ".kgqa" and store.is_store(place.parent) for place in path.parents):
        return True
    reserved = path.name.lower() in (store.MANIFEST, store.LOCK) or path.suffix == ".kgqa"
    return store.is_store(path.parent) and (reserved or path.parent != Path.cwd())
