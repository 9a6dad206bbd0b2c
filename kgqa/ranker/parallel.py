"""Sharing the cores between pieces of work, and letting a long job pause or stop between its pieces."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from kg_embed.machine import cores

T = TypeVar("T")
R = TypeVar("R")


class _Thread(threading.local):
    in_pool = False
    pace: Callable[[], None] | None = None


_this_thread = _Thread()


@contextmanager
def paced(pace: Callable[[], None]) -> Iterator[None]:
    """Ranking and queries in this block call `pace` between their steps. It may wait, or raise to stop the work."""
    before, _this_thread.pace = _this_thread.pace, pace
    try:
        yield
    finally:
        _this_thread.pace = before


def give_way() -> None:
    """Long loops call this between their steps."""
    if _this_thread.pace:
        _this_thread.pace()


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Most ONNX sessions have one thread each and release the GIL, so the outermost loop shares out the cores."""
    items = list(items)
    if len(items) < 2 or _this_thread.in_pool:
        return list(map(function, items))
    if not _this_thread.pace:
        return list(_shared_pool().map(function, items))
    with _new_pool(_this_thread.pace) as pool:  # A job that pauses must not hold the threads that others need.
        return list(pool.map(function, items))


@contextmanager
def meanwhile(prepare: Callable[[], object]) -> Iterator[None]:
    """Run `prepare` on another core during the block, if one is free.

    It may never run, and its errors are dropped. So it must only fill caches that later calls would fill anyway.
    """
    future = None if _this_thread.in_pool or cores() < 2 else _shared_pool().submit(prepare)
    try:
        yield
    finally:
        if future and not future.cancel():
            future.exception()  # This waits for it.


def _new_pool(pace: Callable[[], None] | None) -> ThreadPoolExecutor:
    def start() -> None:
        _this_thread.in_pool, _this_thread.pace = True, pace

    return ThreadPoolExecutor(cores(), thread_name_prefix="kgqa", initializer=start)


@cache
def _shared_pool() -> ThreadPoolExecutor:
    return _new_pool(None)
