"""HTTP/1.1 on a socket. A connection stays open until its client closes it, or its sandbox ends."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from http import HTTPStatus

from sandglass import Request

from .. import engine
from ..machine.descriptors import Channel
from ..machine.patching import after_each_run
from ..refusal import refuse
from ..tasks import in_background
from . import hosts, routes
from .connection import Connection
from .hosts import Server

_END_OF_LINE = b"\r\n"
_PHRASES = {status.value: status.phrase for status in HTTPStatus}

# By gateway life and sandbox: the connections that have been left open.
_kept: dict[tuple[object, int], list[HttpConnection]] = {}
after_each_run.append(_kept.clear)


def _unchunked(data: bytes) -> tuple[bytes, int] | None:
    """The body, and its length as it was sent. None if the last chunk has not come."""
    body, position = bytearray(), 0
    while (end := data.find(_END_OF_LINE, position)) >= 0:
        size = int(data[position:end].partition(b";")[0], 16)
        if size == 0:
            end = data.find(2 * _END_OF_LINE, end)
            return (bytes(body), end + 4) if end >= 0 else None
        body += data[end + 2 : end + 2 + size]
        position = end + size + 4
    return None


def _chunked(pieces: Iterator[bytes]) -> Iterator[bytes]:
    yield from (b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces if piece)
    yield b"0\r\n\r\n"


def _close_at_end(sandbox: int) -> None:
    engine.call("wait_for_end", sandbox)
    for connection in _kept.pop((engine.current.life, sandbox)):
        connection.hang_up()


class HttpConnection(Connection):
    def __init__(self, replies: Channel, host: str, port: int, sandbox: int | None = None) -> None:
        super().__init__(replies)
        self._host, self._port, self._sandbox = host, port, sandbox
        self._request: Request | None = None
        self._stream: Iterator[bytes] | None = None
        self._listener: Callable[[bytes], object] | None = None
        self._is_last = False

    def put(self, data: bytes) -> None:
        if self._listener is None:
            super().put(data)
        elif data:
            self._listener(data)

    def end(self) -> None:
        if self._listener is not None:
            self._listener(b"")
        super().end()

    def has_request(self) -> bool:
        if self._request is None and self._stream is None and self.received and not self.replies.ended:
            self._request = self._parse(bytes(self.received))
        return self._request is not None or self._stream is not None

    def serve_now(self, timeout: float | None) -> None:
        # A stream has a task of its own, so that its client can give up or be interrupted meanwhile.
        if self._stream is None:
            super().serve_now(timeout)

    def serve(self, timeout: float | None, in_background: bool) -> None:
        if self._stream is None:
            request, self._request = self._request, None
            assert request is not None
            self._answer(request, timeout)
        else:
            stream, self._stream = self._stream, None
            for piece in stream:
                if self.replies.abandoned or self.replies.ended:
                    break
                self.replies.put(piece)
        if self._stream is None:
            self.replies.end() if self._is_last else self._keep()

    def hang_up(self) -> None:
        """A request that is under way is answered first, or fails by itself."""
        self._is_last = True
        if not self._is_serving and not self.has_request():
            self.replies.end()

    def closed(self) -> None:
        self.replies.end()

    def _keep(self) -> None:
        if (sandbox := self._sandbox) is None:
            return
        key, self._sandbox = (engine.current.life, sandbox), None
        if key not in _kept:
            in_background(partial(_close_at_end, sandbox))
        _kept[key] = [*(each for each in _kept.get(key, ()) if not each.ended), self]

    def _answer(self, request: Request, timeout: float | None) -> None:
        reply = routes.answer_in_pieces(request, timeout)
        headers, body = {"Content-Type": reply.content_type(), **reply.headers}, b""
        takes_over = reply.code == 101 or headers.get("Connection") == "close"
        self._is_last |= takes_over or request.headers.get("connection", "").lower() == "close"
        if self._is_last:
            headers.setdefault("Connection", "close")
        if reply.stream is None:
            body = b"" if reply.code in (204, 304) else reply.body()
            headers["Content-Length"] = str(len(body))
        elif takes_over:
            self._stream, self._listener = reply.stream, reply.listener
        else:
            headers["Transfer-Encoding"], self._stream = "chunked", _chunked(reply.stream)
        lines = [
            f"HTTP/1.1 {reply.code} {_PHRASES.get(reply.code, '')}",
            *map(": ".join, headers.items()),
            "",
            "",
        ]
        self.replies.put("\r\n".join(lines).encode("latin-1") + (b"" if request.method == "HEAD" else body))

    def _parse(self, data: bytes) -> Request | None:
        """Takes a request out of what has been received, if it is whole."""
        if not data[:3].isalpha() or not data[:3].isupper():
            refuse(f"a protocol other than HTTP and Redis's, on {self._host}:{self._port}")
        head, is_whole, rest = data.partition(2 * _END_OF_LINE)
        if not is_whole:
            return None
        first, *lines = head.decode("latin-1").split("\r\n")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        is_upgrade = headers.get("upgrade", "").lower() == "websocket"
        if is_upgrade and hosts.locate(self._host, self._port)[0] is not Server.KUBERNETES:
            refuse(f"a WebSocket, to {self._host}:{self._port}")
        length = int(headers.get("content-length", 0))
        whole = (
            _unchunked(rest) if "chunked" in headers.get("transfer-encoding", "") else (rest[:length], length)
        )
        if whole is None or len(rest) < length:
            return None
        body, length = whole
        del self.received[: len(data) - len(rest) + length]
        method, target, version = first.split(" ")
        self._is_last |= version == "HTTP/1.0"
        _, _, path, query = routes.split_url(f"http://server{target}" if target[0] == "/" else target)
        return Request(method, self._host, self._port, path, dict(query), headers, body, query)
