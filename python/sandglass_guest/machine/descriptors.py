"""A life's open files, pipes and sockets."""

from __future__ import annotations

import errno
import os
import stat
from functools import lru_cache
from typing import Any

from .. import engine
from ..tasks import WaitQueue

_FIRST = 3
_MOST = 65536


def error(code: int, *names: Any) -> OSError:
    return OSError(code, os.strerror(code), *((names[0], None, *names[1:]) if names else ()))


def pollers() -> WaitQueue:
    """The life's tasks in `select`. They are woken whenever anything may have become ready."""
    life = engine.current.life
    queue: WaitQueue = life.pollers or WaitQueue()
    life.pollers = queue
    return queue


class Description:
    """What one or more descriptors stand for. By itself it is /dev/null."""

    kind: int = stat.S_IFCHR
    blocking = True
    references = 0

    def read(self, size: int) -> bytes:
        return b""

    def write(self, data: bytes) -> int:
        return len(data)

    def can_read(self) -> bool:
        return True

    def can_write(self) -> bool:
        return True

    def seek(self, offset: int, whence: int) -> int:
        if self.kind != stat.S_IFCHR:
            raise error(errno.ESPIPE)
        return 0

    def stat(self) -> os.stat_result:
        return make_stat(self.kind | 0o666, 0, 1, 0, 0)

    def close(self) -> None:
        """Called when its last descriptor is closed."""

    def release(self) -> None:
        self.references -= 1
        if self.references == 0:
            self.close()


@lru_cache(maxsize=1024)
def make_stat(mode: int, inode: int, links: int, size: int, changed_ns: int) -> os.stat_result:
    seconds = changed_ns / 1e9
    times = (*[int(seconds)] * 3, *[seconds] * 3, *[changed_ns] * 3)
    return os.stat_result((mode, inode, 1, links, 0, 0, size, *times, 4096, (size + 511) // 512, 0))


class Channel:
    """Bytes on their way in one direction."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.ended = False
        self.abandoned = False
        self.failure: int | None = None
        self._readers = WaitQueue()

    def is_ready(self) -> bool:
        return bool(self.data) or self.ended

    def put(self, data: bytes) -> None:
        self.data += data
        self._readers.wake()
        pollers().wake()

    def end(self, failure: int | None = None) -> None:
        self.ended = True
        self.failure = failure
        self.put(b"")

    def take(self, size: int, timeout: float | None, peek: bool = False) -> bytes:
        """With a timeout of zero, it does not block."""
        if not self._readers.wait_until(self.is_ready, timeout, exact=True):
            raise TimeoutError("timed out") if timeout else error(errno.EAGAIN)
        if not self.data and self.failure is not None:
            failure, self.failure = self.failure, None
            raise error(failure)
        taken = bytes(self.data[:size])
        if not peek:
            del self.data[:size]
        return taken


class ReadingEnd(Description):
    kind = stat.S_IFIFO

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    def read(self, size: int) -> bytes:
        return self.channel.take(size, None if self.blocking else 0)

    def can_read(self) -> bool:
        return self.channel.is_ready()

    def close(self) -> None:
        self.channel.abandoned = True
        pollers().wake()


class WritingEnd(ReadingEnd):
    """A pipe has no limit, so a write never blocks."""

    def write(self, data: bytes) -> int:
        if self.channel.abandoned:
            raise error(errno.EPIPE)
        self.channel.put(data)
        return len(data)

    def can_read(self) -> bool:
        return self.channel.abandoned

    def close(self) -> None:
        self.channel.end()


_STANDARD = Description()


def add(description: Description) -> int:
    table = engine.current.life.descriptors
    number = _FIRST
    while number in table:
        number += 1
    if number >= _MOST:
        raise error(errno.EMFILE)
    table[number] = description
    description.references += 1
    return number


def find(descriptor: Any) -> Any:
    number = descriptor if isinstance(descriptor, int) else descriptor.fileno()
    found = engine.current.life.descriptors.get(number)
    if found is None and not 0 <= number < _FIRST:
        raise error(errno.EBADF)
    return found or _STANDARD


def close(descriptor: int) -> None:
    if find(descriptor) is not _STANDARD:
        engine.current.life.descriptors.pop(descriptor).release()


def pipe(_flags: int = 0) -> tuple[int, int]:
    channel = Channel()
    return add(ReadingEnd(channel)), add(WritingEnd(channel))
