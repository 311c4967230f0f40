"""The programs that a gateway can run."""

from __future__ import annotations

import io
import os
import re
import shlex
import shutil
import tarfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from .. import supplies
from ..engine import ask, call
from ..refusal import refuse
from . import shell
from .docker import cli
from .kubernetes import program as kubectl_program
from .messages import NoAnswer

# The exit code, stdout and stderr.
Output = tuple[int, bytes, bytes]
ReadInput = Callable[[], bytes]

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", re.DOTALL)
_SEPARATORS = ("&&", "||", ";")
_DISCARDS = {">/dev/null": 1, "1>/dev/null": 1, "2>/dev/null": 2}


def advice_for(program: str) -> str:
    return f'An adapter can supply it: sandglass.supply_program("{os.path.basename(program)}", function).'


def is_known(program: str) -> bool:
    name = os.path.basename(program)
    return name in _PROGRAMS or ("program", name) in supplies.ever_supplied


def check_known(words: Sequence[str]) -> None:
    name = os.path.basename(words[0])
    if name not in _PROGRAMS and not supplies.find("program", name) and not _sandbox_of(words):
        refuse(f"running {words[0]!r}", advice=advice_for(name))


def run(words: Sequence[str], timeout: float | None, read_input: ReadInput) -> Output | None:
    """None if it has not ended in time."""
    try:
        return _run(words, timeout, read_input)
    except NoAnswer:
        return None


def _sandbox_of(words: Sequence[str]) -> str | None:
    script = shell.script_of(words)
    return shell.sandbox_directory(script.rpartition(" ")[2]) if shell.tool_command_in(script) else None


def _run(words: Sequence[str], timeout: float | None, read_input: ReadInput) -> Output:
    name = words[0].rpartition("/")[2]
    if output := supplies.run("program", name, words[1:]):
        return _as_bytes(output)
    if name != "docker" and (directory := _sandbox_of(words)):
        result = shell.run(ask("directory", directory), shell.script_of(words), timeout)
        if result.status == "timed-out":
            raise NoAnswer(result.status)
        return _as_bytes((result.exit_code, result.stdout, result.stderr))
    if name not in _PROGRAMS:
        refuse(f"running {words[0]!r}", advice=advice_for(name))
    try:
        return _as_bytes(_PROGRAMS[name](words[1:], timeout, read_input))
    except OSError as error:
        return 1, b"", f"{name}: {error.filename}: {error.strerror}\n".encode()


def _as_bytes(output: tuple[int, str | bytes, str | bytes]) -> Output:
    stdout, stderr = (
        each.encode(errors="surrogateescape") if isinstance(each, str) else each for each in output[1:]
    )
    return output[0], stdout, stderr


def _shell(arguments: Sequence[str], timeout: float | None, read_input: ReadInput) -> Output:
    """Runs a list of plain commands."""
    if len(arguments) != 2 or arguments[0] not in ("-c", "-lc", "-ec"):
        refuse(f"running sh {' '.join(arguments)}", advice=advice_for("sh"))
    script = arguments[1].replace("> /dev/null", ">/dev/null")
    commands: list[list[str]] = [[";"]]
    for word, quoted in zip(shlex.split(script), _as_written(script), strict=True):
        if quoted in _SEPARATORS:
            commands.append([word])
        elif quoted in (*_DISCARDS, "2>&1") or not _needs_a_real_shell(quoted):
            commands[-1].append(word)
        else:
            refuse(f"{quoted!r} in a gateway's shell", advice=advice_for("sh"))
    code, streams = 0, {1: b"", 2: b""}
    for separator, *words in commands:
        if not words or separator == ("||" if code == 0 else "&&"):
            continue
        code, *written = _run(
            [word for word in words if word not in (*_DISCARDS, "2>&1")], timeout, read_input
        )
        targets = {1: 1, 2: 2}
        for word in words:
            targets |= (
                {2: targets[1]} if word == "2>&1" else {_DISCARDS[word]: 0} if word in _DISCARDS else {}
            )
        for target, data in zip(targets.values(), written, strict=True):
            streams[target] = streams.get(target, b"") + data
    return code, streams[1], streams[2]


def _as_written(script: str) -> list[str]:
    """The script's words, with what is in quotes blanked out unless the shell would expand it."""
    unquoted = _QUOTED.sub(
        lambda part: "$" if part[0][0] == '"' and set(part[0]) & set("$`") else "_", script
    )
    return unquoted.split()


def _needs_a_real_shell(word: str) -> bool:
    return any(mark in word for mark in "|&;<>()$`*?")


def _operands(arguments: Sequence[str]) -> list[str]:
    return [word for word in arguments if not word.startswith("-")]


def _remove(arguments: Sequence[str], *_unused: object) -> Output:
    flags = "".join(word for word in arguments if word.startswith("-")).lower()
    for path in _operands(arguments):
        with suppress(FileNotFoundError) if "f" in flags else suppress():
            shutil.rmtree(path) if "r" in flags and os.path.isdir(path) else os.remove(path)
    return 0, b"", b""


def _make_directories(arguments: Sequence[str], *_unused: object) -> Output:
    for path in _operands(arguments):
        os.makedirs(path, exist_ok=True) if "-p" in arguments else os.mkdir(path)
    return 0, b"", b""


def _pack(arguments: Sequence[str], *_unused: object) -> Output:
    if len(arguments) < 3 or arguments[0].lstrip("-") not in ("cf", "czf") or arguments[1] != "-":
        refuse(f"running tar {' '.join(arguments)}", advice=advice_for("tar"))
    directory, names = (arguments[3], arguments[4:]) if arguments[2] == "-C" else (".", arguments[2:])
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz" if "z" in arguments[0] else "w") as archive:
        for name in names:
            archive.add(os.path.join(directory, name), name)
    return 0, packed.getvalue(), b""


def _sleep(arguments: Sequence[str], timeout: float | None, _read_input: ReadInput) -> Output:
    seconds = float(arguments[0])
    call("sleep", seconds if timeout is None else min(seconds, timeout), False)
    if timeout is not None and timeout < seconds:
        raise NoAnswer("timed-out")
    return 0, b"", b""


_PROGRAMS: dict[
    str, Callable[[Sequence[str], float | None, ReadInput], tuple[int, str | bytes, str | bytes]]
] = {
    "docker": cli.run,
    "kubectl": kubectl_program.run,
    "sh": _shell,
    "bash": _shell,
    "rm": _remove,
    "mkdir": _make_directories,
    "tar": _pack,
    "sleep": _sleep,
    "echo": lambda arguments, *_unused: (0, " ".join(arguments) + "\n", ""),
    "cat": lambda arguments, _timeout, read_input: (
        0,
        b"".join([Path(each).read_bytes() for each in arguments] or [read_input()]),
        "",
    ),
    "true": lambda *_unused: (0, "", ""),
    "false": lambda *_unused: (1, "", ""),
}
