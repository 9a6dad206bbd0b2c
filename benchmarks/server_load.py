"""How long /ask takes beside three 1.7 MB rerank requests, and how long checksums add to opening a knowledge base.

python benchmarks/server_load.py [KB]
"""

import json
import socket
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from kg_embed.storage.store import Snapshot
from kgqa import api

LARGE = json.dumps({"query": "Who directed Alien?", "documents": ["The market was busy that week. " * 27] * 2000})


def median_ask(client: httpx.Client, questions: list[str]) -> float:
    seconds = []
    for question in questions * 8:
        seconds.append(client.post("/ask", json={"question": question}).raise_for_status().elapsed.total_seconds())
        time.sleep(0.3)  # The large jobs get going again between questions.
    return 1000 * statistics.median(seconds)


def main(folder: Path) -> None:
    questions = api.KnowledgeBase(folder).example_questions()
    started = time.perf_counter()
    Snapshot.open(folder)
    print(f"opening, with checksums: {1000 * (time.perf_counter() - started):.0f} ms")
    command = [sys.executable, "-m", "cli", "serve", "--kb", str(folder), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ExitStack() as stack:
        stack.callback(server.kill)
        port = int(next(line for line in server.stderr if line.startswith("Serving")).rpartition(":")[2])
        client = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False))
        print(f"/ask alone: {median_ask(client, questions):.0f} ms")
        headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(LARGE)}"
        for _ in range(3):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            connection.sendall(f"POST /v1/rerank HTTP/1.1\r\n{headers}\r\n\r\n{LARGE}".encode())
        print(f"/ask beside three large requests: {median_ask(client, questions):.0f} ms")
        started = time.perf_counter()
        server.terminate()
        server.wait()
        print(f"stopping on SIGTERM: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else api.example_folder())
