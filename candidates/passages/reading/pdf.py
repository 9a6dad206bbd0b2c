"""PDF. Headings come from the outline, since the pages themselves do not mark them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2 as pdfium

from candidates.passages.reading.document import Document, Unreadable

_NO_TITLE = re.compile(r"untitled|\(anonymous\)|microsoft \w+ - .*|.*\.\w{3,4}", re.IGNORECASE)


def read_pdf(path: Path, encoding: str | None) -> Iterator[Document | Unreadable]:
    try:
        pdf = pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Unreadable("it is encrypted" if locked else "it is broken, or is not a PDF") from error
    with closing(pdf):
        title = pdf.get_metadata_value("Title").strip()
        document = Document("" if _NO_TITLE.fullmatch(title) else title)
        outline, scanned = _outline(pdf), []
        for number, page in enumerate(pdf, 1):
            # PDFium marks a hyphen that ends a line, and leaves that line end out.
            text = re.sub("[\x02\ufffe]", "", page.get_textpage().get_text_range()).replace("\r\n", "\n")
            if not text.strip() and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                scanned.append(number)
            for level, heading in outline[number]:
                if found := re.search(rf"^[\d. ]*{re.escape(heading)}\s*$", text, re.MULTILINE | re.IGNORECASE):
                    document.append(text[: found.start()], number)
                    text = text[found.end() :]
                document.add_heading(level, heading)
            document.append(text, number)
            page.close()
    if scanned and not document.blocks:
        raise Unreadable("it is scanned, and has no text. Run OCR on it first")
    yield document
    if scanned:
        yield Unreadable(
            f"page {scanned[0]} is a picture with no text" + f", as are {len(scanned) - 1} more" * (len(scanned) > 1)
        )


def _outline(pdf: pdfium.PdfDocument) -> dict[int, list[tuple[int, str]]]:
    """Each page's headings, with their levels. None is of the top level, which would make it the title."""
    headings = defaultdict(list)
    for bookmark in pdf.get_toc():
        if (target := bookmark.get_dest()) and (page := target.get_index()) is not None:
            headings[page + 1].append((bookmark.level + 2, bookmark.get_title().strip()))
    return headings
