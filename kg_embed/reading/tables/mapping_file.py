"""The mapping as a TOML file: written for the user to read, and read back as their corrections."""

import json
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

from kg_embed.errors import KgqaError
from kg_embed.reading.options import ReadOptions
from kg_embed.reading.source import Source
from kg_embed.reading.tables.literals import TYPES
from kg_embed.reading.tables.mapping import Mapping, TableMapping, label, spelled_as
from kg_embed.storage.output import Output

_INTRODUCTION = """\
# How kgqa reads these tables. Correct what is wrong, and give the file to `kgqa embed-kb --mapping`.
# Whatever the file does not say is inferred. To remove a link, set it to false.
"""


@dataclass(frozen=True)
class TableCorrections:
    """What the user says about one table. None leaves the choice to inference."""

    kind: str | None = None
    key: list[str] | None = None
    name: list[str] | None = None
    aliases: list[str] | None = None
    description: str | None = None  # "" for none.
    edges_from: str | None = None  # The column at which a link table's edges start, or "" to keep its rows.
    leave_out: list[str] = field(default_factory=list)
    links: dict[str, str | bool] = field(default_factory=dict)  # "table", "table.column", or False.
    wording: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    lists: dict[str, str] = field(default_factory=dict)


class StoredMapping(dict[str, Any]):
    """Corrections that were given on an earlier run."""


class InheritedMapping(StoredMapping):
    """Stored corrections for another source. They hold for the tables that have the same names."""


@dataclass(frozen=True)
class Corrections:
    given: dict[str, Any] = field(default_factory=dict)  # As the user wrote them.
    origin: str = "The mapping"  # For messages.
    is_inherited: bool = False

    @classmethod
    def read(cls, mapping: Path | str | dict[str, Any] | None) -> "Corrections":
        """From a TOML file, or from a dict of the same shape."""
        if isinstance(mapping, StoredMapping):
            origin = "The mapping stored in the knowledge base (replace it with --mapping)"
            corrections = cls(mapping, origin, isinstance(mapping, InheritedMapping))
        elif mapping is None or isinstance(mapping, dict):
            corrections = cls(mapping or {})
        else:
            source = Source(mapping)
            try:
                corrections = cls(tomllib.loads(source.text(verbatim=True)), source.name)
            except (tomllib.TOMLDecodeError, RecursionError) as error:
                raise source.error(f"this is not valid TOML: {error}.") from error
        corrections._check_shape()
        return corrections

    @property
    def leave_out(self) -> list[str]:
        return _listed(self.given.get("leave_out", []))

    @property
    def tables(self) -> list[str]:
        return list(self.given.get("tables", {}))

    def about(self, table: str) -> TableCorrections:
        given = self.given.get("tables", {}).get(table, {})
        return TableCorrections(**{key: _listed(v) if key in _COLUMN_LISTS else v for key, v in given.items()})

    def for_source(self, columns: dict[str, Collection[str]]) -> "Corrections":
        """Inherited corrections without the tables that the source lacks. `columns` has those of each of its tables."""
        if not self.is_inherited:
            return self
        for missing, other in product(set(self.tables) - set(columns), set(columns) - set(self.tables)):
            if private := [column for column in self.about(missing).leave_out if column in columns[other]]:
                raise self.error(f"it leaves out {private[0]!r} of {missing}, and {other} has such a column.")
        given = {
            "leave_out": [name for name in self.leave_out if name in columns],
            "tables": {name: self.given["tables"][name] for name in self.tables if name in columns},
        }
        return replace(self, given={setting: value for setting, value in given.items() if value})

    def as_toml(self) -> str:
        return "".join(f"{line}\n" for line in _toml_lines(self.given, ()))

    def error(self, cause: str) -> KgqaError:
        return KgqaError(f"{self.origin}: {cause}")

    def require(self, name: str, known: Collection[str], what: str) -> None:
        if name not in known:
            close = spelled_as(name, known) or next(iter(get_close_matches(name, known, 1)), None)
            hint = f"Did you mean {close!r}?" if close else f"Choose from {', '.join(list(known)[:30])}."
            raise self.error(f"{name!r} is not {what}. {hint}")

    def _check_shape(self) -> None:
        for key in self.given:
            self.require(str(key), ("tables", "leave_out"), "a setting outside [tables.NAME]")
        tables = self.given.get("tables", {})
        if not _are_texts(self.leave_out):
            raise self.error("leave_out must be a list of the names of tables.")
        if not isinstance(tables, dict) or not all(isinstance(given, dict) for given in tables.values()):
            raise self.error("put each table's settings under a heading such as [tables.orders].")
        for table, given in tables.items():
            for key, value in given.items():
                self.require(str(key), [setting.name for setting in fields(TableCorrections)], "a table's setting")
                if wanted := _wrong_shape(key, value):
                    raise self.error(f"{key} of {table} must be {wanted}.")
            for type in given.get("types", {}).values():
                self.require(type, TYPES, "a type")


