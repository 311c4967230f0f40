"""Tells the engine of the calls that an application's own code makes on its provider and its sandboxes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import wraps
from typing import Any

from . import engine, stacks
from .engine import ask


class Method(IntEnum):
    """As the engine numbers them."""

    ACQUIRE = 1
    EXECUTE = 2
    FILE = 3
    RELEASE = 5


def _ended(method: Method, outcome: object, is_error: bool = False) -> None:
    error_type = type(outcome).__name__ if isinstance(outcome, BaseException) else "tool output" * is_error
    if not engine.running:
        return
    task = engine.current
    if isinstance(outcome, BaseException) and engine.detailed:
        task.failed_at = stacks.stack_of_error(outcome)
    ask(
        "method_ended",
        int(method),
        error_type,
        stacks.without_addresses(str(outcome)).encode(errors="replace"),
    )
    task.failed_at = ()


def _reporting(function: Any, method: Method, is_error: Callable[[object], bool]) -> Callable[..., Any]:
    def report(*arguments: object, **keywords: object) -> object:
        ask("method_began", int(method))
        try:
            outcome = function(*arguments, **keywords)
        except BaseException as error:
            _ended(method, error)
            raise
        _ended(method, outcome, method is Method.FILE and is_error(outcome))
        return outcome

    async def report_async(*arguments: object, **keywords: object) -> object:
        ask("method_began", int(method))
        try:
            outcome = await function(*arguments, **keywords)
        except BaseException as error:
            _ended(method, error)
            raise
        _ended(method, outcome, method is Method.FILE and is_error(outcome))
        return outcome

    return wraps(function)(report_async if inspect.iscoroutinefunction(function) else report)


def _unreported(function: Any) -> Any:
    """A finding's path begins where the provider is entered, which `stacks` sees by this file's frames."""
    return wraps(function)(lambda *arguments, **keywords: function(*arguments, **keywords))


def watch_provider(
    kind: Any,
    methods: Mapping[str, Method],
    of_sandboxes: Mapping[str, Method],
    is_error: Callable[[object], bool],
) -> None:
    """`is_error` says whether what a call on a file has returned tells of a failure."""
    get = kind.get

    def get_and_watch(provider: object, *arguments: object, **keywords: object) -> object:
        sandbox = get(provider, *arguments, **keywords)
        # The engine has recorded a `get` that it made itself.
        if engine.current.life.calling.get(engine.current.caller) != "get":
            ask("got", sandbox is not None)
        if sandbox is not None and "_is_watched" not in vars(sandbox):
            watched = {
                name: _reporting(getattr(sandbox, name), method, is_error)
                for name, method in of_sandboxes.items()
                if hasattr(sandbox, name)
            }
            vars(sandbox).update(watched, _is_watched=True)
        return sandbox

    kind.get = wraps(get)(get_and_watch)
    for name, method in methods.items():
        if hasattr(kind, name):
            setattr(kind, name, _reporting(getattr(kind, name), method, is_error))
    for name in ("__init__", "shutdown"):
        if inspect.isfunction(getattr(kind, name, None)):
            setattr(kind, name, _unreported(getattr(kind, name)))
