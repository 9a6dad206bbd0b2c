"""The HTTP API."""

import json
import logging
import socket
import threading
import uuid
from dataclasses import asdict
from types import FrameType
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import AliasChoices, BaseModel, Field, model_validator

from kgqa.api import KgqaError, KnowledgeBase, Matches, Predictions, Ranker, parse_json
from kgqa.interfaces.web.guard import Access, Guard
from kgqa.interfaces.web.jobs import Jobs, is_large
from kgqa.interfaces.web.page import render_page
from kgqa.results import AnswerFrom, Result

Top = Annotated[int, Field(ge=1, le=10_000)]
MAX_DOCUMENTS = 2_000
_SHUTDOWN_SECONDS = 3


class Body(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def refuse_broken_text(cls, fields: Any) -> Any:
        """JSON can spell half of a surrogate pair, which is no character."""
        try:
            json.dumps(fields, ensure_ascii=False, default=repr).encode()
        except UnicodeEncodeError as error:
            raise KgqaError("The request is not valid Unicode text.") from error
        return fields


class Asked(Body):
    question: str
    top: Top | None = None
    explain: bool = False


class Ask(Asked):
    source: AnswerFrom = Field("both", validation_alias=AliasChoices("from", "source"))


class Rank(Asked):
    sentences: list[str] = Field(max_length=MAX_DOCUMENTS)
    features: list[list[float]] | None = None
    with_facts: bool = False


class Query(BaseModel):
    query: Any = Field(description="A query tree, as in a result's `query`.")
    top: Top | None = None


class Describe(Body):
    name: str
    top: Top | None = None


class Connect(Body):
    first: str
    second: str
    top: Top | None = None


class Predict(Body):
    head: str | None = None
    relation: str | None = None
    tail: str | None = None
    top: Top = 10
    unlikely: bool = False


class Similar(Body):
    name: str
    relation: bool = False
    top: Top = 10


class Document(Body):
    text: str


class Rerank(Body):
    query: str
    documents: list[str | Document] = Field(max_length=MAX_DOCUMENTS)
    top_n: Top | None = None
    return_documents: bool = True
    model: str | None = Field(None, description="Accepted and ignored.")


class Served:
    """The ranker in use. One request reopens a changed knowledge base while the others go on with the old one."""

    def __init__(self, ranker: Ranker | KnowledgeBase) -> None:
        ranker.prepare()
        ranker.prepare_predictions()
        self._ranker, self._reopening = ranker, threading.Lock()

    def ranker(self) -> Ranker | KnowledgeBase:
        if isinstance(self._ranker, KnowledgeBase) and self._reopening.acquire(blocking=False):
            try:
                latest = self._ranker.latest()
                latest.prepare()
                self._ranker = latest
            finally:
                self._reopening.release()
        return self._ranker

    def kb(self) -> KnowledgeBase:
        if not isinstance(ranker := self.ranker(), KnowledgeBase):
            raise KgqaError("This server has no knowledge base. It can only rank sentences.")
        return ranker


def create_app(ranker: Ranker | KnowledgeBase, access: Access) -> FastAPI:
    app = FastAPI(title="kgqa", docs_url=None, redoc_url=None)  # Those pages would load scripts from elsewhere.
    app.add_middleware(Guard, access=access)
    served, page = Served(ranker), render_page()
    jobs = app.state.jobs = Jobs()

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
            return asdict(kb.info()) | {"examples": kb.example_questions()}

        return await jobs.reply(request, work)

    @app.get("/schema")
    async def schema(request: Request) -> JSONResponse:
        """The graph's kinds and relations."""
        return await jobs.reply(request, lambda: asdict(served.kb().schema()))

    @app.post("/ask", response_model=Result)
    async def ask(body: Ask, request: Request) -> JSONResponse:
        """Answer from the graph, the documents or both."""
        return await jobs.reply(
            request,
            lambda: served.kb().ask(body.question, body.top, explain=body.explain, source=body.source).to_dict(),
        )

    @app.post("/rank", response_model=Result)
    async def rank(body: Rank, request: Request) -> JSONResponse:
        """Rank sentences, alone or together with the graph's facts."""
        options = body.model_dump(include={"features", "with_facts", "explain"})

        def work() -> dict[str, Any]:
            return served.ranker().rank(body.question, body.sentences, body.top, **options).to_dict()

        return await jobs.reply(request, work, is_large(body.sentences))

    @app.post("/query", response_model=Result)
    async def query(body: Query, request: Request) -> JSONResponse:
        """Run a query tree."""
        text = (await request.body()).decode("utf-8-sig", "surrogateescape")
        return await jobs.reply(
            request, lambda: served.kb().query(parse_json(text)["query"], body.top).to_dict(), large=True
        )

    @app.post("/describe", response_model=Result)
    async def describe(body: Describe, request: Request) -> JSONResponse:
        """The facts about one entity."""
        return await jobs.reply(request, lambda: served.kb().describe(**body.model_dump()).to_dict())

    @app.post("/connect", response_model=Result)
    async def connect(body: Connect, request: Request) -> JSONResponse:
        """The shortest chains of facts between two entities."""
        return await jobs.reply(request, lambda: served.kb().connect(**body.model_dump()).to_dict(), large=True)

    @app.post("/predict", response_model=Predictions)
    async def predict(body: Predict, request: Request) -> JSONResponse:
        """Predict missing facts, with probabilities and reasons."""
        is_slow = (body.head is None and body.tail is None) or body.top > 100
        return await jobs.reply(request, lambda: asdict(served.kb().predict(**body.model_dump())), is_slow)

    @app.post("/similar", response_model=Matches)
    async def similar(body: Similar, request: Request) -> JSONResponse:
        """The nearest entities or relations."""
        return await jobs.reply(request, lambda: asdict(served.kb().similar(**body.model_dump())))

    @app.post("/v1/rerank")
    async def rerank(body: Rerank, request: Request) -> JSONResponse:
        """Rank documents, in the shape that Cohere's and Jina's clients use."""
        texts = [document if isinstance(document, str) else document.text for document in body.documents]

        def work() -> dict[str, Any]:
            results = [
                {"index": answer.id, "relevance_score": answer.score}
                | ({"document": {"text": answer.text}} if body.return_documents else {})
                for answer in served.ranker().rank(body.query, texts, body.top_n).answers
            ]
            return {"id": str(uuid.uuid4()), "model": "kgqa", "results": results}

        return await jobs.reply(request, work, is_large(texts))

    return app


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
