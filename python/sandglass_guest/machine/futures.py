"""`_asyncio`, with asyncio's futures and tasks in C. As it is, it would keep one running loop for all
simulated threads, and number and order its objects by what earlier runs have left."""

from __future__ import annotations

import sys
from typing import Any

from .. import engine
from .patching import replace
from .threads import serial_hash

_RUNNING_LOOP = object()


def _get_running_loop() -> Any:
    return engine.current.locals.get(_RUNNING_LOOP)


def _set_running_loop(loop: Any) -> None:
    engine.current.locals[_RUNNING_LOOP] = loop


def get_running_loop() -> Any:
    loop = engine.current.locals.get(_RUNNING_LOOP)
    if loop is None:
        raise RuntimeError("no running event loop")
    return loop


def get_event_loop() -> Any:
    return _get_running_loop() or sys.modules["asyncio.events"].get_event_loop_policy().get_event_loop()


def adapt(module: Any) -> None:
    plain_future, plain_task = module.Future, module.Task

    class Future(plain_future):  # type: ignore[valid-type,misc]
        __slots__ = ()
        __module__, __qualname__, __hash__ = "_asyncio", "Future", serial_hash

        def __init__(self, *, loop: Any = None) -> None:
            plain_future.__init__(self, loop=loop or get_event_loop())
            if self._source_traceback:
                self._source_traceback.pop()

    class Task(plain_task, Future):  # type: ignore[valid-type,misc]
        __slots__ = ()
        __module__, __qualname__, __hash__ = "_asyncio", "Task", serial_hash

        def __init__(self, coro: Any, *, loop: Any = None, name: object = None, **options: object) -> None:
            name = f"Task-{engine.current.life.count('task')}" if name is None else name
            plain_task.__init__(self, coro, loop=loop or get_event_loop(), name=name, **options)
            # In debug mode it has noted where it was made, which is our caller.
            if self._source_traceback:
                self._source_traceback.pop()

    def current_task(loop: Any = None) -> Any:
        return module._current_tasks.get(loop or get_running_loop())

    replace(
        module,
        Future=Future,
        Task=Task,
        current_task=current_task,
        _get_running_loop=_get_running_loop,
        _set_running_loop=_set_running_loop,
        get_running_loop=get_running_loop,
        get_event_loop=get_event_loop,
        _get_event_loop=lambda stacklevel=3: get_event_loop(),
    )
