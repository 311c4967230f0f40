"""Child processes. Each is a task that runs one of `programs`."""

from __future__ import annotations

import errno
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from .. import engine
from ..refusal import refuse
from ..servers import programs
from ..servers.messages import output_of_child
from ..tasks import WaitQueue, in_background, origin
from . import descriptors
from .descriptors import Description, error
from .patching import replace
from .system import PROCESS_ID


class Child:
    def __init__(self, words: list[str], streams: Sequence[Description]) -> None:
        self.status: int | None = None
        self.exited = WaitQueue()
        self._streams = streams
        for stream in streams:
            stream.references += 1
        in_background(partial(self._run, words), origin(with_lines=True))

    def _read_input(self) -> bytes:
        source = self._streams[0]
        source.blocking = True
        return b"".join(iter(partial(source.read, 1 << 20), b""))

    def _write(self, data: bytes) -> bool:
        try:
            return self.status is None and self._streams[1].write(data) >= 0
        except BrokenPipeError:
            return False

    def _run(self, words: list[str]) -> None:
        output_of_child.set(self._write if os.path.basename(words[0]) == "docker" else None)
        output = programs.run(words, None, self._read_input)
        assert output is not None
        if self.status is not None:
            return
        for stream, data in zip(self._streams[1:], output[1:]):
            with suppress(BrokenPipeError):
                stream.write(data)
        self.end(output[0] << 8)

    def end(self, status: int) -> None:
        """What it has asked of a service goes on, even if it is killed."""
        if self.status is None:
            self.status = status
            for stream in self._streams:
                stream.release()
            self.exited.wake()

    def has_exited(self) -> bool:
        return self.status is not None


def _words_of(command: Any, executable: Any, through_shell: bool) -> list[str]:
    given: Any = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
    words = [word if type(word) is str else os.fsdecode(word) for word in given]
    if through_shell:
        return ["/bin/sh", "-c", *words]
    return [os.fsdecode(executable), *words[1:]] if executable else words


def _execute_child(process: Any, command: Any, executable: Any, *options: Any) -> None:
    """Takes the place of `Popen`'s fork and exec."""
    through_shell, *pipes = options[7:14]
    if not engine.running:
        raise error(errno.ENOENT, command)
    words = _words_of(command, executable, through_shell)
    programs.check_known(words)
    life = engine.current.life
    streams = [Description() if pipes[index] == -1 else descriptors.find(pipes[index]) for index in (0, 3, 5)]
    process.pid = PROCESS_ID + life.count("process")
    life.children[process.pid] = Child(words, streams)
    process._child_created = True
    process._close_pipe_fds(*pipes)


def waitpid(pid: int, options: int) -> tuple[int, int]:
    children = engine.current.life.children
    if pid not in children:
        raise error(errno.ECHILD)
    child = children[pid]
    if not child.exited.wait_until(child.has_exited, 0 if options & os.WNOHANG else None):
        return 0, 0
    if children.pop(pid, None) is None:
        raise error(errno.ECHILD)
    return pid, child.status


def kill(pid: int, number: int) -> None:
    if pid == PROCESS_ID and number:
        refuse("a signal from a gateway to itself")
    child = engine.current.life.children.get(pid)
    if child is None and pid != PROCESS_ID:
        raise error(errno.ESRCH)
    if child and number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        child.end(number)
    elif number:
        refuse(f"the signal {number} to a child process")


def _group_of(pid: int) -> int:
    """Each child leads a group of its own."""
    kill(pid or PROCESS_ID, 0)
    return pid or PROCESS_ID


def install() -> None:
    replace(os, waitpid=waitpid, kill=kill, killpg=kill, getpgid=_group_of)
    subprocess: Any = __import__("subprocess")
    wait, run = subprocess.Popen._wait, subprocess.run

    def wait_without_polling(process: Any, timeout: float | None) -> Any:
        child = engine.current.life.children.get(process.pid)
        if child and process.returncode is None and not child.exited.wait_until(child.has_exited, timeout):
            raise subprocess.TimeoutExpired(process.args, timeout)
        return wait(process, None)

    def run_in_place(*arguments: Any, **options: Any) -> Any:
        """The usual call needs no pipes and no second task."""
        if (
            len(arguments) != 1
            or not options.get("capture_output")
            or options.keys() - {"capture_output", "text", "check", "timeout"}
            or not engine.running
        ):
            return run(*arguments, **options)
        timeout = options.get("timeout")
        output: Any = programs.run(_words_of(arguments[0], None, False), timeout, bytes)
        if output is None:
            raise subprocess.TimeoutExpired(arguments[0], timeout)
        if options.get("text"):
            output = output[0], output[1].decode(), output[2].decode()
        if options.get("check") and output[0]:
            raise subprocess.CalledProcessError(output[0], arguments[0], *output[1:])
        return subprocess.CompletedProcess(arguments[0], *output)

    replace(subprocess.Popen, _execute_child=_execute_child, _wait=wait_without_polling)
    replace(
        subprocess,
        run=run_in_place,
        _PopenSelector=__import__("selectors").SelectSelector,
        _active=None,
        _cleanup=lambda: None,
    )
