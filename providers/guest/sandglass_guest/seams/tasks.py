"""Starting kernel tasks and waiting for them: what threads, executors and async clients are built on."""

from __future__ import annotations

import contextvars
import sys
from collections.abc import Callable

from .. import engine, stacks
from ..engine import NOBODY, StackFrame, call
from ..life import Life

# On an event loop, many callers share one task. Each coroutine carries its caller and that one's stack.
Origin = tuple[int, tuple[StackFrame, ...]]
coroutine_origin: contextvars.ContextVar[Origin] = contextvars.ContextVar("origin", default=(NOBODY, ()))

_spawned: list[tuple[Life, Origin, Callable[[], object]] | None] = []


def origin() -> Origin:
    """Whom the running code works for, and how it got here."""
    task = engine.current
    caller, inherited = coroutine_origin.get() if task.loop else (task.caller, task.inherited)
    return caller, stacks.stack_from(sys._getframe(1), inherited)


def spawn(body: Callable[[], object], works_for: Origin = (NOBODY, ())) -> int:
    _spawned.append((engine.current.life, works_for, body))
    task: int = call("spawn", len(_spawned) - 1, works_for[0])
    return task


def assign_spawned(task: int, ticket: int) -> engine.Assignment:
    spawned, _spawned[ticket] = _spawned[ticket], None
    assert spawned is not None
    life, (caller, inherited), body = spawned

    def job() -> tuple[None, None]:
        body()
        return None, None

    return task, life, caller, inherited, job


def forget_spawned() -> None:
    _spawned.clear()


class WaitQueue:
    """The tasks parked on one object."""

    __slots__ = ("tasks",)

    def __init__(self) -> None:
        self.tasks: list[int] = []

    def wait(
        self, timeout: float | None, holder: int = NOBODY, is_lock: bool = False, exact: bool = False
    ) -> bool:
        task = engine.current.id
        self.tasks.append(task)
        woken: bool = call("park", timeout, exact, holder, is_lock)
        if not woken and task in self.tasks:
            self.tasks.remove(task)
        return woken

    def wake(self, count: int | None = None) -> None:
        if self.tasks:
            woken = self.tasks[:count]
            del self.tasks[:count]
            call("unpark", woken)
