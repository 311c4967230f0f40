"""Turns the engine's calls into calls on an `Adapter`. The engine calls the public methods by name."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from sandglass import Adapter

from . import engine
from .seams import event_loop, shell

_UPLOAD_PATH = "/mnt/user-data/uploads/report.txt"
# A gateway that cannot do these is broken, whatever the faults.
_MUST_SUCCEED = ("boot", "start", "uses_mounts", "get")
# These use a handle, which the provider may have taken apart when it closed it.
_ON_HANDLE = ("execute", "upload", "download")


def is_crash(method: str, error: BaseException) -> bool:
    """Whether `error` is a mistake in the code, and not a failure that the provider reports."""
    if method in _MUST_SUCCEED or isinstance(error, (SystemExit, KeyboardInterrupt)):
        return True
    if isinstance(error, (AttributeError, TypeError)):
        return method not in _ON_HANDLE or "NoneType" not in str(error)
    if isinstance(error, NotImplementedError):
        return method != "download"
    return isinstance(error, (NameError, ImportError, SyntaxError, RecursionError, AssertionError))


class Driver:
    def __init__(self, make_adapter: Callable[[], Adapter]) -> None:
        self._make_adapter = make_adapter
        self._handles: list[Any] = []
        self._loop: event_loop.VirtualLoop | None = None
        self.adapter: Adapter

    def boot(self) -> None:
        self.adapter = self._make_adapter()

    def start(self) -> None:
        self.adapter.start()

    def uses_mounts(self) -> bool:
        return not self.adapter.takes_uploads()

    def acquire(self, thread_id: str, user_id: str, is_async: bool, cancel_after: float | None) -> str:
        if not is_async or not self.adapter.has_async():
            return str(self.adapter.acquire(thread_id, user_id))

        async def acquire_until_cancelled() -> object:
            task = asyncio.current_task()
            if cancel_after is not None and task is not None:
                task.get_loop().call_later(cancel_after, task.cancel)
            return await self.adapter.acquire_async(thread_id, user_id)

        if self._loop is None:
            self._loop = event_loop.start_in_background()
        return str(event_loop.run_coroutine_threadsafe(acquire_until_cancelled(), self._loop).result())

    def get(self, sandbox_id: str) -> int | None:
        sandbox = self.adapter.get(sandbox_id)
        if sandbox is None:
            return None
        self._handles.append(sandbox)
        return len(self._handles) - 1

    def execute(self, handle: int) -> bytes:
        return str(self.adapter.call(self._handles[handle], shell.TOOL_COMMAND)).encode(errors="replace")

    def upload(self, handle: int) -> None:
        self.adapter.upload(self._handles[handle], _UPLOAD_PATH, b"uploaded")

    def download(self, handle: int, path: str) -> list[tuple[int, int]]:
        return shell.as_runs(self.adapter.download(self._handles[handle], path))

    def release(self, sandbox_id: str) -> None:
        self.adapter.release(sandbox_id)

    def shutdown(self) -> None:
        """What the interpreter does when the gateway's server has returned."""
        self.adapter.shutdown()
        handlers = engine.current.life.exit_handlers
        while handlers:
            handlers.pop()()

    # Code execution has no threads or handles, and its start may fail.

    initialize = start

    def create(self) -> str:
        return self.adapter.acquire("", "")

    def run_code(self, sandbox_id: str, timeout: int) -> str:
        return self.adapter.call_within(self.adapter.get(sandbox_id), shell.TOOL_COMMAND, timeout)
