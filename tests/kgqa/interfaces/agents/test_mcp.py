"""`kgqa mcp`, through the SDK's own client."""

import json
import os
import sys

import anyio
from mcp import Client, StdioServerParameters

from kgqa import Answer, Ranker, Result
from kgqa.interfaces.agents.compact import compact_result
from kgqa.interfaces.agents.mcp import create_server


def session(server, *calls):
    """The server's tools, and its reply to each call."""

    async def talk():
        async with Client(server) as client:
            return (await client.list_tools()).tools, [await client.call_tool(*call) for call in calls]

    return anyio.run(talk)


def data(reply):
    assert not reply.is_error, reply.content
    return json.loads(reply.content[0].text)


def test_the_command_speaks_on_stdin_and_stdout(example):
    arguments = ["-m", "cli", "mcp", "--kb", str(example.folder)]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    tools, (reply,) = session(command, ("ask", {"question": "Who directed Alien?"}))
    assert [tool.name for tool in tools] == ["ask", "query", "schema", "describe", "connect", "rerank"]
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
    assert data(reply)["rows"] == [["Ridley Scott"]] and "Alien —directed by→ Ridley Scott" in data(reply)["evidence"]
    assert len(reply.content[0].text) < 400


def test_each_tool(example):
    tools, replies = session(
        create_server(example),
        ("query", {"query": {"all": "film"}, "top": 2}),
        ("schema", {"about": "Directed"}),
        ("describe", {"name": "alien"}),
        ("connect", {"first": "Interstellar", "second": "London"}),
        ("rerank", {"query": "Who wrote Emma?", "documents": ["It rains.", "Austen wrote Emma."], "top": 1}),
    )
    films, schema, facts, chains, ranked = map(data, replies)
    assert len(films["rows"]) == 2 and films["total"] == len(example.rows({"all": "film"}))
    assert [line.startswith("directed by (film → ") for line in schema["relations"]] == [True]
    assert ["directed by", "Ridley Scott", 1] in facts["rows"] and "Christopher Nolan" in chains["rows"][0][0]
    assert [each["index"] for each in ranked] == [1]
    assert example.query(tools[1].description.rpartition("Example: ")[2]).status == "answered"


def test_mistakes_come_back_with_their_cause(example):
    calls = ("query", {"query": {"all": "flim"}}), ("describe", {"name": "x", "top": 0}), ("query", {"query": "Paris"})
    _, (misspelt, too_few, right) = session(create_server(example), *calls)
    assert misspelt.is_error and "The nearest is" in misspelt.content[0].text and too_few.is_error
    assert data(right)["rows"] == [["Paris"]]


def test_with_no_knowledge_base_it_only_reranks():
    assert [tool.name for tool in session(create_server(Ranker()))[0]] == ["rerank"]


def test_guesses_and_predictions_are_not_rows():
    guess, predicted = Answer("fact", "a", "a", 0.3, True), Answer("fact", "b", "b", 0.4, True, predicted=True)
    unsure = compact_result(Result("q", "unsure", answers=[guess], columns=["x"], rows=[["a"]]))
    assert "rows" not in unsure and unsure["guessed_rows"] == [["a"]]
    assert compact_result(Result("q", "answered", answers=[predicted])).keys() == {"status", "predicted"}
