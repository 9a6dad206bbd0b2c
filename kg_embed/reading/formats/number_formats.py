"""The formats of a workbook's numbers, which Calamine does not give, and a number as its format shows it."""

import io
import re
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

_CODE = r"[A-Z]*[0# ()./+-]*00[0# ()./+-]*"  # A number format that pads or groups a code: 00000, or (000) 000-0000.
_AMOUNT = r"(?P<before>[^0#?]*)(?P<whole>[#,0]*[#0])(\.(?P<decimals>0*)#*)?(?P<after>[^0#?,]*)"


class Formatted(NamedTuple):
    sheet: str
    row: int  # From 1.
    column: int  # From 0.
    value: float
    number_format: str


def xlsx_numbers(data: bytes, sheets: list[str], plain_amounts: bool) -> Iterator[Formatted]:
    """openpyxl is slow, so it reads the cells only if some format matters."""
    from openpyxl import load_workbook
    from openpyxl.styles.numbers import BUILTIN_FORMATS
    from openpyxl.styles.stylesheet import Stylesheet
    from openpyxl.xml.functions import fromstring

    styles = Stylesheet.from_tree(fromstring(zipfile.ZipFile(io.BytesIO(data)).read("xl/styles.xml")))
    formats = [*styles.number_formats, *(BUILTIN_FORMATS.get(style.numFmtId, "") for style in styles.cell_styles)]
    if not any(shown(1, pattern, plain_amounts) for pattern in formats):
        return
    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for name in sheets:
        book[name].reset_dimensions()
        for cell in (cell for row in book[name].rows for cell in row if type(cell.value) in (int, float)):
            yield Formatted(name, cell.row, cell.column - 1, cell.value, cell.number_format)


def xls_numbers(data: bytes, sheets: list[str]) -> Iterator[Formatted]:
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise ValueError(error) from error
    for name in sheets:
        for row, cells in enumerate(book.sheet_by_name(name).get_rows(), 1):
            for column, cell in enumerate(cells):
                if cell.ctype == xlrd.XL_CELL_NUMBER:
                    number_format = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
                    yield Formatted(name, row, column, cell.value, number_format or "")


def shown(value: float, number_format: str, plain_amounts: bool = False) -> str | None:
    """A number as its format shows it, but never rounded. None if the format is not for a code or an amount."""
    pattern = re.sub(r"^\[<=9+\][^;]*;", "", number_format).split(";")[0]  # Long phone numbers have the second format.
    pattern = re.sub(r"\[\$([^-\]]*)[^\]]*\]", r"\1", pattern)  # [$€-407] is a currency sign with its locale.
    is_share = "%" in re.sub(r'"[^"]*"|[\\_*].', "", pattern)  # A quoted or escaped sign is only text.
    pattern = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", pattern).strip()  # Colours, padding and quoting show nothing.
    is_code = re.fullmatch(_CODE + r"|[# ()-]*#-#+", pattern) and not re.fullmatch(r"#*0\.0+#*", pattern)
    if is_code and value >= 0 and value == int(value) and (pattern.count(".") != 1):
        digits = list(str(int(value)).zfill(pattern.count("0")))
        marks = [(digits.pop() if digits else "") if mark in "0#" else mark for mark in reversed(pattern)]
        return ("".join(digits) + "".join(reversed(marks))).replace("()", "").strip()
    amount = re.fullmatch(_AMOUNT, pattern)
    if plain_amounts or not amount or re.search(r"[eE][+-]|[ms]s", pattern):
        return None
    number = Decimal(f"{abs(value):.15g}").scaleb(2 * is_share).normalize()
    decimals = max(len(amount["decimals"] or ""), -int(number.as_tuple().exponent))
    digits_shown = f"{number:{',' * (',' in amount['whole'])}.{decimals}f}"
    return f"{'-' * (value < 0)}{amount['before']}{digits_shown}{amount['after']}"
