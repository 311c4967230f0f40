"""What can be told of a script that a container is given."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from posixpath import basename
from typing import Any

from ...contents.interpreter import Shell, may_wipe
from .. import shell
from .containers import command_of
from .signals import waits_for_input

is_endless = re.compile(r"sleep inf|tail -f|while (true|:)").search
_BETWEEN_COMMANDS = re.compile(r"(?<![<>])&(?!>)|[;|\n(){}`]")
_BEFORE_PROGRAM = re.compile(r"if|then|elif|else|fi|while|until|do|done|!|exec|env|export|nohup|\w+=.*")
_NEVER_LISTEN = frozenset(
    ": [ base64 cat cd chmod chown cp curl date echo exit false grep head id ln ls mkdir mv printf ps pwd rm "
    "sandglass-work set sleep tail tar tee test touch trap true wait wc wget whoami".split()
)


def _may_listen(command: str) -> bool:
    words = [word for word in command.split() if not _BEFORE_PROGRAM.fullmatch(word)]
    if words[:1] == ["nc"]:
        return any(re.match(r"-\w*l|--listen", word) for word in words)
    return bool(words) and basename(words[0]) not in _NEVER_LISTEN


@lru_cache(maxsize=1024)
def may_start_server(script: str) -> bool:
    """Any program that is not known may."""
    return any(map(_may_listen, _BETWEEN_COMMANDS.split(script)))


def starts_server(config: Mapping[str, Any]) -> bool:
    """With no command of its own, a container runs its image's."""
    script = shell.script_of(command_of(config))
    return not script or (not waits_for_input(script) and may_start_server(script))


def boot(booting: Shell, script: str) -> int | None:
    """Runs a container's own command. Returns its exit code, if it is known to end."""
    output = booting.run(script)
    if output is None and (may_wipe(script) or not is_endless(script)):
        booting.assume("sh")
    return output[0] if output and not booting.assumed else None
