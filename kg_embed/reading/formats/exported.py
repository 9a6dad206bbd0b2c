"""The files that `export` writes for kgqa to read back: how they are marked and spelled, and their readers."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from kg_embed.reading.formats.batch import FactBatch
from kg_embed.reading.formats.parquet import parquet_batches, parquet_schema
from kg_embed.reading.source import Source

PARQUET_MARK = b"kgqa"  # A key in the file's metadata.
NO_NAME = ""  # In a column of names: the node has none, and its id is not to be used for one.
_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r", "\\": r"\\"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}
# What a spreadsheet would run as a formula, even within quotes. A plain negative number is harmless.
FORMULA = r'^[\s"]*([=+@]|-[\d.]*[^\d."])'
CONTROL = r"[\x00-\x1f\x7f-\x9f]"


def escaped(texts: pa.Array) -> pa.Array:
    r"""Tabs, line breaks, backslashes and control characters as `\t`, `\n`, `\\` and `\x1b`, and `=1` as `\x3d1`."""

    def escape(text: str) -> str:
        text = re.sub(rf"\\|{CONTROL}", lambda found: _ESCAPES.get(found[0], rf"\x{ord(found[0]):02x}"), text)
        return (
            re.sub("[=+@-]", lambda found: rf"\x{ord(found[0]):02x}", text, count=1)
            if re.match(FORMULA, text)
            else text
        )

    special = pc.match_substring_regex(texts, rf"\\|{CONTROL}|{FORMULA}")
    return pc.replace_with_mask(texts, special, pa.array(map(escape, texts.filter(special).to_pylist()), texts.type))


def _unescaped(texts: pa.Array) -> pa.Array:
    def character(found: re.Match[str]) -> str:
        return _UNESCAPES.get(found[0]) or chr(int(found[0][2:], 16))

    special = pc.match_substring(texts, "\\")
    plain = [re.sub(r"\\([tnr\\]|x[0-9a-f]{2})", character, text) for text in texts.filter(special).to_pylist()]
    return pc.replace_with_mask(texts, special, pa.array(plain, texts.type))


def read_escaped_tsv(source: Source) -> Iterator[FactBatch]:
    source.notes.append("kgqa's own TSV")
    for first, text in source.blocks(verbatim=True):
        lines = pc.split_pattern(pa.array([text]), "\n").flatten()
        rows = pc.split_pattern(lines, "\t")
        is_fact = pc.match_substring_regex(lines, r"^([^\t]+\t){3}(?i:true|false)$")
        is_other = pc.match_substring_regex(lines, r"^\s*$|\ttail_is_literal$")
        if (at := pc.index(pc.or_(is_fact, is_other), False).as_py()) >= 0:
            raise source.error("expected a head, a relation, a tail, and true or false, with tabs between.", first + at)
        heads, relations, tails, flags = (_unescaped(pc.list_element(rows.filter(is_fact), at)) for at in range(4))
        yield FactBatch(
            heads, relations.dictionary_encode(), tails, tails.filter(pc.equal(pc.utf8_lower(flags), "true"))
        )


def is_exported_parquet(source: Source) -> bool:
    schema = parquet_schema(source)
    return PARQUET_MARK in (schema.metadata or {}) and schema.names[:3] == ["head", "relation", "tail"]


def read_exported_parquet(source: Source) -> Iterator[FactBatch]:
    for rows in parquet_batches(source):
        literals = rows["tail"].filter(rows["literal"]) if "literal" in rows.schema.names else None
        batch = FactBatch(rows["head"], rows["relation"].dictionary_encode(), rows["tail"], literals)
        names = _texts(rows, "name", "head", "tail")
        yield replace(
            batch,
            names=names,
            nameless=names["id"].filter(pc.equal(names["text"], NO_NAME)).combine_chunks(),
            descriptions=_texts(rows, "description", "head", "tail"),
            aliases=_texts(rows, "aliases", "head", "tail"),
            relation_names=_texts(rows, "name", "relation"),
        )


def _texts(rows: pa.RecordBatch, label: str, *roles: str) -> pa.Table:
    """Ids and texts from such columns as `head_name` and `tail_name`, where the file has them."""
    tables = [pa.schema({"id": pa.string(), "text": pa.string()}).empty_table()]
    for role in roles:
        if f"{role}_{label}" in rows.schema.names:
            ids, texts = rows[role], rows[f"{role}_{label}"]
            if pa.types.is_list(texts.type):
                ids, texts = ids.take(pc.list_parent_indices(texts)), texts.flatten()
            tables.append(pa.table({"id": ids, "text": texts}).drop_null())
    return pa.concat_tables(tables)
