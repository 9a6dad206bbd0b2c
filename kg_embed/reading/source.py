"""One input file: its bytes, its text and its format."""

import hashlib
import io
import logging
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np
import pyarrow as pa

from kg_embed.errors import KgqaError
from kg_embed.reading.encodings import detect_encoding, evident_encoding
from kg_embed.reading.options import FORMATS

MAX_LINE = 100_000_000  # Characters. A hub's line in FB5M's layout can have millions.
BLOCK = 1 << 24  # The first block of a file shows how it is written.
_LATER_BLOCK = 1 << 22  # Smaller ones are parsed nearly twice as fast, since they reuse memory.
MAX_DEPTH = 50  # Levels of nesting. JSON-LD's parser copies what is nested once for each level.
# Compressed content may expand to this many bytes, or to MAX_EXPANSION times its size if that is more.
ALWAYS_EXPANDED, MAX_EXPANSION = 100_000_000, 200
ESCAPED_HEADER = "head\trelation\ttail\ttail_is_literal\n"  # It marks a TSV file that `export` wrote with escapes.
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}
_BINARY_FORMATS = {rb"PAR1\x15": "parquet", rb"PK\x03\x04": "xlsx", rb"\xd0\xcf\x11\xe0": "xlsx"}
_EXTENSIONS = {
    **{name: name for name in FORMATS},
    **{"nt": "ntriples", "nq": "nquads", "ttl": "turtle", "n3": "turtle", "ndjson": "jsonl", "json": "jsonl"},
    **{"rdf": "rdfxml", "bar": "psv", "fb5m": "tsv", "xls": "xlsx", "ods": "xlsx"},
}
APOC_START = r'\s*\{\s*"type"\s*:\s*"node"\s*,\s*"id"\s*:\s*"\d+"\s*,\s*"labels"'  # Neo4j's export as JSON Lines.
_COMMENTS = r"\s*(#.*\n\s*)*+"
_TEXT_FORMATS = {
    r"(?s)\s*<.*<graphml\b|\s*<graphml\b": "graphml",
    r"(?s)\s*<.*<gexf\b|\s*<gexf\b": "gexf",
    _COMMENTS + r"((Creator|Version)\s.*\n\s*)*+graph\s*\[\s*\w+\s": "gml",
    r"\s*<(\?xml|!DOCTYPE|rdf:RDF)": "rdfxml",
    _COMMENTS + r"(@prefix\s|@base\s|(?i:prefix)\s+\S*:\s*<|(?i:base)\s+<)": "turtle",
    _COMMENTS + r"(<[^>\n]*>|_:\S+)\s+<[^>\n]*>\s+[<_\"].*[.;,][ \t]*(#.*)?(\n|$)": "turtle",
    r'(?s)\s*[\[{].*"@(context|graph|id)"\s*:': "jsonld",
    r'\s*\{\s*("graph_dict"\s*:\s*\{|"nodes"\s*:\s*\{\s*("|\}\s*,\s*"relations"))': "llamaindex",
    r'\s*\{\s*("(directed|multigraph)"\s*:\s*(true|false)\s*,\s*"(directed|multigraph|graph|nodes)"'
    r'|"nodes"\s*:\s*\[\s*[{\]]|"(links|edges)"\s*:\s*\[\s*(\]\s*,\s*"nodes"|\{(?s:.*)"source"))': "nodelink",
    # Cytoscape's `elements`, and a bare list of them that has an edge near its start.
    r'(?s)\s*\{.*"elements"\s*:\s*(\{\s*"(nodes|edges)"\s*:\s*\[|\[\s*\{[^\[\]]*?"data"\s*:\s*\{)': "nodelink",
    r'(?s)\s*\[\s*\{\s*("group"\s*:\s*"(nodes|edges)"|(?="data").*"data"\s*:\s*\{[^{}]*"target"\s*:)': "nodelink",
    r'\s*\{(\s*"\w+"\s*:\s*("[^"]*"|[\w.]+|\{\s*\})\s*,)+\s*"nodes"\s*:\s*\[\s*\{': "nodelink",
    APOC_START: "nodelink",
    r'\s*(\[\s*)?\{\s*"|\s*(\[\s*)?\[\s*["\d].*[\]",] *(\n|$)': "jsonl",
}


