"""`logging`. Lines are formatted only in a detailed run, where they join the trace."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from .. import engine
from ..refusal import Partial, library_stand_in

_LONGEST_LINE = 2000


def _write(level: str, message: object, arguments: tuple[object, ...]) -> None:
    try:
        line = str(message) % arguments if arguments else str(message)
    except (TypeError, ValueError):
        line = f"{message} {arguments}"
    engine.call("log", level, line[:_LONGEST_LINE].encode(errors="replace"))


def _method(level: str) -> Callable[..., None]:
    def log(_self: object, message: object, *arguments: object, **_options: object) -> None:
        if engine.detailed:
            _write(level, message, arguments)

    return log


class Logger(Partial):
    info = _method("INFO")
    warning = _method("WARNING")
    error = _method("ERROR")
    critical = _method("CRITICAL")

    def debug(self, *_arguments: object, **_options: object) -> None:
        """Gateways log at INFO."""

    def exception(self, message: object, *arguments: object, **_options: object) -> None:
        if engine.detailed:
            _write("ERROR", f"{message}: {sys.exception()!r}", arguments)

    def log(self, level: int, message: object, *arguments: object, **_options: object) -> None:
        if engine.detailed and self.isEnabledFor(level):
            _write("INFO" if level < 30 else "WARNING" if level < 40 else "ERROR", message, arguments)

    def isEnabledFor(self, level: int) -> bool:
        return level >= 20


def print_to_log(*values: object, **_options: Any) -> None:
    if engine.detailed:
        _write("INFO", " ".join(map(str, values)), ())


_LOGGER = Logger()
MODULES = [library_stand_in("logging", Logger=Logger, getLogger=lambda _name=None: _LOGGER)]
