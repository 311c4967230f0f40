"""`concurrent.futures`, on the kernel's tasks."""

from __future__ import annotations

import concurrent.futures
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import engine
from ..engine import call
from ..refusal import Partial, library_stand_in
from .tasks import Origin, WaitQueue, origin, spawn

# Seconds for work to reach an executor's thread, and for its result to get back: the engine's `executor_hop`.
_HOP = 50e-6
_DEFAULT_WORKERS = 32

Finish = Callable[[Any, BaseException | None], object]


class _Completion(WaitQueue):
    """The condition of a future. Its code never blocks while it holds it, so it needs no lock."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_error: object) -> None:
        pass

    def notify_all(self) -> None:
        self.wake()


class Future(concurrent.futures.Future[Any]):
    def __init__(self) -> None:
        super().__init__()
        self._condition = _Completion()


def settle(future: Any, result: object, error: BaseException | None) -> None:
    """Completes a future of either kind, unless it was cancelled meanwhile."""
    if future.cancelled():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)


def attempt(work: Callable[[], object]) -> tuple[object, BaseException | None]:
    try:
        return work(), None
    except engine.RunEnded:
        raise
    except BaseException as error:
        return None, error


class ThreadPoolExecutor(Partial):
    def __init__(self, max_workers: int | None = None, thread_name_prefix: str = "") -> None:
        self._free = self._workers = max_workers or _DEFAULT_WORKERS
        self._backlog: deque[tuple[Callable[[], object], Finish, Origin, Callable[[], bool]]] = deque()
        self._all_done = WaitQueue()
        self._closed = False

    def submit(self, function: Callable[..., object], /, *arguments: object, **keywords: object) -> Future:
        future = Future()
        work = partial(function, *arguments, **keywords)
        self.schedule(work, partial(settle, future), future.set_running_or_notify_cancel)
        return future

    def schedule(self, work: Callable[[], object], finish: Finish, still_wanted: Callable[[], bool]) -> None:
        if self._closed:
            raise RuntimeError("cannot schedule new futures after shutdown")
        self._backlog.append((work, finish, origin(), still_wanted))
        self._start_backlog()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed = True
        while cancel_futures and self._backlog:
            self._backlog.popleft()[1](None, concurrent.futures.CancelledError())
        while wait and self._free < self._workers:
            self._all_done.wait(None)

    def __enter__(self) -> ThreadPoolExecutor:
        return self

    def __exit__(self, *_error: object) -> None:
        self.shutdown()

    def _start_backlog(self) -> None:
        while self._free and self._backlog:
            work, finish, works_for, still_wanted = self._backlog.popleft()
            if still_wanted():
                self._free -= 1
                spawn(partial(self._run, work, finish), works_for)

    def _run(self, work: Callable[[], object], finish: Finish) -> None:
        call("sleep", _HOP, True)
        result, error = attempt(work)
        call("sleep", _HOP, True)
        finish(result, error)
        self._free += 1
        self._start_backlog()
        self._all_done.wake()


_futures = library_stand_in("concurrent.futures", ThreadPoolExecutor=ThreadPoolExecutor, Future=Future)
MODULES = [_futures, library_stand_in("concurrent", futures=_futures)]
