"""The names, aliases and descriptions that the inputs give: in tables by id, or as RDF's label properties."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.account import Account, check_sizes
from kg_embed.reading.columns import Column, Layout, read_columns
from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.formats.grid import as_text
from kg_embed.reading.numbering import TEXT, Numbered, locate_nodes, locate_relations
from kg_embed.reading.options import ReadOptions
from kg_embed.reading.source import Source
from kg_embed.reading.summary import count

_RDFS, _SKOS = r"http://www\.w3\.org/2000/01/rdf-schema#", r"http://www\.w3\.org/2004/02/skos/core#"
_SCHEMA, _FOAF = r"https?://schema\.org/", r"http://xmlns\.com/foaf/0\.1/"
_DC, _FREEBASE = r"http://purl\.org/dc/(terms|elements/1\.1)/", r"http://rdf\.freebase\.com/ns/"
# Best first.
_PROPERTIES = {
    "names": [
        _SKOS + "prefLabel",
        _RDFS + "label",
        _FREEBASE + "type.object.name",
        f"({_SCHEMA}|{_FOAF})name",
        _DC + "title",
    ],
    "aliases": [
        _SKOS + "(alt|hidden)Label",
        _SCHEMA + "alternateName",
        _FOAF + "nick",
        _FREEBASE + "common.topic.alias",
    ],
    "descriptions": [
        f"({_SCHEMA}|{_DC})description",
        _FREEBASE + "common.topic.description",
        _SKOS + "definition",
        _RDFS + "comment",
    ],
}
# Wikidata labels a property as wd:P19, and states its facts with wdt:P19, p:P19, ps:P19 and pq:P19.
_WIKIBASE_PROPERTY = r"/prop/(direct/|statement/|qualifier/)?(P\d+)$"
_ID_AND_TEXT = pa.schema({"id": TEXT, "text": TEXT})
_ESCAPES = r"(\\u[0-9a-fA-F]{4}|\\U000[0-9a-fA-F]{5})+"
_ID = Column("id", "(entity|node|item|freebase|wikidata)?(id|mid|qid|uri|iri) identifier key code entity node item")
_TEXTS = {
    "name": "(entity|node|item)?(name|label) title alias text",
    "description": "(entity|item)?description desc text",
}


@dataclass
class Labels:
    """Tables of number and text. Where several rows are about one node, the first wins."""

    names: list[pa.Table] = field(default_factory=list)
    aliases: list[pa.Table] = field(default_factory=list)
    descriptions: list[pa.Table] = field(default_factory=list)
    relation_names: list[pa.Table] = field(default_factory=list)
    nameless: list[pa.Table] = field(default_factory=list)  # Nodes that are not to be called by their ids.

    def extend(self, other: "Labels") -> None:
        for kind, tables in vars(other).items():
            getattr(self, kind).extend(tables)


def numbered_texts(numbers: np.ndarray, texts: pa.Array | pa.ChunkedArray) -> pa.Table:
    """The rows that have both a number and a text."""
    table = pa.table({"number": numbers.astype(np.int32), "text": texts.cast(TEXT)})
    keep = (numbers >= 0) & (np.asarray(pc.binary_length(texts).fill_null(0)) > 0)
    return table if keep.all() else table.filter(keep)


def read_label_files(options: ReadOptions, nodes: pa.Array, relations: pa.Array, account: Account) -> Labels:
    labels = Labels()
    if options.names is not None:
        labels.names, labels.relation_names = _read_texts(options.names, "name", options, nodes, relations, account)
    if options.descriptions is not None:
        labels.descriptions, _ = _read_texts(options.descriptions, "description", options, nodes, relations, account)
    return labels


def labelled_ids(options: ReadOptions) -> list[pa.ChunkedArray]:
    """The ids in the files of names and of descriptions."""
    files = {"name": options.names, "description": options.descriptions}
    return [_read_table(path, role, options)[1]["id"] for role, path in files.items() if path is not None]


def _read_table(path: Path | str, role: str, options: ReadOptions) -> tuple[Source, pa.Table]:
    source = Source(path, options.encoding)
    layout = Layout(
        f"a file of {role}s",
        [_ID, Column(role, _TEXTS[role], may_be_empty=True)],
        lambda _: ["id", role],
    )
    return source, pa.concat_tables(pa.table(rows.cells) for rows in read_columns(source, layout))


def _read_texts(
    path: Path | str, role: str, options: ReadOptions, nodes: pa.Array, relations: pa.Array, account: Account
) -> tuple[list[pa.Table], list[pa.Table]]:
    """A table of id and text, matched to the nodes and to the relations."""
    source, table = _read_table(path, role, options)
    ids, texts = table["id"].cast(TEXT).combine_chunks(), _unescaped(table[role].combine_chunks())
    check_sizes(source.name, texts)
    node = locate_nodes(ids, nodes)
    relation = np.array(pc.index_in(ids, relations).fill_null(-1))
    unknown = np.flatnonzero((node < 0) & (relation < 0))
    paths = unknown[np.asarray(pc.match_substring_regex(ids.take(unknown), r"[./][a-z_]{2,}[./]\w+[./]?\w+$"))]
    relation[paths] = locate_relations(ids.take(paths), relations)
    unknown = unknown[relation[unknown] < 0]
    if len(unknown) == len(ids):
        example = f"Its first is {ids[0].as_py()!r}, and the graph's look like {nodes[0].as_py()!r}."
        raise source.error(f"none of its ids is in the graph. {example} The columns are id, then {role}.")
    if len(unknown):
        source.notes.append(f"{count(len(unknown), 'row')} with an id not in the graph, as {ids[unknown[0]].as_py()!r}")
    if empty := pc.sum(pc.equal(texts, "")).as_py():
        source.notes.append(f"{count(empty, 'row')} with no {role}")
    account.record_file(source, count(len(ids), role))
    return [numbered_texts(node, texts)], [numbered_texts(relation, texts)]


def _unescaped(texts: pa.Array) -> pa.Array:
    r"""Names that were cut out of an RDF dump often keep its escapes, as in `Z\u00FCrich`."""

    def character(match: re.Match[str]) -> str:
        halves = match[0].encode().decode("unicode_escape")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    escaped = pc.match_substring_regex(texts, _ESCAPES)
    plain = [as_text(re.sub(_ESCAPES, character, text)) for text in texts.filter(escaped).to_pylist()]
    return pc.replace_with_mask(texts, escaped, pa.array(plain, texts.type)) if plain else texts


def brought_labels(batches: list[FactBatch]) -> list[FactBatch]:
    """The batches without their facts, so that the labels can be kept while the facts' text is freed."""
    heads, relations, tails = FactBatch.columns([])
    return [replace(batch, heads=heads, relations=relations, tails=tails, literals=None) for batch in batches]


