"""Files that are open, and their locks."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import termios
from typing import Any

from .. import engine
from ..engine import ask, call
from ..refusal import refuse
from ..servers import shell, transfers
from . import clock, descriptors
from .descriptors import Description, error, make_stat
from .disk import Node


class OpenFile(Description):
    def __init__(self, path: str, node: Node, flags: int) -> None:
        self.path = path
        self.node = node
        self.flags = flags
        self.position = 0
        self.lock_number: int | None = None
        self.closed = False

    def read(self, size: int) -> bytes:
        if self.flags & os.O_ACCMODE == os.O_WRONLY:
            raise error(errno.EBADF)
        if self.node.is_directory():
            raise error(errno.EISDIR)
        data = bytes(self.node.data[self.position : self.position + size])
        self.position += len(data)
        return data

    def write(self, data: bytes) -> int:
        start = len(self.node.data) if self.flags & os.O_APPEND else self.position
        self.truncate(max(start, len(self.node.data)))
        self.position = start + len(data)
        self.node.data[start : self.position] = data
        return len(data)

    def truncate(self, size: int) -> None:
        if self.flags & os.O_ACCMODE == os.O_RDONLY:
            raise error(errno.EBADF)
        content = self.node.data
        content[size:] = b""
        content += bytes(size - len(content))
        self.node.changed_ns = clock.time_ns()
        engine.current.life.disk.changes += 1

    def seek(self, offset: int, whence: int) -> int:
        position = offset + (0, self.position, self.node.stat().st_size)[whence]
        if position < 0:
            raise error(errno.EINVAL)
        self.position = position
        return int(position)

    def stat(self) -> Any:
        return self.node.stat()

    def unlock(self) -> None:
        number, self.lock_number = self.lock_number, None
        if number is not None and engine.running:
            call("unlock_file", number)

    def close(self) -> None:
        self.closed = True
        self.unlock()


def _io_error(_status: str) -> OSError:
    return error(errno.EIO)


class SandboxFile(OpenFile):
    """A file in a sandbox that is a directory of the host. A write is also a request to that sandbox."""

    def write(self, data: bytes) -> int:
        address = ask("directory", shell.sandbox_directory(self.path))
        if (status := call("request", "file write", address, None)) != "ok":
            raise _io_error(status)
        return super().write(data)


class DownloadedFile(Description):
    """The file that a download fetches from such a sandbox. The workload makes it, so it is on no disk."""

    def __init__(self, directory: str) -> None:
        file = transfers.Download(ask("directory", directory), None, _io_error)
        self._size, self._chunks = file.size, file.chunks()
        self._left = b""

    def read(self, size: int) -> bytes:
        self._left = self._left or next(self._chunks, b"")
        taken, self._left = self._left[:size], self._left[size:]
        return taken

    def stat(self) -> os.stat_result:
        return make_stat(stat.S_IFREG | 0o644, 0, 1, self._size, 0)


def _lock(target: Any, operation: int, owner: str) -> None:
    """The engine tells locks apart by a number. `owner` is what one is counted for."""
    file = descriptors.find(target)
    if operation & fcntl.LOCK_UN:
        file.unlock()
        return
    if operation & fcntl.LOCK_SH:
        refuse("a shared file lock")
    life = engine.current.life
    if life.process >= 0:
        refuse("a file lock in a server")
    counters = life.memory.counters
    number = file.lock_number or counters.get(owner) or life.count("file lock")
    if owner:
        counters[owner] = number
    # A lock is on the file, so once that is removed or replaced, others no longer wait for it.
    name = f"{file.node.inode}:{file.path}"
    if not call("lock_file", name, number, not operation & fcntl.LOCK_NB):
        raise error(errno.EAGAIN)
    file.lock_number = number
    # Another thread may have closed the file while this one waited.
    if file.closed:
        file.unlock()


def flock(target: Any, operation: int) -> None:
    _lock(target, operation, "")


def lockf(target: Any, operation: int, length: int = 0, start: int = 0, _whence: int = 0) -> None:
    """Such a lock is the process's, so its threads do not shut each other out."""
    if length or start:
        refuse("a lock on a part of a file")
    _lock(target, operation, f"lockf {descriptors.find(target).path}")


def control(target: Any, command: int, argument: Any = 0) -> int:
    description = descriptors.find(target)
    if command == fcntl.F_SETFL:
        description.blocking = not argument & os.O_NONBLOCK
    elif command == fcntl.F_GETFL:
        return getattr(description, "flags", os.O_RDWR) | (0 if description.blocking else os.O_NONBLOCK)
    elif command not in (fcntl.F_GETFD, fcntl.F_SETFD):
        refuse(f"fcntl.fcntl with the command {command}")
    return 0


def control_device(_target: Any, request: int, *_arguments: object) -> int:
    """A gateway has no terminal."""
    if request not in (termios.TIOCGWINSZ, termios.TCGETS, termios.TIOCGPGRP):
        refuse(f"fcntl.ioctl with the request {request:#x}")
    raise error(errno.ENOTTY)
