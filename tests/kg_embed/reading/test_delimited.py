import bz2
import csv
import gzip
import io
import re
import sys

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kg_embed.errors import KgqaError
from kg_embed.reading import ReadOptions, read_graph, source

ROWS = [
    ("Zürich", "located_in", "Switzerland"),
    ("New York", "located_in", "USA"),
    ("Bern", "capital_of", "Switzerland"),
]
FACTS = set(ROWS)


def table(template="{}\t{}\t{}\n", rows=ROWS):
    return "".join(template.format(*row) for row in rows)


CSV = table("{},{},{}\n")
MESSY = {
    "tabs": table(),
    "commas": CSV,
    "bars": table("{}|{}|{}\n"),
    "semicolons": table("{};{};{}\n"),
    "header": "head\trelation\ttail\n" + table(),
    "header in other words": "Subject;Predicate;Object\n" + table("{};{};{}\n"),
    "header in another order": "Target,Source ID,Edge type\n" + table("{2},{0},{1}\n"),
    "header naming only the relation": "city,relation,country\n" + CSV,
    "header of numbers": "0,1,2\n" + CSV,
    "header of numbered names": "V1,V2,V3\n" + CSV,
    "header with accents": "Subjekt;Prädikat;Objekt\n" + table("{};{};{}\n"),
    "title": "My graph\n\nhead,relation,tail\n" + CSV,
    "title with no header": "My graph,,\n" + CSV,
    "export details": "Exported,2024-01-31\nBy,Ann\n\nhead,relation,tail\n" + CSV,
    "separator line": "sep=;\n" + table("{};{};{}\n"),
    "empty rows": "\n" + table("{}\t{}\t{}\n\n  \n\t\t\n"),
    "comments": "# places\n" + table("{}\t{}\t{}\n# checked\n"),
    "trailing separators": table("{},{},{},,\n"),
    "one trailing separator": CSV.replace("USA", "USA,"),
    "spaces around cells": table(" {} , {} ,\u00a0{} \n"),
    "spaces around quoted cells": table('"{}" , "{}" , "{}" \n'),
    "all quoted with tabs": table('"{}"\t"{}"\t"{}"\n'),
    "crlf": table("{}\t{}\t{}\r\n"),
    "cr": table("{}\t{}\t{}\r"),
    "no final newline": table().rstrip(),
    "byte-order mark": "\ufeffhead,relation,tail\n" + CSV,
    "extra named columns": "id,tail,note,head,relation\n" + table("7,{2},,{0},{1}\n"),
    "markdown": "| Head | Relation | Tail |\n|:---|---|--:|\n" + table("| {} | {} | {} |\n"),
    "empty first column": table(",{},{},{}\n"),
    "where a fact was found": "entity,relation,value,source\n" + table("{},{},{},Atlas\n"),
    "when a fact held": "subject,relation,object,start,end\n" + table("{},{},{},1990,2000\n"),
    "facts labelled true": "head,relation,tail,label\n" + table("{},{},{},1\n"),
    "index column": ",head,relation,tail\n" + table("{},{},{},{}\n", [(n, *row) for n, row in enumerate(ROWS)]),
    "index column with no header": table("{},{},{},{}\n", [(n, *row) for n, row in enumerate(ROWS)]),
    "two files joined": ("\ufeffhead,relation,tail\n" + CSV) * 2,
    "duplicates": table() * 3,
    "no-break spaces": table().replace(" ", "\u00a0"),
    "markdown fence": f"```csv\n{CSV}```\n",
    "decomposed accents": table().replace("ü", "u\u0308"),
    "excel's unicode text": table().encode("utf-16"),
    "excel's windows csv": table("{};{};{}\r\n").encode("cp1252"),
    "gzip": gzip.compress(table().encode()),
    "bzip2": bz2.compress(table().encode()),
    "zstd": pa.compress(table().encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("kind", MESSY)
def test_a_messy_file_gives_the_clean_graph(kind, save, contents, facts_of):
    graph, _ = read_graph(save(MESSY[kind]))
    assert facts_of(graph) == FACTS
    assert contents(graph) == contents(read_graph(save(table(rows=ROWS[::-1])))[0])


@pytest.mark.parametrize("template", ["{}\t{}\t{}\n", "{},{},{}\n"])
@pytest.mark.parametrize(
    "rows",
    [
        [("nan", "is", "NA"), ("null", "is", "None"), ("true", "is", "N/A")],
        [("007", "r", "7"), ("7.0", "r", "1028"), ("10280", "r", "7")],
        [("Blue Monday", "format", '12" single'), ("Temptation", "format", '7" single')],
        [("a", "part_inverse", "b"), ("b", "part", "a"), ("a", "is", "a")],
        [("http://x.org/a.b%20c", "http://x.org/p.q#r", r"C:\new\table"), ("#1 Crush", "by", "Garbage")],
        [("東京", "首都", "日本"), ("Москва", "столица", "Россия"), ("👩‍💻 ✅", "is", "№ 12 ㎡")],
        [("e1", "r", "e2"), ("e2", "r", "e3")],
        [("source", "type", "word"), ("cat", "type", "animal")],
        [("Tea", "price", "£3"), ("Cake", "price", "€4"), ("France", "flag", "🇫🇷")],
        [("0", "1", "2"), ("2", "1", "3")],
        [("a\x1b[31m", "r\x07", "é\x00")],
        [("run", "is a", "verb"), ("cat", "is a", "noun")],
        [("only", "one", "fact")],
    ],
)
def test_cells_stay_as_written(rows, template, read):
    assert read(table(template, rows)) == set(rows)


@pytest.mark.parametrize(
    "rows",
    [
        [('"Weird Al" Yankovic', "sang", "Eat It"), ("a", "r", "b")],
        [("David Bowie", "sang", '"Heroes"'), ("a", "r", "b")],
        [("a", "says", '"Hello'), ("b", "is", "c"), ("d", "size", '12"')],
        [("Washington, D.C.", "a; b; c", "x|y|z"), ("One, Two, Three", "a; b; c", "x|y|z")],
    ],
)
def test_quotes_and_other_separators_in_a_plain_tsv_are_text(rows, read):
    assert read(table(rows=rows)) == set(rows)


CELL = st.text('ab ,;|"\n\té', min_size=1, max_size=5).map(lambda cell: f"x{cell}".strip())


@settings(max_examples=80, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=6), st.sampled_from(",;\t|"), st.sampled_from([0, 1]))
def test_what_a_csv_writer_wrote_comes_back(read, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("head", "relation", "tail"), *rows])
    assert read(text.getvalue()) == set(rows)


