"""Answers from documents, with the shipped ranker."""

import json
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from kgqa import EmbedSettings, KgqaError, KnowledgeBase, ReadOptions, Result
from kgqa.api import has_documents
from kgqa.interfaces import output
from kgqa.interfaces.web.server import Access, create_app

FILES = {
    "film.md": "# Silent Harbour\n\nSilent Harbour is a 1994 thriller directed by Greta Olsen. It was shot in Malta.\n",
    "olsen.md": "# Greta Olsen\n\nGreta Olsen is a Danish film maker. She grew up in Aarhus. She plays the cello.\n",
    "brandt.md": "# Hugo Brandt\n\nHugo Brandt is a Swiss film director. He grew up in Basel. He plays the flute.\n",
    "notes.txt": "Ida Quist joined the firm in 2004. She was promoted to treasurer in 2011.\n\n"
    "Nordic Rope Works was founded in 1887. The canteen serves soup on Fridays.",
    "faq.txt": "Can I bring a dog to the office?\nOnly guide dogs are let in.\n",
    "2024-03-12-board.md": "# Minutes\n\nRevenue for 2023 was 5 million euros. Carla Mendes chaired the meeting.\n",
    "2024-06-11-board.md": "# Minutes\n\nSam Moreau chaired the meeting.\n",
    "jaws.txt": "The mechanical shark of Jaws was nicknamed Bruce by the crew.",
}


@pytest.fixture(scope="module")
def docs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def kb(docs, tmp_path_factory):
    return KnowledgeBase.from_documents(docs, tmp_path_factory.mktemp("kb"))


@pytest.fixture(scope="module")
def with_graph(docs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    (folder / "facts.tsv").write_text("nrw\tlocated in\tbergen\nnight\tdirected by\thugo\nida\tworks for\tnrw\n")
    names = (
        "nrw\tNordic Rope Works\nnrw\tTwinemakers\nbergen\tBergen\nnight\tPaper Night\nhugo\tHugo Brandt\nida\tIda\n"
    )
    (folder / "names.tsv").write_text(names)
    (folder / "about.tsv").write_text("bergen\tBergen is a port. It has rain on 240 days a year.\n")
    read = ReadOptions(folder / "names.tsv", folder / "about.tsv")
    built = KnowledgeBase.build(folder / "facts.tsv", folder / "kb", read, EmbedSettings(epochs=1, device="cpu"))
    built.index_documents(docs)
    return built


def test_a_sentence_comes_with_its_source_and_neighbours(kb, docs):
    result = kb.ask("Where did Greta Olsen grow up?")
    best, source = result.answers[0], result.answers[0].source
    assert (result.status, result.rows, best.kind, best.selected) == ("answered", None, "sentence", True)
    assert (source.path, source.title, source.page) == (str(docs / "olsen.md"), "Greta Olsen", None)
    assert Path(source.path).read_text()[source.start : source.end] == best.text == "She grew up in Aarhus."
    assert (best.before, best.after) == ("Greta Olsen is a Danish film maker.", "She plays the cello.")
    scores = [answer.score for answer in result.answers]
    assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] < scores[0] <= 1


def test_a_pronoun_is_read_with_its_antecedent(kb):
    assert kb.ask("When was Ida Quist promoted?").answers[0].text == "She was promoted to treasurer in 2011."


def test_a_listed_question_gives_its_reply(kb):
    best = kb.ask("Can I bring a dog to the office?").answers[0]
    assert (best.text, best.before) == ("Only guide dogs are let in.", "Can I bring a dog to the office?")


def test_a_mention_is_followed_to_the_next_passage(kb):
    best = kb.ask("Where did the director of Silent Harbour grow up?").answers[0]
    assert best.text == "She grew up in Aarhus."
    assert [(link.source.title, link.entity) for link in best.chain] == [("Silent Harbour", "Greta Olsen")]


@pytest.mark.parametrize("question", ["What is the boiling point of mercury?", "Who is Greta Olsen's husband?", "?"])
def test_what_no_document_says_is_not_answered(kb, question):
    assert kb.ask(question).status == "unsure"


@pytest.mark.parametrize(
    ("asked", "near_miss"),
    [
        ("What was the revenue in 2023?", "What was the revenue in 2021?"),
        ("When did Ida Quist join the firm?", "When did Ida Quist leave the firm?"),
        ("What does the canteen serve on Fridays?", "What does the canteen serve on Mondays?"),
    ],
)
def test_a_near_miss_is_not_answered(kb, asked, near_miss):
    assert (kb.ask(asked).status, kb.ask(near_miss).status) == ("answered", "unsure")


def test_a_date_in_a_files_name_tells_like_documents_apart(kb):
    assert "Moreau" in kb.ask("Who chaired the board meeting in June?").answers[0].text
    assert "Mendes" in kb.ask("Who chaired the board meeting in March?").answers[0].text


def test_a_missing_side_is_named(kb, example):
    with pytest.raises(KgqaError, match="with a graph"):
        kb.ask("Who?", source="graph")
    with pytest.raises(KgqaError, match="--documents"):
        example.ask("Who?", source="documents")