def batch_labels(batches: list[FactBatch], graph: Numbered) -> Labels:
    """From the tables of id and text that some sources bring."""
    labels = Labels()
    for kind in ("names", "aliases", "descriptions", "relation_names"):
        if tables := [table for batch in batches if (table := getattr(batch, kind)) is not None]:
            table = pa.concat_tables(t.select(["id", "text"]).cast(_ID_AND_TEXT) for t in tables)
            known = graph.relations if kind == "relation_names" else graph.nodes
            getattr(labels, kind).append(
                numbered_texts(locate_nodes(table["id"].combine_chunks(), known), table["text"])
            )
    if codes := [batch.nameless.cast(TEXT) for batch in batches if batch.nameless is not None]:
        ids = pa.concat_arrays(codes)
        labels.nameless.append(numbered_texts(locate_nodes(ids, graph.nodes), ids))
    return labels


def literal_values(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(ids, r'(?s)^"(.*)"[^"]*$', r"\1", max_replacements=1)


def rdf_labels(graph: Numbered, language: str | None) -> Labels:
    """The wanted language goes first, then text with no language, then English. Ties go by property, then by text."""
    labels = Labels()
    if not graph.literal.any():
        return labels
    wanted = (language or "en").lower()
    relations = graph.relations.to_pylist()
    for kind, patterns in _PROPERTIES.items():
        ranks = np.array([next((n for n, p in enumerate(patterns) if re.fullmatch(p, id)), -1) for id in relations])
        head, relation, tail = graph.facts[(ranks >= 0)[graph.facts[:, 1]] & graph.literal[graph.facts[:, 2]]].T
        ids = graph.nodes.take(tail)
        tags = [
            f"@{re.escape(wanted)}",
            f"@{re.escape(wanted.split('-')[0])}(-[a-z0-9-]+)?",
            r"(\^\^<.*>)?",
            "@en(-.*)?",
        ]
        fit = np.select([np.asarray(pc.match_substring_regex(ids, f'"{tag}$')) for tag in tags], range(4), 4)
        order = np.lexsort((tail, ranks[relation], fit))
        texts = pc.utf8_trim_whitespace(literal_values(ids.take(order)))
        getattr(labels, kind).append(numbered_texts(head[order], texts))
    # A property that the graph labels is a node too.
    names = labels.names[0]
    for ids in (graph.relations, pc.replace_substring_regex(graph.relations, _WIKIBASE_PROPERTY, r"/entity/\2")):
        first_name = pc.index_in(pa.array(locate_nodes(ids, graph.nodes)), names["number"])
        labels.relation_names.append(numbered_texts(np.arange(len(ids)), names["text"].take(first_name)))
    return labels
