"""Times every command, Python call, endpoint and MCP tool, and the page: python benchmarks/interfaces.py [KB]...

Each knowledge base gives a Markdown table, and is worked on through a copy. With none, the example is timed.
A command is a new process. The other columns are warm. --slow adds the commands that take minutes on a large graph.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import httpx
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from playwright.sync_api import sync_playwright
from typer.main import get_command

import cli
from kg_embed.storage import store
from kgqa import KnowledgeBase, api

ONLY_LOOPBACK = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
KGQA = [sys.executable, "-m", "cli"]
SENTENCES = (api.EXAMPLE_GRAPH.parent / "answers.txt").read_text("utf-8").splitlines() * 4
LABELLED = api.EXAMPLE_GRAPH.parent / "sentences.tsv"
# From the last byte of the reply to the frame after the one that shows the table.
AFTER_THE_REPLY = """(hash) => new Promise((done) => {
  const report = () => done(performance.now() - performance.getEntriesByType("resource").at(-1).responseEnd);
  const check = () => document.querySelector(".result, .failure") && requestAnimationFrame(() => setTimeout(report));
  new MutationObserver(check).observe(document.getElementById("view"), { childList: true });
  location.hash = hash;
})"""


class Feature(NamedTuple):
    name: str
    command: list[str] | None = None
    python: Callable[[], Any] | None = None
    http: tuple[str, dict | None] | None = None
    mcp: tuple[str, dict] | None = None


def median(work: Callable[[], Any], repeats: int, warm_up: bool = True) -> str:
    if warm_up:
        work()
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    middle = statistics.median(seconds)
    return f"{middle:.2f} s" if middle >= 0.2 else f"{1000 * middle:.1f} ms"


def commonest_link(kb: KnowledgeBase) -> Any:
    return next(relation for relation in kb.schema().relations if relation.role == "link" and relation.head_kinds)


def long_table(kb: KnowledgeBase) -> dict:
    link = commonest_link(kb)
    return {"table": {"all": link.head_kinds[0]}, "columns": ["$each", {"follow": link.id}], "limit": 1000}


def features(kb: KnowledgeBase, scratch: Path) -> list[Feature]:
    """The inputs come from the commonest link and one of its facts."""
    link, table = commonest_link(kb), long_table(kb)
    head, tail = next(ids for ids in kb.query(table).ids if all(ids))
    name = kb.describe(head).answers[0].text
    question = (kb.example_questions() or [f"What is the {link.name} of {name}?"])[0]
    count, clue = {"count": {"all": link.head_kinds[0]}}, f"It has the {link.name} {kb.describe(tail).answers[0].text}."
    (sentences := scratch / "sentences.txt").write_text("\n".join(SENTENCES), "utf-8")
    (labelled := scratch / "facts.jsonl").write_text(json.dumps({"question": question, "rows": [[name]]}), "utf-8")
    reranking, alias = {"query": question, "documents": SENTENCES}, {"alias": "the usual one", "means": head}
    taught = {"question": question, "answers": [row[0] for row in kb.ask(question).rows]}

    def everywhere(label: str, call: str, command: list[str], tool: bool = True, **body: Any) -> Feature:
        python = partial(getattr(kb, call), **body)
        return Feature(label, command, python, (f"/{call}", body), (call, body) if tool else None)

    return [
        everywhere("A question", "ask", ["rank", "--question", question], question=question),
        everywhere("A count", "query", ["query", json.dumps(count)], query=count),
        everywhere("A table of up to 1,000 rows", "query", ["query", json.dumps(table)], query=table, top=1000),
        Feature("The same without evidence", None, partial(kb.rows, table), ("/rows", {"query": table})),
        everywhere("Describe", "describe", ["describe", head], name=head),
        everywhere("Connect", "connect", ["connect", head, tail], first=head, second=tail),
        everywhere("Similar", "similar", ["similar", head], False, name=head),
        everywhere(
            "Predict", "predict", ["predict", "--head", head, "--relation", link.id], False, head=head, relation=link.id
        ),
        Feature("An entity's missing facts", None, partial(kb.missing_facts, head), ("/missing", {"name": head})),
        Feature("Complete a name", None, partial(kb.complete, name[:2]), ("/complete", {"text": name[:2]})),
        Feature("Schema", ["schema"], kb.schema, ("/schema", None), ("schema", {})),
        Feature("Info", ["info"], kb.info, ("/about", None)),
        Feature(
            f"Rank {len(SENTENCES)} sentences",
            ["rank", "--question", question, "--answers", str(sentences)],
            partial(kb.rank, question, SENTENCES),
            ("/rank", {"question": question, "sentences": SENTENCES}),
            ("rerank", reranking),
        ),
        Feature("The same, /v1/rerank", http=("/v1/rerank", reranking)),
        Feature("The same, /v2/rerank", http=("/v2/rerank", reranking)),
        Feature("Guess", ["guess", clue], partial(kb.guess, clue)),
        Feature("Evaluate one question", ["evaluate", "--facts", str(labelled)]),
        Feature("Index, with nothing to do", ["build-candidates"]),
        Feature("Verify", ["verify"], partial(api.verify, kb.folder)),
        Feature(
            "Teach an alias",
            ["teach", "--alias", alias["alias"], "--means", head],
            partial(kb.teach, **alias),
            ("/teach", alias),
        ),
        Feature(
            "Teach a question by its answer",
            ["teach", "--question", question, *(f"--answer={answer}" for answer in taught["answers"])],
            partial(kb.teach, **taught),
            ("/teach", taught),
        ),
        Feature("List the lessons", ["teach", "--list"], kb.listed_lessons, ("/lessons", None)),
        Feature("The page's file", http=("/", None)),
        Feature("Health", http=("/health", None)),
    ]


def changes(kb: KnowledgeBase, scratch: Path, slow: bool) -> list[Feature]:
    """Commands that are run once, after everything else."""
    (fact := scratch / "fact.tsv").write_text(
        f"head\trelation\ttail\nnew one\t{commonest_link(kb).id}\tnew two\n", "utf-8"
    )
    slow_ones = [
        Feature("Export as Parquet", ["export", "--out", str(scratch / "facts.parquet")]),
        Feature("Train on the example's sentences", ["train", "--sentences", str(LABELLED), "--epochs", "1"]),
        Feature("Embed the export", ["embed-kb", str(scratch / "facts.parquet"), "--overwrite"]),
    ]
    return [Feature("Add a fact", ["update", str(fact)]), *(slow_ones if slow else [])]


def run(command: list[str], folder: Path) -> None:
    done = subprocess.run(
        [*KGQA, *command, "--kb", folder], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command}: {done.stderr}")


@contextmanager
def serving(folder: Path) -> Iterator[httpx.Client]:
    command = [*KGQA, "serve", "--kb", folder, "--port", "0", "--teach"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line.split()[-1] for line in server.stderr if line.startswith("Serving on"))
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.kill()


@contextmanager
def agent(folder: Path) -> Iterator[Callable[[str, dict], None]]:
    command = StdioServerParameters(command=KGQA[0], args=[*KGQA[1:], "mcp", "--kb", str(folder)], env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(command)) as client:

        def call(tool: str, arguments: dict) -> None:
            if (reply := portal.call(client.call_tool, tool, arguments)).is_error:
                raise RuntimeError(reply.content)

        yield call


def time_to_start(server: Callable, folder: Path) -> str:
    started = time.perf_counter()
    with server(folder):
        return f"{time.perf_counter() - started:.2f} s"


def page_milliseconds(address: str, query: dict, repeats: int) -> float:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=ONLY_LOOPBACK)
        times = []
        for _ in range(repeats):
            page = browser.new_page()
            page.goto(address)
            page.wait_for_selector("h2", timeout=600_000)
            times.append(page.evaluate(AFTER_THE_REPLY, urlencode({"query": json.dumps(query)})))
            page.wait_for_selector(".result .rows")
            page.close()
        return statistics.median(times)


def report(folder: Path, scratch: Path, repeats: int, slow: bool, skipped: list[str]) -> None:
    run(["build-candidates"], folder)
    kb = KnowledgeBase(folder)
    kb.complete("")  # Otherwise the server would build this index while it is being timed.
    if "Guess" not in skipped:
        kb.guess("Its index is built at first use too.")
    timed = [feature for feature in features(kb, scratch) if feature.name not in skipped]
    changing = [feature for feature in changes(kb, scratch, slow) if feature.name not in skipped]
    print(f"\n{kb.info().facts:,} facts\n\n| | Command | Python | HTTP | MCP |\n|---|---|---|---|---|")

    def row(*cells: str | None) -> None:
        print("|", " | ".join(cell or "" for cell in (*cells, *[None] * (5 - len(cells)))), "|", flush=True)

    with serving(folder) as client, agent(folder) as call_tool:

        def request(path: str, body: dict | None) -> None:
            client.request("POST" if body else "GET", path, json=body).raise_for_status()

        for name, command, python, http, mcp in timed:
            row(
                name,
                command and median(partial(run, command, folder), repeats, warm_up=repeats > 1),
                python and median(python, 3 * repeats),
                http and median(partial(request, *http), 3 * repeats),
                mcp and median(partial(call_tool, *mcp), 3 * repeats),
            )
        number = kb.latest().lessons()[-1].number
        row("Forget a lesson", None, None, median(partial(request, "/forget", {"number": number}), 1, warm_up=False))
        paths, table = set(client.get("/openapi.json").json()["paths"]), long_table(kb)
        drawn = page_milliseconds(str(client.base_url), table, repeats)
        row(f"The page, from the reply to showing {kb.query(table).total:,} rows", None, None, f"{drawn:.0f} ms")
    row("Starting the server", None, None, time_to_start(serving, folder), time_to_start(agent, folder))
    for feature in changing:
        row(feature.name, median(partial(run, feature.command, folder), 1, warm_up=False))

    covered = {part[0] for feature in timed + changing for part in (feature.command, feature.http) if part}
    if left := sorted((set(get_command(cli.app).commands) | paths) - covered - {"serve", "mcp", "/forget"}):
        print(f"\nNot timed: {', '.join(left)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kbs", nargs="*", type=Path, metavar="KB")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--slow", action="store_true")
    parser.add_argument("--skip", nargs="+", default=[], metavar="ROW", help="rows of the table, such as Guess")
    options = parser.parse_args()
    for folder in options.kbs or [api.example_folder()]:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            # Stored files are never changed in place, so links to them are as good as copies.
            without_lock = shutil.ignore_patterns(store.LOCK)
            copy = shutil.copytree(folder, Path(scratch, "kb"), ignore=without_lock, copy_function=os.link)
            report(copy, Path(scratch), options.repeats, options.slow, options.skip)


if __name__ == "__main__":
    main()
