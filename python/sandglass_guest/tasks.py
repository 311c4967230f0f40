"""Waiting for other tasks, and whom a task works for."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import ContextVar, copy_context

from . import engine, stacks
from .engine import CALLER, NOBODY, NOW, StackFrame, Task, call, shared
from .life import Life

# A caller, and the stack by which it got here.
Origin = tuple[int, tuple[StackFrame, ...]]
# On an event loop many callers share one task, so each coroutine carries its own.
coroutine_origin: ContextVar[Origin | None] = ContextVar("origin", default=None)


def _inherited_origin() -> Origin:
    task = engine.current
    if task.caller == NOBODY and (carried := coroutine_origin.get()) and carried[0] in task.life.calling:
        return carried
    return task.caller, task.inherited


def caller_served() -> int:
    return _inherited_origin()[0]


def origin(with_lines: bool = False) -> Origin:
    """Whom the running code works for, and how it got here."""
    caller, inherited = _inherited_origin()
    return caller, stacks.stack_from(sys._getframe(1), inherited, with_lines)


def origin_abroad() -> Origin:
    """The same for another process, where a gateway's own work is told from nobody's. See origin.hpp."""
    caller, stack = origin()
    return engine.ask("origin") if caller == NOBODY else caller, stack


def in_background(
    body: Callable[[], object], works_for: Origin = (NOBODY, ()), life: Life | None = None, after: float = 0.0
) -> Task:
    """Runs one of the machine's own jobs as a task: in that life, or else in the running one."""

    def job() -> tuple[None, None]:
        try:
            body()
        except Exception as error:
            call("fail", f"the guest crashed\n{stacks.format_error(error)}".encode(errors="replace"))
        return None, None

    task = engine.spawn(job, *works_for, after, life)
    if life is None:
        task.context = copy_context()
    return task


class working_for:
    """For the length of a `with`, the running task's calls are that caller's."""

    __slots__ = ("_origin",)

    def __init__(self, caller: int, inherited: tuple[StackFrame, ...] | None = None) -> None:
        self._origin = caller, engine.current.inherited if inherited is None else inherited

    def _swap(self, *_error: object) -> None:
        task = engine.current
        (task.caller, task.inherited), self._origin = self._origin, (task.caller, task.inherited)
        shared[CALLER] = task.caller

    __enter__ = __exit__ = _swap


class WaitQueue:
    """The tasks parked on one object."""

    __slots__ = ("tasks",)

    def __init__(self) -> None:
        self.tasks: list[Task] = []

    def wait(
        self, timeout: float | None, holder: int = NOBODY, is_lock: bool = False, exact: bool = False
    ) -> bool:
        task = engine.current
        self.tasks.append(task)
        woken: bool = call("park", timeout, exact, holder, is_lock)
        if not woken and task in self.tasks:
            self.tasks.remove(task)
        return woken

    def wait_until(
        self, ready: Callable[[], object], timeout: float | None, holder: int = NOBODY, exact: bool = False
    ) -> bool:
        if timeout is None:
            while not ready():
                self.wait(None, holder)
            return True
        deadline = shared[NOW] / 1e6 + timeout
        while not ready():
            if timeout <= 0 or not self.wait(timeout, holder, exact=exact):
                return bool(ready())
            timeout = deadline - shared[NOW] / 1e6
        return True

    def wake_in_every_life(self) -> None:
        """For an object that lasts for one run."""
        parked, self.tasks = self.tasks, []
        for task in parked:
            engine.unpark(task)

    def wake(self) -> None:
        if self.tasks and engine.running:
            parked, self.tasks = self.tasks, []
            for task in parked:
                # A shared module's object can have waiters from other lives, and from runs that have ended.
                if task.life is engine.current.life:
                    engine.unpark(task)
                elif engine.tasks.get(task.id) is task:
                    self.tasks.append(task)
