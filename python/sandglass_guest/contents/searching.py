"""`find` and `grep`."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from posixpath import basename, join
from typing import NamedTuple

from ..machine.disk import Node
from . import marks
from .files import Unknown
from .use import Use, encoded, lines_of

_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\0": "\0", "%%": "%"}


class _Found(NamedTuple):
    # As it is printed, and as it lies in the sandbox.
    shown: str
    path: str
    depth: int
    node: Node


_Test = Callable[[_Found], bool]


def _walk(use: Use, word: str) -> list[_Found]:
    top, found = use.path(word), []
    for path in [top, *use.contents.below(top)]:
        inside = path[len(top) :].lstrip("/")
        if node := use.contents.find(path):
            depth = inside.count("/") + bool(inside)
            found.append(_Found(join(word, inside) if inside else word, path, depth, node))
    return found


def _formatted(form: str, file: _Found) -> str:
    seconds, nanoseconds = divmod(file.node.changed_ns, 10**9)
    known = _ESCAPES | {"%p": file.shown, "%f": basename(file.shown), "%T@": f"{seconds}.{nanoseconds:09}0"}
    # A folder's size is the file system's choice.
    if not file.node.is_directory():
        known["%s"] = str(len(file.node.data))
    try:
        return re.sub(r"%T?.|\\.", lambda part: known[part[0]], form)
    except KeyError:
        raise Unknown from None


class _Expression:
    """What follows the paths of a `find`."""

    def __init__(self, words: list[str]) -> None:
        self._left = words[::-1]
        self.printed: list[str] = []
        self.to_delete: list[str] = []
        self.depths = range(1 << 16)
        self._acts = False
        self._test = self._either() if words else lambda _file: True
        if self._left:
            raise Unknown

    def apply(self, file: _Found) -> None:
        if file.depth in self.depths and self._test(file) and not self._acts:
            self.printed.append(file.shown + "\n")

    def _takes(self, *words: str) -> bool:
        return bool(self._left and self._left[-1] in words and self._left.pop())

    def _next(self) -> str:
        if not self._left:
            raise Unknown
        return self._left.pop()

    def _either(self) -> _Test:
        tests = [self._all()]
        while self._takes("-o", "-or"):
            tests.append(self._all())
        return lambda file: any(test(file) for test in tests)

    def _all(self) -> _Test:
        tests = [self._one()]
        while self._left and self._left[-1] not in ("-o", "-or", ")"):
            self._takes("-a", "-and")
            tests.append(self._one())
        return lambda file: all(test(file) for test in tests)

    def _one(self) -> _Test:
        word = self._next()
        if word in ("!", "-not"):
            negated = self._one()
            return lambda file: not negated(file)
        if word == "(":
            inner = self._either()
            if self._takes(")"):
                return inner
            raise Unknown
        if word in ("-xdev", "-depth"):
            return lambda _file: True
        if word in ("-print", "-print0", "-printf", "-delete", "-exec"):
            return self._action(word)
        return self._comparison(word, self._next())

    def _comparison(self, word: str, value: str) -> _Test:
        if word == "-type" and value in ("f", "d"):
            return lambda file: file.node.is_directory() == (value == "d")
        if word in ("-name", "-path"):
            return lambda file: fnmatchcase(basename(file.shown) if word == "-name" else file.shown, value)
        # No run is long enough for a file to grow days old.
        if word == "-mtime" and re.fullmatch(r"\+\d+", value):
            return lambda _file: False
        if word == "-mindepth":
            self.depths = range(int(value), self.depths.stop)
        elif word == "-maxdepth":
            self.depths = range(self.depths.start, int(value) + 1)
        else:
            raise Unknown
        return lambda _file: True

    def _action(self, word: str) -> _Test:
        self._acts = True
        form = self._next() if word == "-printf" else {"-print": "%p\\n", "-print0": "%p\\0"}.get(word)
        if word == "-exec":
            command = [self._next()]
            while command[-1] not in ("+", ";"):
                command.append(self._next())
            if not re.fullmatch(r"rm -\w+ (-- )?\{\} .", " ".join(command)):
                raise Unknown

        def act(file: _Found) -> bool:
            if form is None:
                self.to_delete.append(file.path)
            else:
                self.printed.append(_formatted(form, file))
            return True

        return act


def find(use: Use) -> bytes:
    count = next((index for index, word in enumerate(use.arguments) if word[:1] in "-!("), len(use.arguments))
    tops, words = use.arguments[:count] or ["."], use.arguments[count:]
    found = [file for top in tops for file in _walk(use, top)]
    may_delete = "-delete" in words or "rm" in words
    try:
        expression = _Expression(words)
    except Unknown:
        # Whatever it asks, an empty folder has none.
        if may_delete or any(file.depth for file in found):
            raise
        return b""
    for file in found:
        expression.apply(file)
    if may_delete and not {"-name", "-path", "-mtime"} & set(words):
        for top in tops:
            marks.note_wipe(use.contents, use.path(top))
    for path in expression.to_delete:
        use.contents.remove(path)
    return encoded("".join(expression.printed))


def grep(use: Use) -> bytes | bool:
    """For plain text only."""
    # Two patterns are beyond it, and `split` would keep only the last.
    if sum(word == "-e" or word.startswith("--include") for word in use.arguments) > 1:
        raise Unknown
    options, operands = use.split("qFxErnHIie:m:", "include=")
    wanted, *words = [options["e"], *operands] if "e" in options else operands or [""]
    special = r"[][.*^$\\+?(){}|]" if "E" in options else r"[][.*^$\\]"
    if not wanted or "\n" in wanted or ("F" not in options and re.search(special, wanted)):
        raise Unknown
    files = words or ["." if "r" in options else "-"]
    if "r" in options:
        below = {
            word: [each.shown for each in _walk(use, word) if not each.node.is_directory()] for word in words
        }
        if not words or not all(map(use.contents.find, map(use.path, words))):
            raise Unknown
        files = [each for word in words for each in below[word]]
    shows_names = "H" in options or len(words) > 1 or ("r" in options and files != words)
    pattern = re.compile(re.escape(wanted), re.IGNORECASE if "i" in options else 0)
    found = []
    for file in files:
        if not fnmatchcase(basename(file), options.get("include", "*")):
            continue
        lines = use.read([file]).decode(errors="surrogateescape").splitlines()
        found += [
            f"{file}:" * shows_names + f"{number}:" * ("n" in options) + line
            for number, line in enumerate(lines, 1)
            if (pattern.fullmatch if "x" in options else pattern.search)(line)
        ][: int(options.get("m", len(lines)))]
    return lines_of(found) if found and "q" not in options else bool(found)
