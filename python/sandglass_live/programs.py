"""Two small programs. Each is written to a file of its own, and so has its own imports."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from pathlib import Path


def docker_program() -> None:
    """Takes the place of `docker` on a gateway's path."""
    import json
    import os
    import socket
    import sys

    engine = socket.socket(socket.AF_UNIX)
    engine.connect(os.environ["RACE_CONTROL"])
    asked = {name: os.environ.get(f"RACE_{name.upper()}", "") for name in ("gateway", "caller")}
    engine.sendall(json.dumps({**asked, "docker": sys.argv[1:], "pid": os.getpid()}).encode() + b"\n")
    answer = json.loads(engine.makefile().readline() or '{"out": "", "err": "", "code": 1}')
    sys.stdout.write(answer["out"])
    sys.stderr.write(answer["err"])
    sys.exit(answer["code"])


def container_program() -> None:
    """Listens on the container's port, and passes each connection on. They all close when it is killed."""
    import select
    import socket
    import sys
    from _thread import start_new_thread

    def serve(client: "socket.socket", peer: int) -> None:
        with client, socket.socket(socket.AF_UNIX) as server:
            server.connect(sys.argv[1])
            server.sendall(b'{"container": "%b", "peer": %d}\n' % (sys.argv[2].encode(), peer))
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                (client if source is server else server).sendall(data)

    listeners = [socket.socket(fileno=int(number)) for number in sys.argv[3:]]
    sys.stdin.readline()
    while True:
        connection, (_, port) = select.select(listeners, [], [])[0][0].accept()
        start_new_thread(serve, (connection, port))


def write_program(function: Callable[[], None], file: Path) -> None:
    file.with_suffix(".py").write_text(f"{inspect.getsource(function)}\n{function.__name__}()\n")
    file.write_text('#!/bin/sh\nexec "$RACE_PYTHON" -I -S "$0.py" "$@"\n')
    file.chmod(0o755)


PROGRAM_ENVIRONMENT = {"RACE_PYTHON": sys.executable}
