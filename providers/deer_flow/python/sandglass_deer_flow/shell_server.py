"""The shell of the server in a deer-flow sandbox: its sessions, and how long it waits for a command."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sandglass_guest.contents import files
from sandglass_guest.engine import ask, call
from sandglass_guest.machine.patching import after_each_run
from sandglass_guest.servers import shell

_SHELL_IS_BUSY = "'ErrorObservation' object has no attribute 'exit_code'"
# The server gives up on a command that has printed nothing for this long, unless it is told otherwise.
_USUAL_SILENCE = 120

# Each with the number of its sandbox.
_sessions: set[tuple[int, str]] = set()
after_each_run.append(_sessions.clear)


def change_session(address: int, name: str, exists: bool, timeout: float | None) -> str:
    """Returns the request's status."""
    status: str = call("request", "set-up command", address, timeout)
    if status == "ok":
        (_sessions.add if exists else _sessions.discard)((files.last_reached()[0], name))
    return status


def run_in_shell(address: int, asked: Mapping[str, Any], timeout: float | None) -> tuple[shell.Result, str]:
    """`asked` is the request's body. It returns the result, and what the server calls its state."""
    session = asked.get("id")
    is_known = not session or (ask("listener_at", address), session) in _sessions
    route = "shell" if not session else "session" if is_known else "unknown session"
    # The workloads' command prints only at its end.
    limits = {
        "no_change_timeout": asked.get("no_change_timeout") or _USUAL_SILENCE,
        "hard_timeout": asked.get("hard_timeout"),
    }
    return run_within(address, asked, route, timeout, limits)


def run_within(
    address: int, asked: Mapping[str, Any], route: str, timeout: float | None, limits: Mapping[str, Any]
) -> tuple[shell.Result, str]:
    """`limits` are the server's, by the state that each leads to."""
    sooner = [
        (limit, name) for name, limit in limits.items() if limit and (timeout is None or limit < timeout)
    ]
    limit, state = min(sooner, default=(timeout, ""))
    is_servers_limit = bool(state) and not asked.get(state)
    result = shell.run(address, asked["command"], limit, route, is_servers_limit=is_servers_limit)
    if result.status == "timed-out" and state:
        return shell.Result("command-failed", failure_code=-1), state
    if result.status == "shell-busy":
        result = shell.Result("command-failed", _SHELL_IS_BUSY, failure_code=-1)
    return result, "completed"
