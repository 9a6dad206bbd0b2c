import zipfile
from pathlib import Path

import openpyxl
import pytest

from kg_embed.reading import read_graph
from kg_embed.reading.formats.number_formats import shown


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (2134, "00000", "02134"),
        (21340042, r"00000\-0000", "02134-0042"),
        (6175550100, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(617) 555-0100"),
        (7, '"INV-"0000', "INV-0007"),
        (0.25, "0%", "25%"),
        (0.075, "0%", "7.5%"),
        (25, '0"%"', "25%"),
        (7.5, r"0.0\%", "7.5%"),
        (19.9, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "$19.90"),
        (-1234.5, r"#,##0.00\ [$€-407]", "-1,234.50 €"),
        (3.14159, "0.00", "3.14159"),
        (3, "0.00", "3.00"),
        (1200, "0", "1200"),
        (1200, "General", None),
        (1200, "0.00E+00", None),
        (1200000, '#,##0,,"M"', None),
        (0.5, "# ?/?", None),
    ],
)
def test_a_number_is_read_as_it_is_shown_but_never_rounded(value, number_format, text):
    assert shown(value, number_format) == text


def workbook(path, rows, formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats.items():
        book.active[cell].number_format = number_format
    draft = book.create_sheet("draft")
    draft.sheet_state = "hidden"
    for row in (rows[-2], ["Old", "idea", "here"]):
        draft.append(row)
    book.save(path)
    return path


def test_facts_are_read_as_the_visible_sheets_show_them(tmp_path, facts_of):
    rows = [[], ["subject", "relation", "object"], ["Oak", "zip", 2134], ["Oak", "share", 0.25]]
    graph, summary = read_graph(workbook(tmp_path / "g.xlsx", rows, {"C3": "00000", "C4": "0%"}))
    assert facts_of(graph) == {("Oak", "zip", "02134"), ("Oak", "share", "25%")}
    assert "left out the hidden sheet 'draft'" in summary.describe()


def test_rows_keep_their_codes_as_shown_and_their_amounts_as_numbers(tmp_path):
    rows = [["name", "zip", "price", "stock"], ["Oak", 2134, 19.9, 3]]
    graph, summary = read_graph(workbook(tmp_path / "g.xlsx", rows, {"B2": "00000", "C2": "$0.00"}))
    assert {"02134", "19.9"} <= set(graph.nodes["name"].to_pylist())
    assert "left out the hidden sheet 'draft'" in summary.describe()


@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_other_workbooks_give_their_formats_and_merged_cells_too(extension, facts_of):
    """Ana's cell is merged down over five rows. The share is shown as 8%, and a hidden sheet has a code too."""
    graph, _ = read_graph(Path(__file__).with_name("workbooks") / f"formatted.{extension}")
    shown_cells = {"zip": "02134", "share": "7.5%", "fee": "$19.90", "debt": "-$4.00", "age": "41"}
    assert facts_of(graph) == {("Ana", relation, cell) for relation, cell in shown_cells.items()}


def test_a_percent_sign_that_is_only_text_scales_nothing_in_ods(tmp_path, facts_of):
    path = tmp_path / "rates.ods"
    with (
        zipfile.ZipFile(Path(__file__).with_name("workbooks") / "formatted.ods") as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"percentage"', b'"float"').replace(b'"0.075"', b'"7.5"'))
    assert ("Ana", "share", "7.5%") in facts_of(read_graph(path)[0])
