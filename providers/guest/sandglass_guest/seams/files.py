"""`open`, `fcntl` and `pathlib`."""

from __future__ import annotations

import errno
import fcntl
from typing import Any

from .. import engine
from ..engine import call
from ..refusal import Partial, library_stand_in, refuse
from . import shell
from .disk import absolute, disk
from .paths import Path

__all__ = ["MODULES", "disk", "file_size", "open_file"]


class File(Partial):
    def __init__(self, path: str, mode: str) -> None:
        self.name = path
        self.closed = False
        self.locked = False
        self._binary = "b" in mode
        self._position = 0
        self._sandbox = _sandbox_address(path)
        self._descriptor = engine.current.life.new_descriptor(self)
        if self._sandbox is not None:
            return
        if "x" in mode and disk.is_file(path):
            raise FileExistsError(errno.EEXIST, "File exists", path)
        if "r" in mode:
            disk.read(path)
        else:
            disk.write(path, disk.files.get(path, b"") if "a" in mode else b"")

    def fileno(self) -> int:
        return self._descriptor

    def read(self, size: int = -1) -> bytes | str:
        if self._sandbox is not None and self._position == 0 and size < 0:
            data = b"".join(shell.Download(self._sandbox, None, _io_error).chunks())
        elif self._sandbox is not None:
            refuse("reading a sandbox's file in parts")
        else:
            data = disk.read(self.name)[self._position : None if size < 0 else self._position + size]
        self._position += len(data)
        return data if self._binary else data.decode()

    def write(self, data: bytes | str) -> int:
        if self._sandbox is None:
            disk.write(self.name, disk.read(self.name) + (data.encode() if isinstance(data, str) else data))
        elif (status := call("request", "file write", self._sandbox, None)) != "ok":
            raise _io_error(status)
        return len(data)

    def flush(self) -> None:
        """Writes are not buffered."""

    def close(self) -> None:
        self.closed = True
        self.unlock()

    def unlock(self) -> None:
        if self.locked:
            self.locked = False
            call("unlock_file", self._descriptor)

    def __enter__(self) -> File:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


def _io_error(_status: str) -> OSError:
    return OSError(errno.EIO, "Input/output error")


def _sandbox_address(path: str) -> int | None:
    directory = disk.sandbox_of(path)
    return None if directory is None else int(call("directory", directory))


def open_file(path: object, mode: str = "r", *_arguments: object, **_options: object) -> File:
    return File(absolute(path), mode)


def file_size(path: object) -> int:
    address = _sandbox_address(absolute(path))
    return (
        len(disk.read(absolute(path))) if address is None else shell.Download(address, None, _io_error).size
    )


def flock(target: Any, operation: int) -> None:
    descriptor = target if isinstance(target, int) else target.fileno()
    file = engine.current.life.descriptors[descriptor]
    if file.closed:
        raise ValueError("I/O operation on closed file")
    if operation & fcntl.LOCK_UN:
        file.unlock()
        return
    if operation & fcntl.LOCK_SH:
        refuse("a shared flock")
    if not call("lock_file", file.name, descriptor, not operation & fcntl.LOCK_NB):
        raise BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")
    file.locked = True
    # Another thread may have closed the file while this one waited.
    if file.closed:
        file.unlock()


MODULES = [
    library_stand_in("fcntl", flock=flock),
    library_stand_in("pathlib", "PurePath", "PurePosixPath", "PureWindowsPath", Path=Path),
]
