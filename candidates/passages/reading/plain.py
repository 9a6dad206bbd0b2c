"""Plain text and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from candidates.passages.reading.document import MAX_FILE, Block, Document, Unreadable
from kg_embed.errors import KgqaError
from kg_embed.reading.source import Source

_PARAGRAPH = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def decoded(path: Path, encoding: str | None) -> str:
    source, text = Source(path, encoding), ""
    try:
        for _, block in source.blocks(verbatim=True):
            text += block
            if len(text) > MAX_FILE:
                raise Unreadable(f"it expands past the limit of {MAX_FILE:,} characters")
    except KgqaError as error:
        raise Unreadable(str(error).removeprefix(source.name).lstrip(":, ").rstrip(".")) from error
    if "\0" in text:
        raise Unreadable("it is not text")
    return text


def from_text(title: str, text: str) -> Document:
    return Document(title, [Block(found.start(), found[0]) for found in _PARAGRAPH.finditer(text)])


def read_text(path: Path, encoding: str | None) -> Iterator[Document]:
    yield from_text("", decoded(path, encoding))


def read_json_lines(path: Path, encoding: str | None) -> Iterator[Document | Unreadable]:
    """One item for each line, so that a bad line does not cost the others."""
    for number, line in enumerate(decoded(path, encoding).split("\n"), 1):
        if not line.strip():
            yield Document()
            continue
        try:
            record = {key.strip().lower(): value for key, value in json.loads(line).items()}
            title, text = (
                _SURROGATE.sub("\ufffd", field) for field in (str(record.get("title") or ""), record["text"])
            )
        except (ValueError, AttributeError, KeyError, TypeError, RecursionError):
            yield Unreadable(f'line {number} is not a JSON object with a "text"')
        else:
            yield from_text(title, text)
