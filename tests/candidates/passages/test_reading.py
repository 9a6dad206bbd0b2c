import gzip
import json
import sys

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from candidates.passages.pronouns import resolved
from candidates.passages.reading.files import find_files, read_file
from candidates.passages.reading.plain import from_text
from candidates.passages.reading.splitting import PASSAGE_LENGTH, SENTENCE_LENGTH, split

MARKDOWN = """---
title: "Museum guide"
---
# Visiting

It opened in **1902**, and is [by the
harbour](https://example.org/a.b). Dr. Ng runs it.

## Prices

| ticket | price |
|---|---|
| adult | 12 euros |

- Dogs are not allowed
> Mind the step.

<!-- Not for visitors. -->
"""


@pytest.fixture
def read(tmp_path):
    def run(name, content=None):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(str(tmp_path / name))

    return run


def sentences(passages):
    return [sentence for passage in passages for sentence in passage.sentences]


def pdf(*pages, catalogue="", trailer=""):
    """A page is its lines of text, or None for a picture. Page n is object 10 + n."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{10 + at} 0 R" for at in range(1, len(pages) + 1))
    objects = {1: f"<</Type/Catalog/Pages 2 0 R{catalogue}>>", 2: f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"}
    objects[3] = "<</Title(Prices)/Dest[12 0 R/Fit]>>"
    for at, lines in enumerate(pages, 1):
        drawn = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
        if lines:
            drawn = "BT /F 10 Tf 14 TL 20 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
        objects[10 + at] = f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents {20 + at} 0 R>>"
        objects[20 + at] = f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream"
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in objects.items())
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def test_markdown_loses_its_markup_and_keeps_its_offsets(read):
    (visiting, prices), problem = read("guide.md", MARKDOWN)
    assert problem is None and visiting.title == "Museum guide"
    assert (visiting.headings, prices.headings) == (["Visiting"], ["Visiting", "Prices"])
    assert visiting.sentences == ["It opened in 1902, and is by the harbour.", "Dr. Ng runs it."]
    assert prices.sentences == ["ticket: adult; price: 12 euros", "Dogs are not allowed", "Mind the step."]
    assert MARKDOWN[visiting.starts[1] : visiting.ends[1]] == "Dr. Ng runs it."
    assert MARKDOWN[prices.starts[1] : prices.ends[1]] == "Dogs are not allowed"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_the_same_however_it_was_saved(read, encoding):
    text = (
        "The café of the museum is on the roof, and it is run by\nRenée Müller, who opened it.\nPhone: 555\nFax: 556\n"
    )
    (passage,), _ = read("roof_cafe.txt", text.replace("\n", "\r\n").encode(encoding))
    assert passage.title == "roof cafe"
    assert passage.sentences == [
        "The café of the museum is on the roof, and it is run by Renée Müller, who opened it.",
        "Phone: 555",
        "Fax: 556",
    ]


def test_html_gives_only_what_a_visitor_reads(read):
    page = """<title>Museum | Town site</title><nav>Home</nav><script>var a;</script><h1>Museum</h1>
    <p>It is <b>fr</b>ee &amp; open.<span hidden>Secret.</span><!-- no --></p><h2>Hours</h2>
    <table><tr><th>Day<th>Opens<tr><td>Monday<td>10</table><dl><dt>Phone<dd>555</dl><ul><li>One<li>Two<br>Three</ul>"""
    (first, second), _ = read("page.html", page)
    assert (first.title, first.headings, first.sentences) == ("Museum", [], ["It is free & open."])
    assert second.headings == ["Hours"]
    assert second.sentences == ["Day: Monday; Opens: 10", "Phone: 555", "One", "Two", "Three"]


def test_a_pdf_keeps_pages_and_outline(read):
    first = ["The museum stands at the far end of the harbour, next to", "the old lighthouse. It is red."]
    content = pdf(
        first, ["It has a lift.", "Prices", "Adults pay ten euros."], None, catalogue="/Outlines<</First 3 0 R>>"
    )
    passages, problem = read("guide.pdf", content)
    assert [(p.page, p.headings, len(p.sentences)) for p in passages] == [(1, [], 2), (2, [], 1), (2, ["Prices"], 1)]
    assert passages[0].sentences[0].endswith("next to the old lighthouse.")
    assert problem == "page 3 is a picture with no text"


def test_word_keeps_headings_tables_and_tracked_insertions(read, tmp_path):
    file = docx.Document()
    file.add_heading("Handbook", 0)
    file.add_heading("Leave", 1)
    paragraph = file.add_paragraph("You get ")
    for tag, text in (("del", "20"), ("ins", "27 days.")):
        change = docx.oxml.OxmlElement(f"w:{tag}")
        change.append(paragraph.add_run(text)._r)
        paragraph._p.append(change)
    for cell, text in zip(file.add_table(2, 3)._cells, ["Grade", "Days", "Pay", "A", "30", "full"], strict=True):
        cell.text = text
    file.save(tmp_path / "book.docx")
    (passage,), _ = read("book.docx")
    assert (passage.title, passage.headings) == ("Handbook", ["Leave"])
    assert passage.sentences == ["You get 27 days.", "Grade: A; Days: 30; Pay: full"]


def test_word_keeps_content_controls_and_nested_tables(read, tmp_path):
    file = docx.Document()
    paragraph = file.add_paragraph("In a control.")._p
    paragraph.addprevious(control := docx.oxml.OxmlElement("w:sdt"))
    control.append(content := docx.oxml.OxmlElement("w:sdtContent"))
    content.append(paragraph)
    file.add_table(1, 1).cell(0, 0).add_table(1, 1).cell(0, 0).text = "Nested."
    file.save(tmp_path / "form.docx")
    assert sentences(read("form.docx")[0]) == ["In a control.", "Nested."]


def test_a_comment_within_a_paragraph_of_markdown_is_left_out(read):
    passages, _ = read("a.md", "We open at nine. <!-- Private:\nThe code is 4471.\nHush. --> Type `<!--` or `-->`.\n")
    assert sentences(passages) == ["We open at nine.", "Type <!-- or -->."]


def test_bold_that_spans_sentences_leaves_no_marks(read):
    passages, _ = read("a.md", "**No. It is near.**\n\nType `**all` or 2**3.\n")
    assert sentences(passages) == ["No.", "It is near.", "Type **all or 2**3."]


def test_the_limit_on_size_holds_for_compressed_text(read, monkeypatch):
    monkeypatch.setattr("candidates.passages.reading.plain.MAX_FILE", 1000)
    assert "limit" in read("a.txt.gz", gzip.compress(b"Some words. " * 100))[1]


def test_a_bad_line_of_json_does_not_cost_the_others(read):
    lines = [json.dumps({"title": "A", "text": "One. Two."}), "{broken", "", json.dumps({"Text": "Three."}), "[1]"]
    passages, problem = read("notes.jsonl.gz", gzip.compress("\n".join(lines).encode()))
    assert [(p.title, p.document, p.starts) for p in passages] == [("A", 0, [0, 5]), ("notes", 3, [0])]
    assert problem.startswith("line 2 is not a JSON object") and "1 more" in problem


@pytest.mark.parametrize(
    "text", ["It opens at 8.\0\0\nIt shuts at 5.\0", "It opens at \x1b[32m8\x1b[0m. It shuts at 5."]
)
def test_padding_and_colour_codes_of_an_export_are_dropped(read, text):
    for name, content in (("hours.txt", text), ("hours.jsonl", json.dumps({"text": text}))):
        first, second = sentences(read(name, content)[0])
        assert (first.rstrip(" ."), second) == ("It opens at 8", "It shuts at 5.")


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", pdf(None), "scanned"),
        ("locked.pdf", pdf(["Text."], trailer=LOCK), "encrypted"),
        ("cut.pdf", b"%PDF-1.4\n1 0 ob", "broken"),
        ("locked.docx", b"\xd0\xcf\x11\xe0 and more", "encrypted"),
        ("cut.docx", b"PK\x03\x04", "broken"),
        ("program.txt", bytes(range(128)) * 9, "not text"),
        ("blank.md", b"\n", "empty"),
    ],
)
def test_a_file_with_no_text_says_why(read, name, content, cause):
    passages, problem = read(name, content)
    assert not passages and cause in problem


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    monkeypatch.delitem(sys.modules, "candidates.passages.reading.pdf", raising=False)
    assert "[documents]" in read("a.pdf", pdf(["Text."]))[1]


def test_hidden_files_and_links_are_left_alone(tmp_path):
    for name in (
        "docs/a.txt",
        "docs/sub/B.MD",
        "docs/.b.txt",
        "docs/.git/c.txt",
        "docs/~$d.docx",
        "docs/e.png",
        "out/f.txt",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Text.")
    (tmp_path / "docs/link.txt").symlink_to(tmp_path / "out/f.txt")
    (tmp_path / "docs/folder").symlink_to(tmp_path / "out")
    found = find_files([tmp_path / "docs"])
    assert list(found.stamps) == [str(tmp_path / "docs/a.txt"), str(tmp_path / "docs/sub/B.MD")]
    assert found.ignored == 1


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["Word", "é", "a" * 800, "so on " * 90, ". ", " ", "\n", "\n\n", "語。", '"', "😀x"])))
def test_splitting_loses_no_word_and_offsets_hold(pieces):
    text = "".join(pieces)
    passages = list(split(from_text("Title", text), "file", 0))
    assert list(filter(str.isalnum, "".join(sentences(passages)))) == list(filter(str.isalnum, text))
    for passage in passages:
        assert sum(map(len, passage.sentences)) <= PASSAGE_LENGTH + SENTENCE_LENGTH
        for sentence, start, end in zip(passage.sentences, passage.starts, passage.ends, strict=True):
            assert sentence == " ".join(text[start:end].split()) and len(sentence) <= SENTENCE_LENGTH


def test_a_pronoun_gets_the_name_that_last_opened_a_sentence():
    said = [
        "Ida Quist joined.",
        "In 2011 she left.",
        "Her desk is free.",
        "Prices rose.",
        "They fell.",
        "Orrin is deep.",
        "It froze.",
    ]
    expected = ["Ida Quist joined.", "In 2011 Ida Quist left.", "Ida Quist's desk is free.", *said[3:6], "Orrin froze."]
    assert resolved("Lake Orrin", said) == expected
