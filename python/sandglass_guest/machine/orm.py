"""SQLModel keeps every table in one registry, where a second life's copy of a model would meet the first's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import engine
from ..loading.libraries import when_imported


class _OfLife:
    def __init__(self, find: Callable[[], object]) -> None:
        self._find = find

    def __get__(self, _instance: object, _owner: type) -> object:
        return self._find()


def _adapt(sqlmodel: Any) -> None:
    def registry() -> Any:
        if engine.current.life is engine.library:
            return sqlmodel.default_registry
        kept = engine.current.life.memory.of_libraries
        if "sqlmodel" not in kept:
            kept["sqlmodel"] = sqlmodel.registry()
        return kept["sqlmodel"]

    type.__setattr__(sqlmodel.SQLModel, "_sa_registry", _OfLife(registry))
    type.__setattr__(sqlmodel.SQLModel, "metadata", _OfLife(lambda: registry().metadata))


def install() -> None:
    when_imported("sqlmodel.main", _adapt)
