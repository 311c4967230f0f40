"""A sandbox's files. They last through a pause and a restart, and a mount is a folder of another disk."""

from __future__ import annotations

import errno
import json
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from posixpath import dirname, join, normpath
from typing import Any, NamedTuple

from .. import conventions, engine
from ..machine import clock
from ..machine.descriptors import error
from ..machine.disk import Disk, Node, after_each_move
from ..machine.patching import after_each_run
from .mounts import WantedMount, wanted_mounts

_DIRECTORY, _FILE = stat.S_IFDIR | 0o755, stat.S_IFREG | 0o644
_OF_THE_IMAGE = tuple(
    f"/{name}/" for name in "app bin boot dev etc lib lib64 opt proc sbin sys usr var/lib".split()
)


class Unknown(Exception):
    """The answer depends on the image, or on a command that sandglass cannot run."""


class OwnDisk(Disk):
    """One that the host's files do not show through."""

    def __init__(self) -> None:
        super().__init__()
        self._nodes["/"] = Node(_DIRECTORY, 0, 0)

    def find(self, path: str) -> Node | None:
        return self._nodes.get(path)

    def remove(self, path: str) -> None:
        self.changes += 1
        del self._nodes[path]

    def names_in(self, directory: str) -> list[str]:
        return sorted(
            path.rpartition("/")[2] for path in self.made_in(directory) if dirname(path) == directory
        )


class Mount(NamedTuple):
    target: str
    disk: Disk
    source: str
    # "bind", "volume" or "tmpfs"; empty for the sandbox's own disk.
    kind: str
    is_writable: bool = True


@lru_cache(maxsize=4096)
def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def _make_directories(disk: Disk, path: str, shown: str) -> None:
    if (node := disk.find(path)) is None:
        _make_directories(disk, dirname(path), shown)
        disk.add(path, _DIRECTORY, shown)
    elif not node.is_directory():
        raise error(errno.ENOTDIR, shown)


