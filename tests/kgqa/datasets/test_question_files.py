import io
import json
import sys
from importlib.resources import files

import pandas as pd
import pytest

from kg_embed.errors import KgqaError
from kg_embed.reading import read_graph
from kgqa.datasets import (
    FactQuestion,
    Question,
    RelationPool,
    read_fact_questions,
    read_lines,
    read_paraphrases,
    read_questions,
    read_relation_pools,
    read_sentence_questions,
)

A, B = "[10,000 BC] was made by whom?", "Who wrote Eat, Pray, Love?"


@pytest.fixture
def file(tmp_path):
    def file(content, name="file.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return file


def test_lines_keep_their_positions(file):
    assert read_lines(file('\ufeff"One", he said.\r\n\r\n Two\u2028too \r\n\r\n')) == [
        '"One", he said.',
        "",
        "Two\u2028too",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", f"{A}\n\n{B}"),
        ("q.txt", f"{A}\r\n{B}\r\n".encode("utf-16")),
        ("q.txt", f"Question\n{A}\n{B}\n"),
        ("q.txt", f"{A}\ta|b\n{B}\tc\n"),
        ("q.txt", f"Question 1\t{A}\nQuestion 2\t{B}\n"),
        ("q.txt", f"about a film\t{A}\nabout a book\t{B}\n"),
        ("q.txt", f"m.01\ta.b.c\tm.02\t{A}\nm.01\ta.b.c\tm.03\t{B}\n"),
        ("q.txt", f'id,Question\n1,"{A}"\n2,"{B}"\n'),
        ("q.csv", f'"{A}"\n"{B}"\n'),
        ("q.csv", f"{A}\n{B}\n"),
        ("q.csv", f"question\n{A}\n{B}\n"),
        ("q.csv", f"My questions;\n\nnote;question\nfirst one;{A}\n;{B}\n"),
        ("q.txt", f'{{"question": "{A}"}}\n\n{{"id": 2, "Question": " {B}"}}\n'),
        ("q.json", json.dumps([{"question": A}, {"question": B}], indent=1)),
        ("q.json", json.dumps([A, B])),
        ("q.parquet", pd.DataFrame({"n": [1, 2], "question": [A, B]}).to_parquet()),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_questions_come_in_many_shapes(name, content, file):
    assert read_questions(file(content, name)) == [Question(A), Question(B)]


def test_json_questions_on_stdin_bring_answers_or_candidates(monkeypatch):
    text = '{"question": "Why?", "answers": ["So.", 42]}\n{"question": "Who?", "candidates": [{"score": 0.5}]}'
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert read_questions("-") == [Question("Why?", ["So.", "42"]), Question("Who?", None, [{"score": 0.5}])]


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\ta|b c\n{B}\t007\n",
        f"a|b c\t{A}\n007\t{B}\n",
        f'Answers,Question\na | b c,"{A}"\n007,"{B}"\n',
        f'{{"question": "{A}", "answers": ["a", "b c"]}}\n{{"question": "{B}", "answers": "007"}}',
    ],
)
def test_fact_questions(content, file):
    assert read_fact_questions(file(content)) == [FactQuestion(A, ("a", "b c")), FactQuestion(B, ("007",))]


def test_questions_with_their_rows(file):
    results = [[["Oak", 2.5], ["Oak", None]], [[3]], [], None]
    text = "\n".join(json.dumps({"question": A, "rows": rows, "graph": "shop"}) for rows in results)
    assert read_fact_questions(file(text)) == [
        FactQuestion(A, ("Oak",), rows=(("Oak", 2.5), ("Oak", None))),
        FactQuestion(A, ("3",), rows=((3,),)),
        FactQuestion(A, (), rows=()),
        FactQuestion(A, ()),
    ]


def test_what_a_file_of_questions_leaves_out_is_said(file, caplog):
    read_fact_questions(file(f"Quiz night\nquestion\tanswer\tnote\n{A}\ta\thard\n"))
    assert "left out the title 'Quiz night'; left out column note" in caplog.text


def test_simplequestions_and_webqsp(file):
    assert read_fact_questions(file(f"m.01\ta.b.c\tm.02\t{B}\n")) == [FactQuestion(B, ("m.02",), "m.01", ("a.b.c",))]
    parse = {"TopicEntityMid": "m.01", "InferentialChain": ["a", "b"], "PotentialTopicEntityMention": "eat"}
    parses = [{"Answers": []}, parse | {"Answers": [{"AnswerArgument": "m.02"}]}]
    entries = [{"RawQuestion": B, "Parses": parses}, {"RawQuestion": A, "Parses": parses[:1]}]
    assert read_fact_questions(file(json.dumps({"Questions": entries}, indent=1))) == [
        FactQuestion(B, ("m.02",), "m.01", ("a", "b"), "eat"),
        FactQuestion(A, ()),
    ]


