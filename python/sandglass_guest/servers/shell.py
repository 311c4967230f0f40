"""What a command does in a fake sandbox, and the file that one serves."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from .. import conventions, engine
from ..engine import ask, call
from ..tasks import caller_served, working_for

TOOL_OUTPUT = "done\n"
# The workloads' tool call. It names its caller, whatever queue or thread it then passes through.
_TOOL_CALL = re.compile(r"sandglass-work (\d+)")
_INTERPRETER = re.compile(r"i?python[\d.]*|node(js)?|(ba|z|da)?sh|ruby|perl|php|java|go|deno|bun|Rscript")
_WRAPPERS = re.compile(
    r"(\s*(set -\w+\s*;|cd \S+\s*&&|exec |env |nohup |[A-Z_]+=\S* ))*\s*(timeout (?:-\S+ )*(\d+)s? )?"
)
_PROBES = ("echo", "true")
_NETWORK_PROBES = ("curl", "wget", "nc")
_EXIT_CODE_OF_TIMEOUT = 124
_SCAN_SIZE = 1 << 16


class Result(NamedTuple):
    status: str
    stdout: str = ""
    stderr: str = ""
    failure_code: int = 1

    @property
    def ran(self) -> bool:
        return self.status in ("ok", "command-failed")

    @property
    def exit_code(self) -> int:
        return 0 if self.status == "ok" else self.failure_code


class Command(NamedTuple):
    program: str
    # What the engine takes it for. It is empty if sandglass does not know the program.
    request: str
    output: str
    # The caller that a tool call names.
    caller: int | None
    # Set by `timeout N`.
    limit: int | None


class _Failed(Exception):
    pass


def tool_command() -> str:
    task = engine.current
    task.life.commands_due.add(task.caller)
    return f"sandglass-work {task.caller} {conventions.current.job_path}"


def tool_command_in(text: str) -> str | None:
    found = _TOOL_CALL.search(text)
    return found[0] if found else None


def script_of(arguments: Sequence[str]) -> str:
    """What an argument list runs, looking through `sh -c`."""
    through_shell = len(arguments) == 3 and arguments[1] in ("-c", "-lc", "-ec")
    return arguments[2] if through_shell else " ".join(arguments)


def sandbox_directory(path: str) -> str | None:
    """Where sandboxes are directories of the host: the one that `path` lies in, if any."""
    folder = engine.current.life.sandbox_folder
    return path.partition(folder)[0] if folder and folder in path else None


def is_downloading() -> bool:
    return engine.current.life.calling.get(caller_served()) == "download"


@lru_cache(maxsize=1024)
def parse(script: str) -> Command:
    wrappers = _WRAPPERS.match(script)
    assert wrappers is not None
    limit = int(wrappers[4]) if wrappers[4] else None
    program = script[wrappers.end() :].partition(" ")[0].rpartition("/")[2]
    if program in ("printf", ":", "echo", "cat", "tee") and (
        ">" in script.partition("&&")[0] or program == "tee"
    ):
        if "&&" not in script or not _TOOL_CALL.search(script):
            return Command(program, "file write", "", None, limit)
    if tool_call := _TOOL_CALL.search(script):
        return Command(program, "command", TOOL_OUTPUT, int(tool_call[1]), limit)
    if program == "find":
        # The workloads' commands leave no files.
        return Command(program, "file listing", "", None, limit)
    output = script.rpartition("echo ")[2].strip("'\"") + "\n" if "echo " in script else ""
    request = (
        "readiness poll"
        if program in (*_PROBES, *_NETWORK_PROBES)
        else "set-up command" * (program == "mkdir")
    )
    return Command(program, request, output if request else "", None, limit)


def understand(script: str) -> Command:
    """A provider may wrap the tool call in a program. Then the call is the first interpreter that it runs."""
    command = parse(script)
    if not command.request and _INTERPRETER.fullmatch(command.program) and " -m pip " not in script:
        if (caller := caller_served()) in engine.current.life.commands_due:
            return command._replace(request="command", output=TOOL_OUTPUT, caller=caller)
    if not command.request:
        return command._replace(request=conventions.current.request_of(command.program, script))
    return command


def run(address: int, script: str, timeout: float | None, route: str = "request") -> Result:
    """`route` is "request" through the sandbox's server, "execute" past it, or "miss" if it cannot arrive. Or
    it is through the server's shared "shell", or a "session" of the command's own. A shared shell that is
    in use gives the status "shell-busy".
    """
    command = understand(script)
    life = engine.current.life
    if command.program in ("wc", "base64", "cat") and is_downloading():
        return _print_file(address, command.program, timeout)
    if not command.request:
        ask("note_assumed", command.program)
    if route == "execute" and command.program in ("true", *_NETWORK_PROBES):
        # The usual way to wait for a container's server.
        route = "request"
    cuts_short = command.limit is not None and (timeout is None or command.limit < timeout)
    timeout = command.limit if cuts_short else timeout
    request: tuple[object, ...] = route, command.request or "set-up command", address, timeout
    if route in ("shell", "session"):
        request = (
            ("run_in_shell", address, route == "shell", timeout)
            if command.request == "command"
            else ("request", *request[1:])
        )
    if command.caller is not None:
        life.commands_due.discard(command.caller)
    if command.caller is None or command.caller == engine.current.caller:
        status = call(*request)
    else:
        with working_for(command.caller):
            status = call(*request)
    if status == "timed-out" and cuts_short:
        return Result("command-failed", failure_code=_EXIT_CODE_OF_TIMEOUT)
    if status == "command-failed" and request[0] == "run_in_shell":
        return Result("shell-busy")
    if status == "command-failed":
        return Result(
            status,
            "",
            "mkdir: cannot create directory" if command.program == "mkdir" else f"{command.program}: failed",
        )
    return Result(status, command.output if status == "ok" else "")


def _print_file(address: int, program: str, timeout: float | None) -> Result:
    try:
        file = Download(address, timeout, _Failed)
        if program == "wc":
            return Result("ok", f"{file.size}\n")
        content = b"".join(file.chunks())
        return Result(
            "ok",
            (base64.b64encode(content) if program == "base64" else content).decode(errors="surrogateescape"),
        )
    except _Failed as failure:
        return Result(failure.args[0])


class Download:
    """The file that the workload means its caller to fetch. `error_for` makes the SDK's exception."""

    def __init__(self, address: int, timeout: float | None, error_for: Callable[[str], Exception]) -> None:
        status, (self._source, size) = call("open_download", address, timeout)
        if status != "ok":
            raise error_for(status)
        self.size = int(size)
        self._error_for = error_for

    def chunks(self) -> Iterator[bytes]:
        index = 0
        while True:
            status, (byte, count) = call("read_chunk", self._source, float(self.size), index)
            if status != "ok":
                raise self._error_for(status)
            if count == 0:
                return
            yield _chunk(byte, count)
            index += 1


@lru_cache(maxsize=16)
def _chunk(byte: int, count: int) -> bytes:
    """Chunks repeat, so a file of any size costs a few of them."""
    return bytes([byte]) * count


def as_runs(data: bytes) -> list[tuple[int, int]]:
    """The bytes as (byte, count) pairs, which is how the engine compares files."""
    runs = []
    position = 0
    while position < len(data):
        byte = data[position]
        count = _SCAN_SIZE
        if not data.startswith(_chunk(byte, _SCAN_SIZE), position):
            part = data[position : position + _SCAN_SIZE]
            count = len(part) - len(part.lstrip(bytes([byte])))
        runs.append((byte, count))
        position += count
    return runs
