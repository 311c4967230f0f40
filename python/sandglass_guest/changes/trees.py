"""The files of the base and the head."""

from __future__ import annotations

import os
import re
from functools import cached_property
from pathlib import Path

from .statements import Source

_NOT_SOURCE = {"node_modules", "site-packages", "__pycache__", "sandglass-out", ".git", ".hg", ".jj", ".svn"}
# Files that mark their folder as an environment or a cache.
_MARKS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
_HIDDEN = re.compile(r"(^|/)\.")
TEST = re.compile(r"(^|/)(tests/|test_[^/]*$)")
# An import statement, or a call that takes a module's name.
_IMPORT = re.compile(
    rb"""(?m)^[ \t]*(?:from|import) [\w., *]*(?:\([^)]*)?|(?:import_module|__import__)\(\s*f?["'][\w.]+"""
)
_COMPUTED_IMPORT = re.compile(rb"""(?:import_module|__import__)\(\s*f?["']([\w.]+)(?:[{%]|["']\s*\+)""")


def _leads_on(link: Path, tree: Path, other: Path) -> bool:
    """Code opens a file by its path through a link. What both sides link to outside the trees is the same."""
    target = link.resolve()
    if any(folder.resolve().is_relative_to(target) for folder in link.parents):
        return False
    return target.is_relative_to(tree.resolve()) or target != (other / link.relative_to(tree)).resolve()


def _files_in(tree: Path, other: Path) -> set[str]:
    found = set()
    for directory, below, names in os.walk(tree, followlinks=True):
        if directory != str(tree) and (
            directory == str(other)
            or not _MARKS.isdisjoint(names + below)
            or (os.path.islink(directory) and not _leads_on(Path(directory), tree, other))
        ):
            below.clear()
            continue
        below[:] = [name for name in below if name not in _NOT_SOURCE]
        start = directory[len(str(tree)) + 1 :]
        found |= {os.path.join(start, name) for name in names if os.path.isfile(f"{directory}/{name}")}
    return found


def is_module(file: str) -> bool:
    """A hidden folder may hold whole copies of the project, so a change there is only seen as bytes."""
    return file.endswith(".py") and not _HIDDEN.search(file)


def module_of(file: str) -> bytes:
    """The last part of its name."""
    return os.fsencode(file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2])


def imported_words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", b" ".join(_IMPORT.findall(text))))


def imported_prefixes(text: bytes) -> list[str]:
    """How the names begin that it computes for an import."""
    return [os.fsdecode(each).lstrip(".") for each in _COMPUTED_IMPORT.findall(text) if each.strip(b".")]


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
        python = [file for file in self.files if is_module(file)]
        return {
            side: {file: (tree / file).read_bytes() for file in python if os.access(tree / file, os.R_OK)}
            for side, tree in self.roots.items()
        }
