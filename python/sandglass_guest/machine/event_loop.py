"""What `asyncio` needs beyond threads, sockets and a clock."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import engine
from ..engine import CALLER, NOBODY, NOW, call, shared
from ..loading.libraries import when_imported
from ..tasks import coroutine_origin, origin
from . import clock, dead_jobs, futures
from .descriptors import pollers
from .loop_executor import LoopExecutor
from .patching import after_each_run, replace
from .threads import run_for, serial_hash


def _carrying_origin(function: Callable[..., Any]) -> Callable[..., Any]:
    """The coroutine that `function` starts works for whoever called it."""

    def call_with_origin(*arguments: object, **keywords: object) -> Any:
        token = coroutine_origin.set(origin())
        try:
            return function(*arguments, **keywords)
        finally:
            coroutine_origin.reset(token)

    return call_with_origin


def _watched(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """`function` starts background work, and returns its future."""

    def start_and_watch(*arguments: object, **keywords: object) -> Any:
        future = function(*arguments, **keywords)
        if dead_jobs.is_started_by_guest(sys._getframe(1)):
            dead_jobs.watch(future, name)
        return future

    return start_and_watch


def _select(selector: Any, timeout: float | None = None) -> Any:
    """An event loop's wait. Another thread ends it by a flag, which is quicker than the loop's own socket."""
    has_sockets = len(selector._fd_to_key) > 1
    ready = type(selector).select(selector, 0) if has_sockets else []
    waits = not (ready or selector.is_woken or timeout == 0)
    if waits or (selector.is_watched and selector.last_turn != shared[NOW]):
        waiters, task = pollers(), engine.current
        waiters.tasks.append(task)
        if not call("idle", timeout if waits else 0, selector.is_watched) and task in waiters.tasks:
            waiters.tasks.remove(task)
        ready = type(selector).select(selector, 0) if has_sockets else []
    selector.is_woken, selector.last_turn = False, shared[NOW]
    return ready


def _wake(loop: Any) -> None:
    if loop._selector is not None:
        loop._selector.is_woken = True
        pollers().wake()


def _adapt_loops(asyncio: Any) -> None:
    loop = asyncio.selector_events.BaseSelectorEventLoop
    make_self_pipe, run = loop._make_self_pipe, asyncio.Handle._run
    run_in_pool, run_loop = loop.run_in_executor, loop.run_forever

    def prepare(self: Any) -> None:
        make_self_pipe(self)
        selector = self._selector
        replace(selector, select=partial(_select, selector), is_woken=False, is_watched=False, last_turn=-1)

    def run_for_caller(handle: Any) -> None:
        task, carried = engine.current, handle._context.get(coroutine_origin)
        if not task.works_for_coroutines:
            run(handle)
            return
        if carried is None or carried[0] not in task.life.calling:
            carried = NOBODY, ()
        task.caller, task.inherited = carried
        shared[CALLER] = carried[0]
        run(handle)

    def run_in_executor(self: Any, executor: Any, function: Callable[..., object], *arguments: object) -> Any:
        if executor is None and self._default_executor is None and not self._executor_shutdown_called:
            self._default_executor = LoopExecutor(self)
        if executor is not None or not isinstance(self._default_executor, LoopExecutor):
            return run_in_pool(self, executor, function, *arguments)
        self._check_closed()
        self._check_default_executor()
        return self._default_executor.run(partial(function, *arguments))

    def run_forever(self: Any) -> None:
        """A loop that a caller runs on its own thread is that caller's throughout."""
        task = engine.current
        task.works_for_coroutines = task.caller == NOBODY
        try:
            run_loop(self)
        finally:
            if task.works_for_coroutines and engine.running:
                task.caller, task.inherited, task.works_for_coroutines = NOBODY, (), False
                shared[CALLER] = NOBODY

    replace(
        loop,
        _make_self_pipe=prepare,
        _write_to_self=_wake,
        run_in_executor=_watched(run_in_executor, "job"),
        create_task=_watched(loop.create_task, "task"),
        run_forever=run_forever,
        time=staticmethod(clock.monotonic),
    )
    replace(asyncio.Handle, _run=run_for_caller)


def _adapt(asyncio: Any) -> None:
    _adapt_loops(asyncio)
    loop = asyncio.selector_events.BaseSelectorEventLoop
    call_at, log_exception = loop.call_at, loop.default_exception_handler

    def call_just_after(self: Any, when: float, *callback: object, **options: object) -> Any:
        # A timer exactly on time could find its deadline a rounding error away, which real clocks never do.
        return call_at(self, when if when is None else when + 1e-6, *callback, **options)

    def report_exception(self: Any, context: dict[str, Any]) -> None:
        if "handle" in context:
            dead_jobs.note_failed_callback(context.get("exception"))
        log_exception(self, context)

    replace(loop, call_at=call_just_after, default_exception_handler=report_exception)
    replace(asyncio.futures._PyFuture, __hash__=serial_hash)
    tasks = asyncio.tasks
    replace(tasks, _task_name_counter=lambda: engine.current.life.count("task"))
    hand_to_loop = _watched(_carrying_origin(tasks.run_coroutine_threadsafe), "task")
    gather, shield = dead_jobs.watching_gather(tasks.gather), _watched(tasks.shield, "task")
    for module in (asyncio, tasks):
        replace(module, run_coroutine_threadsafe=hand_to_loop, gather=gather, shield=shield)
    policy = asyncio.unix_events._UnixDefaultEventLoopPolicy
    engine.keep_per_life(vars(asyncio.events), "_event_loop_policy", lambda _life: policy())
    for name in ("_all_tasks", "_scheduled_tasks", "_eager_tasks", "_current_tasks"):
        after_each_run.append(getattr(tasks, name, set()).clear)


def _adapt_anyio(backend: Any) -> None:
    """Its worker threads, on which FastAPI runs what is not async, work for whoever gave them the job."""
    run_in_thread = backend.AsyncIOBackend.run_sync_in_worker_thread

    def run_for_caller(
        function: Callable[..., object], arguments: Any, *more: object, **options: object
    ) -> Any:
        return run_in_thread(run_for, (origin(), partial(function, *arguments)), *more, **options)

    replace(backend.AsyncIOBackend, run_sync_in_worker_thread=staticmethod(run_for_caller))
    # They are kept in small sets, whose order would depend on addresses.
    replace(backend.CancelScope, __hash__=lambda _scope: 0)


def install() -> None:
    when_imported("anyio._backends._asyncio", _adapt_anyio)
    when_imported("_asyncio", futures.adapt)
    when_imported("asyncio", _adapt)
