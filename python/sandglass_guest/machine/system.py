"""The process and its machine: identity, environment, signals and exit handlers."""

from __future__ import annotations

import atexit
import os
import posix
import sys
import weakref
from collections.abc import Callable
from types import BuiltinFunctionType
from typing import Any

import _signal

from .. import engine
from ..loading.libraries import when_imported
from ..refusal import USE_A_THREAD, fail
from .patching import after_each_run, refusing, replace, returning

PROCESS_ID = 1
CORES = 32
real_signal, real_setitimer, real_signal_thread = _signal.signal, _signal.setitimer, _signal.pthread_kill

_HARMLESS = frozenset(
    "WCOREDUMP WEXITSTATUS WIFCONTINUED WIFEXITED WIFSIGNALED WIFSTOPPED WSTOPSIG WTERMSIG confstr "
    "device_encoding fspath major makedev minor strerror waitstatus_to_exitcode".split()
)
# Without these, the standard library takes a plainer way.
_ABSENT = (
    "copy_file_range eventfd fwalk getxattr listxattr memfd_create pidfd_open posix_spawn posix_spawnp "
    "removexattr sendfile setxattr splice"
).split()
_SIGNAL_CALLS = "alarm pause pthread_kill raise_signal setitimer sigtimedwait sigwait sigwaitinfo".split()


def _register(function: Callable[..., object], /, *arguments: object, **keywords: object) -> object:
    engine.current.life.memory.exit_handlers.append((function, arguments, keywords))
    return function


def _unregister(function: object) -> None:
    handlers = engine.current.life.memory.exit_handlers
    handlers[:] = [each for each in handlers if each[0] != function]


def _get_handler(number: int) -> object:
    default = _signal.default_int_handler if number == _signal.SIGINT else _signal.SIG_DFL
    return engine.current.life.memory.signal_handlers.get(number, default)


def _set_handler(number: int, handler: object) -> object:
    if not engine.current.may_set_handlers:
        raise ValueError("signal only works in main thread of the main interpreter")
    previous = _get_handler(number)
    engine.current.life.memory.signal_handlers[number] = handler
    return previous


def _uname() -> os.uname_result:
    return os.uname_result(("Linux", engine.current.life.hostname, "6.1.0", "#1 SMP", "x86_64"))


def _no_terminal(*_arguments: object) -> None:
    raise OSError(25, "Inappropriate ioctl for device")


def _adapt_platform(platform: Any) -> None:
    replace(platform, uname=lambda: platform.uname_result(*_uname()), processor=returning(""))
    replace(platform.uname_result, processor="")


def _adapt_temporary_files(tempfile: Any) -> None:
    after_each_run.append(lambda: replace(tempfile, _name_sequence=None, tempdir=None))


def install() -> None:
    # The other parts replace those that they model.
    for name, value in list(vars(os).items()):
        if isinstance(value, BuiltinFunctionType) and hasattr(posix, name) and name not in _HARMLESS:
            setattr(os, name, refusing(f"os.{name}"))
    for name in _ABSENT:
        vars(os).pop(name, None)
    replace(
        os,
        **dict.fromkeys(("getuid", "geteuid", "getgid", "getegid", "getppid"), returning(0)),
        **dict.fromkeys(("putenv", "unsetenv", "register_at_fork", "sched_yield", "sync"), returning(None)),
        getpid=returning(PROCESS_ID),
        getgroups=lambda: [0],
        getlogin=returning("root"),
        cpu_count=returning(CORES),
        sched_getaffinity=lambda _process: set(range(CORES)),
        getloadavg=returning((0.0, 0.0, 0.0)),
        times=returning(os.times_result((0.0,) * 5)),
        sysconf=lambda name: CORES if "NPROCESSORS" in str(name) else posix.sysconf(name),
        uname=_uname,
        get_terminal_size=_no_terminal,
        _exit=lambda code: fail(f"the guest ended its process with os._exit({code})"),
        fork=refusing("os.fork", USE_A_THREAD),
    )
    environment: Any = os.environ
    environment._data = engine.library.memory.environment
    for view in (os.environ, os.environb):
        engine.keep_per_life(vars(view), "_data", lambda life: life.memory.environment)

    replace(atexit, register=_register, unregister=_unregister)
    replace(weakref.finalize, _registered_with_atexit=True)
    replace(
        _signal,
        signal=_set_handler,
        getsignal=_get_handler,
        set_wakeup_fd=returning(-1),
        siginterrupt=returning(None),
        pthread_sigmask=lambda _how, _signals: set(),
        **{name: refusing(f"signal.{name}") for name in _SIGNAL_CALLS},
    )
    sys.argv[1:] = []

    when_imported("platform", _adapt_platform)
    when_imported("tempfile", _adapt_temporary_files)
    one_process = refusing("multiprocessing", USE_A_THREAD)
    when_imported("multiprocessing.process", lambda module: replace(module.BaseProcess, start=one_process))
    when_imported("multiprocessing.synchronize", lambda module: replace(module.SemLock, __init__=one_process))
