"""Logging and standard output. In a detailed run, their lines join the trace."""

from __future__ import annotations

import io
import sys
from typing import Any, cast

from .. import engine, stacks
from ..life import Life
from .patching import replace

_LONGEST_LINE = 2000


def _write(level: str, line: str) -> None:
    engine.ask("log", level, stacks.without_addresses(line)[:_LONGEST_LINE].encode(errors="replace"))


class _Terminal(io.RawIOBase):
    def __init__(self, descriptor: int) -> None:
        self.name = descriptor
        self._unfinished = b""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self.name)

    def write(self, data: Any) -> int:
        # What a log handler writes is in the trace already.
        if engine.running and engine.detailed and sys._getframe(1).f_code.co_name != "emit":
            *lines, self._unfinished = (self._unfinished + bytes(data)).split(b"\n")
            for line in lines:
                _write("INFO", line.decode(errors="replace"))
        return len(data)


def _trace(level: int, message: object, arguments: Any, exc_info: object) -> None:
    try:
        one_mapping = len(arguments) == 1 and isinstance(arguments[0], dict) and "%(" in str(message)
        line = str(message) % (arguments[0] if one_mapping else arguments) if arguments else str(message)
    except Exception:
        line = f"{message} (its arguments do not fit)"
    if exc_info is True and level >= 40:
        line += f": {sys.exception()!r}"
    _write("INFO" if level < 30 else "WARNING" if level < 40 else "ERROR" if level < 50 else "CRITICAL", line)


def install() -> None:
    logging: Any = __import__("logging")
    make_record, shared_manager = logging.Logger._log, logging.Logger.manager

    def log(
        self: Any,
        level: int,
        msg: object,
        args: object,
        exc_info: object = None,
        extra: object = None,
        stack_info: bool = False,
        stacklevel: int = 1,
    ) -> None:
        if self.parent and self.manager is shared_manager and engine.running:
            # A library made this logger once, for all lives. Each sets up its own of that name.
            self = logging.getLogger(self.name)
            if not self.isEnabledFor(level):
                return
        if engine.detailed and engine.running and level >= logging.INFO:
            _trace(level, msg, args, exc_info)
        # Making a record is slow, and nobody would see it. A replaced stderr would, through `lastResort`.
        if self.filters or self.hasHandlers() or sys.stderr is not stderr:
            make_record(self, level, msg, args, exc_info, extra, stack_info, stacklevel + 1)

    class Manager(logging.Manager):  # type: ignore[misc]
        def getLogger(self, name: str) -> Any:
            """A library that has set its logger's level as it was imported has done so for every life."""
            is_new = not isinstance(self.loggerDict.get(name), logging.Logger)
            logger = super().getLogger(name)
            while is_new and name:
                level = getattr(shared_manager.loggerDict.get(name), "level", 0)
                if level and not super().getLogger(name).level:
                    super().getLogger(name).setLevel(level)
                name = name.rpartition(".")[0]
            return logger

    def loggers_of(life: Life) -> Any:
        if life.memory.logging is None:
            # Gateways log at INFO.
            root = logging.RootLogger(logging.INFO)
            life.memory.logging = root, Manager(root)
        return life.memory.logging

    class OfRunningLife:
        def __init__(self, position: int) -> None:
            self._position = position

        def __get__(self, _logger: object, _kind: object) -> object:
            return loggers_of(engine.current.life)[self._position]

    engine.library.memory.logging = logging.root, logging.Logger.manager
    replace(logging.Logger, _log=log, root=OfRunningLife(0), manager=OfRunningLife(1))
    engine.keep_per_life(vars(logging), "root", lambda life: loggers_of(life)[0])
    sys.stdout, stderr = (
        io.TextIOWrapper(cast(Any, _Terminal(number)), "utf-8", "backslashreplace", write_through=True)
        for number in (1, 2)
    )
    # A crash of the worker itself must still reach the user.
    real_stderr, sys.stderr = sys.stderr, stderr
    sys.excepthook = lambda *error: __import__("traceback").print_exception(*error, file=real_stderr)
