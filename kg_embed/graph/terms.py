"""A graph's nodes, relations and values as RDF terms. The N-Triples export and SPARQL both write them so.

What was read from RDF keeps its own terms. Any other id gets an IRI under `urn:kgqa:`, and a value gets a datatype.
"""

import re
from functools import cached_property
from urllib.parse import quote

from kg_embed.graph.typed import TypedGraph

XSD = "http://www.w3.org/2001/XMLSchema#"
RDF_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
RDFS_LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
_IRI_PART = r"(?:[^\x00-\x20\x7f-\x9f<>\"{}|\\^`\[\]%#]|%[0-9a-fA-F]{2})*"
_IRI = re.compile(rf"(?:[a-zA-Z][a-zA-Z0-9+.-]*:/|(?:urn|mailto|tel|tag|doi|geo):){_IRI_PART}(?:#{_IRI_PART})?")
_LITERAL = re.compile(r'"(.*)"(?:@([a-zA-Z]+(?:-[a-zA-Z0-9]+)*)|\^\^<([^<>"]*)>)?', re.DOTALL)
_ESCAPES = {code: f"\\u{code:04X}" for code in (*range(32), 127)} | {
    ord(character): f"\\{letter}" for character, letter in zip('\\"\n\r\t', '\\"nrt', strict=True)
}


def quoted(text: str) -> str:
    """A string literal.

    SPARQL lets a parser expand a backslash and `u` before it reads strings, so a `u` after a backslash is escaped too.
    """
    return '"' + text.translate(_ESCAPES).replace("\\\\u", "\\\\\\u0075").replace("\\\\U", "\\\\\\u0055") + '"'


def is_iri(id: str) -> bool:
    return _IRI.fullmatch(id) is not None


def iri(id: str, space: str = "node") -> str:
    return f"<{id}>" if is_iri(id) else f"<urn:kgqa:{space}:{quote(id, safe='/', errors='surrogatepass')}>"


def value_term(value: str | int | float | bool) -> str:
    """A number, a boolean or an ISO date as a typed literal."""
    if isinstance(value, str):
        datatype = "dateTime" if "T" in value else ("gYear", "gYearMonth", "date")[value.count("-", 1)]
    elif isinstance(value, float):
        datatype = "double" if "e" in repr(value) or len(repr(value)) > 18 else "decimal"
    else:
        datatype = "boolean" if isinstance(value, bool) else "integer"
    return f'"{str(value).lower() if isinstance(value, bool) else value}"^^<{XSD}{datatype}>'


class Terms:
    def __init__(self, typed: TypedGraph) -> None:
        self._typed, self._graph = typed, typed.graph
        self._relation_ids: list[str] = self._graph.relations["id"].to_pylist()

    @cached_property
    def is_rdf(self) -> bool:
        """Whether the graph could have been read from RDF. Its SPARQL then uses nothing that the export adds."""
        return all(map(is_iri, self._relation_ids))

    def relation(self, relation: int) -> str:
        return iri(self._relation_ids[relation], "relation")

    def keeps_literals(self, relation: int) -> bool:
        """Whether a relation came from RDF, so that its literals are written as they were read."""
        return is_iri(self._relation_ids[relation])

    def node(self, node: int, relation: int | None = None) -> str:
        """A node as a head, or as a tail of `relation`."""
        is_literal = self._graph.nodes["literal"][node].as_py()
        if relation is not None and not (is_literal and self.keeps_literals(relation)):
            values = self._typed.values
            if values.type_of(relation) and (number := values.numbers(relation, [node])[0]) == number:  # type: ignore[arg-type]
                return value_term(values.plain(relation, node))
        return self.of_id(self._graph.id(node), is_literal)

    def of_id(self, id: str, is_literal: bool) -> str:
        if is_literal:
            if (parts := _LITERAL.fullmatch(id)) is None:
                return quoted(id)
            text, language, datatype = parts.groups()
            return quoted(text) + (f"@{language}" if language else f"^^{iri(datatype, 'type')}" if datatype else "")
        if id.startswith("_:") and self.is_rdf:
            return f"_:b{id[2:].encode().hex()}"
        return iri(id)
