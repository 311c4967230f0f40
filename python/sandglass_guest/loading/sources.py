"""Where the checkout's modules are."""

from __future__ import annotations

import ast
import os
import posix
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import resolve_name
from pathlib import Path

from .. import engine
from ..machine import disk

_PROJECT_FILES = {"pyproject.toml", "setup.py", "setup.cfg"}
_NOT_SOURCE = {"node_modules", "site-packages", "venv", "build", "dist", "__pycache__"}
_DEEPEST_PROJECT = 4
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}


def _projects_in(directory: str, depth: int = 0) -> Iterator[str]:
    names = sorted(posix.listdir(directory))
    if depth == 0 or _PROJECT_FILES.intersection(names):
        yield from (directory, f"{directory}/src")
    for name in names if depth < _DEEPEST_PROJECT else ():
        inner = f"{directory}/{name}"
        if name[0] != "." and name not in _NOT_SOURCE and disk.can_list(inner):
            yield from _projects_in(inner, depth + 1)


def _is_dependency(path: str) -> bool:
    """Whether an installer has put it there, as into an environment that is kept in the checkout."""
    beside = os.path.dirname(path)
    return "-packages/" in path or (
        posix.access(beside, os.R_OK) and any(name.endswith(".dist-info") for name in posix.listdir(beside))
    )


@cache
def _finder(directory: str) -> FileFinder:
    return FileFinder(directory, (SourceFileLoader, SOURCE_SUFFIXES))


def _find_in(directories: Sequence[str], name: str) -> ModuleSpec | None:
    portions: list[str] = []
    for directory in directories:
        if spec := _finder(directory).find_spec(name):
            if spec.loader:
                return spec
            portions += spec.submodule_search_locations or ()
    namespace = ModuleSpec(name, None)
    namespace.submodule_search_locations = portions
    return namespace if portions else None


class Sources:
    def __init__(
        self, checkout: str, import_root: str, adapter: str, other_tree: str, is_base: bool = False
    ) -> None:
        """`other_tree` is the one that this is compared with, if any."""
        self.checkout = checkout
        self.is_base = is_base
        self._other_tree = other_tree
        self._interpreter_path = list(sys.path)
        beside = [os.path.dirname(adapter)] if adapter else []
        disk.show_real([checkout, import_root, *beside])
        # An adapter from elsewhere may lie beside another revision of the code.
        first = [each for each in map(self._own, beside) if Path(each).is_relative_to(checkout)]
        above = [str(each) for each in Path(import_root).parents if each.is_relative_to(checkout)]
        self._roots = list(dict.fromkeys([*first, import_root, *_projects_in(checkout), *above, *beside]))
        self._specs: dict[str, ModuleSpec | None] = {}
        if adapter:
            self._specs["adapter"] = ModuleSpec(
                "adapter", SourceFileLoader("adapter", adapter), origin=adapter
            )

    def find(self, name: str) -> ModuleSpec | None:
        """A directory with no `__init__.py` gives a spec with no loader."""
        if sys.path != self._interpreter_path:
            self._take_additions()
        if name not in self._specs:
            parent = name.rpartition(".")[0]
            package = self.find(parent) if parent else None
            inside = package.submodule_search_locations or () if package else ()
            spec = _find_in(inside if parent else self._roots, name)
            self._specs[name] = (
                spec if parent or (spec and spec.loader) else self._installed_here(name) or spec
            )
        return self._specs[name]

    def name_file(self, path: str) -> str | None:
        """Gives a file that is run as a script the name of a module. None if the checkout lacks it."""
        name, file = "main_" + re.sub(r"\W", "_", path), os.path.join(self.checkout, path)
        if not self._specs.get(name):
            if not posix.access(file, os.R_OK):
                return None
            self._specs[name] = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
            self._roots.append(os.path.dirname(file))
        return name

    def shown_path(self, file: str) -> str:
        if not Path(file).is_relative_to(self.checkout):
            return os.path.basename(file)
        return file if self.is_base else os.path.relpath(file, self.checkout)

    def exports(self, package: str) -> dict[str, tuple[str, str]]:
        """What a package's `__init__.py` imports: each name, with its module and its name there."""
        spec = self.find(package)
        return _exports_of(spec.origin, spec.parent) if spec and spec.origin else {}

    def _installed_here(self, name: str) -> ModuleSpec | None:
        """This tree's copy of what a `.pth` file, PYTHONPATH or an editable install finds in either."""
        with engine.importing(name):
            spec = next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)
            places = list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
            own = [self._own(os.path.realpath(each)) for each in places if os.path.isabs(each)]
            own = [
                each for each in own if Path(each).is_relative_to(self.checkout) and not _is_dependency(each)
            ]
        if not spec or not own:
            return None
        origin = f"{own[0]}/__init__.py" if spec.submodule_search_locations else own[0]
        has_source = origin.endswith(".py") and posix.access(origin, os.R_OK)
        if spec.origin and not has_source:
            return None
        loader = SourceFileLoader(name, origin) if has_source else None
        found = ModuleSpec(name, loader, origin=origin if has_source else None)
        found.submodule_search_locations = own if spec.submodule_search_locations else None
        return found

    def _own(self, path: str) -> str:
        """A place in the other tree stands for the same place in this one. One may hold the other."""
        trees = [
            each for each in (self.checkout, self._other_tree) if each and Path(path).is_relative_to(each)
        ]
        return str(self.checkout / Path(path).relative_to(max(trees, key=len))) if trees else path

    def _take_additions(self) -> None:
        """What the code adds to `sys.path` is more of its own."""
        added = [self._own(os.path.abspath(each)) for each in sys.path if each not in self._interpreter_path]
        sys.path[:] = self._interpreter_path
        if new := [each for each in added if each not in self._roots]:
            disk.show_real(new)
            self._roots[:0] = new
            self._specs = {name: spec for name, spec in self._specs.items() if spec}


@cache
def _exports_of(file: str, package: str) -> dict[str, tuple[str, str]]:
    return {
        each.asname or each.name: (resolve_name("." * node.level + node.module, package), each.name)
        for node in _parsed(file).body
        if isinstance(node, ast.ImportFrom) and node.module
        for each in node.names
    }


def _parsed(file: str) -> ast.Module:
    with engine.importing(file):
        return ast.parse(Path(file).read_bytes())


def _expects_failure(block: ast.AST) -> bool:
    if isinstance(block, ast.With):
        caught: list[ast.AST | None] = [item.context_expr for item in block.items]
    elif isinstance(block, ast.Try):
        caught = [handler.type for handler in block.handlers]
        if caught and all(isinstance(line, (ast.Import, ast.ImportFrom)) for line in block.body):
            return True
    else:
        return False
    return any(
        getattr(node, "id", "") in _IMPORT_ERRORS for each in caught if each for node in ast.walk(each)
    )


@cache
def is_optional_import(file: str, line: int) -> bool:
    """Whether the code there is ready for a module to be missing."""
    with engine.importing(file):
        is_in_no_block = Path(file).read_bytes().splitlines()[line - 1].startswith((b"import ", b"from "))
    return not is_in_no_block and line in _optional_import_lines(file)


@cache
def _optional_import_lines(file: str) -> frozenset[int]:
    return frozenset(
        line
        for block in ast.walk(_parsed(file))
        if isinstance(block, (ast.Try, ast.With)) and _expects_failure(block)
        for line in range(block.body[0].lineno, (block.body[-1].end_lineno or 0) + 1)
    )
