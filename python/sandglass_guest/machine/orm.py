"""Keeps what SQLAlchemy and SQLModel do from depending on other lives, or on where objects lie in memory."""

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


def _order_indexes(schema: Any) -> None:
    """A table keeps them in a set, and would make them in the order of their addresses."""

    def keep(table: object, indexes: object) -> None:
        vars(table)["indexes"] = schema.util.OrderedSet(indexes)

    schema.Table.indexes = property(lambda table: vars(table)["indexes"], keep)


def _part_registries(sqlmodel: Any) -> None:
    """It has one for every table, where a second life's copy of a model would meet the first's."""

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
    when_imported("sqlalchemy.sql.schema", _order_indexes)
    when_imported("sqlmodel.main", _part_registries)
