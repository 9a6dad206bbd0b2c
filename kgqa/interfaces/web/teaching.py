"""The endpoints for lessons. They are the only ones that change the knowledge base."""

from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import Field

from kgqa.interfaces.served import Served
from kgqa.interfaces.web.bodies import Body, query_in
from kgqa.interfaces.web.guard import Access
from kgqa.interfaces.web.jobs import Jobs

Cell = str | bool | int | float


class Teach(Body):
    question: str | None = None
    answers: list[Cell] | None = Field(None, max_length=10_000)
    rows: list[list[Cell | None]] | None = Field(None, max_length=10_000)
    query: Any = Field(None, description="A query tree, as in a result's `query` or `readings`.")
    alias: str | None = None
    means: str | None = None


class Forget(Body):
    number: int


def routes(served: Served, jobs: Jobs, access: Access) -> APIRouter:
    def require_permission(request: Request) -> None:
        if not access.may_teach:
            raise HTTPException(403, "This server takes no lessons. Start it with --teach.")
        if _is_from_another_site(request, access):
            hint = "If this is kgqa's own page behind a proxy, give its host and port with --allow-host."
            raise HTTPException(403, f"Lessons are not taken from another site's page. {hint}")

    router, guarded = APIRouter(), [Depends(require_permission)]

    @router.get("/lessons")
    async def lessons(request: Request) -> JSONResponse:
        """What has been taught, and whether this server takes more."""

        def work() -> dict[str, Any]:
            return {"may_teach": access.may_teach, "lessons": served.kb().listed_lessons()}

        return await jobs.reply(request, work)

    @router.post("/teach", dependencies=guarded)
    async def teach(body: Teach, request: Request) -> JSONResponse:
        """Teach a question or an alias with what it means or its query, or a question with its answers or rows."""
        sent = await request.body()

        def work() -> dict[str, Any]:
            return served.kb().teach(**body.model_dump() | {"query": query_in(sent)}).to_dict()

        return await jobs.reply(request, work)

    @router.post("/forget", dependencies=guarded)
    async def forget(body: Forget, request: Request) -> JSONResponse:
        """Remove a lesson."""
        return await jobs.reply(request, lambda: served.kb().forget(body.number).to_dict())

    return router


def _is_from_another_site(request: Request, access: Access) -> bool:
    """A browser says where a request comes from, and a page cannot change that. Other clients say nothing."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    if (origin := request.headers.get("origin")) is None:
        return False
    try:
        place = urlsplit(origin.lower())
    except ValueError:
        return True
    # Behind a proxy, the page's host may be one of those that were allowed by name.
    return place.netloc not in map(str.lower, (request.headers.get("host", ""), *access.host_names))
