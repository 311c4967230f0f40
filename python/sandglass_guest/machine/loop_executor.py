"""A loop's default executor. Async providers cross to a thread dozens of times in each call, and a real
pool's futures, queue and locks would be most of a run's cost."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import engine
from ..engine import call
from ..tasks import Origin, WaitQueue, origin
from .threads import HOP

_MOST_THREADS = 32


def _settle(future: Any, result: object, error: BaseException | None) -> None:
    if future.done():
        return
    if error is None:
        future.set_result(result)
    else:
        converted = sys.modules["asyncio.futures"]._convert_future_exc(error)
        future.set_exception(RuntimeError(error) if type(error) is StopIteration else converted)


class LoopExecutor:
    def __init__(self, loop: Any) -> None:
        self._loop = loop
        self._busy = 0
        # A thread is its id and its own attributes, and serves one job after another.
        self._idle: list[tuple[int, dict[object, dict[str, object]]]] = []
        self._queued: deque[tuple[Any, Callable[[], object], Origin]] = deque()
        self._all_idle = WaitQueue()

    def run(self, work: Callable[[], object]) -> Any:
        future = self._loop.create_future()
        self._queued.append((future, work, origin()))
        self._start_queued()
        return future

    def shutdown(self, wait: bool = True) -> None:
        if wait:
            self._all_idle.wait_until(lambda: not self._busy, None)

    def _start_queued(self) -> None:
        while self._queued and self._busy < _MOST_THREADS:
            future, work, works_for = self._queued.popleft()
            if not future.cancelled():
                self._busy += 1
                task = engine.spawn(partial(self._serve, future, work), *works_for, HOP)
                if self._idle:
                    task.ident, task.locals = self._idle.pop()

    def _serve(self, future: Any, work: Callable[[], object]) -> tuple[None, None]:
        try:
            outcome: tuple[object, BaseException | None] = work(), None
        except engine.RunEnded:
            raise
        except BaseException as error:
            outcome = None, error
        call("sleep", HOP, True)
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(_settle, future, *outcome)
        self._idle.append((engine.current.ident, engine.current.locals))
        self._busy -= 1
        if self._queued:
            self._start_queued()
        elif not self._busy:
            self._all_idle.wake()
        return None, None
