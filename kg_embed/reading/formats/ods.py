"""What Calamine does not give of an OpenDocument workbook: how its numbers are shown, and its merged cells."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import product
from xml.etree.ElementTree import Element, iterparse

from kg_embed.reading.formats.number_formats import Formatted

Merge = tuple[tuple[int, int], tuple[int, int]]  # The row and column, from 0, of the first cell and of the last.
_OFFICE, _TABLE, _TEXT = (f"{{urn:oasis:names:tc:opendocument:xmlns:{of}:1.0}}" for of in ("office", "table", "text"))
_PLAIN = re.compile(r"[-−]?(?!0\d)[\d.,]*")  # Its separators depend on the language, so the stored number is better.


def ods_layout(archive: zipfile.ZipFile, sheets: Collection[str]) -> tuple[list[Formatted], dict[str, list[Merge]]]:
    """The file holds each cell as it is shown. With zeros for its digits, that serves as its number format."""
    numbers, merges = list[Formatted](), defaultdict[str, list[Merge]](list)
    for sheet, rows, columns, cell in _cells(archive, sheets):
        if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
            merges[sheet].append(((rows[0], columns[0]), (rows[0] + height - 1, columns[0])))
        text = "".join(piece for line in cell.findall(f"{_TEXT}p") for piece in line.itertext())
        if (stored := cell.get(f"{_OFFICE}value")) and _is_code_or_amount(text, float(stored)):
            unsigned = re.sub(r"[-−()]", "", text) if float(stored) < 0 else text
            pattern = re.sub(r"\d", "0", " ".join(unsigned.split()))
            if cell.get(f"{_OFFICE}value-type") != "percentage":
                pattern = pattern.replace("%", r"\%")
            numbers += (Formatted(sheet, row + 1, at, float(stored), pattern) for row, at in product(rows, columns))
    return numbers, merges


def _is_code_or_amount(text: str, value: float) -> bool:
    """An error such as #N/A is neither, and nor is a number that is scaled down, as 1.2M is."""
    digits = re.sub(r"\D", "", text)
    return bool(digits) and "#" not in text and not _PLAIN.fullmatch(text) and float(digits) + 1 > abs(value)


def _cells(archive: zipfile.ZipFile, sheets: Collection[str]) -> Iterator[tuple[str, range, range, Element]]:
    """Each cell with its sheet, and the rows and columns that it is repeated over."""
    sheet, rows = "", range(0)
    with archive.open("content.xml") as file:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                sheet, rows = element.get(f"{_TABLE}name", ""), range(0)
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                rows, columns = _following(rows, element, "rows"), range(0)
                for cell in element if sheet in sheets else ():
                    yield sheet, rows, (columns := _following(columns, cell, "columns")), cell
                element.clear()


def _following(before: range, element: Element, axis: str) -> range:
    return range(before.stop, before.stop + int(element.get(f"{_TABLE}number-{axis}-repeated", 1)))
