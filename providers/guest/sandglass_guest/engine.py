"""The link to the C++ engine, which owns the clock, the scheduler and the fake world.

Each guest thread is a greenlet. To block, it sends a request; the engine runs until some guest thread
is due, and answers that one. The engine runs on stacks of its own, so greenlet never moves its frames.
"""

from __future__ import annotations

import asyncio
import ctypes
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from greenlet import getcurrent, greenlet

if TYPE_CHECKING:
    from .life import Life

# Positions in `shared`, which describes the running task's gateway. Times are in microseconds.
NOW, CLOCK_OFFSET, POINTS_LEFT = 0, 1, 2
NOBODY = -1
_DISPATCHER, _IDLE = -1, -2
_MOST_CALLS_AFTER_THE_END = 1000

StackFrame = tuple[str, str, int]


class RunEnded(BaseException):
    """Unwinds a thread that is left when its run is over. Nothing that it then does reaches the world."""


class Task:
    """A greenlet, and the kernel task that it stands for at present."""

    __slots__ = ("caller", "greenlet", "id", "inherited", "life", "loop", "thread")

    def __init__(self, runs: greenlet, task_id: int) -> None:
        self.greenlet = runs
        self.id = task_id
        self.life: Life
        self.caller = NOBODY
        self.inherited: tuple[StackFrame, ...] = ()
        self.loop: asyncio.AbstractEventLoop | None = None
        self.thread: Any = None


_state = (ctypes.c_int64 * 3)()
shared = memoryview(_state).cast("B").cast("q")

dispatcher = Task(getcurrent(), _DISPATCHER)
current = dispatcher
tasks = {_DISPATCHER: dispatcher}
detailed = False
running = False
exchanges = 0

_exchange: Callable[[object], Any]
_assigners: dict[str, Callable[..., Assignment]] = {}
_idle: list[Task] = []
_stuck: list[Task] = []
_calls_after_the_end = 0


def connect(library_path: str, socket: int, checkout: str) -> Any:
    """Starts the engine, and returns its first command."""
    global _exchange
    start = ctypes.PyDLL(library_path).sandglass_start
    start.restype = ctypes.py_object
    _exchange = start(socket, os.fsencode(checkout), _state)
    return _exchange(None)[1]


def call(*request: Any) -> Any:
    """Makes a call on the world, and returns once it is answered."""
    global exchanges
    if not running:
        _refuse_after_the_end()
    exchanges += 1
    task_id, value = _exchange(request)
    return value if task_id == current.id else _switch(tasks[task_id], value)


def checkpoint() -> None:
    """A scheduling point."""
    left = shared[POINTS_LEFT] = shared[POINTS_LEFT] - 1
    if left <= 0:
        call("preempt")


Job = Callable[[], tuple[object, object]]
# A kernel task's id, and the life, caller, inherited stack and job that go with it.
Assignment = tuple[int, "Life", int, tuple[StackFrame, ...], Job]


def serve(
    command: Any, assigners: dict[str, Callable[..., Assignment]], questions: dict[str, Callable[..., object]]
) -> None:
    """Carries out the engine's commands until it says "exit". Each either starts a task or asks something."""
    _assigners.update(assigners)
    while (name := command[0]) != "exit":
        if name in assigners:
            command = _switch(_idle.pop() if _idle else Task(greenlet(_work), _IDLE), command)
        else:
            task_id, value = _exchange(questions[name](*command[1:]))
            command = value if task_id == _DISPATCHER else _switch(tasks[task_id], value)


def end_tasks() -> None:
    global running, current, _calls_after_the_end
    running = False
    for task in [task for task in tasks.values() if task is not dispatcher]:
        _calls_after_the_end = 0
        current = task
        task.greenlet.throw(RunEnded)
    current = dispatcher
    tasks.clear()
    tasks[_DISPATCHER] = dispatcher
    for task in _idle:
        task.thread = task.life = None  # type: ignore[assignment]


def _work(command: Any) -> None:
    # Greenlets are costly to start, so each serves one job after another.
    global exchanges
    task = current
    while True:
        exchanges += 1
        task.id, task.life, task.caller, task.inherited, job = _assigners[command[0]](*command[1:])
        task.thread = task.greenlet.gr_context = None
        tasks[task.id] = task
        try:
            failure, value = job()
        except RunEnded:
            failure = value = None
        del job, tasks[task.id]
        task.loop = None
        if not running:
            _idle.append(task)
            command = dispatcher.greenlet.switch()
            continue
        # One call on the provider often follows another, and then needs no switch.
        task_id, command = _exchange(("done", failure, value))
        if task_id != _DISPATCHER or command[0] not in _assigners:
            task.id = _IDLE
            _idle.append(task)
            command = _switch(tasks[task_id], command)


def _switch(task: Task, value: object) -> Any:
    global current
    loop = current.loop
    current = task
    if loop is None:
        return task.greenlet.switch(value)
    # asyncio keeps the running loop and task by real thread, which all greenlets share.
    coroutine = asyncio.current_task(loop)
    if coroutine is not None:
        asyncio.tasks._leave_task(loop, coroutine)
    asyncio._set_running_loop(None)
    try:
        return task.greenlet.switch(value)
    finally:
        asyncio._set_running_loop(loop)
        if coroutine is not None:
            asyncio.tasks._enter_task(loop, coroutine)


def _refuse_after_the_end() -> None:
    global _calls_after_the_end
    _calls_after_the_end += 1
    if _calls_after_the_end > _MOST_CALLS_AFTER_THE_END and current is not dispatcher:
        # It swallows every exception. Keep it, suspended, since dropping it would run it again.
        _stuck.append(current)
        asyncio._set_running_loop(None)
        dispatcher.greenlet.switch()
    raise RunEnded
