"""Sends a command to a fake sandbox."""

from __future__ import annotations

import base64
import re
import shlex
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .. import conventions, engine, stacks
from ..contents import files, marks
from ..contents.interpreter import Shell, may_wipe
from ..engine import NOW, ask, call, shared
from ..refusal import fail
from ..tasks import caller_served, working_for
from .transfers import Download, is_downloading

TOOL_OUTPUT = "done\n"
# The workloads' tool call. It names its caller, whatever queue or thread it then passes through.
_TOOL_CALL = re.compile(r"sandglass-work (\d+)")
_INTERPRETER = re.compile(r"i?python[\d.]*|node(js)?|(ba|z|da)?sh|ruby|perl|php|java|go|deno|bun|Rscript")
_WRAPPERS = re.compile(
    r"(\s*(set -\w+\s*;|cd \S+\s*&&|exec |env |nohup |[A-Z_]+=\S* ))*\s*(timeout (?:-\S+ )*(\d+)s? )?"
)
_NO_TOOL_CALL = re.compile(r" -m pip | --version$| -V$| -c .*print\([^()]*\).?$")
_PROBES = ("echo", "true")
_NETWORK_PROBES = ("curl", "wget", "nc")
names_own_host = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0|::1").search
_names_other_host = re.compile(r"://[\w.-]+\.[a-z]{2,}\b| --version\b").search
_EXIT_CODE_OF_TIMEOUT = 124
# As the engine numbers them.
_SESSIONS = ("shell", "session", "unknown session")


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


def own_output(returned: object) -> bytes:
    """What a tool call has returned, without what the provider's script printed before the command."""
    before = engine.current.life.printed_before.pop(engine.current.caller, "").strip()
    text = stacks.without_addresses(str(returned))
    if before and text.lstrip().startswith(before):
        text = text.lstrip().removeprefix(before).lstrip()
    return text.encode(errors="replace")


def tool_command_in(text: str) -> str | None:
    found = _TOOL_CALL.search(text)
    return found[0] if found else None


def script_of(arguments: Sequence[str]) -> str:
    """What an argument list runs, looking through `sh -c`."""
    through_shell = (
        len(arguments) == 3 and arguments[1] in ("-c", "-lc", "-ec") and arguments[0].endswith("sh")
    )
    return arguments[2] if through_shell else shlex.join(arguments)


def asks_elsewhere(script: str) -> bool:
    """Whether a `curl` or the like in it leaves the sandbox's own server alone."""
    return bool(_names_other_host(script)) and not names_own_host(script)


def sandbox_directory(path: str) -> str | None:
    """Where sandboxes are directories of the host: the one that `path` lies in, if any."""
    folder = engine.current.life.sandbox_folder
    return path.partition(folder)[0] if folder and folder in path else None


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
    if program == "find" and "-delete" not in script and " rm " not in script:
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
    if not command.request and _INTERPRETER.fullmatch(command.program) and not _NO_TOOL_CALL.search(script):
        if (caller := caller_served()) in engine.current.life.commands_due:
            return command._replace(request="command", output=TOOL_OUTPUT, caller=caller)
    if not command.request:
        return command._replace(request=conventions.current.request_of(command.program, script))
    return command


def run(
    address: int,
    script: str,
    timeout: float | None,
    route: str = "request",
    directory: str = "",
    stdin: bytes = b"",
    variables: Sequence[str] = (),
    *,
    is_servers_limit: bool = False,
) -> Result:
    """`route` is "request" through the sandbox's server, "execute" past it, or "miss" if it cannot arrive. A
    "relay" is a request that an adapter's own service passes on. Or
    it is through the server's shared "shell", a "session" of the command's own, or an "unknown session". A
    shared shell that is in use gives the status "shell-busy".
    """
    command = understand(script)
    life = engine.current.life
    if command.program in ("wc", "base64", "cat") and is_downloading():
        return _print_file(address, command.program, timeout)
    if route == "execute" and command.program in _NETWORK_PROBES and not asks_elsewhere(script):
        # The usual way to wait for a container's server.
        route = "request"
    cuts_short = command.limit is not None and (timeout is None or command.limit < timeout)
    timeout = command.limit if cuts_short else timeout
    request: tuple[object, ...] = route, command.request or "set-up command", address, timeout
    if route in _SESSIONS:
        request = (
            ("run_in_shell", address, _SESSIONS.index(route), timeout, is_servers_limit and not cuts_short)
            if command.request == "command"
            else ("request", *request[1:])
        )
    if command.caller is not None:
        life.commands_due.discard(command.caller)
    deadline = None if timeout is None else shared[NOW] / 1e6 + timeout
    with working_for(engine.current.caller if command.caller is None else command.caller):
        status = call(*request)
        try:
            if status == "ok":
                return _take_effect(command, script, directory, stdin, variables, deadline)
        except _Failed as failure:
            status = failure.args[0]
        except Exception as error:
            # A mistake of ours must not pass for a failure of the provider's.
            fail(f"the guest crashed in a sandbox's shell, on {script!r}\n{stacks.format_error(error)}")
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
    return Result(status)


def _take_effect(
    command: Command,
    script: str,
    directory: str,
    stdin: bytes,
    variables: Sequence[str],
    deadline: float | None,
) -> Result:
    """What the script does to the files of the sandbox that it has just reached."""
    number, contents = files.last_reached()
    is_tool_call = is_due = command.request == "command"

    def sleep(seconds: float) -> None:
        left = seconds if deadline is None else max(0.0, min(seconds, deadline - shared[NOW] / 1e6))
        if (status := call("keep_running", number, left)) != "ok" or left < seconds:
            raise _Failed(status if status != "ok" else "timed-out")

    def run_tool(words: Sequence[str], place: str) -> bytes | None:
        nonlocal is_due
        is_named = _TOOL_CALL.search(" ".join(words)) is not None
        if is_named or (
            is_due and words and _INTERPRETER.fullmatch(words[0]) and not _TOOL_CALL.search(script)
        ):
            output = TOOL_OUTPUT.encode() * is_due
            if is_due:
                marks.work(contents, number, place)
            is_due = False
            return output if is_tool_call else None
        # The request has been the poll.
        return b"" if words and words[0] in _NETWORK_PROBES and command.request == "readiness poll" else None

    shell = Shell(contents, directory, sleep, run_tool, variables)
    output = shell.run(script, stdin)
    if is_due:
        marks.work(contents, number, directory or contents.directory)
    if output is None and (may_wipe(script) or command.request in ("", "set-up command", "file write")):
        shell.assume("sh" if may_wipe(script) else command.program)
    for program in shell.assumed:
        ask("note_assumed", program)
    if output is None:
        return Result("ok", command.output)
    stdout, stderr = (each.decode(errors="surrogateescape") for each in output[1:])
    if is_tool_call:
        # A provider may have its script print marks around the call, and look for them.
        before, printed, _ = stdout.partition(TOOL_OUTPUT)
        engine.current.life.printed_before[caller_served()] = before if printed else ""
        return Result("ok", stdout if printed else TOOL_OUTPUT + stdout)
    return Result("command-failed" if output[0] else "ok", stdout, stderr, output[0])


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
