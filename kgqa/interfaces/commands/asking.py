"""Commands that answer questions."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from kgqa import KgqaError
from kgqa.interfaces.commands.options import (
    Encoding,
    Example,
    Json,
    Kb,
    Out,
    Overwrite,
    Questions,
    Ranker,
    open_kb,
    open_kb_or_ranker,
    require,
)
from kgqa.results import AnswerFrom

app = Typer()


@app.command()
def rank(
    question: Annotated[str | None, Option(metavar="TEXT", help="One question.")] = None,
    questions: Questions = None,
    answers: Annotated[Path | None, Option(metavar="FILE", help="Rank these sentences, one a line, not facts.")] = None,
    with_facts: Annotated[bool, Option("--with-facts", help="Rank the graph's facts with the sentences.")] = False,
    source: Annotated[AnswerFrom, Option("--from", help="Answer from the graph, the documents, or both.")] = "both",
    top: Annotated[int | None, Option(min=1, help="List at most this many answers.")] = None,
    explain: Annotated[bool, Option("--explain", help="Show each view's attention over the words.")] = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write the explained results as a page.")] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    kb: Kb = None,
    example: Example = False,
    ranker: Ranker = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Answer from the graph and the documents, with the evidence, or pick the best of some sentences.

    On a terminal, with no question, it opens a prompt.
    """
    from kgqa import api
    from kgqa.interfaces import display, output

    if question is None and questions is None and sys.stdin.isatty():
        from kgqa.interfaces.prompt import converse

        def answer(opened: api.KnowledgeBase | api.Ranker, typed: str, previous: api.Result | None) -> api.Result:
            if isinstance(opened, api.KnowledgeBase) and not answers:
                result = opened.ask(typed, top, explain=explain, source=source, previous=previous)
            else:
                asked = api.gather_questions(typed, None, answers, encoding)
                (result,) = opened.ask_many(asked, top, with_facts=with_facts, explain=explain, source=source)
            display.print_result(result, as_json, explain)
            return result

        require(not (html or out), "--html and --out need --question or --questions.")
        converse(open_kb_or_ranker(kb, example, ranker) if answers else open_kb(kb, example, ranker), answer)
        return
    require((question is None) != (questions is None), "Give either --question or --questions.")
    require(not (html and out and html.resolve() == out.resolve()), "--html and --out need different files.")
    page = api.Output(html, overwrite, inputs=[questions, answers]) if html else None
    table = output.table_file(out, overwrite, inputs=[questions, answers]) if out else None
    asked = api.gather_questions(question, questions, answers, encoding)
    opened, results = open_kb_or_ranker(kb, example, ranker), []
    for result in opened.ask_many(asked, top, with_facts=with_facts, explain=explain or bool(html), source=source):
        display.print_result(result, as_json, explain)
        if page or table:
            results.append(result)
    if page:
        output.write_html(results, page)
    if table:
        results = results if top else [output.with_every_row(result, opened) for result in results]
        if questions:
            output.write_results(results, table)
        else:
            output.write_result(results[0], table)


@app.command()
def guess(
    clues: Annotated[str | None, Argument(help="Sentences that describe one entity.")] = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="The same as CLUES.")] = None,
    questions: Questions = None,
    kb: Kb = None,
    example: Example = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Name the entity that the clues describe, after each sentence."""
    from kgqa import api
    from kgqa.interfaces import display

    require([clues, question, questions].count(None) == 2, "Give either the clues or --questions.")
    asked = api.gather_questions(clues or question, questions, None, encoding)
    opened = open_kb(kb, example)
    for each in asked:
        display.print_guesses(opened.guess(each.text), as_json)


@app.command()
def serve(
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    token: Annotated[str | None, Option(envvar="KGQA_TOKEN", help="What clients send as a bearer token.")] = None,
    allow_host: Annotated[list[str] | None, Option(metavar="NAME", help="A host name that clients may use.")] = None,
    teach: Annotated[bool, Option("--teach", help="Let clients add and remove lessons.")] = False,
    kb: Kb = None,
    example: Example = False,
    ranker: Ranker = None,
) -> None:
    """Serve the HTTP API and its page."""
    try:
        from kgqa.interfaces.web import server
    except ModuleNotFoundError as error:
        raise KgqaError(f'The server needs {error.name}. In kgqa\'s folder, run: pip install ".[serve]"') from error
    access = server.Access(host, token, tuple(allow_host or ()), teach)
    server.serve(open_kb_or_ranker(kb, example, ranker), access, port)


@app.command()
def mcp(kb: Kb = None, example: Example = False, ranker: Ranker = None) -> None:
    """Serve read-only tools to an agent, by the Model Context Protocol on stdin and stdout."""
    try:
        from kgqa.interfaces.agents.mcp import create_server
    except ModuleNotFoundError as error:
        raise KgqaError(f'MCP needs {error.name}. In kgqa\'s folder, run: pip install ".[mcp]"') from error
    create_server(open_kb_or_ranker(kb, example, ranker)).run()
