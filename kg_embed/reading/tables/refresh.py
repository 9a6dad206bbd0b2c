"""What a knowledge base keeps of its tables' source, so that the same command can refresh it."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from kg_embed.errors import KgqaError
from kg_embed.reading.options import ReadOptions
from kg_embed.reading.summary import ReadSummary
from kg_embed.reading.tables.mapping_file import StoredMapping
from kg_embed.reading.tables.sources import UNKNOWN, source_name
from kg_embed.storage import store

_INFO = "tables"  # The entry in the graph part's info.


def remember(info: dict[str, Any], sources: Any, summary: ReadSummary) -> None:
    """Put the sources' names and the user's corrections in a new graph part's info."""
    if summary.mapping is not None:
        info[_INFO] = {"sources": _names(sources), "mapping": summary.mapping, "updated": False}


def carry_over(old_info: dict[str, Any], info: dict[str, Any]) -> None:
    """For `update`. The corrections stay, but reading the source again would now lose facts, so it is no refresh."""
    if _INFO in old_info:
        info[_INFO] = old_info[_INFO] | {"updated": True}


def is_refresh(info: dict[str, Any], sources: Any, summary: ReadSummary) -> bool:
    """Whether the stored graph was read from these same tables, and holds nothing else."""
    stored = _stored(info, sources)
    return summary.mapping is not None and stored is not None and not stored["updated"]


def with_stored_mapping(options: ReadOptions, sources: Any, kb: Path) -> ReadOptions:
    """The options, with the corrections that `kb` holds for these sources unless the user gives new ones."""
    try:
        graph = store.Snapshot.open(kb).parts.get("graph")
    except KgqaError:  # There is no knowledge base yet, or a damaged one that writing to it will report.
        return options
    stored = _stored(graph.info, sources) if graph else None
    if options.mapping is not None or stored is None:
        return options
    return replace(options, mapping=StoredMapping(tomllib.loads(stored["mapping"]))) if stored["mapping"] else options


def _stored(info: dict[str, Any], sources: Any) -> dict[str, Any] | None:
    stored = info.get(_INFO)
    names = _names(sources)
    return stored if stored and stored["sources"] == names and UNKNOWN not in names else None


def _names(sources: Any) -> list[str]:
    return sorted(map(source_name, sources if isinstance(sources, list | tuple) else [sources]))
