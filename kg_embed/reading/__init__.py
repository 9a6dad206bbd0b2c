"""The one way in for graphs, names and tables. The readers load on first use, so that a query does not pay for them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kg_embed.reading.freebase import find_node, find_relation
from kg_embed.reading.options import FORMATS, ReadOptions
from kg_embed.reading.summary import ChangeSummary, ReadSummary

if TYPE_CHECKING:
    from kg_embed.reading.graphs import change_graph, read_facts, read_graph, reworded

__all__ = [
    "FORMATS",
    "ChangeSummary",
    "ReadOptions",
    "ReadSummary",
    "change_graph",
    "find_node",
    "find_relation",
    "read_facts",
    "read_graph",
    "reworded",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("kg_embed.reading.graphs"), name)
