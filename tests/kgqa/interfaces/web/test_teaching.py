import shutil

import pytest
from fastapi.testclient import TestClient

from kgqa import KnowledgeBase
from kgqa.interfaces.web.server import Access, create_app

LESSON = {"question": "Where is Oak Mill's yard?", "answers": ["Finland"]}


def client_of(kb, **access):
    return TestClient(create_app(kb, Access(**access)), base_url="http://localhost:8000")


@pytest.fixture(scope="module")
def client(shop, tmp_path_factory):
    folder = shutil.copytree(shop.folder, tmp_path_factory.mktemp("taught") / "kb")
    return client_of(KnowledgeBase(folder), may_teach=True, host_names=("shop.example",))


def test_a_lesson_is_taken_listed_and_forgotten(client):
    def reason():
        return client.post("/ask", json={"question": "Where is Red Kiln's yard?"}).json()["reason"] or ""

    lesson = client.post("/teach", json=LESSON).json()
    assert client.get("/lessons").json() == {"may_teach": True, "lessons": [lesson | {"fits": True}]}
    assert "was taught" in reason()
    assert client.post("/forget", json={"number": lesson["number"]}).json() == lesson
    assert "was taught" not in reason()
    assert client.post("/teach", json={"alias": "zorp"}).status_code == 400


def test_lessons_need_the_option(shop):
    closed = client_of(shop)
    for path, body in (("/teach", LESSON), ("/forget", {"number": 1})):
        assert (reply := closed.post(path, json=body)).status_code == 403 and "--teach" in reply.text
    assert closed.get("/lessons").json() == {"may_teach": False, "lessons": []}


@pytest.mark.parametrize(
    ("headers", "is_own"),
    [
        ({"Origin": "http://localhost:8000"}, True),
        ({"Origin": "http://shop.example"}, True),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, True),
        ({"Origin": "http://localhost:9000"}, False),
        ({"Origin": "http://localhost:9000", "Sec-Fetch-Site": "same-site"}, False),
        ({"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_another_sites_page_cannot_teach(client, headers, is_own):
    assert client.post("/forget", json={"number": 99}, headers=headers).status_code == (400 if is_own else 403)
    assert client.post("/teach", json={}, headers=headers).status_code == (400 if is_own else 403)


def test_a_question_follows_on_from_the_result_that_is_sent_back(client):
    last = client.post("/query", json={"query": {"follow": "price", "of": "pine board"}}).json()
    assert client.post("/ask", json={"question": "what about clay pot?", "previous": last}).json()["rows"] == [[7]]
    stale = client.post("/ask", json={"question": "and its price?", "previous": {"query": [1]}}).json()
    assert (stale["status"], stale["follows"]) == ("unsure", False)
