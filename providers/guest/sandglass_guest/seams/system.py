"""The process and its machine: environment, signals, exit handlers, ports and random numbers."""

from __future__ import annotations

import errno
import random
import signal
import uuid
from collections.abc import Callable, Iterator, MutableMapping
from functools import partial
from typing import Any

from .. import engine
from ..engine import call
from ..refusal import Partial, library_stand_in
from . import files, processes
from .disk import absolute, disk


class _Environment(MutableMapping[str, str]):
    def __getitem__(self, name: str) -> str:
        return engine.current.life.environment[name]

    def __setitem__(self, name: str, value: str) -> None:
        engine.current.life.environment[name] = value

    def __delitem__(self, name: str) -> None:
        del engine.current.life.environment[name]

    def __iter__(self) -> Iterator[str]:
        return iter(engine.current.life.environment)

    def __len__(self) -> int:
        return len(engine.current.life.environment)

    def get(self, key: str, default: Any = None) -> Any:
        return engine.current.life.environment.get(key, default)


class socket(Partial):
    """Good only for asking whether a port is free."""

    def __init__(self, *_arguments: object) -> None:
        pass

    def bind(self, address: tuple[str, int]) -> None:
        if not call("port_is_free", address[1]):
            raise OSError(errno.EADDRINUSE, "Address already in use")

    def close(self, *_error: object) -> None:
        pass

    def __enter__(self) -> socket:
        return self

    __exit__ = close


def _register_exit_handler(function: Callable[..., object], *arguments: object, **keywords: object) -> object:
    engine.current.life.exit_handlers.append(partial(function, *arguments, **keywords))
    return function


def _get_signal_handler(number: int) -> object:
    return engine.current.life.signal_handlers.get(number, signal.SIG_DFL)


def _set_signal_handler(number: int, handler: object) -> object:
    previous = _get_signal_handler(number)
    engine.current.life.signal_handlers[number] = handler
    return previous


def _uuid4() -> uuid.UUID:
    return uuid.UUID(hex=call("unique") * 2, version=4)


def _drawing(method: str) -> Callable[..., object]:
    return lambda *arguments: getattr(random.Random(call("unique")), method)(*arguments)


_environment = _Environment()
_os_path = library_stand_in(
    "os.path",
    *"basename commonpath dirname isabs join normcase normpath split splitext".split(),
    abspath=absolute,
    realpath=absolute,
    exists=lambda path: disk.is_dir(absolute(path)) or disk.is_file(absolute(path)),
    isdir=lambda path: disk.is_dir(absolute(path)),
    isfile=lambda path: disk.is_file(absolute(path)),
    getsize=files.file_size,
)
_os_path.__name__ = "os.path"

MODULES = [
    _os_path,
    library_stand_in(
        "os",
        "fspath",
        "PathLike",
        path=_os_path,
        environ=_environment,
        getenv=_environment.get,
        cpu_count=lambda: 32,
        getpid=lambda: 1,
        getcwd=lambda: absolute("."),
        access=lambda path, _mode: _os_path.exists(path),
        makedirs=lambda path, mode=0, exist_ok=False: disk.make_directory(absolute(path), True, exist_ok),
        remove=lambda path: disk.remove(absolute(path)),
        pipe=processes.make_pipe,
        read=lambda descriptor, size: engine.current.life.descriptors[descriptor].read(size),
        close=lambda descriptor: engine.current.life.descriptors[descriptor].close(),
        getpgid=lambda process: process,
        killpg=processes.signal_group,
    ),
    library_stand_in("sys", "version_info", "exc_info", "exit", platform="linux"),
    library_stand_in("platform", system=lambda: "Linux", node=lambda: engine.current.life.hostname),
    library_stand_in("socket", socket=socket, gethostname=lambda: engine.current.life.hostname),
    library_stand_in("atexit", register=_register_exit_handler),
    library_stand_in("signal", "Signals", signal=_set_signal_handler, getsignal=_get_signal_handler),
    library_stand_in("uuid", "UUID", "uuid5", uuid4=_uuid4),
    library_stand_in(
        "random",
        **{name: _drawing(name) for name in "random uniform randint randrange choice shuffle".split()},
    ),
]
