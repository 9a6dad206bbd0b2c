"""KGTK's edge files, whose values are marked by their spelling and whose labels are rows like any other."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.formats.batch import XSD, FactBatch

# These become the RDF properties that name and describe their subjects.
_PROPERTIES = {
    "label": "http://www.w3.org/2000/01/rdf-schema#label",
    "alias": "http://www.w3.org/2004/02/skos/core#altLabel",
    "description": "http://schema.org/description",
}
_VALUE = r"""^('.*'@[a-zA-Z-]+|".*"|\^-?\d{4}.*|[-+]?\d+(\.\d+)?)$"""
_DATE_PRECISIONS = {"9": (4, "gYear"), "10": (7, "gYearMonth")}  # Wikidata's codes for a year and for a month.


def is_kgtk(header: Sequence[str]) -> bool:
    return [name.lower() for name in header] == ["node1", "label", "node2"]


def with_literals(batch: FactBatch) -> FactBatch:
    """`'Turku'@en`, `"text"`, `^1964-05-01` and numbers become literals, as does whatever a label row holds."""
    names = batch.relations.dictionary.to_pylist()
    relations = pa.array([_PROPERTIES.get(name, name) for name in names], pa.string()).take(batch.relations.indices)
    is_label = pc.is_in(relations, pa.array(list(_PROPERTIES.values())))
    is_marked = pc.match_substring_regex(batch.tails, _VALUE)
    is_node = pc.is_in(batch.tails, batch.heads)  # Some files number their nodes.
    is_value = pc.or_(is_label, pc.and_not(is_marked, is_node))
    literals = pa.array(map(_literal, batch.tails.filter(is_value).to_pylist()), pa.string())
    tails = pc.replace_with_mask(batch.tails, is_value, literals)
    return FactBatch(batch.heads, relations.dictionary_encode(), tails, literals)


def _literal(cell: str) -> str:
    if quoted := re.fullmatch(r"""(?s)(['"])(.*)\1(@[a-zA-Z-]+)?""", cell):
        text = re.sub(r"""\\(['"|\\])""", r"\1", quoted[2])
        return f'"{text}"{(quoted[3] or "").lower()}'
    if date := re.fullmatch(r"\^(-?)(\d{4}-\d\d-\d\d)(T00:00:00Z?)?(?:/(\d+))?", cell):
        length, datatype = _DATE_PRECISIONS.get(date[4], (10, "date"))
        return f'"{date[1]}{date[2][:length]}"^^<{XSD}{datatype}>'
    if number := re.fullmatch(r"\+?(-?\d+(\.\d+)?)", cell):
        return f'"{number[1]}"^^<{XSD}{"decimal" if number[2] else "integer"}>'
    return f'"{cell.removeprefix("^")}"'
