"""A workbook's sheets, with their cells as a person sees them."""

import io
import re
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from kg_embed.reading.formats.grid import MAX_COLUMNS, MAX_SPARSE_AREA, Grid, as_text, is_too_sparse
from kg_embed.reading.source import BLOCK, Source
from kg_embed.reading.summary import count

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^>]* )?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_BARE_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_CODE = r"[A-Z]*[0# ()./+-]*00[0# ()./+-]*"  # A number format that pads or groups a code: 00000, or (000) 000-0000.
_AMOUNT = r"(?P<before>[^0#?]*)(?P<whole>[#,0]*[#0])(\.(?P<decimals>0*)#*)?(?P<after>[^0#?,]*)"


def read_sheets(source: Source, plain_amounts: bool = False) -> dict[str, Grid]:
    """The visible sheets. With `plain_amounts`, 0.25 stays 0.25 even if the sheet shows 25%."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with source.open_bytes() as file:
        data = file.read()
    sheets, merges = {}, {}
    try:
        names = zipfile.ZipFile(io.BytesIO(data)).namelist() if data.startswith(b"PK") else None
        if names is not None:
            if not {"[Content_Types].xml", "mimetype", "content.xml", "xl/workbook.xml"} & set(names):
                raise source.error("this is a zip archive. Unpack it, and give the folder or its files.")
            _check_sheets(source, zipfile.ZipFile(io.BytesIO(data)))
        has_merges = names is None or "content.xml" not in names  # Calamine gives none for .ods.
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in book.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible:
                source.notes.append(f"left out the hidden sheet {about.name!r}")
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
            if rows := _filled_rows(source, sheet):
                sheets[about.name], merges[about.name] = rows, sheet.merged_cell_ranges if has_merges else []
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise source.error(f"it is damaged, or is not a spreadsheet ({error}).") from error
    for name, cell in _formatted_cells(source, data, list(sheets), plain_amounts):
        if text := shown(cell.value, cell.number_format, plain_amounts):
            sheets[name][cell.row][cell.column - 1] = text
    for name, rows in sheets.items():
        _fill_merged(rows, merges[name])
    return {
        name: Grid.of_rows(list(rows.values()), list(rows), f"sheet {name!r}, row") for name, rows in sheets.items()
    }


def _filled_rows(source: Source, sheet: Any) -> dict[int, list[str]]:
    """By their numbers in the sheet."""
    if sheet.end is None:
        return {}
    if sheet.end[1] >= MAX_COLUMNS:
        raise source.error(f"sheet {sheet.name!r} has a cell past the limit of {MAX_COLUMNS:,} columns.")
    rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
    return {number: list(map(as_text, row)) for number, row in rows if row.count("") < len(row)}


def _fill_merged(rows: dict[int, list[str]], merges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell that is merged down over several rows belongs to each. The file has it in the first alone."""
    numbers = list(rows)
    for (top, column), (bottom, _) in merges:
        if column < len(first := rows.get(top + 1, [])):
            for number in numbers[bisect_right(numbers, top + 1) : bisect_right(numbers, bottom + 1)]:
                rows[number][column] = first[column]


def _check_sheets(source: Source, archive: zipfile.ZipFile) -> None:
    """Refuse a sheet that a stray cell makes vast, before it is loaded, and note formulas that have no result."""
    source.check_expansion(sum(member.file_size for member in archive.infolist()))
    uncomputed: list[bytes] = []
    for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
        filled, height, last_column = 0, 0, b""
        with archive.open(name) as file:
            rest = b""
            while block := file.read(BLOCK):
                whole, _, rest = (rest + block).rpartition(b"row>")
                uncomputed += _BARE_FORMULA.findall(whole) if b"</f>" in whole else []
                if cells := _FILLED_CELL.findall(whole):
                    filled, height = filled + len(cells), max(height, int(cells[-1][1]))
                    last_column = max(last_column, *{column for column, _ in cells}, key=_column_number)
        if is_too_sparse(height * _column_number(last_column), filled):
            raise source.error(
                f"a sheet reaches to {last_column.decode()}{height} with only {count(filled, 'filled cell')}, past the "
                f"limit of {MAX_SPARSE_AREA:,} cells for a sparse one. Delete the stray cell: Ctrl+End goes there."
            )
    if uncomputed:
        amount = f"{count(len(uncomputed), 'formula')} with no saved result, as in {uncomputed[0].decode()}"
        source.notes.append(f"left out {amount} (open the workbook and save it to compute them)")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters)))


def _formatted_cells(source: Source, data: bytes, names: list[str], plain_amounts: bool) -> Iterator[tuple[str, Any]]:
    """The cells that hold numbers. Calamine gives no formats, and openpyxl is slow, so it runs only if any matters."""
    if not data.startswith(b"PK") or "xl/styles.xml" not in zipfile.ZipFile(io.BytesIO(data)).namelist():
        source.notes.append("numbers are read without their formats, which only .xlsx files give")
        return
    from openpyxl import load_workbook
    from openpyxl.styles.numbers import BUILTIN_FORMATS
    from openpyxl.styles.stylesheet import Stylesheet
    from openpyxl.xml.functions import fromstring

    try:
        styles = Stylesheet.from_tree(fromstring(zipfile.ZipFile(io.BytesIO(data)).read("xl/styles.xml")))
        formats = [*styles.number_formats, *(BUILTIN_FORMATS.get(style.numFmtId, "") for style in styles.cell_styles)]
        if not any(shown(1, pattern, plain_amounts) for pattern in formats):
            return
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for name in names:
            book[name].reset_dimensions()
            yield from ((name, cell) for row in book[name].rows for cell in row if type(cell.value) in (int, float))
    except (ValueError, TypeError, KeyError, IndexError, SyntaxError, zipfile.BadZipFile) as error:
        raise source.error(f"its number formats cannot be read ({error}). Save it again, or as CSV.") from error


def shown(value: float, number_format: str, plain_amounts: bool = False) -> str | None:
    """A number as its format shows it, but never rounded. None if the format is not for a code or an amount."""
    pattern = re.sub(r"^\[<=9+\][^;]*;", "", number_format).split(";")[0]  # Long phone numbers have the second format.
    pattern = re.sub(r"\[\$([^-\]]*)[^\]]*\]", r"\1", pattern)  # [$€-407] is a currency sign with its locale.
    pattern = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", pattern).strip()  # Colours, padding and quoting show nothing.
    is_code = re.fullmatch(_CODE + r"|[# ()-]*#-#+", pattern) and not re.fullmatch(r"#*0\.0+#*", pattern)
    if is_code and value >= 0 and value == int(value) and (pattern.count(".") != 1):
        digits = list(str(int(value)).zfill(pattern.count("0")))
        marks = [(digits.pop() if digits else "") if mark in "0#" else mark for mark in reversed(pattern)]
        return ("".join(digits) + "".join(reversed(marks))).replace("()", "").strip()
    amount = re.fullmatch(_AMOUNT, pattern)
    if plain_amounts or not amount or re.search(r"[eE][+-]|[ms]s", pattern):
        return None
    number = Decimal(f"{abs(value):.15g}").scaleb(2 * ("%" in pattern)).normalize()
    decimals = max(len(amount["decimals"] or ""), -int(number.as_tuple().exponent))
    digits_shown = f"{number:{',' * (',' in amount['whole'])}.{decimals}f}"
    return f"{'-' * (value < 0)}{amount['before']}{digits_shown}{amount['after']}"
