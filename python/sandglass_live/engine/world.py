"""A replay's world with a real engine in it, and Docker's own command."""

from __future__ import annotations

import asyncio
import os
import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from itertools import count
from pathlib import Path

from ..docker_command import Output, parse_docker
from ..setup import Setup
from ..world import World
from .containers import EngineContainers
from .daemon import Daemon
from .proxy import Client, EngineProxy


class EngineWorld(World):
    @cached_property
    def _address(self) -> str:
        return "127.0.0.1"

    @cached_property
    def _daemon(self) -> Daemon:
        # Its mounts cannot be removed with the folder. They end with the namespaces.
        return Daemon(Path(tempfile.mkdtemp(prefix="engine-")))

    @cached_property
    def containers(self) -> EngineContainers:
        return EngineContainers(self.order, self.record, self._processes, self._folder, self._daemon)

    @cached_property
    def _proxy(self) -> EngineProxy:
        return EngineProxy(self.order, self._daemon, self.containers, self._server, self._folder)

    _numbers = count()

    async def open(self, setup: Setup, program: str) -> None:
        await self._daemon.start(self._processes)
        self.record.engine = self._daemon.version
        await super().open(setup, program)

    async def _listen_for(self, client: Client) -> tuple[Path, asyncio.Server]:
        """Each client has a socket of its own, by which the proxy knows it."""
        socket = self._folder / f"engine-{next(self._numbers)}.sock"
        serve = partial(self._proxy.serve, client)
        return socket, await asyncio.start_unix_server(lambda *streams: self.spawn(serve(*streams)), socket)

    async def _engine_for(self, gateway: str) -> str:
        return str((await self._listen_for(Client(gateway)))[0])

    def _port_to_reach(self, port: int) -> int:
        return port

    async def _answer_docker(
        self, gateway: str, caller: str, words: list[str], answer: Callable[[Output], None]
    ) -> None:
        verb, _, ticket = parse_docker(self.order, gateway, caller, words)
        client = Client(gateway, caller, bool(ticket.slots))
        async with ticket.turn("sent"):
            pass
        # The proxy holds the command itself, in a turn of its own.
        if verb == "exec":
            async with ticket.turn("lands"):
                is_down = self.containers.is_down_for(gateway)
            async with ticket.turn("answered"):
                pass
            return answer(await self._run_command(client, words, is_down))
        async with ticket.turn("lands"):
            is_down = self.containers.is_down_for(gateway)
            running = asyncio.create_task(self._run_command(client, words, is_down))
            has_landed = asyncio.create_task(client.has_sent_stop.wait())
            await asyncio.wait([running, has_landed], return_when=asyncio.FIRST_COMPLETED)
            has_landed.cancel()
        output = await running
        async with ticket.turn("answered"):
            answer(output)

    async def _run_command(self, client: Client, words: list[str], is_down: bool) -> Output:
        socket, server = await self._listen_for(client)
        if is_down:
            server.close()
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self._folder),
            "DOCKER_HOST": f"unix://{socket}",
        }
        pipe = asyncio.subprocess.PIPE
        command = await asyncio.create_subprocess_exec(
            "docker", *words, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=environment
        )
        output, errors = (each.decode(errors="replace") for each in await command.communicate())
        server.close()
        return await command.wait(), output, errors
