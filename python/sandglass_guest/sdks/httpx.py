"""`httpx`, with no socket under it."""

from __future__ import annotations

import importlib
import json
from functools import partial, partialmethod
from http import HTTPStatus
from typing import Any

from .. import refusal
from ..engine import call
from ..refusal import Partial, package_stand_in
from ..servers.messages import NoAnswer, Reply
from .parts import check_options, error_classes, in_background, send

_VERBS = ("get", "head", "post", "put", "patch", "delete")
_EITHER = frozenset("params headers timeout auth cookies follow_redirects".split())
_OF_CLIENT = _EITHER - {"params"} | set("base_url verify cert trust_env proxy http2".split())
_OF_REQUEST = _EITHER | {"json", "data", "content"}


class _WithResponse(Exception):
    def __init__(self, message: str, *, response: object = None, request: object = None) -> None:
        super().__init__(message)
        self.response, self.request = response, request


_ERRORS = error_classes(
    _WithResponse,
    HTTPError="",
    **dict.fromkeys(("HTTPStatusError", "RequestError"), "HTTPError"),
    TransportError="RequestError",
    **dict.fromkeys(("TimeoutException", "NetworkError", "ProtocolError"), "TransportError"),
    **dict.fromkeys(("ConnectTimeout", "ReadTimeout", "WriteTimeout", "PoolTimeout"), "TimeoutException"),
    **dict.fromkeys(("ConnectError", "ReadError", "WriteError", "CloseError"), "NetworkError"),
    RemoteProtocolError="ProtocolError",
)


def error_named(name: str, message: str) -> Exception:
    """Of the class that the code under test knows by that name."""
    error: Exception = (vars(importlib.import_module("httpx")) if "httpx" in refusal.real else _ERRORS)[name](
        message
    )
    return error


def error_for(status: str) -> Exception:
    if status == "timed-out":
        return error_named("ReadTimeout", "timed out")
    if status == "refused":
        return error_named("ConnectError", "[Errno 111] Connection refused")
    return error_named("RemoteProtocolError", "Server disconnected without sending a response.")


class Timeout(Partial, package="httpx"):
    def __init__(self, timeout: float | None = None, **each: float | None) -> None:
        check_options("httpx.Timeout", each, frozenset(("connect", "read", "write", "pool")))
        self.connect, self.read, self.write, self.pool = (
            each.get(name, timeout) for name in ("connect", "read", "write", "pool")
        )


class Response(Partial, package="httpx"):
    def __init__(self, reply: Reply, url: str) -> None:
        self.status_code = reply.code
        self.is_success = reply.code < 300
        self.is_error = reply.code >= 400
        self.url = url
        self._reply = reply

    @property
    def content(self) -> bytes:
        return self._reply.body()

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    def json(self) -> object:
        return json.loads(self.content)

    def raise_for_status(self) -> Response:
        if self.is_error:
            side = "Client" if self.status_code < 500 else "Server"
            status = f"{self.status_code} {HTTPStatus(self.status_code).phrase}"
            problem = f"{side} error '{status}' for url '{self.url}'"
            raise _ERRORS["HTTPStatusError"](problem, response=self)
        return self


class Client(Partial, package="httpx"):
    def __init__(self, **options: Any) -> None:
        check_options("httpx.Client", options, _OF_CLIENT)
        self.headers = dict(options.get("headers") or {})
        self.is_closed = False
        self._base_url = options.get("base_url", "").rstrip("/")
        self._timeout = options.get("timeout", 5)

    def request(self, method: str, url: str, **options: Any) -> Any:
        check_options("httpx.request", options, _OF_REQUEST)
        check_open(self)
        url = url if "://" in str(url) else f"{self._base_url}/{url.lstrip('/')}"
        timeout = options.get("timeout", self._timeout)
        options["headers"] = self.headers | (options.get("headers") or {})
        try:
            return Response(send("httpx", method, url, options, getattr(timeout, "read", timeout)), url)
        except NoAnswer as failure:
            status = failure.status
        raise error_for(status)

    def close(self) -> None:
        self.is_closed = True

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


class AsyncClient(Client):
    async def request(self, method: str, url: str, **options: Any) -> Any:
        return await in_background(partial(super().request, method, url, **options))

    async def aclose(self, *_error: object) -> None:
        self.is_closed = True

    async def __aenter__(self) -> AsyncClient:
        return self

    __aexit__ = aclose


def check_open(client: Any) -> None:
    if client.is_closed:
        raise RuntimeError("Cannot send a request, as the client has been closed.")


def keep_connection(client: Any, address: int) -> None:
    """From here until it is closed, the client counts as open in the world. It may be a real one."""
    number, close = call("open_client", address), client.close

    def close_and_report() -> None:
        if not client.is_closed:
            call("close_client", number)
        close()

    client.close = close_and_report


def _request(method: str, url: str, verify: object = True, trust_env: bool = True, **options: Any) -> Any:
    return Client().request(method, url, **options)


for _verb in _VERBS:
    for _kind in (Client, AsyncClient):
        setattr(_kind, _verb, partialmethod(_kind.request, _verb))

MODULES = [
    package_stand_in(
        "httpx",
        Client=Client,
        AsyncClient=AsyncClient,
        Response=Response,
        Timeout=Timeout,
        request=_request,
        **{verb: partial(_request, verb) for verb in _VERBS},
        **_ERRORS,
    )
]
