"""Tables that are read against an existing graph, as in an update, must mean there what they meant before."""

import numpy as np
import pyarrow.compute as pc

from kg_embed.errors import KgqaError
from kg_embed.graph import Graph
from kg_embed.graph.steps import is_backward, relation_of
from kg_embed.reading.tables.mapping import KIND_PREFIX, Mapping

_ADVICE = "or change the source and run `kgqa embed-kb` on it again"


def check_fit(mapping: Mapping, graph: Graph) -> None:
    """Refuse rows that would merge with other rows, and foreign keys that would be stored as plain values."""
    links = _relations_to_rows(graph)
    for mapped in mapping.tables.values():
        if mapped.rows and not (mapped.key or mapped.edges) and graph.find(mapped.kind_id) is not None:
            raise KgqaError(
                f"{mapped.table} has no key, so its rows cannot be told from those that the graph has. "
                f"Name its key in a mapping or leave it out, {_ADVICE}."
            )
        for relation in mapped.relations.values():
            if mapped.rows and relation.link is None and relation.id in links:
                raise KgqaError(
                    f"In the graph, {relation.id} leads to rows of another table, which were not found here. "
                    f"Give that table too, {_ADVICE}."
                )


def _relations_to_rows(graph: Graph) -> set[str]:
    """The ids of the relations that have a table's row as a tail."""
    is_row = np.zeros(len(graph.nodes), bool)
    for kind in np.flatnonzero(np.asarray(pc.starts_with(graph.nodes["id"], KIND_PREFIX))):
        is_row[graph.targets[graph.offsets[kind] : graph.offsets[kind + 1]]] = True
    steps = np.unique(graph.steps[is_row[graph.targets]])
    return set(graph.relations["id"].take(relation_of(steps[is_backward(steps) == 0])).to_pylist())
