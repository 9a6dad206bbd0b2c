"""One server on loopback, shared by the tests that need a real one."""

import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn

from kgqa.interfaces.web.server import Access, create_app


@pytest.fixture(scope="session")
def serving():
    """Within `with serving(app) as port`, the app is served."""

    @contextmanager
    def serve(app):
        running = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            thread = threading.Thread(target=running.run, args=[[listener]])
            thread.start()
            try:
                yield listener.getsockname()[1]
            finally:
                running.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="session")
def address(example, serving):
    with serving(create_app(example, Access())) as port:
        yield f"http://127.0.0.1:{port}"
