"""The link to the C++ engine, which owns the clock, the scheduler and the fake world.

Each guest thread is a greenlet. To block, it sends a request; the engine runs until some guest thread
is due, and answers that one. The engine runs on stacks of its own, so greenlet never moves its frames.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context
from typing import Any

from greenlet import getcurrent, greenlet

from .life import Life, Memory

# Positions in `shared`, which describes the running task. Times are in microseconds.
NOW, CLOCK_OFFSET, POINTS_LEFT, CALLER, NEXT_POINT, _WOKEN_COUNT, _WOKEN = range(7)
_MOST_WOKEN = 8
NOBODY = -1
MAIN_THREAD = 1
_DISPATCHER = -1
_MOST_CALLS_AFTER_THE_END = 1000
_MOST_THREADS = 2000

StackFrame = tuple[str, str, int]
# Returns what it raised, or None; and its value.
Job = Callable[[], tuple[object, object]]


class RunEnded(BaseException):
    """Unwinds a thread that is left when its run is over. Nothing that it then does reaches the world."""


class Task:
    """One of the kernel's tasks, which the guest takes for a thread."""

    __slots__ = (
        "at_exit",
        "awaits",
        "caller",
        "context",
        "failed_at",
        "greenlet",
        "id",
        "ident",
        "inherited",
        "inner",
        "jobs_done",
        "life",
        "locals",
        "may_set_handlers",
        "works_for_coroutines",
    )

    def __init__(self, task_id: int, life: Life, caller: int = NOBODY) -> None:
        self.id = task_id
        self.ident = task_id + MAIN_THREAD + 2
        self.life = life
        self.caller = caller
        # The stack of whoever handed it its work.
        self.inherited: tuple[StackFrame, ...] = ()
        # In a detailed run, where the error that it is reporting was raised.
        self.failed_at: tuple[StackFrame, ...] = ()
        # The coroutine that its gateway's event loop is running for it.
        self.awaits: Any = None
        self.jobs_done = 0  # as a pool's thread
        self.locals: dict[object, Any] = {}
        self.context = Context()
        self.greenlet: Any = None
        # A greenlet of the code's own, such as SQLAlchemy's, if it has blocked in one.
        self.inner: Any = None
        # Of signals. Only the main thread may, and a caller's own thread stands for it.
        self.may_set_handlers = False
        # It runs an event loop, and works for the caller of each coroutine in turn.
        self.works_for_coroutines = False
        self.at_exit: Callable[[], object] | None = None


_state = (ctypes.c_int64 * (_WOKEN + _MOST_WOKEN))()
shared = memoryview(_state).cast("B").cast("q")

# Installed packages are imported once for each worker, in this life, which is outside every run.
library = Life("library", Memory({"HOME": "/root", "PATH": "/usr/bin:/bin"}), None)
dispatcher = Task(_DISPATCHER, library)
dispatcher.ident, dispatcher.may_set_handlers = MAIN_THREAD, True
dispatcher.greenlet = getcurrent()
current = dispatcher
tasks = {_DISPATCHER: dispatcher}
detailed = False
running = False
exchanges = 0
# Work that must begin before the running task next blocks.
deferred: list[Callable[[], object]] = []

_exchange: Callable[[object], Any]
_assign: Callable[..., tuple[Task, Job]]
_unstarted: dict[int, tuple[Task, Job]] = {}
_idle: list[Any] = []
_stuck: list[Task] = []
_calls_after_the_end = 0
_importers: list[tuple[Task, str, bool]] = []
_per_life: list[tuple[dict[str, Any], str, Callable[[Life], object]]] = []
_installed = library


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
        _refuse_outside_a_run(request)
    while deferred:
        deferred.pop(0)()
    exchanges += 1
    task_id, value = _exchange(request)
    return value if task_id == current.id else _switch(tasks[task_id], value)


def ask(*request: Any) -> Any:
    """Makes a call that takes no time, and lets no other thread run."""
    if not running:
        _refuse_outside_a_run(request)
    task_id, value = _exchange(request)
    return value if task_id == current.id else _switch(tasks[task_id], value)


def checkpoint() -> None:
    """A scheduling point."""
    left = shared[POINTS_LEFT] = shared[POINTS_LEFT] - 1
    if left <= 0:
        call("preempt")


def unpark(task: Task) -> None:
    """The engine learns of it with the running task's next message, before which no time can pass."""
    count = shared[_WOKEN_COUNT]
    if count == _MOST_WOKEN:
        ask("unpark", (task.id,))
    else:
        shared[_WOKEN + count], shared[_WOKEN_COUNT] = task.id, count + 1


def spawn(
    job: Job,
    caller: int = NOBODY,
    inherited: tuple[StackFrame, ...] = (),
    first_sleep: float = 0.0,
    life: Life | None = None,
) -> Task:
    """Starts a task in a server's life, or else in the running one. It begins when the kernel gets to it."""
    if len(tasks) + len(_unstarted) > _MOST_THREADS:
        call("fail", f"the guest is out of threads: it has over {_MOST_THREADS} at once")
    current.life.was_observed = True
    task = Task(ask("spawn", caller, first_sleep, life.process if life else -1), life or current.life, caller)
    task.inherited = inherited
    _unstarted[task.id] = task, job
    return task


