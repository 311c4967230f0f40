"""What `asyncio` needs beyond threads, sockets and a clock."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import engine
from ..loading.libraries import when_imported
from ..tasks import coroutine_origin, origin
from .patching import after_each_run, replace
from .threads import serial_hash


def _carrying_origin(function: Callable[..., Any]) -> Callable[..., Any]:
    """The coroutine that `function` starts works for whoever called it."""

    def call_with_origin(*arguments: object, **keywords: object) -> Any:
        token = coroutine_origin.set(origin())
        try:
            return function(*arguments, **keywords)
        finally:
            coroutine_origin.reset(token)

    return call_with_origin


def _adapt(asyncio: Any) -> None:
    loop = asyncio.selector_events.BaseSelectorEventLoop
    call_at = loop.call_at

    def call_just_after(self: Any, when: float, *callback: object, **options: object) -> Any:
        # A timer exactly on time could find its deadline a rounding error away, which real clocks never do.
        return call_at(self, when if when is None else when + 1e-6, *callback, **options)

    replace(loop, call_at=call_just_after)
    replace(asyncio.Future, __hash__=serial_hash)
    tasks = asyncio.tasks
    replace(tasks, _task_name_counter=lambda: engine.current.life.count("task"))
    for module in (asyncio, tasks):
        replace(module, run_coroutine_threadsafe=_carrying_origin(module.run_coroutine_threadsafe))
    policy = asyncio.unix_events._UnixDefaultEventLoopPolicy
    engine.keep_per_life(vars(asyncio.events), "_event_loop_policy", lambda _life: policy())
    for name in ("_all_tasks", "_scheduled_tasks", "_eager_tasks", "_current_tasks"):
        after_each_run.append(getattr(tasks, name, set()).clear)


def install() -> None:
    when_imported("asyncio", _adapt)
