"""What a request must pass before any work is done for it."""

import ipaddress
import secrets
from asyncio import timeout
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgqa import KgqaError

MAX_BODY = 2_000_000
MAX_QUEUE = 128
BODY_SECONDS = 10
_MOST_ARRIVING = MAX_QUEUE * MAX_BODY  # Bytes of unfinished bodies, over all connections.
_OPEN_PATHS = ("/", "/health")  # Neither says anything about the graph.


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    token: str | None = None
    host_names: tuple[str, ...] = ()  # Other names by which clients may call the server.
    may_teach: bool = False

    def __post_init__(self) -> None:
        if not self.token and not _is_loopback(self.host):
            raise KgqaError(f"Serving on {self.host} lets other machines in, so it needs a token. Set KGQA_TOKEN.")

    def knows(self, host_header: str) -> bool:
        """An unknown name may be a web page's own, pointed at this machine. A bare address cannot be."""
        name = host_header.lower()
        name = name[1:].partition("]")[0] if name.startswith("[") else name.partition(":")[0]
        known = name in map(str.lower, (self.host, *self.host_names))
        return known or _is_loopback(name) or (not _is_loopback(self.host) and _address(name) is not None)

    def admits(self, authorization: str) -> bool:
        scheme, _, token = authorization.encode("latin-1").partition(b" ")
        return not self.token or (
            scheme.lower() == b"bearer" and secrets.compare_digest(token.strip(), self.token.encode())
        )


class Guard:
    """A request takes a place in the queue only when its whole body has arrived, so slow senders block nobody."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access
        self.waiting = self.arriving = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if refusal := self._refusal(scope):
            return await refusal(scope, receive, send)
        if scope["path"] in _OPEN_PATHS:
            return await self.app(scope, receive, send)
        body = await self._read_body(receive)
        if not isinstance(body, bytes):
            return await body(scope, receive, send)
        if self.waiting >= MAX_QUEUE:
            return await busy()(scope, receive, send)
        unread = [body]

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        self.waiting += 1
        try:
            return await self.app(scope, replay, send)
        finally:
            self.waiting -= 1

    async def _read_body(self, receive: Receive) -> bytes | JSONResponse:
        """The body, or the reply that refuses it."""
        body, closing = bytearray(), {"Connection": "close"}
        try:
            async with timeout(BODY_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body += (chunk := message.get("body", b""))
                    self.arriving += len(chunk)
                    if len(body) > MAX_BODY:
                        return JSONResponse({"detail": f"A request may have at most {MAX_BODY:,} bytes."}, 413)
                    if not message.get("more_body"):
                        return bytes(body)
                    if self.arriving > _MOST_ARRIVING:
                        return busy()
        except TimeoutError:
            pass
        finally:
            self.arriving -= len(body)
        return JSONResponse({"detail": f"The body did not arrive within {BODY_SECONDS} seconds."}, 408, closing)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if not self.access.knows(headers.get("host", "")):
            return JSONResponse({"detail": "Unknown Host. Start the server with --allow-host NAME."}, 400)
        if scope["path"] in _OPEN_PATHS:
            return None
        if not self.access.admits(headers.get("authorization", "")):
            return JSONResponse({"detail": "This server needs its access token."}, 401, {"WWW-Authenticate": "Bearer"})
        return None


def busy() -> JSONResponse:
    return JSONResponse({"detail": "The server is busy. Try again."}, 503, {"Retry-After": "1"})


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"
