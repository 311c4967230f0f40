"""`pathlib.Path` on the run's own disk. It is a plain string inside, since providers build many paths."""

from __future__ import annotations

import posixpath
from pathlib import PurePosixPath
from typing import Any

from ..refusal import Unmodelled
from .disk import absolute, disk, missing


class Path:
    __slots__ = ("_text",)

    def __init__(self, first: object = ".", *more: object) -> None:
        text = posixpath.join(str(first), *map(str, more)) if more else str(first)
        untidy = not text or text[-1] in "/." or "//" in text or "./" in text
        self._text = str(PurePosixPath(text)) if untidy else text

    def __truediv__(self, other: object) -> Path:
        part = str(other)
        if "/" in part or len(part) < 2 or len(self._text) < 2:
            return Path(self._text, part)
        child = object.__new__(Path)
        child._text = f"{self._text}/{part}"
        return child

    def __rtruediv__(self, other: object) -> Path:
        return Path(other, self._text)

    def __str__(self) -> str:
        return self._text

    __fspath__ = __str__

    def __repr__(self) -> str:
        return f"PosixPath({self._text!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Path) and self._text == other._text

    def __lt__(self, other: Path) -> bool:
        return self._text < other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __getattr__(self, name: str) -> Any:
        """What needs no disk is left to `PurePosixPath`."""
        if name.startswith("_"):
            raise AttributeError(name)
        pure = PurePosixPath(self._text)
        if not hasattr(pure, name):
            return Unmodelled(f"pathlib.Path.{name}")
        member = getattr(pure, name)
        if name == "parents":
            return tuple(map(Path, member))
        if callable(member):
            return lambda *arguments: _as_path(member(*map(str, arguments)))
        return _as_path(member)

    @classmethod
    def cwd(cls) -> Path:
        return cls(absolute("."))

    def resolve(self, strict: bool = False) -> Path:
        if strict and not self.exists():
            raise missing(self._text)
        resolved = absolute(self._text)
        return self if resolved is self._text else Path(resolved)

    def exists(self) -> bool:
        return self.is_dir() or self.is_file()

    def is_dir(self) -> bool:
        return disk.is_dir(absolute(self._text))

    def is_file(self) -> bool:
        return disk.is_file(absolute(self._text))

    def mkdir(self, mode: int = 0o777, parents: bool = False, exist_ok: bool = False) -> None:
        disk.make_directory(absolute(self._text), parents, exist_ok)

    def chmod(self, mode: int) -> None:
        """The disk has no permissions."""
        disk.check_writable(self._text)

    def read_bytes(self) -> bytes:
        return disk.read(absolute(self._text))

    def read_text(self, encoding: str | None = None) -> str:
        return self.read_bytes().decode(encoding or "utf-8")

    def write_bytes(self, data: bytes) -> int:
        disk.write(absolute(self._text), data)
        return len(data)

    def write_text(self, data: str, encoding: str | None = None) -> int:
        return self.write_bytes(data.encode(encoding or "utf-8"))

    def unlink(self, missing_ok: bool = False) -> None:
        if not missing_ok or self.is_file():
            disk.remove(absolute(self._text))


def _as_path(value: object) -> object:
    return Path(value) if isinstance(value, PurePosixPath) else value
