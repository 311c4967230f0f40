"""What passes between an HTTP client and a fake, with or without a socket between them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

# How long the client of the request in hand will wait.
timeout_of_client: ContextVar[float | None] = ContextVar("timeout", default=None)
# Writes to the stdout of the program in hand before it has ended. It returns whether anyone still reads.
output_of_child: ContextVar[Callable[[bytes], bool] | None] = ContextVar("output", default=None)

_CODES = {
    "unauthorized": 401,
    "not-found": 404,
    "gone": 404,
    "name-taken": 409,
    "paused": 409,
    "quota-exceeded": 429,
    "rate-limited": 429,
    "server-error": 500,
}


class NoAnswer(Exception):
    """The connection was refused or broke, or the client's time ran out."""

    def __init__(self, status: str) -> None:
        self.status = status


class Reply(NamedTuple):
    code: int
    # Bytes, text, or else a value to send as JSON.
    content: Any = b""
    headers: Mapping[str, str] = {}
    # The pieces of a body that follows the headers. Each may be a while in coming.
    stream: Iterator[bytes] | None = None
    # After a change of protocol, it takes what the client sends; and empty bytes when that has ended.
    listener: Callable[[bytes], object] | None = None

    def body(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        return (self.content if isinstance(self.content, str) else json.dumps(self.content)).encode()

    def content_type(self) -> str:
        if isinstance(self.content, bytes):
            return "application/octet-stream"
        return "text/plain; charset=utf-8" if isinstance(self.content, str) else "application/json"


def reply_for(status: str, content: object = None) -> Reply:
    """What a client gets from a call on a fake that ended so."""
    if status == "ok":
        return Reply(200, content)
    if status not in _CODES:
        raise NoAnswer(status)
    return Reply(_CODES[status], {"detail": status})