def test_cells_and_line_numbers_survive_block_boundaries(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", 64)
    rows = [(f"a{n}", "says", "one,\ntwo\n" + "three " * n + "x") for n in range(30)]
    text = "head,relation,tail\n" + table('{},{},"{}"\n', rows)
    assert read(text) == set(rows)
    with pytest.raises(KgqaError, match="line 92: the tail is missing"):
        read(text + "a,b\n")


@pytest.mark.parametrize("block", [64, 65, 66])
def test_utf8_is_recognised_when_the_sample_ends_within_a_character(block, read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", block)
    assert read("a\tr\t" + "東" * 40) == {("a", "r", "東" * 40)}


def test_only_freebase_ids_are_split_at_spaces(read):
    text = "/m/01\t/a/b/c\t/m/02 /m/03  /g/11x\n/m/01\t/a/b/name\tNew York\nm.04\t/a/b/c\tm.obama m.jackson\n"
    assert {tail for _, _, tail in read(text)} == {"/m/02", "/m/03", "/g/11x", "New York", "m.obama m.jackson"}


def test_spaces_separate_only_when_every_row_has_three_words(read):
    assert read("a r b\nb r c\n") == {("a", "r", "b"), ("b", "r", "c")}
    with pytest.raises(KgqaError, match="line 1: a graph needs the columns"):
        read("Bern in Switzerland\nNew York in USA\n")


def test_columns_are_picked_by_name_or_position(read):
    assert read("Land;Stadt (DE);Art\n" + table("{2};{0};{1}\n"), columns="stadt (de),Art,Land") == FACTS
    assert read(table("{2}\tx\t{0}\t{1}\n"), columns=(3, 4, 1)) == FACTS
    assert read("head,relation,tail\n" + table("{2},{1},{0}\n"), columns="3,2,1") == FACTS


@pytest.mark.parametrize(
    ("row", "encoding", "given"),
    [
        (("Москва", "столица", "Россия"), "cp1251", None),
        (("東京は", "首都です", "日本の"), "cp932", None),
        (("São Paulo", "coûte", "5 €"), "cp1252", None),
        (("Łódź", "leży w", "Polska"), "cp1250", "cp1250"),
        (("Antonín Dvořák", "narozen v městě", "Plzeň, Čechy"), "cp1250", None),
    ],
)
def test_windows_code_pages(row, encoding, given, read):
    assert read(table(rows=[row]).encode(encoding), encoding=given) == {row}


@pytest.mark.parametrize("encoding", ["cp1252", "cp850", "mac_roman"])
@pytest.mark.parametrize("word", ["Zürich", "Éric", "Cauã", "£4", "21 °C", "Ordóñez", "Giosuè"])
def test_a_few_accents_are_read_rightly_or_refused_with_the_readings(word, encoding, read):
    content = f"subject,relation,object\nAna,knows,{word}\n".encode(encoding)
    try:
        assert read(content) == {("Ana", "knows", word)}
    except KgqaError as error:
        assert "its encoding is unclear" in str(error) and str(error).count("--encoding") > 1
        assert encoding != "cp1252" or f"--encoding windows-1252 reads {word.split()[-1]!r}" in str(error)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_encoding_that_is_given_for_one_file_does_not_garble_the_others(encoding, save, facts_of):
    files = [save("Zoë,pays,£38\n".encode("cp1252"), "a.csv"), save("José,pays,£85\n".encode(encoding), "b.csv")]
    graph, _ = read_graph(files, ReadOptions(encoding="cp1252"))
    assert facts_of(graph) == {("Zoë", "pays", "£38"), ("José", "pays", "£85")}


def test_no_two_offered_encodings_show_the_same_words(read):
    with pytest.raises(KgqaError, match="its encoding is unclear") as refusal:
        read("subject,relation,object\nZoë,pays,£38.00\nJosé,pays,£41.00\n".encode("cp1252"))
    shown = re.findall(r"reads '(.*?)'", str(refusal.value))
    assert len(set(shown)) == len(shown) > 1


def test_ascii_is_never_taken_for_another_encoding(read):
    assert read("a,in,~{abcd~}\n") == {("a", "in", "~{abcd~}")}


def test_a_western_line_in_a_file_of_utf_8_is_named(read):
    with pytest.raises(KgqaError, match="line 10: this is not utf-8"):
        read("Zürich,near,Köln\n".encode() * 9 + "José,born in,Lima\n".encode("cp1252"))


def test_one_accent_far_down_a_western_file_is_read(read):
    assert ("Müller", "in", "Köln") in read(("a,in,b\n" * 50_000 + "Müller,in,Köln\n").encode("cp1252"))


def test_stdin_and_several_files(save, monkeypatch, facts_of):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(table(rows=ROWS[:2]).encode()))))
    graph, summary = read_graph(["-", save(table("{},{},{}\n", ROWS[1:]))])
    assert facts_of(graph) == FACTS
    assert (summary.facts, summary.duplicates, len(set(summary.input_hashes.values()))) == (3, 1, 2)


