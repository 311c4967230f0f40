"""Modules that are not installed, or that must not run."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from .link import LINK, refuse


class ModuleSupplier:
    """For `sys.meta_path`. `supply` returns a module, or None to leave that name alone."""

    def __init__(self, supply: Callable[[str], ModuleType | None]) -> None:
        self._supply = supply

    def find_spec(self, name: str, *_where: object) -> ModuleSpec | None:
        module = self._supply(name)
        loader: Any = self
        return ModuleSpec(name, loader, loader_state=module, is_package=True) if module else None

    def create_module(self, spec: ModuleSpec) -> Any:
        vars(spec.loader_state).setdefault("__path__", [])
        return spec.loader_state

    def exec_module(self, _module: ModuleType) -> None:
        pass


def _is_optional(importer: FrameType) -> bool:
    """Whether the import is in a `try`."""
    return any(
        isinstance(node, ast.Try) and node.lineno <= importer.f_lineno <= (node.body[-1].end_lineno or 0)
        for node in ast.walk(ast.parse(Path(importer.f_code.co_filename).read_bytes()))
    )


def _missing_member(package: str, name: str) -> type:
    """It may be named, caught and derived from, but not used."""
    if name.startswith("__"):
        raise AttributeError(name)

    def use(*_arguments: object, **_keywords: object) -> None:
        refuse(f"the code uses {package}, which is not installed for {sys.executable}")

    return type(name, (Exception,), {"__new__": use, "__init_subclass__": classmethod(use)})


def stand_in_for_missing(checkout: str, name: str) -> ModuleType | None:
    """Only what the checkout itself needs, since libraries try many imports that they can do without."""
    package = name.partition(".")[0]
    importer = sys._getframe(2)
    while importer.f_back and "importlib" in importer.f_code.co_filename:
        importer = importer.f_back
    is_below_stand_in = "_is_stand_in" in vars(sys.modules.get(package, sys))
    if not is_below_stand_in:
        is_own = (
            importer.f_code.co_filename.startswith(checkout)
            and "site-packages" not in importer.f_code.co_filename
        )
        if name != package or name in sys.stdlib_module_names or not is_own or _is_optional(importer):
            return None
        LINK.note("stands in", name=f"{package}, which is not installed")
    module = ModuleType(name)
    vars(module).update(_is_stand_in=True, __getattr__=lambda member: _missing_member(package, member))
    return module