class Source:
    """A file, or `-` for stdin, compressed or not. `notes` gathers what the summary should say about it."""

    def __init__(self, path: Path | str, encoding: str | None = None, format: str | None = None) -> None:
        self.name = "stdin" if str(path) == "-" else str(path)
        self.notes: list[str] = []
        self._encoding, self._format = encoding, format
        self._raw: Path | bytes = Path(path).expanduser()
        with self._errors():
            if str(path) == "-":
                self._raw = sys.stdin.buffer.read()
            elif not self._raw.is_file():  # A pipe can be read only once.
                self._raw = self._raw.read_bytes()

    def error(self, cause: str, line: int | None = None) -> KgqaError:
        return KgqaError(f"{self.name}{'' if line is None else f', line {line}'}: {cause}")

    def under(self, header: str) -> "Source":
        """The same text with a line before it."""
        joined = copy(self)
        joined._raw, joined.encoding = f"{header}\n{self.text(verbatim=True)}".encode(), "utf-8"
        joined.notes = ["its header is in another file, and counts as line 1"]
        return joined

    @cached_property
    def sha256(self) -> str:
        with self._errors(), self._open_raw() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload, arg-type]

    @cached_property
    def format(self) -> str:
        """As the user gave it, else by content, else by extension."""
        with self.open_bytes() as file:
            magic = file.read(len(ESCAPED_HEADER) + 3)
        if magic.removeprefix(b"\xef\xbb\xbf").startswith(ESCAPED_HEADER.strip().encode()):
            return "escaped"
        if self._format:
            if not (given := _EXTENSIONS.get(re.sub(r"\W", "", self._format.lower()))):
                raise KgqaError(f"There is no format {self._format!r}. Choose from {', '.join(FORMATS)}.")
            return given
        if binary := _by_magic(magic, _BINARY_FORMATS):
            return binary
        extension = re.sub(r"\.(gz|bz2|zst|zstd)$", "", self.name.lower()).rpartition(".")[2]
        if extension == "sql":
            raise self.error("this is a script of SQL. Load it into a database, and give that: its file or its URL.")
        named = _EXTENSIONS.get(extension, "delimited")
        if named not in ("delimited", "jsonl", "rdfxml"):
            return named
        with self.open_text() as text:
            start = text.read(1 << 14)
        return next((format for pattern, format in _TEXT_FORMATS.items() if re.match(pattern, start)), named)

    @cached_property
    def encoding(self) -> str:
        """One that was given holds for every file of a command, so it gives way where a file's own is evident."""
        with self.open_bytes() as file:
            sample = file.read(BLOCK)
        evident = evident_encoding(sample)
        if self._encoding:
            self._decoded(io.BytesIO(), self._encoding)  # A mistyped name is refused even where it is not needed.
            return evident or self._encoding
        if not sample.strip():
            raise self.error("it is empty.")
        if declared := re.match(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""", sample):
            return declared[1].decode().lower()
        return evident or detect_encoding(self.name, sample)

    def encoding_notes(self) -> list[str]:
        """For a summary: the encoding of a text file, unless it is UTF-8."""
        is_text = self.format not in ("xlsx", "parquet")
        return [f"decoded as {self.encoding}"] if is_text and not self.encoding.startswith("utf-8") else []

    @contextmanager
    def open_bytes(self) -> Iterator[BinaryIO]:
        """The content, decompressed."""
        with self._errors(), self._open_raw() as file:
            compression = _by_magic(file.read(10), _COMPRESSIONS)
            file.seek(0)
            if compression:
                yield io.BufferedReader(_Counted(pa.CompressedInputStream(file, compression), self.check_expansion))
            else:
                yield file

    def check_expansion(self, size: int) -> None:
        """Refuse content that has grown to `size` bytes, if that is out of all proportion to the file."""
        if size > ALWAYS_EXPANDED and size > MAX_EXPANSION * self._stored_size:
            limit = f"{ALWAYS_EXPANDED:,} bytes and {MAX_EXPANSION} times its size"
            raise self.error(f"it expands past the limit of {limit}. If it is sound, give it as uncompressed text.")

    @cached_property
    def _stored_size(self) -> int:
        return len(self._raw) if isinstance(self._raw, bytes) else self._raw.stat().st_size

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        """The text, with every kind of line end as `\\n`."""
        with self.open_bytes() as file:
            yield self._decoded(file, self.encoding)

    def blocks(self, verbatim: bool = False) -> Iterator[tuple[int, str]]:
        """The text in runs of whole lines, each after its first line's number. It is tidied unless `verbatim`."""
        line = 1
        with self.open_text() as text:
            while block := text.read(BLOCK if line == 1 else min(BLOCK, _LATER_BLOCK)):
                if not block.endswith("\n"):
                    block += text.readline(MAX_LINE)
                if len(block) > MAX_LINE and len(block) - block.rfind("\n", 0, -1) > MAX_LINE + 2:
                    cause = f"the line is longer than the limit of {MAX_LINE:,} characters."
                    raise self.error(cause, line + block.count("\n", 0, -1))
                if not block.isascii():
                    if bad := re.search("[\udc80-\udcff]", block):
                        cause = f"this is not {self.encoding} text. Give the file's encoding with --encoding."
                        raise self.error(cause, line + block.count("\n", 0, bad.start()))
                    block = block.removeprefix("\ufeff") if verbatim else tidy(block)
                yield line, block
                line += block.count("\n")

    def text(self, verbatim: bool = False) -> str:
        return "".join(block for _, block in self.blocks(verbatim))

    def json_text(self, verbatim: bool = False) -> str:
        """The text, once it is known not to be nested so deeply that a parser would run out of stack."""
        text = self.text(verbatim)
        # Without its escaped backslashes and quotes, every other quote of JSON opens a string.
        data = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
        marks = np.frombuffer(data.translate(None, bytes(set(range(256)) - set(b'"[]{}\n'))), np.uint8)
        is_outside = ~np.logical_xor.accumulate(marks == ord('"'))
        opens, closes = (np.isin(marks, list(brackets)) & is_outside for brackets in (b"[{", b"]}"))
        if (too_deep := np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int32) > MAX_DEPTH).any():
            raise self.too_deep(1 + int((marks[: too_deep.argmax()] == ord("\n")).sum()))
        return text

    def too_deep(self, line: int | None = None, limit: int = MAX_DEPTH) -> KgqaError:
        return self.error(f"it is nested more deeply than the limit of {limit:,} levels.", line)

    def log_losses(self) -> None:
        """Say what was left out, for a file that has no summary to say it."""
        if losses := [note for note in dict.fromkeys(self.notes) if note.startswith("left out")]:
            logging.getLogger("kgqa").warning("%s: %s.", self.name, "; ".join(losses))

    def _decoded(self, file: BinaryIO, encoding: str) -> TextIO:
        try:
            return io.TextIOWrapper(file, encoding, errors="surrogateescape")
        except LookupError as error:
            raise self.error(f"there is no text encoding called {encoding!r}.") from error

    def _open_raw(self) -> BinaryIO:
        return io.BytesIO(self._raw) if isinstance(self._raw, bytes) else self._raw.open("rb")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise self.error("there is no such file.") from None  # The name may be a mistyped URL with a password.
        except (OSError, UnicodeError) as error:
            raise self.error(f"it cannot be read: {getattr(error, 'strerror', None) or error}.") from error


class _Counted(io.RawIOBase):
    """A stream that tells `check` how many bytes it has given so far."""

    def __init__(self, stream: pa.NativeFile, check: Callable[[int], None]) -> None:
        self._stream, self._check, self._given = stream, check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self._given += size
        self._check(self._given)
        return size


def tidy(text: str) -> str:
    """One spelling for texts that look the same: composed accents, plain spaces, no byte-order marks."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\xa0", " "))


def _by_magic(start: bytes, kinds: dict[bytes, str]) -> str | None:
    return next((kind for magic, kind in kinds.items() if re.match(magic, start)), None)
