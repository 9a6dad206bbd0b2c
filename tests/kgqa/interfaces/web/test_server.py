import json

import pandas as pd
import pytest
from fastapi.testclient import TestClient

from kgqa import KgqaError, KnowledgeBase, Ranker
from kgqa.interfaces.web import guard
from kgqa.interfaces.web.guard import Access
from kgqa.interfaces.web.server import create_app

QUESTION = {"question": "What is the capital of Kenya?"}


def connect(ranker, **access):
    return TestClient(create_app(ranker, Access(**access)), base_url="http://localhost")


@pytest.fixture(scope="module")
def client(example):
    return connect(example)


def test_each_endpoint_answers(client, example):
    assert client.get("/health").json() == {"status": "ok"}
    assert client.post("/ask", json=QUESTION).json()["answers"][0]["score"] == example.ask(**QUESTION).answers[0].score
    assert (
        client.post("/rank", json=QUESTION | {"sentences": ["No.", "Nairobi is Kenya's capital."]}).json()["answers"][
            0
        ]["id"]
        == 1
    )
    assert client.post("/predict", json={"head": "Kenya", "relation": "capital"}).json()["results"][0]["known"]
    assert len(client.post("/similar", json={"name": "Kenya", "top": 3}).json()["results"]) == 3
    assert "capital" in [relation["name"] for relation in client.get("/schema").json()["relations"]]
    assert len(client.get("/about").json()["examples"]) >= 3
    assert {"/ask", "/v1/rerank"} <= set(client.get("/openapi.json").json()["paths"])


def test_rerank_has_the_shape_that_clients_expect():
    client = connect(Ranker())
    body = {
        "model": "any",
        "query": "Who wrote Emma?",
        "documents": ["It rains.", {"text": "Austen wrote Emma."}],
        "top_n": 1,
    }
    (result,) = client.post("/v1/rerank", json=body).json()["results"]
    assert result == {
        "index": 1,
        "relevance_score": result["relevance_score"],
        "document": {"text": "Austen wrote Emma."},
    }
    assert "no knowledge base" in client.post("/ask", json=QUESTION).json()["detail"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"question": " "}', 400),
        (b'{"question": "\\ud800"}', 400),
        (b'{"question": "x", "top": NaN}', 422),
        (b"{", 422),
        (b'{"question": "' + b"x" * guard.MAX_BODY + b'"}', 413),
    ],
    ids=["empty", "surrogate", "nan", "broken", "large"],
)
def test_bad_requests_are_refused(client, body, status):
    assert client.post("/ask", content=iter([body]), headers={"Content-Type": "application/json"}).status_code == status


@pytest.mark.parametrize("path", ["/predict", "/similar", "/rank", "/v1/rerank"])
def test_half_a_surrogate_pair_is_a_mistake_everywhere(client, path):
    half = "\ud800"
    texts = dict.fromkeys(("head", "relation", "name", "question", "query"), half)
    body = json.dumps(texts | {"sentences": [half], "documents": [{"text": half}]})
    assert client.post(path, content=body, headers={"Content-Type": "application/json"}).status_code == 400


def test_the_host_header_is_checked(client):
    statuses = [client.get("/health", headers={"Host": host}).status_code for host in ("[::1]:80", "other.example")]
    assert statuses == [200, 400]


def test_other_addresses_need_a_token(example):
    with pytest.raises(KgqaError, match="needs a token"):
        Access("0.0.0.0")
    client = connect(example, host="0.0.0.0", token="secret")
    given = ("Bearer wrong", "Bearer SECRET", "Basic secret", "Bearer secret", "bearer  secret")
    replies = [client.post("/ask", json=QUESTION, headers={"Authorization": header}) for header in given]
    assert [reply.status_code for reply in replies] == [401, 401, 401, 200, 200]
    assert client.get("/about").status_code == 401


def test_a_full_queue_is_refused(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_QUEUE", 0)
    assert (client.post("/ask", json=QUESTION).status_code, client.get("/health").status_code) == (503, 200)


def test_an_update_is_picked_up(own_kb):
    client, question = connect(own_kb), {"question": "What is the capital of Mongolia?"}
    assert client.post("/ask", json=question).json()["status"] == "no_entity"
    KnowledgeBase(own_kb.folder).update(
        [pd.DataFrame({"head": ["Mongolia"], "relation": "capital", "tail": "Ulaanbaatar"})]
    )
    assert client.post("/ask", json=question).json()["answers"][0]["text"] == "Ulaanbaatar"


def test_all_rows_come_with_ids_or_are_refused(client, monkeypatch):
    years = {"table": {"all": "film"}, "columns": ["$each", {"follow": "release year"}]}
    whole, first = client.post("/rows", json={"query": years}).json(), client.post("/query", json={"query": years})
    assert whole["ids"] == first.json()["ids"] == [[name, None] for name, _ in whole["rows"]] != []
    monkeypatch.setattr("kgqa.interfaces.web.server.MAX_ROWS", 2)
    assert "at most 2 can be fetched" in client.post("/rows", json={"query": years}).json()["detail"]


def test_names_are_completed_and_described_with_ids(client):
    assert client.post("/complete", json={"text": "Who is ridl"}).json()[0]["id"] == "Ridley Scott"
    assert [None, "Ridley Scott", None] in client.post("/describe", json={"name": "Alien"}).json()["ids"]
