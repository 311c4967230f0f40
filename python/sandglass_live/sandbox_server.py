"""What a sandbox does with a request. Its only work is to sleep; any other command succeeds."""

from __future__ import annotations

import asyncio
import http.client
import io
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field

from .containers import Container, Containers
from .judge import Fact, Record
from .order import Order, Ticket, happens_within

WORK_OUTPUT = "done"
_WORK = re.compile(r"CALLER=([\w-]+) sleep ([\d.]+)")
_SHELL_IS_BUSY = "'ErrorObservation' object has no attribute 'exit_code'"
# As under uvicorn.
_KEPT_ALIVE_FOR = 5


def work_command(caller: str, takes: float) -> str:
    return f"CALLER={caller.replace(' ', '_')} sleep {takes:f} && echo {WORK_OUTPUT}"


def work_in(text: str) -> tuple[str, float] | None:
    """Whose work it is, and how long that takes."""
    work = _WORK.search(text)
    return (work[1].replace("_", " "), float(work[2])) if work else None


@dataclass
class Connection:
    ticket: Ticket
    caller: str
    port: int
    has_landed: asyncio.Event = field(default_factory=asyncio.Event)


class SandboxServer:
    def __init__(self, order: Order, record: Record, containers: Containers) -> None:
        self._order = order
        self._record = record
        self._containers = containers
        # By the client's port.
        self.connections: dict[int, Connection] = {}

    def note(self, caller: str, what: str, port: int = 0, container: Container | None = None) -> None:
        if life := self._record.callers.get(caller):
            life.facts.append(
                Fact(self._order.now(), what, True, port, container.life if container else None)
            )

    def receive(self, container: Container, caller: str, text: str) -> float | None:
        """Returns how long the work takes, if the text has any. The work names its own caller."""
        work = work_in(text)
        self.note(work[0] if work else caller, "reaches", container=container)
        return work[1] if work else None

    def _connection_from(self, peer: int, container: Container) -> Connection:
        """Docker's own proxy connects from another port than the client has."""
        waiting = (key for key, each in self.connections.items() if each.port in container.ports.values())
        key = peer if peer in self.connections else next(waiting, peer)
        return self.connections.pop(key, Connection(Ticket("", "", "", ""), "", 0))

    async def serve(
        self, container_id: str, peer: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        if (container := self._containers.find(container_id)) is None:
            return
        first = self._connection_from(peer, container)
        connection: Connection | None = first
        with suppress(TimeoutError):
            while True:
                head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _KEPT_ALIVE_FOR)
                first_line, _, rest = head.partition(b"\r\n")
                headers = http.client.parse_headers(io.BytesIO(rest))
                body = (await reader.readexactly(int(headers.get("content-length", "0")))).decode(
                    errors="replace"
                )
                if connection:
                    takes = self.receive(container, connection.caller, body)
                    connection.has_landed.set()
                    ticket, connection = connection.ticket, None
                else:
                    ticket, takes = await self._receive_another(first, container, body)
                in_shared_shell = b" /v1/shell/exec " in first_line and not json.loads(body).get("id")
                await self._answer(container, ticket, takes, in_shared_shell, writer)
                if headers.get("connection", "").lower() == "close":
                    return

    async def _receive_another(
        self, first: Connection, container: Container, body: str
    ) -> tuple[Ticket, float | None]:
        """A request on a connection that was kept alive can be held only here."""
        work = work_in(body)
        caller = work[0] if work else first.caller
        ticket = self._order.claim_call(first.ticket.gateway, caller, "request")
        async with ticket.turn("sent"):
            self.note(caller, "connects", first.port)
        async with ticket.turn("lands"):
            return ticket, None if container.stops_serving.is_set() else self.receive(container, caller, body)

    async def _answer(
        self,
        container: Container,
        ticket: Ticket,
        takes: float | None,
        in_shared_shell: bool,
        writer: asyncio.StreamWriter,
    ) -> None:
        output = "" if takes is None else WORK_OUTPUT + "\n"
        if takes is not None and in_shared_shell and container.is_shell_busy:
            output = _SHELL_IS_BUSY
        elif takes is not None:
            container.is_shell_busy |= in_shared_shell
            if await happens_within(container.stops_serving, takes):
                return ticket.give_up()
            container.is_shell_busy &= not in_shared_shell
        result: dict[str, object] = {
            "output": output,
            "stdout": output,
            "stderr": "",
            "exit_code": 0,
            "status": "completed",
        }
        data: dict[str, object] = {
            **result,
            "session_id": "session",
            "command": "",
            "command_id": "",
            "working_dir": "/",
            "file": "",
        }
        reply = json.dumps({**result, "success": True, "data": data}).encode()
        async with ticket.turn("answered"):
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n")
            writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(reply), reply))
