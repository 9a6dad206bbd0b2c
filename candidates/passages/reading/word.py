"""Word's .docx. It has no pages until Word lays it out."""

import re
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import docx
from docx.table import Table
from docx.text.paragraph import Paragraph

from candidates.passages.reading.document import Document, Unreadable, row_text

MAX_UNPACKED = 1_000_000_000  # Bytes.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# Runs are found by path, since python-docx's own text leaves out tracked insertions.
_RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or w:rPr/w:vanish)]"


def read_word(path: Path, encoding: str | None) -> Iterator[Document]:
    with path.open("rb") as file:
        if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
            raise Unreadable("it is encrypted, or in Word's old format. Save it as .docx with no password")
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise Unreadable(f"it unpacks to more than the limit of {MAX_UNPACKED:,} bytes")
        source = docx.Document(file)
    style_names = cache(lambda: {style.style_id: style.name or "" for style in source.styles})
    document = Document()
    for item in source.iter_inner_content():
        if isinstance(item, Table):
            rows = [[" ".join(map(_text, cell.paragraphs)).strip() for cell in row.cells] for row in item.rows]
            # Two columns are as often names with their values, and read well without a header.
            header = rows.pop(0) if len(rows) > 1 and len(rows[0]) > 2 else []
            for row in rows:
                document.append(row_text(header, row), whole=True)
        elif heading := re.fullmatch(r"Title|Heading (\d)", style_names().get(item._p.style, "")):
            document.add_heading(int(heading[1] or 0), _text(item))
        else:
            document.append(_text(item))
    document.title = document.title or source.core_properties.title.replace("Word Document", "")
    yield document


def _text(paragraph: Paragraph) -> str:
    return "".join(run.text for run in paragraph._p.xpath(_RUNS))
