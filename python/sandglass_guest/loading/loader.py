"""Imports by the code under test. Each gateway life runs its own copy of the checkout's modules."""

from __future__ import annotations

import builtins
import dataclasses
import importlib
import importlib.util
import marshal
import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from .. import coverage, engine, library_supplies, refusal, stacks, supplies
from ..machine.locks import RLock
from ..stand_ins import STAND_INS
from .images import Images
from .points import HOOKS, Points
from .sources import Sources, is_optional_import

_MOST_COPIES = 24
_import_shared = importlib.import_module
_find_shared = importlib.util.find_spec


@lru_cache(maxsize=1024)
def _compile_generated(source: str) -> Any:
    return compile(source, "<string>", "exec", dont_inherit=True)


# Making a dataclass compiles its methods, which is most of the cost of loading a module afresh.
vars(dataclasses)["exec"] = lambda source, *scopes: exec(_compile_generated(source), *scopes)


class OwnCopy(ModuleType):
    """Stands in `sys.modules`, where libraries look a class's module up, for the running life's copy."""

    def _copy(self) -> ModuleType | None:
        return engine.current.life.memory.modules.get(ModuleType.__getattribute__(self, "__name__"))

    def __getattribute__(self, name: str) -> Any:
        module = OwnCopy._copy(self)
        return ModuleType.__getattribute__(self, name) if module is None else getattr(module, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(OwnCopy._copy(self), name, value)


class Loader:
    def __init__(
        self, sources: Sources, tested: str, replacement: Callable[[str], ModuleType | None], points: Points
    ) -> None:
        """`tested` is the module whose coverage counts; or empty, for all.

        `replacement` gives the application's stand-in for a module, if it has one.
        """
        self.images = Images(self)
        self.sources = sources
        self._tested = tested
        self._replacement = replacement
        self._points = points
        self._copies: Counter[str] = Counter()
        self._code: dict[str, CodeType] = {}
        self._shared: dict[str, ModuleType] = {}
        self._builtins: dict[str, object] = {**vars(builtins), "__import__": self._import_statement}
        self._builtins.update(HOOKS)

    def is_own(self, name: str) -> bool:
        top = name.partition(".")[0]
        if (
            top in sys.stdlib_module_names
            or top.startswith("sandglass")
            or not (spec := self.sources.find(top))
        ):
            return False
        # As in Python, a mere directory gives way to an installed package.
        return spec.loader is not None or not (top in STAND_INS or refusal.is_installed(top))

    def is_tested(self, name: str) -> bool:
        return not self.sources.is_base and (f"{name}.".startswith(f"{self._tested}.") or not self._tested)

    def is_missing(self, name: str) -> bool:
        top = name.partition(".")[0]
        known = top in STAND_INS and top not in refusal.real or top in sys.stdlib_module_names
        return not (known or self.is_own(top) or refusal.is_installed(top) or self._replacement(top))

    def load(self, name: str, importer: FrameType | None = None) -> ModuleType:
        life = engine.current.life
        if life.is_importing():
            # Another thread may be halfway through this module.
            with life.import_lock:
                pass
        module = life.memory.modules.get(name) or self._shared.get(name)
        if module is not None:
            return module
        if self.is_own(name):
            life.import_lock = life.import_lock or RLock()
            with life.import_lock:
                return self._load_own(name)
        if self.is_missing(name):
            if importer and _is_optional(importer):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return refusal.missing_module(name)
        module = self._shared[name] = self._replacement(name) or _outside_module(name)
        return module

    def _load_with_supplies(self, name: str, importer: FrameType) -> ModuleType:
        if engine.current.life.memory.supplied and (supplied := supplies.module(name, self.load)):
            return supplied
        return self.load(name, importer)

    def import_module(self, name: str, package: str | None, importer: FrameType) -> ModuleType:
        return self._load_with_supplies(importlib.util.resolve_name(name, package), importer)

    def find_spec(self, name: str, package: str | None) -> ModuleSpec | None:
        name = importlib.util.resolve_name(name, package)
        if self.is_own(name):
            return self.sources.find(name)
        if name in STAND_INS or supplies.module(name, self.load):
            return ModuleSpec(name, None)
        return None if self.is_missing(name) else _find_shared(name)

    def _import_statement(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level and globals:
            name = importlib.util.resolve_name("." * level + name, globals["__package__"])
        importer = sys._getframe(1)
        module = self._load_with_supplies(name, importer)
        if not fromlist:
            return self._load_with_supplies(name.partition(".")[0], importer) if "." in name else module
        defined = getattr(module, "__dict__", ())
        if "__path__" not in defined or all(member in defined for member in fromlist):
            return module
        if not self.is_own(name):
            return builtins.__import__(name, fromlist=fromlist) if sys.modules.get(name) is module else module
        for member in vars(module).get("__all__", ()) if "*" in fromlist else fromlist:
            if member not in defined and self.sources.find(f"{name}.{member}"):
                # It is not yet the package's attribute if this import is a circular one.
                setattr(module, member, self.load(f"{name}.{member}"))
        return module

    def _load_own(self, name: str) -> ModuleType:
        modules = engine.current.life.memory.modules
        parent_name, _, child = name.rpartition(".")
        parent = self.load(parent_name) if parent_name else None
        if name not in modules:
            modules[name] = self._replacement(name) or self._execute(name)
            if parent is not None:
                setattr(parent, child, modules[name])
        return modules[name]

    def _execute(self, name: str) -> ModuleType:
        spec = self.sources.find(name)
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        modules = engine.current.life.memory.modules
        module = modules[name] = ModuleType(name)
        sys.modules.setdefault(name, OwnCopy(name))
        vars(module).update(__spec__=spec, __loader__=spec.loader, __package__=spec.parent)
        if spec.submodule_search_locations is not None:
            module.__path__ = list(spec.submodule_search_locations)
        if spec.origin is not None:
            vars(module).update(__builtins__=self._builtins, __file__=spec.origin)
            try:
                exec(self._own_code(name, spec.origin), vars(module))
            except BaseException:
                del modules[name]
                raise
        return module

    def _own_code(self, name: str, file: str) -> CodeType:
        """Python specialises code for the classes that it meets, so kept modules share none."""
        if name not in self._code:
            stacks.guest_files[file] = self.sources.shown_path(file)
            with engine.importing(name):
                in_tree = os.path.relpath(file, self.sources.checkout)
                self._code[name] = self._points.compile(
                    Path(file), self.sources.is_base, in_tree, name == "adapter"
                )
        self._copies[name] += 1
        if self._copies[name] <= _MOST_COPIES:
            self._code[name] = marshal.loads(marshal.dumps(self._code[name]))
            if self.is_tested(name):
                coverage.watch(stacks.guest_files[file], self._code[name])
        return self._code[name]

    def files(self) -> dict[str, str]:
        """The module of each file that it has loaded."""
        return {code.co_filename: name for name, code in self._code.items()}

    def tested_files(self) -> list[str]:
        return sorted(code.co_filename for name, code in self._code.items() if self.is_tested(name))


def _import_module(name: str, package: str | None = None) -> Any:
    importer = sys._getframe(1)
    if stacks.is_guest(importer):
        return engine.current.life.loader.import_module(name, package, importer)
    return library_supplies.module_for(importer.f_globals, name) or _import_shared(name, package)


def _find_spec(name: str, package: str | None = None) -> Any:
    is_guest = stacks.is_guest(sys._getframe(1))
    return engine.current.life.loader.find_spec(name, package) if is_guest else _find_shared(name, package)


vars(importlib)["import_module"] = _import_module
vars(importlib.util)["find_spec"] = _find_spec


def _is_optional(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return file in stacks.guest_files and is_optional_import(file, frame.f_lineno)


def _outside_module(name: str) -> ModuleType:
    top = name.partition(".")[0]
    if top in STAND_INS and top not in refusal.real:
        return STAND_INS.get(name) or refusal.package_stand_in(name)
    return _import_shared(name)
