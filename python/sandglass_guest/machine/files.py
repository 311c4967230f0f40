"""The file calls of `os`, and `open`."""

from __future__ import annotations

import builtins
import errno
import fcntl
import io
import os
import posixpath
import stat as modes
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import PosixPath
from typing import Any

from .. import engine
from ..refusal import refuse
from ..servers.shell import sandbox_directory
from ..servers.transfers import is_downloading
from . import clock, descriptors, open_files
from .descriptors import Description, error, find
from .disk import Disk, Node, show_real
from .open_files import DownloadedFile, OpenFile, SandboxFile
from .patching import replace, returning

_UMASK = 0o022


def _disk() -> Disk:
    disk: Disk = engine.current.life.disk
    return disk


def _resolve(path: Any, dir_fd: int | None = None, follow: bool = True) -> str:
    text = path if type(path) is str else os.fsdecode(path)
    if not text:
        raise error(errno.ENOENT, path)
    if "\0" in text:
        raise ValueError("embedded null byte")
    return _disk().resolve(text if dir_fd is None else posixpath.join(find(dir_fd).path, text), follow)


def _node(path: Any, dir_fd: int | None = None, follow: bool = True) -> Node:
    if isinstance(path, int):
        node: Node = find(path).node
        return node
    return _disk().get(_resolve(path, dir_fd, follow), os.fspath(path))


def _spelt_like(path: Any, text: str) -> Any:
    return os.fsencode(text) if not isinstance(path, int) and isinstance(os.fspath(path), bytes) else text


def _downloaded(path: Any, dir_fd: int | None = None) -> DownloadedFile | None:
    if not engine.current.life.sandbox_folder or not is_downloading():
        return None
    resolved = _resolve(path, dir_fd)
    directory = sandbox_directory(resolved)
    return DownloadedFile(directory) if directory and not _disk().find(resolved) else None


