"""Leads a gateway's sockets and its `docker` to the replay's own, and to nothing else."""

from __future__ import annotations

import asyncio
import os
import re
import socket
import subprocess
from concurrent.futures import Future
from typing import Any

from .link import CALLER, LINK, refuse

_THIS_HOST = ("", "localhost", "127.0.0.1", "0.0.0.0", "::1", "host.docker.internal")
_REDIS_COMMAND = re.compile(rb"\*\d+\r\n\$\d+\r\n")
_HTTP_REQUEST = re.compile(rb"[A-Z]+ /\S* HTTP/1")
_REDIS_PORTS = (6379, 6380)


class Boundary:
    def __init__(self, address: str, redis_port: int, engine: str, has_own_network: bool) -> None:
        self._has_own_network = has_own_network
        self._engine = engine
        self._address = address
        self._redis_port = redis_port

    def _route(self, target: Any) -> tuple[str, int]:
        if not isinstance(target, tuple):
            advice = " without --real docker" * str(target).endswith(("docker.sock", "no-engine.sock"))
            refuse(f"the socket {target!r}{advice}")
        host, port = target[0].decode() if isinstance(target[0], bytes) else target[0] or "", int(
            target[1] or 0
        )
        if port in _REDIS_PORTS or "redis" in host or "valkey" in host:
            return self._address, self._redis_port or refuse("Redis, which this race does not use")
        if host not in (*_THIS_HOST, self._address):
            refuse(f"the host {host}")
        return self._address, port

    def _is_engine(self, target: object) -> bool:
        return bool(self._engine) and (target == self._engine or str(target).endswith("docker.sock"))

    def _ask_turn(self, client: socket.socket, port: int) -> Future[Any]:
        """The answer has the port to connect to: one that refuses, if no container has this one."""
        client.bind((self._address, 0))
        return LINK.ask("wants to connect", port=port, peer=client.getsockname()[1])

    def enclose(self) -> None:
        kind: Any = socket.socket
        loop_kind: Any = asyncio.selector_events.BaseSelectorEventLoop
        popen: Any = subprocess.Popen
        bind, connect, sock_connect, start = kind.bind, kind.connect, loop_kind.sock_connect, popen.__init__
        # Those that the event loop is connecting, and that have had their turn.
        let_through: set[int] = set()

        def look_up(host: Any, port: Any, *_more: object, **_keywords: object) -> list[Any]:
            return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", self._route((host, port)))]

        def bind_here(server: socket.socket, target: Any) -> None:
            if server.family == socket.AF_INET:
                # In a network of its own, every port would be free.
                target = self._address, 0 if self._has_own_network else target[1]
            bind(server, target)

        def connect_in_turn(client: socket.socket, target: Any) -> None:
            if self._is_engine(target):
                return connect(client, self._engine)  # type: ignore[no-any-return]
            address, port = self._route(target)
            if port == self._redis_port or id(client) in let_through:
                return connect(client, (address, port))  # type: ignore[no-any-return]
            port = self._ask_turn(client, port).result()["port"]
            peer = client.getsockname()[1]
            try:
                connect(client, (address, port))
            except ConnectionError:
                LINK.note("was refused", peer=peer)
                raise

        def try_to_connect(client: socket.socket, target: Any) -> int:
            try:
                connect_in_turn(client, target)
            except OSError as error:
                return error.errno or 0
            return 0

        async def connect_async(loop: Any, client: socket.socket, target: Any) -> None:
            if self._is_engine(target):
                return await sock_connect(loop, client, self._engine)  # type: ignore[no-any-return]
            address, port = self._route(target)
            if port != self._redis_port:
                port = (await asyncio.wrap_future(self._ask_turn(client, port)))["port"]
            peer = client.getsockname()[1]
            let_through.add(id(client))
            try:
                await sock_connect(loop, client, (address, port))
            except ConnectionError:
                LINK.note("was refused", peer=peer)
                raise
            finally:
                let_through.discard(id(client))

        def send_as_caller(client: socket.socket, data: Any, *flags: int) -> None:
            is_for_proxy = (
                _REDIS_COMMAND.match(data) and client.getpeername()[1] == self._redis_port
                if client.family == socket.AF_INET
                else _HTTP_REQUEST.match(data) and client.getpeername() == self._engine
            )
            if is_for_proxy:
                data = f"+{CALLER.get()}\r\n".encode() + bytes(data)
            send(client, data, *flags)

        def start_as_caller(process: Any, args: Any, *more: Any, **options: Any) -> None:
            ours = {
                name: value for name, value in environment.items() if name.startswith(("RACE_", "DOCKER_"))
            }
            given = options.get("env") or os.environ
            options["env"] = {**given, **ours, "PATH": environment["PATH"], "RACE_CALLER": CALLER.get()}
            if isinstance(args, (list, tuple)) and os.path.basename(args[0]) == "docker":
                args = ["docker", *args[1:]]
            start(process, args, *more, **options)

        environment = dict(os.environ)
        send, kind.sendall = kind.sendall, send_as_caller
        socket.getaddrinfo = look_up
        kind.bind, kind.connect, kind.connect_ex = bind_here, connect_in_turn, try_to_connect
        loop_kind.sock_connect, popen.__init__ = connect_async, start_as_caller