def test_relation_pools(file):
    relations = file("born\n\ndied\nwrote\n", "relations.txt")
    pools = file("1 3\t4 3 4\t$ARG1 where is <e> from $ARG2\n4\tnoNegativeAnswer\twho wrote #head_entity# ?\n")
    assert read_relation_pools(pools, relations) == [
        RelationPool("where is [MASK] from", ("born", "died"), ("wrote",)),
        RelationPool("who wrote [MASK] ?", ("wrote",), ()),
    ]
    with pytest.raises(KgqaError, match="line 1: '0' is not the number of a line"):
        read_relation_pools(file("0\t1\twho is <e>\n"), relations)


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("TRUE", "False"), ("yes", "no"), ("1.0", "0.0")])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{0}\t{1}\t{2}\n"),
        ("Label\tSentenceID\tSentence\tQuestion\n", "{2}\tD1\t{1}\t{0}\n"),
        ("", "q\t{0}\t{1}\t{2}\n"),
    ],
)
def test_sentences_are_grouped_by_question(header, row, yes, no, file):
    rows = [(A, '"Lone quote', yes), (B, 'A 12" single', no), (A, "Twice.", no), (A, "Twice.", no), (B, "", no)]
    questions = read_sentence_questions(file(header + "".join(row.format(*cells) for cells in rows)))
    assert [(q.text, q.answers, q.labels, q.features.shape) for q in questions] == [
        (A, ['"Lone quote', "Twice.", "Twice."], [True, False, False], (3, 0)),
        (B, ['A 12" single', ""], [False, False], (2, 0)),
    ]


def test_question_ids_part_equal_texts_and_features_are_read(file):
    path = file("qid;question;answer;label;Up votes;age\n1;Why?;a;1;3;0,5\n2;Why?;b;0;-1;2e1\n")
    questions = read_sentence_questions(path, features=["age", "up_votes"])
    assert [(q.features.tolist(), q.features.dtype) for q in questions] == [
        ([[0.5, 3]], "float32"),
        ([[20, -1]], "float32"),
    ]


def test_paraphrases(file):
    assert read_paraphrases(file(f"{A}\t{B}\n")) == [(A, B)]
    assert read_paraphrases(file("id,question1,question2,is_duplicate\n1,a?,b?,1\n2,a?,c?,0\n")) == [("a?", "b?")]


def with_votes(path):
    return read_sentence_questions(path, ["votes"])


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_lines, " \n", "it is empty"),
        (read_questions, "question\n", "it is empty"),
        (read_questions, '{"question": "a"}\n{"query_id": 3}', 'line 2: expected an object whose "question"'),
        (read_questions, '{"question": "a", "answers": "b"}', 'line 1: "answers" must be a list'),
        (read_fact_questions, "Who?\ta\nWho else? b\n", "line 2: the answer is missing"),
        (read_fact_questions, "Who else? b\n\nWho?\ta\nWhy?\tc\n", "line 1: the answer is missing"),
        (read_fact_questions, '{"question": "a", "rows": []}\n{"question": "b"}', "line 2: expected an object"),
        (read_fact_questions, '{"question": "a", "rows": ["Oslo"]}', 'line 1: "rows" must be null or a list of lists'),
        (read_questions, "Who?\tWhy?\n", "line 1: it is unclear which"),
        (read_fact_questions, "Who?\nWhy?\n", "line 1: a file of labelled questions needs the columns"),
        (read_fact_questions, '{"Questions": [{"Parses": []}]}', "question 1 is not in WebQSP's layout"),
        (read_sentence_questions, "Who?\ta\t1\nWho?\tb\tmaybe\n", "line 2: the label 'maybe'"),
        (read_sentence_questions, "Who?\ta\t1\nWho?\tb\t1\nWho?\tc\n", "line 3: the label is missing"),
        (with_votes, "question,answer,label,age\nWho?,a,1,3\n", "line 1: no column .* is the feature 'votes'"),
        (with_votes, "question,answer,label,votes\nWho?,a,1,nan\n", "line 2: the feature 'votes' is 'nan'"),
        (with_votes, "question;answer;label;votes\nWho?;a;1;1,234\n", "line 2: the comma in '1,234'"),
    ],
)
def test_a_broken_file_is_named_with_its_line_and_cause(reader, content, message, file):
    with pytest.raises(KgqaError, match=rf"file\.txt(, |: )({message})"):
        reader(file(content))


def test_the_example_files_agree():
    example = files("kgqa") / "example"
    graph, summary = read_graph(example / "graph.tsv")
    assert summary.duplicates == 0
    for question in read_fact_questions(example / "questions.tsv"):
        assert question.text.startswith("How many") or None not in map(graph.find, question.answers)
    assert all(0 < sum(q.labels) < len(q.labels) for q in read_sentence_questions(example / "sentences.tsv"))
