"""Each gateway life needs its own fresh copy of the provider's modules. Where that is provably the same,
it gets one that an earlier run has finished with, restored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .. import engine
from ..life import Life, Memory
from ..machine import clock
from ..machine.disk import Disk
from .snapshot import Snapshot


@dataclass(frozen=True)
class _Image:
    memory: Memory
    snapshot: Snapshot
    paths_asked_for: frozenset[str]


class _WatchedClock:
    def __getitem__(self, position: int) -> int:
        engine.current.life.was_observed = True
        return engine.shared[position]


def _footprint(life: Life) -> object:
    """All that loading a module could change or depend on, outside the life's memory."""
    world = engine.exchanges, engine.shared[engine.POINTS_LEFT], life.disk.changes
    return world, life.was_observed, len(life.descriptors), len(engine.current.context)


class Images:
    def __init__(self, loader: object) -> None:
        self._loader = loader
        self._free: list[_Image] = []
        self._in_use: list[_Image] = []
        self._possible = True
        self.made = 0

    def take(self, disk: Disk) -> Memory | None:
        """A memory with the modules loaded, if one is free."""
        if not self._free or disk.has_made_any(self._free[-1].paths_asked_for):
            return None
        self._in_use.append(self._free.pop())
        return self._in_use[-1].memory

    def take_back(self) -> None:
        while self._in_use:
            image = self._in_use.pop()
            try:
                image.snapshot.restore()
                self._free.append(image)
            except Exception:
                self._possible = False

    def load_and_keep(self, load: Callable[[], object]) -> None:
        if not self._possible:
            load()
            return
        life = engine.current.life
        before = _footprint(life)
        self._possible = False
        asked_for = life.disk.asked_for = set()
        vars(clock)["shared"] = _WatchedClock()
        try:
            load()
        finally:
            vars(clock)["shared"] = engine.shared
            life.disk.asked_for = None
        if life.disk.has_made_any(asked_for):
            self._possible = True
        elif _footprint(life) == before:
            try:
                snapshot = Snapshot(life.memory.modules.values(), life.memory, outside=self._loader)
            except Exception:
                # Restoring only saves time.
                return
            self._in_use.append(_Image(life.memory, snapshot, frozenset(asked_for)))
            self._possible = True
            self.made += 1
