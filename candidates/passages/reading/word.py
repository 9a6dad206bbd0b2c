"""Word's .docx. It has no pages until Word lays it out."""

import re
import zipfile
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from pathlib import Path

import docx
from docx.oxml.table import CT_Tbl
from docx.oxml.text.paragraph import CT_P
from docx.oxml.text.run import CT_R
from docx.table import Table

from candidates.passages.reading.document import Document, Role, Unreadable
from candidates.passages.reading.plain import unpacked

MAX_UNPACKED = 1_000_000_000  # Bytes.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# These are found by path, since python-docx leaves out content controls, nested tables and tracked insertions.
_ITEMS = "(.//w:p | .//w:tbl)[not(ancestor::w:p or ancestor::w:tbl or ancestor::w:sdt/w:sdtPr/w:docPartObj)]"
_PARAGRAPHS = ".//w:p[not(ancestor::w:p)]"
_RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or w:rPr/w:vanish)]"


def read_word(path: Path, encoding: str | None) -> Iterator[Document]:
    with BytesIO(unpacked(path)) as file:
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
            repeats_on_each_page = len(rows) > 1 and item.xpath("w:tr[1]/w:trPr/w:tblHeader")
            header = rows.pop(0) if repeats_on_each_page else []
            document.append_table(rows, header)
        elif heading := re.fullmatch(r"Title|Heading (\d)", style_names().get(item.style, "")):
            document.add_heading(int(heading[1] or 0), _text(item))
        else:
            document.append(_text(item), role=_role(item, style_names().get(item.style, "")))
    document.title = document.title or source.core_properties.title.replace("Word Document", "")
    yield document


def _role(paragraph: CT_P, style: str) -> Role:
    weights = [run.rPr is not None and run.rPr.b is not None and run.rPr.b.val for run in _worded_runs(paragraph)]
    if all(weights) or "heading" in style.lower():
        return Role.LABEL
    return Role.ITEM if style.startswith("List") or paragraph.xpath("w:pPr/w:numPr") else Role.PROSE


def _worded_runs(paragraph: CT_P) -> list[CT_R]:
    return [run for run in paragraph.xpath(_RUNS) if run.text.strip()]


def _text(paragraph: CT_P) -> str:
    return "".join(run.text for run in paragraph.xpath(_RUNS))
