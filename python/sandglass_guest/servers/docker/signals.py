"""Signals, and what each does to a container's main process."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from signal import Signals
from typing import Any

from ...refusal import refuse
from .. import shell
from .containers import command_of
from .errors import DockerError

_SLEEP = re.compile(r"sleep ([\d.]+)([smhd]?)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
KILL = int(Signals.SIGKILL)
_ASKS_TO_END = (Signals.SIGTERM, Signals.SIGINT, Signals.SIGQUIT)
_HARMLESS = ("CHLD", "CONT", "URG", "WINCH", "STOP", "TSTP", "TTIN", "TTOU")
_ENDS_BY_DEFAULT = [each for each in Signals if each < 31 and each.name[3:] not in _HARMLESS]
# These only wait, for input or for nothing, and so set no handlers.
waits_for_input = re.compile(r"(\S*/)?((ba|z|da)?sh|cat)").fullmatch
only_waits = re.compile(
    r"(.*[;&\n]\s*)?(exec )?(\S*/)?(sleep \S+|tail -f \S+|while (true|:) ?; ?do sleep \S+ ?; ?done)",
    re.DOTALL,
).fullmatch


def number_of(name: str) -> int:
    """Zero if none is named."""
    wanted = "SIG" + name.upper().removeprefix("SIG")
    if name and not name.isdecimal() and wanted not in Signals.__members__:
        raise DockerError(400, f"invalid signal: {name}")
    number = int(name or 0) if wanted not in Signals.__members__ else int(Signals[wanted])
    if number == Signals.SIGSTOP or number > 30:
        refuse(f"the signal {name} to a container")
    return number


def _bits(numbers: Iterable[int]) -> int:
    return sum({1 << each for each in numbers if each})


def is_known(config: Mapping[str, Any]) -> bool:
    script = shell.script_of(command_of(config))
    return bool(waits_for_input(script) or only_waits(script)) and "trap" not in script


def reaction_of(config: Mapping[str, Any]) -> tuple[int, bool]:
    """The signals that end it, as bits; and whether it then takes a while, as a server does."""
    # The kernel drops a signal that process 1 has no handler for. With --init, the program is not process 1.
    unhandled = _ENDS_BY_DEFAULT if config["HostConfig"].get("Init") else []
    if is_known(config):
        return _bits(unhandled), False
    return _bits([*_ASKS_TO_END, number_of(config.get("StopSignal") or ""), *unhandled]), True


def is_guess(config: Mapping[str, Any], number: int) -> bool:
    return not is_known(config) and number not in (
        KILL,
        *_ASKS_TO_END,
        number_of(config.get("StopSignal") or ""),
    )


def seconds_slept(script: str) -> float | None:
    """None unless the script is one `sleep` that ends."""
    sleep = _SLEEP.fullmatch(script)
    return float(sleep[1]) * _SECONDS[sleep[2]] if sleep else None
