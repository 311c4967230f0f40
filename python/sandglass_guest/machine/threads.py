"""`_thread`, on the kernel's tasks; and what `threading` and thread pools need beside it."""

from __future__ import annotations

import _thread
import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from .. import engine, stacks
from ..engine import MAIN_THREAD, NOBODY, call
from ..loading.libraries import when_imported
from ..refusal import fail
from ..tasks import Origin, WaitQueue, origin, working_for
from . import dead_jobs, locks
from .patching import after_each_run, refusing, replace, returning

# Seconds for work to reach a pool's thread, and for its result to get back: the engine's `executor_hop`.
HOP = 50e-6
real_thread = _thread


class local:
    __slots__ = ("__dict__", "__weakref__", "_local__key", "_local__arguments")

    def __new__(cls, /, *arguments: object, **keywords: object) -> local:
        if (arguments or keywords) and cls.__init__ is object.__init__:
            raise TypeError("Initialization arguments are not supported")
        self = object.__new__(cls)
        key = object()
        object.__setattr__(self, "_local__key", key)
        object.__setattr__(self, "_local__arguments", (arguments, keywords))
        engine.current.locals[key] = {}
        return self

    def __getattribute__(self, name: str) -> Any:
        _show_own_attributes(self)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        _show_own_attributes(self)
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        _show_own_attributes(self)
        object.__delattr__(self, name)


_key_of = vars(local)["_local__key"].__get__
_arguments_of = vars(local)["_local__arguments"].__get__
_set_attributes = vars(local)["__dict__"].__set__


def _show_own_attributes(storage: Any) -> None:
    own = engine.current.locals.get(_key_of(storage))
    if own is not None:
        _set_attributes(storage, own)
        return
    _set_attributes(storage, engine.current.locals.setdefault(_key_of(storage), {}))
    arguments, keywords = _arguments_of(storage)
    type(storage).__init__(storage, *arguments, **keywords)


class ThreadHandle:
    """What Python 3.13 joins."""

    def __init__(self, ident: int = 0) -> None:
        self.ident = ident
        self.task_id = NOBODY
        self._done = False
        self._joiners = WaitQueue()

    def is_done(self) -> bool:
        return self._done

    def _set_done(self) -> None:
        self._done = True
        self._joiners.wake()

    def join(self, timeout: float | None = None) -> None:
        self._joiners.wait_until(
            self.is_done, None if timeout is None or timeout < 0 else timeout, self.task_id
        )


def _report_death(name: str, error: BaseException | None) -> None:
    if error is None or isinstance(error, (SystemExit, engine.RunEnded)) or not engine.running:
        return
    if isinstance(error, MemoryError):
        fail(f"the guest is out of memory\n{stacks.format_error(error)}")
    if isinstance(error, ImportError):
        fail(f"the guest crashed in the thread {name}\n{stacks.format_error(error)}")
    engine.current.inherited = stacks.stack_of_error(error)
    call("thread_died", name, f"{type(error).__name__}: {error}".encode(errors="replace"))


def start_joinable_thread(
    function: Callable[[], object], handle: ThreadHandle | None = None, daemon: bool = True
) -> ThreadHandle:
    joined = handle or ThreadHandle()

    def job() -> tuple[None, None]:
        try:
            function()
        except BaseException as error:
            _report_death("Thread", error)
        if engine.running:
            task.locals.clear()
            if task.at_exit is not None:
                task.at_exit()
            joined._set_done()
        return None, None

    task = engine.spawn(job)
    joined.ident, joined.task_id = task.ident, task.id
    # `Thread.start` waits until the new thread has announced itself. That happens here and now, so that a
    # start takes no turn of the scheduler, as in the native providers.
    started: Any = getattr(getattr(getattr(function, "func", function), "__self__", None), "_started", None)
    if started is not None:
        starter = engine.current

        def announce() -> None:
            del started.set
            started.set()
            engine.hand_back(starter)

        started.set = announce
        engine.run_early(task)
    return joined


