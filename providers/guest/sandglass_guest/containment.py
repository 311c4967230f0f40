"""Backstops for a guest that gets past the stand-ins, or never calls them. Not a security boundary."""

from __future__ import annotations

import builtins
import gc
import io
import os
import signal
import socket
import subprocess
import sys
import threading
import warnings
from types import FrameType
from typing import Any

from . import engine
from .refusal import fail

SPIN_SECONDS = 5
_MOST_CPU_SECONDS_IN_A_RUN = 300

# An audit hook would see more, but costs a sixth of the guest's speed.
_REAL_EFFECTS: list[tuple[Any, str]] = [
    (os, "system fork execv execve posix_spawn kill"),
    (
        os,
        "open remove unlink rename replace mkdir rmdir chmod symlink",
    ),
    (socket, "getaddrinfo"),
    (socket.socket, "__init__"),
    (subprocess.Popen, "__init__"),
    (threading.Thread, "start"),
]

_exchanges_seen = 0
_silent_seconds = 0


def _in_guest() -> bool:
    return engine.running and engine.current is not engine.dispatcher


def _forbid(owner: Any, name: str) -> None:
    label = f"{owner.__name__}.{name}".removesuffix(".__init__")
    setattr(owner, name, lambda *_arguments, **_keywords: fail(f"refused: a real {label} on this machine"))


def _forbid_writing() -> None:
    real_open = builtins.open

    def open_to_read(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        if mode.strip("rbt"):
            fail(f"refused: a real write to {file} on this machine")
        return real_open(file, mode, *arguments, **keywords)

    builtins.open = io.open = open_to_read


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
    for owner, names in _REAL_EFFECTS:
        for name in names.split():
            _forbid(owner, name)
    _forbid_writing()
