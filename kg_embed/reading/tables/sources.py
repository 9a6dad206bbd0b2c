"""Tell what a source of tables is, and read it."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kg_embed.errors import KgqaError
from kg_embed.reading.formats.delimited import is_text_table
from kg_embed.reading.options import ReadOptions
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count
from kg_embed.reading.tables.files import folder_name, parquet_parts, read_file, read_parts, table_name
from kg_embed.reading.tables.frames import is_frame, read_frame
from kg_embed.reading.tables.sqlite import is_sqlite, read_sqlite
from kg_embed.reading.tables.table import Table
from kg_embed.reading.tables.url import is_url, read_url, shown_url
from kg_embed.storage import store

UNKNOWN = "?"  # The name of a source that cannot be known again, such as stdin or a networkx graph.
_TABLE_FILE = r"(?i).+\.(csv|tsv|psv|jsonl|ndjson|json|parquet|xlsx|xlsm|xls|ods)(\.(gz|bz2|zst|zstd))?"
_TEXT_FILE = r"(?i).+\.(txt|tab|dat)(\.(gz|bz2|zst|zstd))?"  # A table, as in a transit feed, or else prose.
_FOR_DOCUMENTS = "Documents are indexed by `kgqa build-candidates --documents`."
_LONE_FRAME = "rows"  # The name of the table, where a DataFrame comes without one.


def is_database(source: Any) -> bool:
    """Whether the source can only be tables: a SQLite file, a database's URL or a dict of DataFrames."""
    if isinstance(source, dict):
        return any(map(is_frame, source.values()))
    return is_url(source) or (isinstance(source, str | os.PathLike) and is_sqlite(Path(source).expanduser()))


def users_files(folder: Path) -> list[Path]:
    """What a folder holds, but for hidden files, Excel's lock files, and a knowledge base that shares the folder."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise KgqaError(f"{folder}: it cannot be read: {error.strerror}.") from error
    if store.is_store(folder):
        return [path for path in paths if path.name != store.MANIFEST and path.suffix != ".kgqa"]
    return paths


def source_name(source: Any) -> str:
    """What makes a source the same one on the next run. It holds no password."""
    if is_url(source):
        shown = shown_url(source)  # It may have lost the database's place along with the secrets.
        return shown if re.search(r"\w", shown.partition("://")[2]) else UNKNOWN
    if isinstance(source, str | os.PathLike):
        return UNKNOWN if str(source) == "-" else str(Path(source).expanduser().resolve())
    if isinstance(source, dict) or is_frame(source):
        return f"{type(source).__name__} of {', '.join(sorted(map(str, source.keys())))}"
    return UNKNOWN


@dataclass
class Loaded:
    """The tables of some sources, with the account of how they were read."""

    options: ReadOptions
    leave_out: Collection[str] = ()  # Tables that are not to be read. They are listed, but have no columns.
    tables: dict[str, Table] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)

    def add(self, source: Any) -> None:
        if isinstance(source, Source):
            self._add_file(source)
        elif is_frame(source):
            self._keep("the DataFrame", [read_frame(_LONE_FRAME, source)])
        elif isinstance(source, dict):
            self._keep("the DataFrames", [read_frame(str(name), frame) for name, frame in source.items()])
        elif is_url(source):
            notes: list[str] = []
            self._keep(shown_url(source), read_url(source, self.leave_out, notes), notes)
        elif isinstance(source, str | os.PathLike):
            self._add_path(Path(source).expanduser())
        else:
            kinds = "a path, a database's URL, a DataFrame or a dict of DataFrames"
            raise KgqaError(f"Tables are read from {kinds}, not from the {type(source).__name__}.")

    def _add_path(self, path: Path) -> None:
        notes: list[str] = []
        if path.is_dir() and (parts := parquet_parts(path)):
            self._add_parts(path, parts)
        elif path.is_dir():
            self._add_folder(path)
        elif is_sqlite(path):
            self._keep(str(path), read_sqlite(path, self.leave_out, notes), notes)
        else:
            format = None if (self.options.format or "").lower() == "rows" else self.options.format
            self._add_file(Source(path, self.options.encoding, format))

    def _add_folder(self, folder: Path) -> None:
        paths = users_files(folder)
        if not (wanted := [path for path in paths if self._holds_tables(path)]):
            raise KgqaError(
                f"{folder}: this folder has no CSV, TSV, JSON, Parquet, Excel or SQLite files. {_FOR_DOCUMENTS}"
            )
        if others := [path.name for path in paths if path not in wanted]:
            more = f" and {len(others) - 5:,} more" if len(others) > 5 else ""
            self.notes.append(f"{folder}: left out what is no table: {', '.join(others[:5])}{more}.")
        try:
            for path in wanted:
                self._add_path(path)
        except KgqaError as error:
            if len(others) <= len(wanted):
                raise
            raise KgqaError(f"{error} Most of what {folder} holds is no table. {_FOR_DOCUMENTS}") from error

    def _holds_tables(self, path: Path) -> bool:
        if not path.is_file():
            return path.is_dir() and bool(parquet_parts(path))
        if re.fullmatch(_TEXT_FILE, path.name):
            return is_text_table(Source(path, self.options.encoding))
        return bool(re.fullmatch(_TABLE_FILE, path.name)) or is_sqlite(path)

    def _add_parts(self, folder: Path, parts: list[Path]) -> None:
        if (name := folder_name(folder)) in self.leave_out:
            self._keep(str(folder), [Table(name, {})])
            return
        self.hashes |= {str(part): Source(part).sha256 for part in parts}
        self._keep(str(folder), [read_parts(folder, parts)], [f"one table in {count(len(parts), 'part')}"])

    def _add_file(self, source: Source) -> None:
        if (name := table_name(source)) in self.leave_out:
            self._keep(source.name, [Table(name, {})])
            return
        tables = read_file(source)
        self.hashes[source.name] = source.sha256
        notes = [note for note in source.notes if not note.endswith("-separated")]
        self._keep(source.name, tables, [*source.encoding_notes(), *notes])

    def _keep(self, origin: str, tables: list[Table], notes: Collection[str] = ()) -> None:
        if not tables:
            raise KgqaError(f"{origin}: {'; '.join(['there are no tables in it', *notes])}.")
        if notes:
            self.notes.append(f"{origin}: {'; '.join(notes)}.")
        for table in tables:
            if table.name in self.tables:
                raise KgqaError(f"{origin}: another table is already called {table.name!r}. Rename or move one.")
            self.tables[table.name] = table
