"""A gateway's files, in memory. The checkout and Python's own files show through, and cannot be changed."""

from __future__ import annotations

import errno
import posix
import stat
from collections.abc import Callable, Iterable, Mapping
from posixpath import dirname, join, normpath
from typing import Any

import _io

from .. import engine
from ..refusal import fail
from . import clock
from .descriptors import error, make_stat

_DIRECTORIES = (
    "/ /app /bin /dev /etc /home /mnt /opt /root /run /srv /tmp /usr /usr/bin "
    "/var /var/log /var/run /var/tmp"
).split()
_PROGRAMS = "/bin/sh /bin/bash /usr/bin/docker /usr/bin/tar".split()
_MOST_LINKS = 40

# The real directories that show through, each ending in a slash; and the files of every new disk.
_real_roots: tuple[str, ...] = ()
_initial: dict[str, int] = {}
files_read: set[str] = set()
after_each_move: list[Callable[[Disk, str, str], None]] = []


def show_real(directories: Iterable[str]) -> None:
    global _real_roots
    _real_roots = tuple(
        {normpath(each).rstrip("/") + "/" for each in (*_real_roots, *directories) if each not in ("", "/")}
    )
    _initial.update(
        dict.fromkeys(_DIRECTORIES, stat.S_IFDIR | 0o755), **dict.fromkeys(_PROGRAMS, stat.S_IFREG | 0o755)
    )
    _initial["/dev/null"] = stat.S_IFCHR | 0o666
    # Some clients look for it before they connect.
    _initial.update(dict.fromkeys(("/run/docker.sock", "/var/run/docker.sock"), stat.S_IFSOCK | 0o660))
    for root in _real_roots:
        parent = dirname(root[:-1])
        while parent not in _initial:
            _initial[parent] = stat.S_IFDIR | 0o755
            parent = dirname(parent)


def can_list(real_path: str) -> bool:
    """Whether it is a real directory, and no link to one."""
    return stat.S_ISDIR(posix.lstat(real_path).st_mode) and posix.access(real_path, posix.R_OK | posix.X_OK)


class Node:
    """A file, a directory or a symbolic link."""

    def __init__(
        self, mode: int, inode: int, changed_ns: int, real_path: str = "", real_size: int = 0
    ) -> None:
        self.mode = mode
        self.inode = inode
        self.changed_ns = changed_ns
        self.links = 1
        self.real_path = real_path
        self._real_size = real_size
        self._data = None if real_path else bytearray()

    @property
    def data(self) -> bytearray:
        if self._data is None:
            files_read.add(self.real_path)
            with _io.FileIO(self.real_path) as file:
                self._data = bytearray(file.readall())
        return self._data

    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.mode)

    def stat(self) -> Any:
        size = self._real_size if self._data is None else len(self._data)
        return make_stat(self.mode, self.inode, self.links, size, self.changed_ns)

    def check_writable(self) -> None:
        if self.real_path and not self.is_directory():
            fail(f"refused: a write to the checkout or to Python's own files, at {self.real_path}")


class Disk:
    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}
        self._inodes = 0
        self.has_links = False
        # How often it has been changed; and while modules load, the paths that they ask for.
        self.changes = 0
        self.asked_for: set[str] | None = None
        self._listings: dict[str, dict[str, Node]] = {}
        self._listed_at = 0, 0

    def resolve(self, path: str, follow: bool = True) -> str:
        """An absolute path with no symbolic link in it, unless the last part is one and `follow` is false."""
        if not path.startswith("/"):
            path = join(engine.current.life.memory.directory, path)
        if not self.has_links:
            return normpath(path).replace("//", "/")
        resolved, parts, links = "/", path.split("/")[::-1], 0
        while parts:
            step = normpath(join(resolved, parts.pop()))
            node = self._nodes.get(step)
            if node is None or not stat.S_ISLNK(node.mode) or not (parts or follow):
                resolved = step
            elif (links := links + 1) > _MOST_LINKS:
                raise error(errno.ELOOP, path)
            else:
                parts += node.data.decode().split("/")[::-1]
                resolved = "/" if node.data.startswith(b"/") else resolved
        return resolved

    def find(self, path: str) -> Node | None:
        if self.asked_for is not None:
            self.asked_for.add(path)
        node = self._nodes.get(path)
        if node is None and (path + "/").startswith(_real_roots):
            try:
                real = posix.stat(path)
            except OSError:
                return None
            node = self._nodes[path] = Node(
                real.st_mode, self._inode_of(path), clock.EPOCH * 10**9, path, real.st_size
            )
        elif node is None and path in _initial:
            node = self._nodes[path] = Node(_initial[path], self._inode_of(path), clock.EPOCH * 10**9)
        return node

    def get(self, path: str, shown: object) -> Node:
        node = self.find(path)
        if node is None:
            parent = self.find(dirname(path))
            raise error(errno.ENOTDIR if parent and not parent.is_directory() else errno.ENOENT, shown)
        return node

    def add(self, path: str, mode: int, shown: object, same_as: Node | None = None) -> Node:
        if self.find(path):
            raise error(errno.EEXIST, shown)
        if not self.get(dirname(path), shown).is_directory():
            raise error(errno.ENOTDIR, shown)
        self.changes += 1
        self._inodes += 1
        self.has_links = self.has_links or stat.S_ISLNK(mode)
        node = self._nodes[path] = same_as or Node(mode, self._inodes, clock.time_ns())
        return node

    def remove(self, path: str) -> None:
        if path in _initial or self._nodes[path].real_path:
            fail(f"refused: a write to the checkout or to the machine's own files, at {path}")
        self.changes += 1
        self._nodes.pop(path).links -= 1

    def move(self, source: str, target: str) -> None:
        node = self._nodes[source]
        self.remove(source)
        node.links += 1
        self._nodes[target] = node
        for path in [path for path in self._nodes if path.startswith(source + "/")]:
            self._nodes[target + path.removeprefix(source)] = self._nodes.pop(path)
        for follow in after_each_move:
            follow(self, source, target)

    def names_in(self, directory: str) -> list[str]:
        self.changes += self.asked_for is not None and not self._nodes[directory].real_path
        names = set(posix.listdir(directory)) if self._nodes[directory].real_path else set()
        names.update(
            path.rpartition("/")[2]
            for path in (*self._nodes, *_initial)
            if path != "/" and dirname(path) == directory
        )
        return sorted(names)

    def made_in(self, directory: str) -> Mapping[str, Node]:
        """All that lies below it in memory. Each tool call asks, so the answer is kept until a change."""
        if self._listed_at != (state := (self.changes, len(self._nodes))):
            self._listed_at, self._listings = state, {}
        if directory not in self._listings:
            start = directory.rstrip("/") + "/"
            below = {
                path: node for path, node in self._nodes.items() if path.startswith(start) and path != "/"
            }
            self._listings[directory] = below
        return self._listings[directory]

    def has_made_any(self, paths: Iterable[str]) -> bool:
        return any(path in self._nodes and self._nodes[path].inode <= self._inodes for path in paths)

    @staticmethod
    def _inode_of(path: str) -> int:
        return 1 << 40 | hash(path) & 0xFFFFFFFF
