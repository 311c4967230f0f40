"""`requests` and `httpx`."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial, partialmethod
from typing import Any

from ..engine import call
from ..refusal import Partial, package_stand_in
from ..seams.event_loop import in_background
from . import routes


def error_classes(root: type[Exception], **parents: str) -> dict[str, type[Exception]]:
    """Makes exception classes, each below the one named, or below `root` for ""."""
    classes: dict[str, type[Exception]] = {}
    for name, parent in parents.items():
        classes[name] = type(name, (classes[parent] if parent else root,), {})
    return classes


_REQUESTS_ERRORS = error_classes(
    OSError,
    RequestException="",
    ConnectionError="RequestException",
    HTTPError="RequestException",
    Timeout="RequestException",
    ReadTimeout="Timeout",
)
HTTPX_ERRORS = error_classes(
    Exception,
    HTTPError="",
    HTTPStatusError="HTTPError",
    RequestError="HTTPError",
    TransportError="RequestError",
    TimeoutException="TransportError",
    ReadTimeout="TimeoutException",
    ConnectError="TransportError",
    RemoteProtocolError="TransportError",
)


def _requests_error(status: str) -> Exception:
    if status == "timed-out":
        return _REQUESTS_ERRORS["ReadTimeout"]("Read timed out.")
    return _REQUESTS_ERRORS["ConnectionError"]("[Errno 111] Connection refused")


def httpx_error(status: str) -> Exception:
    if status == "timed-out":
        return HTTPX_ERRORS["ReadTimeout"]("timed out")
    if status == "refused":
        return HTTPX_ERRORS["ConnectError"]("[Errno 111] Connection refused")
    return HTTPX_ERRORS["RemoteProtocolError"]("Server disconnected without sending a response.")


class Response(Partial):
    def __init__(self, code: int, content: object, url: str, error_class: type[Exception]) -> None:
        self.status_code = code
        self.ok = self.is_success = code < 400
        self.url = url
        self._content = content
        self._error_class = error_class

    @property
    def text(self) -> str:
        return json.dumps(self._content)

    def json(self) -> object:
        return self._content

    def raise_for_status(self) -> None:
        if not self.ok:
            raise self._error_class(f"{self.status_code} Error for url: {self.url}")


def _send(
    no_answer: Callable[[str], Exception],
    bad_code: type[Exception],
    method: str,
    url: str,
    options: dict[str, Any],
) -> Response:
    timeout = options.get("timeout")
    if isinstance(timeout, tuple):
        timeout = timeout[1]
    status, code, content = routes.send(method.upper(), url, options.get("json"), timeout)
    if code is None:
        raise no_answer(status)
    return Response(code, content, url, bad_code)


def _request(method: str, url: str, **options: Any) -> Response:
    return _send(_requests_error, _REQUESTS_ERRORS["HTTPError"], method, url, options)


class _Verbs(Partial):
    def request(self, method: str, url: str, **options: Any) -> Any:
        raise NotImplementedError

    def _verb(self, method: str, url: str, **options: Any) -> Any:
        return self.request(method, url, **options)

    get = partialmethod(_verb, "GET")
    post = partialmethod(_verb, "POST")
    delete = partialmethod(_verb, "DELETE")

    def close(self) -> None:
        pass

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


class Session(_Verbs):
    def request(self, method: str, url: str, **options: Any) -> Response:
        return _request(method, url, **options)


class Client(_Verbs):
    def __init__(self, timeout: float | None = 5, **_options: object) -> None:
        self.timeout = timeout
        self.is_closed = False
        self._client: int | None = None

    def keep_connection_to(self, address: int) -> None:
        """From here until it is closed, the client counts as open in the world."""
        self._client = call("open_client", address)

    def check_open(self) -> None:
        if self.is_closed:
            raise RuntimeError("Cannot send a request, as the client has been closed.")

    def request(self, method: str, url: str, **options: Any) -> Any:
        self.check_open()
        return _send(
            httpx_error, HTTPX_ERRORS["HTTPStatusError"], method, url, {"timeout": self.timeout, **options}
        )

    def close(self) -> None:
        if not self.is_closed and self._client is not None:
            call("close_client", self._client)
        self.is_closed = True


class AsyncClient(Client):
    async def request(self, method: str, url: str, **options: Any) -> Any:
        return await in_background(partial(super().request, method, url, **options))

    async def aclose(self, *_error: object) -> None:
        self.close()

    async def __aenter__(self) -> AsyncClient:
        return self

    __aexit__ = aclose


_exceptions = package_stand_in("requests.exceptions", **_REQUESTS_ERRORS)
MODULES = [
    _exceptions,
    package_stand_in(
        "requests",
        Session=Session,
        Response=Response,
        exceptions=_exceptions,
        request=_request,
        **{verb: partial(_request, verb) for verb in ("get", "post", "delete")},
        **_REQUESTS_ERRORS,
    ),
    package_stand_in("httpx", Client=Client, AsyncClient=AsyncClient, Response=Response, **HTTPX_ERRORS),
]
