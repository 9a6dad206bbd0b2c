"""A real server on loopback, with clients that stall, leave or ask for too much."""

import json
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from kgqa.interfaces.web import guard, jobs
from kgqa.interfaces.web.server import Access, create_app
from kgqa.ranker.runtime import Session

QUESTION = {"question": "Who directed Alien?"}
LARGE = json.dumps({"query": "Who directed Alien?", "documents": ["The market was busy that week. " * 27] * 2000})


@pytest.fixture
def server(example, serving):
    with serving(app := create_app(example, Access())) as port:
        yield port, app.state.jobs


def post(port, body, length=None):
    """Send a request to rerank, and leave the connection open."""
    connection = socket.create_connection(("127.0.0.1", port), timeout=60)
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {length or len(body)}"
    connection.sendall(f"POST /v1/rerank HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
    return connection


def ask(port):
    return httpx.post(f"http://127.0.0.1:{port}/ask", json=QUESTION, timeout=60, trust_env=False)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_questions_pass_large_jobs_which_stop_when_their_clients_leave(server, example, monkeypatch):
    (port, work), outcomes, rank = server, [], example.rank

    def recorded(*arguments):
        try:
            outcomes.append(rank(*arguments))
        except jobs.Stopped:
            outcomes.append("stopped")
            raise

    monkeypatch.setattr(example, "rank", recorded)
    with post(port, LARGE), post(port, LARGE), post(port, LARGE):
        until(lambda: work.large == 3)
        assert ask(port).json()["answers"][0]["text"] == "Ridley Scott"
        assert outcomes == []
    until(lambda: len(outcomes) == 3)
    assert outcomes == ["stopped"] * 3


@pytest.mark.parametrize(
    ("call", "arguments"),
    [("query", [{"count": {"all": "film"}}]), ("whole_table", [{"all": "film"}, 99]), ("connect", ["Alien", "London"])],
)
def test_queries_and_chains_stop_when_their_job_does(example, call, arguments):
    def stop():
        raise jobs.Stopped

    with jobs.paced(stop), pytest.raises(jobs.Stopped):
        getattr(example, call)(*arguments)


def test_a_large_job_waits_for_small_ones_and_then_finishes(server, example, monkeypatch):
    (port, work), finish, runs = server, threading.Event(), []
    answer, run = example.ask(**QUESTION), Session.__call__
    monkeypatch.setattr(jobs, "_PAUSE_SECONDS", 60)
    monkeypatch.setattr(example, "ask", lambda *_, **__: finish.wait(60) and answer)
    monkeypatch.setattr(Session, "__call__", lambda *given, **inputs: runs.append(1) or run(*given, **inputs))
    with ThreadPoolExecutor() as pool:
        pool.submit(ask, port)
        until(lambda: work.small == 1)
        with post(port, json.dumps({"query": "Who?", "documents": ["Nobody."] * 40})) as large:
            until(lambda: work.large == 1)
            time.sleep(0.3)
            runs_meanwhile = len(runs)
            finish.set()
            assert large.recv(12) == b"HTTP/1.1 200"
    assert runs_meanwhile == 0 < len(runs)


def test_stalled_bodies_block_nobody_and_time_out(server, monkeypatch):
    port, _ = server
    monkeypatch.setattr(guard, "MAX_QUEUE", 2)
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(post(port, "{", length=100))
        assert ask(port).status_code == 200
        monkeypatch.setattr(guard, "BODY_SECONDS", 0.05)
        assert stack.enter_context(post(port, "{", length=100)).recv(12) == b"HTTP/1.1 408"


def test_sigterm_ends_the_server_in_the_middle_of_a_large_job(example):
    command = [sys.executable, "-m", "cli", "serve", "--kb", example.folder, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = int(next(line for line in process.stderr if line.startswith("Serving")).rpartition(":")[2])
            with post(port, LARGE) as large:
                assert ask(port).status_code == 200
                process.send_signal(signal.SIGTERM)
                assert large.recv(12) == b"HTTP/1.1 503"
                assert process.wait(30) == -signal.SIGTERM
        finally:
            process.kill()
