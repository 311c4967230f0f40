"""The system calls of the real SQLite, led to files in memory. Its locks and journals work as ever."""

from __future__ import annotations

import ctypes
import errno
import posix
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any

from . import clock
from .patching import after_each_run

_MILLISECONDS_BEFORE_1970 = 210_866_760_000_000
_SUFFIXES = (b"", b"-journal", b"-wal", b"-shm")
_LIBC = ctypes.CDLL(None, use_errno=True)

# A descriptor for each of the run's files, by the name that SQLite has for it.
descriptors: dict[bytes, int] = {}
# In seconds: how long it has asked to sleep, which takes no time.
slept = [0.0]
_kept: list[object] = []


class _FileSystem(ctypes.Structure):
    """`sqlite3_vfs`."""

    _fields_ = [
        *((name, c_int) for name in ("version", "file_size", "longest_path")),
        *((name, c_void_p) for name in "next name data open delete access full_path".split()),
        *((name, c_void_p) for name in "load load_error symbol unload randomness sleep".split()),
        *((name, c_void_p) for name in ("day", "last_error", "milliseconds")),
        ("set_call", CFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p)),
        ("get_call", CFUNCTYPE(c_void_p, c_void_p, c_char_p)),
    ]


def add_file(name: bytes, content: bytes = b"") -> None:
    descriptors[name] = _LIBC.memfd_create(b"database", 0)
    posix.write(descriptors[name], content)


def content_of(name: bytes) -> bytes:
    return posix.pread(descriptors[name], posix.fstat(descriptors[name]).st_size, 0)


def copy_database(name: bytes, new_name: bytes) -> None:
    """As a crash would leave it, so that whoever opens the copy finds what was committed."""
    for suffix in _SUFFIXES:
        if name + suffix in descriptors and suffix != b"-shm":
            add_file(new_name + suffix, content_of(name + suffix))


def remove_database(name: bytes) -> None:
    for suffix in _SUFFIXES:
        _unlink(name + suffix)


def _missing() -> int:
    ctypes.set_errno(errno.ENOENT)
    return -1


def _open(name: bytes, flags: int, _mode: int) -> int:
    if name not in descriptors and flags & posix.O_CREAT:
        add_file(name)
    return posix.dup(descriptors[name]) if name in descriptors else _missing()


def _unlink(name: bytes) -> int:
    if name not in descriptors:
        return _missing()
    posix.close(descriptors.pop(name))
    return 0


def _sleep(_system: int, microseconds: int) -> int:
    slept[0] += microseconds / 1e6
    return microseconds


def _tell_time(_system: int, milliseconds: Any) -> int:
    milliseconds[0] = _MILLISECONDS_BEFORE_1970 + clock.time_ns() // 10**6
    return 0


def _fill(_system: int, size: int, buffer: int) -> int:
    ctypes.memset(buffer, 0, size)
    return size


def _pointer_to(function: Callable[..., int], *takes: Any) -> c_void_p:
    _kept.append(callback := CFUNCTYPE(c_int, *takes, use_errno=True)(function))
    return ctypes.cast(callback, c_void_p)


def take_over(library_file: str | None) -> None:
    library = ctypes.CDLL(library_file)
    library.sqlite3_vfs_find.restype = POINTER(_FileSystem)
    pointer = library.sqlite3_vfs_find(None)
    system = pointer.contents
    describe = CFUNCTYPE(c_int, c_int, c_void_p)(system.get_call(pointer, b"fstat"))

    def stat(name: bytes, facts: int) -> int:
        return int(describe(descriptors[name], facts)) if name in descriptors else _missing()

    for name, call in {
        b"open": _pointer_to(_open, c_char_p, c_int, c_int),
        b"access": _pointer_to(lambda name, _how: 0 if name in descriptors else _missing(), c_char_p, c_int),
        b"stat": _pointer_to(stat, c_char_p, c_void_p),
        b"unlink": _pointer_to(_unlink, c_char_p),
        # It asks only in order to flush a folder, and does without.
        b"openDirectory": _pointer_to(lambda _name, _descriptor: 1, c_char_p, c_void_p),
    }.items():
        system.set_call(pointer, name, call)
    system.sleep = _pointer_to(_sleep, c_void_p, c_int)
    system.milliseconds = _pointer_to(_tell_time, c_void_p, POINTER(c_int64))
    system.randomness = _pointer_to(_fill, c_void_p, c_int, c_void_p)

    def start_afresh() -> None:
        for name in list(descriptors):
            _unlink(name)
        library.sqlite3_randomness(0, None)

    after_each_run.append(start_afresh)
