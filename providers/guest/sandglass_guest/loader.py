"""Imports for the guest. Each gateway life runs its own copy of the checkout's modules."""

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
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import sandglass

from . import coverage, engine, stacks
from .images import Images
from .points import HOOKS, Points
from .refusal import library_stand_in, package_stand_in
from .seams import files, logs
from .stand_ins import HARMLESS_LIBRARIES, STAND_INS

_MOST_COPIES = 24


@lru_cache(maxsize=1024)
def _compile_generated(source: str) -> Any:
    return compile(source, "<string>", "exec", dont_inherit=True)


# Making a dataclass compiles its methods, which is most of the cost of loading a module afresh.
vars(dataclasses)["exec"] = lambda source, *scopes: exec(_compile_generated(source), *scopes)


class Loader:
    def __init__(
        self,
        checkout: Path,
        import_root: Path,
        provider: str,
        replacement: Callable[[str], ModuleType | None],
        points: Points,
        provider_file: Path | None,
    ) -> None:
        """`provider` is the module whose coverage counts. If it is an adapter in `provider_file`, all does.

        `replacement` gives the application's stand-in for one of its own modules, if it has one.
        """
        package = import_root.joinpath(*provider.split("."))
        self._provider_directory = package if package.is_dir() else package.with_suffix(".py")
        if provider_file is not None:
            self._provider_directory = import_root
        self._provider = provider
        self._provider_file = provider_file
        self.images = Images(self)
        self._copies: Counter[str] = Counter()
        self._checkout = checkout
        self._import_root = import_root
        self._replacement = replacement
        self._points = points
        self._code: dict[str, tuple[CodeType | None, bool] | None] = {}
        self._shared = {**STAND_INS, "sandglass": sandglass}
        self._shared["importlib"] = library_stand_in("importlib", import_module=self._import_module)
        self._builtins = {
            **vars(builtins),
            "__import__": self._import_statement,
            "open": files.open_file,
            "print": logs.print_to_log,
            **HOOKS,
        }

    def load_provider(self) -> ModuleType:
        self.images.provide(lambda: self.load(self._provider))
        return self.load(self._provider)

    def load(self, name: str) -> ModuleType:
        module = engine.current.life.modules.get(name) or self._shared.get(name)
        if module is not None:
            return module
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names or top in STAND_INS or self._source(top) is None:
            module = self._shared[name] = self._outside_module(name, top)
            return module
        return self._load_own(name)

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        return self.load(importlib.util.resolve_name(name, package))

    def _import_statement(
        self,
        name: str,
        namespace: Mapping[str, Any] | None = None,
        _locals: object = None,
        members: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level and namespace:
            package = namespace["__package__"].rsplit(".", level - 1)[0]
            name = f"{package}.{name}" if name else package
        module = self.load(name)
        if not members:
            return self.load(name.partition(".")[0]) if "." in name else module
        defined = module.__dict__
        if "__path__" in defined:
            for member in members:
                if member not in defined and self._source(f"{name}.{member}"):
                    self.load(f"{name}.{member}")
        return module

    def _outside_module(self, name: str, top: str) -> ModuleType:
        if top in HARMLESS_LIBRARIES or name in HARMLESS_LIBRARIES:
            return importlib.import_module(name)
        return library_stand_in(name) if top in sys.stdlib_module_names else package_stand_in(name)

    def _load_own(self, name: str) -> ModuleType:
        modules = engine.current.life.modules
        parent_name, _, child = name.rpartition(".")
        parent = self.load(parent_name) if parent_name else None
        if name in modules:
            return modules[name]
        module = self._replacement(name)
        if module is None:
            module = self._execute(name, parent_name)
        modules[name] = module
        if parent is not None:
            setattr(parent, child, module)
        return module

    def _execute(self, name: str, parent_name: str) -> ModuleType:
        source = self._source(name)
        if source is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        code, is_package = source
        modules = engine.current.life.modules
        module = modules[name] = ModuleType(name)
        module.__package__ = name if is_package else parent_name
        if is_package:
            module.__path__ = []
        if code is None:
            return module
        code = self._own_copy(name, code)
        module.__dict__.update(__builtins__=self._builtins, __file__=code.co_filename)
        # dataclasses looks a class's module up here.
        sys.modules[name] = module
        try:
            exec(code, module.__dict__)
        except BaseException:
            del modules[name]
            raise
        finally:
            sys.modules.pop(name, None)
        return module

    def _source(self, name: str) -> tuple[CodeType | None, bool] | None:
        """The module's code, and whether it is a package. None if the checkout lacks it."""
        if name not in self._code:
            path = self._import_root.joinpath(*name.split("."))
            plain, initializer = path.with_name(path.name + ".py"), path / "__init__.py"
            if name == self._provider and self._provider_file is not None:
                self._code[name] = self._compile(self._provider_file), False
            elif initializer.is_file():
                self._code[name] = self._compile(initializer), True
            elif plain.is_file():
                self._code[name] = self._compile(plain), False
            else:
                self._code[name] = (None, True) if path.is_dir() else None
        return self._code[name]

    def _compile(self, file: Path) -> CodeType:
        stacks.guest_files[str(file)] = os.path.relpath(file, self._checkout)
        return self._watched(self._points.compile(file))

    def _own_copy(self, name: str, code: CodeType) -> CodeType:
        """Python specialises code for the classes that it meets, so kept modules share none."""
        self._copies[name] += 1
        return (
            self._watched(marshal.loads(marshal.dumps(code))) if self._copies[name] <= _MOST_COPIES else code
        )

    def _watched(self, code: CodeType) -> CodeType:
        if Path(code.co_filename).is_relative_to(self._provider_directory):
            coverage.watch(stacks.guest_files[code.co_filename], code)
        return code
