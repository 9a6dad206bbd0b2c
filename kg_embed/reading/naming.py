"""What to call each node."""

import re
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.labels import Labels, literal_values, numbered_texts
from kg_embed.reading.numbering import TEXT, Numbered, is_freebase
from kg_embed.reading.source import tidy

_IRI = r"^(([a-zA-Z][a-zA-Z0-9+.-]*://|urn:)\S+|<[^<>\s]+>)$"


def name_tables(graph: Numbered, labels: Labels, has_names_file: bool) -> tuple[pa.Table, pa.Table, pa.Table]:
    """A Graph's nodes, aliases and relations."""
    size = len(graph.nodes)
    names, later = _first(labels.names, size)
    unnamed = np.asarray(names.is_null())
    if unnamed.any():
        defaults = default_names(graph.nodes.filter(unnamed), graph.literal[unnamed])
        if labels.nameless:
            is_code = np.asarray(_first(labels.nameless, size)[0].is_valid()) & ~graph.literal
            defaults = pc.if_else(is_code[unnamed], None, defaults)
        if has_names_file and defaults.null_count < len(defaults):
            defaults = pc.if_else(_opaque(graph, unnamed), None, defaults)
        names = pc.replace_with_mask(names, unnamed, defaults)
    descriptions, _ = _first(labels.descriptions, size)
    nodes = pa.table({"id": graph.nodes, "name": names, "description": descriptions, "literal": graph.literal})
    own_words = _iri_aliases(graph.nodes, names, ~unnamed)
    aliases = pa.concat_tables([later, *labels.aliases, own_words]).rename_columns(["node", "alias"])
    aliases = aliases.filter(pc.not_equal(aliases["alias"], names.take(aliases["node"])).fill_null(True))
    aliases = aliases.group_by(["node", "alias"]).aggregate([]).sort_by([("node", "ascending"), ("alias", "ascending")])
    relations = pa.table({"id": graph.relations, "name": _first(labels.relation_names, len(graph.relations))[0]})
    return nodes, aliases.combine_chunks(), relations


def default_names(ids: pa.Array, literal: np.ndarray) -> pa.Array:
    """A literal's value, an IRI's last part, or the id itself. Blank nodes and Freebase ids have none."""
    nameless = pc.or_(is_freebase(ids), pc.starts_with(ids, "_:"))
    names = pc.if_else(nameless, None, ids)
    iris = pc.match_substring_regex(names, _IRI).fill_null(False)
    names = pc.replace_with_mask(names, iris, pa.array(map(local_name, ids.filter(iris).to_pylist()), TEXT))
    return pc.replace_with_mask(names, literal, literal_values(ids.filter(literal)))


def _iri_aliases(ids: pa.Array, names: pa.Array, labelled: np.ndarray) -> pa.Table:
    """The words that end a labelled IRI, where they are no code and say something other than the label."""
    nodes = np.flatnonzero(labelled & np.asarray(pc.starts_with(ids, "http")))
    nodes = nodes[np.asarray(pc.match_substring_regex(ids.take(nodes), r"^https?://.+[/#]([^/#\d]|%\w\w)+$"))]
    words = pa.array(map(local_name, ids.take(nodes).to_pylist()), TEXT)
    differs = pc.not_equal(pc.utf8_lower(words), pc.utf8_lower(names.take(nodes)))
    return numbered_texts(nodes, pc.if_else(differs, words, None))


def local_name(iri: str) -> str:
    iri = iri.strip("<>")
    if re.fullmatch(r"\w+://[^/]*/?", iri):  # A web site has no last part.
        return iri
    last = re.split("[/#:]" if iri.startswith("urn:") else "[/#]", iri.rstrip("/#"))[-1]
    return tidy(unquote(last)).replace("_", " ").strip() or iri


def _first(tables: list[pa.Table], size: int) -> tuple[pa.Array, pa.Table]:
    """Each number's first text, or null, and the rows that came later."""
    rows = pa.concat_tables([numbered_texts(np.empty(0), pa.array([], TEXT)), *tables])
    first = np.full(size, len(rows))
    np.minimum.at(first, rows["number"].to_numpy(), np.arange(len(rows)))
    is_later = np.ones(len(rows) + 1, bool)
    is_later[first] = False
    return rows["text"].combine_chunks().take(pa.array(first, mask=first == len(rows))), rows.filter(is_later[:-1])


def _opaque(graph: Numbered, unnamed: np.ndarray) -> np.ndarray:
    """Which unnamed ids are codes like the named ones, as Q42 is like Q64. A number that heads no fact is a value."""
    shapes = pc.replace_substring_regex(graph.nodes, "[0-9a-f-]*[0-9][0-9a-f-]*", "0")
    own = shapes.filter(unnamed)
    is_code = pc.and_(pc.is_in(own, shapes.filter(~unnamed).unique()), pc.match_substring_regex(own, r"^\S*0\S*$"))
    is_head = np.zeros(len(unnamed), bool)
    is_head[graph.facts[:, 0]] = True
    is_value = (np.asarray(pc.equal(own, "0")) & ~is_head[unnamed]) | graph.literal[unnamed]
    return np.asarray(is_code) & ~is_value
