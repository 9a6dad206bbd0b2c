"""The HTTP API."""

import logging
import socket
from dataclasses import asdict
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse

from kgqa.api import KgqaError, KnowledgeBase, Matches, Predictions, Ranker
from kgqa.interfaces.served import Served
from kgqa.interfaces.web import bodies, teaching
from kgqa.interfaces.web.bodies import query_in
from kgqa.interfaces.web.guard import Access, Guard
from kgqa.interfaces.web.jobs import Jobs, is_large
from kgqa.interfaces.web.page import render_page
from kgqa.interfaces.web.rerank import Rerank
from kgqa.results import Result

MAX_ROWS = 1_000_000
_SHUTDOWN_SECONDS = 3


def create_app(ranker: Ranker | KnowledgeBase, access: Access) -> FastAPI:
    app = FastAPI(title="kgqa", docs_url=None, redoc_url=None)  # Those pages would load scripts from elsewhere.
    app.add_middleware(Guard, access=access)
    served, page = Served(ranker), render_page()
    served.prepare()
    jobs = app.state.jobs = Jobs()
    app.include_router(teaching.routes(served, jobs, access))

    @app.exception_handler(KgqaError)
    async def mistake(request: Request, error: KgqaError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        """Unlike FastAPI's own, this does not echo the input, which may be large or not valid JSON."""
        return JSONResponse({"detail": [{k: e[k] for k in ("loc", "msg", "type")} for e in error.errors()[:10]]}, 422)

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page, headers={"X-Frame-Options": "DENY"})

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/about")
    async def about(request: Request) -> JSONResponse:
        """What `kgqa info` gives, and some questions that the graph answers."""

        def work() -> dict[str, Any]:
            if not isinstance(kb := served.ranker(), KnowledgeBase):
                return {"examples": []}
            return asdict(kb.info()) | {"examples": served.once(KnowledgeBase.example_questions)}

        return await jobs.reply(request, work)

    @app.get("/schema")
    async def schema(request: Request) -> JSONResponse:
        """The graph's kinds and relations."""
        return await jobs.reply(request, lambda: served.once(_plain_schema))

    @app.post("/ask", response_model=Result)
    async def ask(body: bodies.Ask, request: Request) -> JSONResponse:
        """Answer from the graph, the documents or both."""
        return await jobs.reply(request, lambda: served.kb().ask(**body.model_dump()).to_dict())

    @app.post("/rank", response_model=Result)
    async def rank(body: bodies.Rank, request: Request) -> JSONResponse:
        """Rank sentences, alone or together with the graph's facts."""
        options = body.model_dump(include={"features", "with_facts", "explain"})

        def work() -> dict[str, Any]:
            return served.ranker().rank(body.question, body.sentences, body.top, **options).to_dict()

        return await jobs.reply(request, work, is_large(body.sentences))

    @app.post("/query", response_model=Result)
    async def query(body: bodies.Query, request: Request) -> JSONResponse:
        """Run a query tree."""
        sent = await request.body()
        return await jobs.reply(request, lambda: served.kb().query(query_in(sent), body.top).to_dict(), large=True)

    @app.post("/rows", response_model=Result)
    async def rows(body: bodies.Rows, request: Request) -> JSONResponse:
        """Every row of a query tree, without answers or evidence."""
        sent = await request.body()
        return await jobs.reply(request, lambda: served.kb().whole_table(query_in(sent), MAX_ROWS).to_dict(), True)

    @app.post("/describe", response_model=Result)
    async def describe(body: bodies.Describe, request: Request) -> JSONResponse:
        """The facts about one entity."""
        return await jobs.reply(request, lambda: served.kb().describe(**body.model_dump()).to_dict())

    @app.post("/connect", response_model=Result)
    async def connect(body: bodies.Connect, request: Request) -> JSONResponse:
        """The shortest chains of facts between two entities."""
        return await jobs.reply(request, lambda: served.kb().connect(**body.model_dump()).to_dict(), large=True)

    @app.post("/predict", response_model=Predictions)
    async def predict(body: bodies.Predict, request: Request) -> JSONResponse:
        """Predict missing facts, with probabilities and reasons."""
        is_slow = (body.head is None and body.tail is None) or body.top > 100
        return await jobs.reply(request, lambda: asdict(served.kb().predict(**body.model_dump())), is_slow)

    @app.post("/similar", response_model=Matches)
    async def similar(body: bodies.Similar, request: Request) -> JSONResponse:
        """The nearest entities or relations."""
        return await jobs.reply(request, lambda: asdict(served.kb().similar(**body.model_dump())))

    @app.post("/missing", response_model=Predictions)
    async def missing(body: bodies.Missing, request: Request) -> JSONResponse:
        """The likeliest facts that the graph lacks about one entity."""
        return await jobs.reply(request, lambda: asdict(served.kb().missing_facts(body.name, body.top)), large=True)

    @app.post("/complete")
    async def complete(body: bodies.Complete, request: Request) -> JSONResponse:
        """Names that go on from the last words of a text."""
        return await jobs.reply(request, lambda: list(map(asdict, served.complete(body.text, body.top))))

    @app.post("/v1/rerank")
    async def rerank_v1(body: Rerank, request: Request) -> JSONResponse:
        """Rank documents, in the shape that Cohere's first API and Jina's clients use."""
        return await jobs.reply(request, lambda: body.reply(served.ranker(), version=1), is_large(body.texts))

    @app.post("/v2/rerank")
    async def rerank_v2(body: Rerank, request: Request) -> JSONResponse:
        """Rank documents, in the shape that Cohere's current clients use."""
        return await jobs.reply(request, lambda: body.reply(served.ranker(), version=2), is_large(body.texts))

    return app


def _plain_schema(kb: KnowledgeBase) -> dict[str, Any]:
    return asdict(kb.schema())


def serve(ranker: Ranker | KnowledgeBase, access: Access, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
        listener = socket.create_server((access.host, port), family=family)
    except OSError as error:
        raise KgqaError(f"Could not listen on {access.host}, port {port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = create_app(ranker, access)
    host = f"[{access.host}]" if ":" in access.host else access.host
    logging.getLogger("kgqa").info("Serving on http://%s:%d", host, listener.getsockname()[1])

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.jobs.closing = True
            super().handle_exit(sig, frame)

    Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SHUTDOWN_SECONDS)).run([listener])
