"""`_thread`'s locks. Taking one that the code under test has made is a scheduling point."""

from __future__ import annotations

import _thread
import sys
from types import CodeType, FrameType

from .. import engine, stacks
from ..engine import NOBODY, NOW, POINTS_LEFT, Task, call, shared
from ..tasks import WaitQueue

# The standard library's functions that make a lock on behalf of their caller.
makers: set[CodeType] = set()
# The task that launches the steps, which waits for no lock.
_SOMEONE_ELSE = 0


def _is_made_by_guest(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_code in makers:
        frame = frame.f_back
    return frame is not None and stacks.is_guest(frame)


def _check(blocking: bool, timeout: float) -> None:
    if not blocking:
        raise ValueError("can't specify a timeout for a non-blocking call")
    if timeout < 0:
        raise ValueError("timeout value must be a non-negative number")
    if timeout > _thread.TIMEOUT_MAX:
        raise OverflowError("timeout value is too large")


class Lock:
    __slots__ = ("__weakref__", "_holder", "_is_point", "_is_shared", "_job", "_waiters")
    # Whether a wait for it is a wait for its holder, and so can be part of a deadlock.
    _has_owner = True
    _is_mutex = True

    def __init__(self) -> None:
        self._holder: Task | None = None
        self._waiters: WaitQueue | None = None
        self._job = 0
        self._is_shared = False
        self._is_point = _is_made_by_guest(sys._getframe(1))

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if timeout != -1:
            _check(blocking, timeout)
        if self._is_point:
            # `engine.checkpoint`, written out: this is the guest's most frequent call.
            left = shared[POINTS_LEFT] = shared[POINTS_LEFT] - 1
            if left <= 0:
                call("preempt")
        if self._holder is not None and not self._wait(timeout if blocking else 0):
            return False
        holder = self._holder = engine.current
        self._job = holder.jobs_done
        return True

    def _wait(self, timeout: float) -> bool:
        deadline = shared[NOW] / 1e6 + timeout
        left = None if timeout < 0 else timeout
        while (holder := self._holder) is not None:
            if holder.life is not engine.current.life:
                # It is a shared module's, and another process would have one of its own.
                self._is_shared = True
                break
            if left is not None and left <= 0:
                return False
            waiters = self._waiters = self._waiters or WaitQueue()
            # A pool's thread may have taken it for a coroutine, say, and gone on to other work.
            owner = holder.id if holder.jobs_done == self._job else _SOMEONE_ELSE
            if not waiters.wait(left, owner if self._has_owner else NOBODY, self._is_mutex):
                return self._holder is None
            left = None if left is None else deadline - shared[NOW] / 1e6
        return True

    def __exit__(self, *_error: object) -> None:
        if self._holder is None and not self._is_shared:
            raise RuntimeError("release unlocked lock")
        self._holder = None
        if self._waiters is not None:
            self._waiters.wake()

    def locked(self) -> bool:
        return self._holder is not None

    def _at_fork_reinit(self) -> None:
        self._holder = None

    def __repr__(self) -> str:
        return f"<{'locked' if self.locked() else 'unlocked'} _thread.lock object at 0x0>"

    __enter__ = acquire
    release = __exit__
    # `Condition` would otherwise find out by trying to take it, which is a scheduling point.
    _is_owned = locked


class Signal(Lock):
    """A lock that one thread waits on until another releases it, as inside a `Condition`."""

    __slots__ = ()
    _has_owner = False

    def __init__(self) -> None:
        self._holder = self._waiters = None
        self._job = 0
        self._is_shared = self._is_point = False


class Sentinel(Signal):
    """Held by a thread until it ends."""

    __slots__ = ()
    _has_owner = True
    _is_mutex = False


class RLock:
    __slots__ = ("__weakref__", "_count", "_lock")

    def __init__(self) -> None:
        self._lock = Lock()
        self._lock._is_point = _is_made_by_guest(sys._getframe(1))
        self._count = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._is_owned():
            if timeout != -1:
                _check(blocking, timeout)
            self._count += 1
        elif self._lock.acquire(blocking, timeout):
            self._count = 1
        else:
            return False
        return True

    def __exit__(self, *_error: object) -> None:
        if not self._is_owned():
            if self._lock._is_shared:
                return
            raise RuntimeError("cannot release un-acquired lock")
        self._count -= 1
        if self._count == 0:
            self._lock.release()

    def _is_owned(self) -> bool:
        holder = self._lock._holder
        return (
            holder is not None and holder.ident == engine.current.ident and holder.life is engine.current.life
        )

    def _release_save(self) -> int:
        count, self._count = self._count, 1
        self.release()
        return count

    def _acquire_restore(self, count: int) -> None:
        self._lock.acquire()
        self._count = count

    def _recursion_count(self) -> int:
        return self._count if self._is_owned() else 0

    def locked(self) -> bool:
        return self._lock.locked()

    def _at_fork_reinit(self) -> None:
        self._lock._holder = None

    def __repr__(self) -> str:
        holder = self._lock._holder
        state = f"owner={holder.ident} count={self._count}" if holder else "owner=0 count=0"
        return f"<{'locked' if holder else 'unlocked'} _thread.RLock object {state} at 0x0>"

    __enter__ = acquire
    release = __exit__
