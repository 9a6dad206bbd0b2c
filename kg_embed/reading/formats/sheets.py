"""A workbook's sheets, with their cells as a person sees them."""

import io
import re
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any

from kg_embed.reading.formats.grid import MAX_COLUMNS, MAX_SPARSE_AREA, Grid, as_text, is_too_sparse
from kg_embed.reading.formats.number_formats import Formatted, shown, xls_numbers, xlsx_numbers
from kg_embed.reading.formats.ods import Merge, ods_layout
from kg_embed.reading.source import BLOCK, Source
from kg_embed.reading.summary import count

Rows = dict[int, list[str]]  # By their numbers in the sheet.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^>]* )?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_BARE_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_sheets(source: Source, plain_amounts: bool = False) -> dict[str, Grid]:
    """The visible sheets. With `plain_amounts`, 0.25 stays 0.25 even if the sheet shows 25%."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with source.open_bytes() as file:
        data = file.read()
    sheets, merges = {}, {}
    try:
        names = zipfile.ZipFile(io.BytesIO(data)).namelist() if data.startswith(b"PK") else []
        if names:
            if not {"[Content_Types].xml", "mimetype", "content.xml", "xl/workbook.xml"} & set(names):
                raise source.error("this is a zip archive. Unpack it, and give the folder or its files.")
            _check_sheets(source, zipfile.ZipFile(io.BytesIO(data)))
        has_merges = "content.xml" not in names  # Calamine gives none for .ods.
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
    try:
        _show_as_formatted(data, names, sheets, merges, plain_amounts)
    except (ValueError, TypeError, LookupError, SyntaxError, zipfile.BadZipFile) as error:
        raise source.error(f"its number formats cannot be read ({error}). Save it again, or as CSV.") from error
    return {
        name: Grid.of_rows(list(rows.values()), list(rows), f"sheet {name!r}, row") for name, rows in sheets.items()
    }


def _filled_rows(source: Source, sheet: Any) -> Rows:
    if sheet.end is None:
        return {}
    if sheet.end[1] >= MAX_COLUMNS:
        raise source.error(f"sheet {sheet.name!r} has a cell past the limit of {MAX_COLUMNS:,} columns.")
    rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
    return {number: list(map(as_text, row)) for number, row in rows if row.count("") < len(row)}


def _fill_merged(rows: Rows, merges: list[Merge]) -> None:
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


def _show_as_formatted(
    data: bytes, members: list[str], sheets: dict[str, Rows], merges: dict[str, list[Merge]], plain_amounts: bool
) -> None:
    """`members` are the files within the workbook, which an .xls does not have."""
    numbers: Iterable[Formatted] = ()
    if not members:
        numbers = xls_numbers(data, list(sheets))
    elif "content.xml" in members:
        numbers, merges = ods_layout(zipfile.ZipFile(io.BytesIO(data)), sheets)
    elif "xl/styles.xml" in members:
        numbers = xlsx_numbers(data, list(sheets), plain_amounts)
    for number in numbers:
        if text := shown(number.value, number.number_format, plain_amounts):
            sheets[number.sheet][number.row][number.column] = text
    for name, rows in sheets.items():
        _fill_merged(rows, merges[name])
