"""Real `asyncio`, with a loop that waits on the virtual clock and has no sockets."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from .. import engine
from ..refusal import library_stand_in
from .clock import monotonic
from .executors import Future, ThreadPoolExecutor, attempt, settle
from .tasks import WaitQueue, coroutine_origin, origin, spawn


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._selector = self
        self._clock_resolution = 5e-7
        self._idle = WaitQueue()
        self._executor = ThreadPoolExecutor()
        self.set_debug(False)

    def time(self) -> float:
        return monotonic()

    def call_at(self, when: float, *callback: Any, **options: Any) -> Any:
        # A timer exactly on time could find its deadline a rounding error away, which real clocks never do.
        return super().call_at(when + 1e-6, *callback, **options)

    def select(self, timeout: float | None) -> tuple[()]:
        if timeout is None or timeout > 0:
            self._idle.wait(timeout, exact=True)
        return ()

    def _process_events(self, _events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        self._idle.wake()

    def run_forever(self) -> None:
        task = engine.current
        task.loop = self
        try:
            super().run_forever()
        finally:
            task.loop = None

    def run_in_executor(
        self, executor: Any, function: Callable[..., object], *arguments: object
    ) -> asyncio.Future[Any]:
        future = self.create_future()
        finish = partial(self.call_soon_threadsafe, settle, future)
        (executor or self._executor).schedule(
            partial(function, *arguments), finish, lambda: not future.done()
        )
        return future

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        if engine.running and engine.detailed:
            engine.call("log", "ERROR", f"{context.get('message')}: {context.get('exception')!r}")


def in_background(work: Callable[[], object]) -> asyncio.Future[Any]:
    """Awaits a blocking call on the world, as an async client does. Cancelling cannot recall the call."""
    loop = asyncio.get_running_loop()
    future = loop.create_future()

    def run_and_report() -> None:
        result, error = attempt(work)
        if not loop.is_closed():
            loop.call_soon_threadsafe(settle, future, result, error)

    spawn(run_and_report, origin())
    return future


def start_in_background() -> VirtualLoop:
    loop = VirtualLoop()
    spawn(loop.run_forever)
    return loop


def _context_with_origin() -> contextvars.Context:
    context = contextvars.copy_context()
    context.run(coroutine_origin.set, origin())
    return context


def run_coroutine_threadsafe(coroutine: Coroutine[Any, Any, Any], loop: asyncio.AbstractEventLoop) -> Future:
    future = Future()

    def report(task: asyncio.Task[Any]) -> None:
        if task.cancelled():
            future.cancel()
        else:
            error = task.exception()
            settle(future, None if error else task.result(), error)

    def begin() -> None:
        task = loop.create_task(coroutine)
        task.add_done_callback(report)
        future.add_done_callback(lambda _: task.done() or loop.call_soon_threadsafe(task.cancel))

    loop.call_soon_threadsafe(begin, context=_context_with_origin())
    return future


def run(coroutine: Coroutine[Any, Any, Any]) -> Any:
    if engine.current.loop is not None:
        raise RuntimeError("asyncio.run() cannot be called from a running event loop")
    loop = VirtualLoop()
    try:
        return loop.run_until_complete(loop.create_task(coroutine, context=_context_with_origin()))
    finally:
        loop.close()


MODULES = [
    library_stand_in(
        "asyncio",
        *"AbstractEventLoop BoundedSemaphore Condition Event Future Lock Queue Semaphore Task".split(),
        *"TaskGroup create_task current_task ensure_future gather get_running_loop iscoroutine".split(),
        *"iscoroutinefunction isfuture shield sleep timeout to_thread wait wait_for wrap_future".split(),
        get_event_loop=asyncio.get_running_loop,
        new_event_loop=VirtualLoop,
        set_event_loop=lambda _loop: None,
        run=run,
        run_coroutine_threadsafe=run_coroutine_threadsafe,
    )
]
