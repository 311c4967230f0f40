"""`subprocess`: the `docker` command, and a shell in a sandbox that is a directory on the host."""

from __future__ import annotations

import signal
import subprocess
from collections.abc import Sequence
from typing import Any

from .. import engine
from ..engine import call
from ..refusal import Partial, library_stand_in, refuse
from ..sdks import docker
from . import shell
from .disk import disk
from .tasks import WaitQueue, origin, spawn
from .threads import Event


def run(
    command: Sequence[str],
    *,
    check: bool = False,
    timeout: float | None = None,
    text: bool = False,
    **options: Any,
) -> subprocess.CompletedProcess[Any]:
    if isinstance(command, str) or command[0] != "docker":
        refuse(f"running {command if isinstance(command, str) else command[0]!r}")
    output = docker.run_command(command[1:], timeout)
    if output is None:
        raise subprocess.TimeoutExpired(command, timeout or 0)
    code, stdout, stderr = output
    streams: tuple[Any, Any] = (
        (stdout, stderr) if text or options.get("encoding") else (stdout.encode(), stderr.encode())
    )
    if check and code:
        raise subprocess.CalledProcessError(code, command, *streams)
    return subprocess.CompletedProcess(command, code, *streams)


class Pipe:
    def __init__(self) -> None:
        self.data = b""
        self.writers = 1
        self.readers = WaitQueue()

    def read(self, size: int) -> bytes:
        while not self.data and self.writers:
            self.readers.wait(None)
        taken, self.data = self.data[:size], self.data[size:]
        return taken

    def close(self) -> None:
        """Closes one writing end."""
        self.writers -= 1
        if not self.writers:
            self.readers.wake()


class Popen(Partial):
    def __init__(
        self, command: Sequence[str], *, stdout: int = -1, stderr: int = -1, **_options: Any
    ) -> None:
        script = shell.script_of(list(command))
        directory = disk.sandbox_of(script.rpartition(" ")[2])
        if directory is None or min(stdout, stderr) < 0:
            refuse(f"subprocess.Popen of {command[0]!r}, other than a tool call that writes to pipes")
        life = engine.current.life
        self.args = command
        self.pid = life.new_descriptor(self)
        self.returncode: int | None = None
        self._exited = Event()
        self._pipes: list[Pipe] = [life.descriptors[stdout], life.descriptors[stderr]]
        for pipe in self._pipes:
            pipe.writers += 1
        address = call("directory", directory)
        spawn(lambda: self._exit(shell.run(address, script, None)), origin())

    def wait(self, timeout: float | None = None) -> int | None:
        if not self._exited.wait(timeout):
            raise subprocess.TimeoutExpired(self.args, timeout or 0)
        return self.returncode

    def poll(self) -> int | None:
        return self.returncode

    def kill(self) -> None:
        self._exit(shell.Result("killed"), -signal.SIGKILL)

    def _exit(self, result: shell.Result, code: int | None = None) -> None:
        if self.returncode is not None:
            return
        self.returncode = result.exit_code if code is None else code
        for pipe, output in zip(self._pipes, (result.stdout, result.stderr), strict=True):
            pipe.data += output.encode()
            pipe.close()
        self._exited.set()


class _ReadingEnd:
    def __init__(self, pipe: Pipe) -> None:
        self.read = pipe.read

    def close(self) -> None:
        pass


def make_pipe() -> tuple[int, int]:
    pipe = Pipe()
    life = engine.current.life
    return life.new_descriptor(_ReadingEnd(pipe)), life.new_descriptor(pipe)


def signal_group(group: int, number: int) -> None:
    process = engine.current.life.descriptors[group]
    if process.returncode is not None:
        raise ProcessLookupError(group)
    if number:
        process.kill()


MODULES = [library_stand_in("subprocess", "CompletedProcess", "list2cmdline", run=run, Popen=Popen)]
