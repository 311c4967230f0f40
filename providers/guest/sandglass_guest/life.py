"""What one life of one gateway has to itself."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any


class Life:
    def __init__(self, hostname: str, environment: dict[str, str]) -> None:
        self._hostname = hostname
        # Whether its code has read something that differs between lives, such as the time.
        self.was_observed = False
        self.environment = environment
        self.modules: dict[str, ModuleType] = {}
        self.exit_handlers: list[Callable[[], object]] = []
        self.signal_handlers: dict[int, object] = {}
        self.descriptors: list[Any] = [None, None, None]
        self.driver: Any = None

    @property
    def hostname(self) -> str:
        self.was_observed = True
        return self._hostname

    def new_descriptor(self, target: object) -> int:
        self.descriptors.append(target)
        return len(self.descriptors) - 1
