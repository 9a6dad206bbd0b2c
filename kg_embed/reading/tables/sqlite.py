"""A SQLite file's tables, through the standard library."""

import os
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from kg_embed.errors import KgqaError
from kg_embed.reading.tables.database import BATCH, table_of_rows
from kg_embed.reading.tables.table import Link, Table

# SQLite stores any value in any column, so these say only what the designer meant.
_DECLARED_TYPES = {"bool|^bit": "boolean", "date|timestamp": "date", "int|real|floa|doub|num|dec": "number"}


def is_sqlite(path: Path) -> bool:
    return _start(path).startswith(b"SQLite format 3\0")


def _is_wal(path: Path) -> bool:
    return _start(path)[18:20] == b"\2\2"


def _start(path: Path) -> bytes:
    try:
        if not path.is_file():  # A pipe can be read only once.
            return b""
        with path.open("rb") as file:
            return file.read(20)
    except OSError:
        return b""


def read_sqlite(path: Path, leave_out: Collection[str], notes: list[str]) -> list[Table]:
    # Even a reader of a database in WAL mode makes files beside it, unless it is told that nothing else has it open.
    is_frozen = not os.access(path.parent, os.W_OK) and _is_wal(path) and not Path(f"{path}-wal").exists()
    uri = f"{path.resolve().as_uri()}?mode=ro{'&immutable=1' * is_frozen}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.text_factory = lambda text: text.decode(errors="backslashreplace")
            connection.execute("BEGIN")  # All tables are read as they were at one moment.
            listed = connection.execute("SELECT name, type FROM pragma_table_list WHERE schema = 'main'").fetchall()
            listed = sorted((name, type) for name, type in listed if not name.startswith("sqlite_"))
            notes += [f"left out the view {name!r}" for name, type in listed if type == "view"]
            notes += [f"left out the virtual table {name!r}" for name, type in listed if type == "virtual"]
            names = [name for name, type in listed if type == "table"]
            return [Table(name, {}) if name in leave_out else _read_table(connection, name) for name in names]
    except sqlite3.Error as error:
        raise KgqaError(f"{path}: SQLite cannot read it: {error}.") from error


def _read_table(connection: sqlite3.Connection, name: str) -> Table:
    columns = connection.execute("SELECT name, type, pk FROM pragma_table_xinfo(?)", [name]).fetchall()
    types = {column: _declared_type(declared) for column, declared, _ in columns}
    cursor = connection.execute(f"SELECT {', '.join(map(_quoted, types))} FROM {_quoted(name)}")
    table = table_of_rows(name, types, iter(lambda: cursor.fetchmany(BATCH), []))
    table.key = tuple(column for column, _, place in sorted(columns, key=lambda column: column[2]) if place)
    keys = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'
    table.links = list(_links(connection.execute(keys, [name])))
    return table


def _links(rows: Iterable[Sequence[Any]]) -> Iterator[Link]:
    """A key that names no target columns means the target's primary key."""
    for _, parts in groupby(rows, key=lambda row: row[0]):
        _, targets, columns, target_columns = zip(*parts, strict=True)
        yield Link(columns, targets[0], tuple(filter(None, target_columns)))


def _declared_type(declared: str) -> str | None:
    return next((type for pattern, type in _DECLARED_TYPES.items() if re.search(pattern, declared.lower())), None)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
