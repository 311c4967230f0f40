"""Turns the engine's calls into calls on an `Adapter`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from types import CoroutineType
from typing import Any

from sandglass import Adapter

from . import engine, stacks
from .refusal import fail
from .servers import shell
from .tasks import in_background

MAIN_THREAD_METHODS = ("boot", "start", "shutdown")
_UPLOAD_PATH = "/mnt/user-data/uploads/report.txt"
# A gateway that cannot do these is broken, whatever the faults.
_MUST_SUCCEED = ("boot", "uses_mounts")
# These use a handle, which the provider may have taken apart when it closed it.
_ON_HANDLE = ("execute", "upload", "download")


def _is_crash(method: str, error: BaseException) -> bool:
    """Whether `error` is a mistake in the code, and not a failure that the provider reports."""
    if method in _MUST_SUCCEED or isinstance(error, (SystemExit, KeyboardInterrupt, MemoryError)):
        return True
    if isinstance(error, (AttributeError, TypeError)):
        return method not in _ON_HANDLE or "NoneType" not in str(error)
    if isinstance(error, NotImplementedError):
        return method != "download"
    return isinstance(error, (NameError, ImportError, SyntaxError, RecursionError, AssertionError))


class Driver:
    """The engine asks for the public methods by name, through `perform`."""

    def __init__(self, make_adapter: Callable[[], Adapter]) -> None:
        self._make_adapter = make_adapter
        self._handles: list[Any] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self.adapter: Adapter

    def perform(self, method: str, arguments: tuple[Any, ...]) -> tuple[object, object]:
        """Returns what the method raised, or None; and its value."""
        task = engine.current
        task.life.calling[task.caller] = method
        try:
            return None, getattr(self, method)(*arguments)
        except engine.RunEnded:
            raise
        except BaseException as error:
            by_design = method not in _MUST_SUCCEED and isinstance(error, self.adapter.refusals)
            is_crash = not by_design and _is_crash(method, error)
            message = str(error)
            if is_crash or method == "start":
                message = f"the guest crashed in {method}\n{stacks.format_error(error)}"
            if is_crash:
                fail(message)
            return (type(error).__name__, message.encode(errors="replace"), by_design), None
        finally:
            task.life.calling.pop(task.caller, None)
            task.life.commands_due.discard(task.caller)

    def boot(self) -> None:
        adapter = self.adapter = self._make_adapter()
        if adapter.pooled or adapter.leases is not None or adapter.teardown_mark is not None:
            patterns = [adapter.leases] if isinstance(adapter.leases, str) else adapter.leases
            if any("{sandbox}" not in pattern for pattern in patterns or ()):
                fail("each of the adapter's `leases` needs {sandbox} in it, as in 'lease:{sandbox}'")
            engine.ask("declare", adapter.pooled, patterns and list(patterns), adapter.teardown_mark)

    def start(self) -> None:
        self._result(self.adapter.start())

    def uses_mounts(self) -> bool:
        return not self.adapter.takes_uploads()

    def acquire(self, thread_id: str, user_id: str, is_async: bool, cancel_after: float | None) -> str:
        acquire = (
            self.adapter.acquire_async if is_async and self.adapter.has_async() else self.adapter.acquire
        )
        return str(self._result(acquire(thread_id, user_id), cancel_after))

    def get(self, sandbox_id: str) -> int | None:
        sandbox = self._result(self.adapter.get(sandbox_id))
        if sandbox is None:
            return None
        self._handles.append(sandbox)
        return len(self._handles) - 1

    def execute(self, handle: int) -> bytes:
        output = self._result(self.adapter.call(self._handles[handle], shell.tool_command()))
        return str(output).encode(errors="replace")

    def upload(self, handle: int) -> None:
        self._result(self.adapter.upload(self._handles[handle], _UPLOAD_PATH, b"uploaded"))

    def download(self, handle: int, path: str) -> list[tuple[int, int]]:
        return shell.as_runs(self._result(self.adapter.download(self._handles[handle], path)))

    def release(self, sandbox_id: str) -> None:
        self._result(self.adapter.release(sandbox_id))

    def shutdown(self) -> None:
        """What the interpreter does when the gateway's server has returned."""
        self._result(self.adapter.shutdown())
        handlers = engine.current.life.memory.exit_handlers
        while handlers:
            function, arguments, keywords = handlers.pop()
            function(*arguments, **keywords)

    # Code execution has no threads or handles, and its start may fail.

    initialize = start

    def create(self) -> str:
        return str(self._result(self.adapter.acquire("", "")))

    def run_code(self, sandbox_id: str, timeout: int) -> str:
        sandbox = self._result(self.adapter.get(sandbox_id))
        return str(self._result(self.adapter.call_within(sandbox, shell.tool_command(), timeout)))

    def _result(self, outcome: object, cancel_after: float | None = None) -> Any:
        """A method that is `async` runs on the gateway's event loop."""
        if not isinstance(outcome, CoroutineType):
            return outcome
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            in_background(self._loop.run_forever)
        result, error = asyncio.run_coroutine_threadsafe(_attempt(outcome, cancel_after), self._loop).result()
        if error is not None:
            raise error
        return result


async def _attempt(
    work: Coroutine[Any, Any, Any], cancel_after: float | None
) -> tuple[object, BaseException | None]:
    task = asyncio.current_task()
    if cancel_after is not None and task is not None:
        task.get_loop().call_later(cancel_after, task.cancel)
    try:
        return await work, None
    except (Exception, asyncio.CancelledError, SystemExit) as error:
        return None, error
