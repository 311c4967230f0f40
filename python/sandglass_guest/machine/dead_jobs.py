"""Tasks and jobs that end in an exception which nobody asks for."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from .. import engine, stacks
from ..engine import NOW, StackFrame, shared
from .patching import after_each_run, replace

# Its gateway, when it ended, what to call it, its future and its exception.
_failed: list[tuple[str, float, str, Any, BaseException]] = []
after_each_run.append(_failed.clear)


def is_started_by_guest(frame: FrameType | None) -> bool:
    """Whether that frame is the checkout's, or the standard library's on its behalf."""
    while frame is not None and (
        frame.f_globals.get("__name__", "").startswith(("asyncio.tasks", "concurrent."))
        or frame.f_code.co_name == "gather_and_watch"
    ):
        frame = frame.f_back
    return frame is not None and stacks.is_guest(frame)


def watch(future: Any, name: str) -> None:
    life = engine.current.life

    def note_outcome(_future: object) -> None:
        # `exception` would count as asking.
        error = future._exception
        if isinstance(error, Exception) and engine.running:
            _failed.append((life._hostname, shared[NOW] / 1e6, name, future, error))

    future.add_done_callback(note_outcome)


def watching_gather(gather: Callable[..., Any]) -> Callable[..., Any]:
    """It asks each of its tasks, and so takes their failure upon itself."""

    def gather_and_watch(*awaitables: object, **options: object) -> Any:
        future = gather(*awaitables, **options)
        if is_started_by_guest(sys._getframe(1)):
            watch(future, "task")
        return future

    return gather_and_watch


def note_failed_callback(error: object) -> None:
    if isinstance(error, Exception) and engine.running and stacks.stack_of_error(error):
        _failed.append((engine.current.life._hostname, shared[NOW] / 1e6, "callback", None, error))


def _marking_as_asked(method: Callable[..., Any]) -> Callable[..., Any]:
    def ask_for_outcome(future: Any, *arguments: object, **options: object) -> Any:
        future._log_traceback = False
        try:
            return method(future, *arguments, **options)
        finally:
            # As in `Future.result`, the exception must not keep the future alive.
            future = None

    return ask_for_outcome


def adapt_futures(base: Any) -> None:
    """A pool's future then tells whether it was asked as an event loop's does."""
    future, log_exception = base.Future, base.LOGGER.exception

    # It logs an exception only for a callback that has raised one.
    def report_callback(*message: object) -> None:
        note_failed_callback(sys.exc_info()[1])
        log_exception(*message)

    replace(base.LOGGER, exception=report_callback)
    replace(
        future,
        _log_traceback=True,
        result=_marking_as_asked(future.result),
        exception=_marking_as_asked(future.exception),
        # As `map` does with the rest, once one has failed.
        cancel=_marking_as_asked(future.cancel),
    )


def report() -> list[tuple[str, float, str, bytes, tuple[StackFrame, ...]]]:
    return [
        (
            gateway,
            at,
            name,
            f"{type(error).__name__}: {error}".encode(errors="replace"),
            stacks.stack_of_error(error),
        )
        for gateway, at, name, future, error in _failed
        if future is None or future._log_traceback
    ]
