"""Lets installed packages import what an adapter has supplied.

They are loaded once and outlast every life. So they get a module and functions that look up, at each use,
what the running life has supplied.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Mapping, Sequence
from functools import cache, wraps
from importlib.util import resolve_name
from types import FunctionType, ModuleType
from typing import Any

from . import engine, refusal, stacks

_import = builtins.__import__
_names: set[str] = set()


def _supplied(name: str) -> dict[str, Any]:
    module = engine.life_served().memory.supplied.get(("module", name))
    return (
        {key: each for key, each in vars(module).items() if key[:2] != "__" or key == "__version__"}
        if module
        else {}
    )


def _real(name: str, *members: str) -> ModuleType:
    if name not in sys.modules and not refusal.is_installed(name.partition(".")[0]):
        return refusal.missing_module(name)
    return _import(name, fromlist=members or ["__name__"])


def _member(name: str, member: str) -> Any:
    supplied = _supplied(name)
    return supplied[member] if member in supplied else getattr(_real(name, member), member)


class _Forwarder(ModuleType):
    def __getattr__(self, member: str) -> Any:
        name = self.__name__
        if f"{name}.{member}" in _names:
            return _forwarder(f"{name}.{member}")
        if member == "__all__":
            real = vars(_real(name))
            return [*real.get(member, (each for each in real if each[0] != "_")), *_supplied(name)]
        if member[:2] == "__" and member not in _supplied(name):
            return getattr(sys.modules.get(name), member)
        found = _member(name, member)
        if not isinstance(found, FunctionType) or member not in _supplied(name):
            return found
        return wraps(found)(lambda *arguments, **keywords: _member(name, member)(*arguments, **keywords))

    def __setattr__(self, member: str, value: object) -> None:
        setattr(_real(self.__name__), member, value)


@cache
def _forwarder(name: str) -> ModuleType:
    return _Forwarder(name)


def module_for(importer: Mapping[str, Any] | None, name: str) -> ModuleType | None:
    """`importer` is the globals of the code that asks. None leaves the import to Python."""
    return _forwarder(name) if name in _names and importer and stacks.is_installed(importer) else None


def _import_statement(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Any = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    package = globals.get("__package__") if level and globals else None
    whole = resolve_name("." * level + name, package) if package else name
    supplied = module_for(globals, whole if fromlist else whole.partition(".")[0])
    if supplied is not None and whole in _names:
        return supplied
    real = _import(name, globals, locals, fromlist or (), level)
    return supplied or real


def add(name: str) -> None:
    _names.add(name)
    vars(builtins)["__import__"] = _import_statement
