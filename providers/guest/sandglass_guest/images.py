"""Each gateway life needs its own fresh copy of the provider's modules. Where that is provably the same,
it gets one that an earlier run has finished with, restored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from . import engine
from .life import Life
from .seams import clock
from .seams.disk import disk
from .snapshot import Opaque, Snapshot


@dataclass(frozen=True)
class _Image:
    modules: dict[str, ModuleType]
    exit_handlers: list[Callable[[], object]]
    snapshot: Snapshot


class _WatchedClock:
    def __getitem__(self, position: int) -> int:
        engine.current.life.was_observed = True
        return engine.shared[position]


def _footprint(life: Life) -> object:
    """All else that loading a module could change, beside modules and exit handlers."""
    return (
        (engine.exchanges, engine.shared[engine.POINTS_LEFT], life.was_observed, disk.uses),
        (dict(life.environment), dict(life.signal_handlers), len(life.descriptors)),
    )


class Images:
    def __init__(self, loader: object) -> None:
        self._loader = loader
        self._free: list[_Image] = []
        self._in_use: list[_Image] = []
        self._possible = True
        self.made = 0

    def provide(self, load: Callable[[], object]) -> None:
        """Gives the running life the modules that `load` would."""
        life = engine.current.life
        if self._free:
            image = self._free.pop()
            life.modules.update(image.modules)
            life.exit_handlers += image.exit_handlers
            self._in_use.append(image)
        elif self._possible:
            self._load_and_keep(life, load)
        else:
            load()

    def take_back(self) -> None:
        while self._in_use:
            image = self._in_use.pop()
            image.snapshot.restore()
            self._free.append(image)

    def _load_and_keep(self, life: Life, load: Callable[[], object]) -> None:
        before = _footprint(life)
        self._possible = False
        vars(clock)["shared"] = _WatchedClock()
        try:
            load()
        finally:
            vars(clock)["shared"] = engine.shared
        if _footprint(life) != before:
            return
        try:
            snapshot = Snapshot(life.modules.values(), life.exit_handlers, outside=self._loader)
        except Opaque:
            return
        self._in_use.append(_Image(dict(life.modules), list(life.exit_handlers), snapshot))
        self._possible = True
        self.made += 1
