"""Stands on the engine's socket. It holds each call until its turn, and fits it to the one image."""

from __future__ import annotations

import asyncio
import json
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..containers import Container
from ..docker_command import PROBE
from ..order import Order, Ticket
from ..sandbox_server import WORK_OUTPUT, SandboxServer, work_in
from ..setup import Unplayable
from .containers import EngineContainers
from .daemon import IMAGE, MAIN_PROCESS, ApiRequest, Daemon

# What the order calls each. A star stands for the target.
_OPERATIONS = {
    "(?:GET|HEAD) /_ping": "version",
    "GET /version": "version",
    "GET /info": "ps",
    "GET /containers/json": "ps",
    "POST /containers/create": "create",
    "GET /containers/*/(?:json|logs)": "inspect",
    "POST /containers/*/exec": "inspect",
    "POST /containers/*/start": "start",
    "POST /containers/*/stop": "stop",
    "POST /containers/*/kill": "kill",
    "DELETE /containers/*": "rm",
    "GET /images/(?:*/)?json": "image",
    "POST /images/create": "image",
    "\\w+ /networks(?:/*)?": "network",
    "\\w+ /volumes(?:/*)?": "volume",
    "POST /exec/*/start": "request",
    "GET /exec/*/json": "",
    "POST /containers/*/wait": "wait",
    "GET /events": "",
}
_ENDING_SIGNALS = re.compile(r"(SIG)?(KILL|TERM|INT)|9|15|2")
_PULLED = b'HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{"status": "Status: Image is up to date"}\n'


@dataclass
class Client:
    gateway: str
    caller: str = ""
    # For the `docker` command, which has had one turn for all of its calls: whether that was planned.
    is_planned: bool | None = None
    has_sent_stop: asyncio.Event = field(default_factory=asyncio.Event)


def _operation_of(request: ApiRequest) -> tuple[str, str]:
    for route, operation in _OPERATIONS.items():
        if found := re.fullmatch(route.replace("*", "(.+)"), request.route):
            return operation, "".join(found.groups("")) or request.query.get("name", "")
    raise Unplayable(f"Docker's {request.route} has no live form")


