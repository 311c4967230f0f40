"""Files on their way into a fake sandbox and out of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from .. import engine
from ..contents import files
from ..engine import ask, call
from ..tasks import caller_served

_SCAN_SIZE = 1 << 16
# Makes the SDK's exception for a status.
ErrorFor = Callable[[str], Exception]


def is_downloading() -> bool:
    return engine.current.life.calling.get(caller_served()) == "download"


def reach(request: str, address: int, timeout: float | None, error_for: ErrorFor) -> files.Contents:
    if (status := call("request", request, address, timeout)) != "ok":
        raise error_for(status)
    return files.last_reached()[1]


def write(address: int, path: str, content: Any, timeout: float | None, error_for: ErrorFor) -> None:
    """`content` is text, bytes or an open file."""
    data = content.read() if hasattr(content, "read") else content
    contents = reach("file write", address, timeout, error_for)
    try:
        with suppress(files.Unknown):
            contents.write(contents.absolute(path), data.encode() if isinstance(data, str) else bytes(data))
    except OSError:
        raise error_for("server-error") from None


def read(
    address: int, path: str, timeout: float | None, error_for: ErrorFor, missing: Exception
) -> Iterator[bytes]:
    """For a download, the file that the workload means its caller to fetch, whatever the path."""
    if is_downloading():
        return Download(address, timeout, error_for).chunks()
    contents = reach("download", address, timeout, error_for)
    try:
        return iter([contents.read(contents.absolute(path))])
    except OSError:
        raise missing from None
    except files.Unknown:
        ask("note_assumed", "a file read")
        return iter([])


class Download:
    """The file that the workload means its caller to fetch."""

    def __init__(self, address: int, timeout: float | None, error_for: ErrorFor) -> None:
        status, (self._source, size) = call("open_download", address, timeout)
        if status != "ok":
            raise error_for(status)
        self.size = int(size)
        self._error_for = error_for

    def chunks(self) -> Iterator[bytes]:
        index = 0
        while True:
            status, (byte, count) = call("read_chunk", self._source, float(self.size), index)
            if status != "ok":
                raise self._error_for(status)
            if count == 0:
                return
            yield _chunk(byte, count)
            index += 1


@lru_cache(maxsize=16)
def _chunk(byte: int, count: int) -> bytes:
    """Chunks repeat, so a file of any size costs a few of them."""
    return bytes([byte]) * count


def as_runs(data: bytes) -> list[tuple[int, int]]:
    """The bytes as (byte, count) pairs, which is how the engine compares files."""
    runs = []
    position = 0
    while position < len(data):
        byte = data[position]
        count = _SCAN_SIZE
        if not data.startswith(_chunk(byte, _SCAN_SIZE), position):
            part = data[position : position + _SCAN_SIZE]
            count = len(part) - len(part.lstrip(bytes([byte])))
        runs.append((byte, count))
        position += count
    return runs
