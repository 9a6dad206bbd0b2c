import shutil

import pandas as pd
import pytest

from kg_embed.storage import store
from kgqa import KgqaError, KnowledgeBase, Ranker, api
from kgqa.ranker import runtime
from kgqa.ranker.backbone import PINNED, READER, Backbone

ALIEN = "Who directed Alien?"


def flip(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


def test_a_knowledge_base_has_a_ranker_and_needs_no_graph(example, tmp_path):
    assert isinstance(example.ranker, Ranker) and not isinstance(example, Ranker)
    with store.write(tmp_path) as transaction:
        example.stored.save(transaction)
    kb = KnowledgeBase(tmp_path)
    kb.prepare()
    assert kb.rank(ALIEN, ["It rains.", "Ridley Scott directed Alien."]).answers[0].id == 1
    assert (kb.info().facts, kb.info().parts) == (0, ["ranker"])  # It holds no copy of the shipped parser.
    for call in (kb.ask, kb.similar, kb.guess):
        with pytest.raises(KgqaError, match="embed-kb"):
            call(ALIEN)


def test_a_table_of_questions_is_asked_by_its_column(example):
    for table in (pd.DataFrame({"id": [7], "Question": [ALIEN]}), pd.DataFrame([ALIEN]), pd.Series([ALIEN])):
        assert [result.question for result in example.ask_many(table)] == [ALIEN]
    for wrong in (pd.DataFrame({"a": [ALIEN], "b": [ALIEN]}), pd.Series([ALIEN, None]), {"question": [ALIEN]}, ALIEN):
        with pytest.raises(KgqaError, match="question"):
            list(example.ask_many(wrong))


def test_the_graph_does_not_overrule_a_sentence_unless_facts_are_asked_for(example):
    sentences = ["Tom Hanks was born in Concord.", "Tom Hanks has his home in Los Angeles."]
    assert example.rank("Where does Tom Hanks live?", sentences).answers[0].id == 1


def test_a_removed_fact_does_not_come_back_as_an_answer(own_kb):
    own_kb.update(remove=[pd.DataFrame({"head": ["Alien"], "relation": "directed_by", "tail": "Ridley Scott"})])
    assert "Ridley Scott" not in [answer.text for answer in own_kb.ask(ALIEN).answers if answer.predicted]


def test_a_damaged_index_is_rebuilt(own_kb):
    flip(next(own_kb.folder.glob("names-*/nodes.npy")))
    assert KnowledgeBase(own_kb.folder).ask(ALIEN).answers[0].text == "Ridley Scott"
    report = api.verify(own_kb.folder)
    assert "names" in report.intact and not report.dropped


def test_no_index_is_built_on_a_damaged_large_file(own_kb, monkeypatch):
    monkeypatch.setattr(store, "VERIFIED_ON_OPENING", 0)
    shutil.rmtree(next(own_kb.folder.glob("names-*")))
    flip(next(own_kb.folder.glob("graph-*/targets.npy")))
    with pytest.raises(KgqaError, match="`graph` is damaged"):
        KnowledgeBase(own_kb.folder).prepare()


def test_damaged_caches_are_rebuilt(example, tmp_path, monkeypatch):
    wanted = example.index.embedder("Alien")
    export = example.index.embedder._folder.parent
    for folder in (example.folder, export):
        shutil.copytree(folder, tmp_path / folder.name)
    monkeypatch.setenv("KGQA_CACHE", str(tmp_path))
    monkeypatch.setattr(runtime, "_export", lambda ranker, part, folder: shutil.copytree(export, folder))
    flip(next(tmp_path.glob("example-*/graph-*/targets.npy")))
    flip(next(tmp_path.glob("text-*/*/encoder.onnx")))
    assert KnowledgeBase.example().info().facts == example.info().facts
    assert runtime.TextEmbedder(example.stored)("Alien").tolist() == wanted.tolist()


def test_a_stored_ranker_downloads_the_pinned_revisions(monkeypatch):
    asked, config = [], Ranker().stored.config
    retrained = Backbone(config.fact_backbone.name, "other")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda name, file, revision: asked.append(revision) or file)
    for backbone in (config.fact_backbone, config.sentence_backbone, READER, retrained):
        backbone.file("absent.json")
    assert asked == [*(revision for revision, _ in PINNED.values()), None]
