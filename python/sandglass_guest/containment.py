"""Backstops for a guest that gets past the simulated machine, or never calls it. Not a security boundary."""

from __future__ import annotations

import ctypes
import gc
import posix
import resource
import signal
import sys
import time
import warnings
from types import FrameType

from . import engine, stacks
from .machine import clock, system
from .machine.threads import real_thread
from .refusal import fail

SPIN_SECONDS = 5
_BLOCKED_SECONDS = 10
_MOST_CPU_SECONDS_IN_A_RUN = 300
_MOST_BYTES = 3 << 30
_SUPPLY = "An adapter can put a function of its own in its place, with sandglass.supply_module."
_BLOCKS = f"not modelled: a call into C that blocks, here for {_BLOCKED_SECONDS} s of real time\n{_SUPPLY}"

_exchanges_seen = 0
_silent_seconds = 0


def _in_guest() -> bool:
    return engine.running and engine.current is not engine.dispatcher


def _on_cpu_second(_signal: int, _frame: FrameType | None) -> None:
    global _exchanges_seen, _silent_seconds
    _silent_seconds = _silent_seconds + 1 if engine.exchanges == _exchanges_seen and _in_guest() else 0
    _exchanges_seen = engine.exchanges
    if _silent_seconds >= SPIN_SECONDS:
        engine.call("spin", f"the guest spins: {SPIN_SECONDS} s of CPU time without blocking")


def _on_no_memory(_signal: int, _frame: FrameType | None) -> None:
    # The report needs some too.
    resource.setrlimit(resource.RLIMIT_DATA, (resource.getrlimit(resource.RLIMIT_DATA)[1],) * 2)
    fail("the guest is out of memory")


def _on_real_effect(_signal: int, _frame: FrameType | None) -> None:
    # A library may try for a cache or a helper program as it loads, and does without.
    if engine.running:
        fail(f"refused: code in C reached for a real socket, file or process\n{_SUPPLY}")


def _watch_for_blocking(main_thread: int) -> None:
    """Runs on a real thread. The engine keeps the interpreter's lock, so this never sees it at work."""
    main_clock = time.pthread_getcpuclockid(main_thread)
    last_seen, idle_seconds = None, 0
    while idle_seconds < 2 * _BLOCKED_SECONDS:
        clock.real_sleep(1)
        progress = engine.exchanges, clock.real_clock(main_clock)
        idle_seconds = idle_seconds + 1 if progress == last_seen and _in_guest() else 0
        last_seen = progress
        if idle_seconds == _BLOCKED_SECONDS:
            system.real_signal_thread(main_thread, signal.SIGALRM)
    posix.write(2, f"{_BLOCKS}\n{stacks.format_frames(sys._current_frames()[main_thread])}\n".encode())
    posix._exit(1)


def limit_run() -> None:
    """Ends the process if this run spins where no Python signal handler can interrupt it."""
    system.real_setitimer(signal.ITIMER_PROF, _MOST_CPU_SECONDS_IN_A_RUN)


def install(library: str) -> None:
    # Finalizers must not run at moments that depend on earlier runs, so garbage waits for a run's end.
    gc.disable()
    gc.freeze()
    vars(gc).update(enable=lambda: None)
    # What is left of an ended run complains as it is collected.
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda _unraisable: None
    sys.dont_write_bytecode = True
    system.real_signal(signal.SIGVTALRM, _on_cpu_second)
    system.real_signal(signal.SIGALRM, lambda _signal, _frame: fail(_BLOCKS))
    system.real_signal(signal.SIGUSR1, _on_no_memory)
    system.real_signal(signal.SIGUSR2, _on_real_effect)
    system.real_setitimer(signal.ITIMER_VIRTUAL, 1, 1)
    real_thread.start_new_thread(_watch_for_blocking, (real_thread.get_ident(),))
    # AddressSanitizer has reserved terabytes by now.
    if not hasattr(ctypes.pythonapi, "__asan_init"):
        allowed, most = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(
            resource.RLIMIT_DATA, (allowed if 0 < allowed < _MOST_BYTES else _MOST_BYTES, most)
        )
    ctypes.PyDLL(library).sandglass_contain()
