"""A real Redis server, and the proxy that holds each gateway's commands until their turn."""

from __future__ import annotations

import asyncio
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from .order import Order
from .processes import Processes
from .setup import BrokeDown, Unplayable

# A client sends these for its own sake as it connects.
_HANDSHAKE = ("client", "hello", "select", "auth")
_BLOCKING = ("blpop", "brpop", "blmove", "brpoplpush", "bzpopmin", "bzpopmax")


async def read_resp(reader: asyncio.StreamReader) -> tuple[bytes, list[bytes]]:
    """One whole command or reply, and the strings in it."""
    raw = await reader.readuntil(b"\r\n")
    kind, words = raw[:1], []
    if kind in b"$=!" and int(raw[1:]) >= 0:
        body = await reader.readexactly(int(raw[1:]) + 2)
        return raw + body, [body[:-2]]
    for _ in range(int(raw[1:]) * (2 if kind == b"%" else 1) if kind in b"*%~>" else 0):
        part, inside = await read_resp(reader)
        raw += part
        words += inside
    return raw, words


async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(1 << 16):
        writer.write(data)


class Store:
    def __init__(self, order: Order, folder: Path) -> None:
        self._order = order
        self._socket = folder / "redis.sock"
        # The gateways that cannot reach it; "" for all.
        self.outages: list[str] = []
        self._unanswered: dict[tuple[str, str], bytes] = {}
        self._servers: list[asyncio.Server] = []

    async def start(self, processes: Processes) -> None:
        program = shutil.which("redis-server")
        if program is None:
            raise Unplayable("this needs redis-server on the path")
        flags = ("--port", 0, "--unixsocket", self._socket, "--save", "")
        server = await processes.start(program, *flags, log="redis.log")
        while server.returncode is None:
            with suppress(OSError):
                return await self.command("PING")
            await asyncio.sleep(0.02)
        raise BrokeDown("redis-server did not start")

    async def port_for(self, gateway: str, address: str) -> int:
        self._servers.append(await asyncio.start_server(partial(self._serve, gateway), address, 0))
        return int(self._servers[-1].sockets[0].getsockname()[1])

    def close(self) -> None:
        for server in self._servers:
            server.close()

    async def command(self, *words: str) -> None:
        encoded = [word.encode() for word in words]
        await self._send(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in encoded))

    async def land_late(self, gateway: str, key: str) -> None:
        if raw := self._unanswered.pop((gateway, key), None):
            await self._send(raw)

    async def _send(self, raw: bytes) -> None:
        reader, writer = await asyncio.open_unix_connection(self._socket)
        writer.write(raw)
        await read_resp(reader)
        writer.close()

    async def _serve(self, gateway: str, client: asyncio.StreamReader, back: asyncio.StreamWriter) -> None:
        server, forth = await asyncio.open_unix_connection(self._socket)
        try:
            while await self._pass_command(gateway, client, back, server, forth):
                pass
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            pass
        finally:
            back.close()
            forth.close()

    async def _pass_command(
        self,
        gateway: str,
        client: asyncio.StreamReader,
        back: asyncio.StreamWriter,
        server: asyncio.StreamReader,
        forth: asyncio.StreamWriter,
    ) -> bool:
        """Returns whether the connection goes on. A line before a command names the caller that sends it."""
        raw, words = await read_resp(client)
        caller = None
        if raw.startswith(b"+"):
            caller = raw[1:-2].decode()
            raw, words = await read_resp(client)
        verb, *operands = (word.decode(errors="replace") for word in words)
        verb = verb.lower()
        if verb in _HANDSHAKE:
            forth.write(raw)
            back.write((await read_resp(server))[0])
            return True
        key = "" if verb == "script" else "".join(operands[2:3] if verb.startswith("eval") else operands[:1])
        ticket = self._order.claim_call(gateway, caller, f"redis {verb}", key)
        async with ticket.turn("sent"):
            pass
        async with ticket.turn("lands"):
            is_cut_off = bool({"", gateway} & set(self.outages))
            if not is_cut_off:
                forth.write(raw)
                reply = b"" if verb in _BLOCKING else (await read_resp(server))[0]
        if is_cut_off and ticket.slots and "answered" not in ticket.slots:
            self._unanswered[gateway, key] = raw
            await client.read()
        if not is_cut_off:
            reply = reply or (await read_resp(server))[0]
        async with ticket.turn("answered"):
            if is_cut_off:
                back.transport.abort()
                return False
            back.write(reply)
        if verb.endswith("subscribe"):
            await asyncio.gather(relay(client, forth), relay(server, back))
        return not verb.endswith("subscribe")
