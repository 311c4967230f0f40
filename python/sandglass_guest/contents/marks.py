"""Each tool call leaves a file that names its user, and tells the engine of the others' that it can read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import dirname, join, normpath

from .. import conventions, engine
from ..engine import ask
from ..machine.disk import Node
from ..machine.patching import after_each_run
from .files import Contents, Mount, Unknown, is_within

_MARK = b"sandglass-mark "
_NAME = "job"
# No tool call works in these, unless it is told to.
_OF_THE_SYSTEM = re.compile(
    r"^/(etc|dev|proc|sys|run|lib|bin|nix|go/pkg|usr/(lib|bin|share|local)|var/(run|lib/(docker|apt)))(/|$)"
    r"|cache|node_modules|site-packages|\.sock$|/logs?(/|$)|/\."
)
_TEMPORARY = re.compile(r"(/var)?/tmp(/|$)")

_users: set[str] = set()
_visits: set[tuple[Contents, str]] = set()
# Marks whose place is our guess; and marks that may be gone, with the reason.
_guessed: set[Node] = set()
_doubted: dict[Node, str] = {}
after_each_run.extend([_users.clear, _visits.clear, _guessed.clear, _doubted.clear])


def _marks_in(contents: Contents) -> Iterator[tuple[Mount, str, Node]]:
    for mount in (contents.own, *contents.mounts):
        for place, node in mount.disk.made_in(mount.source).items():
            if not node.real_path and node.data.startswith(_MARK):
                yield mount, normpath(join(mount.target, place[len(mount.source) :].lstrip("/"))), node


def _look_around(contents: Contents, number: int, user: str) -> None:
    for mount, path, node in _marks_in(contents):
        _, writer, owner = node.data.partition(b"\n")[0].decode().split(" ", 2)
        if owner == user:
            continue
        if node not in _doubted:
            ask("note_seen", number, int(writer), path, mount.kind in ("bind", "volume"))
            return
        ask("note", f"one user's files were not judged in another's sandbox, since {_doubted[node]}")


def _is_for_data(contents: Contents, mount: Mount) -> bool:
    node = contents.find(mount.target)
    is_folder = node is not None and node.is_directory()
    return (
        mount.kind != "tmpfs" and mount.is_writable and is_folder and not _OF_THE_SYSTEM.search(mount.target)
    )


def work(contents: Contents, number: int, directory: str) -> None:
    """`directory` is empty where it is the image's own."""
    user = ask("user")
    if (contents, user) not in _visits:
        _visits.add((contents, user))
        for mount in contents.mounts:
            if mount.kind == "bind":
                ask("note_mount", number, mount.source)
    _users.add(user)
    if len(_users) > 1:
        _look_around(contents, number, user)
    folders = [each.target for each in contents.mounts if _is_for_data(contents, each)]
    if directory or all(map(_TEMPORARY.match, folders)):
        folders = [
            *(each for each in folders if not is_within(directory, each)),
            contents.absolute("", directory),
        ]
    for folder in folders:
        with suppress(OSError, Unknown):
            node = contents.write(join(folder, _NAME), _MARK + f"{engine.current.caller} {user}\n".encode())
            _doubted.pop(node, None)
            (_guessed.discard if folder == directory else _guessed.add)(node)


def doubt_all(contents: Contents, program: str) -> None:
    for mount, _, node in _marks_in(contents) if _users else ():
        if mount.is_writable:
            _doubted[node] = f"`{program}`, which sandglass cannot run, may have wiped them"


def note_wipe(contents: Contents, path: str) -> None:
    """A folder has been emptied. If that may be where the image has its tool calls work, they are gone."""
    known_tree = dirname(dirname(conventions.current.job_path))
    if _OF_THE_SYSTEM.search(path) or _TEMPORARY.match(path) or (known_tree and is_within(path, known_tree)):
        return
    for mount, place, node in _marks_in(contents):
        if path == "/root" and place.startswith("/home/") and "HOME" not in contents.environment:
            _doubted[node] = "the home folder was wiped, and the image decides where that is"
        # Of its mounts, only the one that was wiped can have lost anything.
        if node in _guessed and (not mount.kind or is_within(path, mount.target)):
            _doubted[node] = f"tool calls may work in {path}, which was wiped; give them a working directory"
