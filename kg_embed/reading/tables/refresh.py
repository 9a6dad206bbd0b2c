"""What a knowledge base keeps of its tables' source, so that the same command can refresh it."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from kg_embed.reading.options import ReadOptions
from kg_embed.reading.summary import ReadSummary
from kg_embed.reading.tables.mapping_file import InheritedMapping, StoredMapping
from kg_embed.reading.tables.sources import UNKNOWN, source_name
from kg_embed.storage import store

_INFO = "tables"  # The entry in the graph part's info.


def remember(info: dict[str, Any], sources: Any, summary: ReadSummary, same_info: dict[str, Any]) -> None:
    """Put the sources' names and the user's corrections in a new graph part's info.

    `same_info` is that of a stored graph with the same facts. Embedding their export keeps their source.
    """
    if summary.mapping is not None:
        info[_INFO] = {"sources": _names(sources), "mapping": summary.mapping, "updated": False}
    elif _INFO in same_info:
        info[_INFO] = same_info[_INFO]


def is_of_tables(info: dict[str, Any]) -> bool:
    """Whether the stored graph was read from tables or from a property graph."""
    return _INFO in info


def carry_over(old_info: dict[str, Any], info: dict[str, Any]) -> None:
    """For `update`. The corrections stay, but reading the source again would now lose facts, so it is no refresh."""
    if is_of_tables(old_info):
        info[_INFO] = old_info[_INFO] | {"updated": True}


def is_refresh(info: dict[str, Any], sources: Any, summary: ReadSummary) -> bool:
    """Whether the stored graph was read from these same tables, and holds nothing else."""
    stored = info.get(_INFO)
    return summary.mapping is not None and stored is not None and _is_from(stored, sources) and not stored["updated"]


def with_stored_mapping(options: ReadOptions, sources: Any, kb: Path) -> ReadOptions:
    """The options, with the corrections that `kb` holds unless the user gives new ones."""
    stored = store.part_info(kb, "graph").get(_INFO)
    if options.mapping is not None or not (stored and stored["mapping"]):
        return options
    kind = StoredMapping if _is_from(stored, sources) else InheritedMapping
    return replace(options, mapping=kind(tomllib.loads(stored["mapping"])))


def _is_from(stored: dict[str, Any], sources: Any) -> bool:
    names = _names(sources)
    return stored["sources"] == names and UNKNOWN not in names


def _names(sources: Any) -> list[str]:
    return sorted(map(source_name, sources if isinstance(sources, list | tuple) else [sources]))
