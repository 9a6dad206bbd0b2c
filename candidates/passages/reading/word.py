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
from docx.table import Table, _Row

from candidates.passages.reading.document import Document, Merged, Role, Unreadable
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
    styles_with_header = source.styles.element.xpath("w:style[w:tblStylePr/@w:type='firstRow']/@w:styleId")
    document = Document()
    for item in source.element.body.xpath(_ITEMS):
        if isinstance(item, CT_Tbl):
            rows = list(map(_cells, Table(item, source).rows))
            header = rows.pop(0) if len(rows) > 1 and _has_header(item, styles_with_header) else []
            document.append_table(rows, header)
        elif heading := re.fullmatch(r"Title|Heading (\d)", style_names().get(item.style, "")):
            document.add_heading(int(heading[1] or 0), _text(item))
        else:
            document.append(_text(item), role=_role(item, style_names().get(item.style, "")))
    document.title = document.title or source.core_properties.title.replace("Word Document", "")
    yield document


def _cells(row: _Row) -> list[str]:
    cells = [cell._tc for cell in row.cells]
    texts = [" ".join(map(_text, cell.xpath(_PARAGRAPHS))).strip() for cell in cells]
    return [Merged(text) if at and cells[at] is cells[at - 1] else text for at, text in enumerate(texts)]


def _has_header(table: CT_Tbl, styles_with_header: list[str]) -> bool:
    """Whether the first row repeats on each page, is set off by the table's style, or is in bold."""
    styled = table.tblStyle_val in styles_with_header and table.xpath("w:tblPr/w:tblLook[@w:firstRow='1']")
    return bool(styled or table.xpath("w:tr[1]/w:trPr/w:tblHeader")) or all(map(_is_bold, table.xpath("w:tr[1]//w:p")))


def _role(paragraph: CT_P, style: str) -> Role:
    if _is_bold(paragraph) or "heading" in style.lower():
        return Role.LABEL
    return Role.ITEM if style.startswith("List") or paragraph.xpath("w:pPr/w:numPr") else Role.PROSE


def _is_bold(paragraph: CT_P) -> bool:
    runs = (run for run in paragraph.xpath(_RUNS) if run.text.strip())
    return all(run.rPr is not None and run.rPr.b is not None and run.rPr.b.val for run in runs)


def _text(paragraph: CT_P) -> str:
    return "".join(run.text for run in paragraph.xpath(_RUNS))
