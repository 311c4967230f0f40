"""Leads a gateway's files into the replay's folder. As in simulation, only code shows through."""

from __future__ import annotations

import ctypes
import io
import os
import posix
import re
import shlex
import sqlite3
import stat
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote, unquote, urlsplit

_USUAL_FOLDERS = "app etc home mnt opt root run srv tmp var/log var/run var/tmp dev/shm".split()
_OF_THE_SYSTEM = "/bin /etc/pki /etc/ssl /lib /lib64 /sbin /usr".split()
_is_no_file = re.compile(r"/(dev(?!/shm)|proc|sys)(/|$)").match
# Functions of `os`, by the names of their paths.
_READERS = "access chdir getxattr listxattr lstat stat statvfs".split()
_WRITERS: dict[str, Sequence[str]] = {
    **dict.fromkeys("link rename replace".split(), ("src", "dst")),
    **dict.fromkeys("chmod chown lchown mkdir mkfifo mknod remove removexattr".split(), ("path",)),
    **dict.fromkeys("rmdir setxattr truncate unlink utime".split(), ("path",)),
}
# The programs that a simulated gateway can give a file, and whether each writes.
_FILE_PROGRAMS = {"cat": False, "tar": False, "mkdir": True, "rm": True}
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\S)+""", re.DOTALL)
# Landlock's calls, and each of its rights that changes a file.
_MAKE_RULES, _ADD_RULE, _KEEP_TO_RULES, _NO_NEW_PRIVILEGES = 444, 445, 446, 38
_CHANGES, _TRUNCATES = 0x3FF2, 0x4000


def _forbid_writes_but_in(*folders: str) -> None:
    """For C code and other programs, whose paths cannot be seen. Linux can do this from 5.19 on."""
    library = ctypes.CDLL(None)
    if (version := library.syscall(_MAKE_RULES, None, ctypes.c_size_t(0), 1)) < 2:
        return
    rights = _CHANGES | _TRUNCATES * (version > 2)
    rules = library.syscall(_MAKE_RULES, struct.pack("Q", rights), ctypes.c_size_t(8), 0)
    for folder in folders:
        descriptor = os.open(folder, os.O_PATH)
        library.syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    library.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    library.syscall(_KEEP_TO_RULES, rules, 0)
    os.close(rules)


def _is_real_folder(path: str) -> bool:
    with suppress(OSError):
        return stat.S_ISDIR(posix.stat(path).st_mode)
    return False


@lru_cache(maxsize=16)
def _as_roots(*folders: str) -> tuple[str, ...]:
    """Each as it is written and as it really is, ending in a slash."""
    roots = {os.path.abspath(each) for each in folders}
    for folder in list(roots):
        with suppress(OSError):
            descriptor = posix.open(folder, os.O_PATH)
            roots.add(posix.readlink(f"/proc/self/fd/{descriptor}"))
            os.close(descriptor)
    return tuple(each + "/" for each in roots if each != "/")


class _Entry:
    """What `os.scandir` finds, under the path that was asked for."""

    def __init__(self, entry: os.DirEntry[Any], folder: Any) -> None:
        self._entry = entry
        self.path = os.path.join(folder, entry.name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> Any:
        return self.path


class _Entries(Iterator[_Entry]):
    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = iter(entries)

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> _Entries:
        return self

    def close(self, *_error: object) -> None:
        pass

    __exit__ = close


class _Replacement:
    """Like a function of C, and unlike one of Python, it does not become a method in a class."""

    def __init__(self, real: Any, own: Callable[..., Any]) -> None:
        self.__name__, self._own = real.__name__, own

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._own(*arguments, **options)


def _replace_everywhere(functions: dict[Any, Callable[..., Any]]) -> None:
    """Modules that are loaded already have kept some of them under names of their own."""
    replacements = {id(real): _Replacement(real, own) for real, own in functions.items()}
    modules = [each for name, each in sys.modules.items() if name not in ("posix", "_io", "_sqlite3")]
    classes = [each for module in modules for each in vars(module).values() if isinstance(each, type)]
    for owner in (*modules, *classes):
        for name, value in list(vars(owner).items()):
            if found := replacements.get(id(value.__func__ if isinstance(value, staticmethod) else value)):
                setattr(owner, name, found)
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        able.update([replacements[id(each)] for each in able if id(each) in replacements])


class OwnDisk:
    def __init__(self, folder: str, checkout: str) -> None:
        self._folder = folder
        self._own_roots = _as_roots(folder)
        self._top = f"{folder}/disk"
        self._code = (checkout, sys.prefix, sys.base_prefix, *_OF_THE_SYSTEM)

    def place(self, path: Any, writes: bool = False, start: int | str | None = None) -> Any:
        """Where it really is. A relative path begins at `start`, which may be a descriptor."""
        if not isinstance(path, (str, bytes, os.PathLike)) or not (given := os.fsdecode(path)):
            return path
        start = posix.readlink(f"/proc/self/fd/{start}") if isinstance(start, int) else start
        whole = "/" + os.path.abspath(os.path.join(start or "", given)).lstrip("/")
        if (whole + "/").startswith(self._own_roots) or _is_no_file(whole):
            return path
        own = self._top + whole
        roots = _as_roots(*self._code, *map(str, sys.path))
        if (whole + "/").startswith(roots):
            if not writes:
                own = own if os.path.lexists(own) and not _is_real_folder(whole) else whole
            elif folder := next(filter(_is_real_folder, (whole, os.path.dirname(whole))), None):
                os.makedirs(self._top + folder, exist_ok=True)
        # The folders above those are there too.
        for above in (whole, os.path.dirname(whole)):
            if any(
                each.startswith(above + "/") for each in (*roots, *self._own_roots) if each != above + "/"
            ):
                os.makedirs(self._top + above, exist_ok=True)
        return os.fsencode(own) if isinstance(os.fspath(path), bytes) else own

    def _call(self, real: Any, names: Sequence[str], writes: bool, /, *arguments: Any, **options: Any) -> Any:
        given = list(arguments)
        for index, name in enumerate(names):
            start = options.get(f"{name}_dir_fd", options.get("dir_fd"))
            if index < len(given):
                given[index] = self.place(given[index], writes, start)
            elif name in options:
                options[name] = self.place(options[name], writes, start)
        return real(*given, **options)

    def _open(self, real: Any, /, file: Any, mode: str = "r", *more: Any, **options: Any) -> Any:
        return real(self.place(file, bool(set(mode) & set("wax+"))), mode, *more, **options)

    def _open_descriptor(self, path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
        writes = bool(flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC))
        return posix.open(self.place(path, writes, dir_fd), flags, mode, dir_fd=dir_fd)

    def _scan(self, path: Any = None) -> Any:
        path = "." if path is None else path
        if (place := self.place(path)) is path:
            return posix.scandir(path)
        # A folder of the checkout may have been added to.
        entries = {each.name: each for each in posix.scandir(place)}
        entries |= {each.name: each for each in posix.scandir(self.place(path, writes=True))}
        return _Entries([_Entry(each, os.fspath(path)) for each in entries.values()])

    def _list(self, path: Any = None) -> list[Any]:
        return [each.name for each in self._scan(path)]

    def _link(self, src: Any, dst: Any, target_is_directory: bool = False, *, dir_fd: Any = None) -> None:
        target = self.place(src) if os.path.isabs(src) else src
        posix.symlink(target, self.place(dst, True, dir_fd), target_is_directory, dir_fd=dir_fd)

    def _read_link(self, path: Any, *, dir_fd: int | None = None) -> Any:
        target = posix.readlink(self.place(path, False, dir_fd), dir_fd=dir_fd)
        return target.removeprefix(os.fsencode(self._top) if isinstance(target, bytes) else self._top)

    def _connect(self, real: Any, /, database: Any, *more: Any, **options: Any) -> Any:
        given = os.fsdecode(database)
        is_uri = given.startswith("file:") and options.get("uri", more[6:7] == (True,))
        path, query = (unquote(urlsplit(given).path), urlsplit(given).query) if is_uri else (given, "")
        if path in ("", ":memory:") or "mode=memory" in query:
            return real(database, *more, **options)
        path = self.place(path, writes="mode=ro" not in query)
        return real(f"file:{quote(path)}?{query}" if is_uri else path, *more, **options)

    def _operand(self, program: str, word: str, start: str | None) -> str:
        program = os.path.basename(program)
        is_path = word.startswith("/") or not (word.startswith("-") or program == "tar")
        return (
            str(self.place(word, _FILE_PROGRAMS[program], start))
            if program in _FILE_PROGRAMS and is_path
            else word
        )

    def _script(self, script: str, start: str | None) -> str:
        program = ""

        def moved(found: re.Match[str]) -> str:
            nonlocal program
            word = found[0]
            with suppress(ValueError):
                word = "".join(shlex.split(word))
            if not program or found[0] in ("&&", "||", ";"):
                program = "" if program else word
                return found[0]
            place = word if ">" in found[0] else self._operand(program, word, start)
            return found[0] if place == word else shlex.quote(place)

        return _SHELL_WORD.sub(moved, script)

    def _start(self, real: Any, process: Any, args: Any, *more: Any, **options: Any) -> None:
        start = options.get("cwd") and os.fsdecode(options["cwd"])
        if start:
            options["cwd"] = self.place(start)
        if isinstance(args, str):
            args = self._script(args, start) if options.get("shell") else args
        elif isinstance(args, (list, tuple)) and args:
            program, *words = map(os.fsdecode, args)
            if os.path.basename(program) in ("sh", "bash") and len(words) == 2:
                args = [program, words[0], self._script(words[1], start)]
            else:
                args = [program, *(self._operand(program, each, start) for each in words)]
        real(process, args, *more, **options)

    def enclose(self) -> None:
        """Before there is a second thread, which the kernel would leave free."""
        for each in _USUAL_FOLDERS:
            os.makedirs(f"{self._top}/{each}", exist_ok=True)
        _forbid_writes_but_in(self._folder, "/dev")
        functions: dict[Any, Callable[..., Any]] = {
            io.open: partial(self._open, io.open),
            os.open: self._open_descriptor,
            os.scandir: self._scan,
            os.listdir: self._list,
            os.symlink: self._link,
            os.readlink: self._read_link,
            os.system: lambda command: subprocess.call(command, shell=True) << 8,
            sqlite3.connect: partial(self._connect, sqlite3.connect),
        }
        for name in (*_READERS, *_WRITERS):
            if real := getattr(os, name, None):
                functions[real] = partial(self._call, real, _WRITERS.get(name, ("path",)), name in _WRITERS)
        _replace_everywhere(functions)
        popen: Any = subprocess.Popen
        start = popen.__init__
        popen.__init__ = lambda *arguments, **options: self._start(start, *arguments, **options)
