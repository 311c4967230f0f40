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
from ..order import Order, Ticket, happens_within
from ..sandbox_server import WORK_OUTPUT, SandboxServer, work_in
from ..setup import Unplayable
from .containers import Asked, EngineContainers
from .daemon import HEALTH_CHECK, IMAGE, MAIN_PROCESS, ApiRequest, Daemon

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
_FAILED = (
    b"HTTP/1.1 500 Internal Server Error\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n"
    b'{"message": "internal server error"}\n'
)
# In nanoseconds. A check begins at once, and then waits for its result.
_HELD_CHECK = {"Test": HEALTH_CHECK, "Interval": 10**6, "StartInterval": 10**6, "Timeout": 10**15}
# What has been read of it, the rest, and the connection to the engine.
_Reply = tuple[bytes, asyncio.StreamReader, asyncio.StreamWriter | None]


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
            if operation and client.is_planned is None and self._containers.is_down_for(client.gateway):
                sending = asyncio.create_task(_made_up(_FAILED))
            elif container and is_stop:
                sending = self._stop(request, container, client, is_planned, operation != "stop")
            else:
                sending = asyncio.create_task(self._send(request, container, target, caller, is_planned))
                await sending
        head, reply, engine = await sending
        if container and operation == "rm" and b" 204 " in head:
            self._containers.remove(container)
        async with ticket.turn("answered"):
            writer.write(head)
        while piece := await reply.read(1 << 16):
            writer.write(piece)
        if engine:
            engine.close()

    def _stop(
        self, request: ApiRequest, container: Container, client: Client, is_planned: bool, is_kill: bool
    ) -> asyncio.Task[_Reply]:
        """Its answer comes only once the container has ended, in a later turn."""
        given = request.query.get("t")
        grace = 0 if is_kill else float(given) if given else None
        lateness = self._containers.lateness_of_stop(container, grace) if container.is_running else 0
        self._containers.begin_stop(container, client.gateway, is_planned, is_kill)
        client.has_sent_stop.set()

        async def send() -> _Reply:
            if lateness:
                await happens_within(container.exits, lateness)
            return await self._relay(request)

        return asyncio.create_task(send())

    async def _relay(self, request: ApiRequest) -> _Reply:
        reply, engine = await self._daemon.send(bytes(request))
        return await reply.readuntil(b"\r\n\r\n"), reply, engine

    async def _send(
        self, request: ApiRequest, container: Container | None, target: str, caller: str, is_planned: bool
    ) -> _Reply:
        config = json.loads(request.body) if request.route == "POST /containers/create" else None
        script = await self._fit(request, container, target)
        if request.route == "POST /images/create":
            return await _made_up(_PULLED)
        head, reply, engine = await self._relay(request)
        if request.route == f"POST /containers/{target}/start":
            if b" 204 " in head:
                await self._containers.follow(target, caller, is_planned)
            else:
                await self._containers.follow_failed_start(target)
        elif config or script is not None or request.route == f"GET /containers/{target}/json":
            head += await reply.read()
            subject = "".join(re.findall(r'"Id":"(\w+)"', head.decode(errors="replace"))[:1])
            if config:
                self._containers.asked[subject] = _asked_in(config)
            elif script is not None:
                self._executions[subject] = container, script
            elif subject and self._containers.asked[subject].is_removed_on_exit:
                head = head.replace(b'"AutoRemove":false', b'"AutoRemove":true ')
        return head, reply, engine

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
        if _asked_in(config).check_interval:
            config["Healthcheck"] |= _HELD_CHECK
        image = IMAGE if "sha256:" in config["Image"] else config["Image"]
        await self._daemon.provide(image)
        host: dict[str, Any] = (config.get("HostConfig") or {}) | {"Init": False}
        # With a restart policy, the engine turns it down.
        if (host.get("RestartPolicy") or {}).get("Name") in (None, "", "no"):
            host["AutoRemove"] = False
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


async def _made_up(reply: bytes) -> _Reply:
    rest = asyncio.StreamReader()
    rest.feed_eof()
    return reply, rest, None


def _asked_in(config: dict[str, Any]) -> Asked:
    check = config.get("Healthcheck") or {}
    has_check = (check.get("Test") or ["NONE"]) != ["NONE"]
    return Asked(
        bool((config.get("HostConfig") or {}).get("AutoRemove")),
        has_check * (check.get("Interval") or 30e9) / 1e9,
    )


def _is_stop(operation: str, request: ApiRequest) -> bool:
    if operation == "kill":
        return bool(_ENDING_SIGNALS.fullmatch(request.query.get("signal", "KILL")))
    return operation == "stop" or (
        operation == "rm" and request.query.get("force", "").lower() in ("1", "true")
    )