def run_early(task: Task) -> None:
    """Runs a task that was just spawned until it calls `hand_back`. It must not call the world before."""
    _start(*_unstarted.pop(task.id))


def hand_back(task: Task) -> None:
    _switch(task, None)


def serve(
    command: Any, assign: Callable[..., tuple[Task, Job]], questions: dict[str, Callable[..., object]]
) -> None:
    """Carries out the engine's commands until it says "exit". Each either starts a task or asks something."""
    global _assign
    _assign = assign
    _nursery.switch()
    while (name := command[0]) != "exit":
        if name == "invoke":
            command = _start(*assign(*command[1:]))
        elif name == "thread":
            early = tasks.get(command[1])
            command = _switch(early, None) if early else _start(*_unstarted.pop(command[1]))
        else:
            task_id, value = _exchange(questions[name](*command[1:]))
            command = value if task_id == _DISPATCHER else _switch(tasks[task_id], value)


def end_tasks() -> None:
    global running, current, _calls_after_the_end
    running = False
    # An import that is cut short must not put the run back in force.
    _importers[:] = [(task, name, False) for task, name, _ in _importers]
    for task in [task for task in tasks.values() if task is not dispatcher]:
        _calls_after_the_end = 0
        current = task
        install(task.life)
        task.greenlet.throw(RunEnded)
    current = dispatcher
    install(library)
    tasks.clear()
    _unstarted.clear()
    deferred.clear()
    tasks[_DISPATCHER] = dispatcher


def keep_per_life(namespace: dict[str, Any], name: str, make: Callable[[Life], object]) -> None:
    """Gives each life its own value of one of a shared module's variables."""
    _per_life.append((namespace, name, make))
    library.variables = [*(library.variables or ()), (namespace, name, namespace[name])]


def install(life: Life) -> None:
    global _installed
    _installed = life
    variables = life.variables = life.variables or []
    if len(variables) < len(_per_life):
        variables += [(namespace, name, make(life)) for namespace, name, make in _per_life[len(variables) :]]
    for namespace, name, value in variables:
        namespace[name] = value


@contextmanager
def importing(name: str) -> Iterator[None]:
    """Steps outside the run, since only the first run to import a shared module would see its effects."""
    global current, running
    _importers.append((current, name, running))
    clock = shared[NOW], shared[CLOCK_OFFSET]
    current, running = dispatcher, False
    shared[NOW] = shared[CLOCK_OFFSET] = 0
    install(library)
    try:
        yield
    finally:
        current, _, running = _importers.pop()
        shared[NOW], shared[CLOCK_OFFSET] = clock
        install(current.life)


def life_served() -> Life:
    """The running life; or during an import, the one that has asked for it."""
    return (_importers[0][0] if _importers else current).life


def _start(task: Task, job: Job) -> Any:
    task.greenlet = _idle.pop() if _idle else _nursery.switch(getcurrent())
    tasks[task.id] = task
    return _switch(task, (task, job))


# A greenlet begins as deep in the stack as its maker, so one at the bottom makes them all.
def _make_workers() -> None:
    wanted_by = dispatcher.greenlet.switch()
    while True:
        wanted_by = greenlet(_work, dispatcher.greenlet).switch(wanted_by)


_nursery = greenlet(_make_workers)


def _work(wanted_by: Any) -> None:
    # Greenlets are costly to start, so each serves one job after another.
    global exchanges, current
    me = getcurrent()
    task, job = wanted_by.switch(me)
    while True:
        exchanges += 1
        me.gr_context = task.context
        try:
            failure, value = job()
            while deferred and running:
                deferred.pop(0)()
        except RunEnded:
            failure = value = None
        del job, tasks[task.id], task
        me.gr_context = None
        if not running:
            _idle.append(me)
            task, job = dispatcher.greenlet.switch()
            continue
        task_id, command = _exchange(("done", failure, value))
        if task_id == _DISPATCHER and command[0] == "invoke":
            # One call on the provider often follows another, and then needs no switch.
            task, job = _assign(*command[1:])
            task.greenlet = me
            current = tasks[task.id] = task
            if task.life is not _installed:
                install(task.life)
        else:
            _idle.append(me)
            task, job = _switch(tasks[task_id], command)


def _switch(task: Task, value: object) -> Any:
    global current
    if (here := getcurrent()) is not current.greenlet and here.parent not in (None, dispatcher.greenlet):
        current.inner = here
    current = task
    if task.life is not _installed and task is not dispatcher:
        install(task.life)
    target, task.inner = task.inner or task.greenlet, None
    return target.switch(value)


def _refuse_outside_a_run(request: tuple[Any, ...]) -> None:
    global _calls_after_the_end, current, running
    if _importers and _importers[0][2]:
        current, name, running = _importers[0]
        blocks = f"not modelled: a wait, a thread or a call on a service while {name} is imported"
        call(*(request if request[0] in ("fail", "spin", "need_real") else ("fail", blocks)))
    _calls_after_the_end += 1
    if _calls_after_the_end > _MOST_CALLS_AFTER_THE_END and current is not dispatcher:
        # It swallows every exception. Keep it, suspended, since dropping it would run it again.
        _stuck.append(current)
        dispatcher.greenlet.switch()
    raise RunEnded
