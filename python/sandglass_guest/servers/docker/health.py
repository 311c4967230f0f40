"""What a container's health check finds. The engine runs the checks, and keeps their score."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from typing import Any

from ...contents.files import Contents
from ...contents.interpreter import Shell
from ...contents.mounts import wanted_mounts
from ...engine import ask
from ...refusal import refuse
from .. import shell
from .containers import Container

_asks_server = re.compile(r"\b(curl|wget|nc)\b").search


class _Check(Shell):
    def assume(self, program: str, only_asks: bool = False) -> None:
        """A check is taken to change no file."""
        self.assumed.append(program)


def command_of(config: Mapping[str, Any]) -> list[str]:
    kind, *words = (config.get("Healthcheck") or {}).get("Test") or ["NONE"]
    return {"CMD": words, "CMD-SHELL": ["/bin/sh", "-c", *words]}.get(kind, [])


def _run(script: str, contents: Contents) -> tuple[int, list[str]]:
    """Its exit code, if all that sandglass cannot run succeeds; and those programs."""
    unwatched = copy.copy(contents)
    unwatched.on_change = None
    check = _Check(unwatched, "", lambda _seconds: refuse("a health check that sleeps"))
    output = check.run(script)
    return (output[0], check.assumed) if output else (0, ["sh"])


def schedule_of(config: Mapping[str, Any]) -> tuple[object, ...]:
    """As the engine takes it. A check that sandglass cannot run is taken to ask the container's server."""
    if not (script := shell.script_of(command_of(config))):
        return ()
    for mount in wanted_mounts(config["HostConfig"]):
        if mount.source and re.search(rf"(?<![\w/]){re.escape(mount.target)}\b", script):
            refuse(f"a health check that reads the mount {mount.target}")
    unknown = _run(script, Contents({}))[1]
    for program in unknown:
        if not _asks_server(program):
            ask("note_assumed", program)
    check = config["Healthcheck"]
    usual = {"Interval": 30e9, "StartPeriod": 0, "StartInterval": 5e9}
    times = [(check.get(key) or nanoseconds) / 1e9 for key, nanoseconds in usual.items()]
    return *times, check.get("Retries") or 3, bool(unknown or _asks_server(script))


def watch(container: Container, contents: Contents) -> None:
    """From now on, the engine hears what the check would find in these files."""
    if script := shell.script_of(command_of(container.config)):

        def tell() -> None:
            ask("docker_check_result", container.short_id, _run(script, contents)[0])

        contents.on_change = tell
        tell()
