"""`requests`, with no socket under it."""

from __future__ import annotations

import json
from functools import partial, partialmethod
from http import HTTPStatus
from typing import Any

from ..refusal import Partial, package_stand_in, refuse
from ..servers.messages import NoAnswer, Reply
from .parts import check_options, error_classes, send

_VERBS = ("get", "head", "post", "put", "patch", "delete")
_OPTIONS = frozenset(
    "params headers json data timeout auth cookies verify cert proxies allow_redirects stream".split()
)


class _WithResponse(OSError):
    def __init__(self, *arguments: object, response: object = None, request: object = None) -> None:
        super().__init__(*arguments)
        self.response, self.request = response, request


_ERRORS = error_classes(
    _WithResponse,
    RequestException="",
    **dict.fromkeys(
        ("ConnectionError", "HTTPError", "Timeout", "InvalidJSONError", "TooManyRedirects"),
        "RequestException",
    ),
    ReadTimeout="Timeout",
    ConnectTimeout="ConnectionError Timeout",
)


class Response(Partial, package="requests"):
    def __init__(self, reply: Reply, url: str) -> None:
        self.status_code = reply.code
        self.ok = reply.code < 400
        self.url = url
        self._reply = reply

    @property
    def content(self) -> bytes:
        return self._reply.body()

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    @property
    def reason(self) -> str:
        return HTTPStatus(self.status_code).phrase

    def json(self) -> object:
        try:
            return json.loads(self.content)
        except ValueError:
            refuse("reading a body that is not JSON as JSON", "requests")

    def raise_for_status(self) -> None:
        if not self.ok:
            side = "Client" if self.status_code < 500 else "Server"
            raise _ERRORS["HTTPError"](
                f"{self.status_code} {side} Error: {self.reason} for url: {self.url}", response=self
            )

    def close(self, *_error: object) -> None:
        pass

    def __bool__(self) -> bool:
        return self.ok

    def __enter__(self) -> Response:
        return self

    __exit__ = close


def request(method: str, url: str, **options: Any) -> Response:
    check_options("requests.request", options, _OPTIONS)
    timeout = options.get("timeout")
    try:
        return Response(
            send("requests", method, url, options, timeout[1] if isinstance(timeout, tuple) else timeout), url
        )
    except NoAnswer as failure:
        status = failure.status
    if status == "timed-out":
        raise _ERRORS["ReadTimeout"]("Read timed out.")
    raise _ERRORS["ConnectionError"](
        "Connection aborted." if status == "broken" else "[Errno 111] Connection refused"
    )


class Session(Partial, package="requests"):
    def __init__(self) -> None:
        self.headers: dict[str, str] = {}

    def request(self, method: str, url: str, **options: Any) -> Response:
        return request(method, url, **options | {"headers": self.headers | (options.get("headers") or {})})

    def close(self, *_error: object) -> None:
        pass

    def __enter__(self) -> Session:
        return self

    __exit__ = close


for _verb in _VERBS:
    setattr(Session, _verb, partialmethod(Session.request, _verb))

_exceptions = package_stand_in("requests.exceptions", **_ERRORS)
MODULES = [
    _exceptions,
    package_stand_in(
        "requests",
        Session=Session,
        Response=Response,
        exceptions=_exceptions,
        request=request,
        **{verb: partial(request, verb) for verb in _VERBS},
        **_ERRORS,
    ),
]
