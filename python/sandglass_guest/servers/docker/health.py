"""What a container's health check finds. The engine runs the checks, and keeps their score."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from typing import Any

from ...contents.files import Contents
from ...contents.interpreter import Shell, Streams
from ...contents.mounts import wanted_mounts
from ...engine import ask
from ...refusal import refuse
from .. import shell
from . import containers, scripts
from .containers import Container

_asks_server = re.compile(r"\b(curl|wget|nc)\b").search
_pings_server = re.compile(r"_isready\b|-cli\b.* ping\b").search
_saves_output = re.compile(r"(-\w*[oO]|--output\S*|>)\s*(?!/dev/null)[/.]").search
_READS_OUTPUT = ("cat", "grep", "head", "tee", "wc")


class _Check(Shell):
    """What it cannot run is taken to ask the container's server, and to change no file."""

    def __init__(self, script: str, contents: Contents, is_up: bool) -> None:
        unwatched = copy.copy(contents)
        unwatched.on_change = None
        super().__init__(unwatched, "", lambda _seconds: refuse("a health check that sleeps"))
        self._is_up = is_up
        self._readers = _READS_OUTPUT + ("test", "[") * bool(_saves_output(script))
        self.unknown: list[str] = []
        output = self.run(script)
        self.exit_code = output[0] if output else self.assume("sh")

    def assume(self, program: str, only_asks: bool = False) -> int:
        self.unknown.append(program)
        return int(not (self._is_up or only_asks))

    def _program(self, program: str, arguments: list[str], streams: Streams) -> int:
        # What the server said is not known, but it is taken to be what the check looks for.
        if self.unknown and program in self._readers:
            return int(not self._is_up)
        return super()._program(program, arguments, streams)


def command_of(config: Mapping[str, Any]) -> list[str]:
    kind, *words = (config.get("Healthcheck") or {}).get("Test") or ["NONE"]
    return {"CMD": words, "CMD-SHELL": ["/bin/sh", "-c", *words]}.get(kind, [])


def schedule_of(config: Mapping[str, Any]) -> tuple[object, ...]:
    """As the engine takes it. It ends with whether the check fails until the container is ready, and
    whether it fails for good if that has no server.
    """
    if not (script := shell.script_of(command_of(config))):
        return ()
    for mount in wanted_mounts(config["HostConfig"]):
        if mount.source and re.search(rf"(?<![\w/]){re.escape(mount.target)}\b", script):
            refuse(f"a health check that reads the mount {mount.target}")
    # If its own command cannot be run, a file that the check misses may come with the server.
    contents = Contents({})
    scripts.boot(Shell(contents, "", lambda _seconds: None), shell.script_of(containers.command_of(config)))
    up, down = (_Check(script, contents, is_up) for is_up in (True, False))
    if up.exit_code and not down.exit_code:
        refuse("a health check that passes only while the server is down")
    for program in up.unknown:
        if not _asks_server(program):
            ask("note_assumed", program)
    check = config["Healthcheck"]
    usual = {"Interval": 30e9, "StartPeriod": 0, "StartInterval": 5e9}
    times = [(check.get(key) or nanoseconds) / 1e9 for key, nanoseconds in usual.items()]
    waits = bool(down.unknown and down.exit_code)
    connects = any(asks(script) for asks in (_asks_server, _pings_server, shell.names_own_host))
    return *times, check.get("Retries") or 3, waits, waits and connects and not shell.asks_elsewhere(script)


def watch(container: Container, contents: Contents) -> None:
    """From now on, the engine hears what the check would find in these files."""
    if script := shell.script_of(command_of(container.config)):

        def tell() -> None:
            ask("docker_check_result", container.short_id, _Check(script, contents, True).exit_code)

        contents.on_change = tell
        tell()
