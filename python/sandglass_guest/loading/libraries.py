"""The standard library and installed packages. They load once for each worker, outside every run."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import _bootstrap  # type: ignore[attr-defined]
from typing import Any

from .. import engine, refusal

_adapters: dict[str, list[Callable[[Any], object]]] = {}


def when_imported(name: str, adapt: Callable[[Any], object]) -> None:
    if name in sys.modules:
        adapt(sys.modules[name])
    else:
        _adapters.setdefault(name, []).append(adapt)


def install() -> None:
    find_and_load = _bootstrap._find_and_load

    def load_outside_the_run(name: str, import_parent: object) -> Any:
        if engine.running and (loader := engine.current.life.loader).is_own(name):
            return loader.load(name)
        if name in sys.modules:
            return find_and_load(name, import_parent)
        package = name.partition(".")[0]
        # The code under test could not catch the errors of a second copy, or pass its objects.
        if package in refusal.WITH_STAND_IN and package not in refusal.real and refusal.is_installed(package):
            refusal.refuse(f"an installed package's import of {package}", package)
        with engine.importing(name):
            module = find_and_load(name, import_parent)
            for adapt in _adapters.pop(name, ()):
                adapt(module)
        return module

    _bootstrap._find_and_load = load_outside_the_run
