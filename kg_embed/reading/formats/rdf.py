"""RDF in any of its syntaxes, through Oxigraph, which never goes to the network.

An IRI's id is the IRI, a blank node's is `_:label`, and a literal's is `"value"`, `"value"@en` or `"value"^^<type>`.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from kg_embed.reading.formats.batch import XSD, FactBatch
from kg_embed.reading.formats.xml import checked_blocks
from kg_embed.reading.source import MAX_DEPTH, Source

_BASE = "relative:/"  # Relative IRIs are resolved against this and stripped of it, so ids do not depend on a folder.
_EXTENSIONS = {"ntriples": "ttl", "nquads": "nq", "turtle": "ttl", "trig": "trig", "rdfxml": "rdf", "jsonld": "jsonld"}


def read_rdf(source: Source, scoped: bool) -> Iterator[FactBatch]:
    """With `scoped`, blank nodes get the file's hash, since two files may use one label for different things."""
    import pyoxigraph as ox

    scope = f".{source.sha256[:8]}" if scoped else ""
    anonymous: dict[str, str] = {}

    def id(term: Any) -> str:
        if isinstance(term, ox.NamedNode):
            return term.value.removeprefix(_BASE) or "."
        if isinstance(term, ox.Literal):
            if term.language:
                return f'"{term.value}"@{term.language.lower()}'
            value, datatype = term.value, term.datatype.value
            if source.format == "jsonld" and re.fullmatch(r"-?\d\.\d+E-?\d+", value) and datatype != f"{XSD}string":
                value = repr(float(value))  # JSON-LD's parsers respell the number 19.99 as 1.999E1.
            return f'"{value}"' if datatype == f"{XSD}string" else f'"{value}"^^<{datatype.removeprefix(_BASE)}>'
        if isinstance(term, ox.BlankNode):
            label = term.value
            if re.fullmatch("[0-9a-f]{24,32}", label):  # The parser's random label for a node that has none.
                label = anonymous.setdefault(label, f"#{len(anonymous) + 1}")
            return f"_:{label}{scope}"
        return f"_:({' '.join(map(id, term))})"  # A quoted triple.

    source.notes.append(source.format)
    text = _Utf8(source)
    syntax = ox.RdfFormat.from_extension(_EXTENSIONS[source.format])
    try:
        quads = ox.parse(text, syntax, base_iri=_BASE, lenient=True)  # type: ignore[arg-type]
        while rows := [(id(quad.subject), id(quad.predicate), id(quad.object)) for quad in islice(quads, 200_000)]:
            literals = pa.array([tail for _, _, tail in rows if tail.startswith('"')], pa.string())
            yield FactBatch(*FactBatch.columns(rows), literals)
    except SyntaxError as error:
        cause = re.sub(r"^Parser error .*?: ", "", error.msg)[:300]
        if "remote context" in cause.lower() or "LoadDocumentCallback" in cause:
            raise source.error(
                "its @context is a URL, and kgqa fetches nothing. Put the context in the file."
            ) from error
        raise source.error(f"this is not valid {source.format}: {cause}", error.lineno or text.line) from error


def _self_contained(document: str) -> str:
    """JSON-LD drops keys that no context defines, unless there is a default vocabulary. Schema.org's context is one."""
    schema = '{"@vocab": "http://schema.org/", "id": "@id", "type": "@type"}'
    document = re.sub(r'("@context"\s*:\s*(?:\[\s*)?)"https?://schema\.org/?"', rf"\1{schema}", document)
    return f'{{"@context": {{"@vocab": "{_BASE}"}}, "@graph": {document}}}'


def _turtle_blocks(source: Source) -> Iterator[str]:
    """The parser has no limit of its own on triples within triples, and would run out of stack."""
    depth = 0
    for line, text in source.blocks(verbatim=True):
        for mark in re.finditer(r"<<\(|\)>>", text) if depth or "<<(" in text else ():
            depth = max(depth + (1 if mark[0] == "<<(" else -1), 0)
            if depth > MAX_DEPTH:
                raise source.too_deep(line + text.count("\n", 0, mark.start()))
        yield text


class _Utf8:
    """A source's text as a UTF-8 stream. XML is served line by line, since its parser reports no positions."""

    def __init__(self, source: Source) -> None:
        self.line: int | None = None
        if source.format == "rdfxml":
            self._pieces = self._xml_lines(source)
        elif source.format == "jsonld":
            self._pieces = iter([_self_contained(source.json_text(verbatim=True))])
        else:
            self._pieces = _turtle_blocks(source)
        self._rest = memoryview(b"")

    def _xml_lines(self, source: Source) -> Iterator[str]:
        for first, block in checked_blocks(source):
            for self.line, text in enumerate(block.split("\n"), first):
                yield text if self.line == first else f"\n{text}"

    def read(self, size: int) -> bytes:
        while not self._rest and (piece := next(self._pieces, None)) is not None:
            self._rest = memoryview(piece.encode())
        data, self._rest = self._rest[:size], self._rest[size:]
        return bytes(data)
