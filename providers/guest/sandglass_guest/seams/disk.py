"""A run's files, in memory. The checkout can be read but not written."""

from __future__ import annotations

import errno
import os
import posixpath

from ..refusal import fail

_SHELLS = ("/bin/sh", "/bin/bash")


class Disk:
    def __init__(self) -> None:
        self.reset("", serves_files=False)

    def reset(self, checkout: str, serves_files: bool) -> None:
        self._checkout = checkout + "/"
        self._serves_files = serves_files
        self.directories = {"/"}
        self.files = dict.fromkeys(_SHELLS, b"")
        self.uses = 0

    def in_checkout(self, path: str) -> bool:
        return path.startswith(self._checkout)

    def sandbox_of(self, path: str) -> str | None:
        """Where sandboxes are directories on the host: the one that `path` lies in, if any."""
        root, found, _ = path.partition("/user-data/")
        return root if found and self._serves_files else None

    def is_dir(self, path: str) -> bool:
        self.uses += 1
        return path in self.directories or (self.in_checkout(path) and os.path.isdir(path))

    def is_file(self, path: str) -> bool:
        self.uses += 1
        return path in self.files or (self.in_checkout(path) and os.path.isfile(path))

    def make_directory(self, path: str, parents: bool, exist_ok: bool) -> None:
        self.uses += 1
        if path in self.directories:
            if not exist_ok:
                raise FileExistsError(errno.EEXIST, "File exists", path)
            return
        self.check_writable(path)
        parent = posixpath.dirname(path)
        if parents:
            self.make_directory(parent, parents=True, exist_ok=True)
        elif parent not in self.directories:
            raise missing(path)
        self.directories.add(path)

    def read(self, path: str) -> bytes:
        if not self.is_file(path):
            raise missing(path)
        if path in self.files:
            return self.files[path]
        with open(path, "rb") as file:
            return file.read()

    def write(self, path: str, content: bytes) -> None:
        self.check_writable(path)
        self.files[path] = content

    def remove(self, path: str) -> None:
        self.check_writable(path)
        if self.files.pop(path, None) is None:
            raise missing(path)

    def check_writable(self, path: str) -> None:
        self.uses += 1
        if self.in_checkout(path):
            fail(f"refused: a write to the checkout, at {path.removeprefix(self._checkout)}")


def missing(path: str) -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, "No such file or directory", path)


def absolute(path: object) -> str:
    """A gateway's working directory is /app."""
    text = str(path)
    if text.startswith("/") and "/." not in text and "//" not in text and not text.endswith("/"):
        return text
    return posixpath.normpath(posixpath.join("/app", text))


disk = Disk()
