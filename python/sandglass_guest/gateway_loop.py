"""A gateway's or a server's own event loop, on its main thread."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from contextvars import copy_context
from typing import Any

from . import engine
from .tasks import WaitQueue, coroutine_origin, in_background, origin


class GatewayLoop:
    def __init__(self) -> None:
        self._loop: Any = asyncio.new_event_loop()
        # The engine learns of whatever blocks a gateway's.
        self._loop._selector.is_watched = engine.current.life.process < 0
        task = in_background(self._serve)
        task.ident, task.may_set_handlers = engine.MAIN_THREAD, True

    def run(self, work: Coroutine[Any, Any, Any], cancel_at: float | None) -> Any:
        """Blocks the caller's thread until the coroutine has ended."""
        outcomes: list[tuple[object, BaseException | None]] = []
        ended = WaitQueue()

        async def attempt() -> None:
            timer = None if cancel_at is None else self._loop.call_at(cancel_at, task.cancel)
            try:
                outcomes.append((await work, None))
            except (Exception, asyncio.CancelledError, SystemExit) as error:
                outcomes.append((None, error))
            if timer is not None:
                timer.cancel()
            ended.wake()

        context = copy_context()
        context.run(coroutine_origin.set, origin())
        # Threads take turns here, so any may hand the loop a task.
        task = self._loop.create_task(attempt(), context=context)
        self._loop._write_to_self()
        waiter = engine.current
        waiter.awaits = work
        try:
            ended.wait_until(lambda: outcomes, None)
        finally:
            waiter.awaits = None
        result, error = outcomes[0]
        if error is not None:
            raise error
        return result

    def _serve(self) -> None:
        asyncio.set_event_loop(self._loop)
        self._loop.run_forever()
