"""`threading`, on the kernel's tasks. Taking a lock is a scheduling point."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .. import engine, stacks
from ..engine import NOBODY, POINTS_LEFT, call, shared
from ..refusal import library_stand_in
from .clock import monotonic
from .tasks import WaitQueue, spawn


def _wait_until(
    ready: Callable[[], object], wait: Callable[[float | None], bool], timeout: float | None
) -> bool:
    deadline = None if timeout is None else monotonic() + timeout
    while not ready():
        if deadline is None:
            wait(None)
        elif deadline <= monotonic() or not wait(deadline - monotonic()):
            return bool(ready())
    return True


class Lock:
    __slots__ = ("__weakref__", "_holder", "_waiters")

    def __init__(self) -> None:
        self._holder = NOBODY
        self._waiters: WaitQueue | None = None

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        # `engine.checkpoint`, written out: this is the guest's most frequent call.
        left = shared[POINTS_LEFT] = shared[POINTS_LEFT] - 1
        if left <= 0:
            call("preempt")
        if self._holder != NOBODY and not (blocking and self._wait(timeout)):
            return False
        self._holder = engine.current.id
        return True

    def _wait(self, timeout: float) -> bool:
        waiters = self._waiters = self._waiters or WaitQueue()
        return _wait_until(
            lambda: self._holder == NOBODY,
            lambda left: waiters.wait(left, self._holder, is_lock=True),
            None if timeout < 0 else timeout,
        )

    def __exit__(self, *_error: object) -> None:
        if self._holder == NOBODY:
            raise RuntimeError("release unlocked lock")
        self._holder = NOBODY
        if self._waiters is not None:
            self._waiters.wake()

    def locked(self) -> bool:
        return self._holder != NOBODY

    __enter__ = acquire
    release = __exit__


class RLock:
    def __init__(self) -> None:
        self._lock = Lock()
        self.depth = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._lock._holder != engine.current.id and not self._lock.acquire(blocking, timeout):
            return False
        self.depth += 1
        return True

    def __exit__(self, *_error: object) -> None:
        if self._lock._holder != engine.current.id:
            raise RuntimeError("cannot release un-acquired lock")
        self.depth -= 1
        if self.depth == 0:
            self._lock.release()

    __enter__ = acquire
    release = __exit__


class Condition:
    def __init__(self, lock: Lock | RLock | None = None) -> None:
        self._lock = lock or RLock()
        self._waiters = WaitQueue()
        self.acquire = self._lock.acquire
        self.release = self._lock.release

    def __enter__(self) -> bool:
        return self._lock.acquire()

    def __exit__(self, *_error: object) -> None:
        self._lock.release()

    def wait(self, timeout: float | None = None) -> bool:
        depth = self._lock.depth if isinstance(self._lock, RLock) else 1
        for _ in range(depth):
            self._lock.release()
        woken = self._waiters.wait(timeout)
        for _ in range(depth):
            self._lock.acquire()
        return woken

    def wait_for(self, predicate: Callable[[], Any], timeout: float | None = None) -> Any:
        return _wait_until(predicate, self.wait, timeout) and predicate()

    def notify(self, n: int = 1) -> None:
        self._waiters.wake(n)

    def notify_all(self) -> None:
        self._waiters.wake()


class Semaphore:
    def __init__(self, value: int = 1) -> None:
        self._value = value
        self._waiters = WaitQueue()

    def acquire(self, blocking: bool = True, timeout: float | None = None) -> bool:
        engine.checkpoint()
        if not _wait_until(lambda: self._value > 0, self._waiters.wait, timeout if blocking else 0):
            return False
        self._value -= 1
        return True

    def release(self, n: int = 1) -> None:
        self._value += n
        self._waiters.wake()

    def __exit__(self, *_error: object) -> None:
        self.release()

    __enter__ = acquire


class Event:
    def __init__(self) -> None:
        self._set = False
        self._waiters = WaitQueue()

    def is_set(self) -> bool:
        return self._set

    def set(self) -> None:
        self._set = True
        self._waiters.wake()

    def clear(self) -> None:
        self._set = False

    def wait(self, timeout: float | None = None) -> bool:
        return self._set or self._waiters.wait(timeout)


class Thread:
    def __init__(
        self,
        group: None = None,
        target: Callable[..., object] | None = None,
        name: str | None = None,
        args: Iterable[object] = (),
        kwargs: Mapping[str, object] | None = None,
        *,
        daemon: bool | None = None,
    ) -> None:
        self.name = name or "Thread"
        self.daemon = bool(daemon)
        self.ident: int | None = None
        self._work = target, args, kwargs or {}
        self._ended = False
        self._joiners = WaitQueue()

    def start(self) -> None:
        if self.ident is not None:
            raise RuntimeError("threads can only be started once")
        self.ident = spawn(self._bootstrap)

    def run(self) -> None:
        target, arguments, keywords = self._work
        if target is not None:
            target(*arguments, **keywords)

    def is_alive(self) -> bool:
        return self.ident is not None and not self._ended

    def join(self, timeout: float | None = None) -> None:
        if self.ident is None:
            raise RuntimeError("cannot join thread before it is started")
        if self is engine.current.thread:
            raise RuntimeError("cannot join current thread")
        if not self._ended:
            self._joiners.wait(timeout, self.ident)

    def _bootstrap(self) -> None:
        engine.current.thread = self
        try:
            self.run()
        except SystemExit:
            pass
        except engine.RunEnded:
            raise
        except BaseException as error:
            engine.current.inherited = stacks.stack_of_error(error)
            call("thread_died", self.name, f"{type(error).__name__}: {error}".encode(errors="replace"))
        self._ended = True
        self._joiners.wake()


class Timer(Thread):
    def __init__(
        self,
        interval: float,
        function: Callable[..., object],
        args: Iterable[object] | None = None,
        kwargs: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(target=function, args=args or (), kwargs=kwargs)
        self.interval = interval
        self.finished = Event()

    def cancel(self) -> None:
        self.finished.set()

    def run(self) -> None:
        if not self.finished.wait(self.interval):
            super().run()
        self.finished.set()


def current_thread() -> Thread:
    task = engine.current
    if task.thread is None:
        task.thread = Thread()
    thread: Thread = task.thread
    return thread


MODULES = [
    library_stand_in(
        "threading",
        Lock=Lock,
        RLock=RLock,
        Condition=Condition,
        Semaphore=Semaphore,
        Event=Event,
        Thread=Thread,
        Timer=Timer,
        current_thread=current_thread,
        get_ident=lambda: engine.current.id,
    )
]
