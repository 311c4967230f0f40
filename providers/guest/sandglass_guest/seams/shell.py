"""The commands that a fake sandbox's shell understands, and the file that it serves."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from ..engine import call
from ..refusal import refuse

# The workloads' tool call. It takes as long as the scenario says.
TOOL_COMMAND = "sandglass-work /mnt/user-data/workspace/job"
_TOOL_OUTPUT = "done\n"
_SCAN_SIZE = 1 << 16


class Result(NamedTuple):
    status: str
    stdout: str = ""
    stderr: str = ""

    @property
    def ran(self) -> bool:
        return self.status in ("ok", "command-failed")

    @property
    def exit_code(self) -> int:
        return int(self.status != "ok")


class _Failed(Exception):
    pass


def run(address: int, script: str, timeout: float | None) -> Result:
    program = script.removeprefix("set -e; ").partition(" ")[0]
    if program in ("wc", "base64"):
        return _print_file(address, program, timeout)
    if program in ("sandglass-work", "python3", "node"):
        request, output = "command", _TOOL_OUTPUT
    elif program == "for" and " find " in script:
        # The workloads' commands leave no files.
        request, output = "file listing", ""
    elif program in ("mkdir", "echo", "true"):
        request = "set-up command" if program == "mkdir" else "readiness poll"
        output = script.rpartition("echo ")[2] + "\n" if "echo " in script else ""
    elif program in ("printf", ":") and ">" in script:
        request, output = "file write", ""
    else:
        refuse(f"the command {program!r} in a sandbox")
    status = call("request", request, address, timeout)
    if status == "ok":
        return Result(status, output)
    return Result(status, "", "mkdir: cannot create directory" if status == "command-failed" else "")


def script_of(arguments: tuple[str, ...] | list[str]) -> str:
    """What an argument list runs, looking through `sh -c`."""
    through_shell = len(arguments) == 3 and arguments[1] in ("-c", "-lc")
    return arguments[2] if through_shell else " ".join(arguments)


def _print_file(address: int, program: str, timeout: float | None) -> Result:
    try:
        file = Download(address, timeout, _Failed)
        if program == "wc":
            return Result("ok", f"{file.size}\n")
        return Result("ok", base64.b64encode(b"".join(file.chunks())).decode())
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