class Contents:
    """Paths are absolute. A directory that is written to is made, since the image may well have it."""

    def __init__(self, config: dict[str, Any]) -> None:
        """`config` is a container's, as Docker takes it; or empty."""
        self.directory: str = config.get("WorkingDir") or ""
        self.environment = dict(each.partition("=")[::2] for each in config.get("Env") or ())
        self.own = Mount("/", OwnDisk(), "/", "")
        wanted = wanted_mounts(config.get("HostConfig") or {})
        self.mounts = sorted(map(_mounted, wanted), key=lambda each: -len(each.target))
        self.on_change: Callable[[], object] | None = None
        # After a command that sandglass cannot run, only what has since been removed is known to be missing.
        self._is_unsure = False
        self._wiped: list[str] = []
        _make_directories(self.own.disk, "/tmp", "/tmp")
        for mount in self.mounts:
            _make_directories(self.own.disk, mount.target, mount.target)
            if mount.disk.find(mount.source) is None and not mount.source.endswith(".sock"):
                with suppress(NotADirectoryError):
                    _make_directories(mount.disk, mount.source, mount.source)

    def absolute(self, path: str, directory: str = "") -> str:
        start = directory or self.directory or dirname(conventions.current.job_path) or "/work"
        return "/" + normpath(join(start, path)).lstrip("/")

    def _place(self, path: str) -> tuple[Mount, str]:
        for mount in self.mounts:
            if is_within(path, mount.target):
                return mount, normpath(join(mount.source, path[len(mount.target) :].lstrip("/")))
        return self.own, path

    def _writable_place(self, path: str) -> tuple[Disk, str]:
        mount, place = self._place(path)
        if not mount.is_writable:
            raise error(errno.EROFS, path)
        if (node := mount.disk.find(place)) and node.real_path and not node.is_directory():
            raise Unknown
        return mount.disk, place

    def find(self, path: str) -> Node | None:
        mount, place = self._place(path)
        return mount.disk.find(place)

    def look_for(self, path: str, may_be_directory: bool = False) -> Node | None:
        """As `find`, but it raises Unknown unless the file is there or known to be missing."""
        node = self.find(path)
        if node is not None or any(is_within(path, each) for each in self._wiped):
            return node
        parent = dirname(path)
        is_of_image = not self._place(path)[0].kind and (
            (path + "/").startswith(_OF_THE_IMAGE)
            or (may_be_directory and (parent == "/" or not self.find(parent)))
        )
        if is_of_image or self._is_unsure:
            raise Unknown
        return None

    def read(self, path: str) -> bytes:
        node = self.look_for(path)
        if node is None or node.is_directory():
            raise error(errno.EISDIR if node else errno.ENOENT, path)
        return bytes(node.data)

    def write(self, path: str, data: bytes, appends: bool = False) -> Node:
        disk, place = self._writable_place(path)
        node = disk.find(place)
        if node is None:
            _make_directories(disk, dirname(place), path)
            node = disk.add(place, _FILE, path)
        if node.is_directory():
            raise error(errno.EISDIR, path)
        node.data[len(node.data) if appends else 0 :] = data
        node.changed_ns = clock.time_ns()
        self._changed()
        return node

    def make_directory(self, path: str) -> None:
        if not (node := self.find(path)) or not node.is_directory():
            _make_directories(*self._writable_place(path), path)
            self._changed()

    def _changed(self) -> None:
        if self.on_change:
            self.on_change()

    def names_in(self, directory: str) -> list[str]:
        mount, place = self._place(directory)
        node = mount.disk.find(place)
        return mount.disk.names_in(place) if node and node.is_directory() else []

    def below(self, directory: str) -> list[str]:
        """Everything in it, each directory before its own files."""
        paths = [join(directory, name) for name in self.names_in(directory)]
        return [each for path in paths for each in (path, *self.below(path))]

    def remove(self, path: str) -> None:
        """With all that is in it. A mount point stays."""
        self._wiped.append(path)
        for each in reversed([path, *self.below(path)] if self.find(path) else []):
            if each != "/" and not any(is_within(mount.target, each) for mount in self.mounts):
                disk, place = self._writable_place(each)
                if (node := disk.find(place)) and node.real_path:
                    raise Unknown
                disk.remove(place)
        self._changed()

    def own_size(self) -> int:
        """Of the files that are on no mount."""
        disk = self.own.disk
        return sum(len(node.data) for path in disk.made_in("/") if (node := disk.find(path)))

    def note_unknown_command(self) -> None:
        self._is_unsure, self._wiped = True, []

    def restart(self) -> None:
        self.mounts = [
            each._replace(disk=OwnDisk()) if each.kind == "tmpfs" else each for each in self.mounts
        ]
        self._changed()


def _mounted(wanted: WantedMount) -> Mount:
    if wanted.kind == "bind":
        disk: Disk = engine.current.life.disk
        source = disk.resolve(wanted.source)
    else:
        disk = volumes.setdefault(wanted.source, OwnDisk()) if wanted.source else OwnDisk()
        source = normpath(join("/", wanted.subpath))
    return Mount(wanted.target, disk, source, wanted.kind, wanted.is_writable)


# Those of the run under way: by a container's id or a machine's number, and by a volume's name.
_sandboxes: dict[str | int, Contents] = {}
volumes: dict[str, Disk] = {}
# By a container's id: what brings its files up to date.
before_use: dict[str, Callable[[], None]] = {}
after_each_run.extend([_sandboxes.clear, volumes.clear, before_use.clear])


def _follow_move(disk: Disk, source: str, target: str) -> None:
    """A mount is of a folder, whatever that comes to be called."""
    for contents in _sandboxes.values():
        contents.mounts = [
            each._replace(source=target + each.source[len(source) :])
            if each.disk is disk and is_within(each.source, source)
            else each
            for each in contents.mounts
        ]


after_each_move.append(_follow_move)


def of_container(short_id: str, spec: str) -> Contents:
    if short_id not in _sandboxes:
        _sandboxes[short_id] = Contents(json.loads(spec or "{}"))
    if short_id in before_use:
        before_use[short_id]()
    return _sandboxes[short_id]


def last_reached() -> tuple[int, Contents]:
    """The sandbox that the running task's last request has landed in: its number, and its files."""
    number, container, spec = engine.ask("last_reached")
    if container:
        return number, of_container(container, spec)
    if number not in _sandboxes:
        _sandboxes[number] = Contents({})
    return number, _sandboxes[number]
