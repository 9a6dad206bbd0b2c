"""What every source of a graph is read into."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from kg_embed.graph import Graph

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
XSD = "http://www.w3.org/2001/XMLSchema#"


@dataclass(frozen=True)
class FactBatch:
    """Some facts, as ids, and what their source calls those ids. A batch may hold labels and no facts."""

    heads: pa.Array
    relations: pa.DictionaryArray
    tails: pa.Array
    literals: pa.Array | None = None  # The tails that are RDF literals.
    # Each of these is a table of `id` and `text`. An id's first name is its name, and later ones are aliases.
    names: pa.Table | None = None
    descriptions: pa.Table | None = None
    aliases: pa.Table | None = None
    relation_names: pa.Table | None = None
    nameless: pa.Array | None = None  # Ids that are mere codes, and must not serve as names.

    @classmethod
    def of_graph(cls, graph: Graph) -> "FactBatch":
        """A graph that is already numbered, as text again, to be merged with others."""
        nodes, relations = (table["id"].cast(pa.string()).combine_chunks() for table in (graph.nodes, graph.relations))
        head, relation, tail = graph.facts().T.copy()
        return cls(
            nodes.take(head),
            pa.DictionaryArray.from_arrays(relation, relations),
            nodes.take(tail),
            nodes.filter(graph.nodes["literal"].combine_chunks()),
            names=pa.table({"id": nodes, "text": graph.nodes["name"]}),
            descriptions=pa.table({"id": nodes, "text": graph.nodes["description"]}),
            aliases=pa.table({"id": nodes.take(graph.aliases["node"]), "text": graph.aliases["alias"]}),
            relation_names=pa.table({"id": relations, "text": graph.relations["name"]}),
        )

    @staticmethod
    def columns(rows: Sequence[tuple[str, str, str]]) -> tuple[pa.Array, pa.DictionaryArray, pa.Array]:
        heads, relations, tails = (pa.array([row[at] for row in rows], pa.string()) for at in range(3))
        return heads, relations.dictionary_encode(), tails
