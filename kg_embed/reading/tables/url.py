"""A database's tables, through SQLAlchemy."""

import re
import warnings
from collections.abc import Collection
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from kg_embed.errors import KgqaError
from kg_embed.reading.tables import postgresql
from kg_embed.reading.tables.database import BATCH, table_of_rows
from kg_embed.reading.tables.sqlite import read_sqlite
from kg_embed.reading.tables.table import Link, Table

# Each of these makes the transaction read-only, and lets it see all tables as they were at one moment.
_READ_ONLY = {
    "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "mysql": "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    "mariadb": "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
}
# A URL that was copied from an application's settings is read with the driver that the extra installs.
_POSTGRESQL = ("postgresql", "postgresql+psycopg2", "postgresql+asyncpg")
_TYPES = {bool: "boolean", int: "number", float: "number", Decimal: "number", date: "date", bytes: "blob"}
_SECRET_OPTION = r"(?i)pass|pwd|secret|token|key|odbc_connect|dsn|conninfo"
_PLACE_OPTION = (
    r"(host|port|dbname|database|schema|unix_socket|service|service_name)=.*"
    r"|options=-c(%20|[+ ])?search_path(=|%3[Dd])([\w,]|%2[Cc])+"
)


def is_url(source: Any) -> bool:
    return isinstance(source, str) and bool(re.match(r"(?!https?:|file:)[\w+:]{2,}://", source))


def shown_url(url: str) -> str:
    """The URL without its user, its password and any option that could hold a secret."""
    scheme, _, rest = url.partition("://")
    if "@" in rest.partition("?")[2]:  # Either a password has a "?" in it or an option has an "@": hide both.
        return f"{scheme}://..."
    place, _, options = rest.rpartition("@")[2].partition("?")
    kept = "&".join(option for option in options.split("&") if re.fullmatch(_PLACE_OPTION, option))
    return f"{scheme}://{place}{'?' * bool(kept)}{kept}"


def read_url(url: str, leave_out: Collection[str], notes: list[str]) -> list[Table]:
    """Errors are raised outside any handler, so that no traceback carries a driver's message with the password."""
    try:
        import sqlalchemy
    except ImportError:
        raise KgqaError("Reading a database by its URL needs SQLAlchemy: pip install 'kgqa[databases]'.") from None
    secrets: list[str] = []
    try:
        parsed = sqlalchemy.make_url(re.sub("^postgres://", "postgresql://", url))
        secrets = _secrets(parsed)
        if "@" in f"{parsed.host}{parsed.database}" and parsed.password:
            raise KgqaError(f"{shown_url(url)}: write an @ in the password as %40.")
        if parsed.get_backend_name() == "sqlite":
            return read_sqlite(Path(parsed.database or ""), leave_out, notes)
        return _read_database(parsed, leave_out, notes)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        cause = "SQLAlchemy does not know this kind of URL. One looks like postgresql://user@host/database"
    except ImportError as error:
        cause = f"its driver is not installed ({error}). For PostgreSQL: pip install 'kgqa[databases]'"
    except (sqlalchemy.exc.SQLAlchemyError, TypeError) as error:
        cause = " ".join(str(getattr(error, "orig", None) or error).split())
    for secret in secrets:
        cause = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", cause)
    raise KgqaError(f"{shown_url(url)}: {cause.rstrip('.')}.")


def _secrets(url: Any) -> list[str]:
    options = [v for name, values in url.normalized_query.items() if re.search(_SECRET_OPTION, name) for v in values]
    return [
        spelled for text in filter(None, [url.password, *options]) for spelled in (text, quote(text), quote_plus(text))
    ]


def _read_database(url: Any, leave_out: Collection[str], notes: list[str]) -> list[Table]:
    import sqlalchemy

    if url.drivername in _POSTGRESQL:
        url = url.set(drivername="postgresql+psycopg")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection, warnings.catch_warnings():  # The transaction is never committed.
        warnings.simplefilter("ignore", sqlalchemy.exc.SAWarning)  # About column types that are then read as text.
        if statement := _READ_ONLY.get(engine.dialect.name):
            connection.exec_driver_sql(statement)
        inspector = sqlalchemy.inspect(connection)
        if engine.dialect.name == "postgresql":
            names = postgresql.table_names(connection, notes)
            views = inspector.get_view_names() + inspector.get_materialized_view_names()
        else:
            names, views = sorted(inspector.get_table_names()), inspector.get_view_names()
        notes += [f"left out the view {name!r}" for name in sorted(views)]
        return [Table(name, {}) if name in leave_out else _read_table(inspector, name) for name in names]


def _read_table(inspector: Any, name: str) -> Table:
    import sqlalchemy

    types = {column["name"]: _declared_type(column["type"]) for column in inspector.get_columns(name)}
    blobs = [column for column, type in types.items() if type == "blob"]
    types = {column: type for column, type in types.items() if type != "blob"}
    table = Table(name, {})
    if types:
        is_postgresql = inspector.dialect.name == "postgresql"
        columns: list[Any] = [
            postgresql.date_as_text(column) if is_postgresql and type == "date" else sqlalchemy.column(column)
            for column, type in types.items()
        ]
        query = sqlalchemy.select(*columns).select_from(sqlalchemy.table(name))
        with inspector.bind.execute(query.execution_options(yield_per=BATCH)) as rows:
            table = table_of_rows(name, types, rows.partitions())
    table.notes += [f"left out the blobs in {column}" for column in blobs]
    key = tuple(inspector.get_pk_constraint(name)["constrained_columns"])
    table.key = key if set(key) <= set(types) else ()
    for foreign in inspector.get_foreign_keys(name):
        target = ".".join(filter(None, [foreign["referred_schema"], foreign["referred_table"]]))
        table.links.append(Link(tuple(foreign["constrained_columns"]), target, tuple(foreign["referred_columns"])))
    return table


def _declared_type(column_type: Any) -> str | None:
    try:
        return next((type for python, type in _TYPES.items() if issubclass(column_type.python_type, python)), None)
    except NotImplementedError:
        return None
