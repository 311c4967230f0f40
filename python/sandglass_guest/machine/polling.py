"""`select`."""

from __future__ import annotations

import select as select_module
from collections.abc import Iterable
from select import POLLIN, POLLNVAL, POLLOUT, POLLPRI
from typing import Any

from . import descriptors
from .descriptors import find
from .patching import replace


def select(
    readers: Iterable[Any], writers: Iterable[Any], _failing: Iterable[Any], timeout: float | None = None
) -> Any:
    if timeout is not None and timeout < 0:
        raise ValueError("timeout must be non-negative")
    to_read = [(each, find(each)) for each in readers]
    to_write = [(each, find(each)) for each in writers]
    ready: list[list[Any]] = [[], [], []]

    def look() -> bool:
        ready[0] = [each for each, description in to_read if description.can_read()]
        ready[1] = [each for each, description in to_write if description.can_write()]
        return bool(ready[0] or ready[1])

    descriptors.pollers().wait_until(look, timeout, exact=True)
    return tuple(ready)


class poll:
    def __init__(self) -> None:
        self._wanted: dict[int, int] = {}

    def register(self, file: Any, events: int = POLLIN | POLLPRI | POLLOUT) -> None:
        self._wanted[file if isinstance(file, int) else file.fileno()] = events

    modify = register

    def unregister(self, file: Any) -> None:
        del self._wanted[file if isinstance(file, int) else file.fileno()]

    def poll(self, milliseconds: float | None = None) -> list[tuple[int, int]]:
        descriptors.pollers().wait_until(
            self._ready, None if milliseconds is None or milliseconds < 0 else milliseconds / 1000, exact=True
        )
        return self._ready()

    def _ready(self) -> list[tuple[int, int]]:
        found = []
        for descriptor, wanted in self._wanted.items():
            try:
                description = find(descriptor)
                events = wanted & (POLLIN * description.can_read() | POLLOUT * description.can_write())
            except OSError:
                events = POLLNVAL
            if events:
                found.append((descriptor, events))
        return found


def install() -> None:
    del select_module.epoll
    replace(select_module, select=staticmethod(select), poll=poll)
    selectors: Any = __import__("selectors")
    # It takes its timeout in seconds, where `poll` would round up to a millisecond.
    selectors.DefaultSelector = selectors.SelectSelector