class EngineProxy:
    def __init__(
        self, order: Order, daemon: Daemon, containers: EngineContainers, server: SandboxServer, folder: Path
    ) -> None:
        self._order = order
        self._daemon = daemon
        self._containers = containers
        self._server = server
        self._folder = folder
        # By its id: where a command is to run, and the command as it was given.
        self._executions: dict[str, tuple[Container | None, str]] = {}

    async def serve(self, client: Client, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                line, caller = await reader.readuntil(b"\r\n"), client.caller
                if line.startswith(b"+"):
                    line, caller = await reader.readuntil(b"\r\n"), line[1:-2].decode()
                await self._pass_on(await ApiRequest.read(reader, line), client, caller, writer)
                await writer.drain()
        finally:
            writer.close()

    async def _pass_on(
        self, request: ApiRequest, client: Client, caller: str, writer: asyncio.StreamWriter
    ) -> None:
        operation, target = _operation_of(request)
        if operation == "request":
            return await self._execute(request, target, client.gateway, caller, writer)
        container = self._containers.find(target) if target and " /containers/" in request.route else None
        ticket = Ticket("", "", "", "")
        if operation and client.is_planned is None:
            subject = container.name if container else target
            ticket = self._order.claim_call(client.gateway, caller, f"docker {operation}", subject)
        is_planned = bool(client.is_planned or ticket.slots)
        is_stop = container is not None and _is_stop(operation, request)
        async with ticket.turn("sent"):
            pass
        async with ticket.turn("lands"):
            script = await self._fit(request, container, target)
            if container and is_stop:
                self._containers.begin_stop(container, client.gateway, is_planned, operation != "stop")
            reply, engine = await self._send(request)
            if is_stop:
                client.has_sent_stop.set()
            head = b"" if is_stop else await reply.readuntil(b"\r\n\r\n")
            if operation == "start" and b" 204 " in head:
                await self._containers.follow(target, caller, is_planned)
        head = head or await reply.readuntil(b"\r\n\r\n")
        if container and operation == "rm" and b" 204 " in head:
            self._containers.remove(container)
        if script is not None:
            head += (made := await reply.read())
            self._executions["".join(re.findall(r'"Id":"(\w+)"', made.decode()))] = container, script
        async with ticket.turn("answered"):
            writer.write(head)
        while piece := await reply.read(1 << 16):
            writer.write(piece)
        if engine:
            engine.close()

    async def _send(self, request: ApiRequest) -> tuple[asyncio.StreamReader, asyncio.StreamWriter | None]:
        if request.route != "POST /images/create":
            return await self._daemon.send(bytes(request))
        reply = asyncio.StreamReader()
        reply.feed_data(_PULLED)
        reply.feed_eof()
        return reply, None

    async def _fit(self, request: ApiRequest, container: Container | None, target: str) -> str | None:
        """Returns the command, if the request prepares one. That is empty for a poll that comes too early."""
        query = request.query
        if request.route == "POST /images/create":
            await self._daemon.provide(":".join(filter(None, (query["fromImage"], query.get("tag")))))
        elif request.route.startswith("GET /images/") and target and not target.startswith("sha256:"):
            await self._daemon.provide(target)
        elif request.route == "POST /containers/create":
            request.body = json.dumps(await self._fitted_container(json.loads(request.body))).encode()
        elif request.route.endswith("/exec"):
            asked = json.loads(request.body)
            script = " ".join(asked["Cmd"])
            is_early = container and container.ports and not container.is_ready and PROBE.match(script)
            work = work_in(script)
            run = f"sleep {work[1]} && echo {WORK_OUTPUT}" if work else "false" if is_early else "true"
            request.body = json.dumps(
                asked | {"Cmd": ["sh", "-c", run], "User": "", "WorkingDir": ""}
            ).encode()
            return "" if is_early else script
        return None

    async def _fitted_container(self, config: dict[str, Any]) -> dict[str, Any]:
        if ((config.get("Healthcheck") or {}).get("Test") or ["NONE"]) != ["NONE"]:
            raise Unplayable("a health check has no live form")
        image = IMAGE if "sha256:" in config["Image"] else config["Image"]
        await self._daemon.provide(image)
        host: dict[str, Any] = (config.get("HostConfig") or {}) | {"Init": False}
        binds = [each.partition(":") for each in host.get("Binds") or ()]
        host["Binds"] = [self._own_folder(source) + colon + rest for source, colon, rest in binds]
        for mount in host.get("Mounts") or ():
            mount["Source"] = self._own_folder(mount.get("Source") or "")
        return config | {
            "Image": image,
            "Entrypoint": MAIN_PROCESS,
            "Cmd": [],
            "User": "",
            "HostConfig": host,
        }

    def _own_folder(self, source: str) -> str:
        """No container sees the machine's files, and the engine makes no folder among them."""
        if not source.startswith("/"):
            return source
        # The part of the application that would have made a missing folder may be a stand-in.
        if os.path.exists(source) and Path(source).resolve().is_relative_to(self._folder):
            return source
        os.mkdir(empty := self._folder / f"mount-{secrets.token_hex(4)}")
        return str(empty)

    async def _execute(
        self, request: ApiRequest, target: str, gateway: str, caller: str, writer: asyncio.StreamWriter
    ) -> None:
        container, script = self._executions.pop(target, (None, ""))
        ticket = self._order.claim_call(gateway, caller, "request") if container else Ticket("", "", "", "")
        async with ticket.turn("sent"):
            self._server.note(caller, "connects")
        async with ticket.turn("lands"):
            reply, engine = await self._daemon.send(bytes(request))
            writer.write(await reply.readuntil(b"\r\n\r\n"))
            if container and script and container.is_running:
                self._server.receive(container, caller, script)
        output = await reply.read()
        engine.close()
        if not script or (container and container.stops_serving.is_set()):
            ticket.give_up()
            return writer.write(output)
        async with ticket.turn("answered"):
            writer.write(output)


def _is_stop(operation: str, request: ApiRequest) -> bool:
    if operation == "kill":
        return bool(_ENDING_SIGNALS.fullmatch(request.query.get("signal", "KILL")))
    return operation == "stop" or (
        operation == "rm" and request.query.get("force", "").lower() in ("1", "true")
    )
