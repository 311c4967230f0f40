"""HTTP/1.1 on a socket. Each connection carries one request, so that each request finds its server afresh."""

from __future__ import annotations

from collections.abc import Callable
from http import HTTPStatus

from sandglass import Request

from ..machine.descriptors import Channel
from ..refusal import refuse
from . import routes
from .connection import Connection

_END_OF_LINE = b"\r\n"
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def _unchunked(data: bytes) -> bytes | None:
    """None if the last chunk has not come."""
    body, position = bytearray(), 0
    while (end := data.find(_END_OF_LINE, position)) >= 0:
        size = int(data[position:end].partition(b";")[0], 16)
        if size == 0:
            return bytes(body) if data.endswith(2 * _END_OF_LINE) else None
        body += data[end + 2 : end + 2 + size]
        position = end + size + 4
    return None


class HttpConnection(Connection):
    def __init__(self, replies: Channel, host: str, port: int) -> None:
        super().__init__(replies)
        self._host, self._port = host, port
        self._request: Request | None = None
        self._stream: Callable[[], bytes] | None = None
        self._is_used = False

    def put(self, data: bytes) -> None:
        if not self._is_used:
            self._request = self._parse(bytes(self.received) + data)
            self._is_used = self._request is not None
        super().put(data)

    def has_request(self) -> bool:
        return self._request is not None or self._stream is not None

    def serve(self, timeout: float | None, in_background: bool) -> None:
        if self._stream is not None:
            stream, self._stream = self._stream, None
            self.replies.put(stream())
        else:
            request, self._request = self._request, None
            assert request is not None
            reply = routes.answer(request, timeout)
            body = b"" if reply.code in (101, 204, 304) else reply.body()
            headers = {"Content-Type": reply.content_type(), "Connection": "close", **reply.headers}
            if reply.stream is None:
                headers["Content-Length"] = str(len(body))
            lines = [
                f"HTTP/1.1 {reply.code} {_PHRASES.get(reply.code, '')}",
                *map(": ".join, headers.items()),
                "",
                "",
            ]
            self.replies.put(
                "\r\n".join(lines).encode("latin-1") + (b"" if request.method == "HEAD" else body)
            )
            self._stream = reply.stream
        if self._stream is None:
            self.replies.end()

    def _parse(self, data: bytes) -> Request | None:
        if not data[:3].isalpha() or not data[:3].isupper():
            refuse(f"a protocol other than HTTP and Redis's, on {self._host}:{self._port}")
        head, is_whole, rest = data.partition(2 * _END_OF_LINE)
        if not is_whole:
            return None
        first, *lines = head.decode("latin-1").split("\r\n")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        if headers.get("upgrade", "").lower() == "websocket":
            refuse(f"a WebSocket, to {self._host}:{self._port}")
        body = _unchunked(rest) if "chunked" in headers.get("transfer-encoding", "") else rest
        if body is None or len(body) < int(headers.get("content-length", 0)):
            return None
        method, target, _ = first.split(" ")
        _, _, path, query = routes.split_url(f"http://server{target}" if target[0] == "/" else target)
        return Request(method, self._host, self._port, path, dict(query), headers, body)
