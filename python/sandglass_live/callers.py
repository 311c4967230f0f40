"""Plays the callers, step by step, in their gateways."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .gateways import GatewayProcess
from .judge import CallerLife
from .sandbox_server import WORK_OUTPUT, work_command
from .world import World


@dataclass
class Caller:
    """A time that is None never comes."""

    name: str
    at: float
    on: str
    thread: str
    user: str = "default"
    is_async: bool = False
    # Of a subagent.
    parent: str = ""
    # Of each tool call, when it begins and how long its command takes.
    calls: Sequence[tuple[float, float]] = ()
    is_cancelled: float | None = None
    # When its last hook runs, which releases the sandbox.
    ends: float | None = None
    is_over: float | None = None
    # Of an upload.
    retries: float | None = None

    async def play_turn(self, world: World) -> None:
        if not (gateway := await self._begin(world, "begin")):
            return
        if self.is_cancelled is not None:
            world.spawn(self._step(world, gateway, self.is_cancelled, "is cancelled", "cancel"))
        for at, takes in self.calls:
            await self._step(world, gateway, at, "calls", "call", command=work_command(self.name, takes))
        if self.ends is not None:
            await self._step(world, gateway, self.ends, "ends", "end")
        if self.is_over is not None:
            await self._step(world, gateway, self.is_over, "is over", "close")
            self._finish(world)

    async def play_upload(self, world: World) -> None:
        if not (gateway := await self._begin(world, "upload")):
            return
        life = world.record.callers[self.name]
        if self.retries is not None and life.error:
            life.error, life.failed_at = "", float("inf")
            await self._step(
                world, gateway, self.retries, "retries", "upload", thread=self.thread, user=self.user
            )
        if self.is_over is not None:
            self._finish(world)

    async def _begin(self, world: World, do: str) -> GatewayProcess | None:
        async with world.order.step(self.at, "begins", self.on, self.name):
            if (gateway := world.running.get(self.on)) is None:
                return None
            await gateway.is_up.wait()
            life = world.record.callers[self.name] = CallerLife(self.name, self.on, (self.user, self.thread))
            if gateway.was_ended:
                life.ended = world.order.now()
            who = {"thread": self.thread, "user": self.user, "is_async": self.is_async, "parent": self.parent}
            answer = gateway.ask(do, caller=self.name, state=world.states.get(self.thread, {}), **who)
        self._take(world, await answer)
        return gateway

    async def _step(
        self, world: World, gateway: GatewayProcess, at: float, what: str, do: str, **arguments: object
    ) -> None:
        async with world.order.step(at, what, self.on, self.name):
            answer = gateway.ask(do, caller=self.name, **arguments)
        self._take(world, await answer)

    def _take(self, world: World, answer: dict[str, Any]) -> None:
        life = world.record.callers[self.name]
        if answer.get("state") and not self.parent:
            world.states[self.thread] = answer["state"]
        output = answer.get("output")
        error = answer.get("error") or (
            output is not None and not output.startswith(WORK_OUTPUT) and repr(output)
        )
        if error and not life.error and not answer.get("is_gone"):
            life.error, life.failed_at = error, world.order.now()

    def _finish(self, world: World) -> None:
        life = world.record.callers[self.name]
        life.ended, life.is_over = min(life.ended, world.order.now()), True
