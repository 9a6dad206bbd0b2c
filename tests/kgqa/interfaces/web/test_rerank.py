"""Cohere's own clients, against a server on loopback."""

import cohere
import httpx
import pytest

QUERY, DOCUMENTS = "Who wrote Emma?", ["It rains.", " ", "Austen wrote Emma."]


@pytest.fixture(scope="module")
def http(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        yield client


def test_the_current_client(address, http):
    client = cohere.ClientV2("unused", base_url=address, httpx_client=http)
    reply = client.rerank(model="any", query=QUERY, documents=DOCUMENTS, max_tokens_per_doc=4096)
    assert [result.index for result in reply.results] == [2, 0, 1]
    assert reply.results[0].relevance_score > 0.5 > reply.results[1].relevance_score
    assert len(client.rerank(model="any", query=QUERY, documents=DOCUMENTS, top_n=1).results) == 1
    assert client.rerank(model="any", query=QUERY, documents=[]).results == []


def test_the_first_client_ranks_by_the_named_fields(address, http):
    client = cohere.Client("unused", base_url=address, httpx_client=http)
    documents = [{"title": "Rain", "body": "It rains.", "note": DOCUMENTS[2]}, {"title": "Emma", "body": DOCUMENTS[2]}]
    best = client.rerank(query=QUERY, documents=documents, rank_fields=["title", "body"], return_documents=True)
    assert (best.results[0].index, best.results[0].document.title) == (1, "Emma")
    with pytest.raises(cohere.BadRequestError, match="Document 0 has no text"):
        client.rerank(query=QUERY, documents=documents)


def test_nulls_are_defaults_and_usage_is_given(http):
    body = {"query": QUERY, "documents": DOCUMENTS, "return_documents": None, "top_n": None, "rank_fields": None}
    reply = http.post("/v1/rerank", json=body).json()
    assert reply["results"][0]["document"] == {"text": DOCUMENTS[2]} and reply["usage"] == {"total_tokens": 8}
    assert "document" not in http.post("/v2/rerank", json=body).json()["results"][0]
