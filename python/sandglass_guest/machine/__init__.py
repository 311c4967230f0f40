"""The simulated machine: what Python's built-in modules would get from the operating system.

The standard library and installed packages run on it as they are.
"""

import sys

# They keep references to what is replaced here, so a copy that the interpreter has loaded already must go.
_STALE = (
    "asyncio concurrent logging queue random secrets selectors shutil signal socket ssl subprocess tempfile "
    "threading uuid _asyncio _threading_local _pyio"
).split()
# Their Python twins keep state by simulated thread.
_WITH_STATE_IN_C = ["_queue", "_uuid", "uvloop"]
if sys.version_info >= (3, 14):
    # Its tasks look for their loop in the real thread.
    _WITH_STATE_IN_C.append("_asyncio")


def install() -> None:
    from ..loading import libraries
    from . import (
        chance,
        clock,
        event_loop,
        files,
        gaps,
        logs,
        orm,
        polling,
        processes,
        sockets,
        sqlite,
        system,
        threads,
        tls,
    )

    for name in [name for name in sys.modules if name.partition(".")[0] in _STALE]:
        del sys.modules[name]
    sys.modules.update(dict.fromkeys(_WITH_STATE_IN_C))  # type: ignore[arg-type]
    libraries.install()
    for part in (
        system,
        clock,
        threads,
        files,
        polling,
        chance,
        sockets,
        sqlite,
        orm,
        processes,
        logs,
        event_loop,
        tls,
        gaps,
    ):
        part.install()
