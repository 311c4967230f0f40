"""The files of the base and the head."""

from __future__ import annotations

import os
import re
from functools import cached_property
from pathlib import Path

from .statements import Source

_NOT_SOURCE = {"node_modules", "site-packages", "__pycache__", "sandglass-out"}
TEST = re.compile(r"(^|/)(tests/|test_[^/]*$)")
# An import statement, or a call that takes a module's name.
_IMPORT = re.compile(
    rb"""(?m)^[ \t]*(?:from|import) [\w., *]*(?:\([^)]*)?|(?:import_module|__import__)\(\s*f?["'][\w.]+"""
)


def _files_in(tree: Path, other: Path) -> set[str]:
    found = set()
    for directory, below, names in os.walk(tree):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in below
        if directory != str(tree) and (is_environment or directory == str(other)):
            below.clear()
            continue
        below[:] = [name for name in below if name[0] != "." and name not in _NOT_SOURCE]
        start = directory[len(str(tree)) + 1 :]
        found |= {os.path.join(start, name) for name in names if os.path.isfile(f"{directory}/{name}")}
    return found


def module_of(file: str) -> bytes:
    """The last part of its name."""
    return os.fsencode(file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2])


def imported_words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", b" ".join(_IMPORT.findall(text))))


class Trees:
    """A side is told by whether it is the base."""

    def __init__(self, base: Path, head: Path) -> None:
        self.roots = {True: base, False: head}
        self.files = sorted(_files_in(base, head) | _files_in(head, base))
        self._sources: dict[tuple[str, bool], Source] = {}

    def source(self, file: str, is_base: bool) -> Source:
        if (file, is_base) not in self._sources:
            self._sources[file, is_base] = Source(self.roots[is_base], file, is_base)
        return self._sources[file, is_base]

    @cached_property
    def contents(self) -> dict[bool, dict[str, bytes]]:
        python = [file for file in self.files if file.endswith(".py")]
        return {
            side: {file: (tree / file).read_bytes() for file in python if os.access(tree / file, os.R_OK)}
            for side, tree in self.roots.items()
        }