def test_the_summary_says_what_was_left_out(save):
    text = read_graph(save("My graph\nhead,relation,tail,note\n# checked\n" + table("{},{},{},x\n") * 2))[1].describe()
    for part in (
        "'My graph'",
        "1 comment",
        "left out column note",
        "Read 3 facts (3 duplicates merged) with 5 entities",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "it is empty"),
        ("head,relation,tail\n", {}, "it is empty"),
        (table() + "\nBern\tcapital_of\n", {}, "line 5: the tail is missing. It reads 'Bern', 'capital_of'"),
        ("Bern\tcapital_of\n" + table(), {}, "line 1: the tail is missing"),
        ("Bern,capital_of,Switzerland\n" + table(), {}, "line 1: the relation is missing"),
        ("Basel located_in Switzerland\n" + table(), {}, "line 1: the relation is missing"),
        (table() + "a\t\tb\n", {}, "line 4: the relation is missing"),
        (CSV + "Washington, D.C.,capital_of,USA\n", {}, "line 4: the row has more than the table's 3 columns"),
        ("Washington, D.C.,capital_of,USA\n" + CSV, {}, "line 1: the row has more"),
        (CSV + 'a,b,"never closed\n' + CSV, {}, "line 4: a cell opens with a quote"),
        ("a,b\nc,d\n", {}, "line 1: no column is plainly a relation"),
        ("source,target,weight\na,b,1\n", {}, "line 1: no column of .* is the relation"),
        ("head,relation,tail,tail\na,b,c,d\n", {}, "line 1: two columns are called 'tail'"),
        (CSV + "head,relation,tail\n" + CSV, {}, "line 4: this looks like a header"),
        ("".join(f"a{n},b{n},likes\n" for n in range(99)), {}, "line 1: it is unclear which"),
        (CSV, {"columns": "1,2,9"}, "line 1: there is no column 9"),
        (CSV, {"columns": "a,b,c"}, "line 1: there is no column 'a'"),
        (b"a\tr\tb\nZ\xfcrich\tr\tb\n", {"encoding": "utf-8"}, "line 2: this is not utf-8 text"),
        (gzip.compress(table().encode() * 99)[:-20], {}, "it cannot be read"),
        (bytes(range(256)) * 9, {}, "line 3: this is not utf-8 text"),
        ("x," * 2000 + "\n", {}, "line 1: the row has more than the limit of 1,000 columns"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_with_its_line_and_cause(content, options, message, read):
    with pytest.raises(KgqaError, match=rf"graph\.txt(, |: ){message}"):
        read(content, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "doc"}, "no format 'doc'"),
        ({"encoding": "klingon"}, "no text encoding"),
        ({"columns": "1,2"}, "three"),
    ],
)
def test_a_wrong_option_is_refused(options, message, save):
    with pytest.raises(KgqaError, match=message):
        read_graph(save(CSV), ReadOptions(**options))


def test_a_missing_file_and_an_overlong_line_are_refused(tmp_path, read, monkeypatch):
    with pytest.raises(KgqaError, match=r"absent\.tsv: there is no such file"):
        read_graph(tmp_path / "absent.tsv")
    monkeypatch.setattr(source, "BLOCK", 64)
    monkeypatch.setattr(source, "MAX_LINE", 100)
    with pytest.raises(KgqaError, match="line 2: the line is longer than the limit"):
        read("a\tr\tb\na\tr\t" + "x" * 500 + "\n")


def test_a_header_of_unknown_words_is_not_taken_for_a_fact(tmp_path):
    path = tmp_path / "films.csv"
    path.write_text("film,prop,val\n" + "".join(f"Film {at},genre,comedy\n" for at in range(6)))
    with pytest.raises(KgqaError, match="line 1: 'film', 'prop', 'val' may be a header"):
        read_graph([path])
    for columns, facts in (("film,prop,val", 6), ("1,2,3", 7)):
        assert read_graph([path], ReadOptions(columns=columns))[0].num_facts == facts