def start_new_thread(function: Callable[..., object], args: tuple[object, ...], kwargs: Any = None) -> int:
    return start_joinable_thread(partial(function, *args, **(kwargs or {}))).ident


def _set_sentinel() -> locks.Sentinel:
    sentinel = locks.Sentinel()
    engine.current.at_exit = lambda: sentinel.locked() and sentinel.release()
    return sentinel


def _get_ident() -> int:
    return engine.current.ident


def serial_hash(instance: Any) -> int:
    """For objects that are kept in sets, whose order would otherwise depend on addresses."""
    serial: int = getattr(instance, "_serial", 0)
    if not serial:
        serial = instance._serial = engine.current.life.count("hashed")
    return serial


def run_for(works_for: Origin, work: Callable[[], object]) -> object:
    with working_for(*works_for):
        call("sleep", HOP, True)
        try:
            return work()
        finally:
            engine.current.jobs_done += 1
            call("sleep", HOP, True)


def _adapt_pools(module: Any) -> None:
    pool = module.ThreadPoolExecutor
    submit = pool.submit

    def submit_for_caller(
        self: Any, function: Callable[..., object], /, *arguments: object, **keywords: object
    ) -> Any:
        future = submit(self, run_for, origin(), partial(function, *arguments, **keywords))
        if dead_jobs.is_started_by_guest(sys._getframe(1)):
            dead_jobs.watch(future, "job")
        return future

    replace(
        pool, submit=submit_for_caller, _counter=staticmethod(lambda: engine.current.life.count("pool") - 1)
    )
    after_each_run.append(module._threads_queues.clear)


def _adapt_futures(base: Any) -> None:
    replace(base.Future, __hash__=serial_hash)
    dead_jobs.adapt_futures(base)


def _adapt_queues(module: Any) -> None:
    locks.makers.add(module.Queue.__init__.__code__)


def install() -> None:
    module = sys.modules["_thread"] = ModuleType("_thread")
    vars(module).update(vars(_thread))
    for name in ("_excepthook", "_ExceptHookArgs", "set_name"):
        vars(module).pop(name, None)
    replace(
        module,
        **dict.fromkeys(("allocate_lock", "allocate", "LockType", "lock"), locks.Lock),
        **dict.fromkeys(("start_new_thread", "start_new"), start_new_thread),
        **dict.fromkeys(("get_ident", "get_native_id"), _get_ident),
        RLock=locks.RLock,
        _local=local,
        _set_sentinel=_set_sentinel,
        start_joinable_thread=start_joinable_thread,
        _ThreadHandle=ThreadHandle,
        _make_thread_handle=ThreadHandle,
        _get_main_thread_ident=returning(MAIN_THREAD),
        _shutdown=returning(None),
        _count=lambda: sum(task.life is engine.current.life for task in engine.tasks.values()) - 1,
        stack_size=returning(0),
        interrupt_main=refusing("_thread.interrupt_main"),
    )
    threading: Any = __import__("threading")
    replace(
        threading,
        _allocate_lock=locks.Signal,
        _counter=lambda: engine.current.life.count("thread"),
        _shutdown=returning(None),
        _register_atexit=returning(None),
        excepthook=lambda died: _report_death(died.thread.name, died.exc_value),
    )
    threading._dangling.clear()
    replace(threading.Thread, __hash__=serial_hash)
    # Every life shares the one object for its main thread, which must never be seen to end.
    replace(threading._MainThread, is_alive=returning(True), _wait_for_tstate_lock=returning(None))
    on_behalf = (
        threading.RLock,
        threading.Condition.__init__,
        threading.Semaphore.__init__,
        threading.BoundedSemaphore.__init__,
    )
    locks.makers.update(function.__code__ for function in on_behalf)
    engine.keep_per_life(vars(threading), "_active", lambda _life: {MAIN_THREAD: threading._main_thread})
    after_each_run.extend([threading._limbo.clear, getattr(threading, "_shutdown_locks", set()).clear])
    when_imported("queue", _adapt_queues)
    when_imported("concurrent.futures.thread", _adapt_pools)
    when_imported("concurrent.futures._base", _adapt_futures)
