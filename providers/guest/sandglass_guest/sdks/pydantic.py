"""Enough of `pydantic` for config classes to give their own defaults. Sandglass validates configs itself."""

from __future__ import annotations

import typing
from collections.abc import Callable
from typing import Any, ClassVar

from ..refusal import package_stand_in


class _Field:
    def __init__(
        self, default: object = None, *, default_factory: Callable[[], object] | None = None, **_rules: object
    ) -> None:
        self.make_default = default_factory or (lambda: default)


class BaseModel:
    _fields: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        cls._fields = {**cls._fields, **cls.__annotations__}

    def __init__(self, **values: Any) -> None:
        for name, annotation in self._fields.items():
            if name not in values:
                default = getattr(type(self), name, None)
                values[name] = default.make_default() if isinstance(default, _Field) else default
            elif isinstance(values[name], dict):
                for kind in (annotation, *typing.get_args(annotation)):
                    if isinstance(kind, type) and issubclass(kind, BaseModel):
                        values[name] = kind(**values[name])
        self.__dict__.update(values)


def _rule(*_arguments: object, **_keywords: object) -> Callable[[object], object]:
    return lambda decorated: decorated


MODULES = [
    package_stand_in(
        "pydantic",
        BaseModel=BaseModel,
        Field=_Field,
        ConfigDict=dict,
        **dict.fromkeys(("AfterValidator", "StringConstraints", "field_validator", "model_validator"), _rule),
    )
]
