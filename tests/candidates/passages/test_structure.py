"""Headings that are not marked as such, lists and tables."""

import gzip

import docx
import pytest

from candidates.passages.reading.files import read_file


@pytest.fixture
def read(tmp_path):
    """Each sentence of a file, with its nearest heading."""

    def run(name, content=None):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        passages, problem = read_file(str(tmp_path / name))
        assert problem is None
        return [("".join(p.headings[-1:]), sentence) for p in passages for sentence in p.sentences]

    return run


def pdf(*pages):
    """A page is its lines, each with the size of its letters."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{10 + at} 0 R" for at in range(len(pages)))
    objects = {1: "<</Type/Catalog/Pages 2 0 R>>", 2: f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"}
    for at, lines in enumerate(pages):
        drawn = "BT 30 TL 20 700 Td " + " ".join(f"/F {size} Tf ({text}) '" for size, text in lines) + " ET"
        objects[10 + at] = f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents {20 + at} 0 R>>"
        objects[20 + at] = f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream"
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in objects.items())
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "1. Budget\nIt was approved.\n\n2. Move\n\nWe go in May.\n"),
        ("a.txt", "Minutes\n=======\n\nBudget\n------\nIt was approved.\n\nMove\n----\n\nWe go in May.\n"),
        ("a.rst.txt", ".. _top:\n\nBudget\n~~~~~~\nIt was ``approved``.\n\nMove\n~~~~\n\n.. note:: We go in May.\n"),
        ("a.md", "##\xa0Budget\nIt was \x1b[32mapproved.\x1b[0m\n##\xa0Move\nWe go in May.\n"),
        ("a.md", "- [Budget](#budget)\n\n**Budget**\n\nIt was approved.\n\n**Move:**\n\nWe go in May.\n"),
        (
            "a.html",
            "<li><a href=#b>Budget</a></li><p><b>Budget</b><p>It was approved.<summary>Move</summary>We go in May.",
        ),
        (
            "a.pdf.gz",
            gzip.compress(pdf([(14, "Budget"), (10, "It was approved.")], [(14, "Move"), (10, "We go in May.")])),
        ),
    ],
)
def test_a_line_that_stands_out_is_a_heading(read, name, content):
    found = read(name, content)
    assert [sentence for _, sentence in found] == ["It was approved.", "We go in May."]
    assert found[1][0] == "Move"


def test_a_bold_paragraph_of_word_is_a_heading(read, tmp_path):
    file = docx.Document()
    file.add_paragraph().add_run("Assembly point").bold = True
    file.add_paragraph("Bring these:")
    for item in ("a coat", "your badge"):
        file.add_paragraph(item, style="List Bullet")
    file.save(tmp_path / "fire.docx")
    assert read("fire.docx") == [("Assembly point", "Bring these: a coat; your badge")]


def test_what_only_looks_like_a_heading_stays_an_answer(read):
    text = "**Deadline: noon**\n\nBe quick.\n\n**Closed on 5 May**\n\nSorry.\n\n**The end**\n"
    expected = ["Deadline: noon", "Be quick.", "Closed on 5 May", "Sorry.", "The end"]
    assert [sentence for _, sentence in read("a.md", text)] == expected
    assert read("a.txt", "1. Raise the alarm\n\n2. Leave\n") == [("", "1. Raise the alarm"), ("", "2. Leave")]


def test_a_short_list_stays_with_the_words_that_lead_into_it(read):
    text = "Never claim:\n\n- wine\n- fines\n\nRun:\n\n    make all\n\n**HR:** Ann  \n**Pay:** Tom\n"
    expected = ["Never claim: wine; fines", "Run: make all", "HR: Ann", "Pay: Tom"]
    assert [sentence for _, sentence in read("a.md", text)] == expected


def test_a_table_of_html_is_read_by_its_header_and_spans(read):
    page = """<table><tr><td>Floor<td>Room<td>Seats<tr><td rowspan=2>1<td>Elm<td>4<tr><td>Oak<td>9</table>
    <table><tr><th>Phone<td>555</table><dl><dt>Is it far?<dd>No.</dl>"""
    rows = ["Floor: 1; Room: Elm; Seats: 4", "Floor: 1; Room: Oak; Seats: 9", "Phone: 555"]
    assert read("a.html", page) == [*(("", row) for row in rows), ("Is it far?", "No.")]


def test_a_running_footer_is_read_once(read):
    pages = [[(10, f"{word} is fine."), (10, f"Acme, page {at}")] for at, word in enumerate(["Tea", "Pie", "Jam"], 1)]
    expected = ["Tea is fine.", "Acme, page 1", "Pie is fine.", "Jam is fine."]
    assert [sentence for _, sentence in read("a.pdf", pdf(*pages))] == expected


def lines(*texts):
    return [(10, text) for text in texts]


def table(*rows):
    return "<table>" + "".join("<tr>" + "".join(f"<td>{cell}" for cell in row.split("|")) for row in rows) + "</table>"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.pdf", pdf(lines("Ann:", "120"), lines("Bob:", "340"), lines("Cy:", "560")), "Ann: 120|Bob: 340|Cy: 560"),
        ("a.pdf", pdf(lines("Tea.", "7"), lines("Pie.", "8"), lines("Jam.", "9")), "Tea.|7|Pie.|Jam."),
        ("a.pdf", pdf(lines(f"Tea {'.' * 30} 1", f"Cake {'.' * 30} 12")), "Tea: 1|Cake: 12"),
        ("a.pdf", pdf(lines(f"1 Tea {'.' * 30} 2"), lines("Tea", "It is hot.")), "Tea|It is hot."),
        ("a.html", table("Ann|Sales|Ghent", "Bob|Legal|Paris"), "Ann; Sales; Ghent|Bob; Legal; Paris"),
        ("a.html", table("Caen|1944|France", "Po|1945|Italy"), "Caen; 1944; France|Po; 1945; Italy"),
        ("a.html", table("Item|2022|2023", "Tea|5|5"), "Item: Tea; 2022: 5; 2023: 5"),
        ("a.html", table("<b>Name</b>|<b>Team</b>", "Bob|Legal"), "Name: Bob; Team: Legal"),
        ("a.html", "<table><tr><td>Ann<td>5<td>5<td colspan=2>3</table>", "Ann; 5; 5; 3"),
        (
            "a.html",
            "<table><tr><th>Plan<th>Price<tr><td>A<td>5<tr><th>Total<th>5 euros<tr><td>B<td>7</table>",
            "Plan: A; Price: 5|Plan: Total; Price: 5 euros|Plan: B; Price: 7",
        ),
        ("a.html", "<li><a href=#x>Ann</a> <b>chairs</b><li><a href=#>Free parking</a>", "Ann chairs|Free parking"),
        ("a.md", "The warden is:\n\n**Maria Lopez**\n\nCall her.\n", "The warden is: Maria Lopez|Call her."),
        ("a.txt", "DO NOT USE THE LIFT\n\nWalk.\n", "DO NOT USE THE LIFT|Walk."),
        ("a.txt", "1. Ann Lee\n\n2. Cy Young\n\nThanks.\n", "1. Ann Lee|2. Cy Young|Thanks."),
        ("a.txt", "12 Mill Lane\nGhent\n", "12 Mill Lane|Ghent"),
        ("a.html", "<dl><dt>--debug<dd><p>Show the tree.</dl>", "--debug: Show the tree."),
        ("a.rst", ":Author: Ann\n\n.. a secret\n   of ours\n\nIt is **just** 2**3.\n", "Author: Ann|It is just 2**3."),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_resembles_furniture_is_neither_lost_nor_garbled(read, name, content, expected):
    assert [sentence for _, sentence in read(name, content)] == expected.split("|")


@pytest.mark.parametrize(
    ("style", "expected"),
    [("Table Grid", ["Name; Team; Town", "Bob; Legal"]), ("Light List", ["Name: Bob; Team: Legal; Town: Legal"])],
)
def test_a_table_of_word_has_a_header_if_its_style_sets_one_off(read, tmp_path, style, expected):
    file = docx.Document()
    grid = file.add_table(2, 3, style)
    grid.cell(1, 1).merge(grid.cell(1, 2))
    for cell, text in zip(grid._cells, ["Name", "Team", "Town", "Bob", "Legal"], strict=False):
        cell.text = text
    file.save(tmp_path / "staff.docx")
    assert [sentence for _, sentence in read("staff.docx")] == expected


def test_a_dot_in_a_name_ends_no_sentence(read):
    text = "It is called out.<pid> by default. See ../docs for more."
    assert [sentence for _, sentence in read("a.txt", text)] == [text[:34], text[35:]]
