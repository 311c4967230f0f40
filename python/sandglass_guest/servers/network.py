"""Connects a socket to the fake that it asks for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import engine
from ..engine import ask, call
from ..machine.descriptors import Channel
from ..refusal import refuse
from ..tasks import in_background, origin
from . import hosts
from .connection import Connection
from .hosts import Server
from .http_server import HttpConnection
from .redis_server import RedisConnection


def unused_port(first: int) -> int:
    port = first + engine.current.life.count("port")
    return port if not engine.running or call("port_is_free", port) else unused_port(first)


def connect(
    target: Any, replies: Channel, timeout: float | None, finish: Callable[[Connection | None], object]
) -> bool:
    """Calls `finish`, with None if the connection is refused. Returns whether it has done so yet."""
    host, port = (hosts.name_of(target[0]), target[1]) if isinstance(target, tuple) else (str(target), 0)
    if not engine.running:
        refuse(f"a connection to {host}:{port} that an installed package makes as it is imported")
    server, address = hosts.locate(host, port)
    is_supplied = bool(hosts.supplied_patterns(host, port))
    if server is None and not is_supplied:
        refuse(f"the host {host}" + f":{port}" * bool(port), advice=hosts.advice_for(host))
    sandbox = ask("listener_at", address) if server is Server.SANDBOX else None
    if server is not Server.SANDBOX or is_supplied or sandbox is not None:
        is_redis = server is Server.REDIS
        finish(RedisConnection(replies) if is_redis else HttpConnection(replies, host, port, sandbox))
        return True
    is_proxied = hosts.is_proxied(host, port)
    works_for = origin(with_lines=True)
    request = "command" if works_for[0] in engine.current.life.commands_due else "readiness poll"

    def be_refused() -> None:
        call("miss", request, address, None)
        if is_proxied:
            replies.end()
        finish(HttpConnection(replies, host, port) if is_proxied else None)

    if timeout == 0:
        in_background(be_refused, works_for)
    else:
        be_refused()
    return timeout != 0
