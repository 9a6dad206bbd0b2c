"""A graph as N-Triples, with typed values, labels and induced kinds. The SPARQL of a query runs on this file."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.graph.steps import backward, forward
from kg_embed.graph.terms import RDF_TYPE, RDFS_LABEL, Terms, iri, quoted, value_term
from kg_embed.graph.typed import TypedGraph

_BATCH = 1 << 17
_TEXT = pa.large_string()
_ALIAS = "<http://www.w3.org/2004/02/skos/core#altLabel>"
_DESCRIPTION = "<http://www.w3.org/2000/01/rdf-schema#comment>"


def export_ntriples(typed: TypedGraph, path: Path) -> None:
    """A graph that was read from RDF is written as it was read, with nothing added."""
    graph, terms = typed.graph, Terms(typed)
    is_literal = graph.is_literal()
    nodes = pa.array(map(terms.of_id, _texts(graph.nodes["id"]), is_literal.tolist()), _TEXT, size=len(is_literal))
    is_thing = np.zeros(len(is_literal), bool)  # Whether a node is written as itself, and not only as a value.
    with path.open("wb") as file:

        def write(heads: np.ndarray, predicate: str, tails: pa.Array) -> None:
            for start in range(0, len(heads), _BATCH):
                rows = slice(start, start + _BATCH)
                ending, middle, space = (pa.scalar(text, _TEXT) for text in (".\n", predicate, " "))
                lines = pc.binary_join_element_wise(nodes.take(heads[rows]), middle, tails[rows], ending, space)
                file.write("".join(lines.to_pylist()).encode())

        for relation in range(len(graph.relations)):
            heads, tails = typed.pairs(forward(relation))
            distinct = typed.sources(backward(relation))
            is_value = ~np.isnan(typed.values.numbers(relation, distinct))
            if terms.keeps_literals(relation):
                is_value &= ~is_literal[distinct]
            values = map(value_term, map(partial(typed.values.plain, relation), distinct[is_value].tolist()))
            written = pc.replace_with_mask(nodes.take(distinct), is_value, pa.array(list(values), _TEXT))
            write(heads, terms.relation(relation), written.take(distinct.searchsorted(tails)))
            is_thing[heads] = is_thing[distinct[~is_value]] = True
        if terms.is_rdf and is_literal.any():
            return

        is_thing &= ~is_literal
        everything = np.arange(len(is_thing))
        for predicate, heads, texts in (
            (RDFS_LABEL, everything, graph.nodes["name"]),
            (_DESCRIPTION, everything, graph.nodes["description"]),
            (_ALIAS, graph.aliases["node"].to_numpy(), graph.aliases["alias"]),
        ):
            wanted = is_thing[heads] & texts.is_valid().to_numpy()
            write(heads[wanted], predicate, _quoted(_texts(texts.filter(wanted))))
        labels = [(terms.relation(number), name) for number, name in enumerate(_texts(graph.relations["name"])) if name]
        for number, kind in enumerate(typed.schema.kinds):
            if not kind.declared:
                members = typed.schema.members(number)
                write(members, RDF_TYPE, pa.repeat(pa.scalar(iri(kind.id), _TEXT), len(members)))
                labels.append((iri(kind.id), kind.name))
        file.writelines(f"{term} {RDFS_LABEL} {quoted(name)} .\n".encode() for term, name in labels)


def _texts(column: pa.ChunkedArray) -> Iterator[str]:
    return chain.from_iterable(column[start : start + _BATCH].to_pylist() for start in range(0, len(column), _BATCH))


def _quoted(texts: Iterable[str]) -> pa.Array:
    return pa.array(map(quoted, texts), _TEXT)
