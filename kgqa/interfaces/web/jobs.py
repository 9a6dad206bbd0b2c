"""Runs requests' work on threads. Large jobs give way to small ones, and a job stops when its client leaves."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import JSONResponse

from kgqa.api import cores, paced
from kgqa.interfaces.web.guard import busy

MAX_LARGE = 32  # Large jobs that are running or waiting. The rest of the queue is kept for small ones.
_LARGE_AT_ONCE = 4
_SMALL_TEXTS, _SMALL_CHARACTERS = 32, 10_000
# Beside small jobs, a large one works for a turn and then pauses for up to ten turns. So it still finishes.
_TURN_SECONDS, _PAUSE_SECONDS = 0.025, 0.25


class Stopped(Exception):
    """Nobody is waiting for this job's result."""


def is_large(texts: list[str]) -> bool:
    return len(texts) > _SMALL_TEXTS or sum(map(len, texts)) > _SMALL_CHARACTERS


class Jobs:
    def __init__(self) -> None:
        self.closing = False  # Set when the server is told to stop.
        self.small = self.large = 0  # Jobs in hand. Only the event loop changes these.
        self._small_threads, self._large_threads = CapacityLimiter(cores() + 1), CapacityLimiter(_LARGE_AT_ONCE)
        self._no_small_jobs = threading.Event()
        self._no_small_jobs.set()

    async def reply(self, request: Request, work: Callable[[], Any], large: bool = False) -> JSONResponse:
        """What `work` returns, as JSON."""
        await request.body()
        if large and self.large >= MAX_LARGE:
            return busy()
        unwanted = threading.Event()

        def run() -> JSONResponse:
            with paced(self._pace(unwanted)) if large else nullcontext():
                return JSONResponse(work())

        threads = self._large_threads if large else self._small_threads
        job = asyncio.ensure_future(to_thread.run_sync(run, abandon_on_cancel=True, limiter=threads))
        departure = asyncio.ensure_future(request.receive())  # After the body, only a disconnection can come.
        self._count(large, +1)
        try:
            await asyncio.wait([job, departure], return_when=asyncio.FIRST_COMPLETED)
            return job.result() if job.done() else busy()
        except Stopped:
            return busy()
        finally:
            unwanted.set()
            job.cancel()
            departure.cancel()
            self._count(large, -1)

    def _count(self, large: bool, change: int) -> None:
        if large:
            self.large += change
            return
        self.small += change
        if self.small:
            self._no_small_jobs.clear()
        else:
            self._no_small_jobs.set()

    def _pace(self, unwanted: threading.Event) -> Callable[[], None]:
        """What each thread of a large job calls between its steps."""
        turn = threading.local()

        def pace() -> None:
            if unwanted.is_set() or self.closing:
                raise Stopped
            if time.monotonic() >= getattr(turn, "ends", 0):
                self._no_small_jobs.wait(_PAUSE_SECONDS)
                turn.ends = time.monotonic() + _TURN_SECONDS

        return pace
