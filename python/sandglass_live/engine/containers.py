"""Real containers. The server of each is still ours, and listens inside the container's network."""

from __future__ import annotations

import asyncio
import ctypes
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..containers import Container, Containers
from ..judge import ContainerLife, Record
from ..order import Order, happens_within
from ..processes import Processes
from .daemon import RESULTS, Daemon

_CLONE_NEWNET = 0x40000000
# Not every build of Python has this call, or `setns`.
_PIDFD_OPEN = 434
# In seconds.
_USUAL_GRACE, _MARGIN, _LONGEST_RESTART, _POLL = 10, 1, 2, 0.02
_LIBC = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _socket_beside(pid: int) -> socket.socket:
    """A socket stays in the network that it was made in, so only a thread need go there."""

    def make() -> socket.socket:
        with open(f"/proc/{pid}/ns/net", "rb") as network:
            _checked(_LIBC.setns(network.fileno(), _CLONE_NEWNET))
        return socket.socket()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(make).result()


@dataclass
class Asked:
    """What a client wanted of a container, and the replay does itself, in its turn."""

    is_removed_on_exit: bool
    # In seconds; zero if it has no health check.
    check_interval: float


@dataclass
class _MainProcess:
    pid: int
    # How long a stop gives it, unless that says otherwise.
    grace: float
    # The descriptor by which its health checks get their results.
    results: int
    life: ContainerLife | None = None


class EngineContainers(Containers):
    def __init__(
        self, order: Order, record: Record, processes: Processes, folder: Path, daemon: Daemon
    ) -> None:
        super().__init__(order, record, processes, folder, "0.0.0.0")
        self._daemon = daemon
        # Both by a container's id.
        self._main_processes: dict[str, _MainProcess] = {}
        self.asked: dict[str, Asked] = {}

    async def _facts_of(self, target: str) -> Any:
        """Empty if it is gone."""
        status, facts = await self._daemon.ask("GET", f"/containers/{target}/json")
        return facts if status == 200 else {}

    async def follow(self, target: str, caller: str, is_planned: bool) -> None:
        """The engine has just started it."""
        facts = await self._facts_of(target)
        pid, before = facts.get("State", {}).get("Pid"), self._main_processes.get(facts.get("Id"))
        if not pid or (before and before.pid == pid):
            return
        asked = self.asked[facts["Id"]]
        published = facts["NetworkSettings"]["Ports"].items()
        container = Container(
            facts["Name"].lstrip("/"),
            {
                inside.partition("/")[0]: int(outside[0]["HostPort"])
                for inside, outside in published
                if outside
            },
            facts["Config"]["Labels"],
            facts["Config"]["Image"],
            asked.is_removed_on_exit,
            facts["Id"],
        )
        self.listed = [
            each for each in self.listed if container.name != each.name and container.id != each.id
        ]
        results = os.open(f"/proc/{pid}/root/{RESULTS}", os.O_RDWR | os.O_NONBLOCK)
        main = _MainProcess(pid, facts["Config"].get("StopTimeout", _USUAL_GRACE), results)
        self._main_processes[container.id] = main
        process = _checked(_LIBC.syscall(_PIDFD_OPEN, pid, 0))
        await self.run(container, caller, is_planned)
        main.life = container.life
        # Its files last, so it stays its first conversation's.
        if before and before.life:
            container.life.tenant = before.life.tenant
        self._tasks.append(asyncio.create_task(self._notice_end(container, main, process, is_planned)))
        if asked.check_interval and not is_planned:
            self._tasks.append(asyncio.create_task(self._keep_checking(container, asked.check_interval)))

    async def follow_failed_start(self, target: str) -> None:
        facts = await self._facts_of(target)
        if facts and facts["State"]["Error"] and self.asked[facts["Id"]].is_removed_on_exit:
            await self._daemon.ask("DELETE", f"/containers/{facts['Id']}?v=1")

    def lateness_of_stop(self, container: Container, grace: float | None) -> float:
        """A slow stop that outlasts its grace is a daemon that is late to begin, so the call is held."""
        grace = self._main_processes[container.id].grace if grace is None else grace
        late = sum(self.slow_stops[:1]) - grace
        if grace < 0 or late <= 0:
            return 0
        self._record.stand_ins.add("a stuck daemon, for which a stop was kept from the engine")
        # The engine's own kill must not come before the container's turn to exit.
        return late + min(grace, _MARGIN)

    async def end_health_check(self, title: str, passes: bool) -> None:
        """Returns once the engine has counted it."""

        async def last_check() -> object:
            state = (await self._facts_of(container.id)).get("State", {})
            return (state.get("Health") or {}).get("Log")

        # A restart by its policy takes longer than in simulation.
        deadline = self._order.now() + _LONGEST_RESTART
        while all(each.title != title for each in self.listed) and self._order.now() < deadline:
            await asyncio.sleep(_POLL)
        for container in [each for each in self.listed if each.title == title and each.is_running]:
            before = await last_check()
            if container.is_running:
                os.write(self._main_processes[container.id].results, b"0\n" if passes else b"1\n")
            while container.is_running and await last_check() == before:
                await asyncio.sleep(_POLL)

    async def _keep_checking(self, container: Container, interval: float) -> None:
        while not await happens_within(container.exits, interval):
            is_up = container.is_ready and not container.stops_serving.is_set()
            await self.end_health_check(container.title, is_up)

    async def _notice_end(
        self, container: Container, main: _MainProcess, process: int, is_planned: bool
    ) -> None:
        """The engine may kill it sooner than the order has it, and its policy may start it again."""
        loop, has_ended = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(process, has_ended.set)
        await has_ended.wait()
        loop.remove_reader(process)
        os.close(process)
        await self._end_server(container, container.stopped_by)
        self._close(container)
        os.close(main.results)
        while (state := await self._state_after(container, main.pid)).get("Restarting"):
            await asyncio.sleep(_POLL)
        if state.get("Running") and not container.stopped_by:
            await self.follow(container.id, "", is_planned)

    async def _state_after(self, container: Container, pid: int) -> Any:
        """Waits until the engine has seen to the end of that process."""
        while (state := (await self._facts_of(container.id)).get("State", {})).get("Pid") == pid:
            await asyncio.sleep(_POLL)
        return state

    def _listener(self, container: Container, inside: str) -> socket.socket:
        listener = _socket_beside(self._main_processes[container.id].pid)
        listener.bind((self._address, int(inside)))
        return listener

    async def _exit(self, container: Container) -> None:
        main = self._main_processes[container.id]
        # It may have been started again.
        if main.life is container.life:
            with suppress(ProcessLookupError):
                os.kill(main.pid, signal.SIGKILL)
            await self._state_after(container, main.pid)
        self._close(container)

    async def _vanish(self, container: Container) -> None:
        """The call that the engine would make itself for `--rm`. A client's may be under way."""
        while (await self._daemon.ask("DELETE", f"/containers/{container.id}?v=1&force=1"))[0] == 409:
            await asyncio.sleep(_POLL)
        self.remove(container)
