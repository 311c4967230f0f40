"""Containers: a real process each, on real ports."""

from __future__ import annotations

import asyncio
import secrets
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import inf
from pathlib import Path

from .judge import ContainerLife, Record
from .order import Order, Ticket
from .processes import Processes, signal_group
from .programs import PROGRAM_ENVIRONMENT
from .setup import Unplayable

# In seconds, where the order does not say.
_TO_BE_READY, _SERVES_FOR, _TO_EXIT, _TO_BE_REMOVED = 2.5, 2.5, 2.5, 0.1
_LONGEST_WAIT = 10


@dataclass
class Container:
    name: str
    # Each port inside it, and the one that it is published on.
    ports: dict[str, int]
    labels: dict[str, str]
    image: str
    is_removed_on_exit: bool
    id: str = field(default_factory=lambda: secrets.token_hex(32))
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    # Its name in the order, and a number if an earlier one had that too.
    title: str = ""
    listeners: list[socket.socket] = field(default_factory=list)
    is_ready: bool = False
    # The gateway that has last sent it a stop.
    stopped_by: str = ""
    is_shell_busy: bool = False
    # Docker says that it runs for a while after its server has gone.
    stops_serving: asyncio.Event = field(default_factory=asyncio.Event)
    exits: asyncio.Event = field(default_factory=asyncio.Event)
    process: asyncio.subprocess.Process = field(init=False)
    life: ContainerLife = field(init=False)

    @property
    def is_running(self) -> bool:
        return not self.exits.is_set()


class Containers:
    def __init__(
        self, order: Order, record: Record, processes: Processes, folder: Path, address: str
    ) -> None:
        self._order = order
        self._record = record
        self._processes = processes
        self._folder = folder
        self._address = address
        self._tasks: list[asyncio.Task[None]] = []
        self.listed: list[Container] = []
        self.slow_starts: list[float] = []
        self.slow_stops: list[float] = []
        # The gateways whose calls on Docker fail. An empty name stands for all.
        self.outages: list[str] = []

    def is_down_for(self, gateway: str) -> bool:
        return "" in self.outages or gateway in self.outages

    def find(self, target: str) -> Container | None:
        name = target.lstrip("/")
        named = [each for each in self.listed if name in (each.name, self._order.planned_name(each.name))]
        return next(iter(named or (each for each in self.listed if each.id.startswith(target))), None)

    def on_port(self, port: int) -> Container | None:
        return next((each for each in self.listed if each.is_running and port in each.ports.values()), None)

    async def run(self, container: Container, caller: str, is_planned: bool) -> None:
        """Raises OSError if a port is taken."""
        container.listeners += (self._listener(container, inside) for inside in container.ports)
        maker = None if self._record.is_pooled else self._record.callers.get(caller)
        ports = list(container.ports.values())
        container.life = ContainerLife(
            container.name, maker.tenant if maker else None, ports, self._order.now()
        )
        self._record.containers.append(container.life)
        name = self._order.planned_name(container.name)
        number = sum(self._order.planned_name(each.name) == name for each in self._record.containers)
        container.title = name + (f" #{number}" if number > 1 else "")
        self.listed.append(container)
        descriptors = [each.fileno() for each in container.listeners]
        container.process = await self._processes.start(
            *(self._folder / "container", self._folder / "control.sock", container.id, *descriptors),
            log="containers.log",
            stdin=asyncio.subprocess.PIPE,
            pass_fds=descriptors,
            env=PROGRAM_ENVIRONMENT,
        )
        self._tasks.append(asyncio.create_task(self._boot(container, is_planned)))

    def _listener(self, container: Container, inside: str) -> socket.socket:
        listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((self._address, container.ports[inside]))
        container.ports[inside] = listener.getsockname()[1]
        return listener

    async def _boot(self, container: Container, is_planned: bool) -> None:
        usual = _LONGEST_WAIT if is_planned else _TO_BE_READY
        takes = self.slow_starts.pop(0) if self.slow_starts else usual
        async with self._moment("is ready", container, is_planned, takes):
            if not container.stops_serving.is_set() and container.process.stdin:
                for listener in container.listeners:
                    listener.listen()
                container.process.stdin.write(b"\n")
                container.is_ready = True

    async def end_health_check(self, title: str, passes: bool) -> None:
        raise Unplayable("a health check has no live form without --real docker")

    def begin_stop(self, container: Container, gateway: str, is_planned: bool, is_kill: bool) -> None:
        if container.is_running and (is_kill or not container.stopped_by):
            container.stopped_by = gateway
            self._tasks.append(asyncio.create_task(self._stop(container, gateway, is_planned, is_kill)))

    async def _stop(self, container: Container, gateway: str, is_planned: bool, is_kill: bool) -> None:
        usual = 0 if is_kill else _LONGEST_WAIT if is_planned else _SERVES_FOR
        takes = self.slow_stops.pop(0) if self.slow_stops else usual
        async with self._moment("stops serving", container, is_planned, takes):
            await self._end_server(container, gateway)
        async with self._moment(
            "exits", container, is_planned, min(usual, _TO_EXIT) if not is_planned else usual
        ):
            await self._exit(container)
        if container.is_removed_on_exit:
            async with self._moment("is removed", container, is_planned, _TO_BE_REMOVED):
                await self._vanish(container)

    async def die(self, container: Container) -> None:
        await self._end_server(container, "")
        await self._exit(container)
        if container.is_removed_on_exit:
            await self._vanish(container)

    def remove(self, container: Container) -> None:
        self.listed = [each for each in self.listed if each is not container]

    def close(self) -> None:
        for container in self.listed:
            self._close(container)

    async def _end_server(self, container: Container, stopped_by: str) -> None:
        if container.life.ended == inf:
            container.life.ended, container.life.stopped_by = self._order.now(), stopped_by
        signal_group(container.process, signal.SIGKILL)
        for listener in container.listeners:
            # It refuses connections from now on, but the port stays taken.
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
        await container.process.wait()
        container.stops_serving.set()

    async def _exit(self, container: Container) -> None:
        self._close(container)

    async def _vanish(self, container: Container) -> None:
        self.remove(container)

    def _close(self, container: Container) -> None:
        for listener in container.listeners:
            listener.close()
        container.exits.set()

    @asynccontextmanager
    async def _moment(
        self, what: str, container: Container, is_planned: bool, takes: float
    ) -> AsyncIterator[None]:
        ticket = self._order.claim_step("", "", what, container.title, None) if is_planned else None
        if ticket is None:
            await asyncio.sleep(takes)
        async with (ticket or Ticket("", "", "", "")).turn(""):
            yield
