"""PDF. Headings come from the outline, and from lines in bold or large letters."""

import ctypes
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pypdfium2 as pdfium

from candidates.passages.reading.document import Document, Role, Unreadable
from candidates.passages.reading.plain import unpacked

_NO_TITLE = re.compile(r"untitled|\(anonymous\)|microsoft \w+ - .*|.*\.\w{3,4}", re.IGNORECASE)
_LEADER = re.compile(r" ?(?:\. ?){6,}")  # The dots that lead the eye to a page's number, or to a price.
_LARGE = 1.15  # Times the height of most lines.
_FRONT_PAGES = 40  # So many may come before the page that is numbered 1.
_FEWEST_REPEATS = 3  # Of a running header or footer.


class _Line(NamedTuple):
    text: str
    height: float
    bold: bool


def read_pdf(path: Path, encoding: str | None) -> Iterator[Document | Unreadable]:
    try:
        pdf = pdfium.PdfDocument(unpacked(path))
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise Unreadable("it is encrypted" if locked else "it is broken, or is not a PDF") from error
    with closing(pdf):
        title = pdf.get_metadata_value("Title").strip()
        document = Document("" if _NO_TITLE.fullmatch(title) else title)
        outline, pages, scanned = _outline(pdf), [], []
        for number, page in enumerate(pdf, 1):
            pages.append(_lines(page.get_textpage()))
            if not pages[-1] and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                scanned.append(number)
            page.close()
    if any(pages):
        _read_pages(document, _without_running_lines(_without_contents(pages)), outline)
    if scanned and not document.blocks:
        raise Unreadable("it is scanned, and has no text. Run OCR on it first")
    yield document
    if scanned:
        yield Unreadable(
            f"page {scanned[0]} is a picture with no text" + f", as are {len(scanned) - 1} more" * (len(scanned) > 1)
        )


def _read_pages(document: Document, pages: list[list[_Line]], outline: dict[int, list[tuple[int, str]]]) -> None:
    everything = [line for lines in pages for line in lines]
    large = _LARGE * median(line.height for line in everything)
    bold_is_rare = sum(line.bold for line in everything) < len(everything) / 2

    def append(lines: list[_Line], page: int) -> None:
        start = 0
        for at, line in enumerate(lines):
            alike = [other for other in lines[at : at + 2] if line.height <= large or other.height > large]
            within_a_sentence = any(other.text.lstrip()[0].islower() for other in alike)
            if (line.height > large or (line.bold and bold_is_rare)) and not within_a_sentence:
                document.append("\n".join(other.text for other in lines[start:at]), page)
                document.append(line.text, page, Role.LABEL)
                start = at + 1
        document.append("\n".join(other.text for other in lines[start:]), page)

    first, *others = everything
    if not document.title and first.height > max([large, *(line.height for line in others)]):
        document.title = first.text
    for number, lines in enumerate(pages, 1):
        for level, heading in outline[number]:
            pattern = re.compile(rf"[\d. ]*{re.escape(heading)}\s*", re.IGNORECASE)
            if (at := next((at for at, line in enumerate(lines) if pattern.fullmatch(line.text)), None)) is not None:
                append(lines[:at], number)
                lines = lines[at + 1 :]
            document.add_heading(level, heading)
        append(lines, number)


def _lines(page: pdfium.PdfTextPage) -> list[_Line]:
    """A line's look is the plainer of those of its first and last letters."""
    lines = []
    for found in re.finditer(r"[^\r\n]+", page.get_text_range()):
        letters = [letter.start() for letter in re.finditer(r"\b\w", found[0])]
        if not letters:
            continue
        (height, bold), (last_height, last_bold) = (_look(page, found.start() + letters[at]) for at in (0, -1))
        text = re.sub("[\x02\ufffe]", "", found[0])  # PDFium marks a hyphen that ends a line, and joins the lines.
        lines.append(_Line(text, min(height, last_height), bold and last_bold))
    return lines


def _look(page: pdfium.PdfTextPage, position: int) -> tuple[float, bool]:
    """The height of the font at a position of the page's text, and whether it is bold."""
    index = pdfium.raw.FPDFText_GetCharIndexFromTextIndex(page, position)
    matrix, font = pdfium.raw.FS_MATRIX(), ctypes.create_string_buffer(256)
    pdfium.raw.FPDFText_GetMatrix(page, index, matrix)
    pdfium.raw.FPDFText_GetFontInfo(page, index, font, len(font), None)
    scale = math.hypot(matrix.c, matrix.d)
    return pdfium.raw.FPDFText_GetFontSize(page, index) * scale, b"bold" in font.value.lower()


def _without_contents(pages: list[list[_Line]]) -> list[list[_Line]]:
    """A page's dotted lines are contents or an index if most of them point to a page that has their words."""
    worded = [
        {word for line in lines if not _LEADER.search(line.text) for word in _words(line.text)} for lines in pages
    ]

    def points_to_a_page(label: str, *rest: str) -> bool:
        number = re.match(r" *(\d{1,4})(?![\d.])", rest[-1])
        first = int(number[1]) - 1 if number else len(pages)
        return any(map(_words(label).issubset, worded[first : first + _FRONT_PAGES]))

    kept = []
    for lines in pages:
        parts = [_LEADER.split(line.text) for line in lines]
        pointers = [points_to_a_page(*dotted) for dotted in parts if len(dotted) > 1]
        are_contents = sum(pointers) > len(pointers) / 2
        kept.append(
            [
                line._replace(text=": ".join(filter(None, dotted)) + "\n") if len(dotted) > 1 else line
                for line, dotted in zip(lines, parts, strict=True)
                if len(dotted) == 1 or not are_contents
            ]
        )
    return kept


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]{2,}", text.lower()))


def _without_running_lines(pages: list[list[_Line]]) -> list[list[_Line]]:
    """A line that opens or closes most pages, alike but for the page's number, is kept only where it first stands."""

    def pattern(number: int, text: str) -> str:
        """Printed numbers may start later than the pages do, so a bare one stands for how far it is from the page's."""
        if len(text) < 5 and text.isdecimal():
            return f"#{int(text) - number}"
        return re.sub(rf"\b{number}\b", "#", text)

    def edges(number: int, lines: list[_Line]) -> dict[int, str]:
        places = {0, len(lines) - 1} if lines else ()
        return {at: pattern(number, lines[at].text.strip()) for at in places}

    found = [edges(number, lines) for number, lines in enumerate(pages, 1)]
    counts = Counter(text for texts in found for text in set(texts.values()))
    repeated = (text for text, count in counts.items() if count >= _FEWEST_REPEATS)
    running = {text for text in repeated if counts[text] >= len(pages) / 2 or re.fullmatch(r"#-?\d+", text)}
    kept, seen = [], set()
    for lines, texts in zip(pages, found, strict=True):
        kept.append([line for at, line in enumerate(lines) if texts.get(at) not in seen])
        seen |= running.intersection(texts.values())
    return kept


def _outline(pdf: pdfium.PdfDocument) -> dict[int, list[tuple[int, str]]]:
    """Each page's headings, with their levels. None is of the top level, which would make it the title."""
    headings = defaultdict(list)
    for bookmark in pdf.get_toc():
        if (target := bookmark.get_dest()) and (page := target.get_index()) is not None:
            headings[page + 1].append((bookmark.level + 2, bookmark.get_title().strip()))
    return headings
