"""The retrievers, against LangChain's and LlamaIndex's core packages."""

import asyncio
import shutil
from dataclasses import replace

import pytest

from kgqa import KnowledgeBase
from kgqa.interfaces.agents.retrieval import passages

ALIEN, LEAVE = "Who directed Alien?", "How many days of leave do staff get?"


@pytest.fixture(scope="module")
def kb(example, tmp_path_factory):
    folder = tmp_path_factory.mktemp("retrievers")
    (folder / "handbook.md").write_text("# Handbook\n\nLeave is paid. Staff get 25 days of leave. Ask first.\n")
    return KnowledgeBase.from_documents(folder / "handbook.md", shutil.copytree(example.folder, folder / "kb"))


def test_langchain(kb):
    from kgqa.interfaces.agents.langchain import KgqaRetriever

    chain = KgqaRetriever(kb=kb, k=1) | (lambda documents: documents)
    (fact,), (sentence,) = chain.batch([ALIEN, LEAVE])
    assert "Alien —directed by→ Ridley Scott" in fact.page_content and fact.metadata["score"] > 0.5
    assert sentence.page_content == "Leave is paid. Staff get 25 days of leave. Ask first."
    assert sentence.metadata["source"].endswith("handbook.md")
    assert {found.metadata["kind"] for found in KgqaRetriever(kb=kb, source="documents").invoke(ALIEN)} == {"sentence"}


def test_llama_index(kb):
    from kgqa.interfaces.agents.llama_index import KgqaRetriever

    retriever = KgqaRetriever(kb, similarity_top_k=2)
    found = retriever.retrieve(ALIEN)
    assert len(found) == 2 and "Ridley Scott" in found[0].text and found[0].score > found[1].score
    assert asyncio.run(retriever.aretrieve(LEAVE))[0].metadata["title"] == "Handbook"


def test_a_cut_table_says_so_and_a_guess_is_withheld(example):
    result = example.query({"all": "film"}, top=2)
    assert f"only the first 2 of {result.total}." in next(passages(result)).text
    assert list(passages(replace(result, status="unsure"))) == []
