"""What PostgreSQL needs beyond SQLAlchemy's reflection."""

from collections import Counter
from typing import Any

from kg_embed.reading.summary import count

# A partition's rows are read through the table that it is part of. An extension's tables are not the user's.
_TABLES = """
SELECT nspname, relname, pg_table_is_visible(c.oid),
    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY nspname, relname
"""


def table_names(connection: Any, notes: list[str]) -> list[str]:
    """The tables on the search path that may be read. If it has none, the path becomes all schemas."""
    import sqlalchemy

    listed = connection.exec_driver_sql(_TABLES).all()
    if listed and not any(is_visible for _, _, is_visible, _ in listed):
        schemas = dict.fromkeys('"' + schema.replace('"', '""') + '"' for schema, *_ in listed)
        connection.execute(sqlalchemy.select(sqlalchemy.func.set_config("search_path", ",".join(schemas), True)))
        listed = connection.exec_driver_sql(_TABLES).all()
    elsewhere = Counter(schema for schema, _, is_visible, _ in listed if not is_visible)
    notes += [f"left out {count(number, 'table')} of the schema {schema!r}" for schema, number in elsewhere.items()]
    visible = {name: may_read for _, name, is_visible, may_read in listed if is_visible}
    notes += [f"left out the table {name!r}, which this user may not read" for name in visible if not visible[name]]
    return sorted(name for name, may_read in visible.items() if may_read)


def date_as_text(name: str) -> Any:
    """A column of dates or timestamps in ISO's spelling, since Python has no date for `infinity` or for one BC."""
    import sqlalchemy

    as_json = sqlalchemy.cast(sqlalchemy.func.to_json(sqlalchemy.column(name)), sqlalchemy.Text)
    return sqlalchemy.func.btrim(as_json, '"')
