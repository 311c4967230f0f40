"""A gateway's line to the process that conducts the replay."""

from __future__ import annotations

import inspect
import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import count
from typing import Any, NoReturn

# On whose behalf the code is running.
CALLER: ContextVar[str] = ContextVar("caller", default="")


class Link:
    def __init__(self) -> None:
        self._socket: socket.socket
        self._lock = threading.RLock()
        self._numbers = count()
        self._waiting: dict[int, Future[Any]] = {}
        # Whether an error is one by which the provider turns a caller away on purpose.
        self.is_refusal: Callable[[BaseException], bool] = lambda _error: False

    def open(self, life: int, on_request: Callable[[Any], None]) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(os.environ["RACE_CONTROL"])
        self.send(life=life)
        threading.Thread(target=self._listen, args=[on_request], daemon=True).start()

    def _listen(self, on_request: Callable[[Any], None]) -> None:
        for line in self._socket.makefile():
            message = json.loads(line)
            if "answers" not in message:
                on_request(message)
            elif (waiting := self._waiting.pop(message["answers"])).set_running_or_notify_cancel():
                waiting.set_result(message)

    def send(self, **message: object) -> None:
        with self._lock:
            self._socket.sendall(json.dumps(message, default=str).encode() + b"\n")

    def note(self, what: str, **details: object) -> None:
        self.send(what=what, at=time.monotonic(), caller=CALLER.get(), **details)

    def ask(self, what: str, **details: object) -> Future[Any]:
        number = next(self._numbers)
        answer = self._waiting[number] = Future()
        self.note(what, number=number, **details)
        return answer

    def noting(self, function: Any, before: str, after: str, is_ok: Callable[[Any], bool]) -> Any:
        """Wraps a method, so that its calls are noted. Either name may be empty."""

        @contextmanager
        def noted() -> Iterator[list[object]]:
            results: list[object] = []
            if before:
                self.note(before)
            try:
                yield results
            except BaseException as error:
                self.note(after or "failed", ok=False, is_refusal=self.is_refusal(error))
                raise
            if after:
                self.note(after, ok=is_ok(results[0]))

        def call(*arguments: object, **keywords: object) -> object:
            with noted() as results:
                results.append(function(*arguments, **keywords))
            return results[0]

        async def call_async(*arguments: object, **keywords: object) -> object:
            with noted() as results:
                results.append(await function(*arguments, **keywords))
            return results[0]

        return wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)


LINK = Link()


def refuse(what: str) -> NoReturn:
    """Ends the replay. The code cannot catch that."""
    LINK.note("refuses", why=f"it has no live form for {what}" if " is not installed" not in what else what)
    threading.Event().wait()
    raise SystemExit
