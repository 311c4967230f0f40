"""What is not modelled ends the run with its name. It is no exception, so the guest cannot swallow it."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any, NoReturn

from .engine import call


def fail(reason: str) -> NoReturn:
    call("fail", reason.encode(errors="replace"))
    raise AssertionError("the engine answered a failure")


def refuse(what: str) -> NoReturn:
    fail(f"not modelled: {what}")


class Unmodelled:
    """May be imported, named and passed around, but not used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Unmodelled:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return Unmodelled(f"{self._name}.{attribute}")

    def _in_annotation(self, _other: object) -> Unmodelled:
        return self

    def _use(self, *_arguments: object, **_keywords: object) -> NoReturn:
        refuse(self._name)

    __or__ = __ror__ = __getitem__ = _in_annotation
    __call__ = __bool__ = __iter__ = __enter__ = __mro_entries__ = __instancecheck__ = _use


class Partial:
    """A stand-in for a class. Its public attributes that are not defined here are unmodelled."""

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return Unmodelled(f"{type(self).__name__}.{attribute}")


def package_stand_in(name: str, /, **members: object) -> ModuleType:
    """A third-party module with only these members modelled."""
    module = ModuleType(name)
    module.__dict__.update(members)
    module.__dict__["__getattr__"] = Unmodelled(name).__getattr__
    return module


def library_stand_in(name: str, /, *harmless: str, **members: object) -> ModuleType:
    """A standard module with these members replaced. Its constants, exceptions and `harmless` stay real."""
    real = importlib.import_module(name)
    module = ModuleType(name)

    def other_member(attribute: str) -> object:
        value = getattr(real, attribute)
        is_exception = isinstance(value, type) and issubclass(value, BaseException)
        if not (is_exception or attribute in harmless or isinstance(value, (int, float, str))):
            if attribute.startswith("__"):
                raise AttributeError(attribute)
            value = Unmodelled(f"{name}.{attribute}")
        module.__dict__[attribute] = value
        return value

    module.__dict__.update(members, __getattr__=other_member)
    return module