def open_descriptor(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    exclusive = flags & os.O_CREAT and flags & os.O_EXCL
    resolved, shown = _resolve(path, dir_fd, not (flags & os.O_NOFOLLOW or exclusive)), os.fspath(path)
    if resolved in ("/dev/null", "/dev/stdout", "/dev/stderr"):
        return descriptors.add(Description())
    if not flags & (os.O_ACCMODE | os.O_CREAT) and (file_to_fetch := _downloaded(resolved)):
        return descriptors.add(file_to_fetch)
    if flags & os.O_TMPFILE == os.O_TMPFILE:
        raise error(errno.EOPNOTSUPP, shown)
    disk = _disk()
    if exclusive or (flags & os.O_CREAT and not disk.find(resolved)):
        node = disk.add(resolved, modes.S_IFREG | mode & 0o7777 & ~_UMASK, shown)
    else:
        node = disk.get(resolved, shown)
    writes = flags & os.O_ACCMODE != os.O_RDONLY
    if modes.S_ISLNK(node.mode):
        raise error(errno.ELOOP, shown)
    if writes if node.is_directory() else flags & os.O_DIRECTORY:
        raise error(errno.EISDIR if node.is_directory() else errno.ENOTDIR, shown)
    file = (SandboxFile if sandbox_directory(resolved) else OpenFile)(resolved, node, flags)
    if writes:
        node.check_writable()
    if writes and flags & os.O_TRUNC:
        file.truncate(0)
    return descriptors.add(file)


def stat(path: Any, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> Any:
    if isinstance(path, int):
        return find(path).stat()
    return (_downloaded(path, dir_fd) or _node(path, dir_fd, follow_symlinks)).stat()


def lstat(path: Any, *, dir_fd: int | None = None) -> Any:
    return _node(path, dir_fd, follow=False).stat()


def access(path: Any, mode: int, *, dir_fd: int | None = None, **_options: bool) -> bool:
    """A gateway runs as root."""
    node = _disk().find(_resolve(path, dir_fd)) if os.fspath(path) else None
    return node is not None and (not mode & os.X_OK or bool(node.mode & 0o111))


def mkdir(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    _disk().add(
        _resolve(path, dir_fd, follow=False), modes.S_IFDIR | mode & 0o7777 & ~_UMASK, os.fspath(path)
    )


def unlink(path: Any, *, dir_fd: int | None = None) -> None:
    if _node(path, dir_fd, follow=False).is_directory():
        raise error(errno.EISDIR, os.fspath(path))
    _disk().remove(_resolve(path, dir_fd, follow=False))


def rmdir(path: Any, *, dir_fd: int | None = None) -> None:
    resolved = _resolve(path, dir_fd, follow=False)
    if not _node(path, dir_fd, follow=False).is_directory():
        raise error(errno.ENOTDIR, os.fspath(path))
    if _disk().names_in(resolved):
        raise error(errno.ENOTEMPTY, os.fspath(path))
    _disk().remove(resolved)


def rename(src: Any, dst: Any, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None) -> None:
    disk, moved = _disk(), _node(src, src_dir_fd, follow=False)
    source, target = _resolve(src, src_dir_fd, follow=False), _resolve(dst, dst_dir_fd, follow=False)
    if target.startswith(source + "/"):
        raise error(errno.EINVAL, os.fspath(src), os.fspath(dst))
    disk.get(posixpath.dirname(target), os.fspath(dst))
    if (replaced := disk.find(target)) is moved:
        return
    if replaced:
        (rmdir if moved.is_directory() else unlink)(target)
    disk.move(source, target)


def link(
    src: Any,
    dst: Any,
    *,
    src_dir_fd: int | None = None,
    dst_dir_fd: int | None = None,
    follow_symlinks: bool = True,
) -> None:
    node = _node(src, src_dir_fd, follow_symlinks)
    _disk().add(_resolve(dst, dst_dir_fd, follow=False), node.mode, os.fspath(dst), same_as=node).links += 1


def symlink(src: Any, dst: Any, target_is_directory: bool = False, *, dir_fd: int | None = None) -> None:
    node = _disk().add(_resolve(dst, dir_fd, follow=False), modes.S_IFLNK | 0o777, os.fspath(dst))
    node.data.extend(os.fsencode(src))


def readlink(path: Any, *, dir_fd: int | None = None) -> Any:
    node = _node(path, dir_fd, follow=False)
    if not modes.S_ISLNK(node.mode):
        raise error(errno.EINVAL, os.fspath(path))
    return _spelt_like(path, node.data.decode())


def chmod(path: Any, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    node = _node(path, dir_fd, follow_symlinks)
    node.mode = modes.S_IFMT(node.mode) | mode & 0o7777
    _disk().changes += 1


def chown(
    path: Any, _user: int, _group: int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    """Everything is root's."""
    _node(path, dir_fd, follow_symlinks)


def utime(
    path: Any, times: Any = None, *, ns: Any = None, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    changed_ns = ns[1] if ns else round(times[1] * 1e9) if times else clock.time_ns()
    _node(path, dir_fd, follow_symlinks).changed_ns = changed_ns
    _disk().changes += 1


def truncate(path: Any, length: int) -> None:
    _node(path).check_writable()
    (find(path) if isinstance(path, int) else OpenFile("", _node(path), os.O_WRONLY)).truncate(length)


def _directory(path: Any) -> str:
    if not isinstance(path, int) and _resolve(path).startswith(("/proc", "/sys")):
        refuse(f"a listing of {os.fsdecode(path)}")
    if not _node(path).is_directory():
        raise error(errno.ENOTDIR, path)
    return str(find(path).path) if isinstance(path, int) else _resolve(path)


def listdir(path: Any = None) -> list[Any]:
    path = "." if path is None else path
    return [_spelt_like(path, name) for name in _disk().names_in(_directory(path))]


def chdir(path: Any) -> None:
    engine.current.life.memory.directory = _directory(path)


class DirEntry:
    def __init__(self, listed: Any, directory: str, name: Any) -> None:
        self.name = name
        self.path = name if isinstance(listed, int) else posixpath.join(listed, name)
        self._resolved = posixpath.join(directory, os.fsdecode(name))

    def __fspath__(self) -> Any:
        return self.path

    def stat(self, *, follow_symlinks: bool = True) -> Any:
        return stat(self._resolved, follow_symlinks=follow_symlinks)

    def _is(self, kind: int, follow: bool) -> bool:
        node = _disk().find(_resolve(self._resolved, follow=follow))
        return node is not None and modes.S_IFMT(node.mode) == kind

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(modes.S_IFDIR, follow_symlinks)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(modes.S_IFREG, follow_symlinks)

    def is_symlink(self) -> bool:
        return self._is(modes.S_IFLNK, False)

    def is_junction(self) -> bool:
        return False

    def inode(self) -> int:
        return int(self.stat(follow_symlinks=False).st_ino)


class scandir:
    def __init__(self, path: Any = None) -> None:
        path = "." if path is None else path
        self._entries = iter([DirEntry(path, _directory(path), name) for name in listdir(path)])

    def __iter__(self) -> Iterator[DirEntry]:
        return self

    def __next__(self) -> DirEntry:
        return next(self._entries)

    def __enter__(self) -> scandir:
        return self

    def close(self, *_error: object) -> None:
        self._entries = iter(())

    __exit__ = close


def _at_offset(descriptor: int, offset: int, use: Callable[[Any], object]) -> object:
    file = find(descriptor)
    position, file.position = file.position, offset
    try:
        return use(file)
    finally:
        file.position = position


def _read_into(descriptor: int, buffer: Any) -> int:
    data = find(descriptor).read(len(buffer))
    buffer[: len(data)] = data
    return len(data)


def _install_paths() -> None:
    realpath = posixpath.realpath

    def quick_realpath(filename: Any, *, strict: Any = False) -> Any:
        return (
            realpath(filename, strict=strict) if strict or _disk().has_links else posixpath.abspath(filename)
        )

    replace(posixpath, realpath=quick_realpath)


def _speed_up_pathlib() -> None:
    """Providers build the same paths again and again, and a path never changes."""
    join, resolve = PosixPath.__truediv__, PosixPath.resolve
    joined = lru_cache(4096)(lambda start, part: join(PosixPath(start), part))
    normalised = lru_cache(4096)(lambda text: PosixPath(posixpath.normpath(text)))

    def quick_join(path: Any, part: Any) -> Any:
        if type(path) is PosixPath and type(part) is str:
            return joined(getattr(path, "_str", None) or str(path), part)
        return join(path, part)

    def quick_resolve(path: PosixPath, strict: bool = False) -> Any:
        # Since Python 3.12 a path is parsed only when it must be.
        parts: list[str] = getattr(path, "_raw_paths", [])
        text = parts[0] if len(parts) == 1 else str(path)
        is_plain = type(path) is PosixPath and not strict and not _disk().has_links and text[:1] == "/"
        return normalised(text) if is_plain else resolve(path, strict)

    replace(PosixPath, __truediv__=quick_join, resolve=quick_resolve)


def install() -> None:
    show_real(
        [
            sys.prefix + "/lib",
            sys.base_prefix + "/lib",
            "/usr/share/zoneinfo",
            *filter(posixpath.isabs, sys.path),
        ]
    )
    engine.library.disk = Disk()
    by_path: dict[str, Any] = dict(
        open=open_descriptor,
        stat=stat,
        lstat=lstat,
        access=access,
        mkdir=mkdir,
        unlink=unlink,
        remove=unlink,
        rmdir=rmdir,
        rename=rename,
        replace=rename,
        link=link,
        symlink=symlink,
        readlink=readlink,
        chmod=chmod,
        chown=chown,
        utime=utime,
        truncate=truncate,
        listdir=listdir,
        chdir=chdir,
    )
    by_descriptor: dict[str, Any] = dict(
        close=descriptors.close,
        pipe=descriptors.pipe,
        fstat=stat,
        fchmod=chmod,
        fchown=chown,
        ftruncate=truncate,
        fchdir=chdir,
        read=lambda descriptor, size: find(descriptor).read(size),
        readinto=_read_into,
        write=lambda descriptor, data: find(descriptor).write(bytes(memoryview(data))),
        pread=lambda descriptor, size, offset: _at_offset(descriptor, offset, lambda file: file.read(size)),
        pwrite=lambda descriptor, data, offset: _at_offset(descriptor, offset, lambda file: file.write(data)),
        lseek=lambda descriptor, offset, whence: find(descriptor).seek(offset, whence),
        dup=lambda descriptor: descriptors.add(find(descriptor)),
        get_blocking=lambda descriptor: find(descriptor).blocking,
        set_blocking=lambda descriptor, blocking: replace(find(descriptor), blocking=blocking),
        getcwd=lambda: engine.current.life.memory.directory,
        getcwdb=lambda: os.fsencode(engine.current.life.memory.directory),
        umask=returning(_UMASK),
        **dict.fromkeys(("fsync", "fdatasync", "set_inheritable"), returning(None)),
        **dict.fromkeys(("isatty", "get_inheritable"), returning(False)),
    )
    # Like the built-in functions, these must not become methods when a class keeps one.
    replace(os, **{name: staticmethod(function) for name, function in (by_path | by_descriptor).items()})
    replace(os, scandir=scandir, DirEntry=DirEntry)
    # In Python 3.13, `Path.glob` keeps these two from the time of its import.
    if "lstat" in vars(globber := getattr(__import__("glob"), "_StringGlobber", object)):
        replace(globber, lstat=staticmethod(lstat), scandir=staticmethod(scandir))
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        supported.update(getattr(os, name) for name in (*by_path, "scandir"))
    replace(
        fcntl,
        flock=open_files.flock,
        lockf=open_files.lockf,
        fcntl=open_files.control,
        ioctl=open_files.control_device,
    )
    _install_paths()
    _speed_up_pathlib()

    # Python's own `open`, whose raw files go through `os`; with the quicker layers from C on top.
    portable: Any = __import__("_pyio")
    replace(
        portable,
        **{
            name: getattr(io, name)
            for name in ("BufferedReader", "BufferedWriter", "BufferedRandom", "TextIOWrapper")
        },
    )
    replace(io, open=portable.open, FileIO=portable.FileIO)
    replace(builtins, open=portable.open)
    # The fakes have imported it already, and it keeps the `open` of that time.
    replace(__import__("tarfile"), bltn_open=portable.open)
