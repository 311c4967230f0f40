"""How the parts of the machine take their places."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..refusal import refuse

# Called after each run, to empty what shared modules have gathered in it.
after_each_run: list[Callable[[], object]] = []


def replace(owner: object, **members: object) -> None:
    for name, value in members.items():
        setattr(owner, name, value)


def refusing(what: str, advice: str = "") -> Callable[..., Any]:
    return lambda *_arguments, **_keywords: refuse(what, advice=advice)


def returning(value: object) -> Callable[..., Any]:
    return lambda *_arguments, **_keywords: value
