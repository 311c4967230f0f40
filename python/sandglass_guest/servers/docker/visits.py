"""Commands that are run in a container, and files that are copied into it and out of it."""

from __future__ import annotations

import copy
import errno
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ... import engine
from ...contents import files
from ...engine import ask, call
from ...machine.gaps import gaps
from .. import shell, transfers
from ..messages import NoAnswer
from . import daemon, events, scripts
from .containers import Container, long_id, short
from .errors import DockerError

_EXIT_CODE_OF_KILL = 137
_NOT_NOW = {
    "paused": "Container {target} is paused, unpause the container before exec",
    "restarting": "Container {id} is restarting, wait until the container is running",
}


def contents_of(container: Container) -> files.Contents:
    return files.of_container(container.short_id, container.spec)


def execute(
    container: Container,
    script: str,
    timeout: float | None,
    directory: str = "",
    stdin: bytes = b"",
    variables: Sequence[str] = (),
) -> tuple[int, str, str]:
    if scripts.may_start_server(script):
        ask("docker_start_server", container.short_id)
    result = shell.run(container.address, script, timeout, "execute", directory, stdin, variables)
    if result.status == "timed-out":
        raise NoAnswer(result.status)
    if result.ran:
        return result.exit_code, result.stdout, result.stderr
    return 1 if result.status == "refused" else _EXIT_CODE_OF_KILL, "", ""


@dataclass
class Execution:
    id: str
    container: Container
    script: str
    # As the Engine API takes it.
    asked: dict[str, Any]
    exit_code: int | None = None
    is_running: bool = False

    @classmethod
    def create(cls, target: str, script: str, asked: dict[str, Any], timeout: float | None) -> Execution:
        """If the container does not run, the world still learns of the attempt."""
        try:
            container = daemon.find(target, timeout)
            if container.state != "running":
                problem = _NOT_NOW.get(container.state, "container {id} is not running")
                raise DockerError(409, problem.format(target=target, id=container.id))
        except DockerError:
            shell.run(ask("docker_last_address", short(target)), script, timeout, "miss")
            raise
        made = cls(long_id(f"{engine.current.life.count('execution'):012x}"), container, script, asked)
        made._note("exec_create")
        return made

    def _note(self, action: str) -> None:
        program, *arguments = self.asked["Cmd"]
        events.note(self.container, f"{action}: {program} {' '.join(arguments)}", self.id)

    def run(self, timeout: float | None = None, stdin: bytes = b"") -> tuple[int, str, str]:
        self.is_running = True
        self._note("exec_start")
        directory, variables = self.asked.get("WorkingDir") or "", self.asked.get("Env") or ()
        output = execute(self.container, self.script, timeout, directory, stdin, variables)
        self.is_running, self.exit_code = False, output[0]
        events.note(self.container, "exec_die", f"{self.id} {self.exit_code}")
        return output

    def description(self) -> dict[str, Any]:
        asked = self.asked
        process = {
            "tty": bool(asked.get("Tty")),
            "entrypoint": asked["Cmd"][0],
            "arguments": asked["Cmd"][1:],
        }
        process |= {"privileged": bool(asked.get("Privileged"))} | (
            {"user": asked["User"]} if asked.get("User") else {}
        )
        return {
            "ID": self.id,
            "Running": self.is_running,
            "ExitCode": self.exit_code,
            "ProcessConfig": process,
            **{f"Open{each}": bool(asked.get(f"Attach{each}")) for each in ("Stdin", "Stderr", "Stdout")},
            "CanRemove": False,
            "ContainerID": self.container.id,
            "DetachKeys": "",
            **gaps("a command in a container", "Pid"),
        }


def _as_daemon_sees(container: Container) -> files.Contents:
    """A tmpfs is mounted only for the container's own processes, so a copy goes to the folder beneath it."""
    for volume in [each.source for each in container.mounts if each.kind == "volume" and each.source]:
        events.note(container, "mount", volume=volume)
        events.note(container, "unmount", volume=volume)
    contents = copy.copy(contents_of(container))
    contents.mounts = [each for each in contents.mounts if each.kind != "tmpfs"]
    return contents


@contextmanager
def copying_in(target: str, timeout: float | None) -> Iterator[files.Contents]:
    """Gives the files that the caller may now add to."""
    container = daemon.find(target, timeout)
    if (
        container.state == "running"
        and (status := call("execute", "file write", container.address, timeout)) != "ok"
    ):
        raise NoAnswer(status)
    try:
        with suppress(files.Unknown):
            yield _as_daemon_sees(container)
    except OSError as error:
        if error.errno != errno.EROFS:
            raise
        raise DockerError(400, "mounted volume is marked read-only") from None
    events.note(container, "extract-to-dir")


def copy_out(target: str, path: str, timeout: float | None) -> dict[str, bytes | None]:
    """Each file's data by its path from the top one's parent. A directory has None."""
    container = daemon.find(target, timeout)
    name = posixpath.basename(path.rstrip("/"))
    if transfers.is_downloading():
        return {name: b"".join(transfers.Download(container.address, timeout, NoAnswer).chunks())}
    contents = _as_daemon_sees(container)
    top = contents.absolute(path, "/")
    if contents.find(top) is None:
        raise DockerError(404, f"Could not find the file {path} in container {target}")
    events.note(container, "archive-path")
    return {
        name + each[len(top) :]: None if node.is_directory() else bytes(node.data)
        for each in (top, *contents.below(top))
        if (node := contents.find(each))
    }