def test_facts_and_sentences_come_in_one_list(own_kb, docs, tmp_path):
    own_kb.index_documents(docs)
    result = own_kb.ask("Who directed Jaws?")
    assert result.answers[0].text == "Steven Spielberg"
    assert {answer.kind for answer in result.answers} == {"fact", "sentence"}
    output.write_result(result, output.table_file(tmp_path / "out.csv", overwrite=False))
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ['"Steven Spielberg"']
    assert "Bruce" in own_kb.ask("What was the mechanical shark of Jaws nicknamed?").answers[0].text
    for source, kind in (("graph", "fact"), ("documents", "sentence")):
        assert {answer.kind for answer in own_kb.ask("Who directed Jaws?", source=source).answers} == {kind}


def test_an_alias_finds_a_passage(with_graph):
    result = with_graph.ask("When was Twinemakers founded?", source="documents")
    assert (result.status, result.answers[0].text) == ("answered", "Nordic Rope Works was founded in 1887.")


def test_the_graphs_answer_leads_to_a_passage(with_graph):
    fact = with_graph.ask("Who directed Paper Night?", source="graph").answers[0]
    question = "Where did the director of Paper Night grow up?"
    best = with_graph.document_answerer.answer(question, facts=[fact]).answers[0]
    assert (best.text, best.evidence, best.chain[0].source) == ("He grew up in Basel.", fact.evidence, None)


def test_a_description_is_a_document_until_the_graph_loses_it(with_graph):
    question = "How many days of rain does Bergen have?"
    assert with_graph.ask(question, source="documents").answers[0].source.path == "graph:bergen"
    (gone := with_graph.folder.parent / "gone.tsv").write_text("nrw\tlocated in\tbergen\n")
    with_graph.update(remove=[gone])
    assert not any("rain" in answer.text for answer in with_graph.ask(question, source="documents").answers)


def test_a_graphs_own_texts_count_only_where_its_facts_are_at_a_loss(own_kb, tmp_path, monkeypatch):
    text = "Jaws was directed by Steven Spielberg. Its mechanical shark was nicknamed Bruce by the crew of the film."
    (tmp_path / "more.ttl").write_text(f'<http://a.org/shark_notes> <http://a.org/remark> "{text}" .')
    own_kb.update(tmp_path / "more.ttl")
    assert has_documents(own_kb)
    monkeypatch.setattr("candidates.passages.reading.graph_texts.FEW_CHARACTERS", len(text) - 1)
    assert not has_documents(own_kb)
    own_kb.index_documents()
    question = "Who directed Jaws?"
    assert own_kb.ask(question) == own_kb.ask(question, source="graph")
    assert "document_answerer" not in vars(own_kb)

    def with_verdict(status, question):
        monkeypatch.setattr(own_kb.answerer, "answer", lambda *_: Result(question, status))
        return own_kb.ask(question)

    shark = "What was the mechanical shark nicknamed?"
    assert "Bruce" in with_verdict("unsure", shark).answers[0].text
    for status, question in (("no_answer", shark), ("no_entity", shark), ("unsure", "What is the capital of Peru?")):
        assert with_verdict(status, question) == Result(question, status)


def test_the_command_line(kgqa, docs):
    assert json.loads(kgqa(f"build-candidates --documents {docs} --json").out)["added"] == len(FILES)
    assert f"{len(FILES)} unchanged" in kgqa("build-candidates").out
    Path("asked.txt").write_text("Who?", "utf-16")
    kgqa("build-candidates --questions asked.txt --encoding utf-16 --out found.jsonl", status=2)  # There is no graph.
    printed = kgqa("rank --from documents --question 'Where did the director of Silent Harbour grow up?'").out
    assert "Through “Greta Olsen”" in printed and "» She grew up in Aarhus. «" in printed
    result = json.loads(kgqa("rank --question 'Where was Silent Harbour shot?' --json").out)
    assert result["answers"][0]["source"].keys() >= {"path", "title", "page", "start", "end"}


def test_the_server_sees_new_documents(tmp_path):
    (file := tmp_path / "a.txt").write_text("The canteen serves soup on Fridays.")
    app = create_app(KnowledgeBase.from_documents(file, tmp_path / "kb"), Access("127.0.0.1", None, ()))
    with TestClient(app, "http://localhost") as client:
        file.write_text("The canteen serves pie on Fridays.")
        KnowledgeBase.from_documents(file, tmp_path / "kb")
        reply = client.post("/ask", json={"question": "What does the canteen serve?", "from": "documents"}).json()
        assert "pie" in reply["answers"][0]["text"] and reply["answers"][0]["source"]["path"] == str(file)
        assert client.post("/ask", json={"question": "What?", "from": "graph"}).status_code == 400
        assert client.get("/about").status_code == 200


def test_a_graph_can_be_added_after_the_documents(docs, tmp_path):
    KnowledgeBase.from_documents(docs, tmp_path / "kb")
    (tmp_path / "facts.tsv").write_text("Paper Night\tdirected by\tHugo Brandt\n")
    kb = KnowledgeBase.build(tmp_path / "facts.tsv", tmp_path / "kb", settings=EmbedSettings(epochs=1, device="cpu"))
    assert kb.index and kb.index_documents().unchanged == len(FILES)
