"""A server's end of a simulated socket."""

from __future__ import annotations

import errno
from collections.abc import Callable
from functools import partial

from .. import engine
from ..machine.descriptors import Channel
from ..tasks import Origin, in_background, origin
from .messages import NoAnswer


class Connection:
    """A request is served when its client waits: on the client's own task if that simply reads, and so with
    its timeout and its stack; otherwise on a task of its own."""

    abandoned = False

    def __init__(self, replies: Channel) -> None:
        self.received = bytearray()
        self.replies = replies
        self.ended = False
        self._is_serving = False
        self._handover: Callable[[], object] | None = None

    def has_request(self) -> bool:
        raise NotImplementedError

    def serve(self, timeout: float | None, in_background: bool) -> None:
        """Answers the next request. Raises NoAnswer."""
        raise NotImplementedError

    def closed(self) -> None:
        """The client has gone, and nothing is left to serve."""

    def put(self, data: bytes) -> None:
        self.received += data
        self._serve_later()

    def end(self) -> None:
        self.ended = True
        if not self._is_serving and not self.has_request():
            self.closed()

    def serve_now(self, timeout: float | None) -> None:
        if self._is_serving or self.replies.is_ready() or not self.has_request():
            return
        if self._handover in engine.deferred:
            engine.deferred.remove(self._handover)
        self._handover = None
        self._is_serving = True
        try:
            self.serve(timeout, False)
        except NoAnswer as failure:
            self._fail(failure.status)
            if failure.status == "timed-out":
                raise TimeoutError("timed out") from None
        finally:
            self._is_serving = False
        self._serve_later()

    def _serve_later(self) -> None:
        if self._handover is None and not self._is_serving and self.has_request():
            self._handover = partial(self._hand_over, origin(with_lines=True))
            engine.deferred.append(self._handover)

    def _hand_over(self, works_for: Origin) -> None:
        self._handover = None
        self._is_serving = True
        in_background(self._serve_all, works_for)

    def _serve_all(self) -> None:
        try:
            while self.has_request():
                self.serve(None, True)
        except NoAnswer as failure:
            self._fail(failure.status)
        self._is_serving = False
        if self.ended:
            self.closed()

    def _fail(self, status: str) -> None:
        self.received.clear()
        self.replies.end(errno.ECONNRESET if status == "refused" else None)
