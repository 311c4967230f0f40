"""What a sandbox does with a request. Its only work is to sleep; any other command succeeds."""

from __future__ import annotations

import asyncio
import http.client
import io
import json
import re
from dataclasses import dataclass, field

from .containers import Container, Containers
from .judge import Fact, Record
from .order import Order, Ticket, happens_within

WORK_OUTPUT = "done"
_WORK = re.compile(r"CALLER=([\w-]+) sleep ([\d.]+)")
_SHELL_IS_BUSY = "'ErrorObservation' object has no attribute 'exit_code'"


def work_command(caller: str, takes: float) -> str:
    return f"CALLER={caller.replace(' ', '_')} sleep {takes:f} && echo {WORK_OUTPUT}"


@dataclass
class Connection:
    ticket: Ticket
    caller: str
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
        work = _WORK.search(text)
        self.note(work[1].replace("_", " ") if work else caller, "reaches", container=container)
        return float(work[2]) if work else None

    async def serve(
        self, container_id: str, peer: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        first_line, _, headers = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
        length = http.client.parse_headers(io.BytesIO(headers)).get("content-length", "0")
        body = (await reader.readexactly(int(length))).decode(errors="replace")
        connection = self.connections.pop(peer, None) or Connection(Ticket("", "", "", ""), "")
        container = self._containers.find(container_id)
        if container is None:
            return
        takes = self.receive(container, connection.caller, body)
        connection.has_landed.set()
        output = "" if takes is None else WORK_OUTPUT + "\n"
        in_shared_shell = b" /v1/shell/exec " in first_line and not json.loads(body).get("id")
        if takes is not None and in_shared_shell and container.is_shell_busy:
            output = _SHELL_IS_BUSY
        elif takes is not None:
            container.is_shell_busy |= in_shared_shell
            if await happens_within(container.stops_serving, takes):
                return connection.ticket.give_up()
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
        async with connection.ticket.turn("answered"):
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n")
            writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(reply), reply))
        # The side that closes first keeps its port for a minute, and that must not be the container's.
        await reader.read()
