"""Everything that runs during a replay, and the socket by which its processes report."""

from __future__ import annotations

import asyncio
import json
import secrets
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from .containers import Containers
from .docker_command import DockerCommand, Output
from .gateways import GatewayProcess
from .judge import Fact, Record
from .order import Order, happens_within
from .processes import Processes, send_line, until_all_wait
from .programs import container_program, docker_program, write_program
from .sandbox_server import Connection, SandboxServer
from .setup import BrokeDown, Setup, Unplayable
from .store import Store


class World:
    def __init__(self, order: Order, folder: Path, lives: list[GatewayProcess]) -> None:
        self.order = order
        self.record = Record()
        self._folder = folder
        self._processes = Processes(folder)
        self.store = Store(order, folder)
        self._server = SandboxServer(order, self.record, self.containers)
        self._lives = lives
        self.running: dict[str, GatewayProcess] = {}
        # What the application keeps of each conversation between its turns.
        self.states: dict[str, object] = {}
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._tasks: list[asyncio.Task[None]] = []
        self._docker_programs: list[int] = []
        self._closed_port = socket.socket()
        self._control: asyncio.Server | None = None

    @cached_property
    def _address(self) -> str:
        """A loopback address of its own, so that it meets no other replay, and no service of this machine."""
        return "127." + ".".join(str(1 + secrets.randbelow(254)) for _ in range(3))

    @cached_property
    def containers(self) -> Containers:
        return Containers(self.order, self.record, self._processes, self._folder, self._address)

    async def _engine_for(self, gateway: str) -> str:
        """The socket on which it reaches Docker's API, if there is one."""
        return ""

    def _port_to_reach(self, port: int) -> int:
        return port if self.containers.on_port(port) else int(self._closed_port.getsockname()[1])

    async def _answer_docker(
        self, gateway: str, caller: str, words: list[str], answer: Callable[[Output], None]
    ) -> None:
        await DockerCommand(self.order, self.containers, self._server).run(gateway, caller, words, answer)

    async def open(self, setup: Setup, program: str) -> None:
        (self._folder / "bin").mkdir()
        write_program(docker_program, self._folder / "bin/docker")
        write_program(container_program, self._folder / "container")
        (self._folder / "gateway.py").write_text(program, "utf-8")
        self._closed_port.bind((self._address, 0))
        self._control = await asyncio.start_unix_server(
            lambda *streams: self.spawn(self._serve(*streams)), self._folder / "control.sock"
        )
        has_redis = self.order.has("redis ") or "redis" in json.dumps(setup.config)
        if has_redis:
            await self.store.start(self._processes)
        loads = []
        for number, life in enumerate(self._lives):
            settings = {
                "setup": asdict(setup),
                "own_config": life.own_config,
                "address": self._address,
                "engine": await self._engine_for(life.name),
                "redis_port": await self.store.port_for(life.name, self._address) if has_redis else 0,
            }
            loads.append(life.load(self._processes, self._folder, number, settings))
        await asyncio.gather(*loads)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self._processes.end_all()
        self.containers.close()
        self.store.close()
        self._closed_port.close()
        if self._control:
            self._control.close()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """If it raises, that ends the replay."""
        self._tasks.append(asyncio.create_task(work))
        self._tasks[-1].add_done_callback(
            lambda task: self.fail(None if task.cancelled() else task.exception())
        )

    def fail(self, error: BaseException | None) -> None:
        if error and not self.failure.done():
            self.failure.set_exception(error)

    async def settle(self) -> None:
        serving = [each.process.pid for each in self.containers.listed if hasattr(each, "process")]
        gateways = [each.process.pid for each in self.running.values()]
        await until_all_wait([*serving, *self._docker_programs, *gateways])

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                first = json.loads(await reader.readuntil(b"\n"))
                if "container" in first:
                    await self._server.serve(first["container"], first["peer"], reader, writer)
                elif "docker" in first:
                    await self._run_docker(first, reader, writer)
                else:
                    await self._follow(self._lives[first["life"]], reader, writer)
        finally:
            writer.close()

    async def _run_docker(
        self, asked: Any, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        def answer(output: Output) -> None:
            send_line(writer, code=output[0], out=output[1], err=output[2])

        self._docker_programs.append(asked["pid"])
        try:
            await self._answer_docker(asked["gateway"], asked["caller"], asked["docker"], answer)
            await reader.read()
        finally:
            self._docker_programs.remove(asked["pid"])

    async def _follow(
        self, life: GatewayProcess, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        with suppress(ConnectionError):
            await life.listen(reader, writer, partial(self._note, life))
        if not life.was_ended:
            await life.process.wait()
            raise life.breakdown()

    def _note(self, life: GatewayProcess, note: Any) -> None:
        at, what = self.order.now(note["at"]), note["what"]
        if what == "has loaded":
            self.record.is_pooled = note["is_pooled"]
            life.has_loaded.set()
        elif what == "stands in":
            self.record.stand_ins.add(note["name"])
        elif what in ("refuses", "breaks down"):
            self.fail((Unplayable if what == "refuses" else BrokeDown)(note["why"]))
        elif what == "wants to connect":
            self.spawn(self._connect(life, note))
        elif what == "was refused" and (connection := self._server.connections.pop(note["peer"], None)):
            connection.has_landed.set()
            connection.ticket.give_up()
        elif what == "loop is blocked" and not life.was_ended:
            self.record.loop_blocks.append((at, life.name))
        elif caller := self.record.callers.get(note["caller"]):
            caller.facts.append(Fact(at, what, note.get("ok", True)))
            caller.was_refused |= note.get("is_refusal", False)

    async def _connect(self, life: GatewayProcess, note: Any) -> None:
        ticket = self.order.claim_call(life.name, note["caller"], "request")
        connection = self._server.connections[note["peer"]] = Connection(ticket, note["caller"], note["port"])
        async with ticket.turn("sent"):
            self._server.note(note["caller"], "connects", note["port"])
        async with ticket.turn("lands"):
            life.tell(answers=note["number"], port=self._port_to_reach(note["port"]))
            container = self.containers.on_port(note["port"])
            if container and container.is_ready and not container.stops_serving.is_set():
                await happens_within(connection.has_landed, 2)
                return
        # It is refused, or else taken by Docker's own proxy and dropped.
        self._server.connections.pop(note["peer"], None)
        ticket.give_up()
