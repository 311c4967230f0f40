"""Hands one HTTP request to an ASGI or a WSGI application, as its server would."""

from __future__ import annotations

import asyncio
import inspect
import io
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from sandglass import Request

from ..gateway_loop import GatewayLoop
from .messages import Reply

_OF_THE_CONNECTION = ("content-length", "transfer-encoding", "connection")


def _reply(code: int, headers: list[tuple[str, str]], body: bytes) -> Reply:
    return Reply(
        code, body, {name.title(): value for name, value in headers if name.lower() not in _OF_THE_CONNECTION}
    )


def _query_of(request: Request) -> str:
    return urlencode(list(request.query_pairs or request.query.items()))


def _headers_of(request: Request) -> dict[str, str]:
    """A client that has no socket leaves these out."""
    is_json = request.body[:1] in (b"{", b"[")
    usual = {"host": f"{request.host}:{request.port}", "content-length": str(len(request.body))}
    return usual | ({"content-type": "application/json"} if is_json else {}) | request.headers


class Wsgi:
    def __init__(self, app: Any) -> None:
        self._app = app

    def answer(self, request: Request) -> Reply:
        headers = {name.upper().replace("-", "_"): value for name, value in _headers_of(request).items()}
        environment = {
            **{
                name if name.startswith("CONTENT_") else f"HTTP_{name}": value
                for name, value in headers.items()
            },
            "REQUEST_METHOD": request.method,
            "SCRIPT_NAME": "",
            "PATH_INFO": request.path.encode().decode("latin-1"),
            "QUERY_STRING": _query_of(request),
            "SERVER_NAME": request.host,
            "SERVER_PORT": str(request.port),
            "SERVER_PROTOCOL": "HTTP/1.1",
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": "http",
            "wsgi.input": io.BytesIO(request.body),
            "wsgi.errors": io.StringIO(),
            "wsgi.multithread": True,
            "wsgi.multiprocess": False,
            "wsgi.run_once": False,
        }
        head: list[Any] = []
        body = bytearray()

        def start_response(status: str, own_headers: list[tuple[str, str]], _error: object = None) -> object:
            head[:] = int(status[:3]), own_headers
            return body.extend

        pieces = self._app(environment, start_response)
        try:
            for piece in pieces:
                body.extend(piece)
        finally:
            getattr(pieces, "close", bool)()
        return _reply(head[0], head[1], bytes(body))


class Asgi:
    def __init__(self, app: Any) -> None:
        """Raises what the application's start-up does."""
        self._app, self._loop = app, GatewayLoop()
        self._state: dict[str, object] = {}
        self._tasks: list[Any] = []
        self._loop.run(self._start(), None)

    async def _start(self) -> None:
        inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        inbox.put_nowait({"type": "lifespan.startup"})
        outcome = asyncio.get_running_loop().create_future()

        async def send(message: dict[str, Any]) -> None:
            if not outcome.done():
                outcome.set_result(message["type"])

        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}
        self._tasks.append(task := asyncio.ensure_future(self._app(scope, inbox.get, send)))
        await asyncio.wait([task, outcome], return_when=asyncio.FIRST_COMPLETED)
        if outcome.done() and outcome.result() == "lifespan.startup.failed":
            await task
            raise RuntimeError("the application's start-up has failed")
        # An application need not know of lifespans.
        with suppress(Exception):
            task.done() and task.result()

    def answer(self, request: Request) -> Reply:
        reply: Reply = self._loop.run(self._answer(request), None)
        return reply

    async def _answer(self, request: Request) -> Reply:
        scope = {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.4"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": "http",
            "path": request.path,
            "raw_path": quote(request.path).encode(),
            "root_path": "",
            "query_string": _query_of(request).encode(),
            "headers": [
                (name.encode("latin-1"), value.encode("latin-1"))
                for name, value in _headers_of(request).items()
            ],
            "client": ("10.0.0.1", 50000),
            "server": (request.host, request.port),
            "state": dict(self._state),
        }
        inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        inbox.put_nowait({"type": "http.request", "body": request.body})
        sent: list[dict[str, Any]] = []
        whole = asyncio.get_running_loop().create_future()

        async def send(message: dict[str, Any]) -> None:
            sent.append(message)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                inbox.put_nowait({"type": "http.disconnect"})
                whole.set_result(None)

        # It may go on after its reply, as FastAPI's background tasks do.
        self._tasks.append(task := asyncio.ensure_future(self._app(scope, inbox.get, send)))
        await asyncio.wait([task, whole], return_when=asyncio.FIRST_COMPLETED)
        # A framework sends its 500 first, and then raises.
        if not whole.done() or (sent[0]["status"] == 500 and task.done()):
            task.result()
        if not whole.done():
            raise RuntimeError("the application has returned with no reply")
        headers = [
            (name.decode("latin-1"), value.decode("latin-1")) for name, value in sent[0].get("headers", ())
        ]
        return _reply(sent[0]["status"], headers, b"".join(each.get("body", b"") for each in sent[1:]))


def served(app: Any) -> Asgi | Wsgi:
    is_async = inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(type(app).__call__)
    return Asgi(app) if is_async else Wsgi(app)
