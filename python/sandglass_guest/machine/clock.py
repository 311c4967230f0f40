"""`time` and `datetime`, on the virtual clock."""

from __future__ import annotations

import ctypes
import datetime
import gc
import time as time_module
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .. import engine
from ..engine import CLOCK_OFFSET, NOW, call, shared
from .patching import after_each_run, refusing, replace, returning

# Every run begins at 2026-01-01 00:00:00 UTC.
EPOCH = 1_767_225_600
real_sleep = time_module.sleep
real_clock = time_module.clock_gettime

_MOST_READS_OF_ONE_MOMENT = 1000
_LONGEST_STEP = 0.1
_moment, _reads = -1, 0
_step = 0.0


def _now() -> int:
    """Code takes no simulated time, unless it keeps asking the time: then it waits for a later one."""
    global _moment, _reads, _step
    now = shared[NOW]
    if not engine.running:
        return now
    if now != _moment:
        _moment, _reads, _step = now, 0, 0.0
    elif (_reads := _reads + 1) > _MOST_READS_OF_ONE_MOMENT:
        step = min(2 * _step or 1e-6, _LONGEST_STEP)
        call("sleep", step, True)
        now = shared[NOW]
        _moment, _reads, _step = now, 0, step
    return now


def _forget_reads() -> None:
    global _moment
    _moment = -1


def time() -> float:
    return EPOCH + (_now() + shared[CLOCK_OFFSET]) / 1e6


def time_ns() -> int:
    return (EPOCH * 1_000_000 + _now() + shared[CLOCK_OFFSET]) * 1000


def monotonic() -> float:
    return _now() / 1e6


def monotonic_ns() -> int:
    return _now() * 1000


def sleep(seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    call("sleep", float(seconds), False)


def _now_by_default(convert: Callable[[float], Any]) -> Any:
    def converted(seconds: float | None = None) -> object:
        return convert(time() if seconds is None else seconds)

    return staticmethod(converted)


def _set_class_methods(kind: type, **methods: Callable[..., object]) -> None:
    """Changes a type that is written in C. A subclass would not do, since C extensions make the original."""
    gc.get_referents(vars(kind))[0].update({name: classmethod(each) for name, each in methods.items()})
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def install() -> None:
    after_each_run.append(_forget_reads)
    strftime, asctime, localtime = time_module.strftime, time_module.asctime, time_module.localtime
    wall_clocks = (time_module.CLOCK_REALTIME, time_module.CLOCK_TAI)
    replace(time_module, **dict.fromkeys(("process_time", "thread_time"), returning(0.0)))
    replace(time_module, **dict.fromkeys(("process_time_ns", "thread_time_ns"), returning(0)))
    # Like the built-in functions, these must not become methods when a class keeps one.
    replace(
        time_module,
        time=staticmethod(time),
        time_ns=staticmethod(time_ns),
        monotonic=staticmethod(monotonic),
        monotonic_ns=staticmethod(monotonic_ns),
        perf_counter=staticmethod(monotonic),
        perf_counter_ns=staticmethod(monotonic_ns),
        sleep=staticmethod(sleep),
        clock_gettime=lambda clock: time() if clock in wall_clocks else monotonic(),
        clock_gettime_ns=lambda clock: time_ns() if clock in wall_clocks else monotonic_ns(),
        clock_settime=refusing("time.clock_settime"),
        get_clock_info=lambda name: SimpleNamespace(
            adjustable=name == "time", implementation="sandglass", monotonic=name != "time", resolution=5e-7
        ),
        gmtime=_now_by_default(time_module.gmtime),
        localtime=_now_by_default(localtime),
        ctime=_now_by_default(time_module.ctime),
        strftime=lambda pattern, moment=None: strftime(
            pattern, localtime(time()) if moment is None else moment
        ),
        asctime=lambda moment=None: asctime(localtime(time()) if moment is None else moment),
    )
    _set_class_methods(datetime.date, today=lambda cls: cls.fromtimestamp(time()))
    _set_class_methods(
        datetime.datetime,
        now=lambda cls, tz=None: cls.fromtimestamp(time(), tz),
        utcnow=lambda cls: cls.fromtimestamp(time(), datetime.UTC).replace(tzinfo=None),
    )