_COLUMN_LISTS = ("key", "name", "aliases", "leave_out")
_BY_COLUMN = {"links": '"customers.id"', "wording": '"ordered by"', "types": '"text"', "lists": '";"'}


def _wrong_shape(key: str, value: Any) -> str | None:
    """What the setting should have been, if it is not that."""
    if key in _COLUMN_LISTS:
        return None if _are_texts(_listed(value)) else "a column's name or a list of them"
    if key not in _BY_COLUMN:
        return None if isinstance(value, str) else "text in quotes"
    if isinstance(value, dict):
        texts = [text for text in value.values() if key != "links" or text is not False]
        if _are_texts(list(value)) and _are_texts(texts) and all(texts):
            return None
    return f"lines such as column = {_BY_COLUMN[key]}"


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else list(value) if isinstance(value, tuple) else value


def _are_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def mapping_settings(mapping: Mapping) -> dict[str, Any]:
    """The corrections that ask for exactly this mapping."""
    tables = {name: table_settings(mapped) for name, mapped in mapping.tables.items()}
    return {"leave_out": list(mapping.left_out), "tables": tables}


def write_mapping(settings: dict[str, Any], options: ReadOptions) -> str:
    """Returns the summary's note. A file that differs may hold edits, so it is replaced only if they were just read."""
    path, given = Path(options.write_mapping or "").expanduser(), options.mapping
    text = (_INTRODUCTION + Corrections(settings).as_toml()).encode()
    was_read = isinstance(given, str | Path) and Path(given).expanduser().resolve() == path.resolve()
    with Output(path, overwrite=True).writing() as staging:
        if path.is_file() and not was_read and path.read_bytes() not in (text, b""):
            raise KgqaError(f"{path} exists already, and differs. To use it, give it to --mapping. Else delete it.")
        staging.write_bytes(text)
    return f"Wrote the mapping to {options.write_mapping}."


def table_settings(mapped: TableMapping) -> dict[str, Any]:
    links: dict[str, str | bool] = dict.fromkeys(mapped.unlinked, False)
    links |= {label(link.columns): f"{link.target}.{label(link.target_columns)}" for link in mapped.links}
    settings: dict[str, Any] = {"leave_out": list(mapped.left_out), "links": links}
    if mapped.edges:
        wording = {label(mapped.edges.tail.columns): mapped.edges.wording}
        return {"edges_from": label(mapped.edges.head.columns), **settings, "wording": wording}
    relations = mapped.relations.items()
    return {
        "kind": mapped.kind,
        "key": list(mapped.key),
        "name": list(mapped.name),
        "aliases": list(mapped.aliases),
        "description": mapped.description or "",
        **({"edges_from": ""} if mapped.kept_as_rows else {}),
        **settings,
        "lists": mapped.lists,
        "types": {column: r.type for column, r in relations if r.type != "text" or column in mapped.kept_as_text},
        "wording": {column: relation.wording for column, relation in relations},
    }


def _toml_lines(settings: dict[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    """Settings are texts, booleans, lists of texts and nested settings, which JSON spells as TOML does."""
    plain = {key: value for key, value in settings.items() if not isinstance(value, dict)}
    if path and plain:
        yield f"\n[{'.'.join(map(_toml_key, path))}]"
    yield from (f"{_toml_key(key)} = {_toml_value(value)}" for key, value in plain.items())
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, (*path, key))


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _toml_value(key)


def _toml_value(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
