"""Word's .docx. It has no pages until Word lays it out."""

import re
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import docx
from docx.oxml.table import CT_Tbl
from docx.oxml.text.paragraph import CT_P
from docx.table import Table

from candidates.passages.reading.document import Document, Unreadable, row_text

MAX_UNPACKED = 1_000_000_000  # Bytes.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# These are found by path, since python-docx leaves out content controls, nested tables and tracked insertions.
_ITEMS = "(.//w:p | .//w:tbl)[not(ancestor::w:p or ancestor::w:tbl or ancestor::w:sdt/w:sdtPr/w:docPartObj)]"
_PARAGRAPHS = ".//w:p[not(ancestor::w:p)]"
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
    for item in source.element.body.xpath(_ITEMS):
        if isinstance(item, CT_Tbl):
            rows = [
                [" ".join(map(_text, cell._tc.xpath(_PARAGRAPHS))).strip() for cell in row.cells]
                for row in Table(item, source).rows
            ]
            # Two columns are as often names with their values, and read well without a header.
            header = rows.pop(0) if len(rows) > 1 and len(rows[0]) > 2 else []
            for row in rows:
                document.append(row_text(header, row), whole=True)
        elif heading := re.fullmatch(r"Title|Heading (\d)", style_names().get(item.style, "")):
            document.add_heading(int(heading[1] or 0), _text(item))
        else:
            document.append(_text(item))
    document.title = document.title or source.core_properties.title.replace("Word Document", "")
    yield document


def _text(paragraph: CT_P) -> str:
    return "".join(run.text for run in paragraph.xpath(_RUNS))
