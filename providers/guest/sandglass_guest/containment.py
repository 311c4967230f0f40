"""Backstops for a guest that gets past the stand-ins, or never calls them. Not a security boundary."""

from __future__ import annotations

import gc
import os
import signal
import sys
import warnings
from types import FrameType
from typing import Any

from . import engine
from .refusal import fail

SPIN_SECONDS = 5
_MOST_CPU_SECONDS_IN_A_RUN = 300

_REAL_EFFECTS = frozenset(
    "open socket.bind socket.connect socket.getaddrinfo socket.sendto subprocess.Popen os.system os.exec "
    "os.fork os.posix_spawn os.kill os.remove os.rename os.mkdir os.rmdir os.chmod os.symlink os.link "
    "os.truncate shutil.rmtree _thread.start_new_thread _thread.start_joinable_thread".split()
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT

_exchanges_seen = 0
_silent_seconds = 0


def _in_guest() -> bool:
    return engine.running and engine.current is not engine.dispatcher


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _REAL_EFFECTS and engine.current is not engine.dispatcher:
        if event != "open" or arguments[2] & _WRITING:
            fail(f"refused: a real {event} on this machine")


def _on_cpu_second(_signal: int, _frame: FrameType | None) -> None:
    global _exchanges_seen, _silent_seconds
    _silent_seconds = _silent_seconds + 1 if engine.exchanges == _exchanges_seen and _in_guest() else 0
    _exchanges_seen = engine.exchanges
    if _silent_seconds >= SPIN_SECONDS:
        fail(f"the guest spins: {SPIN_SECONDS} s of CPU time without blocking")


def limit_run() -> None:
    """Ends the process if this run spins where no Python signal handler can interrupt it."""
    signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_SECONDS_IN_A_RUN)


def install() -> None:
    # Finalizers must not run at moments that depend on earlier runs, so garbage waits for a run's end.
    gc.disable()
    gc.freeze()
    # What is left of an ended run complains as it is collected.
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda _unraisable: None
    signal.signal(signal.SIGVTALRM, _on_cpu_second)
    signal.setitimer(signal.ITIMER_VIRTUAL, 1, 1)
    sys.addaudithook(_audit)
