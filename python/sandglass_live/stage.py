"""The steps of a race, and playing them."""

from __future__ import annotations

import asyncio
import signal
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from .callers import Caller
from .gateways import GatewayProcess
from .judge import Record, Violation, violations_in
from .order import Order
from .processes import signal_group
from .setup import BrokeDown, Setup
from .world import World

# How much longer than the story the order may take.
_OVERTIME = 30


@dataclass
class Performance:
    violations: list[Violation]
    record: Record
    order: Order

    def check_order(self) -> None:
        """A run in another order proves nothing: a refactor changes the order as well as a fix does."""
        order = self.order
        if self.violations or not (order.first_missed or order.first_displaced):
            return
        if order.was_only_late:
            raise BrokeDown(f"the order could not be forced, since this came too late: {order.first_missed}")
        what = (
            f"did not come: {order.first_missed}"
            if order.first_missed
            else f"came unplanned: {order.first_displaced}"
        )
        raise BrokeDown(
            f"the order could not be forced, since this {what}. The code has changed, and the race may "
            "still be there. To tell, give its counterexample to `sandglass run`. If that holds, export this "
            "test again."
        )


class Stage:
    """Each method adds a step, with its time in seconds. `play` then plays them all."""

    def __init__(self, setup: Setup, order: Sequence[Sequence[Any]], file: Path) -> None:
        """`file` is the program that each gateway runs."""
        self._setup = replace(setup, checkout=str(setup.find_checkout(file)))
        self._rows = order
        self._program = file.read_text("utf-8")
        self._lives: list[GatewayProcess] = []
        self._steps: list[Callable[[World], Coroutine[Any, Any, None]]] = []

    def turn(self, name: str, **details: Any) -> None:
        self._steps.append(Caller(name, **details).play_turn)

    def upload(self, name: str, **details: Any) -> None:
        self._steps.append(Caller(name, **details).play_upload)

    def start(self, at: float, on: str, config: dict[str, Any] | None = None) -> None:
        life = GatewayProcess(on, config or {})
        self._lives.append(life)

        async def start(world: World) -> None:
            async with world.order.step(at, "start", on):
                world.running[on] = life
                answer = life.ask("start")
            if (error := (await answer).get("error")) and world.order.now() < world.record.first_fault:
                raise BrokeDown(f"gateway {on} could not start: {error}")
            life.is_up.set()

        self._steps.append(start)

    def crash(self, at: float, on: str) -> None:
        async def crash(world: World) -> None:
            async with _fault(world, at, "crash", on):
                await _end_callers(world, on).crash()

        self._steps.append(crash)

    def shut_down(self, at: float, on: str, by: str) -> None:
        async def shut_down(world: World) -> None:
            async with _fault(world, at, "shut down", on):
                if on in world.running and not world.running[on].was_ended:
                    _end_callers(world, on).process.send_signal(signal.Signals[by])

        self._steps.append(shut_down)

    def pause(self, at: float, on: str, lasts: float) -> None:
        async def pause(world: World) -> None:
            async with _fault(world, at, "pause", on):
                life = world.running.get(on)
                if life:
                    signal_group(life.process, signal.SIGSTOP)
            async with world.order.step(at + lasts, "end of pause", on):
                if life:
                    signal_group(life.process, signal.SIGCONT)

        self._steps.append(pause)

    def redis_outage(self, at: float, lasts: float, on: str = "") -> None:
        self._add_outage(at, lasts, on, "redis outage", lambda world: world.store.outages)

    def docker_outage(self, at: float, lasts: float, on: str = "") -> None:
        self._add_outage(at, lasts, on, "docker outage", lambda world: world.containers.outages)

    def _add_outage(
        self, at: float, lasts: float, on: str, what: str, outages: Callable[[World], list[str]]
    ) -> None:
        async def cut_off(world: World) -> None:
            async with _fault(world, at, what, on):
                outages(world).append(on)
            async with world.order.step(at + lasts, f"end of {what}", on):
                outages(world).remove(on)

        self._steps.append(cut_off)

    def flush_redis(self, at: float) -> None:
        self._add_fault(at, "flush redis", lambda world: world.store.command("FLUSHALL"))

    def flush_scripts(self, at: float) -> None:
        self._add_fault(at, "flush scripts", lambda world: world.store.command("SCRIPT", "FLUSH"))

    def evict_key(self, at: float, key: str) -> None:
        self._add_fault(at, "evict key", lambda world: world.store.command("DEL", key))

    def late_command(self, at: float, on: str, key: str) -> None:
        """A command that timed out in an outage takes effect after all."""
        self._add_fault(at, "late command", lambda world: world.store.land_late(on, key), on)

    def container_dies(self, at: float, name: str) -> None:
        async def die(world: World) -> None:
            if container := world.containers.find(name):
                await world.containers.die(container)

        self._add_fault(at, "container dies", die)

    def health_check(self, at: float, of: str, passes: bool) -> None:
        async def check(world: World) -> None:
            async with world.order.step(at, "health check"):
                await world.containers.end_health_check(of, passes)

        self._steps.append(check)

    def slow_start(self, at: float, takes: float) -> None:
        self._add_fault(at, "slow start", lambda world: _append(world.containers.slow_starts, takes))

    def slow_stop(self, at: float, takes: float) -> None:
        self._add_fault(at, "slow stop", lambda world: _append(world.containers.slow_stops, takes))

    def audit(self, at: float) -> None:
        """By now every timeout has passed, so no container should be left."""

        async def audit(world: World) -> None:
            async with world.order.step(at, "audit"):
                world.record.audit = world.order.now()

        self._steps.append(audit)

    def _add_fault(
        self, at: float, what: str, strike: Callable[[World], Coroutine[Any, Any, None]], on: str = ""
    ) -> None:
        async def inject(world: World) -> None:
            async with _fault(world, at, what, on):
                await strike(world)

        self._steps.append(inject)

    def play(self, until: float, kind: type[World] = World) -> Performance:
        with tempfile.TemporaryDirectory(prefix="race-") as folder:
            return asyncio.run(self._play_in(Path(folder), until, kind))

    async def _play_in(self, folder: Path, until: float, kind: type[World]) -> Performance:
        loop = asyncio.get_running_loop()
        world = kind(Order(self._rows), folder, self._lives)
        loop.add_signal_handler(signal.SIGTERM, partial(world.fail, SystemExit(128 + signal.SIGTERM)))

        async def perform() -> None:
            await world.open(self._setup, self._program)
            world.order.begin()
            for step in self._steps:
                world.spawn(step(world))
            await asyncio.wait_for(world.order.enforce(world.settle), until + _OVERTIME)
            await world.order.sleep_until(until)
            world.failure.set_result(None)

        try:
            world.spawn(perform())
            await world.failure
        finally:
            await world.close()
        found = violations_in(world.record, self._setup.idle_timeout)
        return Performance(
            [each for each in found if each.invariant in self._setup.judges], world.record, world.order
        )


async def _append(times: list[float], takes: float) -> None:
    times.append(takes)


@asynccontextmanager
async def _fault(world: World, at: float, what: str, on: str) -> AsyncIterator[None]:
    async with world.order.step(at, what, on):
        world.record.first_fault = min(world.record.first_fault, world.order.now())
        yield


def _end_callers(world: World, on: str) -> GatewayProcess:
    for caller in world.record.callers.values():
        if caller.gateway == on:
            caller.ended = min(caller.ended, world.order.now())
    world.running[on].was_ended = True
    return world.running[on]
