"""Plain text and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from candidates.passages.reading.document import LIST_MARK, MAX_FILE, Block, Document, Role, Unreadable
from kg_embed.errors import KgqaError
from kg_embed.reading.source import Source

_PARAGRAPH = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")
_UNDERLINED = re.compile(r"(?:[=*#~-]{3,} *\n)? *(\w.{0,99})\n([=*#~^+-])\2{2,} *(?:\n|$)")
# A short opening line that is numbered or in capitals, as in minutes and contracts.
_LABEL_LINE = re.compile(r"(?:\d{1,2}(?:(?:\.\d{1,2})+\.?|[.)]) +[A-Z].{0,50}|[A-Z][A-Z][^a-z\n]{2,60})(?:\n|$)")
_RST_DIRECTIVE = re.compile(
    r"(?m)^ *\.\. +(?:_.*|(?:code[\w-]*|image|include)::.*|[\w:-]+::)"
    r"|^( *)\.\. +[^\s\[|].*(?:\n+\1 +\S.*)*"  # A comment.
    r"|^ +:[\w-]+:(?= |$)|^:(?=[\w -]+: )"  # A directive's option, or the mark before a field's name.
)
_RST_INLINE = re.compile(r"(?::[\w:-]+:)?`+([^`]+?)(?:\s+<[^<>`]+>)?`+_{0,2}|(?<!\w)\*\*|\*\*(?!\w)|(?<=:):$")
# A no-break space, a terminal's colour code, or the NULs with which an export pads a line.
_AS_SPACES = re.compile(r"\xa0|\x1b\[[\d;]*m|(?<!\0)\0++$", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")


def unpacked(path: Path) -> bytes:
    with _as_unreadable(source := Source(path)), source.open_bytes() as file:
        content = file.read(MAX_FILE + 1)
    if len(content) > MAX_FILE:
        raise Unreadable(f"it expands past the limit of {MAX_FILE:,} bytes")
    return content


def decoded(path: Path, encoding: str | None) -> str:
    source, text = Source(path, encoding), ""
    with _as_unreadable(source):
        for _, block in source.blocks(verbatim=True):
            text += block
            if len(text) > MAX_FILE:
                raise Unreadable(f"it expands past the limit of {MAX_FILE:,} characters")
    if "\0" in (text := _spaced(text)):
        raise Unreadable("it is not text")
    return text


def _spaced(text: str) -> str:
    return _AS_SPACES.sub(lambda found: " " * len(found[0]), text)


@contextmanager
def _as_unreadable(source: Source) -> Iterator[None]:
    try:
        yield
    except KgqaError as error:
        raise Unreadable(str(error).removeprefix(source.name).lstrip(":, ").rstrip(".")) from error


def from_text(title: str, text: str, plain: Callable[[str], str] = str) -> Document:
    document = Document(title)
    levels: dict[str, int] = {}  # Each way of underlining, in the order of their first use.
    paragraphs = list(_PARAGRAPH.finditer(text))
    for at, found in enumerate(paragraphs):
        start, rest = found.start(), found[0]
        if opening := _UNDERLINED.match(rest):
            document.add_heading(levels.setdefault(opening[2], len(levels) + 1), plain(opening[1]))
        elif opening := _LABEL_LINE.match(rest):
            following = rest[opening.end() :] or "".join(other[0] for other in paragraphs[at + 1 : at + 2])
            if _opens_text(following):
                document.blocks.append(Block(start, opening[0], document.headings, plain=plain, role=Role.LABEL))
            else:
                opening = None
        skipped = opening.end() if opening else 0
        if rest[skipped:].strip():
            document.blocks.append(Block(start + skipped, rest[skipped:], document.headings, plain=plain))
    return document


def _opens_text(following: str) -> bool:
    """Whether this starts what stands under a heading, and does not carry on a sentence or a numbered list."""
    following = following.lstrip()
    return not following[:1].islower() and not (following[:1].isdigit() and LIST_MARK.match(following))


def read_text(path: Path, encoding: str | None) -> Iterator[Document]:
    yield from_text("", decoded(path, encoding))


def read_restructured_text(path: Path, encoding: str | None) -> Iterator[Document]:
    """Docutils drops the text of every directive that only Sphinx knows, so only the marks are taken out."""
    text = _RST_DIRECTIVE.sub(lambda found: " " * len(found[0]), decoded(path, encoding))
    yield from_text("", text, lambda piece: _RST_INLINE.sub(r"\1", piece))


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
            yield from_text(_spaced(title), _spaced(text))
